//! Scalars to and from Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, FixedSizeListArray, ListArray, MapArray,
    StructArray, make_array, new_null_array,
};
use arrow_buffer::{MutableBuffer, NullBuffer, OffsetBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use vortical_error::{Result, invalid, unsupported};

use crate::{DType, Scalar};

/// A null of a fixed-size list takes two bytes in a file and any amount in memory.
const MAX_ARRAY_BYTES: u64 = 1 << 28;

impl Scalar {
    /// One row of [`DType::to_arrow`].
    pub fn to_array(&self, dtype: &DType) -> Result<ArrayRef> {
        Self::array_of([self], dtype)
    }

    /// An array of [`DType::to_arrow`] with a row for each of these values of `dtype`.
    pub fn array_of<'a>(rows: impl IntoIterator<Item = &'a Scalar>, dtype: &DType) -> Result<ArrayRef> {
        build(&rows.into_iter().collect::<Vec<_>>(), &dtype.to_arrow(), &mut { MAX_ARRAY_BYTES })
    }

    /// The value in a row of an array of a number, temporal, bool, string, binary, struct or plain list type.
    pub fn from_array(array: &dyn Array, row: usize) -> Result<Self> {
        use DataType::*;
        if row >= array.len() {
            return Err(invalid!("row {row} is past the end of {} rows", array.len()));
        }
        let list = |items: &dyn Array| {
            (0..items.len()).map(|item| Self::from_array(items, item)).collect::<Result<_>>().map(Self::List)
        };
        Ok(match array.data_type() {
            Null => Self::Null,
            _ if array.is_null(row) => Self::Null,
            Boolean => Self::Bool(array.as_boolean().value(row)),
            Utf8 => Self::Bytes(array.as_string::<i32>().value(row).into()),
            LargeUtf8 => Self::Bytes(array.as_string::<i64>().value(row).into()),
            Utf8View => Self::Bytes(array.as_string_view().value(row).into()),
            Binary => Self::Bytes(array.as_binary::<i32>().value(row).into()),
            LargeBinary => Self::Bytes(array.as_binary::<i64>().value(row).into()),
            BinaryView => Self::Bytes(array.as_binary_view().value(row).into()),
            FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().value(row).into()),
            List(_) => list(&array.as_list::<i32>().value(row))?,
            LargeList(_) => list(&array.as_list::<i64>().value(row))?,
            FixedSizeList(..) => list(&array.as_fixed_size_list().value(row))?,
            Map(..) => list(&array.as_map().value(row))?,
            Struct(_) => {
                let fields = array.as_struct().columns().iter().map(|field| Self::from_array(field, row));
                Self::List(fields.collect::<Result<_>>()?)
            }
            data_type => {
                let width = data_type.primitive_width().filter(|_| !matches!(data_type, Interval(_)));
                let width = width.ok_or_else(|| unsupported!("the Arrow type {data_type} has no scalar form"))?;
                let data = array.to_data();
                Self::from_le_bytes(&data.buffers()[0][(data.offset() + row) * width..][..width], data_type)
            }
        })
    }

    fn from_le_bytes(bytes: &[u8], data_type: &DataType) -> Self {
        let negative = !data_type.is_unsigned_integer() && bytes[bytes.len() - 1] >= 0x80;
        let mut wide = [if negative { 0xff } else { 0 }; 32];
        wide[..bytes.len()].copy_from_slice(bytes);
        let wide = i256::from_le_bytes(wide);
        let bits = wide.as_i128() as u64;
        match data_type {
            DataType::Float16 => Self::F16(bits as u16),
            DataType::Float32 => Self::F32(f32::from_bits(bits as u32)),
            DataType::Float64 => Self::F64(f64::from_bits(bits)),
            _ if data_type.is_unsigned_integer() => Self::UInt(bits),
            _ if data_type.is_decimal() => Self::Decimal(wide),
            _ => Self::Int(bits as i64),
        }
    }

    /// A number in little-endian order, of which any type takes as many bytes as it is wide.
    fn to_le_bytes(&self) -> [u8; 32] {
        let bits = match *self {
            Self::Decimal(value) => return value.to_le_bytes(),
            Self::Int(value) => value as u64,
            Self::UInt(value) => value,
            Self::F16(bits) => bits.into(),
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits(),
            _ => 0,
        };
        i256::from_parts(bits.into(), 0).to_le_bytes()
    }

    fn items(&self) -> &[Scalar] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// An item of a struct or fixed-size list; null where the whole is.
    fn item(&self, index: usize) -> &Scalar {
        self.items().get(index).unwrap_or(&Self::Null)
    }

    fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

fn build(rows: &[&Scalar], data_type: &DataType, budget: &mut u64) -> Result<ArrayRef> {
    let mut charge = |row_bytes: usize| {
        let left = budget.checked_sub((rows.len() as u64).saturating_mul(row_bytes as u64));
        left.map(|left| *budget = left).ok_or_else(|| unsupported!("a scalar needs over {MAX_ARRAY_BYTES} bytes"))
    };
    charge(data_type.primitive_width().unwrap_or(16))?;
    let nulls: NullBuffer = rows.iter().map(|row| !matches!(row, Scalar::Null)).collect();
    let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
    let binary = || rows.iter().map(|row| row.bytes()).collect::<BinaryViewArray>();
    Ok(match data_type {
        DataType::Null => new_null_array(data_type, rows.len()),
        DataType::Boolean => {
            Arc::new(BooleanArray::new(rows.iter().map(|row| matches!(row, Scalar::Bool(true))).collect(), nulls))
        }
        DataType::BinaryView => Arc::new(binary()),
        DataType::Utf8View => Arc::new(binary().to_string_view()?),
        &DataType::FixedSizeBinary(width) => {
            charge(width as usize)?;
            // A UUID's value is a list of bytes.
            let bytes = |row: &Scalar| match row {
                Scalar::List(items) => Some(items.iter().map(|byte| byte.to_le_bytes()[0]).collect()),
                _ => row.bytes().map(Vec::from),
            };
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(rows.iter().map(|row| bytes(row)), width)?)
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().enumerate().map(|(index, field)| {
                build(&rows.iter().map(|row| row.item(index)).collect::<Vec<_>>(), field.data_type(), budget)
            });
            let columns = columns.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, rows.len())?)
        }
        DataType::FixedSizeList(item, size) => {
            charge(*size as usize * size_of::<&Scalar>())?;
            let items: Vec<_> = rows.iter().flat_map(|row| (0..*size as usize).map(|index| row.item(index))).collect();
            let items = build(&items, item.data_type(), budget)?;
            Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, rows.len())?)
        }
        DataType::List(item) | DataType::Map(item, _) => {
            let items = build(&rows.iter().flat_map(|row| row.items()).collect::<Vec<_>>(), item.data_type(), budget)?;
            let offsets = OffsetBuffer::from_lengths(rows.iter().map(|row| row.items().len()));
            match *data_type {
                DataType::Map(_, sorted) => {
                    Arc::new(MapArray::try_new(item.clone(), offsets, items.as_struct().clone(), nulls, sorted)?)
                }
                _ => Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?),
            }
        }
        _ => {
            let width = data_type.primitive_width().unwrap_or_default();
            let mut values = MutableBuffer::new(rows.len() * width);
            rows.iter().for_each(|row| values.extend_from_slice(&row.to_le_bytes()[..width]));
            let data = ArrayData::builder(data_type.clone()).len(rows.len()).add_buffer(values.into()).nulls(nulls);
            make_array(data.build()?)
        }
    })
}
