//! `vortex.sequence`: integers that rise or fall by a fixed step, stored as just that.
//!
//! ```
//! use vortical_array::{Registry, Rows};
//! use vortical_dtype::PType;
//!
//! let registry = Registry::new().with(vortical_sequence::ID, vortical_sequence::open);
//! let minutes = registry.open(&vortical_sequence::node(0, 60_000, PType::I64), &PType::I64.into(), 1440)?;
//! assert_eq!(*minutes.values::<i64>(Rows::At(&[1, 60]))?, [60_000, 3_600_000]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

use arrow_buffer::NullBuffer;
use vortical_array::{Array, Decoder, Integer, Node, NodeReader, Rows, Test, integer_range, match_word};
use vortical_buffer::Mask;
use vortical_dtype::{PType, Scalar};
use vortical_error::Result;
use vortical_simd::dispatch;

/// The array id.
pub const ID: &str = "vortex.sequence";

#[derive(prost::Message)]
struct Metadata {
    #[prost(bytes, tag = "1")]
    base: Vec<u8>,
    #[prost(bytes, tag = "2")]
    step: Vec<u8>,
}

/// A node whose row `i` is `base + i * step`. The step and every row must fit `ptype`, except that readers from
/// 0.90 on also take a negative step for an unsigned type.
pub fn node(base: i128, step: i128, ptype: PType) -> Node {
    let scalar = |value: i128| match u64::try_from(value) {
        Ok(value) if ptype.is_unsigned() => Scalar::UInt(value).encode(&ptype.into()),
        _ => Scalar::Int(value as i64).encode(&ptype.to_signed().into()),
    };
    Node::new(ID).with_metadata(&Metadata { base: scalar(base), step: scalar(step) })
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(PType::is_integer)?;
    let metadata: Metadata = node.metadata()?;
    let base = match Scalar::decode(&metadata.base, &ptype.into())? {
        Scalar::Int(base) => i128::from(base),
        Scalar::UInt(base) => i128::from(base),
        _ => return Err(node.corrupt("has no base")),
    };
    // Only the low bits of the step count. They stand for a rise or a fall, whichever stays within the type.
    let (min, max) = integer_range(ptype);
    let rise = i128::from(Scalar::integer_bits(&metadata.step)?) & (max - min);
    let fits = |step: &i128| (min..=max).contains(&(base + step * node.len.saturating_sub(1) as i128));
    let step = [rise, rise - (max - min + 1)].into_iter().find(fits);
    node.finish(Sequence { base, step: step.ok_or_else(|| node.corrupt(format_args!("overflows {ptype}")))? })
}

struct Sequence {
    base: i128,
    step: i128,
}

impl Sequence {
    fn value(&self, row: usize) -> i128 {
        self.base + row as i128 * self.step
    }
}

#[inline(always)]
fn count_up<T: Integer>(first: u64, step: u64, out: &mut [T]) {
    let mut next = T::from_bits(first);
    for out in out {
        (*out, next) = (next, T::from_bits(next.to_bits().wrapping_add(step)));
    }
}

impl Decoder for Sequence {
    fn nulls(&self, _: Rows) -> Result<Option<NullBuffer>> {
        Ok(None)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.fill_plus(rows, 0, out).map(drop)
    }

    fn fill_plus(&self, rows: Rows, addend: u64, out: &mut [u8]) -> Result<bool> {
        let bits = |row| (self.value(row) as u64).wrapping_add(addend);
        match_word!(out.len() / rows.len(), T => {
            let out: &mut [T] = bytemuck::cast_slice_mut(out);
            match rows {
                Rows::Range(start, _) => dispatch!(count_up(bits(start), self.step as u64, out)),
                Rows::At(rows) => out.iter_mut().zip(rows).for_each(|(out, &row)| *out = bits(row) as T),
            }
        });
        Ok(true)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let Test::Keys(keys) = test else { return Ok(false) };
        let (first, last) = (self.value(start), self.value(start + mask.len() - 1));
        let mut passing = Mask::new(mask.len(), false);
        for (low, high) in keys.inclusive(first.min(last), first.max(last)) {
            let (near, far) = if self.step < 0 { (high, low) } else { (low, high) };
            let rows = match self.step.unsigned_abs() {
                0 => 0..mask.len(),
                stride => near.abs_diff(first).div_ceil(stride) as usize..(far.abs_diff(first) / stride) as usize + 1,
            };
            passing.set_range(rows, true);
        }
        mask.and(&passing.into());
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::PrimitiveArray;
    use arrow_array::types::{ArrowPrimitiveType, Int8Type, Int64Type, UInt8Type, UInt16Type, UInt64Type};
    use vortical_array::Registry;
    use vortical_array::check::assert_decodes;

    use super::*;

    fn opened(base: i128, step: i128, ptype: PType, len: usize) -> Result<Array> {
        Registry::new().with(ID, open).open(&node(base, step, ptype), &ptype.into(), len)
    }

    fn check<T: ArrowPrimitiveType<Native: Integer>>(base: i128, step: i128, len: usize) {
        let values = (0..len as i128).map(|row| T::Native::from_bits((base + row * step) as u64));
        let array = opened(base, step, T::Native::PTYPE, len).unwrap();
        assert_decodes(&array, &PrimitiveArray::<T>::from_iter_values(values));
    }

    #[test]
    fn rising_falling_and_flat_sequences_decode_and_filter() {
        check::<Int64Type>(-5000, 7, 3000);
        check::<Int64Type>(5000, -7, 3000);
        check::<Int8Type>(127, -1, 256);
        check::<Int8Type>(-3, 0, 100);
        check::<UInt8Type>(0, 255, 2);
        check::<UInt16Type>(60_000, -20, 3000);
        check::<UInt64Type>(1, i128::from(u64::MAX / 3) - 1, 4);
    }

    #[test]
    fn a_sequence_that_wraps_is_refused() {
        assert!(opened(100, 1, PType::I8, 28).is_ok());
        assert!(opened(100, 1, PType::I8, 29).is_err());
        assert!(opened(1, -1, PType::U64, 3).is_err());
    }
}
