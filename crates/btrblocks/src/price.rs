//! What choices cost, in bytes.
//!
//! A price is a size plus tolls. A toll is the saving that a scheme must bring to be worth its time in a scan.

use vortical_array::Node;
use vortical_dtype::{DType, Kind};

use crate::context::Scheme;

/// The rows that are bit-packed together. A shorter array is padded to this length.
pub(crate) const BLOCK: usize = 1024;

/// The description of one node in a segment.
pub(crate) const NODE: usize = 40;

/// The toll for each further piece of an array. Readers pay a fixed time per node, and some pay a lot.
pub(crate) const PIECE_TOLL: usize = 200;
/// The toll for a piece below ALP.
pub(crate) const ALP_PIECE_TOLL: usize = 30;

/// The bytes that a tree takes in a file.
pub(crate) fn size(node: &Node) -> usize {
    let buffers: usize = node.buffers.iter().map(|buffer| buffer.len() + 8).sum();
    NODE - 4 + node.metadata.len() + buffers + node.children.iter().map(size).sum::<usize>()
}

/// The size of a tree, plus the tolls for its pieces.
pub(crate) fn of(node: &Node) -> usize {
    with_piece_toll(node, PIECE_TOLL)
}

/// Like [`of`], with another toll for pieces.
pub(crate) fn with_piece_toll(node: &Node, toll: usize) -> usize {
    fn tolls(node: &Node, toll: usize) -> usize {
        let pieces = if node.id == Scheme::Chunked.id() { node.children.len() - 1 } else { 0 };
        let below = if node.id == Scheme::Alp.id() { ALP_PIECE_TOLL } else { toll };
        pieces * toll + node.children.iter().map(|child| tolls(child, below)).sum::<usize>()
    }
    size(node) + tolls(node, toll)
}

/// The bits that hold every number up to `max`.
#[inline(always)]
pub(crate) fn bits(max: u64) -> usize {
    (u64::BITS - max.leading_zeros()) as usize
}

/// The buffer of `count` bit-packed values.
#[inline(always)]
pub(crate) fn packed(count: usize, bits: usize) -> usize {
    count.next_multiple_of(BLOCK) / 8 * bits
}

/// A child of `count` values that need `bits` bits, in a type of `width` bytes: packed or plain.
#[inline(always)]
pub(crate) fn values(count: usize, bits: usize, width: usize) -> usize {
    NODE + (count * width).min(packed(count, bits) + NODE)
}

/// A child of `count` ascending row numbers below `rows`.
#[inline(always)]
pub(crate) fn positions(count: usize, rows: usize) -> usize {
    let width = bits(rows.saturating_sub(1) as u64).div_ceil(8).next_power_of_two();
    // Each piece of a long child spans only a part of the rows.
    let pieces = (count / (2 * BLOCK)).max(1);
    values(count, bits(((rows.saturating_sub(1)) / pieces) as u64), width) + (pieces - 1) * (PIECE_TOLL + 2 * NODE)
}

/// The toll for looking every row up in a table.
pub(crate) fn lookup_toll(rows: usize) -> usize {
    rows / 32
}

/// The toll for patches or runs, which are handled one at a time.
#[inline(always)]
pub(crate) fn step_toll(steps: usize) -> usize {
    steps / 8
}

/// The toll for entropy decoding, which is several times slower than anything else.
pub(crate) fn entropy_toll(size: usize) -> usize {
    size / 200
}

/// A guess at what `count` values of `bytes` bytes add to an array of `total` bytes of text or decimals.
pub(crate) fn long_values(count: usize, bytes: usize, total: usize, dtype: &DType) -> usize {
    match dtype.storage().kind {
        Kind::Decimal { .. } => bytes,
        // Too little text to pay for a table of symbols.
        _ if total < 4096 => bytes + 2 * count,
        _ => bytes * 3 / 8 + count * 9 / 4,
    }
}
