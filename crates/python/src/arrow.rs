//! Arrow data to and from Python through the C data interface, without copies.
#![allow(unsafe_code)]

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, StructArray, make_array};
use arrow_data::ArrayData;
use arrow_schema::ffi::Flags;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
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
    guarded(|| Ok(import().map(|data| make_array(settle(&data, 0, data.len())))?))
}

/// `len` rows of `data` from `start` on, with no offset left on any struct or fixed-size list. arrow-rs applies such
/// an offset twice to a struct below it.
fn settle(data: &ArrayData, start: usize, len: usize) -> ArrayData {
    let children = data.child_data().iter();
    let settled = match *data.data_type() {
        ref kind @ (DataType::Struct(_) | DataType::FixedSizeList(..)) => {
            let size = if let DataType::FixedSizeList(_, size) = *kind { size as usize } else { 1 };
            let children = children.map(|child| settle(child, (data.offset() + start) * size, len * size));
            let nulls = data.nulls().map(|nulls| nulls.slice(start, len));
            ArrayData::builder(kind.clone()).len(len).nulls(nulls).child_data(children.collect())
        }
        _ => {
            let children = children.map(|child| settle(child, 0, child.len()));
            data.slice(start, len).into_builder().child_data(children.collect())
        }
    };
    // SAFETY: these are the same rows, and `slice` has checked that they exist.
    unsafe { settled.build_unchecked() }
}

/// Flags the sorted maps in an exported type, which arrow-rs forgets to do for any that is a field.
fn flag_sorted_maps(exported: &mut FFI_ArrowSchema, kind: &DataType) {
    use DataType::*;
    let fields = match kind {
        Struct(fields) => &fields[..],
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            std::slice::from_ref(item)
        }
        RunEndEncoded(ends, values) => &[ends.clone(), values.clone()],
        // SAFETY: an exported dictionary type owns the schema of its values.
        Dictionary(_, values) => return flag_sorted_maps(unsafe { &mut *exported.dictionary }, values),
        _ => &[],
    };
    if let Map(_, true) = kind {
        exported.flags |= Flags::MAP_KEYS_SORTED.bits();
    }
    for (index, field) in fields.iter().enumerate() {
        // SAFETY: an exported type owns one child for each of its fields.
        flag_sorted_maps(unsafe { &mut **exported.children.add(index) }, field.data_type());
    }
}

fn to_ffi(schema: &Schema) -> Result<FFI_ArrowSchema, ArrowError> {
    let mut exported = FFI_ArrowSchema::try_from(schema)?;
    flag_sorted_maps(&mut exported, &DataType::Struct(schema.fields().clone()));
    Ok(exported)
}

/// A `pyarrow.Schema`.
pub(crate) fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyAny>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let mut schema = guarded(|| Ok(to_ffi(schema)?))?;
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
