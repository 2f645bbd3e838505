//! SQL's `LIKE`.

use memchr::memmem::Finder;
use vortical_error::{Result, invalid};

/// A compiled pattern: `%` stands for any characters and `_` for one.
#[derive(Clone, Debug)]
pub struct Like {
    /// What lies between the `%`s; at least one.
    pieces: Vec<Piece>,
    negated: bool,
}

/// Literals with one arbitrary character between each two.
#[derive(Clone, Debug)]
struct Piece {
    literals: Vec<Vec<u8>>,
    first: Finder<'static>,
}

impl PartialEq for Like {
    fn eq(&self, other: &Self) -> bool {
        self.negated == other.negated
            && self.pieces.iter().map(|p| &p.literals).eq(other.pieces.iter().map(|p| &p.literals))
    }
}

impl Like {
    /// Compiles a pattern, in which `escape` makes the next character literal.
    pub fn new(pattern: &str, escape: Option<char>) -> Result<Self> {
        let (mut pieces, mut literals, mut literal) = (Vec::new(), Vec::new(), String::new());
        let mut characters = pattern.chars();
        loop {
            match characters.next() {
                next if next.is_some() && next == escape => {
                    literal.push(
                        characters
                            .next()
                            .ok_or_else(|| invalid!("the LIKE pattern {pattern:?} ends in its escape character"))?,
                    );
                }
                Some('_') => literals.push(std::mem::take(&mut literal).into_bytes()),
                next @ (Some('%') | None) => {
                    literals.push(std::mem::take(&mut literal).into_bytes());
                    let first = Finder::new(&literals[0]).into_owned();
                    pieces.push(Piece { literals: std::mem::take(&mut literals), first });
                    if next.is_none() {
                        return Ok(Self { pieces, negated: false });
                    }
                }
                Some(character) => literal.push(character),
            }
        }
    }

    /// `NOT LIKE`, or `LIKE` again.
    pub fn negate(self) -> Self {
        Self { negated: !self.negated, ..self }
    }

    /// Whether this is `NOT LIKE`.
    pub fn is_negated(&self) -> bool {
        self.negated
    }

    /// The bytes before the pattern's first wildcard.
    pub fn prefix(&self) -> &[u8] {
        &self.pieces[0].literals[0]
    }

    /// The longest run of bytes that every match holds.
    pub fn longest_literal(&self) -> &[u8] {
        self.pieces
            .iter()
            .flat_map(|piece| &piece.literals)
            .max_by_key(|literal| literal.len())
            .map_or(&[], Vec::as_slice)
    }

    /// The same test as a set, if the pattern is a literal or a literal followed by `%`.
    pub fn to_set(&self) -> Option<super::RangeSet<Vec<u8>>> {
        let only_prefix =
            self.pieces[0].literals.len() == 1 && self.pieces[1..].iter().all(|piece| piece.literals == [b""]);
        let set = only_prefix.then(|| match self.pieces.len() {
            1 => super::RangeSet::from_points([self.prefix().to_vec()]),
            _ => self.prefixed(),
        })?;
        Some(if self.negated { set.complement() } else { set })
    }

    /// The values that start with [`prefix`](Self::prefix).
    pub fn prefixed(&self) -> super::RangeSet<Vec<u8>> {
        // UTF-8 has no byte 0xff, so the last one can always be raised.
        let end = self.prefix().split_last().map(|(last, rest)| [rest, &[last + 1]].concat());
        super::RangeSet::from_ranges([(self.prefix().to_vec(), end)])
    }

    /// Whether some UTF-8 text passes.
    pub fn matches(&self, text: &[u8]) -> bool {
        let matched = || match &*self.pieces {
            [first, middle @ .., last] => {
                let between = last.strip_end(first.strip_start(text)?)?;
                middle.iter().try_fold(between, |rest, piece| piece.strip_through(rest)).map(|_| ())
            }
            pieces => pieces.first()?.strip_start(text)?.is_empty().then_some(()),
        };
        matched().is_some() != self.negated
    }
}

fn starts_character(byte: &u8) -> bool {
    *byte as i8 >= -0x40
}

impl Piece {
    fn strip_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.literals[1..].iter().try_fold(text.strip_prefix(&*self.literals[0])?, |rest, literal| {
            let rest = rest.get(1..)?;
            rest[rest.iter().position(starts_character).unwrap_or(rest.len())..].strip_prefix(&**literal)
        })
    }

    fn strip_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (last, others) = self.literals.split_last()?;
        others.iter().try_rfold(text.strip_suffix(&**last)?, |rest, literal| {
            rest[..rest.iter().rposition(starts_character)?].strip_suffix(&**literal)
        })
    }

    /// What follows the earliest match.
    fn strip_through<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.first.find(text)?..];
            if text.first().is_none_or(starts_character)
                && let Some(rest) = self.strip_start(text)
            {
                return Some(rest);
            }
            text = text.get(1..)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_like(pattern: &[char], text: &[char]) -> bool {
        match (pattern, text) {
            ([], _) => text.is_empty(),
            (['%', rest @ ..], _) => (0..=text.len()).any(|skip| plain_like(rest, &text[skip..])),
            ([wanted, rest @ ..], [found, text @ ..]) => (*wanted == '_' || wanted == found) && plain_like(rest, text),
            _ => false,
        }
    }

    fn words(alphabet: &[char], longest: u32) -> Vec<Vec<char>> {
        let base = alphabet.len();
        let word = |len, number: usize| (0..len).map(|place| alphabet[number / base.pow(place) % base]).collect();
        (0..=longest).flat_map(|len| (0..base.pow(len)).map(move |number| word(len, number))).collect()
    }

    #[test]
    fn every_short_pattern_agrees_with_backtracking() {
        for pattern in words(&['a', '🦀', '%', '_'], 5) {
            let like = Like::new(&String::from_iter(&pattern), None).unwrap();
            for text in words(&['a', '🦀'], 4) {
                let (bytes, expected) = (String::from_iter(&text).into_bytes(), plain_like(&pattern, &text));
                assert_eq!(like.matches(&bytes), expected, "{text:?} LIKE {pattern:?}");
                assert!(like.to_set().is_none_or(|set| set.contains(&bytes) == expected));
            }
        }
    }

    #[test]
    fn an_escape_makes_the_next_character_literal() {
        let like = Like::new("50!%", Some('!')).unwrap();
        assert!(like.matches(b"50%") && !like.matches(b"500"));
        assert!(Like::new("50!", Some('!')).is_err());
    }
}
