//! From decoded values to the exact Arrow type that the caller wants.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, IntervalDayTime, IntervalMonthDayNano};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, IntervalDayTimeArray, IntervalMonthDayNanoArray, PrimitiveArray, StructArray,
    UInt32Array, downcast_primitive, make_array, new_null_array,
};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::{DataType, IntervalUnit};
use vortical_buffer::charge;
use vortical_dtype::{DType, Kind};
use vortical_error::{Error, Result, corrupt};

use crate::{take_rows, text, value_width};

/// Arrow refused what a file's content was assembled into.
pub(crate) fn malformed(error: arrow_schema::ArrowError) -> Error {
    corrupt!("{error}")
}

pub(crate) fn mismatch(stored: impl std::fmt::Display, target: &DataType) -> Error {
    corrupt!("{stored} cannot be read as {target}")
}

/// The type of the values of a dictionary or run-end type; any other type itself.
pub fn value_type(target: &DataType) -> &DataType {
    match without_runs(target) {
        DataType::Dictionary(_, values) => value_type(values),
        target => target,
    }
}

pub(crate) fn without_runs(target: &DataType) -> &DataType {
    match target {
        DataType::RunEndEncoded(_, values) => values.data_type(),
        target => target,
    }
}

/// Labels what `fill` wrote with the target type if their widths agree, else with the dtype's own.
pub(crate) fn fixed_width(
    values: Buffer,
    nulls: Option<NullBuffer>,
    dtype: &DType,
    target: &DataType,
) -> Result<ArrayRef> {
    let target = value_type(target);
    if target.primitive_width() == value_width(dtype) {
        return primitive(values, nulls, target);
    }
    let widens = matches!(dtype.storage().kind, Kind::Decimal { .. }) && target.is_decimal();
    if widens { primitive(values, nulls, &dtype.storage().to_arrow()) } else { Err(mismatch(dtype, target)) }
}

/// `values` must be aligned for `data_type`, and as many as `nulls`.
pub(crate) fn primitive(values: Buffer, nulls: Option<NullBuffer>, data_type: &DataType) -> Result<ArrayRef> {
    fn typed<T: ArrowPrimitiveType>(
        values: Buffer,
        nulls: Option<NullBuffer>,
        data_type: &DataType,
    ) -> Result<ArrayRef> {
        let array = PrimitiveArray::<T>::try_new(ScalarBuffer::from(values), nulls).map_err(malformed)?;
        Ok(Arc::new(array.with_data_type(data_type.clone())))
    }
    macro_rules! typed {
        ($T:ty) => {
            typed::<$T>(values, nulls, data_type)
        };
    }
    downcast_primitive! {
        data_type => (typed),
        _ => Err(mismatch("a number", data_type)),
    }
}

/// Converts between Arrow types that hold the same dtype.
pub(crate) fn conform(array: ArrayRef, target: &DataType) -> Result<ArrayRef> {
    match (array.data_type(), target) {
        (from, to) if from == to => Ok(array),
        (_, DataType::RunEndEncoded(_, values)) => runs(conform(array, values.data_type())?, target),
        (DataType::Dictionary(..), _) => cast(&array, target),
        (_, DataType::Dictionary(_, values)) => dictionary(conform(array, values)?, target),
        (DataType::Struct(_), DataType::Interval(unit)) => {
            interval(array.as_struct(), *unit).ok_or_else(|| mismatch(array.data_type(), target))
        }
        (from, to) if text::is_text(from) && text::is_text(to) => text::convert(&array, to),
        (from, DataType::FixedSizeBinary(width)) if text::is_text(from) => {
            charge(array.len(), *width as usize)?;
            cast(&text::convert(&array, &DataType::LargeBinary)?, target)
        }
        (from, to) if from.is_decimal() && to.is_decimal() => cast(&array, target),
        (from, to) => Err(mismatch(from, to)),
    }
}

fn cast(array: &dyn Array, target: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, target, &CastOptions { safe: false, ..CastOptions::default() }).map_err(malformed)
}

fn dictionary(values: ArrayRef, target: &DataType) -> Result<ArrayRef> {
    let kind = values.data_type();
    if (text::is_text(kind) || kind.is_numeric()) && *kind != DataType::Float16 {
        return cast(&values, target);
    }
    // Arrow cannot find the distinct values of the other types, so each row gets its own key.
    let keys = UInt32Array::new((0..values.len() as u32).collect(), values.logical_nulls());
    cast(&arrow_array::DictionaryArray::try_new(keys, values).map_err(malformed)?, target)
}

/// Finds the runs of equal values, by their bits.
fn runs(values: ArrayRef, target: &DataType) -> Result<ArrayRef> {
    let DataType::RunEndEncoded(ends, _) = target else { return Err(mismatch("runs", target)) };
    let keys = values.as_any_dictionary_opt().map(|dictionary| make_array(dictionary.keys().to_data()));
    let compared = keys.as_ref().unwrap_or(&values);
    let runs = match compared.data_type().is_nested() {
        // Rows that compare as equal may still differ in the keys of their dictionaries.
        true => (0..values.len()).map(|row| row..row + 1).collect(),
        false => arrow_ord::partition::partition(std::slice::from_ref(compared)).map_err(malformed)?.ranges(),
    };
    let starts: UInt32Array = runs.iter().map(|run| run.start as u32).collect();
    let ends = cast(&runs.iter().map(|run| run.end as u32).collect::<UInt32Array>(), ends.data_type())?;
    let children = vec![ends.to_data(), take_rows(&values, &starts)?.to_data()];
    Ok(make_array(
        ArrayData::builder(target.clone()).len(values.len()).child_data(children).build().map_err(malformed)?,
    ))
}

fn interval(parts: &StructArray, unit: IntervalUnit) -> Option<ArrayRef> {
    let int =
        |index: usize| Some(parts.columns().get(index)?.as_primitive_opt::<Int32Type>()?.values().iter().copied());
    let (pairs, nulls) = (int(0)?.zip(int(1)?), parts.nulls().cloned());
    Some(match unit {
        IntervalUnit::YearMonth => return None,
        IntervalUnit::DayTime => Arc::new(IntervalDayTimeArray::new(
            pairs.map(|(days, millis)| IntervalDayTime::new(days, millis)).collect(),
            nulls,
        )),
        IntervalUnit::MonthDayNano => {
            let nanos = parts.columns().get(2)?.as_primitive_opt::<Int64Type>()?.values();
            let values =
                pairs.zip(nanos).map(|((months, days), &nanos)| IntervalMonthDayNano::new(months, days, nanos));
            Arc::new(IntervalMonthDayNanoArray::new(values.collect(), nulls))
        }
    })
}

/// `len` nulls, within the budget.
pub(crate) fn null_array(target: &DataType, len: usize) -> Result<ArrayRef> {
    fn row_bytes(data_type: &DataType) -> usize {
        match value_type(data_type) {
            DataType::FixedSizeBinary(width) => *width as usize,
            DataType::FixedSizeList(item, size) => row_bytes(item.data_type()).saturating_mul(*size as usize),
            DataType::Struct(fields) => fields.iter().map(|f| row_bytes(f.data_type())).fold(1, usize::saturating_add),
            other => other.primitive_width().unwrap_or(16),
        }
    }
    charge(len, row_bytes(target))?;
    conform(new_null_array(without_runs(target), len), target)
}

/// Joins arrays of one type. Dictionaries with equal values keep those values as they are, in their order.
pub fn concat(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    match arrays {
        [only] => return Ok(only.clone()),
        [first, rest @ ..] => {
            let dictionaries = first
                .as_any_dictionary_opt()
                .zip(rest.iter().map(|a| a.as_any_dictionary_opt()).collect::<Option<Vec<_>>>());
            if let Some((first, rest)) = dictionaries
                && rest
                    .iter()
                    .all(|other| Arc::ptr_eq(other.values(), first.values()) || other.values() == first.values())
            {
                let keys: Vec<_> = [first].iter().chain(&rest).map(|dictionary| dictionary.keys()).collect();
                let keys = arrow_select::concat::concat(&keys).map_err(malformed)?.to_data().into_builder();
                let joined = keys.data_type(first.data_type().clone()).child_data(vec![first.values().to_data()]);
                return Ok(make_array(joined.build().map_err(malformed)?));
            }
        }
        [] => {}
    }
    arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(malformed)
}
