//! Decompressing frames that may lie about their size.

use vortical_buffer::{Bytes, PoolVec};
use vortical_error::{Result, corrupt, ensure};
use zstd::bulk::Decompressor;
use zstd::zstd_safe::{BLOCKSIZE_MAX, get_frame_content_size};

/// The most that a frame can expand: a block of one repeated byte takes four bytes.
const MAX_RATIO: u64 = BLOCKSIZE_MAX as u64 / 4;

/// A frame, and the size that its node gives for its content.
pub(crate) struct Compressed {
    bytes: Bytes,
    pub size: usize,
}

impl Compressed {
    pub fn new(bytes: &Bytes, size: u64) -> Result<Self> {
        ensure!(size / MAX_RATIO <= bytes.len() as u64, "a zstd frame of {} bytes cannot hold {size}", bytes.len());
        Ok(Self { bytes: bytes.clone(), size: size as usize })
    }

    /// The content, followed by `slack` arbitrary bytes.
    pub fn decompress(&self, decompressor: &mut Decompressor, slack: usize) -> Result<PoolVec<u8>> {
        let bytes = self.bytes.all()?;
        let declared = get_frame_content_size(bytes).map_err(|_| corrupt!("a zstd frame has no header"))?;
        ensure!(declared.is_none_or(|size| size == self.size as u64), "a zstd frame does not hold {} bytes", self.size);
        let mut content = PoolVec::new(self.size + slack)?;
        let size = decompressor.decompress_to_buffer(bytes, &mut content[..self.size]);
        let size = size.map_err(|error| corrupt!("a zstd frame is damaged: {error}"))?;
        ensure!(size == self.size, "a zstd frame does not hold {} bytes", self.size);
        Ok(content)
    }
}

pub(crate) fn decompressor(dictionary: &[u8]) -> Result<Decompressor<'static>> {
    Decompressor::with_dictionary(dictionary).map_err(|error| corrupt!("a zstd dictionary is damaged: {error}"))
}
