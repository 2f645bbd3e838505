//! Splits a block into fields a tile of rows at a time, so that each column is converted while the text is in cache.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use vortical_error::Result;

use super::blocks::Block;
use super::scanner::{Dialect, STRIDE, Scanner};

const TILE_FIELDS: usize = 2048;
/// Even a wide table converts several rows per visit to a column.
const TILE_ROWS: usize = 32;
const MAX_FIELDS: usize = 1 << 20;

/// The fields of some consecutive rows.
#[derive(Default)]
pub(super) struct Tile {
    /// Where each field starts in the block. The next start is one byte past its end.
    starts: Vec<u32>,
    /// For each row, and for the one after them, the index of its first field.
    firsts: Vec<u32>,
}

impl Tile {
    /// Splits some whole rows from `start` on, and returns where the next row starts: `start` if there is none.
    pub fn split(&mut self, block: &Block, start: usize, dialect: Dialect) -> Result<usize> {
        dispatch!(Level::new(), simd => self.scan(simd, block, start, dialect))
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, block: &Block, start: usize, dialect: Dialect) -> Result<usize> {
        let mut scanner = Scanner::new(dialect, start);
        self.firsts.clear();
        self.firsts.push(0);
        self.starts.resize(self.starts.len().max(2 * TILE_FIELDS), 0);
        self.starts[0] = start as u32;
        let (mut fields, mut whole_fields) = (0, 0);

        for at in (start..block.len).step_by(STRIDE) {
            let Some(slots) = self.slots_after(fields) else {
                let problem = format_args!("the row has more than the limit of {MAX_FIELDS} fields");
                return Err(block.error_at(self.starts[whole_fields] as usize, problem));
            };
            let marks = scanner.step(simd, &block.buffer, at);
            let ends = marks.separators | marks.breaks;
            // Writing eight slots whether or not they are needed spares a mispredicted branch per stride.
            let mut rest = ends;
            for group in slots.as_chunks_mut::<8>().0 {
                for slot in group {
                    *slot = at as u32 + rest.trailing_zeros() + 1;
                    rest &= rest.wrapping_sub(1);
                }
                if rest == 0 {
                    break;
                }
            }
            let mut breaks = marks.breaks;
            while breaks != 0 {
                whole_fields = fields + (ends & (breaks ^ (breaks - 1))).count_ones() as usize;
                self.firsts.push(whole_fields as u32);
                breaks &= breaks - 1;
            }
            fields += ends.count_ones() as usize;
            if whole_fields >= TILE_FIELDS && (self.firsts.len() > TILE_ROWS || whole_fields >= MAX_FIELDS) {
                break;
            }
        }
        Ok(self.starts[whole_fields] as usize)
    }

    /// Room for the starts that one stride can add, unless the row is absurdly wide.
    #[inline(always)]
    fn slots_after(&mut self, fields: usize) -> Option<&mut [u32; STRIDE]> {
        if fields + STRIDE >= self.starts.len() && fields < 2 * MAX_FIELDS {
            self.starts.resize(2 * fields, 0);
        }
        self.starts[fields + 1..].first_chunk_mut()
    }

    /// The indices of each row's fields. The LF of a CRLF is no row.
    pub fn rows<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.firsts.array_windows().map(|&[first, next]| first as usize..next as usize).filter(|fields| {
            let before = || (self.starts[fields.start] as usize).checked_sub(1);
            fields.len() > 1 || before().is_none_or(|before| !text[before..].starts_with(b"\r\n"))
        })
    }

    /// Where a field is in the block.
    #[inline(always)]
    pub fn field(&self, index: usize) -> Range<usize> {
        let bounds = &self.starts[index..index + 2];
        bounds[0] as usize..bounds[1] as usize - 1
    }

    /// Where a row is in the block, without its line end.
    pub fn span(&self, fields: &Range<usize>) -> Range<usize> {
        self.field(fields.start).start..self.field(fields.end - 1).end
    }
}

/// The content of a field.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a [u8],
    pub quoted: bool,
}

pub(super) const TEXT_AFTER_QUOTE: &str =
    "text follows a closing quote; double the quotes inside a quoted field, or pass --no-quotes";

impl<'a> Cell<'a> {
    /// Takes the quotes off a field. `None` if text follows the closing one.
    #[inline]
    pub fn of(mut field: &'a [u8], dialect: Dialect, scratch: &'a mut Vec<u8>) -> Option<Self> {
        while let (true, [b' ', rest @ ..]) = (dialect.spaced, field) {
            field = rest;
        }
        let Some(rest) = field.strip_prefix(b"\"").filter(|_| dialect.quotes) else {
            return Some(Self { text: field, quoted: false });
        };
        let inner = rest.trim_ascii_end().strip_suffix(b"\"")?;
        if !inner.contains(&b'"') {
            return Some(Self { text: inner, quoted: true });
        }
        scratch.clear();
        let mut bytes = inner.iter();
        while let Some(&byte) = bytes.next() {
            if byte == b'"' && bytes.next() != Some(&b'"') {
                return None;
            }
            scratch.push(byte);
        }
        Some(Self { text: scratch, quoted: true })
    }
}
