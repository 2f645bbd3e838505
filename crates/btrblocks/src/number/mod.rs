//! The choice of scheme for integers and floats.

mod float;
mod packing;
mod progression;
mod repeats;
mod summary;

use std::borrow::Cow;

use arrow_buffer::NullBuffer;
use vortical_array::patches::Encoded;
use vortical_array::{Node, plain};
use vortical_dtype::{DType, Kind, PType, Scalar};

use self::packing::Packing;
use self::progression::Progressions;
use self::summary::Summary;
use crate::context::{Context, Scheme, Schemes};
use crate::price::{self, BLOCK, NODE};
use crate::word::Word;
use crate::{boolean, integer};

const PCO_LEVEL: usize = 8;

/// The bit patterns of some numbers. Those at null rows may be anything.
#[derive(Clone, Copy)]
pub(crate) struct Numbers<'a, T> {
    pub values: &'a [T],
    pub ptype: PType,
    pub nulls: Option<&'a NullBuffer>,
}

impl<'a, T: Word> Numbers<'a, T> {
    pub fn new(values: &'a [T], ptype: PType, nulls: Option<&'a NullBuffer>) -> Self {
        Self { values, ptype, nulls: nulls.filter(|nulls| nulls.null_count() > 0) }
    }

    /// The same numbers, where the compiler cannot see that `U` is `T`.
    fn cast<U: Word>(self) -> Numbers<'a, U> {
        Numbers { values: bytemuck::cast_slice(self.values), ptype: self.ptype, nulls: self.nulls }
    }

    fn null_count(&self) -> usize {
        self.nulls.map_or(0, NullBuffer::null_count)
    }

    /// The sign bit of a signed integer, else nothing: flipping it gives a key that sorts as unsigned.
    fn zero(&self) -> T {
        T::from_bits(u64::from(self.ptype.is_signed()) << (8 * size_of::<T>() - 1))
    }

    fn scalar(&self, value: T) -> Scalar {
        let (bits, unused) = (value.to_bits(), 64 - 8 * size_of::<T>());
        match self.ptype {
            PType::F16 => Scalar::F16(bits as u16),
            PType::F32 => Scalar::F32(f32::from_bits(bits as u32)),
            PType::F64 => Scalar::F64(f64::from_bits(bits)),
            ptype if ptype.is_signed() => Scalar::Int((bits << unused) as i64 >> unused),
            _ => Scalar::UInt(bits),
        }
    }

    fn dtype(&self) -> DType {
        DType::new(Kind::Primitive(self.ptype), self.nulls.is_some())
    }

    /// The values with each null replaced by the valid value before it, so that nulls widen no range and break no run.
    pub fn filled(&self) -> Cow<'a, [T]> {
        let Some(nulls) = self.nulls else { return self.values.into() };
        let mut filled = self.values.to_vec();
        let mut done = 0;
        for (start, end) in nulls.valid_slices().chain([(filled.len(), filled.len())]) {
            let neighbour = self.values.get(if done == 0 { start } else { done - 1 });
            filled[done..start].fill(neighbour.copied().unwrap_or_default());
            done = end;
        }
        filled.into()
    }
}

/// What earlier chunks of a column have shown.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NumberPlan {
    /// Schemes that were written out and lost.
    lost: Schemes,
    /// The price per block of what beat them.
    block_price: usize,
}

/// Compresses an array that has no earlier chunks.
pub(crate) fn compress<T: Word>(numbers: Numbers<T>, cx: Context) -> Node {
    compress_chunk(numbers, &mut NumberPlan::default(), cx)
}

/// Compresses numbers, skipping the trials that `plan` shows to be useless.
pub(crate) fn compress_chunk<T: Word>(numbers: Numbers<T>, plan: &mut NumberPlan, mut cx: Context) -> Node {
    let rows = numbers.values.len();
    if numbers.ptype == PType::F16 && cx.edition.first_reader() < 44 {
        // Those readers know another form of f16 scalars.
        cx = cx.without(&[Scheme::Constant, Scheme::Sparse]);
    }
    if rows > 0 && numbers.null_count() == rows && cx.allows(Scheme::Constant) {
        return plain::constant::node(&Scalar::Null, &numbers.dtype());
    }
    if size_of_val(numbers.values) <= 16 || numbers.null_count() == rows {
        return plain::primitive::node(numbers.values.to_vec(), boolean::validity(numbers.nulls, cx));
    }
    if rows >= BLOCK && numbers.null_count() * 10 >= rows * 9 && cx.allows(Scheme::Sparse) {
        return repeats::sparse(numbers, None, cx);
    }
    let filled = numbers.filled();
    let numbers = Numbers { values: &filled, ..numbers };
    let maskable = numbers.nulls.is_none() || cx.allows(Scheme::Masked);
    if maskable && cx.allows(Scheme::Constant) && progression::is_constant(numbers.values) {
        let constant = plain::constant::node(&numbers.scalar(numbers.values[0]), &numbers.ptype.into());
        return boolean::masked(constant, numbers.nulls, cx);
    }
    let may_progress = numbers.ptype.is_integer() && numbers.nulls.is_none() && cx.allows(Scheme::Sequence);
    let progressions = may_progress.then(|| Progressions::find(numbers, cx.allows(Scheme::Chunked))).flatten();
    if let Some(progressions) = progressions.as_ref().filter(|found| found.is_single()) {
        return progressions.write(numbers);
    }
    let contest = Contest::new(numbers, progressions, maskable && cx.allows(Scheme::Chunked), cx);
    let (price, node) = contest.run(&mut plan.lost);
    let block_price = price * BLOCK / rows;
    if plan.block_price > 0 && block_price * 4 > plan.block_price * 5 && !plan.lost.is_empty() {
        // The data has changed, so the losers get another chance.
        *plan = NumberPlan::default();
        return compress_chunk(numbers, plan, cx);
    }
    plan.block_price = block_price;
    node
}

/// The price of storing numbers as codes into a dictionary that serves `chunks` chunks like them.
pub(crate) fn shared_dictionary_price<T: Word>(numbers: Numbers<T>, chunks: usize) -> usize {
    let summary = Summary::new(Numbers { values: &numbers.filled(), ..numbers });
    let distinct = summary.distinct();
    price::packed(summary.rows, price::bits(distinct as u64 - 1)) + distinct * summary.width / 2 / chunks
}

/// Bit-packing, which is priced by arithmetic, and the schemes that may beat it.
struct Contest<'a, T> {
    numbers: Numbers<'a, T>,
    summary: Summary,
    packing: Packing,
    validity_price: usize,
    progressions: Option<Progressions>,
    cx: Context,
}

impl<'a, T: Word> Contest<'a, T> {
    fn new(numbers: Numbers<'a, T>, progressions: Option<Progressions>, pieces: bool, cx: Context) -> Self {
        let summary = Summary::new(numbers);
        let packing_cx = if numbers.ptype.is_integer() { cx } else { cx.only(&[]) };
        let packing = Packing::plan(&summary, cx.patches, pieces, packing_cx);
        let validity_price = numbers.nulls.map_or(0, |nulls| boolean::price(nulls.inner(), cx));
        Self { numbers, summary, packing, validity_price, progressions, cx }
    }

    /// Writes the challengers out, the most promising first, until none that is left can win.
    fn run(&self, lost: &mut Schemes) -> (usize, Node) {
        let mut bar = self.packing.price + self.validity_price;
        let mut challengers = self.challengers(*lost, bar);
        challengers.sort_by_key(|&(_, estimate)| estimate);
        let mut best = None;
        for (scheme, estimate) in challengers {
            if estimate >= bar {
                break;
            }
            match self.write(scheme, bar).map(|(node, toll)| (price::of(&node) + toll, node)) {
                Some((price, node)) if price < bar => {
                    bar = price;
                    if let Some((beaten, _)) = best.replace((scheme, node)) {
                        lost.insert(beaten);
                    }
                }
                _ => lost.insert(scheme),
            }
        }
        match best {
            Some((_, node)) => (bar, node),
            None => (bar, self.packing.write(self.numbers, &self.summary, self.cx)),
        }
    }

    /// The other schemes that apply, with estimates of their prices. A scheme with none gets a tiny one, and so a trial.
    fn challengers(&self, lost: Schemes, bar: usize) -> Vec<(Scheme, usize)> {
        let Self { numbers, summary, cx, .. } = self;
        let open = |scheme| cx.allows(scheme) && !lost.contains(scheme);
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
            all.extend(children.block_dictionaries(bar).map(|price| (Scheme::Rle, price + self.validity_price)));
        }
        if open(Scheme::Pco) && summary.width > 1 && bar > 3 * NODE {
            // The children of the others are entropy-coded too.
            all.iter_mut().for_each(|(_, estimate)| *estimate = 2 + *estimate * 5 / 8);
            all.push((Scheme::Pco, 1));
        }
        all.extend(self.progressions.as_ref().map(|found| (Scheme::Sequence, found.price())));
        if open(Scheme::ZigZag) && summary.span().min < summary.zero {
            let packing = Packing::plan(&summary.zigzag(), cx.patches, false, cx.child());
            all.push((Scheme::ZigZag, NODE + packing.price + self.validity_price + summary.rows / 64));
        }
        if is_float && summary.width > 2 && !lost.contains(Scheme::Alp) && bar > 3 * NODE {
            all.push((Scheme::Alp, 0));
        }
        all
    }

    /// The array in one scheme, and its toll; or nothing if it turns out not to apply or not to get under `bar`.
    fn write(&self, scheme: Scheme, bar: usize) -> Option<(Node, usize)> {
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
                // It fails only on types and levels that it is never given.
                let encoded = vortical_pco::encode(numbers.values, numbers.ptype, numbers.nulls, PCO_LEVEL).ok()?;
                let node = encoded.node(boolean::validity(numbers.nulls, cx));
                let toll = price::entropy_toll(price::size(&node));
                Some((node, toll))
            }
            _ => float::compress(numbers, &self.summary, cx).map(|node| (node, 0)),
        }
    }
}

/// The schemes that make up bit-packing.
const PACKING: &[Scheme] = &[Scheme::BitPacked, Scheme::For, Scheme::Chunked, Scheme::Masked, Scheme::Constant];

/// Compresses the rows that differ from the rest of an array, and their values.
fn patches<T: Word>(positions: &[u32], values: &[T], ptype: PType, cx: Context) -> Option<Encoded> {
    if positions.is_empty() {
        return None;
    }
    let cx = cx.without_patches();
    let values = compress(Numbers::new(values, ptype, None), cx);
    Some(Encoded::new(positions.len(), integer::positions(positions, cx), values))
}
