//! Both encodings keep every bit, and filter as the decoded values do.

use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array as _, ArrowPrimitiveType, Float64Array, PrimitiveArray};
use arrow_buffer::ArrowNativeType;
use rand::prelude::*;
use vortical_alp::{Exponents, Float, rd};
use vortical_array::check::assert_decodes;
use vortical_array::plain::{boolean, primitive};
use vortical_array::{Array, Child, Node, Registry, patches};
use vortical_dtype::{DType, Kind, PType};

const ODDITIES: [f64; 8] = [f64::NAN, -f64::NAN, -0.0, f64::INFINITY, f64::NEG_INFINITY, 5e-324, 3e15, -1e30];

fn open(node: &Node, ptype: PType, len: usize) -> Array {
    let registry = Registry::new().with(vortical_alp::ID, vortical_alp::open).with(rd::ID, rd::open);
    registry.open(node, &DType::new(Kind::Primitive(ptype), true), len).unwrap()
}

fn patches<T: ArrowNativeType>(positions: Vec<u32>, values: Vec<T>) -> Option<patches::Encoded> {
    let (count, indices) = (values.len(), Child { node: primitive::node(positions, None), ptype: PType::U32 });
    (count > 0).then(|| patches::Encoded::new(count, indices, primitive::node(values, None)))
}

fn round_trip<T: ArrowPrimitiveType<Native: Float>>(expected: &PrimitiveArray<T>) {
    let (values, nulls, ptype) = (expected.values(), expected.nulls(), PType::from_arrow(&T::DATA_TYPE).unwrap());
    let validity = || nulls.map(|nulls| boolean::node(nulls.inner(), None));
    let sample = &values[..values.len().min(200)];
    let (exponents, split) = (vortical_alp::exponents(sample), rd::Split::train(sample));
    let (whole, parts) = (vortical_alp::encode(values, exponents, nulls), rd::encode(values, &split, nulls));
    vortical_simd::for_each_level(|| {
        assert!(vortical_alp::encode(values, exponents, nulls).integers == whole.integers);
        assert_eq!(rd::encode(values, &split, nulls).codes, parts.codes);
    });
    assert!(whole.positions.iter().chain(&parts.positions).all(|&row| expected.is_valid(row as usize)));

    let integers = primitive::node(whole.integers, validity());
    let whole = vortical_alp::node(exponents, integers, patches(whole.positions, whole.exceptions));
    let (codes, right) = (primitive::node(parts.codes, validity()), primitive::node(parts.right, None));
    for node in [whole, rd::node(&split, codes, right, patches(parts.positions, parts.exceptions))] {
        assert_decodes(&open(&node, ptype, values.len()), expected);
    }
}

#[test]
fn decimals_oddities_and_nulls_round_trip() {
    let mut random = StdRng::seed_from_u64(1);
    for (len, digits) in [(0, 1), (1, 1), (64, 0), (3000, 2), (5000, 7), (2049, 15)] {
        let mut value = |row: usize| match random.random_range(0..30) {
            _ if row == 0 => Some(f64::NAN),
            0 => None,
            1 => ODDITIES.choose(&mut random).copied(),
            _ => Some((random.random_range(-999.0..999.0) * 10f64.powi(digits)).round() / 10f64.powi(digits)),
        };
        let values: Float64Array = (0..len).map(&mut value).collect();
        round_trip::<Float64Type>(&values);
        round_trip::<Float32Type>(&values.unary(|value| value as f32));
    }
}

#[test]
fn decoding_matches_the_test_vectors() {
    let node = |e, f, integers| vortical_alp::node(Exponents { e, f }, integers, None);
    let double = |e, f, int: i64| {
        open(&node(e, f, primitive::node(vec![int], None)), PType::F64, 1).values::<u64>((0..1).into())
    };
    assert_eq!(*double(14, 12, 12345).unwrap(), [0x405e_dccc_cccc_cccd]);
    assert_eq!(*double(2, 0, 1999).unwrap(), [0x4033_fd70_a3d7_0a3e]);
    let single = open(&node(5, 3, primitive::node(vec![12345], None)), PType::F32, 1);
    assert_eq!(*single.values::<u32>(single.all()).unwrap(), [0x42f6_e666]);
}

#[test]
fn integers_too_large_for_the_fast_conversion_are_rounded_like_any_other() {
    for large in [(1 << 51) - 1, 1 << 51, -(1 << 51), -(1 << 51) - 1, (1 << 53) + 1, i64::MAX, i64::MIN] {
        let integers: Vec<i64> = (0..4500).map(|row| if row % 2250 == 2249 { large } else { row }).collect();
        let expected = Float64Array::from_iter_values(integers.iter().map(|&int| int as f64 * 1e1 * 1e-3));
        let node = vortical_alp::node(Exponents { e: 3, f: 1 }, primitive::node(integers, None), None);
        assert_decodes(&open(&node, PType::F64, 4500), &expected);
    }
}

#[test]
fn a_patch_that_is_null_against_the_rules_filters_as_it_decodes() {
    let null = primitive::node(vec![9.0], Some(boolean::node(&[false].into_iter().collect(), None)));
    let patch = patches::Encoded::new(1, Child { node: primitive::node(vec![1u8], None), ptype: PType::U8 }, null);
    let node = vortical_alp::node(Exponents::default(), primitive::node(vec![1i64, 2, 3], None), Some(patch));
    assert_decodes(&open(&node, PType::F64, 3), &Float64Array::from(vec![1.0, 9.0, 3.0]));
}

#[test]
fn gaps_repeat_a_neighbour() {
    let values = [f64::NAN, 5.0, 7.0, 0.5, 9.0, 8.0];
    let nulls = [true, true, true, true, false, true].into_iter().collect();
    let encoded = vortical_alp::encode(&values, Exponents::default(), Some(&nulls));
    assert_eq!((encoded.integers, encoded.positions), (vec![5, 5, 7, 5, 5, 8], vec![0, 3]));
}
