//! `vortex.fixed_size_list`: the same number of elements in every row.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeBinaryArray, FixedSizeListArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::PoolVec;
use vortical_dtype::{DType, Kind};
use vortical_error::Result;

use super::list;
use crate::assemble::{malformed, mismatch, value_type};
use crate::{Array, Decoder, Node, NodeReader, Rows, Validity};

/// The array id.
pub const ID: &str = "vortex.fixed_size_list";

/// A node over the elements of all rows, null ones included.
pub fn node(elements: Node, validity: Option<Node>) -> Node {
    Node::new(ID).with_children([elements]).with_children(validity)
}

pub(super) fn array(dtype: DType, len: usize, elements: Array, size: usize, validity: Validity) -> Array {
    Array::new(dtype, len, FixedSizeList { elements, size, validity })
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let Kind::FixedSizeList(element, size) = &node.dtype.storage().kind else { return Err(node.wrong_dtype()) };
    let elements = node.child(0, element, node.len.saturating_mul(*size as usize))?;
    Ok(array(node.dtype.clone(), node.len, elements, *size as usize, node.validity(1)?))
}

struct FixedSizeList {
    elements: Array,
    size: usize,
    validity: Validity,
}

impl FixedSizeList {
    fn elements(&self, rows: Rows, target: &DataType) -> Result<ArrayRef> {
        match rows {
            Rows::Range(start, end) => self.elements.read(Rows::Range(start * self.size, end * self.size), target),
            Rows::At(rows) => {
                let mut ranges = PoolVec::new(rows.len())?;
                ranges.iter_mut().zip(rows).for_each(|(range, row)| *range = [row * self.size, (row + 1) * self.size]);
                list::read_ranges(&self.elements, &ranges, target)
            }
        }
    }
}

impl Decoder for FixedSizeList {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let nulls = self.nulls(rows)?;
        Ok(Some(match *value_type(target) {
            DataType::FixedSizeList(ref item, size) if size as usize == self.size => {
                let elements = self.elements(rows, item.data_type())?;
                Arc::new(
                    FixedSizeListArray::try_new_with_length(item.clone(), size, elements, nulls, rows.len())
                        .map_err(malformed)?,
                )
            }
            DataType::FixedSizeBinary(size) if size as usize == self.size => {
                let bytes = self.elements(rows, &DataType::UInt8)?.to_data().buffers()[0].clone();
                Arc::new(FixedSizeBinaryArray::try_new_with_len(size, bytes, nulls, rows.len()).map_err(malformed)?)
            }
            _ => return Err(mismatch("a fixed-size list", target)),
        }))
    }
}
