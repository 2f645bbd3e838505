//! Run-time CPU dispatch and shared block kernels.
//!
//! A kernel is written once, as a plain loop in an `#[inline(always)]` function. [`dispatch!`] compiles it for
//! every [`Level`] and runs the best one that the CPU has, so a stock release build is the fast build.
//!
//! ```
//! let mut values = [1u32, 2, 3];
//! vortical_simd::dispatch!(values.iter_mut().for_each(|value| *value *= 2));
//! assert_eq!(vortical_simd::min_max(&values), Some((2, 6)));
//! ```
#![allow(unsafe_code)]

mod kernels;
mod level;
mod within;

pub use kernels::{min_max, pack_bits, test_word, top_bits};
pub use level::{Level, for_each_level, level, run, set_level};
pub use within::{Unsigned, retain_within};

/// Evaluates an expression with the instructions of the current [`Level`].
///
/// Only code that is inlined into the expression is widened, so mark what it calls `#[inline(always)]`.
#[macro_export]
macro_rules! dispatch {
    ($kernel:expr) => {
        $crate::run(
            #[inline(always)]
            || $kernel,
        )
    };
}
