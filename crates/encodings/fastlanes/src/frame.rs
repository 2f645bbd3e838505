//! `fastlanes.for`: integers as their distance from a reference value.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use vortical_array::{Array, Decoder, Node, NodeReader, RangeSet, Rows, Scaling, Test, integer_range};
use vortical_buffer::Mask;
use vortical_dtype::{DType, Kind, PType, Scalar};
use vortical_error::Result;

/// The array id.
pub const ID: &str = "fastlanes.for";

/// A node that adds `reference` to `encoded`.
///
/// Other readers filter wrongly unless the reference is at most every valid value.
pub fn node(reference: &Scalar, ptype: PType, encoded: Node) -> Node {
    Node { metadata: reference.encode(&ptype.into()), ..Node::new(ID) }.with_children([encoded])
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(PType::is_integer)?;
    let reference = Scalar::integer_bits(&node.node.metadata)?;
    let child = |ptype| node.child(0, &DType::new(Kind::Primitive(ptype), node.dtype.nullable), node.len);
    let (encoded, encoded_ptype) = match child(ptype) {
        // Before 0.45 the child was unsigned, and may hold scalars that the signed type cannot.
        Err(error) if ptype.is_signed() => (child(ptype.to_unsigned()).or(Err(error))?, ptype.to_unsigned()),
        encoded => (encoded?, ptype),
    };
    node.finish(Frame { encoded, reference, ptype, encoded_ptype })
}

struct Frame {
    encoded: Array,
    reference: u64,
    ptype: PType,
    encoded_ptype: PType,
}

impl Decoder for Frame {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.encoded.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.encoded.fill_plus(rows, self.reference, out)
    }

    fn fill_plus(&self, rows: Rows, addend: u64, out: &mut [u8]) -> Result<bool> {
        self.encoded.fill_plus(rows, self.reference.wrapping_add(addend), out).map(|()| true)
    }

    fn fill_scaled(&self, rows: Range<usize>, scaling: Scaling, out: &mut [u64]) -> Result<bool> {
        let scaling = Scaling { addend: self.reference.wrapping_add(scaling.addend), ..scaling };
        self.encoded.fill_scaled(rows.into(), scaling, out).map(|()| true)
    }

    /// Shifts the ranges around the circle of the type's values, so it is exact even where the sum wraps.
    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let Test::Keys(keys) = test else { return Ok(false) };
        let ((min, max), (least, greatest)) = (integer_range(self.ptype), integer_range(self.encoded_ptype));
        let shifted = keys.inclusive(min, max).flat_map(|(low, high)| {
            let first = least + ((low - i128::from(self.reference) - least) & (max - min));
            let last = first + (high - low);
            [(first, last.min(greatest)), (least, least + (last - greatest) - 1)]
        });
        self.encoded.retain(start, &Test::Keys(RangeSet::from_inclusive(shifted)), mask).map(|()| true)
    }
}
