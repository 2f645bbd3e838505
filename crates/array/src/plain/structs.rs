//! `vortex.struct`: one array per field.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array as _, ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Fields};
use vortical_dtype::{DType, Kind};
use vortical_error::{Result, corrupt};

use super::masked;
use crate::assemble::{malformed, mismatch, value_type};
use crate::{Array, Decoder, Node, NodeReader, Rows, Validity};

/// The array id.
pub const ID: &str = "vortex.struct";

/// A node of these fields.
pub fn node(fields: impl IntoIterator<Item = Node>, validity: Option<Node>) -> Node {
    Node::new(ID).with_children(validity).with_children(fields)
}

/// A struct array of `len` rows from opened fields.
pub fn array(dtype: DType, len: usize, fields: Vec<Array>, validity: Validity) -> Array {
    Array::new(dtype, len, Struct { fields, validity })
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let Kind::Struct(fields) = &node.dtype.storage().kind else { return Err(node.wrong_dtype()) };
    let first = usize::from(node.node.children.len() > fields.len());
    let validity = if first == 1 { node.validity(0)? } else { Validity::default() };
    let fields = fields.iter().zip(first..).map(|(field, index)| node.child(index, &field.dtype, node.len));
    Ok(array(node.dtype.clone(), node.len, fields.collect::<Result<_>>()?, validity))
}

struct Struct {
    fields: Vec<Array>,
    validity: Validity,
}

impl Decoder for Struct {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let fields = match value_type(target) {
            DataType::Struct(fields) if fields.len() == self.fields.len() => fields.clone(),
            DataType::Interval(_) => self.fields.iter().map(|field| field.dtype().to_field("")).collect(),
            _ => return Err(mismatch("a struct", target)),
        };
        let columns = self.fields.iter().zip(&fields).map(|(array, field)| array.read(rows, field.data_type()));
        let columns = columns.collect::<Result<_>>()?;
        Ok(Some(Arc::new(
            StructArray::try_new_with_length(fields, columns, self.nulls(rows)?, rows.len()).map_err(malformed)?,
        )))
    }

    fn field(&self, index: usize) -> Result<Option<Array>> {
        Ok(self.fields.get(index).map(|field| masked::array(field.clone(), self.validity.clone())))
    }
}

/// A field of an array, such as a dictionary of structs, that can only be decoded whole.
pub(crate) fn project(parent: Array, index: usize, dtype: DType) -> Array {
    Array::new(dtype.clone(), parent.len(), Projected { parent, index, dtype })
}

struct Projected {
    parent: Array,
    index: usize,
    dtype: DType,
}

impl Projected {
    fn read(&self, rows: Rows, target: &DataType) -> Result<ArrayRef> {
        let DataType::Struct(fields) = self.parent.dtype().storage().to_arrow() else {
            return Err(corrupt!("{} has no fields", self.parent.dtype()));
        };
        let mut fields = fields.to_vec();
        fields[self.index] = Arc::new(Field::new("", crate::assemble::without_runs(target).clone(), true));
        let parent = self.parent.read(rows, &DataType::Struct(Fields::from(fields)))?;
        masked::with_nulls(parent.as_struct().column(self.index).clone(), parent.nulls().cloned())
    }
}

impl Decoder for Projected {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        Ok(self.read(rows, &self.dtype.to_arrow())?.logical_nulls())
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(&self.read(rows, &self.dtype.storage().to_arrow())?.to_data().buffers()[0][..out.len()]);
        Ok(())
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        self.read(rows, target).map(Some)
    }
}
