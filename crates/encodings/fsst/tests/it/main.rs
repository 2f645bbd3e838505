//! FSST against plain twins, and on nodes that other writers, or damage, may produce.

#[path = "../../../../array/tests/support/text.rs"]
mod text;

use std::collections::HashSet;

use arrow_schema::DataType;
use rand::prelude::*;
use text::{Row, child};
use vortical_array::{Node, RangeSet, Registry, Rows, Test};
use vortical_buffer::{Bytes, Mask};
use vortical_dtype::{DType, Kind};
use vortical_error::Result;
use vortical_fsst::{Form, Table};

fn registry() -> Registry {
    Registry::new().with(vortical_fsst::ID, vortical_fsst::open)
}

fn encode(rows: &[Row], trained_on: &[Row], form: Form) -> Node {
    let table = Table::train(text::strings(trained_on).as_strings(), 8192);
    let strings = text::strings(rows);
    let encoded = table.encode(strings.as_strings());
    let lengths = child(&strings.as_strings().lengths());
    table.node(encoded.codes, child(&encoded.offsets), lengths, text::validity(rows), form)
}

#[test]
fn both_forms_read_back_whatever_the_table_was_trained_on() {
    let rng = &mut StdRng::seed_from_u64(1);
    let columns = text::columns(rng);
    for (kind, rows) in &columns {
        for (trained_on, form) in [(rows, Form::Current), (&columns[2].1, Form::Nested)] {
            let node = encode(rows, trained_on, form);
            text::assert_reads(rng, rows, || {
                registry().open(&node, &DType::new(kind.clone(), true), rows.len()).unwrap()
            });
        }
    }
}

#[test]
fn tables_and_parses_obey_the_rules_of_other_readers() {
    vortical_simd::for_each_level(|| {
        for (_, rows) in text::columns(&mut StdRng::seed_from_u64(2)) {
            let node = encode(&rows, &rows, Form::Current);
            let [slots, sizes, codes] = [0, 1, 2].map(|index| node.buffers[index].all().unwrap());
            let slots = slots.chunks(8).zip(sizes).map(|(slot, &size)| slot.split_at(size.into()));
            assert!(slots.clone().all(|(_, padding)| padding.iter().all(|&byte| byte == 0)));
            let symbols: Vec<_> = slots.map(|(symbol, _)| symbol).collect();
            assert!(symbols.len() <= 255 && symbols.is_sorted_by_key(|symbol| (symbol.len() == 1, symbol.len())));
            assert!(symbols.iter().all(|symbol| symbol.len() == 1 || !symbol.ends_with(&[0])));
            assert_eq!(symbols.iter().collect::<HashSet<_>>().len(), symbols.len());
            let mut hashes = HashSet::new();
            for symbol in symbols.iter().filter(|symbol| symbol.len() > 2) {
                let prefix = u64::from(u32::from_le_bytes([symbol[0], symbol[1], symbol[2], 0]));
                assert!(hashes.insert(((prefix * 2971215073) ^ (prefix >> 15)) & 2047));
            }
            let mut greedy = Vec::new();
            for mut row in rows.iter().flatten().map(Vec::as_slice) {
                while !row.is_empty() {
                    let code = text::longest_match(&symbols, row);
                    greedy.extend(code.map_or(vec![255, row[0]], |code| vec![code as u8]));
                    row = &row[code.map_or(1, |code| symbols[code].len())..];
                }
            }
            assert!(codes == greedy);
        }
    });
}

#[test]
fn repetitive_text_shrinks_to_under_half() {
    let rows: Vec<_> = text::sentences(&mut StdRng::seed_from_u64(3), 3000, 12).into_iter().map(Some).collect();
    let codes = encode(&rows, &rows, Form::Current).buffers[2].len();
    assert!(codes < text::strings(&rows).bytes().len() / 2, "{codes}");
}

/// Two rows over the symbols `ab`, `a`, `a` and `b`.
fn by_hand(codes: &[u8], offsets: [u8; 3], lengths: [u8; 2]) -> Result<vortical_array::Array> {
    let node = Node::new(vortical_fsst::ID)
        .with_buffer(Bytes::from_vec(b"abJUNK..a.......a.......b.......".to_vec()))
        .with_buffer(Bytes::from_vec(vec![2u8, 1, 1, 1]))
        .with_buffer(Bytes::from_vec(codes.to_vec()))
        .with_children([child(&lengths).node, child(&offsets).node]);
    registry().open(&node, &DType::new(Kind::Utf8, false), 2)
}

#[test]
fn filters_do_not_rely_on_the_parse_or_on_a_tidy_table() {
    let array = by_hand(&[9, 2, 3, 255, b'a', 3], [1, 3, 6], [2, 2]).unwrap();
    let mut mask = Mask::new(2, true);
    array.retain(0, &Test::Bytes(RangeSet::from_points([b"ab".to_vec()])), &mut mask).unwrap();
    assert_eq!(mask.count(), 2);
}

#[test]
fn malformed_rows_are_errors() {
    for (why, codes, offsets, lengths) in [
        ("a cut escape", &[0, 255][..], [0, 1, 2], [2, 0]),
        ("a code without a symbol", &[0, 4], [0, 1, 2], [2, 1]),
        ("wrong lengths", &[0, 0], [0, 1, 2], [2, 3]),
        ("offsets past the codes", &[0, 0], [0, 1, 3], [2, 2]),
        ("descending offsets", &[0, 0], [2, 1, 0], [2, 2]),
        ("bad UTF-8", &[0, 255, 0xC3], [0, 1, 3], [2, 1]),
    ] {
        for rows in [Rows::Range(0, 2), Rows::At(&[1])] {
            assert!(by_hand(codes, offsets, lengths).unwrap().read(rows, &DataType::Utf8).is_err(), "{why}");
        }
    }
}

#[test]
fn damage_never_panics() {
    let rng = &mut StdRng::seed_from_u64(4);
    let rows: Vec<_> = text::sentences(rng, 40, 6).into_iter().map(Some).chain([None]).collect();
    for form in [Form::Current, Form::Nested] {
        text::assert_survives_damage(rng, &registry(), &encode(&rows, &rows, form), rows.len());
    }
}
