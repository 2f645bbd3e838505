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

    /// Like [`Self::of`] for text or bytes, given a number for each row that only equal values share.
    pub(super) fn of_classes(array: &dyn Array, classes: &[u16], dtype: &DType) -> Result<Self> {
        let (mut seen, mut rows, mut count) = (vec![false; 1 << 16], vec![0; classes.len()], 0);
        for (row, &class) in classes.iter().enumerate() {
            rows[count] = row as u64;
            count += usize::from(!std::mem::replace(&mut seen[usize::from(class)], true));
        }
        rows.truncate(count);
        let distinct = take(array, &UInt64Array::from(rows), None)?;
        Ok(Self { nulls: array.null_count() as u64, ..Self::of(&distinct, dtype)? })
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

/// A number that orders values by their first `KEPT` bytes and then by their length, given eight bytes that start
/// with the value. Equal heads mean equal values unless the last byte, the length, is above `KEPT`.
#[inline(always)]
fn head<const KEPT: usize>(bytes: u64, length: usize) -> u64 {
    bytes.swap_bytes() & !(u64::MAX >> (8 * length.min(KEPT))) | length.min(KEPT + 1) as u64
}

fn plain_bytes<T: ByteArrayType>(array: &GenericByteArray<T>) -> Option<[Scalar; 2]> {
    #[cold]
    fn padded(bytes: &[u8]) -> u64 {
        bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let heads = offsets.iter().zip(&offsets[1..]).map(|(start, end)| {
        let rest = &bytes[start.as_usize()..];
        let first = rest.first_chunk().map_or_else(|| padded(rest), |&first| u64::from_le_bytes(first));
        head::<7>(first, end.as_usize() - start.as_usize())
    });
    byte_extremes(&heads.collect::<Vec<_>>(), 7, array.nulls(), |row| array.value(row).as_ref())
}

fn viewed_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<[Scalar; 2]> {
    fn heads<const KEPT: usize>(views: &[u128]) -> (Vec<u64>, usize) {
        let mut heads = vec![0; views.len()];
        dispatch!(for (slot, &view) in heads.iter_mut().zip(views) {
            *slot = head::<KEPT>((view >> 32) as u64, view as u32 as usize);
        });
        (heads, KEPT)
    }
    // The view of a long value holds only its first four bytes.
    let (heads, kept) =
        if array.data_buffers().is_empty() { heads::<7>(array.views()) } else { heads::<4>(array.views()) };
    byte_extremes(&heads, kept, array.nulls(), |row| array.value(row).as_ref())
}

/// Finds the extreme [heads](head) without a branch, and compares whole values only among the rows that tie.
fn byte_extremes<'a>(
    heads: &[u64],
    kept: usize,
    nulls: Option<&NullBuffer>,
    value: impl Fn(usize) -> &'a [u8],
) -> Option<[Scalar; 2]> {
    let settle = |extreme: u64, better: Ordering| {
        let length = usize::from(extreme as u8);
        if length <= kept {
            return Scalar::Bytes(extreme.to_be_bytes()[..length].into());
        }
        let ties = dispatch!(BooleanBuffer::collect_bool(heads.len(), |row| heads[row] == extreme));
        let ties = nulls.map_or_else(|| ties.clone(), |nulls| &ties & nulls.inner());
        let values = ties.set_indices().map(&value).map(|value| &value[..value.len().min(KEPT_BYTES)]);
        let best = values.reduce(|best, value| if value.cmp(best) == better { value } else { best });
        Scalar::Bytes(best.unwrap_or_default().into())
    };
    let [min, max] = extremes(heads, nulls, |head| head)?;
    Some([settle(min, Ordering::Less), settle(max, Ordering::Greater)])
}

#[cfg(test)]
mod tests {
    use arrow_array::{BinaryArray, BinaryViewArray};
    use rand::prelude::*;

    use super::*;

    #[test]
    fn extremes_of_bytes_are_those_of_a_plain_comparison() {
        vortical_simd::for_each_level(|| {
            let random = &mut StdRng::seed_from_u64(1);
            for _ in 0..500 {
                let (shared, longest) = (random.random_range(0..10), *[1, 4, 9, 70].choose(random).unwrap());
                let value = |random: &mut StdRng| -> Vec<u8> {
                    let bytes = 0..random.random_range(0..shared + longest);
                    bytes.map(|at| if at < shared { 7 } else { [0, 1, 255][random.random_range(0..3)] }).collect()
                };
                let rows: Vec<_> =
                    (0..random.random_range(0..80)).map(|_| random.random_bool(0.8).then(|| value(random))).collect();
                let valid = || rows.iter().flatten().map(|value| value[..value.len().min(KEPT_BYTES)].to_vec());
                let expected = valid().min().zip(valid().max()).map(|both| <[_; 2]>::from(both).map(Scalar::Bytes));
                let rows = || rows.iter().map(Option::as_deref);
                assert_eq!(plain_bytes(&rows().collect::<BinaryArray>()), expected);
                assert_eq!(viewed_bytes(&rows().collect::<BinaryViewArray>()), expected);
            }
        });
    }
}
