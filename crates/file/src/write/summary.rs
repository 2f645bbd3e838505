//! The extremes and counts of some rows.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, GenericByteArray, GenericByteViewArray, UInt64Array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;
use arrow_select::take::take;
use vortical_array::{Integer, match_integer};
use vortical_dtype::{DType, Kind, PType, Scalar};
use vortical_error::Result;
use vortical_layout::ZoneColumns;
use vortical_simd::dispatch;

/// One byte more than a bound keeps tells a whole value from a shortened one.
const KEPT_BYTES: usize = ZoneColumns::BOUND_BYTES + 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Summary {
    /// The least and greatest value that is neither null nor NaN. Of long text and bytes, only the start.
    pub(super) extremes: Option<[Scalar; 2]>,
    pub(super) nulls: u64,
    pub(super) nans: u64,
}

impl Summary {
    /// Whether values of this type have extremes.
    pub(super) fn is_ordered(dtype: &DType) -> bool {
        matches!(
            dtype.storage().kind,
            Kind::Bool | Kind::Primitive(_) | Kind::Decimal { .. } | Kind::Utf8 | Kind::Binary
        )
    }

    /// Summarizes an array in storage form.
    pub(super) fn of(array: &dyn Array, dtype: &DType) -> Result<Self> {
        let (nulls, mut nans) = (array.logical_null_count() as u64, 0);
        let extremes = match (array.data_type(), dtype.ptype()) {
            _ if nulls == array.len() as u64 || !Self::is_ordered(dtype) => None,
            (DataType::Dictionary(..), ptype) => {
                let dictionary = array.as_any_dictionary();
                let values = match ptype {
                    Some(_) => take(dictionary.values(), dictionary.keys(), None)?,
                    None => take(dictionary.values(), &used_codes(array), None)?,
                };
                return Ok(Self { nulls, ..Self::of(&values, dtype)? });
            }
            (_, Some(PType::F16)) => {
                floats::<i16>(array, 0x7c00, &mut nans).map(|both| both.map(|bits| Scalar::F16(bits as u16)))
            }
            (_, Some(PType::F32)) => floats::<i32>(array, f32::INFINITY.to_bits().into(), &mut nans)
                .map(|both| both.map(|bits| Scalar::F32(f32::from_bits(bits as u32)))),
            (_, Some(PType::F64)) => floats::<i64>(array, f64::INFINITY.to_bits(), &mut nans)
                .map(|both| both.map(|bits| Scalar::F64(f64::from_bits(bits)))),
            (_, Some(ptype)) => {
                let scalar = |bits: u64| if ptype.is_signed() { Scalar::Int(bits as i64) } else { Scalar::UInt(bits) };
                match_integer!(ptype, T => numbers(array, |value: T| scalar(value.to_bits())))
            }
            (DataType::Decimal32(..), _) => numbers(array, |value: i32| Scalar::Decimal(value.into())),
            (DataType::Decimal64(..), _) => numbers(array, |value: i64| Scalar::Decimal(value.into())),
            (DataType::Decimal128(..), _) => numbers(array, |value| Scalar::Decimal(i256::from_i128(value))),
            (DataType::Decimal256(..), _) => numbers(array, Scalar::Decimal),
            (DataType::Boolean, _) => {
                Some([array.as_boolean().false_count() == 0, array.as_boolean().true_count() > 0].map(Scalar::Bool))
            }
            (DataType::Utf8, _) => plain_bytes(array.as_string::<i32>()),
            (DataType::LargeUtf8, _) => plain_bytes(array.as_string::<i64>()),
            (DataType::Binary, _) => plain_bytes(array.as_binary::<i32>()),
            (DataType::LargeBinary, _) => plain_bytes(array.as_binary::<i64>()),
            (DataType::Utf8View, _) => viewed_bytes(array.as_string_view()),
            (DataType::BinaryView, _) => viewed_bytes(array.as_binary_view()),
            _ => None,
        };
        Ok(Self { extremes, nulls, nans })
    }

    /// Takes in the rows of another summary.
    pub(super) fn merge(&mut self, other: &Self) {
        self.nulls += other.nulls;
        self.nans += other.nans;
        let Some([other_min, other_max]) = &other.extremes else { return };
        let [min, max] = self.extremes.get_or_insert_with(|| [other_min.clone(), other_max.clone()]);
        if compare(other_min, min).is_lt() {
            *min = other_min.clone();
        }
        if compare(other_max, max).is_gt() {
            *max = other_max.clone();
        }
    }
}

fn compare(left: &Scalar, right: &Scalar) -> Ordering {
    match (left, right) {
        (Scalar::Bool(left), Scalar::Bool(right)) => left.cmp(right),
        (Scalar::Int(left), Scalar::Int(right)) => left.cmp(right),
        (Scalar::UInt(left), Scalar::UInt(right)) => left.cmp(right),
        (&Scalar::F16(left), &Scalar::F16(right)) => total_order(left as i16).cmp(&total_order(right as i16)),
        (Scalar::F32(left), Scalar::F32(right)) => left.total_cmp(right),
        (Scalar::F64(left), Scalar::F64(right)) => left.total_cmp(right),
        (Scalar::Decimal(left), Scalar::Decimal(right)) => left.cmp(right),
        (Scalar::Bytes(left), Scalar::Bytes(right)) => left.cmp(right),
        _ => Ordering::Equal,
    }
}

/// The distinct keys in the valid rows of a dictionary array that has some.
fn used_codes(array: &dyn Array) -> UInt64Array {
    let dictionary = array.as_any_dictionary();
    let (mut codes, mut seen) = (dictionary.normalized_keys(), vec![false; dictionary.values().len()]);
    let mut valid = array.nulls().into_iter().flatten();
    codes.retain(|&code| valid.next().unwrap_or(true) && !std::mem::replace(&mut seen[code], true));
    UInt64Array::from_iter_values(codes.into_iter().map(|code| code as u64))
}

fn values<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn numbers<T: ArrowNativeType + Ord>(array: &dyn Array, scalar: impl Fn(T) -> Scalar) -> Option<[Scalar; 2]> {
    extremes(&values::<T>(array), array.nulls(), |value| value).map(|both| both.map(scalar))
}

/// Maps the bits of a float to a signed integer of the same order, and back.
#[inline(always)]
fn total_order<T: Integer>(bits: T) -> T {
    let magnitude = T::from_bits(u64::MAX >> (65 - 8 * size_of::<T>()));
    if bits < T::from_bits(0) { T::from_bits(bits.to_bits() ^ magnitude.to_bits()) } else { bits }
}

/// The bits of the extremes of floats as wide as `T`.
fn floats<T: Integer>(array: &dyn Array, infinity: u64, nans: &mut u64) -> Option<[u64; 2]> {
    let values = values::<T>(array);
    let is_number = |bits: T| bits.to_bits() & u64::MAX >> (65 - 8 * size_of::<T>()) <= infinity;
    let among = |rows| extremes(&values, rows, total_order).map(|both| both.map(total_order));
    // NaNs lie beyond both infinities, so a first pass that ignores them also shows whether there are any.
    let mut both = among(array.nulls())?;
    if !both.into_iter().all(is_number) {
        let numbers = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| is_number(values[row])));
        let numbers = NullBuffer::union(Some(&numbers), array.nulls())?;
        *nans = (numbers.null_count() - array.null_count()) as u64;
        both = extremes(&values, Some(&numbers), total_order)?.map(total_order);
    }
    Some(both.map(Integer::to_bits))
}

/// The least and greatest key of the valid values.
fn extremes<T: Copy + Ord>(values: &[T], nulls: Option<&NullBuffer>, key: impl Fn(T) -> T) -> Option<[T; 2]> {
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    let first = key(*values.get(nulls.map_or(Some(0), |nulls| nulls.valid_indices().next())?)?);
    let widen = |[min, max]: [T; 2], key: T| [min.min(key), max.max(key)];
    Some(dispatch!({
        let mut both = [first; 2];
        if let Some(nulls) = nulls {
            for (values, valid) in values.chunks(64).zip(nulls.inner().bit_chunks().iter_padded()) {
                for (bit, &value) in values.iter().enumerate() {
                    both = widen(both, if valid >> bit & 1 == 1 { key(value) } else { first });
                }
            }
        } else {
            for &value in values {
                both = widen(both, key(value));
            }
        }
        both
    }))
}

/// The bytes of a value that its [`head`] holds.
const HEAD_BYTES: usize = 12;

/// A number that orders values by their first bytes and then their length, given bytes that start with the value.
/// It is odd if there is more to the value.
#[inline(always)]
fn head(bytes: u128, length: usize) -> u128 {
    const KEEP: [u128; HEAD_BYTES + 2] = {
        let mut keep = [!(u128::MAX >> (8 * HEAD_BYTES)); HEAD_BYTES + 2];
        let mut length = 0;
        while length < HEAD_BYTES {
            keep[length] = !(u128::MAX >> (8 * length));
            length += 1;
        }
        keep
    };
    let length = length.min(HEAD_BYTES + 1);
    bytes.swap_bytes() & KEEP[length] | (2 * length + usize::from(length > HEAD_BYTES)) as u128
}

#[inline(always)]
fn first_bytes(bytes: &[u8]) -> u128 {
    let padded = || std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
    u128::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(padded))
}

fn plain_bytes<T: ByteArrayType>(array: &GenericByteArray<T>) -> Option<[Scalar; 2]> {
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let head =
        |row: usize| head(first_bytes(&bytes[offsets[row].as_usize()..]), (offsets[row + 1] - offsets[row]).as_usize());
    byte_extremes(array, head, |row| array.value(row).as_ref())
}

fn viewed_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<[Scalar; 2]> {
    let (views, buffers) = (&array.views()[..], array.data_buffers());
    let head = |row: usize| {
        let (view, length) = (views[row], views[row] as u32 as usize);
        let stored = || first_bytes(&buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..]);
        head(if length <= HEAD_BYTES { view >> 32 } else { stored() }, length)
    };
    byte_extremes(array, head, |row| array.value(row).as_ref())
}

fn byte_extremes<'a>(
    array: &dyn Array,
    head: impl Fn(usize) -> u128,
    value: impl Fn(usize) -> &'a [u8],
) -> Option<[Scalar; 2]> {
    let value = |row| value(row).get(..KEPT_BYTES).unwrap_or(value(row));
    let first = (0..array.len()).find(|&row| array.is_valid(row))?;
    let (mut min, mut max) = ((head(first), value(first)), (head(first), value(first)));
    let mut visit = |row| {
        // Only a long value that ties with an extreme, or one that beats it, takes the branch.
        let head = head(row);
        if head & !1 < min.0 || head + (head & 1) > max.0 {
            (min, max) = (min.min((head, value(row))), max.max((head, value(row))));
        }
    };
    match array.nulls() {
        Some(nulls) => nulls.valid_slices().flat_map(|(start, end)| start..end).for_each(&mut visit),
        None => (0..array.len()).for_each(&mut visit),
    }
    Some([min, max].map(|(_, value)| Scalar::Bytes(value.to_vec())))
}
