//! Trials of the schemes that may suit an array of numbers.

use vortical_array::Node;

use super::packing::Packing;
use super::progression::Progressions;
use super::summary::Summary;
use super::{NumberPlan, Numbers, PACKING, compress, float, repeats};
use crate::boolean;
use crate::context::{Context, Scheme, Schemes};
use crate::price::{self, BLOCK, NODE};
use crate::word::Word;

/// Bit-packing, which is priced by arithmetic, and the schemes that may beat it.
pub(super) struct Contest<'a, T> {
    numbers: Numbers<'a, T>,
    summary: Summary,
    packing: Packing,
    validity_price: usize,
    progressions: Option<Progressions>,
    cx: Context,
}

/// The best so far. With no array, that is bit-packing, which is written only if it wins.
struct Leader {
    price: usize,
    array: Option<(Scheme, Node)>,
}

impl<'a, T: Word> Contest<'a, T> {
    pub fn new(numbers: Numbers<'a, T>, progressions: Option<Progressions>, pieces: bool, cx: Context) -> Self {
        let summary = Summary::new(numbers);
        let packing_cx = if numbers.ptype.is_integer() { cx } else { cx.only(&[]) };
        let packing = Packing::plan(&summary, cx.patches, pieces, packing_cx);
        let validity_price = numbers.nulls.map_or(0, |nulls| boolean::price(nulls.inner(), cx));
        Self { numbers, summary, packing, validity_price, progressions, cx }
    }

    /// The cheapest array. The plan's losers take part only if the others do much worse than on earlier chunks.
    pub fn run(&self, plan: &mut NumberPlan) -> Node {
        let mut leader = Leader { price: self.packing.price + self.validity_price, array: None };
        let skipped = plan.lost;
        self.challenge(&mut leader, plan, |scheme| !skipped.contains(scheme));
        let block_price = |leader: &Leader| leader.price * BLOCK / self.summary.rows;
        if plan.block_price > 0 && block_price(&leader) * 4 > plan.block_price * 5 {
            self.challenge(&mut leader, plan, |scheme| skipped.contains(scheme));
        }
        plan.block_price = block_price(&leader);
        leader.array.map_or_else(|| self.packing.write(self.numbers, &self.summary, self.cx), |(_, node)| node)
    }

    /// Writes challengers out, the most promising first, until none that is left can win.
    fn challenge(&self, leader: &mut Leader, plan: &mut NumberPlan, takes_part: impl Fn(Scheme) -> bool) {
        let mut challengers =
            self.challengers(Scheme::all().filter(|&scheme| takes_part(scheme)).collect(), leader.price);
        challengers.sort_by_key(|&(_, estimate)| estimate);
        for (scheme, estimate) in challengers {
            let bar = leader.price;
            if estimate >= bar {
                // Even estimating these takes hashing, which is not worth repeating when they are far behind.
                if matches!(scheme, Scheme::Dict | Scheme::Rle) && estimate > bar + bar / 16 {
                    plan.lost.insert(scheme);
                }
                continue;
            }
            match self
                .write(scheme, bar, plan)
                .map(|(node, toll)| (price::with_piece_toll(&node, self.cx.piece_toll) + toll, node))
            {
                Some((price, node)) if price < bar => {
                    leader.price = price;
                    // The pieces are ALP too, which the next chunk will need.
                    let beaten = leader.array.replace((scheme, node)).filter(|_| scheme != Scheme::Chunked);
                    beaten.into_iter().for_each(|(beaten, _)| plan.lost.insert(beaten));
                }
                _ => plan.lost.insert(scheme),
            }
        }
    }

    /// The other schemes that apply, with estimates of their prices. A scheme with none gets a tiny one, and so a trial.
    fn challengers(&self, schemes: Schemes, bar: usize) -> Vec<(Scheme, usize)> {
        let Self { numbers, summary, cx, .. } = self;
        let open = |scheme| cx.allows(scheme) && schemes.contains(scheme);
        let mut all = Vec::new();
        let is_float = numbers.ptype.is_float();
        let value_bits = match is_float {
            true => 4 * summary.width,
            false => price::bits(summary.span().max - summary.span().min),
        };
        let children = repeats::Estimator { numbers: *numbers, summary, value_bits };
        if open(Scheme::RunEnd) {
            all.push((Scheme::RunEnd, children.run_end()));
        }
        if open(Scheme::Sparse) {
            all.extend(children.sparse().map(|price| (Scheme::Sparse, price)));
        }
        // Codes take a bit per row at the very least.
        if open(Scheme::Dict) && bar > summary.rows / 8 + 3 * NODE {
            all.push((Scheme::Dict, children.dictionary()));
        }
        if open(Scheme::Rle) && bar > summary.rows / 4 && summary.rows >= 2 * BLOCK {
            let estimate = children.block_dictionaries(bar).map_or(2 * bar, |price| price + self.validity_price);
            all.push((Scheme::Rle, estimate));
        }
        if cx.allows(Scheme::Pco) && summary.width > 1 && bar > 3 * NODE {
            // The children of the others are entropy-coded too.
            all.iter_mut().for_each(|(_, estimate)| *estimate = 2 + *estimate * 5 / 8);
            all.extend(open(Scheme::Pco).then_some((Scheme::Pco, 1)));
        }
        all.extend(
            self.progressions
                .as_ref()
                .filter(|_| open(Scheme::Sequence))
                .map(|found| (Scheme::Sequence, found.price())),
        );
        if open(Scheme::ZigZag) && summary.span().min < summary.zero {
            let packing = Packing::plan(&summary.zigzag(), cx.patches, false, cx.child());
            all.push((Scheme::ZigZag, NODE + packing.price + self.validity_price + summary.rows / 64));
        }
        if is_float && summary.width > 2 && schemes.contains(Scheme::Alp) && bar > 3 * NODE {
            all.push((Scheme::Alp, 0));
            if open(Scheme::Chunked) && cx.allows(Scheme::Alp) && float::change_of_digits(*numbers).is_some() {
                all.push((Scheme::Chunked, 1));
            }
        }
        all
    }

    /// The array in one scheme, and its toll; or nothing if it turns out not to apply or not to get under `bar`.
    fn write(&self, scheme: Scheme, bar: usize, plan: &mut NumberPlan) -> Option<(Node, usize)> {
        let Self { numbers, cx, .. } = *self;
        let rows = numbers.values.len();
        match scheme {
            Scheme::Sequence => self.progressions.as_ref().map(|found| (found.write(numbers), 0)),
            Scheme::RunEnd => Some(repeats::run_end(numbers, cx)),
            Scheme::Sparse => {
                let fill = self.summary.majority().map(|(key, _)| T::from_bits(key) ^ numbers.zero());
                Some((repeats::sparse(numbers, fill.filter(|_| numbers.null_count() * 2 <= rows), cx), 0))
            }
            Scheme::Dict => repeats::dictionary(numbers, bar, cx).map(|node| (node, price::lookup_toll(rows))),
            Scheme::Rle => Some((repeats::block_dictionaries(numbers, cx), price::lookup_toll(rows))),
            Scheme::ZigZag => {
                let encoded = vortical_zigzag::encode(numbers.values);
                let encoded = Numbers::new(&encoded, numbers.ptype.to_unsigned(), numbers.nulls);
                Some((vortical_zigzag::node(compress(encoded, cx.child().only(PACKING))), rows / 64))
            }
            Scheme::Pco => {
                // The search for bins takes a time that depends on the level alone, and few values need few bins.
                let level = (rows.ilog2() as usize).saturating_sub(7).clamp(4, if rows >> 19 == 0 { 8 } else { 9 });
                // It fails only on types and levels that it is never given.
                let encoded =
                    vortical_pco::encode(numbers.values, numbers.ptype, numbers.nulls, level, &mut plan.pco).ok()?;
                let node = encoded.node(boolean::validity(numbers.nulls, cx));
                let toll = price::entropy_toll(price::size(&node));
                Some((node, toll))
            }
            Scheme::Chunked => float::in_two_pieces(numbers, cx).map(|node| (node, 0)),
            _ => {
                float::compress(numbers, &self.summary, plan.integers.get_or_insert_default(), cx).map(|node| (node, 0))
            }
        }
    }
}
