//! OnPair against plain twins, and on nodes that other writers, or damage, may produce.

#[path = "../../../../array/tests/support/text.rs"]
mod text;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_schema::DataType;
use rand::prelude::*;
use text::{Row, child};
use vortical_array::{Array, Node, RangeSet, Registry, Rows, Test};
use vortical_buffer::{Bytes, Mask, PAGE_SIZE};
use vortical_dtype::{DType, Kind};
use vortical_onpair::{Children, Dictionary, Effort};

fn registry() -> Registry {
    Registry::new().with(vortical_onpair::ID, vortical_onpair::open)
}

fn encode(rows: &[Row], trained_on: &[Row]) -> Node {
    let strings = text::strings(rows);
    let encoded = Dictionary::train(text::strings(trained_on).as_strings(), Effort::Quick).encode(strings.as_strings());
    let children = Children {
        token_offsets: child(&encoded.token_offsets),
        codes: child(&encoded.codes),
        offsets: child(&encoded.offsets),
        lengths: child(&strings.as_strings().lengths()),
        validity: text::validity(rows),
    };
    encoded.node(children)
}

#[test]
fn rows_read_back_whatever_the_dictionary_was_trained_on() {
    let rng = &mut StdRng::seed_from_u64(1);
    let columns = text::columns(rng);
    for (kind, rows) in &columns {
        for trained_on in [rows, &columns[2].1] {
            let node = encode(rows, trained_on);
            text::assert_reads(rng, rows, || {
                registry().open(&node, &DType::new(kind.clone(), true), rows.len()).unwrap()
            });
        }
    }
}

#[test]
fn dictionaries_and_parses_obey_the_rules_of_other_readers() {
    vortical_simd::for_each_level(|| {
        for (_, rows) in text::columns(&mut StdRng::seed_from_u64(2)) {
            let node = encode(&rows, &rows);
            let (bytes, offsets) = (node.buffers[0].all().unwrap(), &node.children[0].buffers[0]);
            let offsets = offsets.typed::<u32>(0..offsets.len() / 4).unwrap();
            let tokens: Vec<_> = offsets.windows(2).map(|pair| &bytes[pair[0] as usize..pair[1] as usize]).collect();
            assert!(tokens.is_sorted_by(|a, b| a < b) && tokens.iter().all(|token| (1..=16).contains(&token.len())));
            assert_eq!(tokens.iter().filter(|token| token.len() == 1).count(), 256);
            assert_eq!(bytes.len(), offsets[tokens.len() - 1] as usize + 16);
            let mut greedy = Vec::new();
            for mut row in rows.iter().flatten().map(Vec::as_slice) {
                while !row.is_empty() {
                    let code = text::longest_match(&tokens, row).unwrap();
                    greedy.extend((code as u16).to_le_bytes());
                    row = &row[tokens[code].len()..];
                }
            }
            assert!(node.children[1].buffers[0].all().unwrap() == greedy);
        }
    });
}

#[test]
fn more_text_earns_a_larger_dictionary_and_a_better_ratio() {
    let rows = text::sentences(&mut StdRng::seed_from_u64(3), 20_000, 12);
    let [small, large] = [300, 20_000].map(|count| {
        let strings = rows[..count].iter().collect::<vortical_array::tokens::StringsBuf>();
        let dictionary = Dictionary::train(strings.as_strings(), Effort::Thorough);
        let size = dictionary.size() + dictionary.codes_size(strings.as_strings());
        (dictionary.size(), size as f64 / strings.bytes().len() as f64)
    });
    assert!(small.0 < large.0 && large.1 < small.1 && large.1 < 0.25, "{small:?} {large:?}");
}

#[test]
fn one_short_row_reads_only_its_part_of_the_dictionary() {
    let rng = &mut StdRng::seed_from_u64(4);
    let rows: Vec<_> = text::sentences(rng, 30_000, 12).into_iter().chain([b"e".to_vec()]).map(Some).collect();
    let (mut node, read) = (encode(&rows, &rows), Arc::new(AtomicUsize::new(0)));
    let (tokens, counter) = (node.buffers[0].clone(), read.clone());
    assert!(tokens.len() > PAGE_SIZE);
    let fill = move |offset, target: &mut [u8]| {
        counter.fetch_add(target.len(), Relaxed);
        tokens.get(offset..offset + target.len()).map(|bytes| target.copy_from_slice(bytes))
    };
    node.buffers[0] = Bytes::lazy(node.buffers[0].len(), fill).unwrap();
    let array = registry().open(&node, &DType::new(Kind::Utf8, false), rows.len()).unwrap();
    assert_eq!(text::rows_of(&array.read(Rows::At(&[30_000]), &DataType::Utf8).unwrap()), rows[30_000..]);
    assert_eq!(read.load(Relaxed), PAGE_SIZE);
}

/// Two rows over three tokens, which are `b`, `ab` and `a` if the boundaries are 0, 1, 3 and 4.
fn by_hand(boundaries: [u8; 4], codes: [u8; 4], offsets: [u8; 3], lengths: [u8; 2]) -> Array {
    let mut node = Node::new(vortical_onpair::ID)
        .with_buffer(Bytes::from_vec(b"baba...............".to_vec()))
        .with_children([&boundaries[..], &codes, &offsets, &lengths].map(|values| child(values).node));
    // The retired field 2, three tokens and four codes.
    node.metadata = vec![0x10, 12, 0x18, 3, 0x20, 4];
    registry().open(&node, &DType::new(Kind::Utf8, false), 2).unwrap()
}

#[test]
fn filters_do_not_rely_on_the_parse_or_on_a_sorted_dictionary() {
    let mut mask = Mask::new(2, true);
    let array = by_hand([0, 1, 3, 4], [9, 2, 0, 1], [1, 3, 4], [2, 2]);
    array.retain(0, &Test::Bytes(RangeSet::from_points([b"ab".to_vec()])), &mut mask).unwrap();
    assert_eq!(mask.count(), 2);
}

#[test]
fn malformed_rows_are_errors() {
    for (why, array) in [
        ("a code without a token", by_hand([0, 1, 3, 4], [0, 0, 0, 3], [0, 2, 4], [2, 2])),
        ("an empty token", by_hand([0, 1, 1, 4], [0, 0, 0, 0], [0, 2, 4], [2, 2])),
        ("no padding", by_hand([0, 1, 4, 5], [0, 0, 0, 0], [0, 2, 4], [2, 2])),
        ("wrong lengths", by_hand([0, 1, 3, 4], [0, 0, 0, 1], [0, 2, 4], [2, 2])),
        ("offsets past the codes", by_hand([0, 1, 3, 4], [0, 0, 0, 0], [0, 2, 5], [2, 3])),
    ] {
        for rows in [Rows::Range(0, 2), Rows::At(&[1])] {
            assert!(array.read(rows, &DataType::Utf8).is_err(), "{why}");
        }
    }
}

#[test]
fn damage_never_panics() {
    let rng = &mut StdRng::seed_from_u64(5);
    let rows: Vec<_> = text::sentences(rng, 100, 3).into_iter().map(Some).chain([None]).collect();
    text::assert_survives_damage(rng, &registry(), &encode(&rows, &rows), rows.len());
}
