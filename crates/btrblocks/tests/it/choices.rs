//! Typical data gets the scheme that suits it.

use arrow_array::*;
use rand::prelude::*;
use vortical_array::Compressor;
use vortical_btrblocks::BtrBlocks;
use vortical_dtype::Edition;

use crate::support::round_trip;

const ROWS: i64 = 32_768;

fn tree(array: impl Array) -> String {
    round_trip(&BtrBlocks::default(), &array).to_string()
}

fn integers(mut value: impl FnMut(i64, &mut StdRng) -> i64) -> Int64Array {
    let mut rng = StdRng::seed_from_u64(1);
    (0..ROWS).map(|row| Some(value(row, &mut rng))).collect()
}

#[test]
fn integers_get_the_scheme_for_their_pattern() {
    assert_eq!(tree(integers(|_, _| 7)), "constant");
    assert_eq!(tree(integers(|row, _| 5 - 3 * row)), "sequence");
    assert_eq!(tree(integers(|row, _| row % 20_001 * 60_000)), "chunked(primitive, sequence, sequence)");
    assert_eq!(tree(integers(|row, _| row.min(9000))), "chunked(primitive, sequence, constant)");
    assert_eq!(tree(integers(|_, rng| rng.random_range(3..1000))), "bitpacked");
    assert_eq!(tree(integers(|_, rng| rng.random_range(-500..500))), "for(bitpacked)");
    assert_eq!(tree(integers(|_, rng| rng.random())), "primitive");
    assert_eq!(tree(integers(|row, _| ((row / 5000) << 40) | (row / 5000 % 2))), "runend(primitive, primitive)");
    assert_eq!(tree(integers(|_, rng| rng.random_range(0i64..16).pow(9))), "dict(bitpacked, primitive)");
    let outliers = integers(|row, rng| if row % 4000 == 9 { 1 << 50 | row } else { rng.random_range(0..4096) });
    assert_eq!(tree(outliers), "bitpacked(primitive, primitive)");
    let two_levels = integers(|row, rng| (row / 10_240).min(1) * 1_000_000 + rng.random_range(0..4096));
    assert_eq!(tree(two_levels), "chunked(primitive, bitpacked, for(bitpacked))");
    assert!(tree(integers(|row, rng| (row / 512 * 2 + rng.random_range(0..2)).pow(5))).starts_with("rle("));
    assert!(tree(integers(|_, rng| if rng.random_ratio(1, 50) { rng.random() } else { 9 })).starts_with("sparse("));
}

#[test]
fn rare_and_clustered_booleans_are_not_bitmaps() {
    let booleans = |value: fn(i64) -> bool| tree((0..ROWS).map(|row| Some(value(row))).collect::<BooleanArray>());
    assert_eq!(booleans(|row| row * row % 7 < 2), "bool");
    assert_eq!(booleans(|row| row * row % 1021 == 4), "sparse(primitive, constant)");
    assert_eq!(booleans(|row| row.isqrt() % 40 < 20), "runend(primitive, bool)");
}

#[test]
fn other_types_reach_the_integer_schemes() {
    let random = integers(|_, rng| rng.random_range(0..1 << 20));
    let floats = |float: fn(i64) -> f64| tree(random.unary::<_, types::Float64Type>(float));
    assert_eq!(floats(|value| value as f64 / 100.0), "alp(bitpacked)");
    assert!(floats(|value| (value as f64).sqrt()).starts_with("alprd(bitpacked, bitpacked"));
    let decimals = random.unary::<_, types::Decimal128Type>(i128::from);
    assert_eq!(tree(decimals), "decimal_byte_parts(bitpacked)");
    let seconds = random.unary::<_, types::TimestampNanosecondType>(|value| value * 1_000_000_000);
    assert_eq!(tree(seconds), "datetimeparts(bitpacked, bitpacked, constant)");
    let labels: StringArray =
        random.values().iter().map(|value| [Some("yes"), Some("no"), None][*value as usize % 3]).collect();
    assert_eq!(tree(labels), "dict(bitpacked, varbin(primitive, bool))");
}

#[test]
fn compact_uses_pco_only_where_it_gains() {
    let compact = |array: Int64Array| round_trip(&BtrBlocks::default().compact(true), &array).to_string();
    assert_eq!(compact(integers(|row, rng| row * 1000 + rng.random_range(0..4))), "pco");
    assert_eq!(compact(integers(|_, rng| rng.random_range(0..1 << 20))), "bitpacked");
}

#[test]
fn mistakes_in_the_options_are_named() {
    let error = BtrBlocks::default().candidates("price", ["alp", "bitpack"]).unwrap_err().to_string();
    assert!(error.contains("price") && error.contains("\"bitpack\"") && error.contains("bitpacked, "), "{error}");
    let error = BtrBlocks::new(Edition::Core2025_05_0).candidates("name", ["onpair"]).unwrap_err().to_string();
    assert!(error.contains("onpair") && error.contains("core2025.05.0"), "{error}");
    let error = BtrBlocks::default().compact_column("prise").check_columns(&["price"]).unwrap_err().to_string();
    assert!(error.contains("prise"), "{error}");
}

#[test]
fn floats_are_cut_where_their_digits_change() {
    let random = integers(|_, rng| rng.random_range(1..1 << 20) * 10 + 1);
    let float = |(row, &value): (usize, &i64)| value as f64 / if row < 10_007 { 1e6 } else { 10.0 };
    let floats = Float64Array::from_iter_values(random.values().iter().enumerate().map(float));
    let node = round_trip(&BtrBlocks::default(), &floats);
    assert_eq!(*node.children[0].buffers[0].typed::<i64>(0..3).unwrap(), [0, 10_007, ROWS], "{node}");
}

#[test]
fn exceptions_that_are_decimals_get_exponents_of_their_own() {
    let random = integers(|_, rng| rng.random_range(1 << 38..1 << 39));
    let node = round_trip(&BtrBlocks::default(), &random.unary::<_, types::Float64Type>(|value| value as f64 / 1e5));
    assert_eq!([&*node.id, &*node.children[2].id], ["vortex.alp"; 2], "{node}");
}

#[test]
fn text_gets_the_scheme_that_its_size_and_content_pay_for() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut word = || (0..7).map(|_| rng.random_range('a'..='z')).collect::<String>();
    let words: Vec<_> = (0..600).map(|_| word()).collect();
    let sentence = |_| Some(words.choose_multiple(rng, 5).map(String::as_str).collect::<String>());
    let sentences: StringArray = (0..8000).map(sentence).collect();
    let hexadecimal: StringArray = (0..500).map(|_| Some(format!("{:x}", rng.random::<u128>()))).collect();
    let noise: BinaryArray = (0..2000).map(|_| Some(rng.random::<[u8; 20]>())).collect();
    assert!(tree(sentences.slice(0, 3)).starts_with("varbin("));
    assert!(tree(noise).starts_with("varbin("));
    assert!(tree(hexadecimal).starts_with("fsst("));
    assert!(tree(sentences.clone()).starts_with("onpair("));

    // Only zstd finds what a row shares with the one before it.
    let overlapping: StringArray = words.windows(9).map(|words| Some(words.concat())).collect();
    assert_eq!(round_trip(&BtrBlocks::default().compact(true), &overlapping).to_string(), "zstd");
}
