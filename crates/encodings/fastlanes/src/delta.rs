//! `fastlanes.delta`: integers as running sums along each lane. Only preview editions have it, so we only read it.

use arrow_buffer::NullBuffer;
use vortical_array::{Array, Decoder, NodeReader, Rows, Validity, match_word};
use vortical_dtype::PType;
use vortical_error::{Result, unsupported};

use crate::block::{self, BLOCK, ORDER, ROW_BYTES, Scratch, Word, row_start};

/// The array id.
pub const ID: &str = "fastlanes.delta";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint64, tag = "1")]
    deltas: u64,
    #[prost(uint64, tag = "2")]
    offset: u64,
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let width = node.ptype(PType::is_integer)?.width();
    let metadata: Metadata = node.metadata()?;
    let (count, offset) = (metadata.deltas as usize, block::checked_offset(&node, metadata.offset)?);
    if count < offset + node.len {
        return Err(node.corrupt("has too few deltas"));
    }
    // Old forms have nullable children, and a last block that is short and has a single base.
    let deltas = node.child(1, node.dtype.storage(), count)?;
    let bases = count / BLOCK * (ROW_BYTES / width) + usize::from(!count.is_multiple_of(BLOCK));
    node.finish(Delta { bases: node.child(0, deltas.dtype(), bases)?, deltas, offset, validity: node.validity(2)? })
}

struct Delta {
    bases: Array,
    deltas: Array,
    offset: usize,
    validity: Validity,
}

impl Delta {
    fn sum<T: Word>(&self, rows: Rows, addend: T, out: &mut [T]) -> Result<()> {
        let (Scratch(deltas), Scratch(values)) = (&mut Scratch::<T>::new(), &mut Scratch::new());
        let mut bases: T::Row = bytemuck::Zeroable::zeroed();
        for (block, rows, place) in block::split(rows, self.offset) {
            let count = BLOCK.min(self.deltas.len() - block * BLOCK);
            let bases = &mut bases.as_mut()[..if count == BLOCK { T::LANES } else { 1 }];
            self.bases.fill(Rows::Range(block * T::LANES, block * T::LANES + bases.len()), bases)?;
            self.deltas.fill(Rows::Range(block * BLOCK, block * BLOCK + count), &mut deltas[..count])?;
            for (lane, base) in bases.iter().enumerate() {
                let mut sum = base.plus(addend);
                let mut step = |delta: T| {
                    sum = sum.plus(delta);
                    sum
                };
                if count == BLOCK {
                    let values = &mut values[64 * (lane % 16) + 8 * ORDER[lane / 16]..];
                    (0..T::ROWS).zip(values).for_each(|(row, value)| *value = step(deltas[row_start(row) + lane]));
                } else {
                    deltas.iter().zip(&mut *values).for_each(|(&delta, value)| *value = step(delta));
                }
            }
            block::pick(values, rows, self.offset, &mut out[place]);
        }
        Ok(())
    }
}

impl Decoder for Delta {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        if self.validity.is_present() {
            return self.validity.nulls(rows);
        }
        // From 0.54 to 0.76 the deltas held the nulls: at first in row order, later shuffled. Only a short last
        // block tells the two apart.
        if !self.deltas.len().is_multiple_of(BLOCK) {
            return self.deltas.nulls(rows.shift(self.offset as isize, &mut Vec::new()));
        }
        let span = rows.span();
        let blocks = (span.start + self.offset) / BLOCK * BLOCK..(span.end + self.offset).next_multiple_of(BLOCK);
        match self.deltas.nulls(blocks.into())? {
            Some(_) => Err(unsupported!("{ID} has nulls in an old form that does not say which rows they are")),
            None => Ok(None),
        }
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.fill_plus(rows, 0, out).map(drop)
    }

    fn fill_plus(&self, rows: Rows, addend: u64, out: &mut [u8]) -> Result<bool> {
        match_word!(out.len() / rows.len(), T => self.sum(rows, addend as T, bytemuck::cast_slice_mut(out)))?;
        Ok(true)
    }
}
