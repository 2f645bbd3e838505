//! Which threads do the work.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use vortical_error::{Error, ErrorKind, Result};

/// The threads that decode or compress.
#[derive(Clone, Debug, Default)]
pub enum Threads {
    /// One per core, or as many as `RAYON_NUM_THREADS` says.
    #[default]
    All,
    /// This many; zero is as [`All`](Self::All).
    Count(usize),
    /// Those of the caller's pool.
    Pool(Arc<ThreadPool>),
}

struct SharedPool {
    process: u32,
    count: usize,
    pool: Arc<ThreadPool>,
}

impl Threads {
    /// How many there are.
    pub fn count(&self) -> usize {
        static ALL: LazyLock<usize> = LazyLock::new(|| {
            let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse::<NonZero<usize>>().ok());
            asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
        });
        match self {
            Self::All | Self::Count(0) => *ALL,
            Self::Count(count) => *count,
            Self::Pool(pool) => pool.current_num_threads(),
        }
    }

    /// A pool of these threads. Ours are shared within a process, and started anew after a fork, which rayon's
    /// global pool does not survive.
    pub fn pool(&self) -> Result<Arc<ThreadPool>> {
        static POOLS: Mutex<Vec<SharedPool>> = Mutex::new(Vec::new());
        if let Self::Pool(pool) = self {
            return Ok(pool.clone());
        }
        let count = self.count();
        let (process, mut pools) = (std::process::id(), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(shared) = pools.iter().find(|shared| (shared.process, shared.count) == (process, count)) {
            return Ok(shared.pool.clone());
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("vortical-{index}")).build();
        let pool = Arc::new(pool.map_err(|error| Error::new(ErrorKind::Io(std::io::ErrorKind::Other), error))?);
        pools.push(SharedPool { process, count, pool: pool.clone() });
        Ok(pool)
    }
}
