//! `vortex.zigzag`: signed integers as unsigned ones that are small when the magnitude is.
//!
//! ```
//! use vortical_array::{Registry, plain};
//! use vortical_dtype::PType;
//!
//! let encoded = vortical_zigzag::encode(&[0i16, -1, 1, -2]);
//! assert_eq!(encoded, [0, 1, 2, 3]);
//!
//! let node = vortical_zigzag::node(plain::primitive::node(encoded, None));
//! let array = Registry::new().with(vortical_zigzag::ID, vortical_zigzag::open).open(&node, &PType::I16.into(), 4)?;
//! assert_eq!(*array.values::<i16>(array.all())?, [0, -1, 1, -2]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

use arrow_buffer::NullBuffer;
use vortical_array::{Array, Decoder, Integer, Node, NodeReader, RangeSet, Rows, Test, integer_range, match_word};
use vortical_buffer::Mask;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;
use vortical_simd::dispatch;

/// The array id.
pub const ID: &str = "vortex.zigzag";

/// Encodes the bits of signed integers to the bits of unsigned ones. `T` may be either type.
pub fn encode<T: Integer>(values: &[T]) -> Vec<T> {
    let mut encoded = values.to_vec();
    dispatch!(for value in &mut encoded {
        let sign = value.to_bits() >> (8 * size_of::<T>() - 1) & 1;
        *value = T::from_bits(value.to_bits() << 1 ^ sign.wrapping_neg());
    });
    encoded
}

/// A node over the unsigned integers that [`encode`] gave, which carry the nulls.
pub fn node(encoded: Node) -> Node {
    Node::new(ID).with_children([encoded])
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(PType::is_signed)?;
    let unsigned = DType::new(Kind::Primitive(ptype.to_unsigned()), node.dtype.nullable);
    node.finish(ZigZag { encoded: node.child(0, &unsigned, node.len)?, ptype })
}

struct ZigZag {
    encoded: Array,
    ptype: PType,
}

impl Decoder for ZigZag {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.encoded.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        match_word!(self.ptype.width(), T => rows.blocks().try_for_each(|(rows, place)| {
            let values: &mut [T] = &mut bytemuck::cast_slice_mut(out)[place];
            self.encoded.fill(rows, values)?;
            dispatch!(values.iter_mut().for_each(|value| *value = *value >> 1 ^ (*value & 1).wrapping_neg()));
            Ok(())
        }))
    }

    /// Ranges interleave once encoded, so only single values, or all but some, translate.
    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let Test::Keys(keys) = test else { return Ok(false) };
        let (min, max) = integer_range(self.ptype);
        let points = |keys: &RangeSet<_>| {
            let encode = |(low, high): (i128, i128)| (low == high).then_some(low << 1 ^ low >> 127);
            let points: Option<Vec<_>> = keys.inclusive(min, max).map(encode).collect();
            Some(RangeSet::from_inclusive(points?.into_iter().map(|point| (point, point))))
        };
        match points(keys).or_else(|| points(&keys.clone().complement()).map(RangeSet::complement)) {
            Some(keys) => self.encoded.retain(start, &Test::Keys(keys), mask).map(|()| true),
            None => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Int8Array, Int64Array};
    use vortical_array::check::assert_decodes;
    use vortical_array::{Registry, plain};

    use super::*;

    fn round_trip<T: Integer>(values: &[T]) -> Array {
        let node = node(plain::primitive::node(encode(values), None));
        Registry::new().with(ID, open).open(&node, &T::PTYPE.into(), values.len()).unwrap()
    }

    #[test]
    fn extremes_and_both_signs_decode_and_filter() {
        let bytes: Vec<_> = (i8::MIN..=i8::MAX).collect();
        assert_decodes(&round_trip(&bytes), &Int8Array::from(bytes));
        let longs: Vec<_> = [i64::MIN].into_iter().chain(-2500..2500).chain([i64::MAX]).collect();
        assert_decodes(&round_trip(&longs), &Int64Array::from(longs));
    }

    #[test]
    fn signed_values_and_their_bits_encode_alike() {
        assert_eq!(encode(&[u32::MAX, 1 << 31, 7]), [1, u32::MAX, 14]);
        assert_eq!(encode(&[-1, i32::MIN, 7]), [1, -1, 14]);
    }
}
