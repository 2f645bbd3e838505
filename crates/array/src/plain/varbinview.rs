//! `vortex.varbinview`: Arrow's string views. We read it but never write it, since `varbin` is smaller.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::Bytes;
use vortical_dtype::Kind;
use vortical_error::{Result, corrupt};

use crate::{Array, Decoder, NodeReader, Rows, Validity, text};

/// The array id.
pub const ID: &str = "vortex.varbinview";

pub(super) fn open(node: NodeReader) -> Result<Array> {
    if !matches!(node.dtype.storage().kind, Kind::Utf8 | Kind::Binary) {
        return Err(node.wrong_dtype());
    }
    let last = node.node.buffers.len().saturating_sub(1);
    let views = node.sized_buffer(last, node.len, 16)?;
    node.finish(Views { views, data: node.node.buffers[..last].to_vec(), validity: node.validity(0)? })
}

struct Views {
    views: Bytes,
    data: Vec<Bytes>,
    validity: Validity,
}

impl Views {
    fn value(&self, row: usize) -> Result<&[u8]> {
        let view = self.views.get(16 * row..16 * row + 16)?;
        let [length, _, buffer, offset] = bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|field| field as usize);
        match view[4..].get(..length) {
            Some(inline) => Ok(inline),
            None => self
                .data
                .get(buffer)
                .ok_or_else(|| corrupt!("a string is in a missing buffer"))?
                .get(offset..offset + length),
        }
    }
}

impl Decoder for Views {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let nulls = self.nulls(rows)?;
        // The view of a null row may be garbage.
        let value = |(place, row)| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(place)) { Ok(&[][..]) } else { self.value(row) }
        };
        let values = rows.iter().enumerate().map(value).collect::<Result<Vec<_>>>()?;
        text::from_slices(&values, nulls, target).map(Some)
    }
}
