//! Choosing the tokens.
//!
//! Each round parses a fresh sample, and then ranks the tokens and the pairs of neighbouring tokens by the bits that
//! they would save. The dictionary doubles for as long as the new half saves more than a wider code costs.

use std::cmp::Reverse;

use vortical_array::tokens::{Parsed, Strings, Token};

use crate::parse::{BYTES, Parser};

/// Larger dictionaries gain little, and spill from the cache of whoever reads them.
const MAX_CODE_BITS: u32 = 13;
/// Tokens take four rounds to grow to their full size.
const MIN_ROUNDS: u32 = 5;
/// What a token's entry in the offsets costs.
const OFFSET_BITS: f32 = 14.0;
/// The codes that each use of a token saves, as it would have to be spelt with two or more others.
const CODES_SAVED_BY_USE: f32 = 1.3;
/// New tokens also make longer ones possible, so they end up saving more than their counts promise.
const GROWTH_BONUS: f32 = 1.3;

/// How hard to look for tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Takes about as long as encoding the text.
    Quick,
    /// Takes five times as long and saves a few percent more, which pays for a dictionary that is reused.
    Thorough,
}

/// A token, or two tokens joined.
struct Candidate {
    saved_bits: f32,
    first: u16,
    second: Option<u16>,
}

/// Finds a good dictionary for `strings`.
pub(crate) fn train(strings: Strings, effort: Effort) -> Parser {
    let text_size = strings.text().len();
    // A sample's size in codes for each token, its limit in bytes, and the rounds that do not enlarge the dictionary.
    let (sampled_codes, sample_limit, refining_rounds) = match effort {
        Effort::Quick => (8.0, (text_size / 8).max(16 << 10), if text_size < 1 << 20 { 2 } else { 3 }),
        Effort::Thorough => (16.0, usize::MAX, 5),
    };
    let mut parser = Parser::new(std::iter::empty(), BYTES);
    let (mut code_bits, mut bytes_per_code, mut refined) = (8, 1.0, 0);
    for round in 0.. {
        let care = if refined == 0 { 1.0 } else { 1.5 };
        let size = (care * sampled_codes * (1 << code_bits) as f32 * bytes_per_code) as usize;
        let sample = strings.sample(size.min(sample_limit), round);
        let sample = sample.as_strings();
        if sample.is_empty() {
            break;
        }
        let parsed = Parsed::new(sample, &parser);
        bytes_per_code = sample.text().len() as f32 / parsed.codes.len() as f32;
        let scale = text_size as f32 / sample.text().len() as f32;
        let candidates = rank(&parser.tokens, &parsed, scale, code_bits.max(9));

        let second_half = candidates.iter().skip((1 << code_bits) - BYTES).take(1 << code_bits);
        let saved_bits: f32 = second_half.map(|candidate| candidate.saved_bits).sum();
        if round == 0 || code_bits < MAX_CODE_BITS && saved_bits * GROWTH_BONUS > parsed.codes.len() as f32 * scale {
            code_bits += 1;
        } else {
            refined += 1;
        }
        let token = |code: u16| parser.tokens[usize::from(code)];
        let tokens = candidates.iter().map(|&Candidate { first, second, .. }| match second {
            Some(second) => token(first).join(token(second), Token::MAX_SIZE),
            None => token(first),
        });
        parser = Parser::new(tokens, 1 << code_bits);
        if refined >= refining_rounds && round + 1 >= MIN_ROUNDS {
            break;
        }
    }
    parser
}

/// The candidates that pay for themselves in text `scale` times the size of what was `parsed`, the best first.
fn rank(tokens: &[Token], parsed: &Parsed, scale: f32, code_bits: u32) -> Vec<Candidate> {
    // Whatever is picked for its count in a sample was lucky, by about one occurrence.
    let luck = 1.0 - 1.0 / scale;
    let size = |code: u16| tokens[usize::from(code)].size();
    let candidate = |codes: f32, first, second: Option<u16>| {
        let cost = 8.0 * (size(first) + second.map_or(0, size)) as f32 + OFFSET_BITS;
        Candidate { saved_bits: codes * scale * code_bits as f32 - cost, first, second }
    };
    let uses = parsed.uses(tokens.len());
    let kept = (BYTES..tokens.len())
        .map(|code| candidate((uses[code] as f32 - luck / 2.0) * CODES_SAVED_BY_USE, code as u16, None));
    let pairs = parsed.pairs(&uses);
    let joined = pairs
        .iter()
        .filter(|&&([first, second], _)| size(first) + size(second) <= Token::MAX_SIZE)
        .map(|&([first, second], count)| candidate(count as f32 - luck, first, Some(second)));
    let mut candidates: Vec<_> = kept.chain(joined).filter(|candidate| candidate.saved_bits > 0.0).collect();
    // Positive floats are ordered like their bits.
    candidates.sort_by_key(|candidate| Reverse(candidate.saved_bits.to_bits()));
    candidates
}
