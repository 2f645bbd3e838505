//! Frame of reference and bit-packing, with patches, in pieces that each have their own reference and width.

use std::ops::Range;

use vortical_array::{Node, plain};
use vortical_fastlanes::{bitpacked, frame};
use vortical_simd::dispatch;

use super::Numbers;
use super::summary::{Span, Summary};
use crate::boolean;
use crate::context::{Context, Scheme};
use crate::price::{self, NODE, PIECE_TOLL, bits};
use crate::word::Word;

/// The longest piece, in blocks, that the search for cuts considers. Neighbours are joined afterwards.
const MAX_SPAN: usize = 64;
/// A segment holds at most 65,535 buffers.
const MAX_PIECES: usize = 4096;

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
            if (2..=MAX_PIECES).contains(&ends.len()) {
                // The cuts followed the extremes. Undo those that only avoid an outlier, which a patch does for less.
                let mut pieces: Vec<Piece> = Vec::with_capacity(ends.len());
                for end in ends {
                    let mut piece = plan(pieces.last().map_or(0, |last| last.blocks.end)..end);
                    if let Some(last) = pieces.last() {
                        let joined = plan(last.blocks.start..end);
                        if joined.price <= last.price + piece.price + PIECE_TOLL {
                            pieces.pop();
                            piece = joined;
                        }
                    }
                    pieces.push(piece);
                }
                let price = 2 * NODE + pieces.iter().map(|piece| piece.price + PIECE_TOLL).sum::<usize>();
                if price < best.price && pieces.len() > 1 {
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
    let blocks = &summary.blocks;
    let price = |range: Range<usize>, span: Span| {
        price::values(summary.rows_of(range).len(), bits(span.max - span.min), summary.width) + PIECE_TOLL
    };
    let apart = |(at, &span)| price(at..at + 1, span).saturating_sub(PIECE_TOLL + 2 * NODE);
    if blocks.iter().enumerate().map(apart).sum::<usize>() + 3 * PIECE_TOLL >= price(0..blocks.len(), summary.span()) {
        // Not even free cuts would gain enough.
        return Vec::new();
    }
    // For each number of blocks: their least price, and where their last piece starts.
    let mut best = vec![(0, 0); blocks.len() + 1];
    dispatch!(for end in 1..=blocks.len() {
        let (mut span, mut least) = (blocks[end - 1], (usize::MAX, 0));
        for start in (end.saturating_sub(MAX_SPAN)..end).rev() {
            span = span.join(blocks[start]);
            least = least.min((best[start].0 + price(start..end, span), start));
        }
        best[end] = least;
    });
    let ends = std::iter::successors(Some(blocks.len()), |&end| Some(best[end].1).filter(|&start| start > 0));
    let mut ends: Vec<usize> = ends.collect();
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
            for width in (0..full).rev() {
                // Counting the sample is vectorised, and few widths are ever reached.
                let beyond = dispatch!(sample.iter().filter(|&&key| (key - reference) >> width != 0).count());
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
        let patches = super::patches(&packed.positions, &packed.exceptions, numbers.ptype, patch_cx.without_patches());
        let node = bitpacked::node(packed.bytes, width as u32, patches, validity);
        if reference == summary.zero { node } else { frame::node(&numbers.scalar(offset), numbers.ptype, node) }
    }
}
