//! The greedy longest-match parse, over a table that obeys the rules which other readers' filters rely on.

use std::hint::select_unpredictable;

use vortical_array::tokens::{Lane, Matcher, Token};

use crate::{ESCAPE, MAX_SYMBOL_SIZE};

/// While parsing, an escaped byte is one code: this plus the byte.
pub(crate) const ESCAPED: u16 = 256;

const SLOTS: usize = 2048;

/// Symbols, arranged for parsing. A symbol's code is its position in `symbols`.
pub(crate) struct Parser {
    /// In the order that the format requires.
    pub symbols: Vec<Token>,
    /// The code of each single byte, escaped or not.
    by_byte: [u16; 256],
    /// The code of each two-byte symbol, or [`ESCAPE`].
    by_pair: Box<[u8; 1 << 16]>,
    /// The code of the longer symbol in each hash slot, or [`ESCAPE`].
    by_slot: [u8; SLOTS],
    /// The bytes of each symbol and the mask that covers them. [`ESCAPE`] matches nothing.
    patterns: [(u64, u64); 256],
    sizes: [u8; 256],
}

/// The slot that the format gives to a symbol of three or more bytes. No two may share one.
#[inline(always)]
fn slot(word: u64) -> usize {
    let prefix = word & 0xFF_FFFF;
    ((prefix * 2_971_215_073) ^ (prefix >> 15)) as usize % SLOTS
}

impl Parser {
    /// Takes `candidates` until the table is full, except those that the format rules out.
    pub fn new(candidates: impl Iterator<Item = Token>) -> Self {
        let mut parser = Self {
            symbols: Vec::new(),
            by_byte: std::array::from_fn(|byte| ESCAPED + byte as u16),
            by_pair: vec![ESCAPE; 1 << 16].try_into().expect("one for each pair of bytes"),
            by_slot: [ESCAPE; SLOTS],
            patterns: [(1, 0); 256],
            sizes: [0; 256],
        };
        let allowed = |symbol: &Token| symbol.size() == 1 || symbol.word(symbol.size() - 1) != 0;
        let mut symbols: Vec<_> =
            candidates.filter(allowed).filter(|&symbol| parser.place(symbol, 0)).take(ESCAPE.into()).collect();
        symbols.sort_by_key(|symbol| (symbol.size() == 1, symbol.size()));
        for (code, &symbol) in symbols.iter().enumerate() {
            parser.place(symbol, code as u8);
            parser.patterns[code] = (symbol.word(0), u64::MAX >> (8 * (MAX_SYMBOL_SIZE - symbol.size())));
            parser.sizes[code] = symbol.size() as u8;
        }
        Self { symbols, ..parser }
    }

    /// Gives `code` to the entry for `symbol`, and says whether that was free.
    fn place(&mut self, symbol: Token, code: u8) -> bool {
        let word = symbol.word(0);
        match symbol.size() {
            1 => std::mem::replace(&mut self.by_byte[word as usize], code.into()) >= ESCAPED,
            2 => std::mem::replace(&mut self.by_pair[word as usize], code) == ESCAPE,
            _ => std::mem::replace(&mut self.by_slot[slot(word)], code) == ESCAPE,
        }
    }
}

impl Matcher for Parser {
    #[inline(always)]
    fn advance(&self, text: &[u8], lanes: &mut [Lane]) {
        for lane in lanes {
            let (word, rest) = (lane.word(text), lane.end - lane.position);
            let (mut code, mut size) = (u32::from(self.by_byte[usize::from(word as u8)]), 1);
            let pair = self.by_pair[usize::from(word as u16)];
            let hit = (pair != ESCAPE) & (rest >= 2);
            (code, size) = (select_unpredictable(hit, pair.into(), code), size + u32::from(hit));
            let long = usize::from(self.by_slot[slot(word)]);
            let ((bytes, mask), long_size) = (self.patterns[long], u32::from(self.sizes[long]));
            let hit = (word & mask == bytes) & (rest >= long_size);
            lane.code = select_unpredictable(hit, long as u32, code);
            lane.position += select_unpredictable(hit, long_size, size);
        }
    }
}
