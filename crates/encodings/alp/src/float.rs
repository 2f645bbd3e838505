//! The arithmetic of ALP. Every step is rounded in the float's own precision, exactly as other readers do it.

use std::ops::Mul;

use bytemuck::Pod;
use vortical_array::{Integer, ROUNDER};

/// A value is stored as the integer nearest to `value * 10^e / 10^f`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exponents {
    /// At most 10 for `f32` and 18 for `f64`.
    pub e: u8,
    /// Has the same limits.
    pub f: u8,
}

/// `f32` or `f64`.
pub trait Float: Pod + Mul<Output = Self> + Send + Sync {
    /// The signed integer of the same width.
    type Int: Integer;
    /// The unsigned integer of the same width.
    type Bits: Integer;
    /// `10^k` for each exponent.
    const POWERS: &'static [Self];
    /// The float nearest to `10^-k` for each exponent.
    const INVERSES: &'static [Self];

    /// The nearest float.
    fn from_int(int: Self::Int) -> Self;

    /// An integer near this float, that integer as a float, and whether those two are the same number.
    fn round_to_int(self) -> (Self::Int, Self, bool);
}

impl Float for f32 {
    type Int = i32;
    type Bits = u32;
    const POWERS: &[Self] = &[1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
    const INVERSES: &[Self] = &[1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10];

    #[inline(always)]
    fn from_int(int: i32) -> Self {
        int as Self
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn round_to_int(self) -> (i32, Self, bool) {
        const ROUNDER: f32 = (3 << 22) as f32;
        let rounded = self + ROUNDER - ROUNDER;
        let fits = rounded.abs() < i32::MAX as f32;
        // SAFETY: the float is finite and below 2^31 in magnitude. A saturating `as` would not vectorise.
        let int = unsafe { if fits { rounded } else { 0.0 }.to_int_unchecked() };
        (int, int as f32, fits)
    }
}

impl Float for f64 {
    type Int = i64;
    type Bits = u64;
    const POWERS: &[Self] =
        &[1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];
    const INVERSES: &[Self] = &[
        1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16,
        1e-17, 1e-18,
    ];

    #[inline(always)]
    fn from_int(int: i64) -> Self {
        int as Self
    }

    /// Gives up from 2^51, where an integer would save next to nothing, because AVX2 cannot convert there.
    #[inline(always)]
    fn round_to_int(self) -> (i64, Self, bool) {
        let sum = self + ROUNDER;
        let rounded = sum - ROUNDER;
        (sum.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64, rounded, rounded.abs() < ROUNDER / 3.0)
    }
}

/// The factors of a pair of exponents.
#[derive(Clone, Copy)]
pub(crate) struct Scale<F> {
    to_int: [F; 2],
    pub(crate) to_float: [F; 2],
}

impl<F: Float> Scale<F> {
    pub(crate) fn new(exponents: Exponents) -> Self {
        let (e, f) = (usize::from(exponents.e), usize::from(exponents.f));
        Self { to_int: [F::POWERS[e], F::INVERSES[f]], to_float: [F::POWERS[f], F::INVERSES[e]] }
    }

    /// The value of an integer that has been converted to a float.
    #[inline(always)]
    pub(crate) fn decode(self, whole: F) -> F {
        whole * self.to_float[0] * self.to_float[1]
    }

    /// A value's integer, and whether that decodes to the same bits.
    #[inline(always)]
    pub(crate) fn encode(self, value: F) -> (F::Int, bool) {
        let (int, whole, exact) = (value * self.to_int[0] * self.to_int[1]).round_to_int();
        (int, exact & (bits(self.decode(whole)) == bits(value)))
    }
}

#[inline(always)]
pub(crate) fn bits<F: Float>(value: F) -> F::Bits {
    bytemuck::cast(value)
}
