//! `vortex.bool`: one bit per row.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use vortical_buffer::{Bytes, Mask};
use vortical_dtype::Kind;
use vortical_error::Result;

use crate::{Array, Decoder, Node, NodeReader, Rows, Validity};

/// The array id.
pub const ID: &str = "vortex.bool";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    offset: u32,
}

/// A node of these bits. Its bytes depend on nothing outside them.
pub fn node(bits: &BooleanBuffer, validity: Option<Node>) -> Node {
    let mut bytes: Vec<u8> = bits.bit_chunks().iter_padded().flat_map(u64::to_le_bytes).collect();
    bytes.truncate(bits.len().div_ceil(8));
    Node::new(ID).with_buffer(Bytes::from_vec(bytes)).with_children(validity)
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    if node.dtype.storage().kind != Kind::Bool {
        return Err(node.wrong_dtype());
    }
    let (offset, bits) = (node.metadata::<Metadata>()?.offset as usize, node.buffer(0)?.clone());
    if bits.len() < (offset + node.len).div_ceil(8) {
        return Err(node.corrupt("has too few bits"));
    }
    node.finish(Bits { bits, offset, validity: node.validity(0)? })
}

struct Bits {
    bits: Bytes,
    offset: usize,
    validity: Validity,
}

impl Decoder for Bits {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, _: &DataType) -> Result<Option<ArrayRef>> {
        let bits = match rows {
            // A copy is cheap, and lets go of the much larger read that the bits came in.
            Rows::Range(start, end) => {
                let (start, end) = (start + self.offset, end + self.offset);
                BooleanBuffer::new(self.bits.get(start / 8..end.div_ceil(8))?.into(), start % 8, end - start)
            }
            Rows::At(rows) => {
                let mut picked = Mask::new(rows.len(), false);
                for (place, bit) in rows.iter().map(|row| row + self.offset).enumerate() {
                    picked.set(place, self.bits.get(bit / 8..bit / 8 + 1)?[0] >> (bit % 8) & 1 == 1);
                }
                picked.into()
            }
        };
        Ok(Some(Arc::new(BooleanArray::new(bits, self.nulls(rows)?))))
    }
}
