//! The benchmarks of a text encoding with a trained table. FSST and OnPair each include this file.

#[path = "text.rs"]
pub mod text;

use arrow_schema::DataType;
use criterion::{Criterion, Throughput};
use rand::prelude::*;
use vortical_array::tokens::{Strings, StringsBuf};
use vortical_array::{Node, RangeSet, Registry, Rows, Test};
use vortical_buffer::Mask;
use vortical_dtype::{DType, Kind};

pub fn run<T>(
    criterion: &mut Criterion,
    registry: &Registry,
    train: fn(Strings) -> T,
    encode: fn(&T, Strings) -> Node,
) {
    let rows = text::sentences(&mut StdRng::seed_from_u64(1), 65_536, 8);
    let strings: StringsBuf = rows.iter().collect();
    let strings = strings.as_strings();
    let table = train(strings);
    let node = encode(&table, strings);
    let open = || registry.open(&node, &DType::new(Kind::Utf8, false), rows.len()).unwrap();
    let read = |rows, target| open().read(rows, &target).unwrap();
    assert!(text::rows_of(&read(open().all(), DataType::Utf8)).iter().flatten().eq(&rows));
    let equal = Test::Bytes(RangeSet::from_points([rows[1].clone()]));

    let mut group = criterion.benchmark_group(&*node.id);
    group.bench_function("take one", |bencher| bencher.iter(|| read(Rows::At(&[1]), DataType::Utf8View)));
    group.throughput(Throughput::Bytes(strings.text().len() as u64));
    group.bench_function("train", |bencher| bencher.iter(|| train(strings)));
    group.bench_function("encode", |bencher| bencher.iter(|| encode(&table, strings)));
    group.bench_function("decode", |bencher| bencher.iter(|| read(Rows::Range(0, rows.len()), DataType::Utf8View)));
    group
        .bench_function("equal", |bencher| bencher.iter(|| open().retain(0, &equal, &mut Mask::new(rows.len(), true))));
}
