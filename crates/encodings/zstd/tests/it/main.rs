//! Zstd against plain twins, and on nodes that other writers, or damage, may produce.

#[path = "../../../../array/tests/support/text.rs"]
mod text;

use arrow_array::Int32Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use rand::prelude::*;
use text::Row;
use vortical_array::{Node, Registry, Rows, plain::primitive};
use vortical_buffer::Bytes;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::ErrorKind;
use vortical_zstd::{BUFFERS_ID, Encoder, ID};

fn registry() -> Registry {
    Registry::new().with(ID, vortical_zstd::open).with(BUFFERS_ID, vortical_zstd::open_buffers)
}

fn encode(rows: &[Row]) -> Node {
    Encoder::new(3, 1000).unwrap().strings(rows.iter().flatten().map(Vec::as_slice), text::validity(rows)).unwrap()
}

#[test]
fn strings_read_back() {
    let rng = &mut StdRng::seed_from_u64(1);
    for (kind, rows) in text::columns(rng).into_iter().chain([(Kind::Utf8, vec![None; 64])]) {
        let node = encode(&rows);
        text::assert_reads(rng, &rows, || registry().open(&node, &DType::new(kind.clone(), true), rows.len()).unwrap());
    }
}

#[test]
fn numbers_read_back() {
    let rng = &mut StdRng::seed_from_u64(2);
    for (len, valid) in [(1, 1.0), (640, 1.0), (640, 0.7), (1000, 0.02), (100, 0.0)] {
        let rows: Vec<_> = (0..len).map(|_| rng.random_bool(valid).then(|| rng.random::<i32>())).collect();
        let values: Vec<_> = rows.iter().flatten().copied().collect();
        let node = Encoder::new(1, 200).unwrap().numbers(&values, text::validity(&rows)).unwrap();
        let array = registry().open(&node, &DType::from(PType::I32).with_nullable(true), len).unwrap();
        let scattered: Vec<_> = (0..len).filter(|_| rng.random_bool(0.1)).collect();
        for wanted in [array.all(), Rows::Range(len / 3, len / 2), Rows::At(&scattered)] {
            let expected: Int32Array = wanted.iter().map(|row| rows[row]).collect();
            assert_eq!(array.read(wanted, &DataType::Int32).unwrap().as_primitive(), &expected);
        }
    }
}

#[test]
fn a_dictionary_and_frames_without_counts_are_read() {
    let (dictionary, content) = (b"some shared words", b"\x06\0\0\0shared\x05\0\0\0words");
    let frame = zstd::bulk::Compressor::with_dictionary(3, dictionary).unwrap().compress(content).unwrap();
    let mut node = Node::new(ID).with_buffer(Bytes::from_vec(dictionary.to_vec())).with_buffer(Bytes::from_vec(frame));
    node.metadata = vec![0x08, dictionary.len() as u8, 0x12, 2, 0x08, content.len() as u8];
    let read = |len| registry().open(&node, &DType::new(Kind::Utf8, false), len)?.read(Rows::At(&[1]), &DataType::Utf8);
    assert_eq!(text::rows_of(&read(2).unwrap()), [Some(b"words".to_vec())]);
    assert_eq!(read(3).unwrap_err().kind(), ErrorKind::Corrupt);
}

#[test]
fn a_frame_cannot_claim_more_than_zstd_can_hold() {
    let mut node = encode(&[Some(b"small".to_vec())]);
    node.metadata = vec![0x12, 8, 0x08, 0x80, 0x80, 0x80, 0x80, 0x04, 0x10, 1];
    assert_eq!(registry().open(&node, &DType::new(Kind::Utf8, false), 1).err().unwrap().kind(), ErrorKind::Corrupt);
}

#[test]
fn compressed_buffers_open_as_their_inner_node() {
    let frame = zstd::bulk::compress(&[7, 0, 9, 0], 3).unwrap();
    let mut node = Node::new(BUFFERS_ID).with_buffer(Bytes::from_vec(frame));
    node.metadata = [&[0x0A, primitive::ID.len() as u8], primitive::ID.as_bytes(), &[0x1A, 1, 4, 0x22, 1, 2]].concat();
    let array = registry().open(&node, &PType::U16.into(), 2).unwrap();
    assert_eq!(*array.values::<u16>(array.all()).unwrap(), [7, 9]);
}

#[test]
fn damage_never_panics() {
    let rng = &mut StdRng::seed_from_u64(3);
    let rows: Vec<_> = text::sentences(rng, 60, 6).into_iter().map(Some).chain([None]).collect();
    text::assert_survives_damage(rng, &registry(), &encode(&rows), rows.len());
}
