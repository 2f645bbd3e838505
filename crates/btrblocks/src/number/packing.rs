//! Frame of reference and bit-packing, with patches, in pieces that each have their own reference and width.

use std::ops::Range;

use vortical_array::{Node, plain};
use vortical_fastlanes::{bitpacked, frame};
use vortical_simd::dispatch;

use super::Numbers;
use super::summary::{Span, Summary};
use crate::boolean;
use crate::context::{Context, Scheme};
use crate::price::{self, BLOCK, NODE, PIECE_TOLL, bits};
use crate::word::Word;

/// The most places at which a cut is considered. The search is quadratic in this.
const MAX_CUTS: usize = 96;

/// How to store some whole blocks.
#[derive(Clone, Debug)]
struct Piece {
    blocks: Range<usize>,
    /// The key to subtract and the bits to keep, or `None` to leave the values plain.
    frame: Option<(u64, usize)>,
    price: usize,
}

/// How to store an array of integers without looking for repeats.
pub(super) struct Packing {
    pieces: Vec<Piece>,
    pub price: usize,
}

impl Packing {
    /// `patches` and `pieces` say whether those may be used.
    pub fn plan(summary: &Summary, patches: bool, pieces: bool, cx: Context) -> Self {
        let plan = |blocks| Piece::plan(summary, blocks, patches, cx);
        let whole = plan(0..summary.blocks.len());
        let mut best = Self { price: whole.price, pieces: vec![whole] };
        if pieces && cx.allows(Scheme::BitPacked) {
            let ends = best_cuts(summary);
            if ends.len() > 1 {
                // The cuts followed the extremes. Undo those that only avoid an outlier, which a patch does for less.
                let mut pieces: Vec<Piece> = Vec::with_capacity(ends.len());
                for end in ends {
                    let mut piece = plan(pieces.last().map_or(0, |last| last.blocks.end)..end);
                    if let Some(last) = pieces.last().filter(|_| patches) {
                        let joined = plan(last.blocks.start..end);
                        if joined.price <= last.price + piece.price + PIECE_TOLL {
                            pieces.pop();
                            piece = joined;
                        }
                    }
                    pieces.push(piece);
                }
                let price = 2 * NODE + pieces.iter().map(|piece| piece.price + PIECE_TOLL).sum::<usize>();
                if price < best.price {
                    best = Self { pieces, price };
                }
            }
        }
        best
    }

    pub fn write<T: Word>(&self, numbers: Numbers<T>, summary: &Summary, cx: Context) -> Node {
        if let [whole] = &self.pieces[..] {
            return whole.write(numbers, summary, cx);
        }
        let pieces = self.pieces.iter().map(|piece| {
            let rows = summary.rows_of(piece.blocks.clone());
            let part = Numbers { values: &numbers.values[rows.clone()], nulls: None, ..numbers };
            (rows.len(), piece.write(part, summary, cx))
        });
        let node = plain::chunked::node(pieces);
        boolean::masked(node, numbers.nulls, cx)
    }
}

/// The ends, in blocks, of the pieces that are smallest when each is as wide as its extremes.
fn best_cuts(summary: &Summary) -> Vec<usize> {
    let blocks = summary.blocks.len();
    let unit = blocks.div_ceil(MAX_CUTS);
    let spans: Vec<Span> = (0..blocks).step_by(unit).map(|at| summary.span_of(at..blocks.min(at + unit))).collect();
    // For each number of units: their least price, and where their last piece starts.
    let mut best = vec![(0, 0); spans.len() + 1];
    dispatch!(for end in 1..=spans.len() {
        let (mut span, mut least) = (spans[end - 1], (usize::MAX, 0));
        let end_row = summary.rows.min(end * unit * BLOCK);
        for start in (0..end).rev() {
            span = span.join(spans[start]);
            let piece = price::values(end_row - start * unit * BLOCK, bits(span.max - span.min), summary.width);
            least = least.min((best[start].0 + piece + PIECE_TOLL, start));
        }
        best[end] = least;
    });
    let ends = std::iter::successors(Some(spans.len()), |&end| Some(best[end].1).filter(|&start| start > 0));
    let mut ends: Vec<usize> = ends.map(|end| blocks.min(end * unit)).collect();
    ends.reverse();
    ends
}

impl Piece {
    fn plan(summary: &Summary, blocks: Range<usize>, patches: bool, cx: Context) -> Self {
        let (rows, span) = (summary.rows_of(blocks.clone()), summary.span_of(blocks.clone()));
        let mut best = Self { blocks, frame: None, price: NODE + rows.len() * summary.width };
        let reference = if cx.allows(Scheme::For) { span.min } else { summary.zero };
        if !cx.allows(Scheme::BitPacked) || reference > span.min {
            return best;
        }
        let full = bits(span.max - reference);
        if summary.zero != 0 && full == summary.width * 8 {
            // The differences would look negative, which other readers' filters do not expect.
            return best;
        }
        let mut consider = |reference: u64, width: usize, patches: usize| {
            let frame = if reference == summary.zero { 0 } else { NODE };
            let price = NODE + frame + price::packed(rows.len(), width) + patches;
            if price < best.price {
                (best.frame, best.price) = (Some((reference, width)), price);
            }
        };
        consider(reference, full, 0);
        if span.min >= summary.zero {
            consider(summary.zero, bits(span.max - summary.zero), 0);
        }
        if patches {
            let sample = summary.sample_of(rows.clone());
            let mut beyond = 0;
            for width in (0..full).rev() {
                // Counting the sample is vectorised, and few widths are ever reached.
                beyond = dispatch!(sample.iter().filter(|&&key| (key - reference) >> width != 0).count()).max(beyond);
                if beyond * 4 > sample.len() {
                    break;
                }
                // The extremes prove one patch, and the sample misses about as many as one sampled row stands for.
                let count = 1 + (2 * beyond + 1) * rows.len() / (2 * sample.len());
                let children = price::positions(count, rows.len()) + price::values(count, full, summary.width);
                consider(reference, width, children + price::step_toll(count) + PIECE_TOLL / 4);
            }
        }
        best
    }

    fn write<T: Word>(&self, numbers: Numbers<T>, summary: &Summary, cx: Context) -> Node {
        let validity = boolean::validity(numbers.nulls, cx);
        let Some((reference, width)) = self.frame else {
            return plain::primitive::node(numbers.values.to_vec(), validity);
        };
        let offset = T::from_bits(reference) ^ numbers.zero();
        let packed = bitpacked::encode(numbers.values, offset, width as u32, numbers.nulls);
        let mut patch_cx = cx.only(&[Scheme::BitPacked, Scheme::For, Scheme::Constant, Scheme::Chunked]);
        if reference != summary.zero && cx.edition.first_reader() < 45 {
            // Those readers take a frame's child for unsigned, and would reject the signed scalars within it.
            patch_cx = patch_cx.only(&[Scheme::BitPacked]);
        }
        let patches = super::patches(&packed.positions, &packed.exceptions, numbers.ptype, patch_cx);
        let node = bitpacked::node(packed.bytes, width as u32, patches, validity);
        if reference == summary.zero { node } else { frame::node(&numbers.scalar(offset), numbers.ptype, node) }
    }
}
