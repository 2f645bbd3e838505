//! Which rows to decode.

use std::ops::Range;

/// How many rows a cascade decodes at a time, so that each parent rewrites them while they are in L1.
pub const BLOCK_ROWS: usize = 2048;

/// Rows of an array. A [`Decoder`](crate::Decoder) is only ever given rows that exist, and at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows<'a> {
    /// From the first up to, not including, the second.
    Range(usize, usize),
    /// Strictly ascending positions.
    At(&'a [usize]),
}

impl From<Range<usize>> for Rows<'_> {
    fn from(range: Range<usize>) -> Self {
        Self::Range(range.start, range.end)
    }
}

impl<'a> Rows<'a> {
    /// Strictly ascending positions, as a range if they leave no gap.
    pub fn compact(positions: &'a [usize]) -> Self {
        let span = Self::At(positions).span();
        if span.len() == positions.len() { span.into() } else { Self::At(positions) }
    }

    /// The number of rows.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Range(start, end) => end.saturating_sub(start),
            Self::At(positions) => positions.len(),
        }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The range from the first row to the last.
    #[inline]
    pub fn span(self) -> Range<usize> {
        match self {
            Self::Range(start, end) => start..end,
            Self::At([]) => 0..0,
            Self::At(positions) => positions[0]..positions[positions.len() - 1].saturating_add(1),
        }
    }

    /// Each row, in order.
    pub fn iter(self) -> impl Iterator<Item = usize> + 'a {
        let (range, positions) = match self {
            Self::Range(start, end) => (start..end, &[][..]),
            Self::At(positions) => (0..0, positions),
        };
        range.chain(positions.iter().copied())
    }

    /// The rows below `row`, and the rest.
    #[inline]
    pub fn split_at_row(self, row: usize) -> (Self, Self) {
        match self {
            Self::Range(start, end) => {
                let row = row.max(start).min(end);
                (Self::Range(start, row), Self::Range(row, end))
            }
            Self::At(positions) => {
                let (below, rest) = positions.split_at(positions.partition_point(|&position| position < row));
                (Self::At(below), Self::At(rest))
            }
        }
    }

    /// The same rows moved by `by`, using `storage` if they are positions.
    pub fn shift<'b>(self, by: isize, storage: &'b mut Vec<usize>) -> Rows<'b>
    where
        'a: 'b,
    {
        match self {
            _ if by == 0 => self,
            Self::Range(start, end) => Rows::Range(start.wrapping_add_signed(by), end.wrapping_add_signed(by)),
            Self::At(positions) => {
                storage.clear();
                storage.extend(positions.iter().map(|position| position.wrapping_add_signed(by)));
                Rows::At(storage)
            }
        }
    }

    /// Cuts the rows into pieces of at most [`BLOCK_ROWS`], each with its place in the output. Ranges are cut at
    /// multiples of that size.
    #[inline]
    pub fn blocks(self) -> impl Iterator<Item = (Self, Range<usize>)> + 'a {
        let (mut rest, mut done) = (self, 0);
        std::iter::from_fn(move || {
            let block;
            (block, rest) = match rest {
                Self::Range(start, _) => rest.split_at_row((start / BLOCK_ROWS + 1) * BLOCK_ROWS),
                Self::At(positions) => {
                    let (block, rest) = positions.split_at(positions.len().min(BLOCK_ROWS));
                    (Self::At(block), Self::At(rest))
                }
            };
            done += block.len();
            (!block.is_empty()).then(|| (block, done - block.len()..done))
        })
    }
}

/// How many of some ascending rows are below `row`. The search widens from the place `guess`, so a good guess touches
/// few cache lines.
#[inline]
pub fn count_below(rows: &[usize], row: usize, guess: usize) -> usize {
    let (mut low, mut high, mut step) = (guess.min(rows.len()), guess.min(rows.len()), 8);
    while low > 0 && rows[low - 1] >= row {
        (low, high, step) = (low.saturating_sub(step), low, step * 4);
    }
    while high < rows.len() && rows[high] < row {
        (low, high, step) = (high, rows.len().min(high + step), step * 4);
    }
    low + rows[low..high].partition_point(|&other| other < row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_guess_counts_the_same_rows() {
        for len in [0, 1, 9, 200] {
            let rows: Vec<_> = (0..len).map(|index| index / 2 * 3).collect();
            for (row, guess) in (0..2 * len + 2).flat_map(|row| (0..len + 2).map(move |guess| (row, guess))) {
                assert_eq!(count_below(&rows, row, guess), rows.partition_point(|&other| other < row));
            }
        }
    }
}
