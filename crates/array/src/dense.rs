//! Arrays that store only their valid rows, in pages that decode as a whole.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use vortical_buffer::charge;
use vortical_error::{Result, ensure};

use crate::{Cached, NodeReader, Rows, Validity, match_width};

/// Finds rows among the values of the valid rows.
pub struct Dense {
    validity: Validity,
    len: usize,
    /// For each 64 rows: their validity, and the number of valid rows before them.
    ranks: Cached<Vec<(u64, usize)>>,
}

impl Dense {
    /// For a node whose only child is the optional validity.
    pub fn open(node: &NodeReader) -> Result<Self> {
        Ok(Self { validity: node.validity(0)?, len: node.len, ranks: Cached::default() })
    }

    /// The nulls among some rows.
    pub fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    /// The positions of the values of those `rows` that are valid, given how many values the node holds.
    pub fn locate<'a>(&self, rows: Rows<'a>, values: usize, storage: &'a mut Vec<usize>) -> Result<Rows<'a>> {
        if !self.validity.is_present() {
            ensure!(values == self.len, "{values} values are stored for {} rows", self.len);
            return Ok(rows);
        }
        let ranks = self.ranks.get_or_try(|| {
            charge(self.len / 64, 16)?;
            let nulls = self.nulls(Rows::Range(0, self.len))?;

            let chunks = nulls.as_ref().map(|nulls| nulls.inner().bit_chunks());
            let words = chunks.iter().flat_map(|chunks| chunks.iter_padded());
            let ranked = |before: &mut usize, word: u64| {
                Some((word, std::mem::replace(before, *before + word.count_ones() as usize)))
            };
            // One more word gives the end a rank too.
            Ok(words.chain([0]).scan(0, ranked).collect())
        })?;
        let rank = |row: usize| ranks[row / 64].1 + (ranks[row / 64].0 & ((1 << (row % 64)) - 1)).count_ones() as usize;
        ensure!(values == rank(self.len), "{values} values are stored for {} valid rows", rank(self.len));
        Ok(match rows {
            Rows::Range(start, end) => Rows::Range(rank(start), rank(end)),
            Rows::At(rows) => {
                storage.clear();
                storage
                    .extend(rows.iter().filter(|&row| ranks[row / 64].0 >> (row % 64) & 1 == 1).map(|&row| rank(row)));
                Rows::At(storage)
            }
        })
    }

    /// Moves the values of the valid `rows`, which are at the start of `out`, to their rows. Null rows get zeros.
    pub fn spread(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let Some(nulls) = self.nulls(rows)? else { return Ok(()) };
        match_width!(out.len() / rows.len(), T => {
            let out: &mut [T] = bytemuck::cast_slice_mut(out);
            let mut rest = nulls.len() - nulls.null_count();
            for row in (0..out.len()).rev() {
                let valid = nulls.is_valid(row);
                rest -= usize::from(valid);
                out[row] = std::hint::select_unpredictable(valid, out[rest], T::default());
            }
        });
        Ok(())
    }

    /// Splits `values` by page, given where each page starts and the last one ends. Yields each page that holds any,
    /// with those values and their place among all of `values`.
    pub fn pages<'a>(starts: &'a [usize], values: Rows<'a>) -> impl Iterator<Item = (usize, Rows<'a>, Range<usize>)> {
        let (mut rest, mut done) = (values, 0);
        std::iter::from_fn(move || {
            let next = starts.partition_point(|&start| start <= rest.span().start);
            let inside;
            (inside, rest) = rest.split_at_row(*starts.get(next)?);
            done += inside.len();
            (!inside.is_empty()).then(|| (next - 1, inside, done - inside.len()..done))
        })
    }
}
