//! `vortex.chunked`: arrays one after another.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::{NullBuffer, NullBufferBuilder};
use arrow_schema::DataType;
use vortical_buffer::{Mask, charge};
use vortical_dtype::{DType, PType};
use vortical_error::{Result, corrupt, ensure};

use super::primitive;
use crate::{Array, Decoder, Node, NodeReader, Rows, Scaling, Test, assemble, value_width};

/// The array id.
pub const ID: &str = "vortex.chunked";

/// A node of chunks, each given with its number of rows.
pub fn node(chunks: impl IntoIterator<Item = (usize, Node)>) -> Node {
    let (lengths, chunks): (Vec<_>, Vec<_>) = chunks.into_iter().unzip();
    let offsets = arrow_buffer::OffsetBuffer::<i64>::from_lengths(lengths).to_vec();
    Node::new(ID).with_children([primitive::node(offsets, None)]).with_children(chunks)
}

/// An array of `len` rows from ascending chunks, each with its first row. Rows between chunks cannot be read.
pub fn array(dtype: DType, len: usize, mut chunks: Vec<(usize, Array)>) -> Array {
    chunks.retain(|(_, chunk)| !chunk.is_empty());
    match &*chunks {
        [(0, only)] if only.len() == len => only.clone(),
        _ => Array::new(dtype.clone(), len, Chunked { dtype, len, chunks }),
    }
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let offsets = node.child(0, &PType::U64.into(), node.node.children.len())?;
    let offsets = offsets.values::<usize>(offsets.all())?;
    if offsets.first() != Some(&0) || offsets.last() != Some(&node.len) || !offsets.is_sorted() {
        return Err(node.corrupt("chunks do not add up to its rows"));
    }
    let chunk = |(rows, index): (&[usize], usize)| Ok((rows[0], node.child(index, node.dtype, rows[1] - rows[0])?));
    Ok(array(node.dtype.clone(), node.len, offsets.windows(2).zip(1..).map(chunk).collect::<Result<_>>()?))
}

struct Chunked {
    dtype: DType,
    len: usize,
    chunks: Vec<(usize, Array)>,
}

impl Chunked {
    /// Calls `visit` with each chunk that holds some of the rows, those rows within it, and their place among all.
    fn for_each(&self, mut rows: Rows, mut visit: impl FnMut(&Array, Rows, Range<usize>) -> Result<()>) -> Result<()> {
        let (mut done, mut storage) = (0, Vec::new());
        while !rows.is_empty() {
            let first = rows.span().start;
            let index = self.chunks.partition_point(|(start, _)| *start <= first).wrapping_sub(1);
            let (start, chunk) = self.chunks.get(index).ok_or_else(|| corrupt!("row {first} is in no chunk"))?;
            let inside;
            (inside, rows) = rows.split_at_row(start + chunk.len());
            ensure!(!inside.is_empty(), "row {first} is in no chunk");
            visit(chunk, inside.shift(-(*start as isize), &mut storage), done..done + inside.len())?;
            done += inside.len();
        }
        Ok(())
    }
}

impl Decoder for Chunked {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        charge(rows.len() / 8, 1)?;
        let (mut joined, mut whole) = (NullBufferBuilder::new(rows.len()), None);
        self.for_each(rows, |chunk, part, _| {
            match chunk.nulls(part)? {
                Some(nulls) if part.len() == rows.len() => whole = Some(nulls),
                Some(nulls) => joined.append_buffer(&nulls),
                None => joined.append_n_non_nulls(part.len()),
            }
            Ok(())
        })?;
        Ok(whole.or_else(|| joined.finish()))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let width = out.len() / rows.len();
        self.for_each(rows, |chunk, rows, place| chunk.fill(rows, &mut out[place.start * width..place.end * width]))
    }

    fn fill_scaled(&self, rows: Range<usize>, scaling: Scaling, out: &mut [u64]) -> Result<bool> {
        self.for_each(rows.into(), |chunk, rows, place| chunk.fill_scaled(rows, scaling, &mut out[place]))
            .map(|()| true)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let span = rows.span();
        let chunks_below = |row| self.chunks.partition_point(|(start, _)| *start <= row);
        let several = chunks_below(span.start) != chunks_below(span.end - 1);
        if several && value_width(&self.dtype).is_some() && !matches!(target, DataType::Dictionary(..)) {
            return Ok(None);
        }
        let mut parts = Vec::new();
        self.for_each(rows, |chunk, rows, _| {
            chunk.read(rows, assemble::without_runs(target)).map(|part| parts.push(part))
        })?;
        assemble::concat(&parts).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        // Only the chunks with selected rows need to be there.
        let (end, selected) = (start + mask.len(), mask.count());
        let first = self.chunks.partition_point(|(first, chunk)| first + chunk.len() <= start);
        let mut seen = 0;
        for (first, chunk) in self.chunks[first..].iter().take_while(|(first, _)| *first < end) {
            let rows = start.max(*first)..end.min(first + chunk.len());
            mask.edit(rows.start - start..rows.end - start, |mask| {
                seen += mask.count();
                chunk.retain(rows.start - first, test, mask)
            })?;
        }
        ensure!(seen == selected, "some of the rows {start}..{end} are in no chunk");
        Ok(true)
    }

    fn field(&self, index: usize) -> Result<Option<Array>> {
        let fields =
            self.chunks.iter().map(|(start, chunk)| Ok((*start, chunk.field(index)?))).collect::<Result<Vec<_>>>()?;
        let dtype = fields.first().map(|(_, field)| field.dtype().with_nullable(true));
        Ok(dtype.map(|dtype| array(dtype, self.len, fields)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;

    #[test]
    fn dense_positions_need_no_chunk_between_or_after_them() {
        let dtype = DType::from(PType::U32);
        let chunk = |start: u32| {
            let node = primitive::node((start..start + 500).collect(), None);
            (start as usize, Registry::new().open(&node, &dtype, 500).unwrap())
        };
        let partial = array(dtype.clone(), 5000, vec![chunk(0), chunk(600)]);
        let rows: Vec<_> = (0..500).chain(600..1100).step_by(2).collect();
        assert!(partial.values::<u32>(Rows::At(&rows)).unwrap().iter().map(|&row| row as usize).eq(rows));
        assert!(partial.values::<u32>(Rows::Range(0, 700)).is_err());
    }
}
