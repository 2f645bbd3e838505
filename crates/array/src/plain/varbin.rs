//! `vortex.varbin`: bytes end to end, cut by offsets.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::{Bytes, PoolVec};
use vortical_dtype::Kind;
use vortical_error::{Result, ensure};

use crate::{Array, Child, Decoder, Node, NodeReader, Rows, Validity, text};

/// The array id.
pub const ID: &str = "vortex.varbin";

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    offsets_ptype: i32,
}

/// A node with one more offset than rows.
pub fn node(bytes: Bytes, offsets: Child, validity: Option<Node>) -> Node {
    let metadata = Metadata { offsets_ptype: offsets.ptype as i32 };
    Node::new(ID).with_metadata(&metadata).with_buffer(bytes).with_children([offsets.node]).with_children(validity)
}

/// The opened parts of a node.
pub struct VarBin {
    /// The bytes of all rows.
    pub bytes: Bytes,
    /// One more than rows; not checked yet.
    pub offsets: Array,
    /// Which rows are null.
    pub validity: Validity,
}

impl VarBin {
    /// Opens the parts, for this encoding and for the old form of FSST, which embeds it.
    pub fn open(node: NodeReader) -> Result<Self> {
        if !matches!(node.dtype.storage().kind, Kind::Utf8 | Kind::Binary) {
            return Err(node.wrong_dtype());
        }
        let offsets = node.integer_child(0, node.metadata::<Metadata>()?.offsets_ptype, node.len + 1)?;
        Ok(Self { bytes: node.buffer(0)?.clone(), offsets, validity: node.validity(1)? })
    }
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    node.finish(VarBin::open(node)?)
}

impl Decoder for VarBin {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let Rows::Range(start, end) = rows else {
            let (starts, ends) = self.offsets.ranges(rows)?;
            let values =
                starts.iter().zip(ends.iter()).map(|(&start, &end)| self.bytes.get(start as usize..end as usize));
            return text::from_slices(&values.collect::<Result<Vec<_>>>()?, self.nulls(rows)?, target).map(Some);
        };
        let offsets = self.offsets.integers::<u64>(Rows::Range(start, end + 1))?;
        let (mut lengths, mut ascending) = (PoolVec::<u32>::new(rows.len())?, true);
        for (length, (start, end)) in lengths.iter_mut().zip(offsets.iter().zip(&offsets[1..])) {
            ascending &= start <= end;
            *length = end.wrapping_sub(*start) as u32;
        }
        ensure!(ascending, "string offsets decrease");
        let bytes = self.bytes.share(offsets[0] as usize..offsets[rows.len()] as usize, 1)?;
        text::from_lengths(bytes, &lengths, self.nulls(rows)?, target).map(Some)
    }
}
