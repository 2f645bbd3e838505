//! Arrow data to and from Python through the C data interface, without copies.
#![allow(unsafe_code)]

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, StructArray, make_array};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyType};

use crate::call::guarded;

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

/// Takes any object that has `__arrow_c_schema__`.
pub(crate) fn import_schema(schema: &Bound<PyAny>) -> PyResult<SchemaRef> {
    let capsule = schema.call_method0(intern!(schema.py(), "__arrow_c_schema__"))?.cast_into::<PyCapsule>()?;
    // SAFETY: a capsule of this name holds a schema, which lives as long as the capsule.
    let schema = unsafe { capsule.pointer_checked(Some(SCHEMA))?.cast::<FFI_ArrowSchema>().as_ref() };
    guarded(|| Ok(Schema::try_from(schema)?.into()))
}

/// Takes any object that has `__arrow_c_array__`. A record batch comes as a struct array.
pub(crate) fn import_array(array: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let capsules = array.call_method0(intern!(array.py(), "__arrow_c_array__"))?;
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
    let (schema, array) = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
    // SAFETY: capsules of these names hold an array and its schema. `from_raw` moves the array out of its capsule.
    let import = || unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr().cast()), schema.cast().as_ref()) };
    guarded(|| Ok(make_array(import()?)))
}

/// A `pyarrow.Schema`.
pub(crate) fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyAny>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let mut schema = guarded(|| Ok(FFI_ArrowSchema::try_from(schema)?))?;
    let address = (&raw mut schema).expose_provenance();
    CLASS.import(py, "pyarrow", "Schema")?.call_method1(intern!(py, "_import_from_c"), (address,))
}

/// A `pyarrow.RecordBatch`, given the export of its schema. Capsules would convert the schema for every batch.
pub(crate) fn export_batch<'py>(batch: RecordBatch, schema: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let (py, mut array) = (schema.py(), guarded(|| Ok(FFI_ArrowArray::new(&StructArray::from(batch).into_data())))?);
    let address = (&raw mut array).expose_provenance();
    CLASS.import(py, "pyarrow", "RecordBatch")?.call_method1(intern!(py, "_import_from_c"), (address, schema))
}

/// A stream capsule, which any thread may read without the GIL.
pub(crate) fn export_stream(
    py: Python,
    schema: SchemaRef,
    mut batches: impl Iterator<Item = vortical::Result<RecordBatch>> + Send + 'static,
) -> PyResult<Bound<PyCapsule>> {
    guarded(|| Ok(FFI_ArrowSchema::try_from(&*schema)?))?;
    // A panic cannot cross the C interface, and neither can a message with a zero byte.
    let next = move || match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| batches.next())) {
        Ok(next) => next.map(|batch| batch.map_err(|error| error.to_string().replace('\0', " "))),
        Err(_) => Some(Err("internal error in vortical".to_owned())),
    };
    let batches = std::iter::from_fn(next).map(|batch| batch.map_err(|text| ArrowError::ExternalError(text.into())));
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema))),
        STREAM,
    )
}
