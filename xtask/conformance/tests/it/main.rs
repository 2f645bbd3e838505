//! The files in testdata.

mod by_hand;
mod golden;

use std::path::{Path, PathBuf};

use vortical_conformance::{Entry, manifest};

fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata")
}

#[test]
fn the_files_of_other_writers_read() {
    for entry in manifest(&testdata().join("corpus")).unwrap() {
        entry.check().unwrap_or_else(|error| panic!("{}: {error:#}", entry.file.display()));
    }
}

#[test]
fn a_file_does_not_pass_for_another_of_the_same_schema() {
    let corpus = testdata().join("corpus");
    let mut entries = manifest(&corpus).unwrap().into_iter();
    let entry = entries.find(|entry| entry.expected.ends_with("rows_1023.arrow")).unwrap();
    let error = Entry { expected: corpus.join("expected/rows_8192.arrow"), ..entry }.check().unwrap_err();
    assert!(format!("{error:#}").starts_with("scan: batch at row 0: column"), "{error:#}");
}
