//! Calling into the library: without the GIL, open to Ctrl-C, and with failures as the usual Python exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use vortical::{Error, ErrorKind};

/// How long a wait may last before it looks for signals.
pub(crate) const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pyo3::create_exception!(vortical, CorruptFileError, PyValueError, "A file is damaged, or is not a Vortex file.");

pub(crate) fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match error.kind() {
        ErrorKind::Corrupt => CorruptFileError::new_err(error.to_string()),
        ErrorKind::Unsupported | ErrorKind::InvalidArgument => PyValueError::new_err(error.to_string()),
        // PyO3 picks the subclass of `OSError` by the kind.
        ErrorKind::Io(kind) => std::io::Error::new(kind, error.to_string()).into(),
    }
}

/// Runs `work`. A panic is a bug, but must not become PyO3's exception, which `except Exception` does not catch.
pub(crate) fn guarded<T>(work: impl FnOnce() -> vortical::Result<T>) -> PyResult<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        PyRuntimeError::new_err(format!("internal error in vortical: {}", message.unwrap_or("unknown cause")))
    });
    result?.map_err(exception)
}

/// Runs short `work` while other Python threads run.
pub(crate) fn detached<T: Send>(py: Python, work: impl FnOnce() -> vortical::Result<T> + Send) -> PyResult<T> {
    py.detach(|| guarded(work))
}

/// Runs `work` on a thread of its own if it `may_be_slow`, so that Ctrl-C can walk away from it.
pub(crate) fn interruptible<T: Send + 'static>(
    py: Python,
    may_be_slow: bool,
    work: impl FnOnce() -> vortical::Result<T> + Send + 'static,
) -> PyResult<T> {
    if !may_be_slow {
        return detached(py, work);
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(guarded(work)))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
            }
        }
    })
}
