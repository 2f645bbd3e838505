//! `vortex.decimal_byte_parts` and its second version: decimals as integers of at most 64 bits, which the integer
//! encodings can then compress.
//!
//! ```
//! use vortical_array::{Registry, plain};
//! use vortical_decimal_parts as parts;
//! use vortical_dtype::{DType, Kind, PType};
//!
//! let node = parts::node(PType::I64, plain::primitive::node(vec![1999i64, -525], None));
//! let dtype = DType::new(Kind::Decimal { precision: 15, scale: 2 }, false);
//! let array = Registry::new().with(parts::ID, parts::open).open(&node, &dtype, 2)?;
//! assert_eq!(*array.values::<i128>(array.all())?, [1999, -525]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

use arrow_buffer::NullBuffer;
use vortical_array::plain::decimal;
use vortical_array::{Array, BLOCK_ROWS, Decoder, Node, NodeReader, Rows};
use vortical_buffer::PoolVec;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;

/// The id of the form with one part.
pub const ID: &str = "vortex.decimal_byte_parts";
/// The id of the form with up to four parts. Only a preview edition has it, so we only read it.
pub const V2_ID: &str = "vortex.decimal_byte_parts.v2";

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    high: i32,
    /// In the first form, a count that is always zero and so is left out.
    #[prost(int32, repeated, tag = "2")]
    lower: Vec<i32>,
}

/// A node over the unscaled values, which have a signed type and carry the nulls.
pub fn node(ptype: PType, unscaled: Node) -> Node {
    Node::new(ID).with_metadata(&Metadata { high: ptype as i32, lower: Vec::new() }).with_children([unscaled])
}

/// Validates a node of either id and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let Metadata { high, lower } = node.metadata()?;
    let high = node.integer_type(high)?;
    if !matches!(node.dtype.storage().kind, Kind::Decimal { .. }) || !high.is_signed() {
        return Err(node.wrong_dtype());
    }
    let high = node.child(0, &DType::new(Kind::Primitive(high), node.dtype.nullable), node.len)?;
    if lower.is_empty() {
        return Ok(decimal::from_unscaled(high, node.dtype));
    }
    if node.node.id == ID || lower.len() > 3 {
        return Err(node.corrupt("has too many parts"));
    }
    let lower = lower.iter().enumerate().rev().map(|(index, &ptype)| node.integer_child(1 + index, ptype, node.len));
    node.finish(Words { lower: lower.collect::<Result<_>>()?, high })
}

struct Words {
    /// Least significant first.
    lower: Vec<Array>,
    high: Array,
}

impl Decoder for Words {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.high.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let out: &mut [i64] = bytemuck::cast_slice_mut(out);
        let (stride, mut words) = (out.len() / rows.len(), PoolVec::<i64>::new(rows.len().min(BLOCK_ROWS))?);
        for (rows, place) in rows.blocks() {
            let (words, mut parts) = (&mut words[..rows.len()], self.lower.iter().chain([&self.high]));
            for index in 0..stride {
                match parts.next() {
                    Some(part) => part.fill_integers(rows, words)?,
                    None => words.iter_mut().for_each(|word| *word >>= 63),
                }
                let values = out[place.start * stride..].chunks_exact_mut(stride);
                values.zip(&*words).for_each(|(value, &word)| value[index] = word);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Decimal128Array, Decimal256Array};
    use arrow_buffer::i256;
    use vortical_array::Registry;
    use vortical_array::check::assert_decodes;
    use vortical_array::plain::primitive;

    use super::*;

    /// Checks a node at both decimal widths.
    fn check(node: &Node, values: &[i128]) {
        let registry = Registry::new().with(ID, open).with(V2_ID, open);
        let opened =
            |precision| registry.open(node, &DType::new(Kind::Decimal { precision, scale: 10 }, false), values.len());
        assert_decodes(&opened(38).unwrap(), &Decimal128Array::from(values.to_vec()));
        let wide = Decimal256Array::from_iter_values(values.iter().map(|&value| i256::from_i128(value)));
        assert_decodes(&opened(76).unwrap(), &wide);
    }

    #[test]
    fn one_part_is_sign_extended() {
        let values: Vec<i128> = (-2500..2500).collect();
        check(
            &node(PType::I64, primitive::node(values.iter().map(|&value| value as i64).collect::<Vec<_>>(), None)),
            &values,
        );
        check(&node(PType::I16, primitive::node(values.iter().map(|&value| value as i16).collect(), None)), &values);
    }

    #[test]
    fn several_parts_are_joined() {
        let values: Vec<i128> = (-2500..2500).map(|step| step * 123_456_789_012_345_678_901_234).collect();
        let high = primitive::node(values.iter().map(|value| (value >> 64) as i32).collect(), None);
        let low = primitive::node(values.iter().map(|&value| value as u64).collect(), None);
        let metadata = Metadata { high: PType::I32 as i32, lower: vec![PType::U64 as i32] };
        check(&Node::new(V2_ID).with_metadata(&metadata).with_children([high, low]), &values);
    }
}
