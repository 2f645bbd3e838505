//! Integers that rise or fall by a constant step, perhaps starting afresh now and then.

use vortical_array::{Node, plain};
use vortical_simd::dispatch;

use super::Numbers;
use crate::context::{Context, Scheme};
use crate::price::{BLOCK, NODE, PIECE_TOLL};
use crate::word::Word;

/// Consecutive arithmetic progressions that cover an array.
pub(super) struct Progressions {
    /// The length and step of each.
    pieces: Vec<(usize, i64)>,
}

impl Progressions {
    /// Gives up early unless the pieces are long.
    pub fn find<T: Word>(numbers: Numbers<T>, cx: Context) -> Option<Self> {
        let several = cx.allows(Scheme::Chunked);
        let limit =
            if several { (numbers.values.len() / (2 * BLOCK)).max(numbers.values.len().min(1024) / 64) + 1 } else { 1 };
        let (mut rest, mut pieces) = (numbers.values, Vec::new());
        while let [first, others @ ..] = rest {
            if pieces.len() == limit {
                return None;
            }
            let number = |value: T| i128::from((value ^ numbers.zero()).to_bits());
            let step = others.first().map_or(0, |&second| number(second) - number(*first));
            let mut len = equal_steps(rest, T::from_bits(step as u64));
            // Readers need the distance covered to fit the signed type, and some refuse to count an unsigned one down.
            let distance = number(rest[len - 1]) - number(*first);
            let fits = distance.unsigned_abs() >> (8 * size_of::<T>() - 1) == 0;
            if !fits || distance != step * (len as i128 - 1) || (step < 0 && numbers.ptype.is_unsigned()) {
                len = 1;
            }
            let step = if len == 1 { 0 } else { step as i64 };
            if step == 0 && !cx.allows(Scheme::Constant) {
                return None;
            }
            pieces.push((len, step));
            rest = &rest[len..];
        }
        Some(Self { pieces })
    }

    pub fn is_single(&self) -> bool {
        self.pieces.len() == 1
    }

    pub fn price(&self) -> usize {
        self.pieces.len() * (NODE + PIECE_TOLL)
    }

    pub fn write<T: Word>(&self, numbers: Numbers<T>) -> Node {
        let mut start = 0;
        let pieces = self.pieces.iter().map(|&(len, step)| {
            let base =
                i128::from((numbers.values[start] ^ numbers.zero()).to_bits()) - i128::from(numbers.zero().to_bits());
            let node = match step {
                // DuckDB's `=` finds only the first row of a sequence that stands still.
                0 => plain::constant::node(&numbers.scalar(numbers.values[start]), &numbers.ptype.into()),
                _ => vortical_sequence::node(base, step.into(), numbers.ptype),
            };
            start += len;
            (len, node)
        });
        let mut pieces: Vec<_> = pieces.collect();
        if self.is_single() { pieces.remove(0).1 } else { plain::chunked::node(pieces) }
    }
}

pub(super) fn is_constant<T: Word>(values: &[T]) -> bool {
    equal_steps(values, T::default()) == values.len()
}

/// How many leading values each follow the one before by `step`, wrapping. The first always counts.
fn equal_steps<T: Word>(values: &[T], step: T) -> usize {
    let differs = |(&before, &value): (&T, &T)| T::from_bits(value.to_bits().wrapping_sub(before.to_bits())) != step;
    let mut len = 1;
    dispatch!(while let Some(window) = values.get(len - 1..len + 64) {
        if window[..64].iter().zip(&window[1..]).fold(false, |any, pair| any | differs(pair)) {
            break;
        }
        len += 64;
    });
    len + values[len - 1..].iter().zip(&values[len..]).take_while(|&pair| !differs(pair)).count()
}
