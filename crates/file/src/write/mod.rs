//! The streaming writer.
//!
//! The caller's thread cuts batches into chunks and collects those into groups. Workers turn each leaf of a group
//! into array trees, which the caller's thread appends to the file in a fixed order.

mod chunker;
mod container;
mod leaf;
mod sink;
mod storage;
mod summary;
mod table;
mod workers;
mod zones;

use std::cmp::Reverse;
use std::mem;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use rayon::ThreadPool;
use vortical_array::Compressor;
use vortical_dtype::{DType, Edition};
use vortical_error::{Error, Result, invalid};

use self::chunker::{Chunk, Chunker};
use self::container::{Container, Contents};
use self::leaf::{Encoder, Group};
pub use self::sink::Sink;
use self::table::Table;
use self::workers::Workers;
use crate::metadata::{self, SCHEMA_KEY, USER_KEY};
use crate::{Metadata, statistics};

/// A group ends with this many chunks or Arrow bytes. At most three are in memory.
const GROUP_CHUNKS: usize = 8;
const GROUP_BYTES: u64 = 64 << 20;
/// Waking other threads takes longer than encoding a table this small. Each leaf counts as a kilobyte more.
const TINY_TABLE_BYTES: u64 = 48 << 10;

/// How a [`Writer`] works, apart from compression.
#[derive(Clone, Debug)]
pub struct WriterOptions {
    /// The edition whose types and layouts to use. The compressor must keep to it too.
    pub edition: Edition,
    /// Whether the compressor may give the chunks of a column one dictionary.
    pub global_dict: bool,
    /// Whether to store checksums.
    pub checksums: bool,
    /// Where to encode; by default on rayon's current pool.
    pub pool: Option<Arc<ThreadPool>>,
    /// The path or URL that errors name.
    pub name: Option<String>,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self { edition: Edition::default(), global_dict: true, checksums: true, pool: None, name: None }
    }
}

/// The size of a finished file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// Its rows.
    pub rows: u64,
    /// Its bytes.
    pub bytes: u64,
}

/// Streams record batches into one file, in bounded memory.
///
/// The bytes depend on the rows and the options, and not on the threads or on how the rows were batched. Only
/// [`finish`](Self::finish) commits the sink. After an error, every further call returns that error.
#[must_use = "a file is only written by `finish`"]
pub struct Writer<'a> {
    schema: SchemaRef,
    dtype: DType,
    name: Option<String>,
    metadata: Metadata,
    chunker: Chunker,
    group: Vec<Chunk>,
    workers: Workers,
    table: Table,
    container: Container<'a>,
    failure: Option<Error>,
}

impl<'a> Writer<'a> {
    /// Starts a file. A column that cannot be stored is refused here, by name.
    pub fn new(
        sink: Box<dyn Sink + 'a>,
        schema: SchemaRef,
        compressor: Arc<dyn Compressor>,
        options: WriterOptions,
    ) -> Result<Self> {
        let WriterOptions { edition, global_dict, checksums, pool, name } = options;
        let plan = || {
            let dtype = DType::from_arrow_fields(schema.fields(), edition)?;
            compressor.check_columns(&schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>())?;
            Table::new(&schema, dtype.fields().unwrap_or_default(), edition).map(|table| (dtype, table))
        };
        let (dtype, table) = plan().map_err(|error| locate(error, &name))?;
        let encoders =
            table.leaves.iter().map(|leaf| Encoder::new(leaf.clone(), compressor.clone(), edition, global_dict));
        Ok(Self {
            chunker: Chunker::new(schema.fields().len()),
            workers: Workers::new(encoders, pool),
            container: Container::new(sink, checksums),
            metadata: Metadata::new(),
            group: Vec::new(),
            failure: None,
            schema,
            dtype,
            name,
            table,
        })
    }

    /// The schema of the file.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The bytes encoded so far. They trail the rows taken, and do not depend on the rows alone.
    pub fn bytes_written(&self) -> u64 {
        self.container.position()
    }

    /// Appends rows, whose columns have the names and types of the schema. Waits only if the workers are behind.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.attempt(|writer| {
            writer.check(batch)?;
            let mut start = 0;
            while start < batch.num_rows() {
                let chunk;
                (start, chunk) = writer.chunker.push(batch, start, writer.dtype.fields().unwrap_or_default())?;
                let Some(chunk) = chunk else { break };
                writer.group.push(chunk);
                if writer.group.len() == GROUP_CHUNKS || writer.group_bytes().iter().sum::<u64>() >= GROUP_BYTES {
                    writer.store(writer.table.leaves.len())?;
                    writer.submit(false);
                }
            }
            writer.store(usize::MAX)
        })
    }

    /// Stores a value of the user's own in the file, in place of any earlier one with this key.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<Vec<u8>>) {
        self.metadata.insert(key.into(), value.into());
    }

    /// Writes the rest of the file and commits the sink.
    pub fn finish(mut self) -> Result<Summary> {
        self.attempt(|writer| {
            writer.group.extend(writer.chunker.close());
            writer.submit(true);
            writer.store(0)?;
            let (layout, columns) = writer.table.finish(writer.chunker.rows, &mut writer.container)?;
            let dtypes = writer.dtype.fields().into_iter().flatten().map(|field| &field.dtype);
            let statistics = (!columns.is_empty()).then(|| statistics::encode(columns.into_iter().zip(dtypes)));
            let mut metadata = vec![
                (USER_KEY, metadata::encode(mem::take(&mut writer.metadata))),
                (SCHEMA_KEY, writer.dtype.schema_differences(&writer.schema)),
            ];
            metadata.retain(|(_, value)| !value.is_empty());
            writer.container.finish(Contents { metadata, dtype: writer.dtype.to_flatbuffer(), layout, statistics })
        })?;
        Ok(Summary { rows: self.chunker.rows, bytes: self.container.position() })
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = work(self).err().map(|error| locate(error, &self.name));
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn check(&self, batch: &RecordBatch) -> Result<()> {
        let (expected, found) = (self.schema.fields(), batch.schema_ref().fields());
        if expected.len() != found.len() {
            return Err(invalid!("a batch has {} columns, and the schema {}", found.len(), expected.len()));
        }
        for (expected, found) in expected.iter().zip(found) {
            if expected.name() != found.name() || expected.data_type() != found.data_type() {
                let (name, actual, wanted) = (found.name(), found.data_type(), expected.data_type());
                return Err(
                    invalid!("a batch has {name:?} of type {actual} in place of {wanted}").in_column(expected.name())
                );
            }
        }
        Ok(())
    }

    /// The Arrow bytes of each column in the open group.
    fn group_bytes(&self) -> Vec<u64> {
        (0..self.schema.fields().len()).map(|column| self.group.iter().map(|chunk| chunk.bytes[column]).sum()).collect()
    }

    /// Hands the open group to the workers, the largest columns first so that all threads end together.
    fn submit(&mut self, is_last: bool) {
        let (bytes, leaves) = (self.group_bytes(), &self.table.leaves);
        let is_whole_table = is_last && self.group.first().map_or(0, Chunk::rows_in_one_piece) == self.chunker.rows;
        let is_tiny = is_whole_table && bytes.iter().sum::<u64>() + 1024 * leaves.len() as u64 <= TINY_TABLE_BYTES;
        let mut order: Vec<usize> = (0..leaves.len()).collect();
        order.sort_by_key(|&leaf| Reverse(bytes[leaves[leaf].column]));
        for leaf in order {
            let chunks = self.group.iter().map(|chunk| chunk.columns[leaves[leaf].column].clone()).collect();
            self.workers.submit(leaf, Group { chunks, is_last }, is_tiny);
        }
        self.group.clear();
    }

    /// Appends what the workers have finished, waiting until at most `backlog` of their tasks are left.
    fn store(&mut self, backlog: usize) -> Result<()> {
        while let Some((leaf, encoded)) = self.workers.next(backlog) {
            self.table.store(leaf, encoded, &mut self.container)?;
        }
        Ok(())
    }
}

fn locate(error: Error, name: &Option<String>) -> Error {
    name.iter().fold(error, Error::in_file)
}
