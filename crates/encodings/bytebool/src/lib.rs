//! `vortex.bytebool`: booleans, one byte each. A bitmap is always smaller, so we only read it.
//!
//! ```
//! use vortical_array::{Node, Registry};
//! use vortical_buffer::Bytes;
//! use vortical_dtype::{DType, Kind};
//!
//! let node = Node::new(vortical_bytebool::ID).with_buffer(Bytes::from_vec(vec![1u8, 0, 1]));
//! let registry = Registry::new().with(vortical_bytebool::ID, vortical_bytebool::open);
//! let array = registry.open(&node, &DType::new(Kind::Bool, false), 3)?;
//! assert!(array.bits(array.all())?.iter().eq([true, false, true]));
//! # Ok::<(), vortical_error::Error>(())
//! ```

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use vortical_array::{Array, Decoder, NodeReader, Rows, Validity};
use vortical_buffer::Bytes;
use vortical_dtype::Kind;
use vortical_error::Result;

/// The array id.
pub const ID: &str = "vortex.bytebool";

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    if node.dtype.storage().kind != Kind::Bool {
        return Err(node.wrong_dtype());
    }
    node.finish(ByteBool { bytes: node.sized_buffer(0, node.len, 1)?, validity: node.validity(0)? })
}

struct ByteBool {
    bytes: Bytes,
    validity: Validity,
}

impl Decoder for ByteBool {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, _: &DataType) -> Result<Option<ArrayRef>> {
        let bits = match rows {
            Rows::Range(start, end) => {
                let bytes = self.bytes.get(start..end)?;
                BooleanBuffer::collect_bool(bytes.len(), |row| bytes[row] != 0)
            }
            Rows::At(rows) => {
                rows.iter().map(|&row| Ok(self.bytes.get(row..row + 1)? != [0])).collect::<Result<_>>()?
            }
        };
        Ok(Some(Arc::new(BooleanArray::new(bits, self.nulls(rows)?))))
    }
}

#[cfg(test)]
mod tests {
    use vortical_array::check::assert_decodes;
    use vortical_array::{Node, Registry, plain};
    use vortical_dtype::DType;

    use super::*;

    #[test]
    fn any_byte_but_zero_is_true() {
        let bytes: Vec<u8> = (0..300).map(|row| (row % 3 * 100) as u8).collect();
        let valid = BooleanBuffer::collect_bool(300, |row| row % 7 != 0);
        let expected = BooleanArray::new(bytes.iter().map(|&byte| byte != 0).collect(), Some(valid.clone().into()));
        let node =
            Node::new(ID).with_buffer(Bytes::from_vec(bytes)).with_children([plain::boolean::node(&valid, None)]);
        let array = Registry::new().with(ID, open).open(&node, &DType::new(Kind::Bool, true), 300).unwrap();
        assert_decodes(&array, &expected);
    }
}
