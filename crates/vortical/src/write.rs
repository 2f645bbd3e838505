//! Writing files.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use rayon::ThreadPool;
use vortical_array::Compressor;
use vortical_btrblocks::BtrBlocks;
use vortical_dtype::Edition;
use vortical_error::Result;
use vortical_file::{Sink, Writer, WriterOptions};
use vortical_io::{AtomicFile, Threads};

use crate::{listing, remote};

/// How to write a file. The defaults need no tuning.
///
/// ```
/// use arrow_array::record_batch;
/// use vortical::{File, WriteOptions};
///
/// let batch = record_batch!(("city", Utf8, ["Oslo", "Lima"]), ("height", Int32, [23, 154]))?;
/// let mut bytes = Vec::new();
/// let mut writer = WriteOptions::new().to_sink(&mut bytes, batch.schema())?;
/// writer.write(&batch)?;
/// writer.set_metadata("source", "atlas");
/// assert_eq!(writer.finish()?.rows, 2);
///
/// let file = File::from_bytes(bytes)?;
/// assert_eq!(file.scan().batches()?.next().transpose()?, Some(batch));
/// assert_eq!(file.metadata()["source"], b"atlas");
/// # Ok::<(), vortical::Error>(())
/// ```
#[derive(Clone)]
pub struct WriteOptions {
    edition: Edition,
    compact: bool,
    compact_columns: Vec<String>,
    cascade_depth: usize,
    candidates: Vec<(String, Vec<String>)>,
    compressor: Option<Arc<dyn Compressor>>,
    global_dict: bool,
    checksums: bool,
    threads: Threads,
    storage_options: Vec<(String, String)>,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            edition: Edition::default(),
            compact: false,
            compact_columns: Vec::new(),
            cascade_depth: BtrBlocks::DEFAULT_DEPTH,
            candidates: Vec::new(),
            compressor: None,
            global_dict: true,
            checksums: true,
            threads: Threads::All,
            storage_options: Vec::new(),
        }
    }
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses only what this edition's first reader knows. Default `core2026.08.1`, the newest that DuckDB reads.
    pub fn edition(self, edition: Edition) -> Self {
        Self { edition, ..self }
    }

    /// Lets pco and zstd compete too, for a smaller file that is slower to write and read.
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// As [`compact`](Self::compact), for one top-level column.
    pub fn compact_column(mut self, column: impl Into<String>) -> Self {
        self.compact_columns.push(column.into());
        self
    }

    /// How many encodings may be stacked. Default 3; 0 is no compression.
    pub fn cascade_depth(self, cascade_depth: usize) -> Self {
        Self { cascade_depth, ..self }
    }

    /// Limits a top-level column to these encodings, such as `["alp", "for", "bitpacked"]`.
    pub fn candidates(mut self, column: impl Into<String>, encodings: impl IntoIterator<Item: Into<String>>) -> Self {
        self.candidates.push((column.into(), encodings.into_iter().map(Into::into).collect()));
        self
    }

    /// Compresses with this in place of [`BtrBlocks`], to which alone the compact, depth and candidate options apply.
    pub fn compressor(self, compressor: impl Compressor + 'static) -> Self {
        Self { compressor: Some(Arc::new(compressor)), ..self }
    }

    /// Whether the chunks of a column may share one dictionary. Default true. Arrow dictionaries are kept either way.
    pub fn global_dict(self, global_dict: bool) -> Self {
        Self { global_dict, ..self }
    }

    /// Whether to store checksums. Default true.
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// How many threads compress; by default one per core. The file is the same for any number.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Threads::Count(threads), ..self }
    }

    /// Compresses on the caller's pool.
    pub fn pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { threads: Threads::Pool(pool), ..self }
    }

    /// Settings and credentials for an object store, which override those in the environment.
    pub fn storage_options(
        mut self,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.storage_options.extend(options.into_iter().map(|(key, value)| (key.into(), value.into())));
        self
    }

    /// Starts a file that appears, or replaces the old one, only when [`Writer::finish`] succeeds.
    /// With the `object-store` feature, it may be an `s3://`, `gs://` or `az://` URL.
    pub fn create(&self, location: impl AsRef<Path>, schema: SchemaRef) -> Result<Writer<'static>> {
        let (name, sink) = self.sink(location)?;
        self.start(sink, schema, Some(name))
    }

    /// The name and the sink that [`create`](Self::create) uses for a path or URL, for bytes of any format.
    pub fn sink(&self, location: impl AsRef<Path>) -> Result<(String, Box<dyn Sink>)> {
        let path = location.as_ref();
        match listing::url(path) {
            Some(url) => remote::create(url, &self.storage_options),
            None => Ok((path.display().to_string(), Box::new(AtomicFile::create(path)?))),
        }
    }

    /// Starts a file in a [`Sink`], which may be any [`std::io::Write`].
    pub fn to_sink<'a>(&self, sink: impl Sink + 'a, schema: SchemaRef) -> Result<Writer<'a>> {
        self.start(Box::new(sink), schema, None)
    }

    fn start<'a>(&self, sink: Box<dyn Sink + 'a>, schema: SchemaRef, name: Option<String>) -> Result<Writer<'a>> {
        let compressor = match &self.compressor {
            Some(custom) => custom.clone(),
            None => Arc::new(self.btrblocks()?),
        };
        let Self { edition, global_dict, checksums, .. } = *self;
        let options = WriterOptions { edition, global_dict, checksums, pool: Some(self.threads.pool()?), name };
        Writer::new(sink, schema, compressor, options)
    }

    fn btrblocks(&self) -> Result<BtrBlocks> {
        let preset = BtrBlocks::new(self.edition).compact(self.compact).cascade_depth(self.cascade_depth);
        let preset = self.compact_columns.iter().fold(preset, BtrBlocks::compact_column);
        self.candidates.iter().try_fold(preset, |preset, (column, encodings)| preset.candidates(column, encodings))
    }
}
