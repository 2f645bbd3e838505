//! What one pass and a sample tell about numbers.

use std::ops::Range;

use vortical_simd::dispatch;

use super::Numbers;
use crate::dictionary::WordTable;
use crate::price::BLOCK;
use crate::word::Word;

/// The least and greatest key of some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub min: u64,
    pub max: u64,
}

impl Span {
    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// Statistics over keys. A key is a value's bits with the sign flipped, so keys sort as unsigned numbers.
pub(super) struct Summary {
    pub rows: usize,
    /// Bytes per value.
    pub width: usize,
    /// The key of zero.
    pub zero: u64,
    /// One for each block.
    pub blocks: Vec<Span>,
    /// The keys at [`sample_rows`].
    pub sample: Vec<u64>,
}

/// The rows per sampled row: a power of two that divides a block.
fn stride(rows: usize) -> usize {
    1 << (rows / BLOCK).clamp(1, 128).ilog2().min(if rows > 1 << 18 { 7 } else { 5 })
}

/// One row from each stride, at varying places so that periodic data cannot hide.
pub(super) fn sample_rows(rows: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let stride = stride(rows);
    (0..rows.div_ceil(stride)).map(move |index| {
        let jitter = (index as u32).wrapping_mul(index as u32 | 1).wrapping_mul(0x9E37_79B1) >> 24;
        (index * stride + (jitter as usize & (stride - 1))).min(rows - 1)
    })
}

impl Summary {
    /// There must be a row, and null rows must repeat valid ones.
    pub fn new<T: Word>(numbers: Numbers<T>) -> Self {
        let (values, zero) = (numbers.values, numbers.zero());
        let mut blocks = Vec::with_capacity(values.len().div_ceil(BLOCK));
        dispatch!(for block in values.chunks(BLOCK) {
            let (mut min, mut max) = (block[0] ^ zero, block[0] ^ zero);
            for &value in block {
                min = min.min(value ^ zero);
                max = max.max(value ^ zero);
            }
            blocks.push(Span { min: min.to_bits(), max: max.to_bits() });
        });
        let sample = sample_rows(values.len()).map(|row| (values[row] ^ zero).to_bits()).collect();
        Self { rows: values.len(), width: size_of::<T>(), zero: zero.to_bits(), blocks, sample }
    }

    /// The summary of the same numbers after zigzag encoding, with bounds that may be loose.
    pub fn zigzag(&self) -> Self {
        let zigzag = |key: u64| if key >= self.zero { (key - self.zero) * 2 } else { (self.zero - 1 - key) * 2 + 1 };
        let span = |span: &Span| Span { min: 0, max: zigzag(span.min).max(zigzag(span.max)) };
        let sample = self.sample.iter().map(|&key| zigzag(key)).collect();
        Self { zero: 0, blocks: self.blocks.iter().map(span).collect(), sample, ..*self }
    }

    pub fn span(&self) -> Span {
        self.span_of(0..self.blocks.len())
    }

    pub fn span_of(&self, blocks: Range<usize>) -> Span {
        self.blocks[blocks].iter().fold(Span { min: u64::MAX, max: 0 }, |all, &block| all.join(block))
    }

    pub fn rows_of(&self, blocks: Range<usize>) -> Range<usize> {
        blocks.start * BLOCK..self.rows.min(blocks.end * BLOCK)
    }

    pub fn sample_of(&self, rows: Range<usize>) -> &[u64] {
        let stride = stride(self.rows);
        &self.sample[rows.start / stride..rows.end.div_ceil(stride)]
    }

    /// Scales a count in the sample to all rows.
    pub fn scale(&self, count: usize) -> usize {
        count * self.rows / self.sample.len()
    }

    /// The key of more than half of the sample, if there is one, and how many rows seem to have it.
    pub fn majority(&self) -> Option<(u64, usize)> {
        let vote = |(leader, lead): (u64, usize), &key: &u64| match lead {
            0 => (key, 1),
            _ => (leader, lead + 2 * usize::from(key == leader) - 1),
        };
        let (leader, _) = self.sample.iter().step_by(self.sample.len() / 128 + 1).fold((0, 0), vote);
        let count = dispatch!(self.sample.iter().filter(|&&key| key == leader).count());
        (count * 2 > self.sample.len()).then(|| (leader, self.scale(count)))
    }

    /// An estimate of the number of distinct values.
    pub fn distinct(&self) -> usize {
        let mut table = WordTable::with_capacity(self.sample.len());
        let codes = table.encode(&self.sample, None, self.sample.len()).unwrap_or_default();
        if self.sample.len() == self.rows {
            return table.len();
        }
        let span = self.span();
        let possible = usize::try_from(span.max - span.min).unwrap_or(usize::MAX).saturating_add(1);
        crate::dictionary::estimate_distinct(&codes, table.len()).min(possible)
    }
}
