//! `vortex.constant` and `vortex.null`: one value in every row.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use vortical_buffer::{Bytes, Mask, PoolVec, charge};
use vortical_dtype::{DType, Kind, Scalar};
use vortical_error::{Result, corrupt, unsupported};

use super::{chunked, fixed_size_list, list, structs};
use crate::{Array, Decoder, Node, NodeReader, Rows, Test, Validity, assemble, gather, match_width, text, value_width};

/// The array id.
pub const ID: &str = "vortex.constant";
pub(super) const NULL_ID: &str = "vortex.null";

/// A node whose rows are all `value`.
pub fn node(value: &Scalar, dtype: &DType) -> Node {
    Node::new(ID).with_buffer(Bytes::from_vec(value.encode(dtype)))
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    array(Scalar::decode(node.buffer(0)?.all()?, node.dtype)?, node.dtype, node.len)
}

pub(super) fn open_null(node: NodeReader) -> Result<Array> {
    if node.dtype.nullable { array(Scalar::Null, node.dtype, node.len) } else { Err(node.wrong_dtype()) }
}

/// `len` rows of a `value` that has `dtype`.
pub fn array(value: Scalar, dtype: &DType, len: usize) -> Result<Array> {
    let number = |bytes: &[u8]| {
        let mut number = [0; 32];
        number[..bytes.len()].copy_from_slice(bytes);
        Value::Number(number)
    };
    let value = match (value, &dtype.storage().kind) {
        (Scalar::Null, _) => Value::Null,
        (Scalar::Bool(value), _) => Value::Bool(value),
        (Scalar::Int(value), _) => number(&value.to_le_bytes()),
        (Scalar::UInt(value), _) => number(&value.to_le_bytes()),
        (Scalar::F16(bits), _) => number(&bits.to_le_bytes()),
        (Scalar::F32(value), _) => number(&value.to_le_bytes()),
        (Scalar::F64(value), _) => number(&value.to_le_bytes()),
        (Scalar::Decimal(value), _) => number(&value.to_le_bytes()),
        (Scalar::Bytes(bytes), _) => Value::Bytes(bytes),
        (Scalar::List(values), Kind::Struct(fields)) if values.len() == fields.len() => {
            let fields = values.into_iter().zip(fields.iter()).map(|(value, field)| array(value, &field.dtype, len));
            return Ok(structs::array(dtype.clone(), len, fields.collect::<Result<_>>()?, Validity::default()));
        }
        (Scalar::List(values), kind) => Value::List(one_list(values, kind, dtype)?),
    };
    Ok(Array::new(dtype.clone(), len, Constant { value, dtype: dtype.clone() }))
}

fn one_list(values: Vec<Scalar>, kind: &Kind, dtype: &DType) -> Result<Array> {
    let element = match kind {
        Kind::List(element) | Kind::FixedSizeList(element, _) => DType::clone(element),
        Kind::Map(map) => map.entry(),
        _ => return Err(unsupported!("a constant of {dtype} cannot be read")),
    };
    let count = values.len();
    let elements = values.into_iter().enumerate().map(|(row, value)| Ok((row, array(value, &element, 1)?)));
    let elements = chunked::array(element.clone(), count, elements.collect::<Result<_>>()?);
    let index = |value| array(Scalar::UInt(value as u64), &vortical_dtype::PType::U64.into(), 1);
    Ok(match kind {
        Kind::FixedSizeList(..) => fixed_size_list::array(dtype.clone(), 1, elements, count, Validity::default()),
        _ => list::view_array(dtype.clone(), elements, index(0)?, index(count)?, Validity::default()),
    })
}

#[derive(Clone)]
enum Value {
    Null,
    Bool(bool),
    /// Little-endian, so any narrower width is a prefix.
    Number([u8; 32]),
    Bytes(Vec<u8>),
    /// An array of one row.
    List(Array),
}

#[derive(Clone)]
struct Constant {
    value: Value,
    dtype: DType,
}

/// Arrays of this many rows are worth sharing, and small enough to keep.
const SHARED_ROWS: RangeInclusive<usize> = 4096..=1 << 17;
const SHARED_ARRAYS: usize = 4;

/// The batches of a constant column are all alike, so each thread shares its last few arrays instead of writing more.
fn shared(value: &[u8], rows: usize, target: &DataType, build: impl FnOnce() -> Result<ArrayRef>) -> Result<ArrayRef> {
    thread_local!(static RECENT: RefCell<Vec<(Vec<u8>, ArrayRef)>> = const { RefCell::new(Vec::new()) });
    if !SHARED_ROWS.contains(&rows)
        || value.len() > 256
        || !(target.is_primitive() || *target == text::view_type(target))
    {
        return build();
    }
    let fits =
        |(known, array): &&(Vec<u8>, ArrayRef)| known == value && array.data_type() == target && array.len() >= rows;
    if let Some(array) = RECENT.with_borrow(|recent| recent.iter().find(fits).map(|(_, array)| array.slice(0, rows))) {
        return Ok(array);
    }
    let array = build()?;
    RECENT.with_borrow_mut(|recent| {
        recent.truncate(SHARED_ARRAYS - 1);
        recent.insert(0, (value.to_vec(), array.clone()));
    });
    Ok(array)
}

impl Decoder for Constant {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        charge(rows.len() / 8, 1)?;
        Ok(matches!(self.value, Value::Null).then(|| NullBuffer::new_null(rows.len())))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let number = match &self.value {
            Value::Number(number) => number,
            Value::Null => &[0; 32],
            _ => return Err(corrupt!("a constant is not of {}", self.dtype)),
        };
        match_width!(out.len() / rows.len(), T => {
            let (out, value) = (bytemuck::cast_slice_mut::<_, T>(out), bytemuck::pod_read_unaligned(&number[..size_of::<T>()]));
            vortical_simd::dispatch!(out.fill(value));
        });
        Ok(())
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let repeat = |one: ArrayRef| gather(&one, &PoolVec::filled(rows.len(), 0)?, None, target);
        Ok(Some(match (&self.value, value_width(&self.dtype)) {
            (Value::Null, None) => assemble::null_array(target, rows.len())?,
            (Value::Number(number), Some(width)) if target.primitive_width() == Some(width) => {
                shared(number, rows.len(), target, || {
                    let mut values = PoolVec::new(rows.len() * width)?;
                    self.fill(rows, &mut values)?;
                    assemble::primitive(values.freeze(), None, target)
                })?
            }
            (Value::Null | Value::Number(_), _) => return Ok(None),
            (Value::Bool(true), _) => Arc::new(BooleanArray::from(BooleanBuffer::new_set(rows.len()))),
            (Value::Bool(false), _) => Arc::new(BooleanArray::from(BooleanBuffer::new_unset(rows.len()))),
            (Value::Bytes(bytes), _) => shared(bytes, rows.len(), target, || {
                repeat(text::from_slices(&[bytes], None, &text::view_type(target))?)
            })?,
            (Value::List(list), _) => repeat(list.read(list.all(), assemble::value_type(target))?)?,
        }))
    }

    fn retain(&self, _: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let mut first = Mask::new(1, true);
        Array::new(self.dtype.clone(), 1, self.clone()).retain_decoded(0, test, &mut first)?;
        if !first.any() {
            mask.clear();
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float64Array, Int64Array, StringViewArray};
    use vortical_dtype::PType;

    use super::*;

    #[test]
    fn only_equal_constants_share_an_array() {
        for (value, rows) in [(0, 5000), (0, 4500), (0, 6000), (7, 5000), (0, 5000)] {
            let (word, float) = (value.to_string(), f64::from_bits(value as u64));
            let cases: [(_, DType, ArrayRef); 3] = [
                (Scalar::Int(value), PType::I64.into(), Arc::new(Int64Array::from(vec![value; rows]))),
                (Scalar::F64(float), PType::F64.into(), Arc::new(Float64Array::from(vec![float; rows]))),
                (
                    Scalar::Bytes(word.clone().into()),
                    DType::new(Kind::Utf8, false),
                    Arc::new(StringViewArray::from(vec![word; rows])),
                ),
            ];
            for (scalar, dtype, expected) in cases {
                crate::check::assert_decodes(&array(scalar, &dtype, rows).unwrap(), &expected);
            }
        }
    }
}
