//! Each encoding against a plain reading of the format.

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use rand::prelude::*;
use vortical_array::check::assert_decodes;
use vortical_array::plain::{boolean, constant, primitive};
use vortical_array::{Array, Child, Node, Registry, patches};
use vortical_dtype::{DType, Kind, PType, Scalar};
use vortical_error::Result;
use vortical_fastlanes::{BLOCK, Word, bitpacked, delta, frame, rle};

const ORDER: [usize; 8] = [0, 4, 2, 6, 1, 5, 3, 7];

fn position(row: usize, lane: usize) -> usize {
    16 * ORDER[row / 8] + 128 * (row % 8) + lane
}

fn open(node: &Node, ptype: PType, len: usize) -> Result<Array> {
    let registry = Registry::new().with(bitpacked::ID, bitpacked::open).with(frame::ID, frame::open);
    let registry = registry.with(delta::ID, delta::open).with(rle::ID, rle::open);
    registry.open(node, &DType::new(Kind::Primitive(ptype), true), len)
}

fn arrow<T: Word>(values: &[T], ptype: PType, nulls: Option<NullBuffer>) -> ArrayRef {
    let data = arrow_array::new_empty_array(&ptype.to_arrow()).to_data().into_builder();
    make_array(data.len(values.len()).buffers(vec![Buffer::from_slice_ref(values)]).nulls(nulls).build().unwrap())
}

fn check<T: Word>(node: &Node, ptype: PType, values: &[T], nulls: Option<NullBuffer>) {
    assert_decodes(&open(node, ptype, values.len()).unwrap(), &arrow(values, ptype, nulls));
}

fn random_words<T: Word>(random: &mut StdRng, len: usize, width: u32) -> Vec<T> {
    (0..len).map(|_| T::from_bits(random.next_u64().unbounded_shr(64 - width))).collect()
}

fn random_nulls(random: &mut StdRng, len: usize) -> (NullBuffer, Node) {
    let valid = BooleanBuffer::collect_bool(len, |_| random.random_bool(0.9));
    (valid.clone().into(), boolean::node(&valid, None))
}

/// Appends a varint field to protobuf metadata, where the last occurrence wins.
fn set_field(node: &mut Node, field: u32, value: usize) {
    prost::encoding::uint64::encode(field, &(value as u64), &mut node.metadata);
}

macro_rules! for_each_word {
    ($test:ident) => {{
        $test::<u8>();
        $test::<u16>();
        $test::<u32>();
        $test::<u64>();
    }};
}

#[test]
fn packed_bytes_match_the_test_vectors() {
    fn crc32<T: Word>(width: u32, modulus: u64) -> u32 {
        let values: Vec<_> = (0..1024).map(|index| T::from_bits(index % modulus)).collect();
        let step = |crc: u32, _| crc >> 1 ^ 0xedb8_8320 & (crc & 1).wrapping_neg();
        let bytes = bitpacked::encode(&values, T::default(), width, None).bytes;
        !bytes.all().unwrap().iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
    }
    assert_eq!(crc32::<u8>(3, 7), 0x98c2_97a1);
    assert_eq!(crc32::<u16>(11, 1024), 0xc634_42b3);
    assert_eq!(crc32::<u32>(10, 1024), 0x9ac9_8679);
    assert_eq!(crc32::<u64>(10, 1024), 0x850c_dba3);
}

#[test]
fn every_width_packs_as_a_bit_stream_per_lane_and_unpacks() {
    fn test<T: Word>() {
        let (mut random, bits) = (StdRng::seed_from_u64(1), T::ROWS as usize);
        for width in 0..=T::ROWS {
            let values = random_words::<T>(&mut random, BLOCK, width);
            let mut expected = vec![0u8; 128 * width as usize];
            for (lane, bit) in (0..T::LANES).flat_map(|lane| (0..bits * width as usize).map(move |bit| (lane, bit))) {
                let set = values[position(bit / width as usize, lane)].to_bits() >> (bit % width as usize) & 1;
                expected[bit / bits * 128 + lane * bits / 8 + bit % bits / 8] |= (set as u8) << (bit % 8);
            }
            let pack = || bitpacked::encode(&values, T::default(), width, None).bytes;
            vortical_simd::for_each_level(|| assert_eq!(pack().all().unwrap(), expected));
            // At full width some values are negative, which writers must avoid but readers meet.
            check(&bitpacked::node(pack(), width, None, None), T::PTYPE.to_signed(), &values, None);
        }
    }
    for_each_word!(test);
}

#[test]
fn frames_with_patches_and_nulls_are_exact_even_where_they_wrap() {
    fn test<T: Word>() {
        let mut random = StdRng::seed_from_u64(2);
        for ptype in [T::PTYPE, T::PTYPE.to_signed()].repeat(4) {
            let (len, width) = (random.random_range(1000..5000), random.random_range(0..T::ROWS));
            let reference = random_words::<T>(&mut random, 1, T::ROWS)[0];
            let mut values = random_words::<T>(&mut random, len, width);
            values.iter_mut().step_by(97).for_each(|value| *value = !*value);
            values.iter_mut().for_each(|value| *value = value.plus(reference));
            let (nulls, validity) = random_nulls(&mut random, len);

            let bitpacked::Packed { bytes, positions, exceptions } =
                bitpacked::encode(&values, reference, width, Some(&nulls));
            assert!(
                positions.iter().map(|&row| row as usize).eq((0..len).step_by(97).filter(|&row| nulls.is_valid(row)))
            );
            let indices = Child { node: primitive::node(positions, None), ptype: PType::U32 };
            let patches = patches::Encoded::new(exceptions.len(), indices, primitive::node(exceptions, None));
            let packed = bitpacked::node(bytes, width, Some(patches), Some(validity));
            check(&frame::node(&Scalar::UInt(reference.to_bits()), T::PTYPE, packed), ptype, &values, Some(nulls));
        }
    }
    for_each_word!(test);
}

#[test]
fn any_range_unpacks() {
    fn test<T: Word>() {
        let mut random = StdRng::seed_from_u64(7);
        let values = random_words::<T>(&mut random, 3000, 5);
        let node = bitpacked::node(bitpacked::encode(&values, T::default(), 5, None).bytes, 5, None, None);
        let array = open(&node, T::PTYPE, values.len()).unwrap();
        for start in (0..300).chain(900..1100) {
            let rows = start..start + random.random_range(0..[20, 300, 1900][start % 3]);
            assert!(*array.values::<T>(rows.clone().into()).unwrap() == values[rows]);
        }
    }
    for_each_word!(test);
}

#[test]
fn an_old_frame_has_an_unsigned_child() {
    let node = frame::node(&Scalar::Int(-100), PType::I8, constant::node(&Scalar::UInt(200), &PType::U8.into()));
    check(&node, PType::I8, &[100u8; 9], None);
}

#[test]
fn a_sliced_node_skips_the_start_of_its_first_block() {
    let values = random_words::<u32>(&mut StdRng::seed_from_u64(3), 4000, 13);
    let mut node = bitpacked::node(bitpacked::encode(&values, 0, 13, None).bytes, 13, None, None);
    set_field(&mut node, 2, 777);
    check(&node, PType::U32, &values[777..], None);
    assert!(open(&node, PType::U32, 4000).is_err());
}

#[test]
fn deltas_sum_along_lanes_and_an_old_tail_in_row_order() {
    fn test<T: Word>() {
        let mut random = StdRng::seed_from_u64(4);
        for tail in [0, 300] {
            let deltas = random_words::<T>(&mut random, 2 * BLOCK + tail, 5);
            let bases = random_words::<T>(&mut random, 2 * T::LANES + tail.min(1), T::ROWS);
            let mut values = deltas.clone();
            for (index, mut sum) in bases.iter().copied().enumerate() {
                let (first, lane) = (index / T::LANES * BLOCK, index % T::LANES);
                let start = first + 64 * (lane % 16) + 8 * ORDER[lane / 16];
                let in_tail = first == 2 * BLOCK;
                for row in 0..if in_tail { tail } else { T::ROWS as usize } {
                    sum = sum.plus(deltas[first + if in_tail { row } else { position(row, lane) }]);
                    values[start + row] = sum;
                }
            }
            let (nulls, validity) = random_nulls(&mut random, values.len() - 5);
            let children = [primitive::node(bases, None), primitive::node(deltas, None), validity];
            let mut node = Node::new(delta::ID).with_children(children);
            set_field(&mut node, 1, values.len());
            set_field(&mut node, 2, 5);
            check(&node, T::PTYPE, &values[5..], Some(nulls));
        }
    }
    for_each_word!(test);
}

#[test]
fn each_block_of_runs_has_its_own_values() {
    let mut random = StdRng::seed_from_u64(5);
    let (starts, values) = (vec![10u32, 42, 43], random_words::<u64>(&mut random, 33 + 32, 64));
    let (nulls, validity) = random_nulls(&mut random, 3 * BLOCK);
    let mut indices = random_words::<u16>(&mut random, 3 * BLOCK, 5);
    let value = |row: usize| values[[indices[row] as usize, 32, 33 + indices[row] as usize][row / BLOCK]];
    let expected: Vec<_> = (100..3000).map(value).collect();
    (0..indices.len()).filter(|&row| nulls.is_null(row)).for_each(|row| indices[row] = u16::MAX);

    let node = |validity| {
        let indices = Child { node: primitive::node(indices.clone(), validity), ptype: PType::U16 };
        let starts = Child { node: primitive::node(starts.clone(), None), ptype: PType::U32 };
        let mut node = rle::node(primitive::node(values.clone(), None), values.len(), indices, starts, 3);
        set_field(&mut node, 6, 100);
        node
    };
    check(&node(Some(validity)), PType::F64, &expected, Some(nulls.slice(100, 2900)));
    let with_stray_indices = open(&node(None), PType::F64, 2900).unwrap();
    assert!(with_stray_indices.values::<u64>(with_stray_indices.all()).is_err());
}
