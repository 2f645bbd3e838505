//! Finding distinct values, and compressing codes into them.

mod bytes;
mod shared;
mod words;

use arrow_buffer::{BooleanBuffer, NullBuffer};
use vortical_array::Child;
use vortical_dtype::PType;

pub(crate) use self::bytes::{ByteTable, Limit};
pub(crate) use self::shared::SharedDictionary;
pub(crate) use self::words::WordTable;
use crate::context::{Context, Scheme};
use crate::integer;
use crate::number::{NumberPlan, Numbers};
use crate::price::bits;

/// A slot of a hash table that holds no code.
const EMPTY: u32 = u32::MAX;

/// The slots for so many codes. A collision is a mispredicted branch, so tables that fit the cache are kept nearly empty.
fn slot_count(codes: usize) -> usize {
    (codes * 16).min(1 << 13).max(codes * 3).max(64).next_power_of_two()
}

#[inline(always)]
fn mix(value: u64) -> u64 {
    let product = u128::from(value) * 0x9E37_79B9_7F4A_7C15;
    (product as u64 ^ (product >> 64) as u64).rotate_left(20)
}

/// How often each code occurs.
pub(crate) fn count(codes: impl Iterator<Item = u32>, distinct: usize) -> Vec<usize> {
    let mut counts = vec![0; distinct];
    codes.for_each(|code| counts[code as usize] += 1);
    counts
}

/// The distinct values of a population, judged by how many its sample has once and twice (the Chao1 estimator).
pub(crate) fn estimate_distinct(codes: &[u32], distinct: usize) -> usize {
    let counts = count(codes.iter().copied(), distinct);
    let seen = |times| counts.iter().filter(|&&count| count == times).count();
    distinct + seen(1) * seen(1).saturating_sub(1) / (2 * (seen(2) + 1))
}

/// The codes from the most frequent down, if the rare ones would then be better off as patches.
pub(crate) fn frequency_order(codes: &[u32], distinct: usize) -> Option<Vec<u32>> {
    let sample = codes.iter().copied().step_by((codes.len() / 2048) | 1);
    let sampled = sample.len();
    let counts = count(sample, distinct);
    let mut order: Vec<u32> = (0..distinct as u32).collect();
    order.sort_by_key(|&code| std::cmp::Reverse(counts[code as usize]));
    let full = bits(distinct.saturating_sub(1) as u64);
    let pays = |width: usize| {
        let rare: usize = order[1 << width..].iter().map(|&code| counts[code as usize]).sum();
        rare * (20 + full) < sampled * (full - width)
    };
    // A sample says little about wider codes.
    (0..full).take_while(|width| 8 << width <= sampled).any(pays).then_some(order)
}

/// Gives each code its place in `order`.
pub(crate) fn renumber(codes: &mut [u32], order: &[u32]) {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&code, place)| places[code as usize] = place);
    codes.iter_mut().for_each(|code| *code = places[*code as usize]);
}

/// The nulls among a dictionary's values. Null is a value like any other, so that codes need no validity.
pub(crate) fn nulls(distinct: usize, null: Option<u32>) -> Option<NullBuffer> {
    null.map(|null| NullBuffer::new(BooleanBuffer::collect_bool(distinct, |code| code != null as usize)))
}

pub(crate) fn compress_codes(codes: &[u32], distinct: usize, cx: Context) -> Child {
    let ptype = PType::unsigned_for(distinct.saturating_sub(1) as u64);
    integer::convert(Numbers::new(codes, PType::U32, None), ptype, &mut NumberPlan::default(), codes_context(cx))
}

fn codes_context(cx: Context) -> Context {
    cx.without(&[Scheme::Dict])
}

/// Distinct values have no repeats to look for.
pub(crate) fn values_context(cx: Context) -> Context {
    cx.without(&[Scheme::Dict, Scheme::Rle, Scheme::RunEnd, Scheme::Sparse])
}
