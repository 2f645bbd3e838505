//! Finds the separators and line breaks that are outside quotes, 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// The bytes that one step looks at. Text is followed by this many zeros, so no load needs a tail case.
pub(super) const STRIDE: usize = 64;

/// How a file separates and quotes its fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quotes: bool,
    /// Spaces after a separator belong to the separator.
    pub spaced: bool,
}

/// One bit per byte of a stride.
pub(super) struct Marks {
    pub separators: u64,
    /// Each CR and LF outside quotes.
    pub breaks: u64,
    /// The first byte of each line end, quoted or not.
    pub line_ends: u64,
}

pub(super) struct Scanner {
    dialect: Dialect,
    start: usize,
    /// Where the quoted field that the scan is inside began.
    pub open_quote: Option<usize>,
    /// Where a quote would be the second of a doubled pair, and where its field began.
    reopen: (usize, usize),
    after_cr: u64,
}

impl Scanner {
    /// A scanner for text that has the start of a row at `start`.
    pub fn new(dialect: Dialect, start: usize) -> Self {
        Self { dialect, start, open_quote: None, reopen: (usize::MAX, 0), after_cr: 0 }
    }

    /// Marks the stride at `at`, which must follow the one before.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, text: &[u8], at: usize) -> Marks {
        let bytes = u8x64::from_slice(simd, &text[at..at + STRIDE]);
        let separators = bytes.simd_eq(self.dialect.delimiter).to_bitmask();
        let lf = bytes.simd_eq(b'\n').to_bitmask();
        let cr = bytes.simd_eq(b'\r').to_bitmask();
        let quotes = bytes.simd_eq(b'"').to_bitmask();

        let mut quoted = if self.open_quote.is_some() { u64::MAX } else { 0 };
        if quotes != 0 && self.dialect.quotes {
            quoted ^= self.follow_quotes(text, at, quotes);
        }
        let line_ends = cr | (lf & !(cr << 1 | self.after_cr));
        self.after_cr = cr >> 63;
        Marks { separators: separators & !quoted, breaks: (cr | lf) & !quoted, line_ends }
    }

    /// The bytes where the quoting differs from that at the start of the stride. Counting quotes would not do:
    /// one in the middle of a field, as in `5" disk`, opens nothing.
    #[inline(always)]
    fn follow_quotes(&mut self, text: &[u8], at: usize, mut quotes: u64) -> u64 {
        let mut flipped = 0;
        while quotes != 0 {
            let bit = quotes.trailing_zeros();
            quotes &= quotes - 1;
            let position = at + bit as usize;
            if let Some(field) = self.open_quote.take() {
                self.reopen = (position + 1, field);
            } else if position == self.reopen.0 {
                self.open_quote = Some(self.reopen.1);
            } else if self.starts_field(&text[self.start..position]) {
                self.open_quote = Some(position);
            } else {
                continue;
            }
            flipped ^= u64::MAX << bit;
        }
        flipped
    }

    #[inline(always)]
    fn starts_field(&self, before: &[u8]) -> bool {
        let last = before.iter().rev().find(|&&byte| !(self.dialect.spaced && byte == b' '));
        last.is_none_or(|&byte| byte == self.dialect.delimiter || byte == b'\n' || byte == b'\r')
    }
}
