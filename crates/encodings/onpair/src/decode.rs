//! From a node to text.
#![allow(unsafe_code)]

use std::ops::Range;

use vortical_array::tokens::{Codes, SLACK, Token, TokenRows};
use vortical_array::{Array, BLOCK_ROWS, Cached, NodeReader, Rows};
use vortical_buffer::{Bytes, PoolVec};
use vortical_dtype::Kind;
use vortical_error::{Result, corrupt, ensure};
use vortical_simd::min_max;

use crate::Metadata;

const MAX_TOKENS: u64 = 1 << 16;
/// The codes that are decoded between two checks for room.
const BLOCK: usize = SLACK / Token::MAX_SIZE;
/// With this many tokens for each code to decode, it is cheaper to look the codes up than to load the dictionary.
const TOKENS_PER_LOOKUP: usize = 256;
/// From this many codes to a range on, the ranges are read one by one rather than as positions.
const LONG_RANGE: usize = 128;
/// With one code in this many wanted, unpacking them all beats finding each.
const DENSE: usize = 24;
/// The codes of this many short ranges stay in the cache.
const RANGES_AT_ONCE: usize = 256;

/// Opens a node.
pub fn open(node: NodeReader) -> Result<Array> {
    if !matches!(node.dtype.storage().kind, Kind::Utf8 | Kind::Binary) {
        return Err(node.wrong_dtype());
    }
    let metadata: Metadata = node.metadata()?;
    if !(1..=MAX_TOKENS).contains(&metadata.tokens) {
        return Err(node.corrupt(format_args!("has {} tokens", metadata.tokens)));
    }
    let codes = OnPairCodes {
        tokens: node.buffer(0)?.clone(),
        token_offsets: node.integer_child(0, metadata.token_offsets_ptype, metadata.tokens as usize + 1)?,
        codes: node.integer_child(1, metadata.codes_ptype, metadata.codes as usize)?,
        spans: Cached::default(),
    };
    node.finish(TokenRows {
        codes,
        offsets: node.integer_child(2, metadata.offsets_ptype, node.len + 1)?,
        lengths: node.integer_child(3, metadata.lengths_ptype, node.len)?,
        validity: node.validity(4)?,
    })
}

struct OnPairCodes {
    tokens: Bytes,
    token_offsets: Array,
    codes: Array,
    /// For each token, its offset shifted left by 8 bits, and its size. Its offset is at least 16 bytes before the
    /// end of `tokens`, and its size is at most 16.
    spans: Cached<Vec<u32>>,
}

impl OnPairCodes {
    fn spans(&self) -> Result<Vec<u32>> {
        let offsets = self.token_offsets.integers::<u32>(self.token_offsets.all())?;
        let pairs = offsets.iter().zip(&offsets[1..]);
        let sound =
            pairs.clone().fold(offsets[0] == 0, |all, (start, end)| all & is_size(end.wrapping_sub(*start).into()));
        let padded = offsets[offsets.len() - 2] as usize + Token::MAX_SIZE <= self.tokens.len();
        ensure!(sound && padded, "the OnPair dictionary is malformed");
        Ok(pairs.map(|(start, end)| start << 8 | (end - start)).collect())
    }

    /// Gives `visit` the codes in `ranges`, some at a time, having checked that each names a token.
    fn visit(&self, ranges: &[Range<usize>], count: usize, mut visit: impl FnMut(&[u16]) -> Result<()>) -> Result<()> {
        let mut checked = |codes: &[u16]| {
            let known = min_max(codes).is_none_or(|(_, max)| usize::from(max) + 1 < self.token_offsets.len());
            ensure!(known, "an OnPair code has no token");
            visit(codes)
        };
        let (mut codes, mut positions) = (PoolVec::<u16>::new(count.min(BLOCK_ROWS))?, Vec::new());
        for ranges in ranges.chunks(RANGES_AT_ONCE) {
            let (count, span) = (ranges.iter().map(Range::len).sum(), ranges[0].start..ranges[ranges.len() - 1].end);
            let is_long = ranges.len() == 1 || count >= LONG_RANGE * ranges.len();
            if !is_long && span.len() <= DENSE * count {
                checked(&self.pick(ranges, span, count)?)?;
                continue;
            }
            let mut read = |rows: Rows| {
                rows.blocks().try_for_each(|(rows, _)| {
                    self.codes.fill_integers(rows, &mut codes[..rows.len()])?;
                    checked(&codes[..rows.len()])
                })
            };
            if is_long {
                ranges.iter().try_for_each(|range| read(range.clone().into()))?;
            } else {
                positions.clear();
                ranges.iter().for_each(|range| positions.extend(range.clone()));
                read(Rows::At(&positions))?;
            }
        }
        Ok(())
    }

    /// The `count` codes in `ranges`, copied out of the whole `span` around them.
    fn pick(&self, ranges: &[Range<usize>], span: Range<usize>, count: usize) -> Result<PoolVec<u16>> {
        // Codes are copied a group at a time, and the next range overwrites the excess.
        const GROUP: usize = 16;
        let (mut all, mut picked, mut end) = (PoolVec::new(span.len() + GROUP)?, PoolVec::new(count + GROUP)?, 0);
        self.codes.fill_integers(span.clone().into(), &mut all[..span.len()])?;
        for range in ranges {
            for done in (0..range.len()).step_by(GROUP) {
                picked[end + done..][..GROUP].copy_from_slice(&all[range.start - span.start + done..][..GROUP]);
            }
            end += range.len();
        }
        picked.truncate(count);
        Ok(picked)
    }

    /// One token, without loading the others.
    fn look_up(&self, code: usize) -> Result<&[u8]> {
        let mut span = [0u64; 2];
        self.token_offsets.fill_integers(Rows::Range(code, code + 2), &mut span)?;
        ensure!(is_size(span[1].wrapping_sub(span[0])), "the OnPair dictionary is malformed");
        self.tokens.get(span[0] as usize..span[1] as usize)
    }
}

#[inline(always)]
fn is_size(size: u64) -> bool {
    (1..=Token::MAX_SIZE as u64).contains(&size)
}

impl Codes for OnPairCodes {
    fn count(&self) -> usize {
        self.codes.len()
    }

    fn expand(&self, ranges: &[Range<usize>], out: &mut [u8]) -> Result<usize> {
        let (count, mut end) = (ranges.iter().map(Range::len).sum::<usize>(), 0);
        let too_long = || corrupt!("OnPair codes make more text than their rows have");
        if self.spans.get().is_none() && count < self.token_offsets.len() / TOKENS_PER_LOOKUP {
            self.visit(ranges, count, |codes| {
                for &code in codes {
                    let token = self.look_up(code.into())?;
                    out.get_mut(end..end + token.len()).ok_or_else(too_long)?.copy_from_slice(token);
                    end += token.len();
                }
                Ok(())
            })?;
            return Ok(end);
        }
        let (spans, tokens) = (self.spans.get_or_try(|| self.spans())?, self.tokens.all()?);
        self.visit(ranges, count, |codes| {
            // SAFETY: `visit` checked the codes against the number of spans, and `spans` those against `tokens`.
            end = vortical_simd::dispatch!(unsafe { expand(codes, spans, tokens, out, end) }).ok_or_else(too_long)?;
            Ok(())
        })?;
        Ok(end)
    }

    fn at(&self, positions: &[usize]) -> Result<PoolVec<u16>> {
        self.codes.integers(Rows::At(positions))
    }

    fn tokens(&self) -> Result<Vec<&[u8]>> {
        let (spans, tokens) = (self.spans.get_or_try(|| self.spans())?, self.tokens.all()?);
        Ok(spans.iter().map(|&span| &tokens[span as usize >> 8..][..span as usize & 0xFF]).collect())
    }
}

/// Writes the text of `codes` from `out[end]` on, and returns the new end, unless it is within the last [`SLACK`] bytes.
///
/// # Safety
/// Each code must index `spans`, which must be as [`OnPairCodes::spans`] describes.
#[inline(always)]
unsafe fn expand(codes: &[u16], spans: &[u32], tokens: &[u8], out: &mut [u8], mut end: usize) -> Option<usize> {
    let mut write = |block: &[u16]| {
        let (room, mut written) = (out.get_mut(end..end + SLACK)?, 0);
        for &code in block {
            // SAFETY: the caller vouches for the reads. `room` has 16 bytes for each code, and none moves on by more.
            unsafe {
                let span = *spans.get_unchecked(usize::from(code)) as usize;
                tokens.as_ptr().add(span >> 8).copy_to_nonoverlapping(room.as_mut_ptr().add(written), Token::MAX_SIZE);
                written += span & 0xFF;
            }
        }
        end += written;
        Some(())
    };
    let (blocks, rest) = codes.as_chunks::<BLOCK>();
    for block in blocks {
        write(block)?;
    }
    write(rest)?;
    Some(end)
}
