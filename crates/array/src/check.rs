//! Holds an encoding to the values it should give. For the tests of encodings, yours included.

use arrow_array::UInt64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_buffer::i256;
use vortical_buffer::Mask;
use vortical_dtype::Scalar;
use vortical_error::Result;

use crate::{Array, RangeSet, Rows, Scaling, Selected, Test, float_key};

/// Reads ranges and scattered rows of `array`, and filters its numbers, at every CPU level.
///
/// # Panics
/// If any result differs from what `expected` gives.
pub fn assert_decodes(array: &Array, expected: &dyn arrow_array::Array) {
    assert_eq!(array.len(), expected.len());
    vortical_simd::for_each_level(|| check_reads(array, expected).expect("the array should decode"));
    check_filters(array, expected).expect("the array should filter");
}

fn check_reads(array: &Array, expected: &dyn arrow_array::Array) -> Result<()> {
    let len = array.len();
    for rows in [0..len, len / 7..len - len / 5, len / 2..len.min(len / 2 + 3)] {
        let read = array.read(rows.clone().into(), expected.data_type())?;
        assert_eq!(read.to_data(), expected.slice(rows.start, rows.len()).to_data(), "rows {rows:?}");
    }
    if let Some(integers) = expected.as_primitive_opt::<Int64Type>() {
        let (scaling, first) = (Scaling { addend: -9i64 as u64, factors: [1e2, 1e-4] }, len / 7);
        let mut floats = vec![0; len - first];
        array.fill_scaled(Rows::Range(first, len), scaling, &mut floats)?;
        let mut pairs = integers.iter().skip(first).zip(floats);
        assert!(pairs.all(|(integer, float)| integer.is_none_or(|integer| scaling.any(integer as u64) == float)));
    }
    for step in [2, 13, 67, 1500] {
        let rows: Vec<_> = (len / 9..len).step_by(step).collect();
        let wanted = UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64));
        let read = array.read(Rows::At(&rows), expected.data_type())?;
        assert_eq!(read.to_data(), arrow_select::take::take(expected, &wanted, None)?.to_data(), "one row in {step}");
    }
    for share in [1, 3, 9, 16] {
        // Stretches with all rows and with none lie between the scattered ones.
        let (start, mut mask) = (len / 11, Mask::new(len - len / 11, true));
        mask.retain(|row| [row * row % 17 < share, true, row * row % 17 < share, false][row / 150 % 4]);
        let read = Selected::new(start, &mask).read(array, expected.data_type())?;
        let wanted = UInt64Array::from_iter_values(mask.positions(start).into_iter().map(|row| row as u64));
        assert_eq!(read.to_data(), arrow_select::take::take(expected, &wanted, None)?.to_data(), "{share} in 17 rows");
    }
    Ok(())
}

fn check_filters(array: &Array, expected: &dyn arrow_array::Array) -> Result<()> {
    let len = array.len();
    let mut keys = vec![i256::ZERO, i256::from_i128(1 << 70)];
    for row in (0..len).step_by(len / 3 + 1).chain(len.checked_sub(1)) {
        keys.extend(match Scalar::from_array(expected, row)? {
            Scalar::Bool(value) => Some(i256::from_i128(value.into())),
            Scalar::Int(value) => Some(value.into()),
            Scalar::UInt(value) => Some(i256::from_i128(value.into())),
            Scalar::F32(value) => Some(float_key(value.to_bits().into(), 4).into()),
            Scalar::F64(value) => Some(float_key(value.to_bits(), 8).into()),
            Scalar::Decimal(value) => Some(value),
            Scalar::Null | Scalar::F16(_) => None,
            Scalar::Bytes(_) | Scalar::List(_) => return Ok(()),
        });
    }
    let around = keys.iter().flat_map(|&key| [RangeSet::at_least(key), RangeSet::below(key + i256::ONE)]);
    let between = keys.windows(2).map(|pair| RangeSet::from_ranges([(pair[0], Some(pair[1]))]));
    let members = RangeSet::from_points(keys.iter().copied());
    for (index, set) in around.chain(between).chain([members.clone().complement(), members]).enumerate() {
        let (test, start) = (Test::Keys(set), [0, len / 7][index / 2 % 2]);
        let mut mask = Mask::new(len - start, true);
        let every = [1, 2, 101][index % 3];
        mask.retain(|row| row % every == 0);
        let mut wanted = mask.clone();
        wanted.and(&test.evaluate(&expected.slice(start, len - start))?);
        array.retain(start, &test, &mut mask)?;
        assert!(mask == wanted, "{test:?} on one row in {every} from {start}");
    }
    Ok(())
}
