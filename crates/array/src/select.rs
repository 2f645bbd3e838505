//! Decoding the rows that a mask selects.

use std::sync::OnceLock;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::filter::{FilterBuilder, FilterPredicate};
use vortical_buffer::{Mask, PoolVec};
use vortical_error::Result;
use vortical_simd::dispatch;

use crate::array::DENSE;
use crate::{Array, BLOCK_ROWS, Rows, assemble, match_width, value_width};

/// Values are picked this many at a time, whatever the mask holds, which spares branches that cannot be predicted.
const GROUP: usize = 8;

/// The selected rows of a mask, in whichever form suits each array that they are read from.
pub struct Selected<'a> {
    start: usize,
    mask: &'a Mask,
    count: usize,
    /// From the first selected row to the last.
    span: Rows<'static>,
    /// Whether each row of the span is selected.
    bits: BooleanBuffer,
    positions: OnceLock<Vec<usize>>,
    filter: OnceLock<FilterPredicate>,
}

impl<'a> Selected<'a> {
    /// Bit 0 of the mask is row `start`.
    pub fn new(start: usize, mask: &'a Mask) -> Self {
        let (span, count) = (mask.span(), mask.count());
        let bits = BooleanBuffer::from(mask.clone()).slice(span.start, span.len());
        let span = Rows::Range(start + span.start, start + span.end);
        Self { start, mask, count, span, bits, positions: OnceLock::new(), filter: OnceLock::new() }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Exactly the selected rows.
    fn rows(&self) -> Rows<'_> {
        if self.count == self.span.len() {
            return self.span;
        }
        Rows::At(self.positions.get_or_init(|| self.mask.positions(self.start)))
    }

    /// The rows that [`read`](Self::read) may decode.
    pub fn touched(&self) -> Rows<'_> {
        if self.is_denser_than(DENSE) { self.span } else { self.rows() }
    }

    /// Decodes the selected rows, as [`Array::read`] does.
    pub fn read(&self, array: &Array, target: &DataType) -> Result<ArrayRef> {
        match value_width(array.dtype()) {
            _ if self.count == self.span.len() => array.read(self.span, target),
            Some(width) if target.is_primitive() && self.is_denser_than(DENSE) => self.numbers(array, width, target),
            None if self.is_denser_than(2) => Ok(self.filter().filter(&array.read(self.span, target)?)?),
            _ => array.read(self.rows(), target),
        }
    }

    fn is_denser_than(&self, one_in: usize) -> bool {
        self.count * one_in > self.span.len()
    }

    fn filter(&self) -> &FilterPredicate {
        self.filter.get_or_init(|| FilterBuilder::new(&BooleanArray::from(self.bits.clone())).build())
    }

    /// Picks numbers while their block is in L1.
    fn numbers(&self, array: &Array, width: usize, target: &DataType) -> Result<ArrayRef> {
        let values = match_width!(width, T => {
            let (mut block, mut values) = (PoolVec::<T>::new(BLOCK_ROWS)?, PoolVec::<T>::new(self.count + GROUP)?);
            let mut done = 0;
            for (rows, place) in self.span.blocks() {
                let bits = self.bits.slice(place.start, place.len());
                if bits.bit_chunks().iter_padded().any(|word| word != 0) {
                    array.fill(rows, &mut block[..rows.len()])?;
                    done += dispatch!(pick(&block, bits.bit_chunks().iter_padded(), &mut values[done..]));
                }
            }
            values.truncate(done);
            values.freeze()
        });
        let nulls = self.filter().filter_nulls(array.nulls(self.span)?.as_ref());
        assemble::conform(assemble::fixed_width(values, nulls, array.dtype(), target)?, target)
    }
}

/// Copies the values whose bit is set, and returns their number. Overwrites up to [`GROUP`] more.
#[inline(always)]
fn pick<T: Copy>(values: &[T], words: impl Iterator<Item = u64>, out: &mut [T]) -> usize {
    let mut done = 0;
    for (values, mut word) in values.as_chunks::<64>().0.iter().zip(words) {
        let end = done + word.count_ones() as usize;
        if word == u64::MAX {
            out[done..end].copy_from_slice(values);
        } else {
            while done < end {
                for out in &mut out[done..done + GROUP] {
                    *out = values[word.trailing_zeros() as usize % 64];
                    word &= word.wrapping_sub(1);
                }
                done += GROUP;
            }
        }
        done = end;
    }
    done
}
