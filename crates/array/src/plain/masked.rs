//! `vortex.masked`: nulls laid over an array.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::Mask;
use vortical_error::Result;

use crate::{Array, Decoder, Node, NodeReader, Rows, Scaling, Test, Validity, assemble, gather, value_width};

/// The array id.
pub const ID: &str = "vortex.masked";

/// A node over non-nullable `values`.
pub fn node(values: Node, validity: Node) -> Node {
    Node::new(ID).with_children([values, validity])
}

/// `values`, with more rows null.
pub fn array(values: Array, validity: Validity) -> Array {
    if !validity.is_present() {
        return values;
    }
    Array::new(values.dtype().with_nullable(true), values.len(), Masked { values, validity })
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let values = node.child(0, &node.dtype.with_nullable(false), node.len)?;
    Ok(array(values, node.validity(1)?).with_dtype(node.dtype.clone()))
}

/// An Arrow array with more rows null.
pub(super) fn with_nulls(values: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let Some(nulls) = nulls else { return Ok(values) };
    gather(&values, &(0..values.len() as u32).collect::<Vec<_>>(), Some(nulls), values.data_type())
}

struct Masked {
    values: Array,
    validity: Validity,
}

impl Decoder for Masked {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        Ok(NullBuffer::union(self.validity.nulls(rows)?.as_ref(), self.values.nulls(rows)?.as_ref()))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.values.fill(rows, out)
    }

    fn fill_scaled(&self, rows: Range<usize>, scaling: Scaling, out: &mut [u64]) -> Result<bool> {
        self.values.fill_scaled(rows.into(), scaling, out).map(|()| true)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        if value_width(self.values.dtype()).is_some() && !matches!(target, DataType::Dictionary(..)) {
            return Ok(None);
        }
        with_nulls(self.values.read(rows, assemble::without_runs(target))?, self.validity.nulls(rows)?).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        self.validity.retain(start, mask)?;
        self.values.retain(start, test, mask).map(|()| true)
    }

    fn field(&self, index: usize) -> Result<Option<Array>> {
        Ok(Some(array(self.values.field(index)?, self.validity.clone())))
    }
}
