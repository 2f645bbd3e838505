//! What the values of an Arrow type are, for the purpose of comparing them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::i256;
use arrow_schema::DataType;
use vortical_array::float_key;
use vortical_error::Result;

use crate::temporal::{self, Measure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    Null,
    Bool,
    /// Integers and decimals.
    Exact {
        scale: i8,
    },
    /// The width is in bytes.
    Float {
        width: usize,
    },
    Temporal {
        measure: Measure,
        tick_nanos: i128,
    },
    Text,
    Binary,
}

impl Domain {
    /// `None` for types without an order, such as lists.
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match value_type(data_type) {
            Null => Self::Null,
            Boolean => Self::Bool,
            Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
                Self::Exact { scale: *scale }
            }
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            other if other.is_integer() => Self::Exact { scale: 0 },
            other if other.is_floating() => Self::Float { width: other.primitive_width()? },
            other => temporal::ticks(other).map(|(measure, tick_nanos)| Self::Temporal { measure, tick_nanos })?,
        })
    }
}

/// The type inside dictionaries and runs.
pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

/// The same values without dictionaries and runs.
pub(crate) fn flatten(array: &dyn Array) -> Result<ArrayRef> {
    Ok(arrow_cast::cast(array, value_type(array.data_type()))?)
}

/// The key of each row of a flat boolean or primitive array, as [`Test::Keys`](vortical_array::Test) defines it.
pub(crate) fn keys(array: &dyn Array) -> Option<Vec<i256>> {
    if let Some(booleans) = array.as_boolean_opt() {
        return Some(booleans.values().iter().map(|value| i256::from_i128(value.into())).collect());
    }
    let (kind, data) = (array.data_type(), array.to_data());
    let width = kind.primitive_width()?;
    let values = data.buffers()[0][data.offset() * width..].chunks_exact(width).take(data.len());
    let (signed, float) = (!kind.is_unsigned_integer(), kind.is_floating());
    let key = |value: &[u8]| {
        let mut bytes = [if signed && value[width - 1] >= 0x80 { 0xff } else { 0 }; 32];
        bytes[..width].copy_from_slice(value);
        let integer = i256::from_le_bytes(bytes);
        if float { float_key(integer.as_i128() as u64, width).into() } else { integer }
    };
    Some(values.map(key).collect())
}

/// The key of infinity among floats of `width` bytes. Those above it, and below its mirror image, are NaNs.
pub(crate) fn infinity_key(width: usize) -> i256 {
    i256::from_i128(match width {
        2 => half::f16::INFINITY.to_bits().into(),
        4 => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits().into(),
    })
}
