//! Random tables come back exactly under any options, and the writer's bytes depend on nothing but the rows.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use arrow_array::types::{Int8Type, Int16Type};
use arrow_array::{ArrayRef, DictionaryArray, Int64Array, RecordBatch, RunArray, StringArray};
use rand::Rng;
use vortical::layout::{Layout, LayoutKind};
use vortical::{Edition, File, WriteOptions};

use crate::exact::{assert_holds, assert_same, editions_for, round_trip, table, write};
use crate::random_table::Generator;

fn random_options(generator: &mut Generator, table: &RecordBatch) -> WriteOptions {
    let editions = editions_for(table);
    let edition = if generator.0.random() { Edition::default() } else { generator.pick(editions) };
    let options = WriteOptions::new()
        .edition(edition)
        .compact(generator.0.random_bool(0.2))
        .cascade_depth(generator.pick(&[0, 1, 2, 3, 3, 3, 3, 5]))
        .global_dict(generator.0.random_bool(0.8))
        .checksums(generator.0.random_bool(0.8));
    match generator.0.random_range(0..8) {
        0 => options.compact_column("c0"),
        1 => options.candidates("c0", generator.pick(&[["alp", "for", "bitpacked"], ["dict", "runend", "fsst"]])),
        _ => options,
    }
}

/// Runs the seeds `0..count`, or as many as `VORTICAL_SEEDS` says.
fn for_each_seed(count: u64, test: impl Fn(Generator)) {
    let mut failed = 0;
    for seed in 0..std::env::var("VORTICAL_SEEDS").map_or(count, |count| count.parse().unwrap()) {
        if panic::catch_unwind(AssertUnwindSafe(|| test(Generator::new(seed)))).is_err() {
            println!("that was seed {seed}");
            failed += 1;
        }
    }
    assert_eq!(failed, 0);
}

fn check(generator: &mut Generator, table: &RecordBatch) {
    let options = random_options(generator, table);
    let bytes = write(&options, &generator.batches(table));
    let file = File::from_bytes(bytes.clone()).unwrap();
    assert_holds(&file, table);
    vortical::verify(&file).unwrap();
    assert!(bytes == write(&options.threads(1), &generator.batches(table)), "threads or batches changed the bytes");
    if table.num_rows() > 0 {
        let row = generator.0.random_range(0..table.num_rows());
        assert_same(&file.scan().take(&[row as u64]).unwrap(), &table.slice(row, 1));
    }
}

#[test]
fn random_nested_tables_come_back_at_every_cpu_level() {
    vortical_simd::for_each_level(|| {
        for_each_seed(120, |mut generator| {
            let rows = generator.pick(&[0, 1, 2, 17, 100, 1100]);
            let table = generator.table(3, rows, 3);
            check(&mut generator, &table);
        });
    });
}

#[test]
fn random_tables_of_several_chunks_come_back() {
    for_each_seed(10, |mut generator| {
        let rows = generator.pick(&[9000, 65_537, 140_000]);
        let table = generator.table(2, rows, 1);
        check(&mut generator, &table);
    });
}

fn column_layout(file: &File, column: usize) -> &Layout {
    let Ok(LayoutKind::Struct { fields, .. }) = file.footer().layout().kind() else { panic!("not a struct") };
    &fields[column]
}

/// A layout without its zone tables, as in `zoned(dict(3, [65536, 10]))`.
fn shape(layout: &Layout) -> String {
    match layout.kind().unwrap() {
        LayoutKind::Flat { .. } => layout.rows().to_string(),
        LayoutKind::Chunked { chunks, .. } => format!("[{}]", chunks.iter().map(shape).collect::<Vec<_>>().join(", ")),
        LayoutKind::Zoned { data, .. } => format!("zoned({})", shape(data)),
        LayoutKind::Dict { values, codes } => format!("dict({}, {})", shape(values), shape(codes)),
        other => format!("{other:?}"),
    }
}

fn counting(rows: i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(0..rows))
}

#[test]
fn layouts_have_only_the_levels_that_pay() {
    let shapes = |rows: i64, options: WriteOptions| {
        let words = (0..rows).map(|row| ["north by west", "south", "east"][(row * row % 11 % 3) as usize]);
        let table = table([counting(rows), Arc::new(StringArray::from_iter_values(words))]);
        let file = File::from_bytes(write(&options, &[table])).unwrap();
        [0, 1].map(|column| shape(column_layout(&file, column)))
    };
    assert_eq!(shapes(0, WriteOptions::new()), ["[]", "[]"]);
    assert_eq!(shapes(8192, WriteOptions::new()), ["8192", "8192"]);
    assert_eq!(shapes(9000, WriteOptions::new()), ["zoned(9000)", "9000"]);
    assert_eq!(shapes(70_000, WriteOptions::new()), ["zoned([65536, 4464])", "dict(3, [65536, 4464])"]);
    assert_eq!(shapes(70_000, WriteOptions::new().global_dict(false))[1], "[65536, 4464]");
}

#[test]
fn large_rows_make_short_chunks_however_they_are_batched() {
    let lengths = (0..3000).map(|row| if row == 2500 { 40 << 20 } else { 5000 });
    let table =
        table([counting(3000), Arc::new(StringArray::from_iter_values(lengths.map(|length| "x".repeat(length))))]);
    let options = WriteOptions::new().cascade_depth(0);
    let bytes = write(&options, std::slice::from_ref(&table));
    assert!(bytes == write(&options, &(0..3000).step_by(3).map(|row| table.slice(row, 3)).collect::<Vec<_>>()));
    let file = File::from_bytes(bytes).unwrap();
    assert_eq!(shape(column_layout(&file, 0)), "[1024, 1024, 453, 499]");
    assert_holds(&file, &table);
}

#[test]
fn several_groups_give_the_same_bytes_on_any_threads() {
    let table =
        table([counting(1_200_000), Arc::new(Int64Array::from_iter_values((0..1_200_000).map(|row| row / 1000 % 7)))]);
    let batches: Vec<_> = (0..12).map(|index| table.slice(index * 100_000, 100_000)).collect();
    let bytes = write(&WriteOptions::new().threads(4), &batches);
    // A caller that is the pool's only thread has to do the work itself.
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    assert!(bytes == pool.install(|| write(&WriteOptions::new().pool(pool.clone()), std::slice::from_ref(&table))));
    assert_holds(&File::from_bytes(bytes).unwrap(), &table);
}

#[test]
fn each_batch_keeps_its_own_dictionary() {
    let batch = |values: [&str; 3]| {
        let keys = [Some(2), None, Some(0)].into_iter().collect();
        table([Arc::new(DictionaryArray::<Int8Type>::new(keys, Arc::new(StringArray::from(values.to_vec())))) as _])
    };
    let batches = [batch(["low", "unused", "high"]), batch(["high", "never", "low"])];
    let file = File::from_bytes(write(&WriteOptions::new(), &batches)).unwrap();
    let read: Vec<_> = file.scan().batches().unwrap().map(Result::unwrap).collect();
    assert_eq!(read.len(), 2);
    read.iter().zip(&batches).for_each(|(actual, expected)| assert_same(actual, expected));
}

#[test]
fn short_run_ends_limit_the_batches_that_are_read() {
    let runs = RunArray::<Int16Type>::try_new(&vec![100, 30_000].into(), &StringArray::from(vec!["a", "b"])).unwrap();
    let file = File::from_bytes(write(&WriteOptions::new(), &vec![table([Arc::new(runs) as _]); 3])).unwrap();
    assert_eq!(file.scan().batches().unwrap().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 90_000);
}

#[test]
fn user_metadata_of_any_size_and_number_comes_back() {
    let mut bytes = Vec::new();
    let table = table([counting(3)]);
    let mut writer = WriteOptions::new().to_sink(&mut bytes, table.schema()).unwrap();
    let mut pairs: Vec<_> = (0..40).map(|index| (format!("{index:0100}"), vec![index as u8; index * 300])).collect();
    pairs.push((String::new(), vec![0xff]));
    writer.set_metadata("", "replaced later");
    writer.write(&table).unwrap();
    pairs.iter().for_each(|(key, value)| writer.set_metadata(key, value.clone()));
    writer.finish().unwrap();
    assert_eq!(*File::from_bytes(bytes).unwrap().metadata(), pairs.into_iter().collect());
    assert!(round_trip(&table).metadata().is_empty());
}
