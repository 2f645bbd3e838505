//! Files that are damaged, cut short, false or changed while they are read.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::{Float64Array, Int64Array, RecordBatch, StringArray};
use rayon::prelude::*;
use vortical::array::Node;
use vortical::{File, Verified, WriteOptions, default_registry, verify};

use crate::exercise::exercise;
use crate::samples::{Sample, samples};

fn trees(bytes: &[u8]) -> Vec<Node> {
    let file = File::from_bytes(bytes).unwrap();
    (0..file.footer().segment_count() as u32).map(|id| file.segment_node(id).unwrap()).collect()
}

/// Tries each change to each byte, and reports every failure.
fn damage_every_byte(bytes: &[u8], table: Option<&RecordBatch>, changes: impl Fn(usize, u8) -> Vec<u8> + Sync) {
    let checksums = File::from_bytes(bytes).unwrap().footer().has_checksums();
    let fails = |&(at, byte): &(usize, u8)| {
        let mut damaged = bytes.to_vec();
        damaged[at] = byte;
        catch_unwind(AssertUnwindSafe(|| exercise(&damaged, table, checksums && table.is_some()))).is_err()
    };
    let trials = (0..bytes.len()).flat_map(|at| changes(at, bytes[at]).into_iter().map(move |byte| (at, byte)));
    let failures: Vec<_> = trials.collect::<Vec<_>>().into_par_iter().filter(fails).collect();
    assert!(failures.is_empty(), "{} fails with these (offset, byte): {failures:?}", trees(bytes)[0]);
}

#[test]
fn the_samples_use_every_encoding_and_verify() {
    fn collect(node: &Node, ids: &mut BTreeSet<String>) {
        ids.insert(node.id.to_string());
        node.children.iter().for_each(|child| collect(child, ids));
    }
    let mut used = BTreeSet::new();
    for sample in samples() {
        let bytes = sample.write(true);
        trees(&bytes).iter().for_each(|tree| collect(tree, &mut used));
        assert!(exercise(&bytes, Some(&sample.table), true), "{}", trees(&bytes)[0]);
    }
    assert_eq!(default_registry().ids().filter(|id| !used.contains(*id)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn with_checksums_any_damaged_byte_gives_an_error_or_the_right_rows() {
    for sample in samples() {
        damage_every_byte(&sample.write(true), Some(&sample.table), |at, byte| vec![byte ^ 1 << (at % 8)]);
    }
}

#[test]
fn without_checksums_no_damaged_byte_causes_a_panic_or_an_invalid_array() {
    for sample in samples() {
        let change = |at: usize, byte: u8| vec![byte ^ [1, 0x80, 0xff][at % 3]];
        damage_every_byte(&sample.write(false), Some(&sample.table), change);
    }
}

#[test]
fn a_file_cut_at_any_length_does_not_open() {
    for bytes in samples().iter().flat_map(|sample| [sample.write(true), sample.write(false)]) {
        assert!((0..bytes.len()).all(|len| File::from_bytes(&bytes[..len]).is_err()));
    }
}

#[test]
fn every_bit_of_the_samples_and_of_other_writers_files() {
    // All bytes take minutes even when optimised, so a debug build picks some.
    let step = if cfg!(debug_assertions) { 101 } else { 1 };
    let changes = |at: usize, byte: u8| {
        let all = (0..8).map(|bit| byte ^ 1 << bit).chain([0, 0xff]);
        all.filter(|&new| new != byte && at.is_multiple_of(step)).collect()
    };
    for sample in samples() {
        damage_every_byte(&sample.write(true), Some(&sample.table), changes);
        damage_every_byte(&sample.write(false), Some(&sample.table), changes);
    }
    for bytes in test_files().filter(|bytes| bytes.len() < 8000) {
        damage_every_byte(&bytes, None, changes);
    }
}

/// The files stay in the target folder, where the fuzzer starts from them.
#[test]
fn the_samples_read_back_from_disk_without_checksums() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("samples");
    std::fs::create_dir_all(&folder).unwrap();
    for (index, sample) in samples().iter().enumerate() {
        let path = folder.join(format!("{index}.vortex"));
        std::fs::write(&path, sample.write(false)).unwrap();
        assert!(exercise(&std::fs::read(path).unwrap(), Some(&sample.table), true), "sample {index}");
    }
}

fn test_files() -> impl Iterator<Item = Vec<u8>> {
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/corpus"));
    let paths = files.sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension() == Some("vortex".as_ref())).map(|path| std::fs::read(path).unwrap())
}

#[test]
fn other_writers_files_verify() {
    for bytes in test_files() {
        assert!(!verify(&File::from_bytes(bytes).unwrap()).unwrap().has_checksums);
    }
}

/// Stored as it is, so that a value can be found among the bytes.
fn plain(values: impl arrow_array::Array + 'static) -> Sample {
    Sample::new(values, WriteOptions::new().cascade_depth(0).global_dict(false))
}

fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_damaged_page_fails_only_the_reads_that_use_it() {
    let sample = plain(Int64Array::from_iter_values(0..30_000));
    let file = File::from_bytes(replaced(sample.write(true), &5000i64.to_le_bytes(), &[0])).unwrap();
    assert_eq!(file.scan().take(&[9]).unwrap(), sample.table.slice(9, 1));
    for error in [file.scan().take(&[5000]).unwrap_err(), verify(&file).unwrap_err()] {
        assert!(error.to_string().contains("column \"a\", rows ") && error.message().contains("checksum"), "{error}");
    }
}

#[test]
fn verify_finds_false_statistics_and_bad_text_without_checksums() {
    let fault = |bytes: Vec<u8>| verify(&File::from_bytes(bytes).unwrap()).unwrap_err().to_string();
    let floats = |len| plain(Float64Array::from_iter_values((1..=len).map(f64::from))).write(false);
    let changed = |len, old: f64, new: f64| fault(replaced(floats(len), &old.to_le_bytes(), &new.to_le_bytes()));

    let verified = verify(&File::from_bytes(floats(20_000)).unwrap()).unwrap();
    assert_eq!(verified, Verified { has_checksums: false, rows: 20_000, zones: 3 });
    assert_eq!(
        changed(20_000, 9001.0, 5.5),
        "bytes in memory: column \"a\", rows 8192..16384: \
         the minimum in the zone map is \"8193.0\", but that of the data is \"5.5\""
    );
    assert!(changed(20_000, 9001.0, f64::NAN).contains("there are 1 NaNs, not 0"));
    assert!(changed(20_000, 20_000.0, 19_000.0).contains("the maximum in the file's statistics is \"20000.0\""));

    let text = plain(StringArray::from(vec!["apple", "mango", "zucchini"])).write(false);
    assert!(fault(replaced(text, b"mango", b"m\xff")).contains("UTF-8"));
}

#[test]
fn a_file_cut_or_rewritten_during_a_scan_gives_an_error_and_spares_earlier_batches() {
    let table = |first: i64| plain(Int64Array::from_iter_values(first..first + 1_000_000));
    let (old, new, folder) = (table(0), table(1), tempfile::tempdir().unwrap());
    for (checksums, cut) in [(true, true), (true, false), (false, true), (false, false)] {
        let (path, bytes) = (folder.path().join("changing.vortex"), old.write(checksums));
        std::fs::write(&path, &bytes).unwrap();
        // The clock may not tick between two writes.
        std::fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let mut batches = File::open(&path).unwrap().scan().threads(1).batches().unwrap();
        let mut returned = vec![batches.next().unwrap().unwrap()];

        std::fs::write(&path, if cut { bytes[..bytes.len() / 2].to_vec() } else { new.write(checksums) }).unwrap();
        let error = batches.find_map(|batch| batch.map(|batch| returned.push(batch)).err()).unwrap();
        assert!(error.to_string().contains("changing.vortex: ") && error.message().contains("changed"), "{error}");
        let returned = arrow_select::concat::concat_batches(&old.table.schema(), &returned).unwrap();
        assert!(returned == old.table.slice(0, returned.num_rows()));
    }
}
