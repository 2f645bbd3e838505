//! Primitive number types.

use std::fmt;

use arrow_schema::DataType;
use vortical_error::{Result, corrupt};

/// A primitive number type. `ptype as i32` is its number in files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum PType {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

use PType::*;

impl PType {
    /// Every type, in the order of its number.
    pub const ALL: [Self; 11] = [U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64];

    /// The type with this number in a file.
    pub fn from_wire(number: i32) -> Result<Self> {
        Self::ALL.get(number as usize).copied().ok_or_else(|| corrupt!("unknown primitive type {number}"))
    }

    /// Bytes per value.
    pub const fn width(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// Whether this is an unsigned integer.
    pub const fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    /// Whether this is an integer of either kind.
    pub const fn is_integer(self) -> bool {
        !self.is_float()
    }

    /// Whether this is a float.
    pub const fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }

    /// The unsigned integer of the same width.
    pub const fn to_unsigned(self) -> Self {
        Self::ALL[self.width().ilog2() as usize]
    }

    /// The signed integer of the same width.
    pub const fn to_signed(self) -> Self {
        Self::ALL[I8 as usize + self.width().ilog2() as usize]
    }

    /// The narrowest unsigned integer that holds `max`.
    pub const fn unsigned_for(max: u64) -> Self {
        match max {
            0..=0xff => U8,
            0x100..=0xffff => U16,
            0x1_0000..=0xffff_ffff => U32,
            _ => U64,
        }
    }

    /// The same type in Arrow.
    pub const fn to_arrow(self) -> DataType {
        match self {
            U8 => DataType::UInt8,
            U16 => DataType::UInt16,
            U32 => DataType::UInt32,
            U64 => DataType::UInt64,
            I8 => DataType::Int8,
            I16 => DataType::Int16,
            I32 => DataType::Int32,
            I64 => DataType::Int64,
            F16 => DataType::Float16,
            F32 => DataType::Float32,
            F64 => DataType::Float64,
        }
    }

    /// The type of an Arrow integer or float.
    pub fn from_arrow(data_type: &DataType) -> Option<Self> {
        Self::ALL.into_iter().find(|ptype| ptype.to_arrow() == *data_type)
    }
}

impl fmt::Display for PType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
