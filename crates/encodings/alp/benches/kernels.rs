//! Choosing parameters for, encoding and decoding one chunk of floats.

use criterion::{Criterion, Throughput};
use rand::prelude::*;
use vortical_alp::{Float, rd};
use vortical_array::Registry;
use vortical_array::plain::primitive;
use vortical_buffer::PoolVec;
use vortical_dtype::PType;

const ROWS: usize = 32_768;

fn kernels<F: Float>(criterion: &mut Criterion, ptype: PType, from_cents: impl Fn(i32) -> F) {
    let mut random = StdRng::seed_from_u64(0);
    let values: Vec<_> = (0..ROWS).map(|_| from_cents(random.random_range(0..100_000))).collect();
    let sample = &values[..512];
    let (exponents, split) = (vortical_alp::exponents(sample), rd::Split::train(sample));
    let (whole, parts) = (vortical_alp::encode(&values, exponents, None), rd::encode(&values, &split, None));
    let whole = vortical_alp::node(exponents, primitive::node(whole.integers, None), None);
    let parts = rd::node(&split, primitive::node(parts.codes, None), primitive::node(parts.right, None), None);
    let registry = Registry::new().with(vortical_alp::ID, vortical_alp::open).with(rd::ID, rd::open);
    let mut out = PoolVec::<F>::new(ROWS).unwrap();

    let mut group = criterion.benchmark_group(ptype.to_string());
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("alp search", |bench| bench.iter(|| vortical_alp::exponents(sample)));
    group.bench_function("alp encode", |bench| bench.iter(|| vortical_alp::encode(&values, exponents, None)));
    group.bench_function("rd search", |bench| bench.iter(|| rd::Split::train(sample)));
    group.bench_function("rd encode", |bench| bench.iter(|| rd::encode(&values, &split, None)));
    for (name, node) in [("alp decode", whole), ("rd decode", parts)] {
        let array = registry.open(&node, &ptype.into(), ROWS).unwrap();
        group.bench_function(name, |bench| bench.iter(|| array.fill(array.all(), &mut out).unwrap()));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    kernels(&mut criterion, PType::F32, |cents| cents as f32 / 100.0);
    kernels(&mut criterion, PType::F64, |cents| f64::from(cents) / 100.0);
}
