//! Whatever is chosen gives the values back, and stays within the options.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int16Type;
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use rand::prelude::*;
use vortical_array::Compressor;
use vortical_btrblocks::{BtrBlocks, Scheme};
use vortical_dtype::Edition;

use crate::support::*;

fn rows(rng: &mut StdRng) -> usize {
    [0, 1, 2, 17, 300, 1024, 1025, 3000, 5121, 9000][rng.random_range(0..10)]
}

fn sliced_leaf(rng: &mut StdRng, data_type: &DataType) -> ArrayRef {
    let (skipped, rows) = (rng.random_range(0..10), rows(rng));
    leaf(rng, data_type, skipped + rows).slice(skipped, rows)
}

#[test]
fn leaves_come_back_at_every_cpu_level_and_use_every_scheme() {
    let (mut rng, mut unused): (_, Vec<_>) = (StdRng::seed_from_u64(1), Scheme::all().collect());
    vortical_simd::for_each_level(|| {
        for data_type in leaf_types().iter().cycle().take(408) {
            let compressor = BtrBlocks::default().compact(rng.random_ratio(1, 8));
            let node = round_trip(&compressor, &sliced_leaf(&mut rng, data_type));
            unused.retain(|scheme| !ids(&node).contains(&scheme.id()));
        }
    });
    assert_eq!(unused, []);
}

#[test]
fn editions_depths_and_candidates_limit_the_ids() {
    let mut rng = StdRng::seed_from_u64(2);
    for data_type in leaf_types().iter().cycle().take(500) {
        // The oldest edition refuses the widest decimals.
        let editions = &Edition::ALL[usize::from(matches!(data_type, DataType::Decimal256(..)))..];
        let (edition, depth) = (*editions.choose(&mut rng).unwrap(), rng.random_range(0..5));
        let allowed: Vec<_> = Scheme::all().filter(|scheme| edition.allows(scheme.id()) && rng.random()).collect();
        let names = allowed.iter().map(|scheme| scheme.name());
        let compressor = BtrBlocks::new(edition).cascade_depth(depth).candidates("a", names).unwrap();
        let array = sliced_leaf(&mut rng, data_type);
        let dtype = dtype_of(&array, edition);
        let mut column = compressor.column("a", &dtype, false).unwrap();
        let node = column.compress(std::slice::from_ref(&array)).unwrap().remove(0).node;
        assert!(decode(&node, &dtype, array.len(), data_type).to_data() == array.to_data(), "{node}");
        for scheme in Scheme::all().filter(|scheme| ids(&node).contains(&scheme.id())) {
            assert!(depth > 0 && allowed.contains(&scheme), "{node} at depth {depth} with {allowed:?}");
        }
    }
}

fn nested(rng: &mut StdRng, rows: usize, depth: usize) -> ArrayRef {
    let field = |name: &str, array: &ArrayRef| Arc::new(Field::new(name, array.data_type().clone(), true));
    let offsets = OffsetBuffer::<i32>::from_lengths(numbers(rng, rows).iter().map(|number| (number & 3) as usize));
    let (elements, nulls) = (offsets[rows] as usize, nulls(rng, rows));
    match if depth == 0 { 9 } else { rng.random_range(0..6) } {
        0 => {
            let values = nested(rng, elements, depth - 1);
            Arc::new(ListArray::new(field("item", &values), offsets, values, nulls))
        }
        1 => {
            let values = nested(rng, elements, depth - 1);
            let starts = offsets[..rows].iter().map(|start| start / 2).collect();
            let sizes = offsets.lengths().map(|size| size as i32).collect();
            Arc::new(ListViewArray::new(field("item", &values), starts, sizes, values, nulls))
        }
        2 => {
            let values = nested(rng, rows * 2, depth - 1);
            Arc::new(FixedSizeListArray::new(field("item", &values), 2, values, nulls))
        }
        3 => {
            let columns = vec![nested(rng, rows, depth - 1), nested(rng, rows, 0)];
            Arc::new(StructArray::new([field("a", &columns[0]), field("b", &columns[1])].into(), columns, nulls))
        }
        4 => {
            let (keys, values) = (Int32Array::from_iter_values(0..elements as i32), nested(rng, elements, depth - 1));
            let fields = [Arc::new(Field::new("key", DataType::Int32, false)), field("value", &values)];
            let entries = StructArray::new(fields.into(), vec![Arc::new(keys), values], None);
            let field = Field::new("entries", entries.data_type().clone(), false);
            Arc::new(MapArray::new(field.into(), offsets, entries, nulls, false))
        }
        _ => {
            let data_type = leaf_types().choose(rng).unwrap().clone();
            leaf(rng, &data_type, rows)
        }
    }
}

#[test]
fn slices_of_nested_arrays_come_back() {
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..200 {
        let rows = rows(&mut rng).min(1500);
        let array = nested(&mut rng, rows + 5, 3).slice(3, rows);
        // Arrow cannot compare list views, so every array is compared as text.
        let text = |array: &dyn Array| -> Vec<_> {
            let options = arrow_cast::display::FormatOptions::new().with_null("null");
            let formatter = arrow_cast::display::ArrayFormatter::try_new(array, &options).unwrap();
            (0..array.len()).map(|row| formatter.value(row).try_to_string().ok()).collect()
        };
        let dtype = dtype_of(&array, Edition::Core2026_08_3);
        let node = BtrBlocks::new(Edition::Core2026_08_3).compress(&array, &dtype).unwrap();
        assert!(text(&decode(&node, &dtype, rows, array.data_type())) == text(&array), "{node}");
    }
}

#[test]
fn an_arrow_dictionary_keeps_unused_values_and_their_order() {
    let values = StringArray::from(vec![Some("unused"), Some("z"), None, Some("a"), Some("z")]);
    let keys = (0..3000).map(|row| (row % 7 != 0).then_some(1 + row % 4));
    let array = DictionaryArray::<Int16Type>::new(keys.collect(), Arc::new(values.clone()));
    let dtype = dtype_of(&array, Edition::default());
    for depth in [0, 3] {
        let node = BtrBlocks::default().cascade_depth(depth).compress(&array, &dtype).unwrap();
        let decoded = decode(&node, &dtype, array.len(), array.data_type());
        assert_eq!(decoded.as_dictionary::<Int16Type>().keys(), array.keys());
        assert_eq!(decoded.as_dictionary::<Int16Type>().values().as_string(), &values);
    }
}

#[test]
fn nulls_of_a_required_field_beneath_a_null_parent_are_dropped() {
    let valid: arrow_buffer::NullBuffer = (0..2000).map(|row| row % 3 != 0).collect();
    let numbers = Int32Array::new((0..2000).collect(), Some(valid.clone()));
    let text: StringArray = valid.iter().map(|valid| valid.then_some("a")).collect();
    let fields = vec![Field::new("number", DataType::Int32, false), Field::new("text", DataType::Utf8, false)];
    round_trip(
        &BtrBlocks::default(),
        &StructArray::new(fields.into(), vec![Arc::new(numbers), Arc::new(text)], Some(valid)),
    );
}
