//! As much of Parquet's binary variant encoding as putting shredded values together takes.

use vortical_dtype::{DType, Kind, PType, Scalar};
use vortical_error::{Error, Result, corrupt, unsupported};

const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

/// The encoding of a variant null.
pub(super) const NULL: [u8; 1] = [0];

fn damaged() -> Error {
    corrupt!("a shredded variant is damaged")
}

/// Cuts `count` integers of `width` bytes off the front.
fn integers(bytes: &mut &[u8], count: usize, width: u8) -> Result<Vec<usize>> {
    let integers = bytes.split_off(..count.saturating_mul(width.into())).ok_or_else(damaged)?.chunks(width.into());
    Ok(integers.map(|integer| integer.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte))).collect())
}

/// The field names that a metadata value lists, by id.
pub(super) fn names(mut metadata: &[u8]) -> Result<Vec<&[u8]>> {
    let width = (metadata.split_off_first().ok_or_else(damaged)? >> 6) + 1;
    let count = integers(&mut metadata, 1, width)?[0];
    integers(&mut metadata, count + 1, width)?
        .windows(2)
        .map(|ends| metadata.get(ends[0]..ends[1]).ok_or_else(damaged))
        .collect()
}

/// The ids and values of an object's fields; none for any other value.
pub(super) fn fields(mut value: &[u8]) -> Result<Vec<(usize, &[u8])>> {
    let Some(header) = value.split_off_first().filter(|&header| header & 3 == OBJECT).map(|header| header >> 2) else {
        return Ok(Vec::new());
    };
    let count = integers(&mut value, 1, if header & 16 == 0 { 1 } else { 4 })?[0];
    let ids = integers(&mut value, count, (header >> 2 & 3) + 1)?;
    let starts = integers(&mut value, count + 1, (header & 3) + 1)?;
    // Values may lie in any order, so each ends where the next in place starts.
    let mut places = starts.clone();
    places.sort_unstable();
    if places.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(damaged());
    }
    let field = |start: usize| value.get(start..*places.get(places.partition_point(|&place| place <= start))?);
    ids.into_iter().zip(starts).map(|(id, start)| Ok((id, field(start).ok_or_else(damaged)?))).collect()
}

/// An object if there is an id and name for each value, else an array.
pub(super) fn container(keys: Option<&[(usize, &[u8])]>, values: &[Vec<u8>]) -> Vec<u8> {
    let width = |largest: usize| (largest.max(1).ilog2() / 8 + 1) as usize;
    let mut offsets = vec![0];
    values.iter().for_each(|value| offsets.push(offsets[offsets.len() - 1] + value.len()));
    let (large, offset_width) = (usize::from(values.len() > 255), width(offsets[values.len()]));
    let id_width = width(keys.into_iter().flatten().map(|key| key.0).max().unwrap_or(0));
    let header = if keys.is_some() { large << 4 | (id_width - 1) << 2 } else { large << 2 } | (offset_width - 1);
    let mut bytes = vec![(header as u8) << 2 | if keys.is_some() { OBJECT } else { ARRAY }];
    let mut put = |integer: usize, width: usize| bytes.extend(&integer.to_le_bytes()[..width]);
    put(values.len(), 1 + 3 * large);
    let mut order: Vec<_> = (0..values.len()).collect();
    if let Some(keys) = keys {
        order.sort_by_key(|&field| keys[field].1);
        order.iter().for_each(|&field| put(keys[field].0, id_width));
    }
    order.into_iter().chain([values.len()]).for_each(|value| put(offsets[value], offset_width));
    bytes.extend(values.iter().flatten());
    bytes
}

/// A value that is not nested, given its storage form.
pub(super) fn scalar(value: Scalar, dtype: &DType) -> Result<Vec<u8>> {
    use arrow_schema::{DataType::*, TimeUnit::*};
    let tagged = |id: u8, bytes: &[u8]| [&[id << 2], bytes].concat();
    let sized = |id, bytes: &[u8]| tagged(id, &[&(bytes.len() as u32).to_le_bytes(), bytes].concat());
    Ok(match (value, dtype.to_arrow()) {
        (Scalar::Bool(value), _) => tagged(2 - u8::from(value), &[]),
        (Scalar::Int(value), kind) => {
            let id = match kind {
                Int8 => 3,
                Int16 => 4,
                Int32 => 5,
                Int64 => 6,
                Date32 => 11,
                Timestamp(Microsecond, zone) => 13 - u8::from(zone.is_some()),
                Time64(Microsecond) => 17,
                Timestamp(Nanosecond, zone) => 19 - u8::from(zone.is_some()),
                _ => return Err(unsupported!("a variant cannot be shredded as {dtype}")),
            };
            tagged(id, &value.to_le_bytes()[..dtype.ptype().map_or(8, PType::width)])
        }
        (Scalar::F64(value), _) => tagged(7, &value.to_le_bytes()),
        (Scalar::F32(value), _) => tagged(14, &value.to_le_bytes()),
        (Scalar::Decimal(value), Decimal128(precision, scale @ 0..)) => {
            let class = u8::from(precision > 9) + u8::from(precision > 18);
            tagged(8 + class, &[&[scale as u8], &value.to_le_bytes()[..4 << class]].concat())
        }
        (Scalar::Bytes(bytes), _) if dtype.storage().kind == Kind::Utf8 => match bytes.len() {
            short @ ..64 => [&[(short as u8) << 2 | SHORT_STRING], &*bytes].concat(),
            _ => sized(16, &bytes),
        },
        (Scalar::Bytes(bytes), FixedSizeBinary(16)) => tagged(20, &bytes),
        (Scalar::Bytes(bytes), _) => sized(15, &bytes),
        _ => return Err(unsupported!("a variant cannot be shredded as {dtype}")),
    })
}
