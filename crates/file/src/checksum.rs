//! Checksums, in places that other readers skip.
//!
//! They form a chain. Each page of a segment's buffers has a sum in the segment's tail; each tail has a sum in the
//! seal; and the seal, which lies just before the postscript, holds a sum of everything after the last segment.

use std::ops::Range;

use twox_hash::XxHash3_64;
use vortical_buffer::{Buffer, PAGE_SIZE};
use vortical_error::{Result, ensure};

/// The user-metadata key of the seal.
pub(crate) const KEY: &str = "vortical.sums";
/// The last bytes of the seal. This or the key is enough to demand checksums, so damage to one disables nothing.
const MARK: &[u8; 8] = b"VRTCSUM1";
/// The size of the sum of a page or a tail.
pub(crate) const SUM_BYTES: usize = 4;
/// The sum of the metadata, and the mark.
const SEAL_END_BYTES: usize = 16;

/// The sum of a page or a tail.
pub(crate) fn sum(bytes: &[u8]) -> [u8; SUM_BYTES] {
    (XxHash3_64::oneshot(bytes) as u32).to_le_bytes()
}

/// Checks whole pages, which start at `offset` in a segment, against the sums of all its pages.
pub(crate) fn verify_pages(pages: &[u8], offset: usize, sums: &[u8], segment: u32) -> Result<()> {
    let sums = sums.as_chunks::<SUM_BYTES>().0;
    for (page, index) in pages.chunks(PAGE_SIZE).zip(offset / PAGE_SIZE..) {
        ensure!(sums.get(index) == Some(&sum(page)), "checksum mismatch in page {index} of segment {segment}");
    }
    Ok(())
}

fn metadata_sum(before: &[u8], after: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(before), after).to_le_bytes()
}

/// Whether the bytes before the postscript claim to be a seal.
pub(crate) fn has_mark(before_postscript: &[u8]) -> bool {
    before_postscript.ends_with(MARK)
}

/// Checks all that follows the last segment, given where the seal is in it. Returns the sums of the segments' tails.
pub(crate) fn verify_seal(metadata: &Buffer, seal: Range<usize>) -> Result<Buffer> {
    ensure!(seal.len() >= SEAL_END_BYTES && has_mark(&metadata[..seal.end]), "the checksums are damaged");
    let (before, rest) = metadata.split_at(seal.end - SEAL_END_BYTES);
    let (stored, after) = rest.split_at(8);
    ensure!(stored == metadata_sum(before, after), "checksum mismatch in the footer");
    Ok(metadata.slice_with_length(seal.start, seal.len() - SEAL_END_BYTES))
}

/// The seal for these sums of the segments' tails, without its own sum.
pub(crate) fn blank_seal(sums: Vec<u8>) -> Vec<u8> {
    [&sums[..], &[0; 8], MARK].concat()
}

/// Fills in the sum of the seal that ends at `seal_end` in all that follows the last segment.
pub(crate) fn close_seal(metadata: &mut [u8], seal_end: usize) {
    let (before, rest) = metadata.split_at_mut(seal_end - SEAL_END_BYTES);
    let (stored, after) = rest.split_at_mut(8);
    stored.copy_from_slice(&metadata_sum(before, after));
}
