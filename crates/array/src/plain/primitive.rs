//! `vortex.primitive`: numbers as they are.

use arrow_array::ArrayRef;
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::DataType;
use vortical_buffer::Bytes;
use vortical_error::Result;

use crate::{Array, Decoder, Node, NodeReader, Rows, Validity, assemble, match_width};

/// The array id.
pub const ID: &str = "vortex.primitive";

/// A node of these values.
pub fn node<T: ArrowNativeType>(values: Vec<T>, validity: Option<Node>) -> Node {
    from_bytes(Bytes::from_vec(values), validity)
}

/// A node of the values in `bytes`, which must declare their width as its alignment.
pub fn from_bytes(bytes: Bytes, validity: Option<Node>) -> Node {
    Node::new(ID).with_buffer(bytes).with_children(validity)
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    node.finish(Plain::new(&node, node.ptype(|_| true)?.width())?)
}

/// Fixed-width values, end to end.
pub(super) struct Plain {
    values: Bytes,
    width: usize,
    validity: Validity,
}

impl Plain {
    pub(super) fn new(node: &NodeReader, width: usize) -> Result<Self> {
        Ok(Self { values: node.sized_buffer(0, node.len, width)?, width, validity: node.validity(0)? })
    }
}

impl Decoder for Plain {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        match rows {
            Rows::Range(start, end) => out.copy_from_slice(self.values.get(start * self.width..end * self.width)?),
            Rows::At(rows) => match_width!(self.width, T => {
                for (out, &row) in bytemuck::cast_slice_mut::<_, T>(out).iter_mut().zip(rows) {
                    *out = bytemuck::pod_read_unaligned(self.values.get(row * size_of::<T>()..(row + 1) * size_of::<T>())?);
                }
            }),
        }
        Ok(())
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        // A shared slice keeps the whole read alive, so a small one is copied instead.
        match rows {
            Rows::Range(start, end)
                if target.primitive_width() == Some(self.width) && rows.len() * self.width >= 1 << 16 =>
            {
                let values = self.values.share(start * self.width..end * self.width, self.width.min(16))?;
                assemble::primitive(values, self.nulls(rows)?, target).map(Some)
            }
            _ => Ok(None),
        }
    }
}
