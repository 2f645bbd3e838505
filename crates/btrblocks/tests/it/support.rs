//! Decoding, and arrays with the patterns that the compressor looks for.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, make_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use rand::prelude::*;
use vortical_array::{Node, Registry};
use vortical_btrblocks::BtrBlocks;
use vortical_dtype::{DType, Edition};

pub fn registry() -> Registry {
    use vortical_fastlanes::{bitpacked, frame, rle};
    Registry::new()
        .with(bitpacked::ID, bitpacked::open)
        .with(frame::ID, frame::open)
        .with(rle::ID, rle::open)
        .with(vortical_alp::ID, vortical_alp::open)
        .with(vortical_alp::rd::ID, vortical_alp::rd::open)
        .with(vortical_datetime_parts::ID, vortical_datetime_parts::open)
        .with(vortical_decimal_parts::ID, vortical_decimal_parts::open)
        .with(vortical_dict::ID, vortical_dict::open)
        .with(vortical_fsst::ID, vortical_fsst::open)
        .with(vortical_onpair::ID, vortical_onpair::open)
        .with(vortical_pco::ID, vortical_pco::open)
        .with(vortical_runend::ID, vortical_runend::open)
        .with(vortical_sequence::ID, vortical_sequence::open)
        .with(vortical_sparse::ID, vortical_sparse::open)
        .with(vortical_zigzag::ID, vortical_zigzag::open)
        .with(vortical_zstd::ID, vortical_zstd::open)
}

pub fn dtype_of(array: &dyn Array, edition: Edition) -> DType {
    DType::from_arrow(&Field::new("column", array.data_type().clone(), true), edition).unwrap()
}

pub fn decode(node: &Node, dtype: &DType, len: usize, data_type: &DataType) -> ArrayRef {
    let decoded = registry().open(node, dtype, len).and_then(|array| array.read(array.all(), data_type));
    decoded.unwrap_or_else(|error| panic!("{node} of {dtype}: {error}"))
}

/// Compresses an array, and checks that it comes back.
pub fn round_trip(compressor: &BtrBlocks, array: &dyn Array) -> Node {
    let dtype = dtype_of(array, Edition::Core2026_08_3);
    let node = compressor.compress(array, &dtype).unwrap();
    let decoded = decode(&node, &dtype, array.len(), array.data_type());
    assert!(decoded.to_data() == array.to_data(), "{node} changed {} rows of {dtype}", array.len());
    node
}

pub fn ids(node: &Node) -> Vec<&str> {
    node.children.iter().flat_map(ids).chain([&*node.id]).collect()
}

/// Numbers that follow one pattern, or several in turn.
pub fn numbers(rng: &mut StdRng, rows: usize) -> Vec<i64> {
    if rows > 100 && rng.random_ratio(1, 5) {
        let cut = rng.random_range(0..rows);
        return [numbers(rng, cut), numbers(rng, rows - cut)].concat();
    }
    let scaled = |rng: &mut StdRng| rng.random::<i64>() >> rng.random_range(0..64);
    let base = [0, 0, scaled(rng), i64::MIN, i64::MAX - 1000, 120][rng.random_range(0..6)];
    let (step, range) = (scaled(rng) >> rng.random_range(0..60), 1i64 << rng.random_range(0..22));
    let pool: Vec<_> = (0..1 << rng.random_range(0..9)).map(|_| scaled(rng)).collect();
    let (pattern, mut last) = (rng.random_range(0..11), 0i64);
    let mut next = |row: usize| match pattern {
        0 => 0,
        1 => step.wrapping_mul(row as i64),
        2 => step.wrapping_mul(row as i64 % 2500),
        3 => rng.random_range(0..range),
        4 if rng.random_ratio(1, 100) => scaled(rng),
        4 => rng.random_range(-range..range),
        5 if rng.random_ratio(1, 50) => rng.random_range(0..range << 12),
        5 => rng.random_range(0..range) / 4,
        6 => {
            last += rng.random_range(-range..=range);
            last
        }
        7 => {
            last = if rng.random_ratio(1, 20) { *pool.choose(rng).unwrap() } else { last };
            last
        }
        8 => pool[(pool.len() - 1) >> rng.random_range(0..12) & rng.random::<u8>() as usize],
        9 => (row as i64 / 300 + rng.random_range(0..4)).wrapping_mul(step),
        _ => rng.random(),
    };
    (0..rows).map(|row| base.wrapping_add(next(row))).collect()
}

/// No nulls, all nulls, or nulls that are rare, common or clustered.
pub fn nulls(rng: &mut StdRng, rows: usize) -> Option<NullBuffer> {
    let (pattern, mut valid) = (rng.random_range(0..12), true);
    let mut next = || match pattern {
        0 => false,
        1 => rng.random_ratio(199, 200),
        2 => rng.random(),
        3 => rng.random_ratio(1, 30),
        4 => rng.random_ratio(1, 5),
        _ => {
            valid ^= rng.random_ratio(1, 200);
            valid
        }
    };
    (pattern < 6).then(|| (0..rows).map(|_| next()).collect())
}

/// An array of a type without children. The values beneath its nulls follow the pattern too.
pub fn leaf(rng: &mut StdRng, data_type: &DataType, rows: usize) -> ArrayRef {
    let (numbers, nulls) = (numbers(rng, rows), nulls(rng, rows));
    let (divisor, wide) = ([1.0, 100.0, 1e5, 3.0][rng.random_range(0..4)], rng.random_ratio(1, 3));
    let float = |number: i64| match number % 997 {
        13 => f64::NAN,
        14 => -0.0,
        15 => f64::INFINITY,
        _ => number as f64 / divisor,
    };
    let buffer: Buffer = match data_type {
        DataType::Boolean => numbers.iter().map(|number| number & 4 == 0).collect(),
        DataType::Float32 => numbers.iter().map(|&number| float(number) as f32).collect(),
        DataType::Float64 => numbers.iter().map(|&number| float(number)).collect(),
        DataType::Decimal32(..) => numbers.iter().map(|number| (number % 1_000_000_000) as i32).collect(),
        DataType::Decimal64(..) => numbers.iter().map(|number| number / 10).collect(),
        DataType::Decimal128(..) => {
            numbers.iter().map(|&number| i128::from(number) << (40 * u32::from(wide))).collect()
        }
        DataType::Decimal256(..) => {
            let shift = [0, 40, 150][rng.random_range(0..3)];
            numbers.iter().map(|&number| arrow_buffer::i256::from(number) << shift).collect()
        }
        _ => match data_type.primitive_width() {
            Some(width) => numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(width)).collect(),
            None => {
                let prefix = ["", "é\0", "a prefix of more than thirty-two bytes/"][rng.random_range(0..3)];
                let text = |number: &i64| if *number == 0 { String::new() } else { format!("{prefix}{number}") };
                let (offsets, bytes, _) = StringArray::from_iter_values(numbers.iter().map(text)).into_parts();
                let array: ArrayRef = Arc::new(StringArray::new(offsets, bytes, nulls));
                return arrow_cast::cast(&array, data_type).unwrap();
            }
        },
    };
    let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(buffer).nulls(nulls);
    make_array(data.align_buffers(true).build().unwrap())
}

pub fn leaf_types() -> Vec<DataType> {
    use DataType::*;
    use arrow_schema::TimeUnit::*;
    let mut types = vec![Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64];
    types.extend([Date32, Timestamp(Second, None), Timestamp(Microsecond, None)]);
    types.extend([Decimal32(9, 2), Decimal64(18, 2), Decimal128(38, 2), Decimal256(76, 2)]);
    types.extend([Utf8, Utf8View, LargeUtf8, Binary, BinaryView]);
    types
}
