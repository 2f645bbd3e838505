//! Seeded text, and the checks that every text encoding must pass. The tests and benchmarks of each include this file.
#![allow(dead_code, reason = "no single encoding uses all of it")]

use arrow_array::cast::AsArray;
use arrow_array::{Array as _, ArrayRef};
use arrow_schema::DataType;
use rand::prelude::*;
use vortical_array::plain::{boolean, primitive};
use vortical_array::tokens::StringsBuf;
use vortical_array::{Array, Child, Integer, Like, Node, RangeSet, Registry, Rows, Test};
use vortical_buffer::{Bytes, Mask, with_budget};
use vortical_dtype::{DType, Kind};
use vortical_error::Result;

pub type Row = Option<Vec<u8>>;

/// Sentences of up to `most_words` words in several scripts, some of them far more common than others.
pub fn sentences(rng: &mut StdRng, rows: usize, most_words: usize) -> Vec<Vec<u8>> {
    let alphabets = ["etaoinshrdlu", "abcdefghijklmnopqrstuvwxyz", "0123456789", "абвгдежз", "東京都大阪🦀"];
    let mut word = |index: usize| {
        let letters: Vec<char> = alphabets[index % 9 % alphabets.len()].chars().collect();
        (0..rng.random_range(1..9)).map(|_| *letters.choose(rng).unwrap()).chain([' ']).collect::<String>()
    };
    let words: Vec<_> = (0..400).map(&mut word).collect();
    let sentence = |_| {
        let picks = (0..rng.random_range(0..=most_words)).map(|_| (rng.random::<f64>().powi(3) * 400.0) as usize);
        picks.flat_map(|pick| words[pick].bytes()).collect()
    };
    (0..rows).map(sentence).collect()
}

/// Columns of many shapes, each with its kind.
pub fn columns(rng: &mut StdRng) -> Vec<(Kind, Vec<Row>)> {
    let mut bytes = |rows, longest, alphabet: &[u8]| -> Vec<Vec<u8>> {
        (0..rows)
            .map(|_| (0..rng.random_range(0..=longest)).map(|_| *alphabet.choose(rng).unwrap()).collect())
            .collect()
    };
    let columns = [
        (Kind::Binary, bytes(2000, 20, &[0, 0, 0, 0, 0, 0, 1, 255])),
        (Kind::Binary, bytes(300, 20, &Vec::from_iter(0..=255))),
        (Kind::Utf8, bytes(2500, 30, b"ab")),
        (Kind::Utf8, bytes(300, 70, b"a")),
        (Kind::Utf8, bytes(5, 0, b"a")),
        (Kind::Utf8, sentences(rng, 1, 3)),
        (Kind::Utf8, sentences(rng, 3000, 6)),
        (Kind::Utf8, sentences(rng, 12, 2000)),
    ];
    let with_nulls = |(index, (kind, rows)): (usize, (Kind, Vec<_>))| {
        (kind, rows.into_iter().map(|row| Some(row).filter(|_| index % 2 == 1 || rng.random_bool(0.8))).collect())
    };
    columns.into_iter().enumerate().map(with_nulls).collect()
}

pub fn strings(rows: &[Row]) -> StringsBuf {
    rows.iter().map(|row| row.as_deref().unwrap_or_default()).collect()
}

pub fn validity<T>(rows: &[Option<T>]) -> Option<Node> {
    rows.iter().any(Option::is_none).then(|| boolean::node(&rows.iter().map(Option::is_some).collect(), None))
}

pub fn child<T: Integer>(values: &[T]) -> Child {
    Child { node: primitive::node(values.to_vec(), None), ptype: T::PTYPE }
}

/// The index of the longest of `tokens` that `text` starts with.
pub fn longest_match(tokens: &[&[u8]], text: &[u8]) -> Option<usize> {
    let matching = tokens.iter().enumerate().filter(|(_, token)| token[0] == text[0] && text.starts_with(token));
    matching.max_by_key(|(_, token)| token.len()).map(|(index, _)| index)
}

pub fn rows_of(array: &ArrayRef) -> Vec<Row> {
    array.to_data().validate_full().unwrap();
    let value = |row| match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(row).as_bytes(),
        DataType::Utf8View => array.as_string_view().value(row).as_bytes(),
        DataType::LargeBinary => array.as_binary::<i64>().value(row),
        _ => array.as_binary_view().value(row),
    };
    (0..array.len()).map(|row| array.is_valid(row).then(|| value(row).to_vec())).collect()
}

/// Ranges, single rows, scattered rows and filters all give what `rows` does. `open` is called afresh for each.
pub fn assert_reads(rng: &mut StdRng, rows: &[Row], open: impl Fn() -> Array) {
    let targets = match open().dtype().kind {
        Kind::Utf8 => [DataType::Utf8, DataType::Utf8View],
        _ => [DataType::LargeBinary, DataType::BinaryView],
    };
    for (round, target) in targets.iter().cycle().take(6).enumerate() {
        let start = rng.random_range(0..rows.len()) / (6 - round);
        let end = rng.random_range(start..=rows.len());
        let density = 0.5f64.powi(round as i32 + 1);
        let scattered: Vec<_> = (0..rows.len()).filter(|_| rng.random_bool(density)).collect();
        for wanted in [Rows::Range(0, rows.len()), Rows::Range(start, end), Rows::At(&[start]), Rows::At(&scattered)] {
            let expected: Vec<_> = wanted.iter().map(|row| rows[row].clone()).collect();
            assert!(rows_of(&open().read(wanted, target).unwrap()) == expected, "{target} of {wanted:?}");
        }
        let [one, other] = [(); 2].map(|()| rows.choose(rng).unwrap().clone().unwrap_or_default());
        let prefix: String = String::from_utf8_lossy(&one).chars().take(round).collect();
        for test in [
            Test::Bytes(RangeSet::from_points([one.clone()])),
            Test::Bytes(RangeSet::from_points([one.clone(), other, b"absent".to_vec()])),
            Test::Bytes(RangeSet::from_points([one.clone()]).complement()),
            Test::Bytes(RangeSet::below(one)),
            Test::Bytes(Like::new(&prefix, None).unwrap().prefixed()),
            Test::Like(Like::new("%ab_a%", None).unwrap()),
            Test::Like(Like::new(&format!("{prefix}%a%"), None).unwrap()),
            Test::Like(Like::new(&format!("{prefix}%a%"), None).unwrap().negate()),
        ] {
            let mut mask = Mask::new(rows.len() - start, true);
            mask.retain(|_| round < 3 || rng.random_bool(density));
            let mut expected = mask.clone();
            expected.retain(|row| rows[start + row].as_ref().is_some_and(|value| test.passes_bytes(value)));
            open().retain(start, &test, &mut mask).unwrap();
            assert_eq!(mask, expected, "{test:?}");
        }
    }
}

/// Changes a byte somewhere in the tree, or cuts a buffer short.
fn damage(rng: &mut StdRng, node: &mut Node) {
    let part = rng.random_range(0..=node.buffers.len() + node.children.len());
    let mut change = |bytes: &mut Vec<u8>| match (rng.random_range(0..bytes.len().max(1)), rng.random_range(0..8)) {
        (at, 0) => bytes.truncate(at),
        (at, _) => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = rng.random()),
    };
    if let Some(buffer) = node.buffers.get_mut(part) {
        let mut bytes = buffer.all().unwrap().to_vec();
        change(&mut bytes);
        *buffer = Bytes::from_vec(bytes);
    } else if let Some(child) = node.children.get_mut(part - node.buffers.len()) {
        damage(rng, child);
    } else {
        change(&mut node.metadata);
    }
}

/// Damaged copies of a node of `len` nullable strings give errors or valid arrays, and often errors.
pub fn assert_survives_damage(rng: &mut StdRng, registry: &Registry, node: &Node, len: usize) {
    let mut errors = 0;
    for _ in 0..1500 {
        let mut node = node.clone();
        damage(rng, &mut node);
        let read = |rows| -> Result<_> {
            let array = registry.open(&node, &DType::new(Kind::Utf8, true), len)?;
            array.retain(0, &Test::Bytes(RangeSet::from_points([b"abc".to_vec()])), &mut Mask::new(len, true))?;
            Ok(rows_of(&array.read(rows, &DataType::Utf8View)?))
        };
        for rows in [Rows::Range(0, len), Rows::At(&[len / 2]), Rows::At(&[0, 2, 3, len - 1])] {
            match with_budget(1 << 24, || read(rows)) {
                Ok(read) => assert_eq!(read.len(), rows.len()),
                Err(_) => errors += 1,
            }
        }
    }
    assert!(errors > 500, "only {errors} errors");
}
