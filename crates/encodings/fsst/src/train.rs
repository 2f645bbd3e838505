//! Choosing the symbols: each round parses a sample, and keeps the symbols and pairs of them that cover the most.

use std::cmp::Reverse;

use vortical_array::tokens::{Parsed, Strings, Token};

use crate::MAX_SYMBOL_SIZE;
use crate::parse::{ESCAPED, Parser};

/// The sample of each round, in sixteenths of the largest.
const SAMPLES: [usize; 5] = [2, 4, 6, 10, 16];
/// What a symbol adds to the table.
pub(crate) const SYMBOL_BYTES: usize = MAX_SYMBOL_SIZE + 1;

/// Finds good symbols for `strings`, looking at no more than `sample_limit` bytes in each round.
pub(crate) fn train(strings: Strings, sample_limit: usize) -> Parser {
    let mut parser = Parser::new(std::iter::empty());
    for (round, share) in SAMPLES.into_iter().enumerate() {
        let sample = strings.sample(sample_limit * share / 16, round as u32);
        let sample = sample.as_strings();
        let parsed = Parsed::new(sample, &parser);
        let uses = parsed.uses(usize::from(ESCAPED) + 256);
        let token = |code: u16| match code.checked_sub(ESCAPED) {
            Some(byte) => Token::byte(byte as u8),
            None => parser.symbols[usize::from(code)],
        };
        let pairs = parsed.pairs(&uses);
        let used = (0..).zip(&uses).filter(|&(_, &uses)| uses > 0).map(|(code, &uses)| (token(code), uses));
        let joined = pairs.iter().map(|&([first, second], count)| (token(first), token(second), count));
        let joined = joined
            .filter(|(first, ..)| first.size() < MAX_SYMBOL_SIZE)
            .map(|(first, second, count)| (first.join(second, MAX_SYMBOL_SIZE), count));

        let scale = strings.text().len() as f32 / sample.text().len() as f32;
        let mut candidates: Vec<_> = used
            .chain(joined)
            .filter(|&(symbol, count)| count as f32 * scale * (symbol.size() - 1).max(1) as f32 > SYMBOL_BYTES as f32)
            // A byte without a symbol costs double, whatever becomes of the longer symbols that hold it now.
            .map(|(symbol, count)| (count as usize * if symbol.size() == 1 { 3 } else { symbol.size() }, symbol))
            .collect();
        candidates.sort_by_key(|&(gain, _)| Reverse(gain));
        parser = Parser::new(candidates.into_iter().map(|(_, symbol)| symbol));
    }
    parser
}
