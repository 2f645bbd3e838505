//! Where a writer's bytes go.

use std::io;

use vortical_error::Result;

/// The destination of one file. If it is dropped before [`commit`](Self::commit), it should leave nothing behind.
///
/// Both methods may block. They are called on the thread that uses the [`Writer`](crate::Writer).
pub trait Sink: Send {
    /// Appends bytes.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Makes the complete file visible. Called once, last.
    fn commit(&mut self) -> Result<()>;
}

impl<W: io::Write + Send> Sink for W {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.write_all(bytes)?)
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}
