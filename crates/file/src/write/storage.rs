//! Brings Arrow arrays into the forms that a [`Compressor`](vortical_array::Compressor) takes.
//!
//! Lists become large lists that start at zero, run-end arrays their values, and types that Vortex lacks their
//! storage. Numbers, text and the values of dictionaries are not copied.

use std::iter;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalDayTimeType, IntervalMonthDayNanoType};
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, GenericListViewArray, Int32Array, Int64Array, LargeBinaryArray,
    LargeListArray, MapArray, OffsetSizeTrait, StructArray, UInt8Array, UInt32Array, downcast_run_array, make_array,
    new_null_array,
};
use arrow_buffer::{ArrowNativeType, MutableBuffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit};
use arrow_select::concat::concat;
use vortical_array::take_rows;
use vortical_dtype::{DType, Kind};
use vortical_error::{Result, invalid};

/// The storage form of an array of `dtype`. Where that is not nullable, only rows that are null in `parent` may be
/// null, and they lose their mark. Converting twice changes nothing.
pub(super) fn convert(array: &ArrayRef, dtype: &DType, parent: Option<&NullBuffer>) -> Result<ArrayRef> {
    let nulls = array.nulls().filter(|_| dtype.nullable).cloned();
    check_nulls(array, dtype.nullable, parent)?;
    let masked = || NullBuffer::union(parent, array.nulls());
    Ok(match (array.data_type(), &dtype.storage().kind) {
        (DataType::Dictionary(..), _) => dictionary(array, dtype)?,
        (DataType::RunEndEncoded(..), _) => expand_runs(array, dtype)?,
        (DataType::Struct(_), kind) => {
            let parts = (*kind == Kind::Variant).then(|| DType::variant_parts(false));
            let (fields, masked) = (parts.as_ref().unwrap_or(dtype).fields().unwrap_or_default(), masked());
            let columns = array.as_struct().columns().iter().zip(fields).enumerate().map(|(index, (column, field))| {
                // A variant's metadata may be null only where the variant is.
                let dtype =
                    if parts.is_some() && index == 0 { &field.dtype.with_nullable(false) } else { &field.dtype };
                convert(column, dtype, masked.as_ref())
            });
            structure(columns.collect::<Result<_>>()?, nulls, array.len())?
        }
        (DataType::Interval(IntervalUnit::DayTime), _) => {
            let values = array.as_primitive::<IntervalDayTimeType>().values();
            let days = Int32Array::from_iter_values(values.iter().map(|value| value.days));
            let milliseconds = Int32Array::from_iter_values(values.iter().map(|value| value.milliseconds));
            structure(vec![Arc::new(days), Arc::new(milliseconds)], nulls, array.len())?
        }
        (DataType::Interval(IntervalUnit::MonthDayNano), _) => {
            let values = array.as_primitive::<IntervalMonthDayNanoType>().values();
            let months = Int32Array::from_iter_values(values.iter().map(|value| value.months));
            let days = Int32Array::from_iter_values(values.iter().map(|value| value.days));
            let nanoseconds = Int64Array::from_iter_values(values.iter().map(|value| value.nanoseconds));
            structure(vec![Arc::new(months), Arc::new(days), Arc::new(nanoseconds)], nulls, array.len())?
        }
        (DataType::Interval(_) | DataType::Duration(_), _) => {
            make_array(array.to_data().into_builder().data_type(dtype.to_arrow()).nulls(nulls).build()?)
        }
        (&DataType::FixedSizeBinary(size), kind) => {
            let bytes = array.as_fixed_size_binary().values().clone();
            match kind {
                Kind::Binary => Arc::new(LargeBinaryArray::try_new(even_offsets(size, array.len()), bytes, nulls)?),
                _ => fixed_size_list(Arc::new(UInt8Array::new(bytes.into(), None)), size, nulls, array.len())?,
            }
        }
        (&DataType::FixedSizeList(_, size), Kind::FixedSizeList(element, _) | Kind::List(element)) => {
            let masked = masked().map(|masked| masked.expand(size as usize));
            let elements = convert(array.as_fixed_size_list().values(), element, masked.as_ref())?;
            match dtype.storage().kind {
                Kind::List(_) => large_list(even_offsets(size, array.len()), elements, nulls)?,
                _ => fixed_size_list(elements, size, nulls, array.len())?,
            }
        }
        (_, Kind::List(element)) => {
            let (offsets, elements) = list_parts(array, element)?;
            large_list(offsets, elements, nulls)?
        }
        (_, Kind::Map(map)) => {
            let (offsets, entries) = list_parts(array, &map.entry())?;
            map_array(OffsetBuffer::from_lengths(offsets.lengths()), &entries, nulls)?
        }
        _ if dtype.nullable || array.nulls().is_none() => array.clone(),
        _ => make_array(array.to_data().into_builder().nulls(None).build()?),
    })
}

/// Fails if an array that is not nullable has a null where its parent has none.
pub(super) fn check_nulls(array: &dyn Array, nullable: bool, parent: Option<&NullBuffer>) -> Result<()> {
    if !nullable
        && let Some(own) = array.logical_nulls().filter(|own| own.null_count() > 0)
        && !parent.is_some_and(|parent| parent.contains(&own))
    {
        return Err(invalid!("there is a null in a field that the schema declares not nullable"));
    }
    Ok(())
}

/// Zeroes the keys of null rows, which Arrow leaves open and other readers check.
fn dictionary(array: &ArrayRef, dtype: &DType) -> Result<ArrayRef> {
    let dictionary = array.as_any_dictionary();
    let mut values = dictionary.values().clone();
    if values.is_empty() && !dtype.nullable {
        values = new_null_array(values.data_type(), 1);
    }
    // The caller has checked that no row uses a null value unless it may.
    let values = convert(&values, dtype, values.logical_nulls().as_ref())?;
    let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return Ok(dictionary.with_values(values));
    };
    let keys = dictionary.keys().to_data();
    let width = keys.data_type().primitive_width().unwrap_or(1);
    let mut bytes = MutableBuffer::new(0);
    bytes.extend_from_slice(&keys.buffers()[0][keys.offset() * width..][..keys.len() * width]);
    (!nulls.inner()).set_indices().for_each(|row| bytes[row * width..][..width].fill(0));
    let data_type = DataType::Dictionary(keys.data_type().clone().into(), values.data_type().clone().into());
    let data = ArrayData::builder(data_type).len(keys.len()).add_buffer(bytes.into()).add_child_data(values.to_data());
    Ok(make_array(data.nulls(dtype.nullable.then(|| nulls.clone())).build()?))
}

/// The values of a run-end array, and the index and length of each run in its rows.
pub(super) fn runs(array: &dyn Array) -> (ArrayRef, Vec<(usize, usize)>) {
    downcast_run_array! {
        array => {
            let mut start = 0;
            let lengths = array.run_ends().sliced_values().map(|end| end.as_usize() - std::mem::replace(&mut start, end.as_usize()));
            (array.values().clone(), (array.get_start_physical_index()..).zip(lengths).collect())
        },
        _ => (make_array(array.to_data()), (0..array.len()).map(|row| (row, 1)).collect()),
    }
}

fn expand_runs(array: &dyn Array, dtype: &DType) -> Result<ArrayRef> {
    let (values, runs) = runs(array);
    let values = values.slice(runs.first().map_or(0, |run| run.0), runs.len());
    let values = convert(&values, dtype, values.logical_nulls().as_ref())?;
    let indices = runs.iter().zip(0..).flat_map(|(&(_, length), run)| iter::repeat_n(run, length));
    take_rows(&values, &UInt32Array::from_iter_values(indices))
}

/// The offsets, from zero, and the converted elements of any list or map.
fn list_parts(array: &dyn Array, element: &DType) -> Result<(OffsetBuffer<i64>, ArrayRef)> {
    type Parts = (OffsetBuffer<i64>, Vec<ArrayRef>);
    fn contiguous<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>, elements: &dyn Array) -> Parts {
        let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        (OffsetBuffer::from_lengths(offsets.lengths()), vec![elements.slice(start, end - start)])
    }
    fn scattered<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Parts {
        let size = |row| if lists.is_valid(row) { lists.value_size(row).as_usize() } else { 0 };
        let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
        for row in (0..lists.len()).filter(|&row| size(row) > 0) {
            let offset = lists.value_offset(row).as_usize();
            if offset != end {
                pieces.push(lists.values().slice(start, end - start));
                start = offset;
            }
            end = offset + size(row);
        }
        pieces.push(lists.values().slice(start, end - start));
        (OffsetBuffer::from_lengths((0..lists.len()).map(size)), pieces)
    }
    let (offsets, pieces) = match array.data_type() {
        DataType::List(_) => contiguous(array.as_list::<i32>().offsets(), array.as_list::<i32>().values()),
        DataType::LargeList(_) => contiguous(array.as_list::<i64>().offsets(), array.as_list::<i64>().values()),
        DataType::Map(..) => contiguous(array.as_map().offsets(), array.as_map().entries()),
        DataType::ListView(_) => scattered(array.as_list_view::<i32>()),
        DataType::LargeListView(_) => scattered(array.as_list_view::<i64>()),
        other => return Err(invalid!("{other} is not a list")),
    };
    let pieces = pieces.iter().map(|piece| convert(piece, element, None)).collect::<Result<Vec<_>>>()?;
    Ok((offsets, join_run(&pieces)?))
}

fn even_offsets(size: i32, rows: usize) -> OffsetBuffer<i64> {
    OffsetBuffer::from_repeated_length(size as usize, rows)
}

/// The dtype, not the Arrow field, says whether a child is nullable.
fn field(name: impl Into<String>, child: &ArrayRef) -> FieldRef {
    Arc::new(Field::new(name, child.data_type().clone(), true))
}

fn map_array(offsets: OffsetBuffer<i32>, entries: &ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let parts = entries.as_struct().columns();
    let fields = vec![Field::new("key", parts[0].data_type().clone(), false).into(), field("value", &parts[1])];
    let entries = StructArray::try_new(fields.into(), parts.to_vec(), None)?;
    let entry = Field::new("entries", entries.data_type().clone(), false);
    Ok(Arc::new(MapArray::try_new(entry.into(), offsets, entries, nulls, false)?))
}

fn structure(columns: Vec<ArrayRef>, nulls: Option<NullBuffer>, rows: usize) -> Result<ArrayRef> {
    let fields = columns.iter().enumerate().map(|(index, column)| field(index.to_string(), column)).collect();
    Ok(Arc::new(StructArray::try_new_with_length(fields, columns, nulls, rows)?))
}

fn large_list(offsets: OffsetBuffer<i64>, elements: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    Ok(Arc::new(LargeListArray::try_new(field("item", &elements), offsets, elements, nulls)?))
}

fn fixed_size_list(elements: ArrayRef, size: i32, nulls: Option<NullBuffer>, rows: usize) -> Result<ArrayRef> {
    Ok(Arc::new(FixedSizeListArray::try_new_with_length(field("item", &elements), size, elements, nulls, rows)?))
}

/// Joins converted pieces into one array, or into several where their dictionaries differ.
pub(super) fn join(pieces: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    let runs = pieces.chunk_by(|left, right| share_dictionaries(left, right));
    runs.map(join_run).collect()
}

/// Arrow's own `concat` may merge and reorder the values of dictionaries, so it is given only their keys.
fn join_run(pieces: &[ArrayRef]) -> Result<ArrayRef> {
    let first = &pieces[0];
    let all = |part: &dyn Fn(&ArrayRef) -> ArrayRef| join_run(&pieces.iter().map(part).collect::<Vec<_>>());
    let nulls = || {
        let mut nulls = arrow_buffer::NullBufferBuilder::new(0);
        for piece in pieces {
            match piece.nulls() {
                Some(some) => nulls.append_buffer(some),
                None => nulls.append_n_non_nulls(piece.len()),
            }
        }
        nulls.finish()
    };
    let rows = pieces.iter().map(|piece| piece.len()).sum();
    Ok(match first.data_type() {
        _ if pieces.len() == 1 => first.clone(),
        DataType::Dictionary(..) => {
            let keys = all(&|piece| make_array(piece.as_any_dictionary().keys().to_data()))?.to_data();
            let values = first.as_any_dictionary().values().to_data();
            make_array(keys.into_builder().data_type(first.data_type().clone()).add_child_data(values).build()?)
        }
        DataType::Struct(fields) => {
            let columns = (0..fields.len()).map(|index| all(&|piece| piece.as_struct().column(index).clone()));
            structure(columns.collect::<Result<_>>()?, nulls(), rows)?
        }
        &DataType::FixedSizeList(_, size) => {
            fixed_size_list(all(&|piece| piece.as_fixed_size_list().values().clone())?, size, nulls(), rows)?
        }
        DataType::LargeList(_) => {
            let lengths = pieces.iter().flat_map(|piece| piece.as_list::<i64>().offsets().lengths());
            let elements = all(&|piece| piece.as_list::<i64>().values().clone())?;
            large_list(OffsetBuffer::from_lengths(lengths), elements, nulls())?
        }
        DataType::Map(..) => {
            let offsets =
                OffsetBuffer::from_lengths(pieces.iter().flat_map(|piece| piece.as_map().offsets().lengths()));
            map_array(offsets, &all(&|piece| Arc::new(piece.as_map().entries().clone()))?, nulls())?
        }
        _ => concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
    })
}

/// Whether two converted arrays of one type have equal values in each of their dictionaries.
pub(super) fn share_dictionaries(left: &dyn Array, right: &dyn Array) -> bool {
    match left.data_type() {
        DataType::Dictionary(..) => {
            let [left, right] = [left, right].map(|array| array.as_any_dictionary().values().to_data());
            left.ptr_eq(&right) || left == right
        }
        DataType::Struct(_) => {
            iter::zip(left.as_struct().columns(), right.as_struct().columns()).all(|(a, b)| share_dictionaries(a, b))
        }
        DataType::LargeList(_) => share_dictionaries(left.as_list::<i64>().values(), right.as_list::<i64>().values()),
        DataType::FixedSizeList(..) => {
            share_dictionaries(left.as_fixed_size_list().values(), right.as_fixed_size_list().values())
        }
        DataType::Map(..) => share_dictionaries(left.as_map().entries(), right.as_map().entries()),
        _ => true,
    }
}
