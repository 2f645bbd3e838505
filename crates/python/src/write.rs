//! Writing a file.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use vortical::WriteOptions;
use vortical::file::{Metadata, Writer};

use crate::arrow::{import_array, import_schema};
use crate::call::{detached, exception};

/// The most rows that are written between two looks for signals.
const ROWS_PER_CALL: usize = 1 << 18;

/// The keyword arguments of `vortical.write`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    compact: bool,
    compact_columns: Vec<String>,
    cascade_depth: usize,
    candidates: BTreeMap<String, Vec<String>>,
    global_dict: bool,
    edition: Option<String>,
    checksums: bool,
    threads: Option<usize>,
    metadata: Metadata,
    storage_options: HashMap<String, String>,
}

/// Writes an iterable of record batches.
#[pyfunction]
pub(crate) fn write(
    batches: &Bound<PyAny>,
    schema: &Bound<PyAny>,
    location: PathBuf,
    options: Options,
) -> PyResult<()> {
    let (py, schema) = (batches.py(), import_schema(schema)?);
    let settings = WriteOptions::new()
        .compact(options.compact)
        .cascade_depth(options.cascade_depth)
        .global_dict(options.global_dict)
        .edition(options.edition.map(|name| name.parse()).transpose().map_err(exception)?.unwrap_or_default())
        .checksums(options.checksums)
        .storage_options(options.storage_options);
    let settings = options.threads.into_iter().fold(settings, WriteOptions::threads);
    let settings = options.compact_columns.into_iter().fold(settings, WriteOptions::compact_column);
    let settings = options.candidates.into_iter().fold(settings, |all, (column, names)| all.candidates(column, names));

    let mut writer = detached(py, || settings.create(location, schema.clone()))?;
    options.metadata.into_iter().for_each(|(key, value)| writer.set_metadata(key, value));
    let copied = copy(batches, &schema, &mut writer);
    // Even dropping the writer must happen without the GIL, which its threads need to release NumPy's buffers.
    let complete = copied.is_ok();
    detached(py, move || if complete { writer.finish().map(drop) } else { Ok(()) }).and(copied)
}

fn copy(batches: &Bound<PyAny>, schema: &SchemaRef, writer: &mut Writer) -> PyResult<()> {
    let py = batches.py();
    for batch in batches.try_iter()? {
        let batch = import_array(&batch?)?;
        let batch = batch.as_struct_opt().ok_or_else(|| PyTypeError::new_err("expected record batches"))?;
        if !batch.fields().iter().map(|field| field.name()).eq(schema.fields().iter().map(|field| field.name())) {
            return Err(PyValueError::new_err("a record batch has other columns than the schema"));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.len()));
        let batch =
            RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &options).map_err(exception)?;
        for start in (0..batch.num_rows().max(1)).step_by(ROWS_PER_CALL) {
            detached(py, || writer.write(&batch.slice(start, ROWS_PER_CALL.min(batch.num_rows() - start))))?;
            py.check_signals()?;
        }
    }
    py.check_signals()
}
