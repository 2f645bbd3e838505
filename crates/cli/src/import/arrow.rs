//! Reads Parquet and Arrow IPC files as one stream of batches.

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use vortical_error::{Error, Result, invalid};

use super::input::{Kind, Local};
use crate::output::parquet_error;
use crate::progress::Progress;

const BATCH_ROWS: i64 = 65_536;
const BATCH_BYTES: i64 = 32 << 20;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

struct Opened {
    schema: SchemaRef,
    batches: Batches,
    /// About how many batches there are, for the progress bar.
    count: u64,
}

/// Runs a reader of Arrow or Parquet, both of which panic on some damaged files, and turns that into an error.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static READING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !READING.get() {
                report(info);
            }
        }));
    });
    READING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    READING.set(false);
    result.unwrap_or_else(|_| Err(invalid!("the file is damaged")))
}

fn open(kind: Kind, local: &Local) -> Result<Opened> {
    if kind == Kind::Parquet {
        let builder = ParquetRecordBatchReaderBuilder::try_new(local.file()?).map_err(parquet_error)?;
        let groups = builder.metadata().row_groups().iter();
        let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS);
        let count = (builder.metadata().file_metadata().num_rows() / batch_rows) as u64;
        // The reader's own schema lacks the metadata.
        let schema = builder.schema().clone();
        let batches = builder.with_batch_size(batch_rows as usize).build().map_err(parquet_error)?;
        return Ok(Opened { schema, batches: Box::new(batches), count });
    }
    let mut magic = Vec::new();
    local.file()?.take(6).read_to_end(&mut magic)?;
    Ok(if magic == b"ARROW1" {
        let reader = FileReader::try_new(local.file()?, None)?;
        Opened { schema: reader.schema(), count: reader.num_batches() as u64, batches: Box::new(reader) }
    } else {
        let reader = StreamReader::try_new(BufReader::new(local.file()?), None)?;
        Opened { schema: reader.schema(), count: local.size() / BATCH_BYTES as u64, batches: Box::new(reader) }
    })
}

/// Where each column of `schema` is in a file that should have the same ones, in any order.
fn positions(schema: &Schema, own: &Schema, first: &str) -> Result<Vec<usize>> {
    if let Some(extra) = own.fields().iter().find(|field| schema.index_of(field.name()).is_err()) {
        return Err(invalid!("{first} has no such column").in_column(extra.name()));
    }
    let position = |field: &arrow_schema::FieldRef| match own.column_with_name(field.name()) {
        Some((index, own)) if own.data_type() == field.data_type() => Ok(index),
        Some((_, own)) => Err(invalid!("it is {} here, but {} in {first}", own.data_type(), field.data_type())),
        None => Err(invalid!("it is in {first}, but not here")),
    };
    schema.fields().iter().map(|field| position(field).map_err(|error| error.in_column(field.name()))).collect()
}

/// The rows of all files, under the schema of the first.
pub fn read(kind: Kind, files: &[Local]) -> Result<(SchemaRef, impl Iterator<Item = Result<RecordBatch>>)> {
    let unreadable = move |error: Error, file: &Local| match error.kind() {
        vortical_error::ErrorKind::Io(_) => error.in_file(&file.name),
        _ => invalid!("cannot be read as {kind}: {}", error.message()).in_file(&file.name),
    };
    let first = &files[0];
    let progress = Progress::new("importing", files.iter().map(Local::size).sum());
    let schema = guarded(|| open(kind, first)).map_err(|error| unreadable(error, first))?.schema;
    let shared = schema.clone();
    let read_file = move |file| -> Result<_> {
        let Opened { schema: own, mut batches, count } =
            guarded(|| open(kind, file)).map_err(|error| unreadable(error, file))?;
        let positions = positions(&shared, &own, &first.name).map_err(|error| error.in_file(&file.name))?;
        let (schema, progress) = (shared.clone(), progress.clone());
        let batches = std::iter::from_fn(move || guarded(|| Ok(batches.next().transpose()?)).transpose());
        Ok(batches.map(move |batch| {
            let batch = batch.map_err(|error| unreadable(error, file))?;
            progress.advance(file.size() / count.max(1))?;
            let columns = positions.iter().map(|&index| batch.column(index).clone()).collect();
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let batch = RecordBatch::try_new_with_options(schema.clone(), columns, &options);
            batch.map_err(|error| Error::from(error).in_file(&file.name))
        }))
    };
    Ok((schema, files.iter().flat_map(move |file| super::flatten(read_file(file)))))
}
