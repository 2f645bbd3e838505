//! Variants with parts stored as typed columns, put together again as they are read.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array as _, ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::charge;
use vortical_dtype::{DType, Kind, Scalar};
use vortical_error::{Result, corrupt};

use super::binary;
use crate::assemble::{malformed, mismatch, value_type};
use crate::{Array, Decoder, Rows, text};

pub(super) struct Shredded {
    /// The metadata, and what is left of each value.
    pub(super) core: Array,
    pub(super) typed: Array,
    /// Whether fields and elements are Parquet's `{value, typed_value}` groups.
    pub(super) grouped: bool,
}

impl Decoder for Shredded {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.core.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let fields = match value_type(target) {
            DataType::Struct(fields) if fields.len() == 2 => fields,
            _ => return Err(mismatch("a variant", target)),
        };
        let core = self.core.read(rows, &self.core.dtype().to_arrow())?;
        let typed = self.typed.read(rows, &self.typed.dtype().to_arrow())?;
        let merge = |row| {
            let Some(metadata) = bytes(core.as_struct().column(0), row).filter(|_| core.is_valid(row)) else {
                return Ok(None);
            };
            let merger = Merger { metadata, grouped: self.grouped };
            merger.merge(bytes(core.as_struct().column(1), row), &typed, self.typed.dtype(), row)
        };
        let values = (0..rows.len()).map(merge).collect::<Result<Vec<_>>>()?;
        let nulls = NullBuffer::from_iter(values.iter().map(Option::is_some));
        let values: Vec<_> = values.iter().map(|value| value.as_deref().unwrap_or_default()).collect();
        let metadata = crate::assemble::conform(core.as_struct().column(0).clone(), fields[0].data_type())?;
        let values = crate::assemble::conform(
            text::from_slices(&values, Some(nulls), fields[1].data_type())?,
            fields[1].data_type(),
        )?;
        Ok(Some(Arc::new(
            StructArray::try_new(fields.clone(), vec![metadata, values], core.nulls().cloned()).map_err(malformed)?,
        )))
    }
}

fn bytes(array: &dyn arrow_array::Array, row: usize) -> Option<&[u8]> {
    array.as_binary_view_opt().filter(|array| array.is_valid(row)).map(|array| array.value(row))
}

struct Merger<'a> {
    /// Shredded fields are listed in the metadata too, so it needs no change.
    metadata: &'a [u8],
    grouped: bool,
}

impl Merger<'_> {
    /// One value from its remainder and its typed part; `None` if both are missing.
    fn merge(
        &self,
        core: Option<&[u8]>,
        typed: &dyn arrow_array::Array,
        dtype: &DType,
        row: usize,
    ) -> Result<Option<Vec<u8>>> {
        let merged = match &dtype.kind {
            _ if typed.is_null(row) || dtype.kind == Kind::Null => core.map(Vec::from),
            Kind::Variant => bytes(typed.as_struct().column(1), row).map(Vec::from),
            Kind::List(element) => {
                let elements = typed.as_list::<i32>().value(row);
                let element = |index| Ok(self.member(None, &elements, element, index)?.unwrap_or(binary::NULL.into()));
                Some(binary::container(None, &(0..elements.len()).map(element).collect::<Result<Vec<_>>>()?))
            }
            Kind::Struct(fields) => {
                let names = binary::names(self.metadata)?;
                let mut others = core.map_or(Ok(Vec::new()), binary::fields)?;
                let (mut ids, mut values) = (Vec::new(), Vec::new());
                for (field, column) in fields.iter().zip(typed.as_struct().columns()) {
                    let id = names.iter().position(|name| *name == field.name.as_bytes());
                    let core = others.iter().position(|other| Some(other.0) == id).map(|index| others.remove(index).1);
                    if let Some(value) = self.member(core, column, &field.dtype, row)? {
                        ids.push(id.ok_or_else(|| corrupt!("a variant's metadata lacks the field {:?}", field.name))?);
                        values.push(value);
                    }
                }
                ids.extend(others.iter().map(|other| other.0));
                values.extend(others.iter().map(|other| other.1.to_vec()));
                let keys: Vec<_> = ids.into_iter().map(|id| (id, names.get(id).copied().unwrap_or_default())).collect();
                Some(binary::container(Some(&keys), &values))
            }
            _ => {
                let value = typed.as_fixed_size_binary_opt().map(|uuids| Ok(Scalar::Bytes(uuids.value(row).into())));
                Some(binary::scalar(value.unwrap_or_else(|| Scalar::from_array(typed, row))?, dtype)?)
            }
        };
        charge(1, merged.as_ref().map_or(0, Vec::len) + 24).map(|()| merged)
    }

    /// A field of an object or an element of an array.
    fn member(
        &self,
        core: Option<&[u8]>,
        typed: &dyn arrow_array::Array,
        dtype: &DType,
        row: usize,
    ) -> Result<Option<Vec<u8>>> {
        let (true, Kind::Struct(parts)) = (self.grouped && typed.is_valid(row), &dtype.kind) else {
            return self.merge(core, typed, dtype, row);
        };
        let value = typed.as_struct().column_by_name("value").and_then(|values| bytes(values, row));
        match parts.iter().position(|part| part.name == "typed_value") {
            Some(index) => self.merge(value, typed.as_struct().column(index), &parts[index].dtype, row),
            None => Ok(value.map(Vec::from)),
        }
    }
}
