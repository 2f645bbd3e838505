//! Packing, unpacking, picking and filtering one chunk, for each width of integer.

use arrow_buffer::i256;
use criterion::{Criterion, Throughput};
use rand::prelude::*;
use vortical_array::{RangeSet, Registry, Rows, Test};
use vortical_buffer::{Mask, PoolVec};
use vortical_fastlanes::{Word, bitpacked};

const ROWS: usize = 32_768;

fn kernels<T: Word>(criterion: &mut Criterion, width: u32) {
    let mut random = StdRng::seed_from_u64(0);
    let values: Vec<_> = (0..ROWS).map(|_| T::from_bits(random.next_u64() >> (64 - width))).collect();
    let pack = || bitpacked::encode(&values, T::default(), width, None).bytes;
    let registry = Registry::new().with(bitpacked::ID, bitpacked::open);
    let array = registry.open(&bitpacked::node(pack(), width, None, None), &T::PTYPE.into(), ROWS).unwrap();
    let mut out = PoolVec::<T>::new(ROWS).unwrap();
    let sparse: Vec<_> = (0..ROWS).step_by(100).collect();
    let test = Test::Keys(RangeSet::below(i256::from(3)));

    let mut group = criterion.benchmark_group(format!("{} in {width} bits", T::PTYPE));
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("pack", |bench| bench.iter(pack));
    group.bench_function("unpack", |bench| bench.iter(|| array.fill(array.all(), &mut out).unwrap()));
    assert!(*out == values);
    let out = &mut out[..sparse.len()];
    group.bench_function("pick 1%", |bench| bench.iter(|| array.fill(Rows::At(&sparse), out).unwrap()));
    group.bench_function("filter", |bench| bench.iter(|| array.retain(0, &test, &mut Mask::new(ROWS, true)).unwrap()));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    kernels::<u8>(&mut criterion, 3);
    kernels::<u16>(&mut criterion, 11);
    kernels::<u32>(&mut criterion, 18);
    kernels::<u64>(&mut criterion, 18);
}
