//! A layout tree as a writer builds it.

use std::collections::HashMap;

use flatbuffers::{FlatBufferBuilder, Vector, WIPOffset};
use prost::Message;
use vortical_dtype::PType;
use vortical_flatbuffers::footer as fb;

use crate::tree::IntegerChild;
use crate::{CHUNKED, DICT, FLAT, STRUCT, ZoneColumns};

/// A layout node that is yet to be serialized.
#[derive(Debug)]
pub struct Draft {
    id: &'static str,
    rows: u64,
    metadata: Vec<u8>,
    children: Vec<Draft>,
    segment: Option<u32>,
}

impl Draft {
    /// The array in a segment.
    pub fn flat(segment: u32, rows: u64) -> Self {
        Self { segment: Some(segment), ..Self::parent(FLAT, rows, Vec::new(), Vec::new()) }
    }

    /// These chunks in a row. A single one needs no wrapper.
    pub fn chunked(chunks: Vec<Self>) -> Self {
        match <[Self; 1]>::try_from(chunks) {
            Ok([only]) => only,
            Err(chunks) => Self::parent(CHUNKED, chunks.iter().map(|chunk| chunk.rows).sum(), Vec::new(), chunks),
        }
    }

    /// A struct: its validity if it is nullable, then its fields.
    pub fn structure(rows: u64, children: Vec<Self>) -> Self {
        Self::parent(STRUCT, rows, Vec::new(), children)
    }

    /// A dictionary, and codes of an unsigned type.
    pub fn dict(values: Self, codes: Self, code_type: PType, nullable_codes: bool) -> Self {
        let metadata = IntegerChild { ptype: code_type as i32, nullable: Some(nullable_codes) };
        Self::parent(DICT, codes.rows, metadata.encode_to_vec(), vec![values, codes])
    }

    /// Data, and a table of `columns` with a row for every `zone_rows` of it.
    pub fn zoned(data: Self, table: Self, zone_rows: u32, columns: &ZoneColumns) -> Self {
        let (id, metadata) = columns.describe(zone_rows);
        Self::parent(id, data.rows, metadata, vec![data, table])
    }

    fn parent(id: &'static str, rows: u64, metadata: Vec<u8>, children: Vec<Self>) -> Self {
        Self { id, rows, metadata, children, segment: None }
    }

    /// The `Layout` FlatBuffer, and the layout ids for the footer.
    pub fn to_flatbuffer(&self) -> (Vec<u8>, Vec<&'static str>) {
        // The commonest id comes first, since a zero takes no space.
        let (mut builder, mut ids) = (FlatBufferBuilder::new(), vec![FLAT]);
        let root = self.build(&mut builder, &mut ids, &mut HashMap::new());
        builder.finish_minimal(root);
        (builder.finished_data().to_vec(), ids)
    }

    /// Equal metadata, such as that of the zone maps of like columns, is stored once.
    fn build<'a, 'b>(
        &'b self,
        builder: &mut FlatBufferBuilder<'a>,
        ids: &mut Vec<&str>,
        stored: &mut HashMap<&'b [u8], WIPOffset<Vector<'a, u8>>>,
    ) -> WIPOffset<fb::Deferred<'a>> {
        let encoding = ids.iter().position(|id| *id == self.id).unwrap_or_else(|| {
            ids.push(self.id);
            ids.len() - 1
        });
        let children: Vec<_> = self.children.iter().map(|child| child.build(builder, ids, stored)).collect();
        let store = || *stored.entry(&self.metadata).or_insert_with(|| builder.create_vector(&self.metadata));
        let args = fb::LayoutArgs {
            encoding: encoding as u16,
            row_count: self.rows,
            metadata: (!self.metadata.is_empty()).then(store),
            children: (!children.is_empty()).then(|| builder.create_vector(&children)),
            segments: self.segment.map(|segment| builder.create_vector(&[segment])),
        };
        fb::Deferred::to(fb::Layout::create(builder, &args))
    }
}
