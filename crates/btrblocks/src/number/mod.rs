//! The choice of scheme for integers and floats.

mod contest;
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

use self::contest::Contest;
use self::progression::Progressions;
use self::summary::Summary;
use crate::context::{Context, Scheme, Schemes};
use crate::price::{self, BLOCK};
use crate::word::Word;
use crate::{boolean, integer};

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
#[derive(Clone, Debug, Default)]
pub(crate) struct NumberPlan {
    /// Schemes that have lost.
    lost: Schemes,
    /// The price per block of what beat them.
    block_price: usize,
    pco: vortical_pco::Model,
    /// The plan for the integers that ALP makes of floats.
    integers: Option<Box<NumberPlan>>,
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
    let progressions = may_progress.then(|| Progressions::find(numbers, cx)).flatten();
    if let Some(progressions) = progressions.as_ref().filter(|found| found.is_single()) {
        return progressions.write(numbers);
    }
    Contest::new(numbers, progressions, maskable && cx.allows(Scheme::Chunked), cx).run(plan)
}

/// The price of storing numbers as codes into a dictionary that serves `chunks` chunks like them.
pub(crate) fn shared_dictionary_price<T: Word>(numbers: Numbers<T>, chunks: usize) -> usize {
    let summary = Summary::new(Numbers { values: &numbers.filled(), ..numbers });
    let distinct = summary.distinct();
    price::packed(summary.rows, price::bits(distinct as u64 - 1)) + distinct * summary.width / 2 / chunks
}

/// The schemes that make up bit-packing.
const PACKING: &[Scheme] = &[Scheme::BitPacked, Scheme::For, Scheme::Chunked, Scheme::Masked, Scheme::Constant];

/// Compresses the rows that differ from the rest of an array, and their values.
fn patches<T: Word>(positions: &[u32], values: &[T], ptype: PType, cx: Context) -> Option<Encoded> {
    if positions.is_empty() {
        return None;
    }
    let values = compress(Numbers::new(values, ptype, None), cx);
    Some(Encoded::new(positions.len(), integer::positions(positions, cx), values))
}
