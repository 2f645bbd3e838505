//! `fastlanes.rle`: numbers as indices into a few values per block. In effect, one dictionary for each block.

use arrow_buffer::NullBuffer;
use vortical_array::{Array, Cached, Child, Decoder, Node, NodeReader, Rows, gather_values, match_word};
use vortical_buffer::PoolVec;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::{Result, ensure};
use vortical_simd::min_max;

use crate::block::{self, BLOCK, Scratch, Word};

/// The array id.
pub const ID: &str = "fastlanes.rle";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint64, tag = "1")]
    values: u64,
    #[prost(uint64, tag = "2")]
    indices: u64,
    #[prost(int32, tag = "3")]
    indices_ptype: i32,
    #[prost(uint64, tag = "4")]
    starts: u64,
    #[prost(int32, tag = "5")]
    starts_ptype: i32,
    #[prost(uint64, tag = "6")]
    offset: u64,
}

/// A node of `blocks` blocks, which own 1 to 1,024 of the `value_count` values each.
///
/// `starts` has the first value of each block. `indices`, which are `u8` or `u16`, count from there, fill the last
/// block, and carry the nulls.
pub fn node(values: Node, value_count: usize, indices: Child, starts: Child, blocks: usize) -> Node {
    let metadata = Metadata {
        values: value_count as u64,
        indices: (blocks * BLOCK) as u64,
        indices_ptype: indices.ptype as i32,
        starts: blocks as u64,
        starts_ptype: starts.ptype as i32,
        offset: 0,
    };
    Node::new(ID).with_metadata(&metadata).with_children([values, indices.node, starts.node])
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(|_| true)?;
    let metadata: Metadata = node.metadata()?;
    let offset = block::checked_offset(&node, metadata.offset)?;
    let index_type = node.integer_type(metadata.indices_ptype)?;
    if !matches!(index_type, PType::U8 | PType::U16) {
        return Err(node.corrupt(format_args!("has indices of {index_type}")));
    }
    if metadata.indices < (offset + node.len) as u64 || metadata.starts != metadata.indices.div_ceil(BLOCK as u64) {
        return Err(node.corrupt("has the wrong number of blocks"));
    }
    let index_type = DType::new(Kind::Primitive(index_type), node.dtype.nullable);
    node.finish(Rle {
        values: node.child(0, &ptype.into(), metadata.values as usize)?,
        indices: node.child(1, &index_type, metadata.indices as usize)?,
        starts: node.integer_child(2, metadata.starts_ptype, metadata.starts as usize)?,
        decoded_starts: Cached::default(),
        offset,
    })
}

struct Rle {
    values: Array,
    indices: Array,
    starts: Array,
    decoded_starts: Cached<PoolVec<u64>>,
    offset: usize,
}

impl Rle {
    /// Where a block's values start, and how many it has.
    fn values_of(&self, block: usize) -> Result<(usize, usize)> {
        let starts = self.decoded_starts.get_or_try(|| self.starts.integers(self.starts.all()))?;
        let start = |block: usize| starts.get(block).map(|start| start.wrapping_sub(starts[0]) as usize);
        let [start, end] = [block, block + 1].map(|block| start(block).unwrap_or(self.values.len()));
        ensure!(start <= end && end <= self.values.len(), "a block has values {start}..{end} of {}", self.values.len());
        Ok((start, (end - start).min(BLOCK)))
    }

    /// `rows` count from the start of the first block.
    fn look_up<T: Word>(&self, rows: Rows, out: &mut [T]) -> Result<()> {
        let (Scratch(indices), Scratch(values)) = (&mut Scratch::<u16>::new(), &mut Scratch::<T>::new());
        for (block, rows, place) in block::split(rows, 0) {
            let ((start, count), indices) = (self.values_of(block)?, &mut indices[..rows.len()]);
            // The indices of a block with one value mean nothing.
            let (mut least, mut end) = (0, 1);
            if count != 1 {
                self.indices.fill_integers(rows, indices)?;
                (least, end) = min_max(indices).map_or((0, 0), |(min, max)| (min.into(), usize::from(max) + 1));
            }
            if end > count {
                let nulls = self.indices.nulls(rows)?;
                let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                let stray = (0..indices.len()).find(|&row| usize::from(indices[row]) >= count && !is_null(row));
                ensure!(stray.is_none(), "an index is beyond the {count} values of its block");
                (least, end) = (0, count);
            }
            self.values.fill(Rows::Range(start + least, start + end), &mut values[least..end])?;
            gather_values(&values[..end.max(1)], indices, &mut out[place]);
        }
        Ok(())
    }
}

impl Decoder for Rle {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.indices.nulls(rows.shift(self.offset as isize, &mut Vec::new()))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let storage = &mut Vec::new();
        let rows = rows.shift(self.offset as isize, storage);
        match_word!(out.len() / rows.len(), T => self.look_up::<T>(rows, bytemuck::cast_slice_mut(out)))
    }
}
