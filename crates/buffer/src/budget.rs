//! A limit on decoded memory, since a few bytes of a file can claim billions of values.

use std::cell::Cell;

use vortical_error::{Result, unsupported};

/// The limit on any one allocation outside [`with_budget`].
const LARGEST_ALLOCATION: usize = u32::MAX as usize;

#[derive(Clone, Copy)]
struct Budget {
    limit: usize,
    spent: usize,
}

thread_local! {
    static BUDGET: Cell<Option<Budget>> = const { Cell::new(None) };
}

/// Runs `work` while this thread may [`charge`] at most `limit` bytes.
pub fn with_budget<R>(limit: usize, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Budget>);
    impl Drop for Restore {
        fn drop(&mut self) {
            BUDGET.set(self.0);
        }
    }
    let _outer = Restore(BUDGET.replace(Some(Budget { limit, spent: 0 })));
    work()
}

/// Accounts for `count` items of `size` bytes. Call it before any allocation whose size a file dictates, other
/// than a [`PoolVec`](crate::PoolVec), which calls it itself.
#[inline]
pub fn charge(count: usize, size: usize) -> Result<()> {
    let budget = BUDGET.get();
    let Budget { limit, spent } = budget.unwrap_or(Budget { limit: LARGEST_ALLOCATION, spent: 0 });
    let spent = spent.saturating_add(count.saturating_mul(size));
    if spent > limit.min(isize::MAX as usize / 2) {
        return Err(unsupported!("one batch would decode to more than the limit of {limit} bytes"));
    }
    BUDGET.set(budget.map(|_| Budget { limit, spent }));
    Ok(())
}

/// Gives back what scratch space was charged.
pub(crate) fn refund(bytes: usize) {
    BUDGET.set(BUDGET.get().map(|budget| Budget { spent: budget.spent.saturating_sub(bytes), ..budget }));
}
