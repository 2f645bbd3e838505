//! Files that each version wrote must open forever. `cargo xtask golden` writes those of the current one.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use vortical::layout::{Layout, LayoutKind};
use vortical::{File, WriteOptions};
use vortical_conformance::{load, manifest};

use crate::by_hand::ByHand;
use crate::testdata;

/// Tables of `testdata/corpus/expected`, which are written with both presets.
const TABLES: &str = "all_null decimal256 decimal_small_values fixed_size_lists float_decimal float_real int_offset \
    lists_nested low_cardinality real_penguins runs_short sequences sparse strings_many structs_nullable \
    timestamps_before_1970";

/// Tables whose storage depends on the edition.
const EDITIONS: [(&str, [&str; 3]); 3] = [
    ("core2025.05.0", ["fixed_size_lists", "real_penguins", "strings_unicode"]),
    ("core2026.08.1", ["maps", "uuid", "variant"]),
    ("core2026.08.3", ["maps", "uuid", "variant"]),
];

#[test]
fn golden_files_read_and_match_their_snapshots() -> Result<()> {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        let current = testdata().join("golden").join(env!("CARGO_PKG_VERSION"));
        if current.exists() {
            fs::remove_dir_all(&current)?;
        }
        write_all(&current)?;
    }
    for version in fs::read_dir(testdata().join("golden"))? {
        let folder = version?.path();
        for entry in manifest(&folder)? {
            entry.check().map_err(|error| error.context(entry.file.display().to_string()))?;
        }
        assert_trees(&folder)?;
    }
    Ok(())
}

fn write_all(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut entries = Vec::new();
    let mut write = |name: String, expected: String, table: &RecordBatch, options: WriteOptions| {
        let mut writer = options.create(folder.join(&name), table.schema())?;
        writer.write(table)?;
        entries.push(format!(r#"{{"file": "{name}", "expected": "{expected}"}}"#));
        writer.finish()
    };

    let mut cases = Vec::new();
    for table in TABLES.split_whitespace() {
        cases.extend([(table, "default", WriteOptions::new()), (table, "compact", WriteOptions::new().compact(true))]);
    }
    for (edition, tables) in EDITIONS {
        let options = WriteOptions::new().edition(edition.parse()?);
        cases.extend(tables.map(|table| (table, edition, options.clone())));
    }
    for (table, variant, options) in cases {
        let source = format!("corpus/expected/{table}.arrow");
        write(
            format!("{table}.{variant}.vortex"),
            format!("../../{source}"),
            &load(&testdata().join(source))?,
            options,
        )?;
    }

    let table = ByHand::table();
    let mut expected = FileWriter::try_new(fs::File::create(folder.join("by_hand.arrow"))?, &table.schema())?;
    expected.write(&table)?;
    expected.finish()?;
    write("by_hand.vortex".into(), "by_hand.arrow".into(), &table, WriteOptions::new().compressor(ByHand))?;
    Ok(fs::write(folder.join("manifest.json"), format!("[\n{}\n]\n", entries.join(",\n")))?)
}

/// Compares the encoding trees of the files in a folder with the snapshot beside them.
fn assert_trees(folder: &Path) -> Result<()> {
    let mut trees = String::new();
    for entry in manifest(folder)? {
        let file = File::open(&entry.file)?;
        writeln!(trees, "{}", entry.file.strip_prefix(folder)?.display())?;
        let LayoutKind::Struct { fields, .. } = file.footer().layout().kind()? else { panic!("{file:?} is no table") };
        for (field, layout) in file.schema().fields().iter().zip(fields) {
            writeln!(trees, "  {}: {}", field.name(), tree(&file, layout)?)?;
        }
    }
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("trees", trees);
    });
    Ok(())
}

/// Layouts in square brackets, and the arrays in their segments in round ones.
fn tree(file: &File, layout: &Layout) -> Result<String> {
    let children: Vec<&Layout> = match layout.kind()? {
        LayoutKind::Flat { segment } => return Ok(file.segment_node(*segment)?.to_string()),
        LayoutKind::Chunked { chunks, .. } => chunks.iter().collect(),
        LayoutKind::Struct { validity, fields } => validity.iter().chain(fields).collect(),
        LayoutKind::Dict { values, codes } => vec![values, codes],
        LayoutKind::Zoned { data, .. } => vec![data],
        LayoutKind::List { elements, offsets, validity } => [elements, offsets].into_iter().chain(validity).collect(),
    };
    let children = children.into_iter().map(|child| tree(file, child)).collect::<Result<Vec<_>>>()?;
    Ok(format!("{}[{}]", layout.id()?.trim_start_matches("vortex."), children.join(", ")))
}
