//! From run-time types to those that Pcodec takes.

use half::slice::HalfBitsSliceExt;
use pco::data_types::Number;

/// A number that aligned bytes can be viewed as.
pub(crate) trait Native: Number {
    fn view(bytes: &[u8]) -> &[Self];
    fn view_mut(bytes: &mut [u8]) -> &mut [Self];
}

macro_rules! natives {
    ($($native:ty),+) => {$(
        impl Native for $native {
            fn view(bytes: &[u8]) -> &[Self] {
                bytemuck::cast_slice(bytes)
            }

            fn view_mut(bytes: &mut [u8]) -> &mut [Self] {
                bytemuck::cast_slice_mut(bytes)
            }
        }
    )+};
}
natives!(u16, u32, u64, i16, i32, i64, f32, f64);

impl Native for half::f16 {
    fn view(bytes: &[u8]) -> &[Self] {
        u16::view(bytes).reinterpret_cast()
    }

    fn view_mut(bytes: &mut [u8]) -> &mut [Self] {
        u16::view_mut(bytes).reinterpret_cast_mut()
    }
}

/// Evaluates an expression with `T` as the type of a `PType`, or `other` for the 8-bit types.
macro_rules! match_number {
    ($ptype:expr, $T:ident => $body:expr, _ => $other:expr) => {{
        use vortical_dtype::PType::*;
        match_number!($ptype, $T, $body, $other;
            U16 u16, U32 u32, U64 u64, I16 i16, I32 i32, I64 i64, F16 half::f16, F32 f32, F64 f64)
    }};
    ($ptype:expr, $T:ident, $body:expr, $other:expr; $($name:ident $native:ty),+) => {
        match $ptype {
            $($name => {
                type $T = $native;
                $body
            })+
            U8 | I8 => $other,
        }
    };
}
pub(crate) use match_number;
