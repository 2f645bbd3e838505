//! Looking rows up in a few decoded values, which is all that dictionaries, runs and constants do.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, UInt32Array, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_schema::DataType;
use vortical_buffer::{Mask, PoolVec, charge};
use vortical_error::{Result, ensure};

use crate::assemble::{malformed, null_array, value_type};
use crate::{Integer, text};

/// Row `i` is `values[codes[i]]`, or null where `nulls` says so. Codes at null rows may be out of range.
///
/// Text comes back in the form of `target`; anything else keeps the type of `values`.
pub fn gather(values: &ArrayRef, codes: &[u32], nulls: Option<NullBuffer>, target: &DataType) -> Result<ArrayRef> {
    if vortical_simd::min_max(codes).is_some_and(|(_, max)| max as usize >= values.len()) {
        let mut checked = PoolVec::new(codes.len())?;
        for (row, (checked, &code)) in checked.iter_mut().zip(codes).enumerate() {
            let valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            ensure!(!valid || (code as usize) < values.len(), "code {code} among {} values", values.len());
            *checked = if valid { code } else { 0 };
        }
        return if values.is_empty() {
            null_array(values.data_type(), codes.len())
        } else {
            gather(values, &checked, nulls, target)
        };
    }
    let with_null_values = |nulls: Option<NullBuffer>| {
        let null_values = values.nulls().map(|valid| NullBuffer::new(gather_bits(valid.inner(), codes)));
        NullBuffer::union(nulls.as_ref(), null_values.as_ref()).filter(|nulls| nulls.null_count() > 0)
    };
    match values.data_type() {
        DataType::Boolean => {
            Ok(Arc::new(BooleanArray::new(gather_bits(values.as_boolean().values(), codes), with_null_values(nulls))))
        }
        kind if text::is_text(kind) => {
            let form = Some(value_type(target)).filter(|form| text::is_text(form)).unwrap_or(kind);
            text::gather(values, codes, with_null_values(nulls), form)
        }
        kind => {
            if kind.is_nested() || matches!(kind, DataType::FixedSizeBinary(_)) {
                codes.iter().try_for_each(|&code| charge(1, weight(values, code as usize..code as usize + 1)))?;
            }
            take_rows(values, &UInt32Array::new(codes.to_vec().into(), nulls))
        }
    }
}

/// Arrow's `take`, for indices that are in range, except that it keeps the values of dictionaries when no rows are
/// taken, and the length of fixed-size lists and binaries of size zero.
pub fn take_rows<I: ArrowPrimitiveType>(values: &dyn Array, indices: &PrimitiveArray<I>) -> Result<ArrayRef> {
    fn has_no_width(data_type: &DataType) -> bool {
        match data_type {
            DataType::FixedSizeList(item, size) => *size == 0 || has_no_width(item.data_type()),
            DataType::Struct(fields) => fields.iter().any(|field| has_no_width(field.data_type())),
            DataType::RunEndEncoded(_, values) => has_no_width(values.data_type()),
            other => *other == DataType::FixedSizeBinary(0),
        }
    }
    if !indices.is_empty() && !has_no_width(values.data_type()) {
        return arrow_select::take::take(values, indices, None).map_err(malformed);
    }
    let data = values.to_data();
    let mut taken = MutableArrayData::new(vec![&data], indices.null_count() > 0, indices.len());
    for index in indices {
        match index {
            Some(index) => taken.try_extend(0, index.as_usize(), index.as_usize() + 1),
            None => taken.try_extend_nulls(1),
        }
        .map_err(malformed)?;
    }
    Ok(make_array(taken.freeze()))
}

/// Bit `i` is `bits[codes[i]]`, or false for a code out of range.
pub fn gather_bits(bits: &BooleanBuffer, codes: &[u32]) -> BooleanBuffer {
    // Often the bits are a dictionary's validity, where all but one are set.
    if bits.len() < codes.len() && bits.count_set_bits() + 1 == bits.len() {
        let (unset, last) = (bits.iter().take_while(|&bit| bit).count() as u64, bits.len() as u64 - 1);
        let ranges = [(unset > 0).then(|| (0, unset - 1)), (unset < last).then_some((unset + 1, last))];
        let mut picked = Mask::new(codes.len(), true);
        vortical_simd::retain_within(codes, &ranges.into_iter().flatten().collect::<Vec<_>>(), picked.words_mut());
        return picked.into();
    }
    BooleanBuffer::collect_bool(codes.len(), |row| {
        let code = codes[row].to_bits() as usize;
        code < bits.len() && bits.value(code)
    })
}

/// `out[i]` is `values[codes[i]]`, or the last value for a code out of range. Does nothing without values.
#[inline]
pub fn gather_values<T: Copy, C: Integer>(values: &[T], codes: &[C], out: &mut [T]) {
    match values {
        [] => {}
        &[only] => vortical_simd::dispatch!(out.fill(only)),
        _ => {
            let last = values.len() - 1;
            let ((out_groups, out_rest), (code_groups, code_rest)) = (out.as_chunks_mut::<4>(), codes.as_chunks::<4>());
            for (out, codes) in out_groups.iter_mut().zip(code_groups) {
                for place in 0..4 {
                    out[place] = values[(codes[place].to_bits() as usize).min(last)];
                }
            }
            out_rest
                .iter_mut()
                .zip(code_rest)
                .for_each(|(out, code)| *out = values[(code.to_bits() as usize).min(last)]);
        }
    }
}

/// About how many bytes a copy of some rows takes.
fn weight(array: &dyn Array, rows: Range<usize>) -> usize {
    fn inner<O: arrow_array::OffsetSizeTrait>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
        offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
    }
    let nested = match array.data_type() {
        DataType::Utf8 => inner(array.as_string::<i32>().offsets(), &rows).len(),
        DataType::LargeUtf8 => inner(array.as_string::<i64>().offsets(), &rows).len(),
        DataType::Binary => inner(array.as_binary::<i32>().offsets(), &rows).len(),
        DataType::LargeBinary => inner(array.as_binary::<i64>().offsets(), &rows).len(),
        DataType::FixedSizeBinary(width) => rows.len() * *width as usize,
        DataType::List(_) => weight(array.as_list::<i32>().values(), inner(array.as_list::<i32>().offsets(), &rows)),
        DataType::LargeList(_) => {
            weight(array.as_list::<i64>().values(), inner(array.as_list::<i64>().offsets(), &rows))
        }
        DataType::Map(..) => weight(array.as_map().entries(), inner(array.as_map().offsets(), &rows)),
        DataType::FixedSizeList(_, size) => {
            weight(array.as_fixed_size_list().values(), rows.start * *size as usize..rows.end * *size as usize)
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(|column| weight(column, rows.clone())).sum(),
        _ => 0,
    };
    nested + rows.len() * array.data_type().primitive_width().unwrap_or(8)
}

/// The distinct positions that are not null, ascending, and the place of each position among them.
pub(crate) fn distinct(positions: &[usize], nulls: Option<&NullBuffer>) -> Result<(Vec<usize>, PoolVec<u32>)> {
    let mut codes = PoolVec::filled(positions.len(), 0u32)?;
    charge(positions.len(), 24)?;
    let valid = |&(_, row): &(usize, usize)| nulls.is_none_or(|nulls| nulls.is_valid(row));
    let mut sorted: Vec<_> = positions.iter().copied().zip(0..).filter(valid).collect();
    sorted.sort_unstable();
    let mut distinct = Vec::with_capacity(sorted.len());
    for (position, row) in sorted {
        if distinct.last() != Some(&position) {
            distinct.push(position);
        }
        codes[row] = distinct.len() as u32 - 1;
    }
    Ok((distinct, codes))
}
