//! Where a file's bytes come from. The drivers that implement this live in `vortical-io`.

use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;

use arrow_buffer::Buffer;
use vortical_error::{Result, ensure};

/// Bytes on their way.
pub type ReadFuture = Pin<Box<dyn Future<Output = Result<Buffer>> + Send>>;

/// One version of one file.
pub trait Source: Send + Sync {
    /// The size in bytes.
    fn size(&self) -> u64;

    /// Exactly the bytes of a range, or an error. The future must work on any executor.
    fn read(&self, range: Range<u64>) -> ReadFuture;

    /// The size up to which reads of nearby ranges should be merged into one.
    fn merge_limit(&self) -> u64;

    /// Direct access, if small blocking reads are cheap. Readers then fetch only the pages they use.
    fn local(&self) -> Option<Arc<dyn ReadAt>> {
        None
    }

    /// Fails if the file has changed since it was opened, where reads cannot tell by themselves.
    fn ensure_unchanged(&self) -> Result<()> {
        Ok(())
    }
}

/// Blocking positional reads.
pub trait ReadAt: Send + Sync {
    /// Fills all of `target` with the bytes at `offset`.
    fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()>;
}

fn part(file: &Buffer, range: Range<u64>) -> Result<Buffer> {
    ensure!(range.start <= range.end && range.end <= file.size(), "bytes {range:?} are past the end of the file");
    Ok(file.slice_with_length(range.start as usize, (range.end - range.start) as usize))
}

/// A file in memory.
impl Source for Buffer {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> ReadFuture {
        Box::pin(std::future::ready(part(self, range)))
    }

    fn merge_limit(&self) -> u64 {
        u64::MAX
    }

    fn local(&self) -> Option<Arc<dyn ReadAt>> {
        Some(Arc::new(self.clone()))
    }
}

impl ReadAt for Buffer {
    fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        target.copy_from_slice(&part(self, offset..offset.saturating_add(target.len() as u64))?);
        Ok(())
    }
}
