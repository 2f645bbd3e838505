//! Groups of chunks, and the dictionary that they share.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::DataType;
use rand::prelude::*;
use vortical_array::{Compressor, Dictionary, Node};
use vortical_btrblocks::BtrBlocks;
use vortical_dtype::Edition;

use crate::support::*;

/// Checks that every chunk comes back. Returns, for each, the length of its shared dictionary if it has one.
fn round_trip_groups(groups: &[Vec<ArrayRef>]) -> Vec<Option<usize>> {
    let dtype = dtype_of(&groups[0][0], Edition::default());
    let mut column = BtrBlocks::default().column("a", &dtype, true).unwrap();
    let compressed: Vec<_> = groups.iter().flat_map(|group| column.compress(group).unwrap()).collect();
    let mut dictionary: Option<Dictionary> = column.finish().unwrap();
    let mut lengths = Vec::new();
    for (chunk, array) in compressed.into_iter().zip(groups.concat()).rev() {
        let shared = chunk.coded.then(|| dictionary.clone().expect("coded chunks are followed by a dictionary"));
        lengths.insert(0, shared.as_ref().map(|shared| shared.len));
        let node: Node = match shared {
            Some(Dictionary { node, len, codes }) => {
                vortical_dict::node(vortical_array::Child { node: chunk.node, ptype: codes }, false, node, len)
            }
            None => chunk.node,
        };
        assert!(decode(&node, &dtype, array.len(), array.data_type()).to_data() == array.to_data(), "{node}");
        if chunk.closed.is_some() {
            dictionary = chunk.closed;
        }
    }
    lengths
}

#[test]
fn groups_come_back_as_their_patterns_change() {
    let (mut rng, mut coded) = (StdRng::seed_from_u64(4), 0);
    for data_type in leaf_types().iter().cycle().take(72) {
        let mut array = leaf(&mut rng, data_type, 6000);
        let group = |_| {
            if rng.random() {
                array = leaf(&mut rng, data_type, 6000);
            }
            (0..rng.random_range(1..4)).map(|chunk| array.slice(chunk * 2000, 2000)).collect()
        };
        coded += round_trip_groups(&(0..3).map(group).collect::<Vec<_>>()).iter().flatten().count();
    }
    assert!(coded > 20, "{coded}");
}

fn labels(seed: u64, choices: std::ops::Range<u32>) -> ArrayRef {
    let mut rng = StdRng::seed_from_u64(seed);
    let label = |_| Some(format!("label {}", rng.random_range(choices.clone())));
    Arc::new((0..4096).map(label).collect::<StringArray>())
}

#[test]
fn a_dictionary_lasts_until_values_stop_repeating() {
    let (few, unique) = (|seed| labels(seed, 0..10), |seed| labels(seed, 0..u32::MAX));
    let nulls = arrow_array::new_null_array(&DataType::Utf8, 4096);
    let groups = [vec![few(1), few(2)], vec![few(3), nulls], vec![unique(4), unique(5)], vec![few(6), few(7)]];
    assert_eq!(round_trip_groups(&groups), [Some(11), Some(11), Some(11), Some(11), None, None, Some(10), Some(10)]);
}

#[test]
fn a_full_dictionary_is_closed() {
    let wide = |seed: u64| -> ArrayRef {
        Arc::new(StringArray::from_iter_values((0..2048).map(|row| format!("{seed} {:3900}", row * row % 521))))
    };
    let lengths = round_trip_groups(&[(0..6).map(wide).collect()]);
    assert_eq!(lengths, [Some(1044), Some(1044), Some(1044), Some(1044), None, None]);
}
