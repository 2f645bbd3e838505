//! Work that a decoder does on first use.

use std::sync::OnceLock;

use vortical_error::Result;

/// A value computed on first use. A failure is not kept, since a read may succeed the next time.
pub struct Cached<T>(OnceLock<T>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Cached<T> {
    /// The value, if it has been computed.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// The value. Threads that arrive together each compute it rather than wait.
    #[inline]
    pub fn get_or_try(&self, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
        match self.0.get() {
            Some(value) => Ok(value),
            None => compute().map(|value| self.0.get_or_init(|| value)),
        }
    }
}
