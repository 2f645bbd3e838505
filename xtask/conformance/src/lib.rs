//! Checks that a Vortex file holds a table, by every way of reading it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, BooleanArray, RecordBatch, UInt64Array};
use arrow_cast::cast;
use arrow_cast::display::array_value_to_string;
use arrow_ipc::reader::FileReader;
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use vortical::{Expr, File, Literal, Scan, TextForm, col};

/// A file of a corpus.
pub struct Entry {
    /// The Vortex file.
    pub file: PathBuf,
    /// Its contents, as an Arrow IPC file with plain strings.
    pub expected: PathBuf,
    /// Whether the root is a single array, whose nullability the expected file does not state.
    pub bare: bool,
}

/// The files that `manifest.json` in a folder lists.
pub fn manifest(folder: &Path) -> Result<Vec<Entry>> {
    let path = folder.join("manifest.json");
    let entries: Vec<serde_json::Value> =
        serde_json::from_slice(&fs::read(&path).with_context(|| path.display().to_string())?)?;
    let parse = |entry: &serde_json::Value| {
        let path = |key| entry[key].as_str().map(|path| folder.join(path));
        Some(Entry { file: path("file")?, expected: path("expected")?, bare: entry["root"] == "array" })
    };
    entries.iter().map(|entry| parse(entry).with_context(|| format!("malformed entry {entry}"))).collect()
}

/// Reads an Arrow IPC file as one batch.
pub fn load(path: &Path) -> Result<RecordBatch> {
    let reader = FileReader::try_new(fs::File::open(path).with_context(|| path.display().to_string())?, None)?;
    Ok(concat_batches(&reader.schema(), &reader.collect::<Result<Vec<_>, _>>()?)?)
}

impl Entry {
    /// Compares the schema, then scans, a range, a take, and a filter on each column.
    pub fn check(&self) -> Result<()> {
        let (file, expected) = (File::open(&self.file)?, load(&self.expected)?);
        let (schema, wanted) = (file.schema(), expected.schema());
        ensure!(schema.fields().len() == wanted.fields().len(), "the schema is {schema}, not {wanted}");
        for (found, wanted) in schema.fields().iter().zip(wanted.fields()) {
            let nullable = if self.bare { wanted.is_nullable() } else { found.is_nullable() };
            let found = Field::clone(&plain(found)).with_nullable(nullable);
            ensure!(found == *plain(wanted), "found {found}, not {wanted}");
        }

        let rows = expected.num_rows();
        same_rows(file.scan(), &expected).context("scan")?;
        same_rows(file.scan().text(TextForm::Plain), &expected).context("scan to plain strings")?;
        let (start, length) = (rows / 3, rows / 2);
        same_rows(file.scan().rows(start as u64..(start + length) as u64), &expected.slice(start, length))
            .context("range")?;
        let positions: Vec<u64> = (0..rows.min(20) as u64).map(|index| index * 104_729 % rows as u64).collect();
        if expected.num_columns() > 0 {
            let taken = take_record_batch(&expected, &UInt64Array::from(positions.clone()))?;
            same(&file.scan().take(&positions)?, &taken).context("take")?;
        }
        (0..expected.num_columns()).try_for_each(|column| check_filters(&file, &expected.project(&[column])?))
    }
}

/// Filters on the encoded column must select what they select from plain Arrow.
fn check_filters(file: &File, expected: &RecordBatch) -> Result<()> {
    let (name, column) = (expected.schema_ref().field(0).name(), expected.column(0));
    let mut filters: Vec<(&str, Expr)> = vec![("IS NULL", col(name).is_null())];
    if let Ok(value) = Literal::from_array(column, column.len() / 2) {
        filters.extend([("=", col(name).eq(value.clone())), ("<", col(name).lt(value))]);
    }
    for (operator, filter) in filters {
        let passing = filter.bind(expected.schema_ref())?.evaluate(expected)?;
        let kept = filter_record_batch(expected, &BooleanArray::new(passing, None))?;
        same_rows(file.scan().columns([name]).filter(filter), &kept).with_context(|| format!("filter {operator}"))?;
    }
    Ok(())
}

fn same_rows(scan: Scan, expected: &RecordBatch) -> Result<()> {
    let mut done = 0;
    for batch in scan.batches()? {
        let batch = batch?;
        ensure!(done + batch.num_rows() <= expected.num_rows(), "more than {} rows", expected.num_rows());
        same(&batch, &expected.slice(done, batch.num_rows())).with_context(|| format!("batch at row {done}"))?;
        done += batch.num_rows();
    }
    ensure!(done == expected.num_rows(), "{done} rows, not {}", expected.num_rows());
    Ok(())
}

/// Arrow's equality compares floats by their bits, and ignores what is under a null.
fn same(found: &RecordBatch, expected: &RecordBatch) -> Result<()> {
    ensure!(found.num_rows() == expected.num_rows(), "{} rows, not {}", found.num_rows(), expected.num_rows());
    for ((field, wanted), found) in expected.schema().fields().iter().zip(expected.columns()).zip(found.columns()) {
        let name = field.name();
        found.to_data().validate_full().with_context(|| format!("column {name:?}"))?;
        let found = cast(found, wanted.data_type())?;
        if *found != **wanted {
            let row = (0..found.len()).find(|&row| *found.slice(row, 1) != *wanted.slice(row, 1)).unwrap_or(0);
            let [found, wanted] = [&found, wanted].map(|array| array_value_to_string(array, row).unwrap_or_default());
            anyhow::bail!("column {name:?}, row {row}: {found:?}, not {wanted:?}");
        }
    }
    Ok(())
}

/// A field with plain strings in place of views, and no metadata but the name of its extension type.
fn plain(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::List(item) => DataType::List(plain(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(plain(item), *size),
        DataType::Map(entries, sorted) => DataType::Map(plain(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(plain).collect()),
        other => other.clone(),
    };
    let mut plain = Field::clone(field).with_data_type(data_type);
    plain.metadata_mut().retain(|key, _| key == arrow_schema::extension::EXTENSION_TYPE_NAME_KEY);
    Arc::new(plain)
}
