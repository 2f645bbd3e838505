//! From 64-bit integers to floats, as ALP needs, in the same pass that decodes the integers.

use vortical_error::Result;
use vortical_simd::dispatch;

use crate::{Array, Rows};

/// Adding this rounds a float below 2^51 to an integer, and leaves that integer in the low bits of the sum.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// Adds `addend` to a signed integer, wrapping, and multiplies the nearest float by each factor in turn.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// What is added first.
    pub addend: u64,
    /// Each product is rounded.
    pub factors: [f64; 2],
}

impl Scaling {
    /// The bits of an integer's float.
    #[inline(always)]
    pub fn any(self, integer: u64) -> u64 {
        (integer.wrapping_add(self.addend) as i64 as f64 * self.factors[0] * self.factors[1]).to_bits()
    }

    /// [`any`](Self::any) with a conversion that AVX2 has, for integers that are [small](Self::is_small_up_to).
    #[inline(always)]
    pub fn small(self, integer: u64) -> u64 {
        ((f64::from_bits(self.rounded(integer)) - ROUNDER) * self.factors[0] * self.factors[1]).to_bits()
    }

    /// Whether [`small`](Self::small) is right for every integer from zero to `greatest`.
    pub fn is_small_up_to(self, greatest: u64) -> bool {
        greatest >> 52 == 0 && (self.stray_bits(0) | self.stray_bits(greatest)) < 1 << 52
    }

    #[inline(always)]
    fn rounded(self, integer: u64) -> u64 {
        integer.wrapping_add(self.addend.wrapping_add(ROUNDER.to_bits()))
    }

    /// Below 2^52 if the integer is small.
    #[inline(always)]
    fn stray_bits(self, integer: u64) -> u64 {
        self.rounded(integer) ^ ROUNDER.to_bits()
    }
}

/// Decodes each block, then converts it while it is in L1.
pub(crate) fn fill_in_two_passes(array: &Array, rows: Rows, scaling: Scaling, out: &mut [u64]) -> Result<()> {
    let mut small = true;
    for (rows, place) in rows.blocks() {
        let out = &mut out[place];
        if small {
            array.fill(rows, out)?;
            small = dispatch!(convert_small(scaling, out));
        }
        if !small {
            array.fill(rows, out)?;
            dispatch!(out.iter_mut().for_each(|value| *value = scaling.any(*value)));
        }
    }
    Ok(())
}

/// Converts in place, and returns whether all were small.
#[inline(always)]
fn convert_small(scaling: Scaling, values: &mut [u64]) -> bool {
    let mut stray = 0;
    for value in values {
        stray |= scaling.stray_bits(*value);
        *value = scaling.small(*value);
    }
    stray < 1 << 52
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_conversion_is_used_exactly_where_it_is_right() {
        let edge = 1i64 << 51;
        for addend in [i64::MIN, -edge - 1, -edge, -5, 0, edge - 8, edge - 7, i64::MAX] {
            for greatest in [0, 7, (1 << 52) - 1, u64::MAX] {
                let scaling = Scaling { addend: addend as u64, factors: [1e3, 1e-5] };
                let small = addend >= -edge && i128::from(addend) + i128::from(greatest) < edge.into();
                assert_eq!(scaling.is_small_up_to(greatest), small, "{addend} + {greatest}");
                assert!(!small || [0, greatest].iter().all(|&value| scaling.small(value) == scaling.any(value)));
            }
        }
    }
}
