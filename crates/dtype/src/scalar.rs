//! Single values and their protobuf form.

use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};
use prost::Message;
use vortical_error::{Result, corrupt, ensure, unsupported};

use crate::{DType, Kind, PType};

/// One value, without its type. An extension's value is that of its storage.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// A null of any type.
    Null,
    /// A bool.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// The bits of an `f16`.
    F16(u16),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// The unscaled integer of a decimal.
    Decimal(i256),
    /// Text or bytes.
    Bytes(Vec<u8>),
    /// A list's elements, a struct's fields, or a map's entries as two-element lists.
    List(Vec<Scalar>),
}

impl Scalar {
    /// Parses a `ScalarValue` protobuf, and checks that it is a value of `dtype`.
    pub fn decode(bytes: &[u8], dtype: &DType) -> Result<Self> {
        Value::parse(bytes)?.into_scalar(dtype)
    }

    /// The low 64 bits of the integer in a `ScalarValue` protobuf, whatever its sign.
    pub fn integer_bits(bytes: &[u8]) -> Result<u64> {
        match Value::parse(bytes)?.choice {
            Some(Choice::Int(value)) => Ok(value as u64),
            Some(Choice::UInt(value)) => Ok(value),
            _ => Err(corrupt!("a scalar is not an integer")),
        }
    }

    /// Serializes a value of `dtype` to a `ScalarValue` protobuf.
    pub fn encode(&self, dtype: &DType) -> Vec<u8> {
        self.to_value(dtype).encode_to_vec()
    }

    /// Whether other readers accept this value in a constant or a statistic. They are stricter there than in arrays.
    pub fn is_portable(&self, dtype: &DType) -> bool {
        const SECONDS_PER_DAY: i64 = 86_400;
        // The years -9999 to 9999, less the widest zone offset.
        const SECONDS: std::ops::Range<i64> = -377_705_023_201..253_402_207_200;
        let seconds = |value: i64, unit| match unit {
            TimeUnit::Second => value,
            TimeUnit::Millisecond => value.div_euclid(1_000),
            TimeUnit::Microsecond => value.div_euclid(1_000_000),
            TimeUnit::Nanosecond => value.div_euclid(1_000_000_000),
        };
        match (self, &dtype.kind) {
            (Self::Decimal(value), Kind::Decimal { precision, .. }) => {
                let limit = i256::from_i128(10).wrapping_pow((*precision).into());
                -limit < *value && *value < limit
            }
            (&Self::Int(value), Kind::Extension(extension)) => match extension.temporal_type() {
                Some(DataType::Time32(unit) | DataType::Time64(unit)) => {
                    (0..SECONDS_PER_DAY).contains(&seconds(value, unit))
                }
                Some(DataType::Timestamp(unit, _)) => SECONDS.contains(&seconds(value, unit)),
                _ => true,
            },
            (Self::List(items), _) => items.iter().zip(item_types(dtype)).all(|(item, dtype)| item.is_portable(&dtype)),
            _ => true,
        }
    }

    fn to_value(&self, dtype: &DType) -> Value {
        let choice = match (self, &dtype.storage().kind) {
            (Self::Null, _) => Choice::Null(0),
            (Self::Bool(value), _) => Choice::Bool(*value),
            (Self::Int(value), _) => Choice::Int(*value),
            (Self::UInt(value), _) => Choice::UInt(*value),
            (Self::F16(bits), _) => Choice::F16((*bits).into()),
            (Self::F32(value), _) => Choice::F32(*value),
            (Self::F64(value), _) => Choice::F64(*value),
            (Self::Decimal(value), Kind::Decimal { precision: ..=38, .. }) => {
                Choice::Bytes(value.as_i128().to_le_bytes().into())
            }
            (Self::Decimal(value), _) => Choice::Bytes(value.to_le_bytes().into()),
            (Self::Bytes(text), Kind::Utf8) => Choice::Text(text.clone()),
            (Self::Bytes(bytes), _) => Choice::Bytes(bytes.clone()),
            (Self::List(items), _) => {
                let items = items.iter().zip(item_types(dtype)).map(|(item, dtype)| item.to_value(&dtype));
                Choice::List(List { items: items.collect() })
            }
        };
        Value { choice: Some(choice) }
    }
}

/// The type of each item in a [`Scalar::List`] of `dtype`.
fn item_types(dtype: &DType) -> Box<dyn Iterator<Item = DType> + '_> {
    match &dtype.storage().kind {
        Kind::Struct(fields) => Box::new(fields.iter().map(|field| field.dtype.clone())),
        Kind::List(element) | Kind::FixedSizeList(element, _) => Box::new(std::iter::repeat((**element).clone())),
        Kind::Map(map) => Box::new(std::iter::repeat(map.entry())),
        _ => Box::new(std::iter::empty()),
    }
}

#[derive(Message)]
struct Value {
    #[prost(oneof = "Choice", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11")]
    choice: Option<Choice>,
}

#[derive(prost::Oneof)]
enum Choice {
    #[prost(int32, tag = 1)]
    Null(i32),
    #[prost(bool, tag = 2)]
    Bool(bool),
    #[prost(sint64, tag = 3)]
    Int(i64),
    #[prost(uint64, tag = 4)]
    UInt(u64),
    #[prost(float, tag = 5)]
    F32(f32),
    #[prost(double, tag = 6)]
    F64(f64),
    #[prost(bytes = "vec", tag = 7)]
    Text(Vec<u8>),
    #[prost(bytes = "vec", tag = 8)]
    Bytes(Vec<u8>),
    #[prost(message, tag = 9)]
    List(List),
    #[prost(uint64, tag = 10)]
    F16(u64),
    #[prost(message, tag = 11)]
    Variant(()),
}

#[derive(Message)]
struct List {
    #[prost(message, repeated)]
    items: Vec<Value>,
}

impl Value {
    fn parse(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).map_err(|error| corrupt!("a scalar is damaged: {error}"))
    }

    fn into_scalar(self, dtype: &DType) -> Result<Scalar> {
        let mismatch = || corrupt!("a scalar is not a value of type {dtype}");
        Ok(match (self.choice.ok_or_else(mismatch)?, &dtype.storage().kind) {
            (Choice::Null(_), _) if dtype.nullable => Scalar::Null,
            (Choice::Bool(value), Kind::Bool) => Scalar::Bool(value),
            (Choice::F32(value), Kind::Primitive(PType::F32)) => Scalar::F32(value),
            (Choice::F64(value), Kind::Primitive(PType::F64)) => Scalar::F64(value),
            (Choice::F16(bits) | Choice::UInt(bits), Kind::Primitive(PType::F16)) => {
                Scalar::F16(bits.try_into().map_err(|_| mismatch())?)
            }
            (Choice::Int(value), Kind::Primitive(ptype)) => integer(value.into(), *ptype).ok_or_else(mismatch)?,
            (Choice::UInt(value), Kind::Primitive(ptype)) => integer(value.into(), *ptype).ok_or_else(mismatch)?,
            (Choice::Bytes(bytes), Kind::Decimal { precision, .. }) => {
                decimal(&bytes, *precision).ok_or_else(mismatch)?
            }
            (Choice::Text(bytes) | Choice::Bytes(bytes), kind) => match kind {
                Kind::Utf8 if str::from_utf8(&bytes).is_ok() => Scalar::Bytes(bytes),
                Kind::FixedSizeBinary(width) if bytes.len() == *width as usize => Scalar::Bytes(bytes),
                Kind::Binary => Scalar::Bytes(bytes),
                _ => return Err(mismatch()),
            },
            (Choice::List(List { items }), kind) => {
                let expected = match kind {
                    Kind::Struct(fields) => fields.len(),
                    Kind::FixedSizeList(_, size) => *size as usize,
                    Kind::List(_) | Kind::Map(_) => items.len(),
                    _ => return Err(mismatch()),
                };
                ensure!(items.len() == expected, "a scalar of type {dtype} has {} items", items.len());
                let items = items.into_iter().zip(item_types(dtype)).map(|(item, dtype)| item.into_scalar(&dtype));
                Scalar::List(items.collect::<Result<_>>()?)
            }
            (Choice::Variant(()), Kind::Variant) => return Err(unsupported!("a constant variant cannot be read")),
            _ => return Err(mismatch()),
        })
    }
}

fn integer(value: i128, ptype: PType) -> Option<Scalar> {
    let bits = 8 * ptype.width();
    if ptype.is_signed() {
        matches!(value >> (bits - 1), 0 | -1).then_some(Scalar::Int(value as i64))
    } else {
        (ptype.is_unsigned() && value >> bits == 0).then_some(Scalar::UInt(value as u64))
    }
}

fn decimal(bytes: &[u8], precision: u8) -> Option<Scalar> {
    let mut wide = [if *bytes.last()? < 0x80 { 0 } else { 0xff }; 32];
    wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
    let value = i256::from_le_bytes(wide);
    (precision > 38 || value.to_i128().is_some()).then_some(Scalar::Decimal(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_their_wire_forms_and_survive_arrow() {
        let bytes = DType::new(Kind::FixedSizeList(DType::from(PType::U8).into(), 2), true);
        let cases: [(Scalar, DType, &[u8]); 7] = [
            (Scalar::Null, bytes.clone(), &[0x08, 0]),
            (Scalar::Bool(false), DType::new(Kind::Bool, false), &[0x10, 0]),
            (Scalar::Int(-7), PType::I8.into(), &[0x18, 0x0d]),
            (Scalar::F32(1.0), PType::F32.into(), &[0x2d, 0, 0, 0x80, 0x3f]),
            (Scalar::F16(0x3c00), PType::F16.into(), &[0x50, 0x80, 0x78]),
            (Scalar::Bytes("aa".into()), DType::new(Kind::Utf8, false), &[0x3a, 2, 0x61, 0x61]),
            (
                Scalar::List(vec![Scalar::UInt(0), Scalar::UInt(1)]),
                bytes,
                &[0x4a, 8, 0x0a, 2, 0x20, 0, 0x0a, 2, 0x20, 1],
            ),
        ];
        for (value, dtype, wire) in cases {
            assert_eq!(value.encode(&dtype), wire);
            assert_eq!(Scalar::decode(wire, &dtype).unwrap(), value);
            assert_eq!(Scalar::from_array(&value.to_array(&dtype).unwrap(), 0).unwrap(), value);
        }
    }

    #[test]
    fn other_forms_are_normalised_and_wrong_values_refused() {
        let decode = |wire: &[u8], kind| Scalar::decode(wire, &DType::new(kind, false)).ok();
        assert_eq!(decode(&[0x20, 0x7f], Kind::Primitive(PType::I8)), Some(Scalar::Int(127)));
        assert_eq!(decode(&[0x20, 0x80, 0x78], Kind::Primitive(PType::F16)), Some(Scalar::F16(0x3c00)));
        assert_eq!(
            decode(&[0x42, 1, 0xff], Kind::Decimal { precision: 5, scale: 2 }),
            Some(Scalar::Decimal(i256::MINUS_ONE))
        );
        assert_eq!(decode(&[0x20, 0x80, 1], Kind::Primitive(PType::I8)), None);
        assert_eq!(decode(&[0x18, 1], Kind::Primitive(PType::U64)), None);
        assert_eq!(decode(&[0x42, 1, 0xff], Kind::Utf8), None);
        assert_eq!((decode(&[0x08, 0], Kind::Bool), decode(&[], Kind::Bool)), (None, None));
    }

    #[test]
    fn a_null_of_a_huge_type_is_not_built() {
        let huge = DType::new(Kind::FixedSizeList(DType::from(PType::U64).into(), 1 << 30), true);
        assert!(Scalar::Null.to_array(&huge).is_err());
    }
}
