//! Long work: a progress bar on a terminal, and stopping cleanly on Ctrl-C.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use vortical_error::{Error, ErrorKind, Result};

/// Quick work shows no bar.
const DELAY: Duration = Duration::from_millis(300);
const INTERRUPTED_STATUS: u8 = 130;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Turns Ctrl-C into an error from [`Progress::advance`], so that unfinished output is dropped and an upload
/// aborted. A second one ends the process at once.
pub fn stop_cleanly_on_interrupt() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED_STATUS.into(), INTERRUPTED.clone())?;
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
    }
    Ok(())
}

/// The exit status, if the user has interrupted the work.
pub fn interrupted() -> Option<ExitCode> {
    INTERRUPTED.load(Relaxed).then(|| INTERRUPTED_STATUS.into())
}

/// A bar on stderr, which goes when the last clone is dropped.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    visible: bool,
}

impl Progress {
    /// Progress towards `total`, in any unit.
    pub fn new(label: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_message(label).with_finish(ProgressFinish::AndClear);
        Self { bar, visible: io::stderr().is_terminal() }
    }

    /// Never shows the bar if `hidden`.
    pub fn unless(mut self, hidden: bool) -> Self {
        self.visible &= !hidden;
        self
    }

    /// Adds to the work done. Fails once the user has interrupted it.
    pub fn advance(&self, amount: u64) -> Result<()> {
        if self.visible && self.bar.is_hidden() && self.bar.elapsed() > DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(amount);
        // Readers retry after `ErrorKind::Interrupted`, so that kind would not stop them.
        interrupted().map_or(Ok(()), |_| Err(Error::new(ErrorKind::Io(io::ErrorKind::Other), "interrupted")))
    }

    /// Prints without running into the bar.
    pub fn above(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    /// Goes back to nothing done.
    pub fn restart(&self) {
        self.bar.set_position(0);
    }
}
