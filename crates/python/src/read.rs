//! Open files, scans and random access.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, SchemaRef};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, PyOnceLock};
use pyo3::types::PyCapsule;
use vortical::file::Metadata;
use vortical::{OpenOptions, Scan};

use crate::arrow::{export_batch, export_schema, export_stream, import_array, import_schema};
use crate::call::{SIGNAL_INTERVAL, detached, exception, interruptible};
use crate::filter::Filter;

/// A take of fewer values than this from local files is over before anyone would press Ctrl-C.
const QUICK_TAKE_VALUES: usize = 50_000;

/// One or more open files.
#[pyclass(frozen, module = "vortical._native")]
pub(crate) struct Dataset {
    dataset: vortical::Dataset,
    remote: bool,
    schema: PyOnceLock<Py<PyAny>>,
    /// Every running scan and take holds a clone.
    users: Arc<()>,
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python, locations: Vec<PathBuf>, storage_options: HashMap<String, String>) -> PyResult<Self> {
        let one_local_file = matches!(&*locations, [path] if path.is_file());
        let options = OpenOptions::new().storage_options(storage_options);
        let dataset = interruptible(py, !one_local_file, move || options.open_dataset(&locations))?;
        let remote = dataset.files().iter().any(|file| file.reader().source().local().is_none());
        Ok(Self { dataset, remote, schema: PyOnceLock::new(), users: Arc::default() })
    }

    #[getter]
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        let export = || export_schema(py, &self.dataset.schema()).map(Bound::unbind);
        Ok(self.schema.get_or_try_init(py, export)?.bind(py))
    }

    #[getter]
    fn num_rows(&self) -> u64 {
        self.dataset.row_count()
    }

    /// The pairs that all the files agree on.
    #[getter]
    fn metadata(&self) -> Metadata {
        let files = self.dataset.files();
        let mut shared = files[0].metadata().clone();
        shared.retain(|key, value| files.iter().all(|file| file.metadata().get(key) == Some(value)));
        shared
    }

    /// Whether a scan or a take is running, and so may hold a lock.
    #[getter]
    fn is_busy(&self) -> bool {
        Arc::strong_count(&self.users) > 1
    }

    fn scan(
        &self,
        py: Python,
        columns: Option<Vec<String>>,
        filter: Option<&Filter>,
        limit: Option<u64>,
        schema: Option<&Bound<PyAny>>,
    ) -> PyResult<Batches> {
        let scan = self.project(columns, schema)?;
        let scan = filter.into_iter().fold(scan, |scan, filter| scan.filter(filter.0.clone()));
        let scan = limit.into_iter().fold(scan, Scan::limit);
        let batches = detached(py, || scan.batches())?;
        let schema = self.export(py, &batches.schema())?.unbind();
        Ok(Batches { schema, running: Mutex::new(Some((batches, self.users.clone()))) })
    }

    fn take<'py>(
        &self,
        indices: &Bound<'py, PyAny>,
        columns: Option<Vec<String>>,
        schema: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, rows) = (indices.py(), row_numbers(&import_array(indices)?, self.num_rows())?);
        let values = rows.len() * columns.as_ref().map_or(self.dataset.schema().fields().len(), Vec::len);
        let (scan, user) = (self.project(columns, schema)?, self.users.clone());
        let take = move || scan.take(&rows).inspect(|_| drop(user));
        let batch = interruptible(py, self.remote || values > QUICK_TAKE_VALUES, take)?;
        let schema = self.export(py, batch.schema_ref())?;
        export_batch(batch, &schema)
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let (batches, user) = (detached(py, || self.dataset.scan().batches())?, self.users.clone());
        export_stream(py, batches.schema(), batches.inspect(move |_| _ = &user))
    }
}

impl Dataset {
    fn project(&self, columns: Option<Vec<String>>, schema: Option<&Bound<PyAny>>) -> PyResult<Scan> {
        let scan = columns.into_iter().fold(self.dataset.scan(), Scan::columns);
        Ok(schema.map(import_schema).transpose()?.into_iter().fold(scan, Scan::schema))
    }

    /// Converts the dataset's own schema only once.
    fn export<'py>(&self, py: Python<'py>, schema: &SchemaRef) -> PyResult<Bound<'py, PyAny>> {
        if Arc::ptr_eq(schema, &self.dataset.schema()) { self.schema(py).cloned() } else { export_schema(py, schema) }
    }
}

fn row_numbers(indices: &ArrayRef, rows: u64) -> PyResult<Vec<u64>> {
    if !indices.is_empty() && !indices.data_type().is_integer() {
        return Err(PyTypeError::new_err(format!("row indices must be integers, not {}", indices.data_type())));
    }
    if indices.null_count() > 0 {
        return Err(PyValueError::new_err("row indices must not be null"));
    }
    let checked = |index: i128| {
        let row = u64::try_from(index).ok().filter(|&row| row < rows);
        row.ok_or_else(|| PyIndexError::new_err(format!("row index {index} is out of range for {rows} rows")))
    };
    if let Some(indices) = indices.as_primitive_opt::<UInt64Type>() {
        return indices.values().iter().map(|&index| checked(index.into())).collect();
    }
    let indices = arrow_cast::cast(indices, &DataType::Int64).map_err(exception)?;
    indices.as_primitive::<Int64Type>().values().iter().map(|&index| checked(index.into())).collect()
}

/// An iterator of `pyarrow.RecordBatch`.
#[pyclass(frozen, module = "vortical._native")]
pub(crate) struct Batches {
    #[pyo3(get)]
    schema: Py<PyAny>,
    /// The scan and its share of [`Dataset::users`], until it ends.
    running: Mutex<Option<(vortical::Batches, Arc<()>)>>,
}

#[pymethods]
impl Batches {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        loop {
            py.check_signals()?;
            let mut running = self.running.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
            let Some((batches, _)) = &mut *running else { return Ok(None) };
            match detached(py, || Ok(batches.next_within(SIGNAL_INTERVAL)))? {
                Poll::Pending => {}
                Poll::Ready(None) => *running = None,
                Poll::Ready(Some(batch)) => {
                    return export_batch(batch.map_err(exception)?, self.schema.bind(py)).map(Some);
                }
            }
        }
    }
}
