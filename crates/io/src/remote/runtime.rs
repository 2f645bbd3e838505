//! The runtime that requests run on.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::{io, mem, process, thread};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use vortical_error::Result;

/// A value that depends on threads or connections, neither of which a forked child can use.
pub struct PerProcess<T>(Mutex<Option<(u32, T)>>);

impl<T: Clone> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = slot.as_ref().filter(|(owner, _)| *owner == process::id()) {
            return Ok(value.clone());
        }
        let value = make()?;
        // Dropping the parent's value would wait for threads that are not here.
        mem::forget(slot.replace((process::id(), value.clone())));
        Ok(value)
    }
}

/// Work on the runtime. It can be awaited anywhere, and dropping it cancels it.
pub struct Task<T>(Result<JoinHandle<Result<T>>>);

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        static RUNTIME: PerProcess<Arc<Runtime>> = PerProcess::new();
        let start = || {
            let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
            let mut builder = Builder::new_multi_thread();
            Ok(Arc::new(builder.worker_threads(threads).thread_name("vortical-remote").enable_all().build()?))
        };
        Self(RUNTIME.get(start).map(|runtime| runtime.spawn(work)))
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let handle = self.0.as_mut().map_err(|error| error.clone())?;
        // On a tokio thread that blocks on us, a spent cooperative budget would never be refilled.
        let finished = ready!(Pin::new(&mut tokio::task::unconstrained(handle)).poll(context));
        Poll::Ready(finished.map_err(io::Error::from)?)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let Ok(handle) = &self.0 {
            handle.abort();
        }
    }
}
