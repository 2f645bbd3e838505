//! The one pool of workers that `--threads` sizes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::ThreadPool;
use vortical::io::Threads;
use vortical_error::Result;

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn set(count: usize) {
    COUNT.store(count, Relaxed);
}

/// The number of workers, with zero for one per core.
pub fn count() -> usize {
    COUNT.load(Relaxed)
}

/// The pool that scans and writes of this count use too. It starts on first use.
pub fn pool() -> Result<Arc<ThreadPool>> {
    Threads::Count(count()).pool()
}
