//! Frame of reference and bit-packing, with patches, in pieces that each have their own reference and width.

use std::ops::Range;

use vortical_array::{Node, plain};
use vortical_fastlanes::{bitpacked, frame};
use vortical_simd::dispatch;

use super::Numbers;
use super::summary::{Span, Summary};
use crate::boolean;
use crate::context::{Context, Scheme};
use crate::price::{self, NODE, bits};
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
    /// The cheapest way to cover the array with pieces, and any that a sample cannot tell from it.
    finalists: Vec<Vec<Piece>>,
    pub price: usize,
}

impl Packing {
    /// `patches` and `pieces` say whether those may be used.
    pub fn plan(summary: &Summary, patches: bool, pieces: bool, cx: Context) -> Self {
        let whole = Piece::best_two(summary, 0..summary.blocks.len(), patches, cx);
        let mut ways = Vec::from(whole.map(|piece| (piece.price, vec![piece])));
        if pieces && cx.allows(Scheme::BitPacked) {
            let pieces = cut(summary, patches, cx);
            let price = 2 * NODE + pieces.iter().map(|piece| piece.price + cx.piece_toll).sum::<usize>();
            ways.extend((pieces.len() > 1).then_some((price, pieces)));
        }
        ways.sort_by_key(|&(price, _)| price);
        let price = ways[0].0;
        // Only patches are estimated, and only in a long array is their error worth a second try.
        let doubt = if patches && summary.blocks.len() >= 4 { price / 50 } else { 0 };
        ways.truncate(1 + ways[1..].iter().take_while(|way| way.0 < price + doubt).count());
        Self { finalists: ways.into_iter().map(|(_, pieces)| pieces).collect(), price }
    }

    pub fn write<T: Word>(&self, numbers: Numbers<T>, summary: &Summary, cx: Context) -> Node {
        let write = |pieces: &Vec<Piece>| {
            if let [whole] = &pieces[..] {
                return whole.write(numbers, summary, cx);
            }
            let pieces = pieces.iter().map(|piece| {
                let rows = summary.rows_of(piece.blocks.clone());
                let part = Numbers { values: &numbers.values[rows.clone()], nulls: None, ..numbers };
                (rows.len(), piece.write(part, summary, cx))
            });
            boolean::masked(plain::chunked::node(pieces), numbers.nulls, cx)
        };
        let price = |node: &Node| price::with_piece_toll(node, cx.piece_toll);
        let cheaper = |best: Node, node: Node| if price(&node) < price(&best) { node } else { best };
        self.finalists[1..].iter().map(write).fold(write(&self.finalists[0]), cheaper)
    }
}

/// Pieces that follow the range of the values, or none.
fn cut(summary: &Summary, patches: bool, cx: Context) -> Vec<Piece> {
    let plan = |blocks| {
        let [best, _] = Piece::best_two(summary, blocks, patches, cx);
        best
    };
    let mut pieces: Vec<Piece> = Vec::new();
    for end in Some(best_cuts(summary, cx)).filter(|ends| ends.len() <= MAX_PIECES).unwrap_or_default() {
        let mut piece = plan(pieces.last().map_or(0, |last| last.blocks.end)..end);
        // The cuts followed the extremes. Undo those that only avoid an outlier, which a patch does for less.
        if let Some(last) = pieces.last() {
            let joined = plan(last.blocks.start..end);
            if joined.price <= last.price + piece.price + cx.piece_toll {
                pieces.pop();
                piece = joined;
            }
        }
        pieces.push(piece);
    }
    pieces
}

/// The ends, in blocks, of the pieces that are smallest when each is as wide as its extremes.
fn best_cuts(summary: &Summary, cx: Context) -> Vec<usize> {
    let blocks = &summary.blocks;
    let price = |range: Range<usize>, span: Span| {
        price::values(summary.rows_of(range).len(), bits(span.max - span.min), summary.width) + cx.piece_toll
    };
    let apart = |(at, &span)| price(at..at + 1, span).saturating_sub(cx.piece_toll + 2 * NODE);
    if blocks.iter().enumerate().map(apart).sum::<usize>() + 4 * NODE + 2 * cx.piece_toll
        >= price(0..blocks.len(), summary.span())
    {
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
    /// The cheapest way to store some blocks, and the runner-up.
    fn best_two(summary: &Summary, blocks: Range<usize>, patches: bool, cx: Context) -> [Self; 2] {
        let (rows, span) = (summary.rows_of(blocks.clone()), summary.span_of(blocks.clone()));
        let plain = Self { blocks: blocks.clone(), frame: None, price: NODE + rows.len() * summary.width };
        let mut best = [plain.clone(), Self { price: usize::MAX, ..plain }];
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
            if price < best[1].price {
                best[1] = Self { blocks: blocks.clone(), frame: Some((reference, width)), price };
                best.sort_by_key(|piece| piece.price);
            }
        };
        let needs_frame = span.min < summary.zero || bits(span.max - summary.zero) > full;
        consider(if needs_frame { reference } else { summary.zero }, full, 0);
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
                consider(reference, width, children + price::step_toll(count) + NODE);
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
