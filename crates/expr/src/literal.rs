//! Constants in filters.

use std::fmt::{self, Display};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_buffer::i256;
use arrow_schema::DataType;
use vortical_error::{Result, invalid};

use crate::Number;
use crate::domain::{Domain, flatten, keys};
use crate::parse::excerpt;
use crate::temporal::Measure;

/// A value without a column type. It is compared by value with whichever column it meets.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// Every comparison with it is unknown.
    Null,
    /// Counts as 0 or 1 among numbers.
    Bool(bool),
    /// An integer or decimal of any size.
    Number(Number),
    /// A float, which may be infinite or NaN.
    Float(f64),
    /// Text, or the spelling of a value of the column's type.
    Text(String),
    /// A binary value or a UUID.
    Bytes(Vec<u8>),
    /// A date or timestamp, in nanoseconds since 1970 began in UTC.
    Timestamp(i128),
    /// A time of day, in nanoseconds since midnight.
    Time(i128),
    /// A length of time, in nanoseconds.
    Duration(i128),
}

impl Literal {
    /// One row of an Arrow array.
    pub fn from_array(array: &dyn Array, row: usize) -> Result<Self> {
        if row >= array.len() {
            return Err(invalid!("there is no row {row} in an array of {} rows", array.len()));
        }
        let no_order = || invalid!("{} values cannot be compared", array.data_type());
        let domain = Domain::of(array.data_type()).ok_or_else(no_order)?;
        let value = flatten(&array.slice(row, 1))?;
        let key = || keys(&value).map(|keys| keys[0]).ok_or_else(no_order);
        let cast = |target| arrow_cast::cast(&value, target);
        Ok(match domain {
            Domain::Null => Self::Null,
            _ if value.is_null(0) => Self::Null,
            Domain::Bool => value.as_boolean().value(0).into(),
            Domain::Exact { scale } => Self::Number(Number::from_decimal(key()?, scale)),
            Domain::Float { .. } => cast(&DataType::Float64)?.as_primitive::<Float64Type>().value(0).into(),
            Domain::Temporal { measure, tick_nanos } => Self::temporal(measure, key()?.as_i128() * tick_nanos),
            Domain::Text => cast(&DataType::Utf8View)?.as_string_view().value(0).into(),
            Domain::Binary => cast(&DataType::BinaryView)?.as_binary_view().value(0).into(),
        })
    }

    fn temporal(measure: Measure, nanos: i128) -> Self {
        match measure {
            Measure::Instant => Self::Timestamp(nanos),
            Measure::TimeOfDay => Self::Time(nanos),
            Measure::Duration => Self::Duration(nanos),
        }
    }
}

/// How errors name it.
impl Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => write!(f, "NULL"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(value) => write!(f, "the number {}", excerpt(value).replace('"', "")),
            Self::Float(value) => write!(f, "the number {value:?}"),
            Self::Text(text) => write!(f, "the text {}", excerpt(text)),
            Self::Bytes(_) => write!(f, "a binary value"),
            Self::Timestamp(_) => write!(f, "a date or timestamp"),
            Self::Time(_) => write!(f, "a time of day"),
            Self::Duration(_) => write!(f, "a duration"),
        }
    }
}

macro_rules! conversions {
    ($($($source:ty),+ => $convert:expr;)*) => {$($(
        impl From<$source> for Literal {
            fn from(value: $source) -> Self {
                $convert(value.into())
            }
        }
    )+)*};
}

conversions! {
    bool => Literal::Bool;
    i8, i16, i32, i64, i128, u8, u16, u32, u64 => |value| Literal::Number(Number::from_decimal(i256::from_i128(value), 0));
    Number => Literal::Number;
    f32, f64 => Literal::Float;
    &str, String, &String => Literal::Text;
    &[u8], Vec<u8> => Literal::Bytes;
}

impl<T: Into<Literal>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Two hexadecimal digits for each byte.
pub(crate) fn hex(digits: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    digits.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8)).collect()
}

pub(crate) fn uuid(text: &str) -> Option<Vec<u8>> {
    hex(&text.trim_matches(['{', '}']).replace('-', "")).filter(|bytes| bytes.len() == 16)
}

/// The bytes of text in which `\xHH` stands for any byte.
pub(crate) fn blob(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.strip_prefix('x')?.split_at_checked(2)?;
        bytes.extend(hex(digits)?.into_iter().chain(rest.bytes()));
    }
    Some(bytes)
}
