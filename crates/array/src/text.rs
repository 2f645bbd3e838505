//! Arrow text and binary arrays, in plain, large or view form, from decoded bytes.
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{BinaryType, BinaryViewType, ByteArrayType, ByteViewType, LargeBinaryType};
use arrow_array::types::{LargeUtf8Type, StringViewType, Utf8Type};
use arrow_array::{Array, ArrayRef, BinaryViewArray, GenericByteArray, GenericByteViewArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use vortical_buffer::PoolVec;
use vortical_error::{Result, corrupt, ensure, unsupported};

use crate::assemble::{mismatch, value_type};
use crate::{Integer, gather_values};

/// The longest value that a view holds by itself.
const INLINE: usize = 12;
/// The longest value that is copied with one store.
const SLOT: usize = 32;

/// Whether a type is one of the six of variable-length text or bytes.
pub fn is_text(data_type: &DataType) -> bool {
    data_type.is_string() || matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
}

/// The text type to build for a decoder's `target`.
fn form(target: &DataType) -> &DataType {
    Some(value_type(target)).filter(|form| is_text(form)).unwrap_or(&DataType::LargeBinary)
}

/// The view type that holds the same values as `target`.
pub fn view_type(target: &DataType) -> DataType {
    if value_type(target).is_string() { DataType::Utf8View } else { DataType::BinaryView }
}

/// Cuts `bytes` into rows of the given `lengths`, which must add up to its size, and checks that text is UTF-8.
pub fn from_lengths(bytes: Buffer, lengths: &[u32], nulls: Option<NullBuffer>, target: &DataType) -> Result<ArrayRef> {
    if form(target).is_string() && !bytes.is_ascii() && !is_utf8(&bytes, lengths) {
        return without_null_bytes(&bytes, lengths, nulls, target);
    }
    // SAFETY: checked above.
    unsafe { from_valid_lengths(bytes, lengths, nulls, target) }
}

/// [`from_lengths`] without the UTF-8 check.
///
/// # Safety
/// If `target` is a string type, every row, null or not, must be valid UTF-8.
pub unsafe fn from_valid_lengths(
    bytes: Buffer,
    lengths: &[u32],
    nulls: Option<NullBuffer>,
    target: &DataType,
) -> Result<ArrayRef> {
    let total: u64 = vortical_simd::dispatch!(lengths.iter().map(|&length| u64::from(length)).sum());
    ensure!(total == bytes.len() as u64, "strings of {total} bytes in all decode to {}", bytes.len());
    ensure!(nulls.as_ref().is_none_or(|nulls| nulls.len() == lengths.len()), "validity has the wrong length");
    let form = form(target);
    if !matches!(form, DataType::LargeUtf8 | DataType::LargeBinary) && i32::try_from(total).is_err() {
        return Err(unsupported!("one batch holds over 2 GiB of text; read it as large strings or in smaller batches"));
    }
    // SAFETY: the lengths add up to the bytes and fit the form, and the caller vouches for UTF-8.
    unsafe {
        match form {
            DataType::Utf8 => offset_array::<Utf8Type>(bytes, lengths, nulls),
            DataType::LargeUtf8 => offset_array::<LargeUtf8Type>(bytes, lengths, nulls),
            DataType::Binary => offset_array::<BinaryType>(bytes, lengths, nulls),
            DataType::LargeBinary => offset_array::<LargeBinaryType>(bytes, lengths, nulls),
            _ => Ok(view_array(views(&bytes, lengths)?, Arc::new([bytes]), nulls, form)),
        }
    }
}

fn is_utf8(bytes: &[u8], lengths: &[u32]) -> bool {
    let mut start = 0usize;
    let cuts_a_character = lengths.iter().fold(false, |found, &length| {
        let continues = bytes.get(start).is_some_and(|&byte| (byte as i8) < -0x40);
        start = start.saturating_add(length as usize);
        found | continues
    });
    !cuts_a_character && simdutf8::basic::from_utf8(bytes).is_ok()
}

/// A null row may span bytes that are not text, which Arrow does not allow.
#[cold]
fn without_null_bytes(
    mut bytes: &[u8],
    lengths: &[u32],
    nulls: Option<NullBuffer>,
    target: &DataType,
) -> Result<ArrayRef> {
    let invalid = || corrupt!("text is not valid UTF-8");
    let valid = nulls.as_ref().filter(|nulls| nulls.len() == lengths.len()).ok_or_else(invalid)?;
    let mut rows = Vec::with_capacity(lengths.len());
    for (&length, valid) in lengths.iter().zip(valid) {
        let row = bytes.split_off(..length as usize).ok_or_else(invalid)?;
        rows.push(if valid { simdutf8::basic::from_utf8(row).map_err(|_| invalid())?.as_bytes() } else { &[] });
    }
    from_slices(&rows, nulls, target)
}

/// Copies rows from anywhere into one array, and checks that text is UTF-8.
pub fn from_slices(rows: &[&[u8]], nulls: Option<NullBuffer>, target: &DataType) -> Result<ArrayRef> {
    let lengths: Vec<u32> = rows.iter().map(|row| row.len() as u32).collect();
    let mut bytes = PoolVec::new(rows.iter().map(|row| row.len()).sum())?;
    let mut end = 0;
    for row in rows {
        bytes[end..][..row.len()].copy_from_slice(row);
        end += row.len();
    }
    from_lengths(bytes.freeze(), &lengths, nulls, target)
}

/// # Safety
/// The lengths must add up to the size of `bytes` and fit the offset type, and rows must be valid for `T`.
unsafe fn offset_array<T: ByteArrayType<Offset: Integer>>(
    bytes: Buffer,
    lengths: &[u32],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let mut offsets = PoolVec::<T::Offset>::new(lengths.len() + 1)?;
    let mut end = 0;
    offsets[0] = Integer::from_bits(0);
    for (offset, &length) in offsets[1..].iter_mut().zip(lengths) {
        end += u64::from(length);
        *offset = Integer::from_bits(end);
    }
    // SAFETY: the offsets ascend from zero to the size of `bytes`; the caller vouches for the rest.
    Ok(Arc::new(unsafe {
        GenericByteArray::<T>::new_unchecked(OffsetBuffer::new_unchecked(offsets.freeze().into()), bytes, nulls)
    }))
}

/// # Safety
/// The views must be valid for `buffers` and for `form`, and as many as `nulls`.
unsafe fn view_array(
    views: PoolVec<u128>,
    buffers: Arc<[Buffer]>,
    nulls: Option<NullBuffer>,
    form: &DataType,
) -> ArrayRef {
    unsafe fn typed<T: ByteViewType>(
        views: ScalarBuffer<u128>,
        buffers: Arc<[Buffer]>,
        nulls: Option<NullBuffer>,
    ) -> ArrayRef {
        // SAFETY: passed on to the caller.
        Arc::new(unsafe { GenericByteViewArray::<T>::new_unchecked(views, buffers, nulls) })
    }
    let typed = if form.is_string() { typed::<StringViewType> } else { typed::<BinaryViewType> };
    // SAFETY: passed on to the caller.
    unsafe { typed(views.freeze().into(), buffers, nulls) }
}

/// The views of consecutive rows in buffer 0. No branch depends on a row's length.
fn views(bytes: &[u8], lengths: &[u32]) -> Result<PoolVec<u128>> {
    /// By length, what a view keeps of the 16 bytes from four before its row, and of its length and offset.
    const KEEP: [[u128; 2]; INLINE + 2] = {
        let mut keep = [[(u32::MAX as u128) << 32, (u32::MAX as u128) << 96 | u32::MAX as u128]; INLINE + 2];
        let mut length = 0;
        while length <= INLINE {
            keep[length] = [((1 << (8 * length)) - 1) << 32, u32::MAX as u128];
            length += 1;
        }
        keep
    };
    let mut views = PoolVec::<u128>::new(lengths.len())?;
    let mut start = 0usize;
    vortical_simd::dispatch!(for (view, &length) in
        bytemuck::cast_slice_mut::<_, [u32; 4]>(&mut views).iter_mut().zip(lengths)
    {
        let window: [u32; 4] = match bytes.get(start.wrapping_sub(4)..start + INLINE) {
            Some(window) => bytemuck::pod_read_unaligned(window),
            None => padded_window(&bytes[start..]),
        };
        let [text, fields]: &[[u32; 4]; 2] = bytemuck::cast_ref(&KEEP[(length as usize).min(INLINE + 1)]);
        let extra = [length, 0, 0, start as u32];
        for lane in 0..4 {
            view[lane] = window[lane] & text[lane] | extra[lane] & fields[lane];
        }
        start += length as usize;
    });
    Ok(views)
}

/// The window of a row near either end of the bytes.
#[cold]
fn padded_window(from_row: &[u8]) -> [u32; 4] {
    let (mut window, known) = ([0u8; 16], from_row.len().min(INLINE));
    window[4..4 + known].copy_from_slice(&from_row[..known]);
    bytemuck::cast(window)
}

/// Any text or binary array as views, without copying its bytes.
pub(crate) fn as_views(array: &dyn Array) -> Result<BinaryViewArray> {
    Ok(match array.data_type() {
        DataType::BinaryView => array.as_binary_view().clone(),
        DataType::Utf8View => array.as_string_view().clone().to_binary_view(),
        DataType::Utf8 => arrow_array::StringViewArray::from(array.as_string::<i32>()).to_binary_view(),
        DataType::LargeUtf8 => arrow_array::StringViewArray::from(array.as_string::<i64>()).to_binary_view(),
        DataType::Binary => array.as_binary::<i32>().into(),
        DataType::LargeBinary => array.as_binary::<i64>().into(),
        other => return Err(mismatch(other, &DataType::BinaryView)),
    })
}

/// The same rows in another of the six types.
pub(crate) fn convert(array: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    gather(array, &(0..array.len() as u32).collect::<Vec<_>>(), array.nulls().cloned(), target)
}

/// Row `i` is `values[codes[i]]`. Codes are in range, and `nulls` covers the null values too.
pub(crate) fn gather(values: &ArrayRef, codes: &[u32], nulls: Option<NullBuffer>, form: &DataType) -> Result<ArrayRef> {
    let table = as_views(values)?;
    let trusted = values.data_type().is_string() || !form.is_string();
    if trusted && matches!(form, DataType::Utf8View | DataType::BinaryView) && !table.is_empty() {
        let mut views = PoolVec::new(codes.len())?;
        // As pairs of words, views move through vector registers.
        gather_values::<[u64; 2], _>(bytemuck::cast_slice(table.views()), codes, bytemuck::cast_slice_mut(&mut views));
        // SAFETY: each view is one of a valid array with these buffers and this kind of content.
        return Ok(unsafe { view_array(views, table.data_buffers().into(), nulls, form) });
    }
    let views = table.views();
    let mut lengths = PoolVec::<u32>::new(codes.len())?;
    lengths.iter_mut().zip(codes).for_each(|(length, &code)| *length = views[code as usize] as u32);
    if let Some(nulls) = &nulls {
        (!nulls.inner()).set_indices().for_each(|row| lengths[row] = 0);
    }
    let total = vortical_simd::dispatch!(lengths.iter().map(|&length| length as usize).sum::<usize>());
    let mut bytes = PoolVec::<u8>::new(total + SLOT)?;
    copy_rows(&table, codes, &lengths, &mut bytes);
    bytes.truncate(total);
    if !trusted {
        return from_lengths(bytes.freeze(), &lengths, nulls, form);
    }
    // SAFETY: each row is empty or a whole value of an array that holds strings if `form` does.
    unsafe { from_valid_lengths(bytes.freeze(), &lengths, nulls, form) }
}

/// Writes the first `lengths[i]` bytes of value `codes[i]` for each row, and up to [`SLOT`] bytes more.
fn copy_rows(table: &BinaryViewArray, codes: &[u32], lengths: &[u32], out: &mut [u8]) {
    let (views, mut end) = (table.views(), 0);
    // Short values are copied with one wide store, whose excess the next row overwrites.
    if views.len() <= codes.len() / 4 && views.iter().all(|&view| view as u32 as usize <= SLOT) {
        let mut slots = vec![[0; SLOT]; views.len()];
        slots.iter_mut().zip(table.bytes_iter()).for_each(|(slot, value)| slot[..value.len()].copy_from_slice(value));
        return vortical_simd::dispatch!(for (&code, &length) in codes.iter().zip(lengths) {
            out[end..end + SLOT].copy_from_slice(&slots[code as usize]);
            end += length as usize;
        });
    }
    for (&code, &length) in codes.iter().zip(lengths) {
        if length as usize <= INLINE {
            out[end..end + 16].copy_from_slice(&(views[code as usize] >> 32).to_le_bytes());
        } else {
            out[end..end + length as usize].copy_from_slice(table.value(code as usize));
        }
        end += length as usize;
    }
}
