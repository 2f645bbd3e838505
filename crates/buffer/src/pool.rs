//! Memory that is reused instead of being faulted in again.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use arrow_buffer::Buffer;
use bytemuck::Pod;
use vortical_error::{Error, ErrorKind, Result};

use crate::budget;

const ALIGNMENT: usize = 64;
/// Blocks of other sizes go straight to and from the allocator.
const POOLED_SIZES: std::ops::RangeInclusive<usize> = 1 << 11..=SHARE_BYTES;
/// How much memory may wait for reuse by each thread, and the unit in which a thread that needs more borrows it.
const SHARE_BYTES: usize = 32 << 20;
/// The most shares that one thread borrows.
const MOST_BORROWED: usize = 3;
/// The shares that are left to borrow.
static SPARE_SHARES: AtomicUsize = AtomicUsize::new(6);
/// Four for each power of two, so a block is at most a quarter too large.
const CLASSES: usize = 4 * 26;

/// One aligned allocation.
pub(crate) struct Block {
    pub(crate) start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its memory, like a `Box<[u8]>`.
unsafe impl Send for Block {}
// SAFETY: a shared block hands out only a raw pointer.
unsafe impl Sync for Block {}

impl Block {
    /// Uninitialised memory, unless `zeroed`.
    pub(crate) fn new(size: usize, zeroed: bool) -> Result<Self> {
        let failed = || Error::new(ErrorKind::Io(std::io::ErrorKind::OutOfMemory), "out of memory");
        let layout = Layout::from_size_align(size.max(1), ALIGNMENT).map_err(|_| failed())?;
        // SAFETY: the layout's size is not zero.
        let start = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        Ok(Self { start: NonNull::new(start).ok_or_else(failed)?, layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this pointer with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

struct Pool {
    /// Initialised blocks by size class, the most recently used, and so the warmest, last.
    free: [Vec<Block>; CLASSES],
    bytes: usize,
    borrowed_shares: usize,
    next_to_evict: usize,
}

impl Pool {
    fn has_room(&mut self, size: usize) -> bool {
        let fits = self.bytes + size <= (1 + self.borrowed_shares) * SHARE_BYTES;
        let borrow = || SPARE_SHARES.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).is_ok();
        let borrowed = !fits && self.borrowed_shares < MOST_BORROWED && borrow();
        self.borrowed_shares += usize::from(borrowed);
        fits || borrowed
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        SPARE_SHARES.fetch_add(self.borrowed_shares, Relaxed);
    }
}

thread_local! {
    /// A block returns to the thread that took it, whose caches hold it. Writing to lines that another core holds can
    /// be slower than writing to main memory.
    static POOL: Arc<Mutex<Pool>> =
        Arc::new(Mutex::new(Pool { free: [const { Vec::new() }; CLASSES], bytes: 0, borrowed_shares: 0, next_to_evict: 0 }));
}

/// Never waits for long: after a fork, a lock that another thread held stays locked for good.
fn lock(pool: &Mutex<Pool>) -> Option<MutexGuard<'_, Pool>> {
    (0..64).find_map(|_| pool.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
}

/// The class of a pooled size, and the size of that class's blocks.
fn size_class(size: usize) -> Option<(usize, usize)> {
    POOLED_SIZES.contains(&size).then(|| {
        let shift = (size - 1).ilog2() as usize - 2;
        let quarters = size.div_ceil(1 << shift);
        (4 * shift + quarters, quarters << shift)
    })
}

/// An initialised block, which goes back to the pool when dropped.
struct Lease {
    block: Option<Block>,
    home: Weak<Mutex<Pool>>,
}

impl Lease {
    fn new(size: usize) -> Result<Self> {
        let Some((class, size)) = size_class(size) else {
            return Ok(Self { block: Some(Block::new(size, true)?), home: Weak::new() });
        };
        let reuse = |home: &Arc<Mutex<Pool>>| {
            (
                lock(home).and_then(|mut pool| pool.free[class].pop().inspect(|_| pool.bytes -= size)),
                Arc::downgrade(home),
            )
        };
        let (reused, home) = POOL.try_with(reuse).unwrap_or_default();
        Ok(Self { block: Some(reused.map_or_else(|| Block::new(size, true), Ok)?), home })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some((block, home)) = self.block.take().zip(self.home.upgrade()) else { return };
        let Some(((class, size), mut pool)) = size_class(block.layout.size()).zip(lock(&home)) else { return };
        // Evicting from each class in turn keeps the sizes of a finished job from holding the pool.
        let mut evicted = Vec::new();
        while !pool.has_room(size) {
            let victim = pool.next_to_evict;
            pool.next_to_evict = (victim + 1) % CLASSES;
            evicted.extend(pool.free[victim].pop().inspect(|block| pool.bytes -= block.layout.size()));
        }
        pool.bytes += size;
        pool.free[class].push(block);
        drop(pool);
    }
}

/// A slice of plain values in pooled memory, aligned to 64 bytes.
pub struct PoolVec<T> {
    start: NonNull<u8>,
    len: usize,
    lease: Option<Lease>,
    values: PhantomData<T>,
}

// SAFETY: `start` points into the lease, which this value owns.
unsafe impl<T: Send> Send for PoolVec<T> {}
// SAFETY: shared access only reads.
unsafe impl<T: Sync> Sync for PoolVec<T> {}

impl<T: Pod> PoolVec<T> {
    /// `len` values of **unspecified content**: overwrite them all. Fails beyond the thread's budget.
    pub fn new(len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        budget::charge(len, size_of::<T>())?;
        let lease = Lease::new(len * size_of::<T>())?;
        let start = lease.block.as_ref().map_or(NonNull::dangling(), |block| block.start);
        Ok(Self { start, len, lease: Some(lease), values: PhantomData })
    }

    /// `len` copies of a value.
    pub fn filled(len: usize, value: T) -> Result<Self> {
        Self::new(len).map(|mut values| {
            values.fill(value);
            values
        })
    }

    /// Drops the values from `len` on, such as slack that a kernel may overwrite.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Hands the memory to Arrow.
    pub fn freeze(mut self) -> Buffer {
        let owner = Arc::new(self.lease.take());
        // SAFETY: the lease keeps these initialised bytes alive, and nothing can write to them any more.
        unsafe { Buffer::from_custom_allocation(self.start, self.len * size_of::<T>(), owner) }
    }
}

impl<T> Drop for PoolVec<T> {
    fn drop(&mut self) {
        if self.lease.is_some() {
            budget::refund(self.len * size_of::<T>());
        }
    }
}

impl<T: Pod> Deref for PoolVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the lease is aligned, initialised and large enough, and any bits are a valid `T`.
        unsafe { slice::from_raw_parts(self.start.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for PoolVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`; the lease is ours alone, and a `Pod` has no padding to leave uninitialised.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr().cast(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_holds_its_sizes_and_maps_to_itself() {
        for size in POOLED_SIZES.step_by(509).chain([*POOLED_SIZES.end()]) {
            let (class, rounded) = size_class(size).unwrap();
            assert!(class < CLASSES && size <= rounded && rounded <= size + size / 4);
            assert_eq!(size_class(rounded), Some((class, rounded)));
        }
    }

    #[test]
    fn scratch_is_refunded_and_output_is_not() {
        budget::with_budget(10_000, || {
            drop(PoolVec::<u64>::new(1000).unwrap());
            let output = PoolVec::filled(1000, 7u64).unwrap().freeze();
            assert_eq!(output.typed_data::<u64>(), [7; 1000]);
            assert_eq!(PoolVec::<u64>::new(1000).err().unwrap().kind(), ErrorKind::Unsupported);
        });
        assert!(PoolVec::<u64>::new(usize::MAX).is_err());
    }
}
