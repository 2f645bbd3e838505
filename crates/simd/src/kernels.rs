//! Loops that several crates need.

use crate::dispatch;

/// The least and greatest value, or `None` for no values.
pub fn min_max<T: Copy + Ord>(values: &[T]) -> Option<(T, T)> {
    let first = *values.first()?;
    Some(dispatch!({
        let (mut min, mut max) = (first, first);
        for &value in values {
            min = min.min(value);
            max = max.max(value);
        }
        (min, max)
    }))
}

/// One bit for each of up to 64 values, least significant first, set where `test` holds. Call it inside
/// [`dispatch!`].
#[inline(always)]
pub fn test_word<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    // The fixed length lets the compiler unroll and vectorise the usual case.
    if let Some(values) = values.first_chunk::<64>() {
        for (flag, &value) in flags.iter_mut().zip(values) {
            *flag = u8::from(test(value)).wrapping_neg();
        }
    } else {
        for (flag, &value) in flags.iter_mut().zip(values) {
            *flag = u8::from(test(value)).wrapping_neg();
        }
    }
    pack_bits(&flags)
}

/// The top bit of each byte, least significant first.
#[inline(always)]
pub fn pack_bits(flags: &[u8; 64]) -> u64 {
    let mut word = 0;
    for (index, group) in flags.as_chunks::<16>().0.iter().enumerate() {
        word |= u64::from(top_bits(group)) << (16 * index);
    }
    word
}

/// [`pack_bits`] for 16 bytes.
#[inline(always)]
pub fn top_bits(group: &[u8; 16]) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE2, and the unaligned load reads exactly the 16 bytes of `group`.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        _mm_movemask_epi8(_mm_loadu_si128(group.as_ptr().cast())) as u16
    }
    #[cfg(not(target_arch = "x86_64"))]
    portable_top_bits(group)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn portable_top_bits(group: &[u8; 16]) -> u16 {
    // The product lines the eight top bits up in its highest byte.
    let gather = |half: u64| ((half & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u16;
    let both = u128::from_le_bytes(*group);
    gather(both as u64) | gather((both >> 64) as u64) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_agree_with_plain_loops_at_every_level() {
        let values: Vec<i32> = (0..64).map(|i| (i * 7919) % 101 - 50).collect();
        crate::for_each_level(|| {
            for len in 0..=64 {
                let values = &values[..len];
                let expected = values.iter().enumerate().map(|(bit, &value)| u64::from(value < 3) << bit).sum();
                assert_eq!(dispatch!(test_word(values, |value| value < 3)), expected);
                assert_eq!(min_max(values), values.iter().copied().min().zip(values.iter().copied().max()));
            }
        });
    }

    #[test]
    fn the_portable_form_finds_every_pattern() {
        for pattern in 0..=u16::MAX {
            let group = std::array::from_fn(|bit| if pattern >> bit & 1 == 1 { 0x80 } else { 0x7f });
            assert_eq!((portable_top_bits(&group), top_bits(&group)), (pattern, pattern));
        }
    }
}
