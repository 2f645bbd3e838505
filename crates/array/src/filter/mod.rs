//! The tests that filters come down to, which encodings translate for their children.

mod evaluate;
mod like;
mod numbers;
mod range_set;

use arrow_array::{ArrayRef, UInt64Array};
use arrow_buffer::{BooleanBuffer, i256};

pub(crate) use evaluate::retain_decoded;
pub use like::Like;
pub use numbers::{float_key, retain_values};
pub use range_set::{Key, RangeSet};

/// A condition on one value. A null passes none.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The value's key is in a set. Integers and unscaled decimals are their own keys, booleans have 0 and 1, and
    /// floats their [`float_key`].
    Keys(RangeSet<i256>),
    /// The text or binary value is in a set, by byte order.
    Bytes(RangeSet<Vec<u8>>),
    /// The text matches a pattern.
    Like(Like),
    /// The value is an integer whose bit in this table is set.
    Table(BooleanBuffer),
}

impl Test {
    /// Whether it is plain that no value passes.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Keys(keys) => keys.is_empty(),
            Self::Bytes(values) => values.is_empty(),
            Self::Like(_) | Self::Table(_) => false,
        }
    }

    /// Whether a number or boolean with this key passes.
    pub fn passes_key(&self, key: i256) -> bool {
        match self {
            Self::Keys(keys) => keys.contains(&key),
            Self::Table(table) => key
                .to_i128()
                .and_then(|code| usize::try_from(code).ok())
                .is_some_and(|code| code < table.len() && table.value(code)),
            Self::Bytes(_) | Self::Like(_) => false,
        }
    }

    /// Whether a text or binary value passes.
    #[inline]
    pub fn passes_bytes(&self, value: &[u8]) -> bool {
        match self {
            Self::Bytes(values) => values.contains(value),
            Self::Like(like) => like.matches(value),
            Self::Keys(_) | Self::Table(_) => false,
        }
    }
}

/// Statistics of one column, one row per zone. A null or absent entry says nothing.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    /// At most each value that is neither null nor NaN.
    pub min: Option<ArrayRef>,
    /// At least each value that is neither null nor NaN.
    pub max: Option<ArrayRef>,
    /// The number of nulls.
    pub null_count: Option<UInt64Array>,
    /// The number of NaNs.
    pub nan_count: Option<UInt64Array>,
}
