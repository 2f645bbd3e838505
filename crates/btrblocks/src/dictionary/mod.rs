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
    product as u64 ^ (product >> 64) as u64
}

/// Where the search among `slots` slots starts. The top bits of the product spread nearby numbers with no collisions.
#[inline(always)]
fn first_slot(value: u64, slots: usize) -> usize {
    (mix(value) >> (slots as u64 - 1).leading_zeros()) as usize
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

/// The codes from the most frequent down, if renumbering these chunks that way makes them smaller.
pub(crate) fn frequency_order(chunks: &[Vec<u32>], distinct: usize, cx: Context) -> Option<Vec<u32>> {
    let (first, entropy_coded) = (chunks.first()?, cx.allows(Scheme::Pco));
    let sample = (0..first.len()).step_by((first.len() / 2048) | 1);
    let counts = match entropy_coded {
        true => count(chunks.iter().flatten().copied(), distinct),
        false => count(sample.clone().map(|row| first[row]), distinct),
    };
    let mut order: Vec<u32> = (0..distinct as u32).collect();
    order.sort_by_key(|&code| std::cmp::Reverse(counts[code as usize]));
    let pays = if entropy_coded {
        // Pco gives neighbouring codes one probability, unless it does better on the steps between rows.
        let places = places(&order);
        let steps = |code: &dyn Fn(usize) -> u32| -> usize {
            sample.clone().skip(1).map(|row| bits(code(row).abs_diff(code(row - 1)).into())).sum()
        };
        steps(&|row| places[first[row] as usize]) * 7 <= steps(&|row| first[row]) * 8
    } else {
        // The rare codes may be better off as patches. A sample says little about wide codes.
        let full = bits(distinct.saturating_sub(1) as u64);
        (0..full).take_while(|width| 8 << width <= sample.len()).any(|width| {
            let rare: usize = order[1 << width..].iter().map(|&code| counts[code as usize]).sum();
            rare * (18 + full) < sample.len() * (full - width)
        })
    };
    pays.then_some(order)
}

fn places(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&code, place)| places[code as usize] = place);
    places
}

/// Gives each code its place in `order`.
pub(crate) fn renumber(codes: &mut [u32], order: &[u32]) {
    let places = places(order);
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
