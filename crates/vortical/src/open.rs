//! Opening files and datasets.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use futures::{StreamExt, TryStreamExt, stream};
use vortical_array::Registry;
use vortical_buffer::{Buffer, Source};
use vortical_error::Result;
use vortical_io::{Driver, LocalFile, Threads};
use vortical_scan::{Cache, Part, Reader, Table};

use crate::{Dataset, File, default_registry, listing, remote};

/// A dataset with more files than this keeps none of them open, since a process may hold only so many.
const MOST_OPEN_FILES: usize = 64;
/// How many footers of a dataset are read at once.
const CONCURRENT_OPENS: usize = 32;

/// How to open a [`File`] or [`Dataset`].
#[derive(Clone)]
pub struct OpenOptions {
    initial_read_size: usize,
    cache_size: usize,
    registry: Arc<Registry>,
    storage_options: Vec<(String, String)>,
}

impl Default for OpenOptions {
    fn default() -> Self {
        static REGISTRY: LazyLock<Arc<Registry>> = LazyLock::new(|| Arc::new(default_registry()));
        Self {
            initial_read_size: 1 << 16,
            cache_size: 256 << 20,
            registry: REGISTRY.clone(),
            storage_options: Vec::new(),
        }
    }
}

impl OpenOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many bytes to read from the end of a file at first. A longer footer costs a second read. Default 64 KiB.
    pub fn initial_read_size(self, initial_read_size: usize) -> Self {
        Self { initial_read_size, ..self }
    }

    /// The most memory that the open file or dataset keeps, for zone maps and for what [`take`](crate::Scan::take)
    /// has read. Default 256 MiB. Scans keep no data.
    pub fn cache_size(self, cache_size: usize) -> Self {
        Self { cache_size, ..self }
    }

    /// The encodings to read with, in place of the [`default_registry`].
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry: Arc::new(registry), ..self }
    }

    /// Settings and credentials for an object store, which override those in the environment.
    pub fn storage_options(
        mut self,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.storage_options.extend(options.into_iter().map(|(key, value)| (key.into(), value.into())));
        self
    }

    /// Opens one file. With the `object-store` feature, it may be an `s3://`, `gs://`, `az://` or `http(s)://` URL.
    pub fn open(&self, location: impl AsRef<Path>) -> Result<File> {
        let (name, source) = self.source(location)?;
        vortical_io::block_on(self.open_source(name, source))
    }

    /// The bytes at a path or URL, whatever their format, and a name for them that holds no password or signature.
    pub fn source(&self, location: impl AsRef<Path>) -> Result<(String, Arc<dyn Source>)> {
        let path = location.as_ref();
        match listing::url(path) {
            Some(url) => remote::open(url, &self.storage_options, self.initial_read_size),
            None => Ok((path.display().to_string(), Arc::new(LocalFile::open(path)?))),
        }
    }

    /// Opens a file that is in memory.
    pub fn open_bytes(&self, bytes: impl Into<Buffer>) -> Result<File> {
        vortical_io::block_on(self.open_source("bytes in memory", Arc::new(bytes.into())))
    }

    /// Opens a file from any source. Errors will call it `name`.
    pub async fn open_source(&self, name: impl Into<String>, source: Arc<dyn Source>) -> Result<File> {
        self.reader(name.into(), source, Arc::new(Cache::new(self.cache_size))).await.map(File::new)
    }

    /// Opens the files that [`open_dataset`](Self::open_dataset) would, one at a time, so that their schemas need not
    /// agree and a damaged one does not hide the rest.
    pub fn open_each(&self, locations: &[impl AsRef<Path>]) -> Result<impl ExactSizeIterator<Item = Result<File>>> {
        Ok(self.list(locations)?.into_iter().map(|found| match found.source {
            Some(source) => vortical_io::block_on(self.open_source(found.path.display().to_string(), source)),
            None => self.open(found.path),
        }))
    }

    fn list(&self, locations: &[impl AsRef<Path>]) -> Result<Vec<listing::Found>> {
        let list_url = |url: &str| remote::list(url, &self.storage_options, self.initial_read_size);
        listing::list(&locations.iter().map(AsRef::as_ref).collect::<Vec<_>>(), list_url)
    }

    /// Opens files, directories and glob patterns as one table, in the order given and then by name.
    pub fn open_dataset(&self, locations: &[impl AsRef<Path>]) -> Result<Dataset> {
        let found = self.list(locations)?;
        let (constants, cache) = (listing::partition_values(&found), Arc::new(Cache::new(self.cache_size)));
        let open = if found.len() > MOST_OPEN_FILES { LocalFile::open_on_demand } else { LocalFile::open };
        let alone = found.len() == 1;
        let parts = found.into_iter().zip(constants).map(|(found, constants)| {
            let (options, cache) = (self.clone(), cache.clone());
            async move {
                let source = match found.source {
                    Some(source) => source,
                    None => Arc::new(open(&found.path)?),
                };
                let reader = options.reader(found.path.display().to_string(), source, cache).await?;
                Ok::<_, vortical_error::Error>(Part { reader, constants })
            }
        });
        let parts = if alone {
            vortical_io::block_on(futures::future::try_join_all(parts))
        } else {
            let driver = Driver::blocking(&Threads::All)?;
            driver.block_on(stream::iter(parts).map(|part| driver.spawn(part)).buffered(CONCURRENT_OPENS).try_collect())
        };
        Table::new(parts?).map(Dataset::new)
    }

    async fn reader(&self, name: String, source: Arc<dyn Source>, cache: Arc<Cache>) -> Result<Reader> {
        Reader::open(name, source, self.initial_read_size, self.registry.clone(), cache).await
    }
}
