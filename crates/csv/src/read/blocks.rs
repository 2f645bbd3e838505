//! Cuts a stream of text into blocks of whole rows, which threads can then parse independently.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use vortical_error::{Error, Result, invalid};

use super::scanner::{Dialect, STRIDE, Scanner};

const BLOCK_ROWS: usize = 65_536;
/// Long rows end a block early, to bound memory.
const BLOCK_BYTES: usize = 16 << 20;
/// Small enough to be scanned while it is still in the core's cache.
const READ_BYTES: usize = 128 << 10;
/// A quote that is never closed must not pull the whole file into memory.
pub(super) const MAX_ROW_BYTES: usize = 256 << 20;

/// Rows of text, the last one with its line end.
pub(super) struct Block {
    /// The text, a stride of zeros, and whatever an earlier block left.
    pub buffer: Vec<u8>,
    pub len: usize,
    /// Counts blank rows too.
    pub rows: usize,
    pub first_line: u64,
}

impl Block {
    /// A block of `text`, which may stop in the middle of a row.
    pub fn of(text: &[u8], first_line: u64) -> Self {
        Self { buffer: [text, &[0; STRIDE]].concat(), len: text.len(), rows: 0, first_line }
    }

    /// The number of the line that holds the byte at `position`.
    pub fn line_at(&self, position: usize) -> u64 {
        self.first_line + self.lines_in(0..position)
    }

    /// How many lines end among `bytes`.
    pub fn lines_in(&self, bytes: Range<usize>) -> u64 {
        let pairs = self.buffer[bytes.start..=bytes.end].array_windows();
        pairs.filter(|&&[byte, next]| byte == b'\n' || (byte == b'\r' && next != b'\n')).count() as u64
    }

    /// An error about the line that holds the byte at `position`.
    pub fn error_at(&self, position: usize, problem: impl std::fmt::Display) -> Error {
        invalid!("line {}: {problem}", self.line_at(position))
    }

    /// Fails, naming the line, unless the bytes before `end` are UTF-8.
    pub fn check_utf8(&self, end: usize) -> Result<()> {
        str::from_utf8(&self.buffer[..end]).map(drop).map_err(|error| {
            let problem = "the text is not UTF-8; name its encoding, as in --charset windows-1252";
            self.error_at(error.valid_up_to(), problem)
        })
    }
}

pub(super) const UNCLOSED_QUOTE: &str = "a quote is never closed; if quotes are ordinary text here, pass --no-quotes";

pub(super) struct Blocks {
    source: Box<dyn Read>,
    dialect: Dialect,
    /// Text that was read but belongs to the next block.
    carry: Vec<u8>,
    line: u64,
    at_end: bool,
}

/// How far the search for the end of a block has come.
struct Search {
    scanner: Scanner,
    scanned: usize,
    rows: usize,
    lines: u64,
}

impl Blocks {
    /// Blocks of `source`, which stands at the start of a row on line `line`.
    pub fn new(source: Box<dyn Read>, dialect: Dialect, line: u64) -> Self {
        Self { source, dialect, carry: Vec::new(), line, at_end: false }
    }

    /// Reads the next block into `buffer`, which is best taken from a finished block.
    pub fn next(&mut self, mut buffer: Vec<u8>) -> Result<Option<Block>> {
        let mut filled = self.carry.len();
        make_room(&mut buffer, filled);
        buffer[..filled].copy_from_slice(&self.carry);
        let mut search = Search { scanner: Scanner::new(self.dialect, 0), scanned: 0, rows: 0, lines: 0 };
        let level = Level::new();

        let cut = loop {
            buffer[filled..filled + STRIDE].fill(0);
            // Until the end, scan only whole strides with a byte to spare, which may be the LF of a CRLF.
            let limit = if self.at_end { filled } else { filled.saturating_sub(STRIDE) };
            let cut = dispatch!(level, simd => search.advance(simd, &buffer, limit));
            if cut.is_some() || self.at_end || filled > BLOCK_BYTES + MAX_ROW_BYTES {
                break cut;
            }
            filled += self.fill(&mut buffer, filled)?;
        };

        let len = cut.unwrap_or(filled);
        self.carry.clear();
        self.carry.extend_from_slice(&buffer[len..filled]);
        buffer[len..len + STRIDE].fill(0);
        let block = Block { buffer, len, rows: search.rows, first_line: self.line };
        self.line += search.lines;
        match (cut, search.scanner.open_quote) {
            (None, Some(quote)) => Err(block.error_at(quote, UNCLOSED_QUOTE)),
            (None, None) if !self.at_end => Err(block.error_at(len - 1, "the row is longer than the limit of 268 MB")),
            _ => Ok((len > 0).then_some(block)),
        }
    }

    /// Appends more text, or at the end of the input a missing line end. Returns how many bytes.
    fn fill(&mut self, buffer: &mut Vec<u8>, filled: usize) -> Result<usize> {
        make_room(buffer, filled + READ_BYTES);
        match self.source.read(&mut buffer[filled..filled + READ_BYTES]) {
            Ok(0) => {
                self.at_end = true;
                buffer[filled] = b'\n';
                Ok(buffer[..filled].last().is_some_and(|byte| !matches!(byte, b'\n' | b'\r')).into())
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(0),
            count => Ok(count?),
        }
    }
}

fn make_room(buffer: &mut Vec<u8>, len: usize) {
    if buffer.len() < len + STRIDE {
        // Reserve a whole block at once: untouched pages cost nothing, and growing by steps would copy.
        buffer.reserve((BLOCK_BYTES + 4 * READ_BYTES).saturating_sub(buffer.len()));
        buffer.resize(len + STRIDE, 0);
    }
}

impl Search {
    /// Scans the strides that start before `limit`. Returns the length of the block once it is known.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, text: &[u8], limit: usize) -> Option<usize> {
        let (mut rows, mut lines, mut at) = (self.rows, self.lines, self.scanned);
        let mut cut = None;
        while at < limit {
            let marks = self.scanner.step(simd, text, at);
            let mut row_ends = marks.breaks & marks.line_ends;
            let wanted = if at < BLOCK_BYTES { BLOCK_ROWS - rows } else { 1 };
            if row_ends.count_ones() as usize >= wanted {
                (1..wanted).for_each(|_| row_ends &= row_ends - 1);
                let bit = row_ends.trailing_zeros();
                rows += wanted;
                lines += u64::from((marks.line_ends << (63 - bit)).count_ones());
                let end = at + bit as usize;
                cut = Some(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 });
                break;
            }
            rows += row_ends.count_ones() as usize;
            lines += u64::from(marks.line_ends.count_ones());
            at += STRIDE;
        }
        (self.rows, self.lines, self.scanned) = (rows, lines, at);
        cut
    }
}
