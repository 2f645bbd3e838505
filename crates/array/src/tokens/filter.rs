//! Testing rows of codes while decoding few of them.
//!
//! Nothing here compares codes with those of an encoded constant, which is wrong unless the writer's parse was greedy.

use vortical_buffer::{Mask, PoolVec};
use vortical_error::{Result, ensure};

use super::{Codes, Token, TokenRows};
use crate::{RangeSet, Rows, Test};

/// Fewer rows than this are decoded sooner than every token is judged.
const MIN_ROWS_FOR_TOKENS: usize = 1024;
/// With at least one selected row in this many, the rows between them are decoded too.
const DENSE: usize = 4;

impl<C: Codes> TokenRows<C> {
    /// Narrows the mask by lengths, then by first tokens, and decodes what those leave undecided.
    pub(super) fn retain_passing(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<()> {
        self.validity.retain(start, mask)?;
        if let Test::Bytes(set) = test
            && let Some(values) = set.points()
        {
            let lengths = values.iter().map(|value| (value.len() as i128, value.len() as i128));
            self.lengths.retain(start, &Test::Keys(RangeSet::from_inclusive(lengths)), mask)?;
        }
        let mut undecided = match test {
            _ if mask.count() < MIN_ROWS_FOR_TOKENS.max(mask.len() / DENSE) => mask.clone(),
            Test::Bytes(set) => self.retain_first_tokens(start, set, mask)?,
            Test::Like(like) if !like.is_negated() && !like.prefix().is_empty() => {
                self.retain_first_tokens(start, &like.prefixed(), mask)?;
                mask.clone()
            }
            _ => mask.clone(),
        };
        let mut failing = undecided.clone();
        let span = undecided.span();
        undecided.edit(span.clone(), |mask| self.retain_decoded(start + span.start, test, mask))?;
        failing.subtract(&undecided);
        mask.subtract(&failing);
        Ok(())
    }

    /// Clears the rows whose first token puts them outside `set`, and returns those that it does not decide.
    fn retain_first_tokens(&self, start: usize, set: &RangeSet<Vec<u8>>, mask: &mut Mask) -> Result<Mask> {
        let offsets = self.offsets.integers::<u64>(Rows::Range(start, start + mask.len() + 1))?;
        let (mut positions, mut count) = (PoolVec::<usize>::new(mask.count())?, 0);
        // An empty row has no token, and stays undecided.
        let mut decided = mask.clone();
        decided.retain(|row| {
            let has_token = offsets[row] < offsets[row + 1];
            positions[count] = offsets[row] as usize;
            count += usize::from(has_token);
            has_token
        });
        ensure!(positions[..count].is_sorted_by(|a, b| a < b), "string offsets do not ascend");

        let verdicts: Vec<_> = self.codes.tokens()?.into_iter().map(|token| verdict(set, token)).collect();
        let (codes, mut failing) = (self.codes.at(&positions[..count])?, decided.clone());
        let mut codes = codes.iter();
        for (decided, failing) in decided.words_mut().iter_mut().zip(failing.words_mut()) {
            let (mut rest, mut open, mut failed) = (*decided, 0, 0);
            for &code in codes.by_ref().take(rest.count_ones() as usize) {
                let verdict = verdicts.get(usize::from(code)).copied().flatten();
                open |= u64::from(verdict.is_none()) << rest.trailing_zeros();
                failed |= u64::from(verdict == Some(false)) << rest.trailing_zeros();
                rest &= rest - 1;
            }
            (*decided, *failing) = (*decided & !open, failed);
        }
        mask.subtract(&failing);
        let mut undecided = mask.clone();
        undecided.subtract(&decided);
        Ok(undecided)
    }

    fn retain_decoded(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<()> {
        if mask.count() * DENSE < mask.len() {
            let (bytes, lengths) = self.expand(Rows::At(&mask.positions(start)))?;
            let mut passing = Mask::new(lengths.len(), true);
            retain_text(&bytes, &lengths, test, &mut passing);
            mask.keep_ranks(&passing.into());
        } else {
            let (bytes, lengths) = self.expand(Rows::Range(start, start + mask.len()))?;
            retain_text(&bytes, &lengths, test, mask);
        }
        Ok(())
    }
}

/// Whether all the values that start with `token` are in `set`, or none is.
fn verdict(set: &RangeSet<Vec<u8>>, token: &[u8]) -> Option<bool> {
    let mut after = [0; Token::MAX_SIZE];
    let after = after.get_mut(..token.len())?;
    after.copy_from_slice(token);
    *after.last_mut()? = token.last()?.checked_add(1)?;
    set.covers(token, after)
}

/// Clears the rows that fail `test`, given their text end to end and their `lengths`.
fn retain_text(text: &[u8], lengths: &[u32], test: &Test, mask: &mut Mask) {
    let ends: Vec<usize> = (lengths.iter())
        .scan(0, |end, &length| {
            *end += length as usize;
            Some(*end)
        })
        .collect();
    let passes = |row: usize| test.passes_bytes(&text[ends[row] - lengths[row] as usize..ends[row]]);
    let like = match test {
        Test::Like(like) if !like.longest_literal().is_empty() => like,
        _ => return mask.retain(passes),
    };
    // One search through all the text is far quicker than one in each row.
    let finder = memchr::memmem::Finder::new(like.longest_literal());
    let (mut result, mut row, mut position) = (Mask::new(mask.len(), like.is_negated()), 0, 0);
    while let Some(found) = finder.find(&text[position..]) {
        row += ends[row..].iter().take_while(|&&end| end <= position + found).count();
        result.set(row, mask.get(row) && passes(row));
        position = ends[row];
    }
    mask.and(&result.into());
}
