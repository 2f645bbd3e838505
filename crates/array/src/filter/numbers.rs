//! Tests on decoded numbers. Every primitive is tested as the unsigned integer of its bits.

use arrow_buffer::{BooleanBuffer, i256};
use vortical_buffer::Mask;
use vortical_dtype::PType;
use vortical_simd::{Unsigned, retain_within, test_word};

use crate::{Integer, RangeSet, Test, match_word};

/// Up to this many ranges are each tested in a vector pass; more are searched.
const MOST_PASSES: usize = 6;
/// Ranges that lie this close together are looked up in a bitmap, which stays in the CPU's cache.
const MOST_BITMAP_BITS: u64 = 1 << 20;

/// The key of a float with these bits and this width in bytes: its rank in the IEEE 754 total order, with +0.0 at
/// 0 and -0.0 at -1. Given a key, the function returns the bits, sign-extended.
#[inline]
pub fn float_key(bits: u64, width: usize) -> i64 {
    let unused = 64 - 8 * width as u32;
    let signed = (bits << unused) as i64 >> unused;
    signed ^ (signed >> 63 & i64::MAX >> unused)
}

/// A test prepared for one type of number.
pub(super) enum NumberTest<'a> {
    /// Ascending inclusive ranges of bits. The last may wrap around.
    Bits {
        width: usize,
        ranges: Vec<(u64, u64)>,
    },
    /// One bit for each value from `low` on. The last is clear, and stands for all other values.
    Bitmap {
        width: usize,
        low: u64,
        bits: Mask,
    },
    Table {
        ptype: PType,
        table: &'a BooleanBuffer,
    },
    Decimal {
        width: usize,
        test: &'a Test,
    },
}

impl<'a> NumberTest<'a> {
    /// `ptype` is `None` for decimals of `width` bytes.
    pub(super) fn new(test: &'a Test, ptype: Option<PType>, width: usize) -> Self {
        match (test, ptype) {
            (Test::Keys(keys), Some(ptype)) => Self::of_ranges(width, bit_ranges(keys, ptype)),
            (Test::Table(table), Some(ptype)) => Self::Table { ptype, table },
            (_, Some(_)) => Self::Bits { width, ranges: Vec::new() },
            (_, None) => Self::Decimal { width, test },
        }
    }

    fn of_ranges(width: usize, ranges: Vec<(u64, u64)>) -> Self {
        match *ranges {
            [(low, _), .., (last, high)]
                if ranges.len() > MOST_PASSES && last <= high && high - low < MOST_BITMAP_BITS =>
            {
                let mut bits = Mask::new((high - low) as usize + 2, false);
                ranges
                    .iter()
                    .for_each(|range| bits.set_range((range.0 - low) as usize..(range.1 - low) as usize + 1, true));
                Self::Bitmap { width, low, bits }
            }
            _ => Self::Bits { width, ranges },
        }
    }

    /// Clears the bits of the values, given as aligned bytes, that fail.
    pub(super) fn retain(&self, values: &[u8], words: &mut [u64]) {
        match *self {
            Self::Bits { width, ref ranges } => match_word!(width, T => {
                let values: &[T] = bytemuck::cast_slice(values);
                if ranges.len() <= MOST_PASSES {
                    return retain_within(values, ranges, words);
                }
                retain_each(values, words, |value| {
                    let after = ranges.partition_point(|range| range.0 <= value.to_bits());
                    let (low, high) = ranges[after.checked_sub(1).unwrap_or(ranges.len() - 1)];
                    value.is_within(low, high)
                })
            }),
            Self::Bitmap { width, low, ref bits } => match_word!(width, T => {
                let (last, bits) = (bits.len() as u64 - 1, bits.words());
                retain_each(bytemuck::cast_slice(values), words, |value: T| {
                    let place = value.to_bits().wrapping_sub(low).min(last);
                    bits[place as usize / 64] >> (place % 64) & 1 == 1
                })
            }),
            Self::Table { ptype, table } => match_word!(ptype.width(), T => {
                let limit = table.len().min((T::MAX >> u8::from(ptype.is_signed())).to_bits().saturating_add(1) as usize);
                retain_each(bytemuck::cast_slice(values), words, |code: T| (code as usize) < limit && table.value(code as usize))
            }),
            Self::Decimal { width: 16, test } => {
                retain_each(bytemuck::cast_slice(values), words, |value| test.passes_key(i256::from_i128(value)))
            }
            Self::Decimal { test, .. } => {
                retain_each(values.as_chunks().0, words, |value| test.passes_key(i256::from_le_bytes(value)))
            }
        }
    }
}

fn retain_each<T: Copy>(values: &[T], words: &mut [u64], passes: impl Fn(T) -> bool) {
    for (word, values) in words.iter_mut().zip(values.chunks(64)).filter(|(word, _)| **word != 0) {
        *word &= test_word(values, &passes);
    }
}

fn bit_ranges(keys: &RangeSet<i256>, ptype: PType) -> Vec<(u64, u64)> {
    let all_bits = u64::MAX >> (64 - 8 * ptype.width());
    let highest = if ptype.is_unsigned() { all_bits } else { all_bits >> 1 };
    let mut ranges: Vec<_> = keys.inclusive(0, highest.into()).map(|(low, high)| (low as u64, high as u64)).collect();
    if !ptype.is_unsigned() {
        let float_bits = |key: i128| float_key(key as u64, ptype.width()) as u64 & all_bits;
        ranges.extend(keys.inclusive(-1 - i128::from(highest), -1).map(|(low, high)| {
            // Negative floats grow in magnitude as their bits grow.
            if ptype.is_float() {
                (float_bits(high), float_bits(low))
            } else {
                (low as u64 & all_bits, high as u64 & all_bits)
            }
        }));
        ranges.sort_unstable();
    }
    // Joining the ranges at both ends makes `!=`, and a signed range across zero, one pass.
    if let [(0, first_high), .., (_, last_high)] = &mut *ranges
        && *last_high == all_bits
    {
        *last_high = *first_high;
        ranges.remove(0);
    }
    ranges
}

/// Clears the bits, 64 to a word, of the values that fail `test`. `values` are the aligned bytes of `ptype`s.
pub fn retain_values(test: &Test, ptype: PType, values: &[u8], words: &mut [u64]) {
    NumberTest::new(test, Some(ptype), ptype.width()).retain(values, words);
}
