//! A short queue of rayon tasks whose results come back in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rayon::ThreadPool;

/// One thread feeds the queue and drains it, so more tasks than this would only take memory.
const MAX_TASKS: usize = 8;

pub(crate) struct Ordered<T> {
    tasks: VecDeque<Receiver<thread::Result<T>>>,
    /// `None` for rayon's global pool.
    pub(crate) pool: Option<Arc<ThreadPool>>,
}

impl<T: Send + 'static> Ordered<T> {
    pub(crate) fn new(pool: Option<Arc<ThreadPool>>) -> Self {
        Self { tasks: VecDeque::new(), pool }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Whether every thread has work and one task waits.
    pub(crate) fn is_full(&self) -> bool {
        let threads = self.pool.as_deref().map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads);
        self.tasks.len() > threads.min(MAX_TASKS)
    }

    pub(crate) fn push(&mut self, task: impl FnOnce() -> T + Send + 'static) {
        let (sender, receiver) = mpsc::channel();
        self.tasks.push_back(receiver);
        // Sending fails only when the queue was dropped and nobody wants the result.
        let run = move || drop(sender.send(panic::catch_unwind(AssertUnwindSafe(task))));
        match &self.pool {
            // A pool thread that waited for a queued task could be the only one able to run it.
            _ if rayon::current_thread_index().is_some() => run(),
            Some(pool) => pool.spawn(run),
            None => rayon::spawn(run),
        }
    }

    /// Waits for the oldest task.
    pub(crate) fn pop(&mut self) -> Option<T> {
        let result = self.tasks.pop_front()?.recv().expect("every task sends its result");
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}
