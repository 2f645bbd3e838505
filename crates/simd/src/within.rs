//! Range tests on unsigned integers, which is what most filters come down to.

use crate::test_word;

/// One of the four unsigned integer types.
pub trait Unsigned: Copy + private::Sealed {
    /// Whether the value is from `low` to `high`, wrapping around if `high` is the lower.
    fn is_within(self, low: u64, high: u64) -> bool;
}

mod private {
    pub trait Sealed {}
}

macro_rules! unsigned {
    ($($T:ty),+) => {$(
        impl private::Sealed for $T {}

        impl Unsigned for $T {
            #[inline(always)]
            fn is_within(self, low: u64, high: u64) -> bool {
                self.wrapping_sub(low as Self) <= high.wrapping_sub(low) as Self
            }
        }
    )+};
}
unsigned!(u8, u16, u32, u64);

/// Clears the bit, 64 to a word, of each value that is [within](Unsigned::is_within) none of the `ranges`.
pub fn retain_within<T: Unsigned>(values: &[T], ranges: &[(u64, u64)], words: &mut [u64]) {
    // Compilers turn comparisons of wide lanes into bits at a third of the speed of doing it by hand.
    #[cfg(target_arch = "x86_64")]
    if crate::level() >= crate::Level::Avx2 {
        // SAFETY: the level says that the CPU has AVX2.
        return unsafe { avx2::retain_within(values, ranges, words) };
    }
    retain_with(values, ranges, words, plain_word);
}

#[inline(always)]
fn plain_word<T: Unsigned>(values: &[T], low: u64, high: u64) -> u64 {
    test_word(values, |value| value.is_within(low, high))
}

#[inline(always)]
fn retain_with<T>(values: &[T], ranges: &[(u64, u64)], words: &mut [u64], word: impl Fn(&[T], u64, u64) -> u64) {
    for (selected, values) in words.iter_mut().zip(values.chunks(64)) {
        if *selected != 0 {
            let mut passing = 0;
            for &(low, high) in ranges {
                passing |= word(values, low, high);
            }
            *selected &= passing;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Unsigned, plain_word, retain_with};

    #[target_feature(enable = "avx2")]
    pub(super) fn retain_within<T: Unsigned>(values: &[T], ranges: &[(u64, u64)], words: &mut [u64]) {
        retain_with(values, ranges, words, |values, low, high| match values.first_chunk() {
            Some(values) if size_of::<T>() >= 4 => word(values, low, high),
            _ => plain_word(values, low, high),
        });
    }

    /// For lanes of 32 or 64 bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn word<T: Unsigned>(values: &[T; 64], low: u64, high: u64) -> u64 {
        // AVX2 compares signed lanes only, so both sides have their top bit flipped.
        let (top, lanes) = (1 << (8 * size_of::<T>() - 1), 32 / size_of::<T>());
        let splat =
            |bits: u64| if lanes == 8 { _mm256_set1_epi32(bits as i32) } else { _mm256_set1_epi64x(bits as i64) };
        let (start, span, mut outside) = (splat(low ^ top), splat(high.wrapping_sub(low) ^ top), 0);
        for first in (0..64).step_by(lanes) {
            // SAFETY: the slice is 32 bytes of integers, and the load needs no alignment.
            let vector = unsafe { _mm256_loadu_si256(values[first..first + lanes].as_ptr().cast()) };
            let bits = match lanes {
                8 => _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_sub_epi32(vector, start), span))),
                _ => _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(_mm256_sub_epi64(vector, start), span))),
            };
            outside |= u64::from(bits as u32) << first;
        }
        !outside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Unsigned>(narrow: fn(u64) -> T) {
        let bits: Vec<u64> = (0..150u64).map(|i| i.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(i as u32)).collect();
        let values: Vec<T> = bits.iter().copied().map(narrow).collect();
        for ranges in bits.windows(3).map(|ends| [(ends[0], ends[1]), (ends[2], ends[2])]) {
            let mut words = [u64::MAX; 3];
            retain_within(&values, &ranges, &mut words);
            for (row, value) in values.iter().enumerate() {
                assert_eq!(
                    words[row / 64] >> (row % 64) & 1 == 1,
                    ranges.iter().any(|&(low, high)| value.is_within(low, high))
                );
            }
        }
    }

    #[test]
    fn every_width_and_level_agrees_with_single_comparisons() {
        crate::for_each_level(|| {
            check(|bits| bits as u8);
            check(|bits| bits as u16);
            check(|bits| bits as u32);
            check(|bits| bits);
        });
    }
}
