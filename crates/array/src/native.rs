//! From run-time types to Rust types.

use arrow_buffer::ArrowNativeType;
use bytemuck::Pod;
use vortical_dtype::{DType, Kind, PType};

/// The bytes per value that [`Decoder::fill`](crate::Decoder::fill) writes, or `None` if the dtype has no fixed
/// width. Decimals take 16 bytes up to 38 digits and 32 above.
#[inline]
pub fn value_width(dtype: &DType) -> Option<usize> {
    match dtype.storage().kind {
        Kind::Primitive(ptype) => Some(ptype.width()),
        Kind::Decimal { precision, .. } => Some(if precision <= 38 { 16 } else { 32 }),
        _ => None,
    }
}

/// The least and greatest value of an integer type.
#[inline]
pub fn integer_range(ptype: PType) -> (i128, i128) {
    let count = 1 << (8 * ptype.width());
    if ptype.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

/// One of the eight integer types.
pub trait Integer: Pod + Ord + ArrowNativeType + Into<i128> {
    /// Its run-time name.
    const PTYPE: PType;

    /// The value extended to 64 bits, by its sign if it has one.
    fn to_bits(self) -> u64;

    /// The low bits of `bits`.
    fn from_bits(bits: u64) -> Self;
}

macro_rules! integers {
    ($($native:ty: $ptype:ident),+) => {$(
        impl Integer for $native {
            const PTYPE: PType = PType::$ptype;

            #[inline(always)]
            fn to_bits(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )+};
}
integers!(u8: U8, u16: U16, u32: U32, u64: U64, i8: I8, i16: I16, i32: I32, i64: I64);

#[doc(hidden)]
#[macro_export]
macro_rules! match_types {
    ($value:expr, $T:ident => $body:expr, $($pattern:pat => $native:ty),+) => {
        match $value {
            $($pattern => {
                type $T = $native;
                $body
            })+
        }
    };
}

/// Evaluates an expression with `T` as the [`Integer`] of a `PType`. A float type gives the integer of its bits.
#[macro_export]
macro_rules! match_integer {
    ($ptype:expr, $T:ident => $body:expr) => {{
        use $crate::PType as P;
        $crate::match_types!($ptype, $T => $body, P::U8 => u8, P::U16 | P::F16 => u16, P::U32 | P::F32 => u32,
            P::U64 | P::F64 => u64, P::I8 => i8, P::I16 => i16, P::I32 => i32, P::I64 => i64)
    }};
}

/// Evaluates an expression with `T` as the unsigned integer of a primitive's width in bytes.
#[macro_export]
macro_rules! match_word {
    ($width:expr, $T:ident => $body:expr) => {
        $crate::match_types!($width, $T => $body, 1 => u8, 2 => u16, 4 => u32, _ => u64)
    };
}

/// Evaluates an expression with `T` as some `Pod` of a [`value_width`], for code that only moves values.
#[macro_export]
macro_rules! match_width {
    ($width:expr, $T:ident => $body:expr) => {
        $crate::match_types!($width, $T => $body, 1 => u8, 2 => u16, 4 => u32, 8 => u64, 16 => u128, _ => [u128; 2])
    };
}
