//! Runs futures on a rayon pool. One that waits for a read leaves its thread to the others, so threads and
//! concurrent reads are limited separately.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use async_task::Runnable;
use rayon::ThreadPool;
use vortical_error::Result;

use crate::Threads;

/// The tasks of one scan. Dropping the last clone drops those that have not finished.
#[derive(Clone)]
pub struct Driver(Arc<Queue>);

struct Queue {
    pool: Arc<ThreadPool>,
    threads: usize,
    /// Whether the thread in `block_on` is one of the threads. Then small jobs wake no other.
    caller_works: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    runnable: VecDeque<Runnable>,
    workers: usize,
    /// The caller is about to look for a task, or waits for one.
    caller_is_free: bool,
    caller_sleeps: bool,
    caller_woken: bool,
}

impl Driver {
    /// For tasks that async code awaits.
    pub fn new(threads: &Threads) -> Result<Self> {
        Ok(Self::on(threads.pool()?, threads.count(), false))
    }

    /// For tasks that [`block_on`](Self::block_on) waits for. Its thread counts as one of the threads, unless those
    /// are a pool of the caller's that it does not belong to.
    pub fn blocking(threads: &Threads) -> Result<Self> {
        let count = threads.count();
        Ok(match threads {
            Threads::Pool(pool) => Self::on(pool.clone(), count, pool.current_thread_index().is_some()),
            // With a thread to spare, the work would hop between threads and lose their caches.
            _ => Self::on(Threads::Count((count - 1).max(1)).pool()?, count, true),
        })
    }

    fn on(pool: Arc<ThreadPool>, threads: usize, caller_works: bool) -> Self {
        Self(Arc::new(Queue { pool, threads, caller_works, state: Mutex::default(), changed: Condvar::new() }))
    }

    /// How many tasks run at once.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Starts a task. Dropping the returned future cancels it, and awaiting it passes on a panic.
    pub fn spawn<F: Future<Output: Send> + Send + 'static>(
        &self,
        future: F,
    ) -> impl Future<Output = F::Output> + Send + use<F> {
        let queue = Arc::downgrade(&self.0);
        let schedule = move |runnable| {
            if let Some(queue) = queue.upgrade() {
                let mut state = queue.state();
                state.runnable.push_back(runnable);
                queue.rouse(state);
            }
        };
        let (runnable, task) = async_task::Builder::new().propagate_panic(true).spawn(|()| future, schedule);
        runnable.schedule();
        task
    }

    /// Waits for a future, running this driver's tasks meanwhile.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.block_until(None, future).expect("there is no deadline")
    }

    /// [`block_on`](Self::block_on) that gives up at a deadline, or when the task it is then running yields.
    pub fn block_until<T>(&self, deadline: Option<Instant>, future: impl Future<Output = T>) -> Option<T> {
        let (queue, mut future) = (&self.0, pin!(future));
        let waker = Waker::from(Arc::new(Caller(Arc::downgrade(queue))));
        loop {
            queue.state().caller_is_free = queue.caller_works;
            let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
            let (mut state, mut next) = (queue.state(), None);
            let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let done = polled.is_ready() || time_left() == Some(Duration::ZERO);
            while !done && !std::mem::take(&mut state.caller_woken) {
                next = if queue.caller_works { state.runnable.pop_front() } else { None };
                if next.is_some() {
                    break;
                }
                state.caller_sleeps = true;
                state = match time_left() {
                    None => queue.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                    Some(time) => queue.changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0,
                };
                state.caller_woken |= time_left() == Some(Duration::ZERO);
                state.caller_sleeps = false;
            }
            if done || next.is_some() {
                state.caller_is_free = false;
            }
            queue.rouse(state);
            match polled {
                Poll::Ready(value) => return Some(value),
                Poll::Pending if done => return None,
                Poll::Pending => _ = next.map(Runnable::run),
            }
        }
    }
}

impl Queue {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Finds threads for the runnable tasks.
    fn rouse(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let idle = self.threads - usize::from(self.caller_works) - state.workers;
        let needed = idle.min(state.runnable.len().saturating_sub(usize::from(state.caller_is_free)));
        state.workers += needed;
        if state.caller_is_free && state.caller_sleeps {
            self.changed.notify_one();
        }
        drop(state);
        for _ in 0..needed {
            let queue = self.clone();
            self.pool.spawn(move || {
                while let Some(runnable) = queue.next_for_worker() {
                    runnable.run();
                }
            });
        }
    }

    fn next_for_worker(&self) -> Option<Runnable> {
        let mut state = self.state();
        let next = state.runnable.pop_front();
        state.workers -= usize::from(next.is_none());
        next
    }
}

/// Wakes the thread in `block_on`. It is weak because the queue's tasks may hold it.
struct Caller(std::sync::Weak<Queue>);

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        if let Some(queue) = self.0.upgrade() {
            let mut state = queue.state();
            state.caller_woken = true;
            if state.caller_sleeps {
                queue.changed.notify_one();
            }
        }
    }
}
