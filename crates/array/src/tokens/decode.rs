//! From rows of codes to Arrow text.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_buffer::{Mask, PoolVec, charge};
use vortical_error::{Result, ensure};

use super::Token;
use crate::{Array, Decoder, Rows, Test, Validity, text};

/// The bytes past the end of the text that [`Codes::expand`] may overwrite.
pub const SLACK: usize = 512;

/// The codes of all rows, end to end, and the table that gives them meaning.
pub trait Codes: Send + Sync {
    /// The number of codes.
    fn count(&self) -> usize;

    /// Writes the text of the codes in `ranges`, which ascend within [`count`](Self::count), and returns its size.
    /// May stop early, with a size that says so, once the text reaches into the last [`SLACK`] bytes of `out`.
    fn expand(&self, ranges: &[Range<usize>], out: &mut [u8]) -> Result<usize>;

    /// The codes at some ascending positions.
    fn at(&self, positions: &[usize]) -> Result<PoolVec<u16>>;

    /// The text of each code; empty if a code does not determine any by itself.
    fn tokens(&self) -> Result<Vec<&[u8]>>;
}

/// The decoder of rows of [`Codes`].
pub struct TokenRows<C> {
    /// What the rows are made of.
    pub codes: C,
    /// Where the codes of each row start, and those of the last one end.
    pub offsets: Array,
    /// The size of each row's text.
    pub lengths: Array,
    /// Which rows are null.
    pub validity: Validity,
}

impl<C: Codes> TokenRows<C> {
    /// Where the codes of some rows are. A range of rows needs only its two ends.
    fn ranges(&self, rows: Rows) -> Result<Vec<Range<usize>>> {
        let (starts, ends) = match rows {
            Rows::Range(start, end) => {
                (self.offsets.integers(Rows::At(&[start]))?, self.offsets.integers(Rows::At(&[end]))?)
            }
            Rows::At(_) => self.offsets.ranges(rows)?,
        };
        charge(starts.len(), size_of::<Range<usize>>())?;
        let ranges: Vec<_> =
            starts.iter().zip(ends.iter()).map(|(&start, &end)| start as usize..end as usize).collect();
        let end = ranges
            .iter()
            .try_fold(0, |end, range| (end <= range.start && range.start <= range.end).then_some(range.end));
        ensure!(end.is_some_and(|end| end <= self.codes.count()), "string offsets do not ascend within their codes");
        Ok(ranges)
    }

    /// The text of some rows end to end, and the size of each.
    pub(super) fn expand(&self, rows: Rows) -> Result<(PoolVec<u8>, PoolVec<u32>)> {
        let (ranges, lengths) = (self.ranges(rows)?, self.lengths.integers::<u32>(rows)?);
        let size = vortical_simd::dispatch!(lengths.iter().map(|&length| length as usize).sum::<usize>());
        let codes = ranges.iter().map(Range::len).sum::<usize>();
        // A byte takes at most two codes, when it is escaped.
        ensure!(size.div_ceil(Token::MAX_SIZE) <= codes && codes / 2 <= size, "{codes} codes cannot make {size} bytes");
        let mut bytes = PoolVec::new(size + SLACK)?;
        ensure!(
            self.codes.expand(&ranges, &mut bytes)? == size,
            "strings of {size} bytes in all decode to another size"
        );
        bytes.truncate(size);
        Ok((bytes, lengths))
    }
}

impl<C: Codes> Decoder for TokenRows<C> {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let (bytes, lengths) = self.expand(rows)?;
        text::from_lengths(bytes.freeze(), &lengths, self.nulls(rows)?, target).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        self.retain_passing(start, test, mask).map(|()| true)
    }
}
