//! Which rows of a range are still selected.

use std::ops::Range;

use arrow_buffer::bit_chunk_iterator::BitChunks;
use arrow_buffer::bit_mask::set_bits;
use arrow_buffer::{BooleanBuffer, Buffer};
use vortical_simd::dispatch;

/// One bit per row, least significant first. Bits past the length are always zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    words: Vec<u64>,
    len: usize,
}

impl Mask {
    /// `len` rows, all selected or none.
    pub fn new(len: usize, selected: bool) -> Self {
        let mut words = vec![if selected { u64::MAX } else { 0 }; len.div_ceil(64)];
        if let Some(last) = words.last_mut() {
            *last >>= len.wrapping_neg() % 64;
        }
        Self { words, len }
    }

    /// The number of rows, selected or not.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the mask covers no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of selected rows.
    pub fn count(&self) -> usize {
        dispatch!(self.words.iter().fold(0, |count, word| count + word.count_ones() as usize))
    }

    /// Whether any row is selected.
    pub fn any(&self) -> bool {
        self.words.iter().any(|&word| word != 0)
    }

    /// The bits, 64 rows to a word.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The bits, for clearing.
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// Whether a row is selected.
    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    /// Selects or clears a row.
    #[inline]
    pub fn set(&mut self, row: usize, selected: bool) {
        let word = &mut self.words[row / 64];
        *word = *word & !(1 << (row % 64)) | u64::from(selected) << (row % 64);
    }

    /// Selects or clears a range of rows.
    #[inline]
    pub fn set_range(&mut self, rows: Range<usize>, selected: bool) {
        let mut row = rows.start;
        while row < rows.end {
            let count = (64 - row % 64).min(rows.end - row);
            let bits = u64::MAX >> (64 - count) << (row % 64);
            let word = &mut self.words[row / 64];
            *word = if selected { *word | bits } else { *word & !bits };
            row += count;
        }
    }

    /// Clears every row.
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// Clears the rows whose bit in `other`, which has the same length, is not set.
    pub fn and(&mut self, other: &BooleanBuffer) {
        self.words.iter_mut().zip(other.bit_chunks().iter_padded()).for_each(|(word, other)| *word &= other);
    }

    /// Keeps the `i`th selected row only if bit `i` of `passing`, which has one for each, is set.
    pub fn keep_ranks(&mut self, passing: &BooleanBuffer) {
        let passing: Vec<u64> = passing.bit_chunks().iter_padded().chain([0]).collect();
        let mut done = 0;
        dispatch!(for word in &mut self.words {
            let pair = u128::from(passing[done / 64]) | u128::from(passing[done / 64 + 1]) << 64;
            let bits = (pair >> (done % 64)) as u64;
            done += word.count_ones() as usize;
            *word = deposit(bits, *word);
        });
    }

    /// Clears the rows that are selected in `other`.
    pub fn subtract(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= !other);
    }

    /// Clears the selected rows that fail `keep`, which sees them in ascending order.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (index, word) in self.words.iter_mut().enumerate() {
            let mut rest = *word;
            while rest != 0 {
                let bit = rest.trailing_zeros();
                *word ^= u64::from(!keep(64 * index + bit as usize)) << bit;
                rest &= rest - 1;
            }
        }
    }

    /// The selected rows in ascending order, each plus `start`.
    pub fn positions(&self, start: usize) -> Vec<usize> {
        const GROUP: usize = 4;
        let (count, mut found) = (self.count(), 0);
        let mut positions = vec![0; count + GROUP];
        // Whole groups are written whatever the word holds, which spares most of the branches that cannot be predicted.
        dispatch!(for (first, mut word) in (start..).step_by(64).zip(self.words.iter().copied()) {
            let end = found + word.count_ones() as usize;
            loop {
                for position in &mut positions[found..found + GROUP] {
                    *position = first + word.trailing_zeros() as usize;
                    word &= word.wrapping_sub(1);
                }
                found += GROUP;
                if word == 0 {
                    break;
                }
            }
            found = end;
        });
        positions.truncate(count);
        positions
    }

    /// The range from the first selected row to the last; empty if there is none.
    pub fn span(&self) -> Range<usize> {
        let Some(first) = self.words.iter().position(|&word| word != 0) else { return 0..0 };
        let last = self.words.iter().rposition(|&word| word != 0).unwrap_or(first);
        64 * first + self.words[first].trailing_zeros() as usize..64 * last + 1 + self.words[last].ilog2() as usize
    }

    /// Lets `edit` work on some of the rows as a mask of their own. It is not called if none is selected.
    pub fn edit<E>(&mut self, rows: Range<usize>, edit: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        if rows.len() == self.len {
            return if self.any() { edit(self) } else { Ok(()) };
        }
        let bits = BitChunks::new(bytemuck::cast_slice(&self.words), rows.start, rows.len());
        let mut part = Self { words: bits.iter_padded().take(rows.len().div_ceil(64)).collect(), len: rows.len() };
        if part.any() {
            edit(&mut part)?;
            self.set_range(rows.clone(), false);
            let target = bytemuck::cast_slice_mut(&mut self.words);
            set_bits(target, bytemuck::cast_slice(&part.words), rows.start, 0, rows.len());
        }
        Ok(())
    }
}

/// Spreads the low bits of `bits` over the set bits of `places`.
#[inline(always)]
fn deposit(mut bits: u64, mut places: u64) -> u64 {
    if places == u64::MAX {
        return bits;
    }
    let mut spread = 0;
    while places != 0 && bits != 0 {
        spread |= places & places.wrapping_neg() & (bits & 1).wrapping_neg();
        (places, bits) = (places & (places - 1), bits >> 1);
    }
    spread
}

impl From<Mask> for BooleanBuffer {
    fn from(mask: Mask) -> Self {
        Self::new(Buffer::from_vec(mask.words), 0, mask.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_count_only_the_selected_rows() {
        for (len, every) in [(0, 1), (64, 1), (128, 2), (500, 1), (500, 3), (500, 70)] {
            let mut mask = Mask::new(len, true);
            mask.retain(|row| row % every == 0 || (190..330).contains(&row));
            let passes = |rank: usize| rank * rank % 7 < 2;
            let expected = mask.positions(0).into_iter().enumerate().filter(|&(rank, _)| passes(rank));
            mask.keep_ranks(&BooleanBuffer::collect_bool(mask.count(), passes));
            assert!(mask.positions(0).into_iter().eq(expected.map(|(_, row)| row)));
        }
    }

    #[test]
    fn edits_touch_only_their_rows() {
        for (start, end) in [(0, 200), (0, 64), (3, 4), (61, 131), (128, 200), (70, 70)] {
            let mut mask = Mask::new(200, true);
            mask.retain(|row| row % 3 != 0);
            mask.edit(start..end, |part| {
                part.retain(|row| (start + row) % 2 == 0);
                Ok::<(), ()>(())
            })
            .unwrap();
            let expected: Vec<_> =
                (0..200).filter(|row| row % 3 != 0 && (row % 2 == 0 || !(start..end).contains(row))).collect();
            assert_eq!(mask.positions(0), expected);
            assert_eq!(mask.span(), expected[0]..expected[expected.len() - 1] + 1);
        }
    }
}
