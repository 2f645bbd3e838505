//! Opening the files of an object store, with their footers cached.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use datafusion::common::{HashMap, Result};
use datafusion::execution::cache::cache_manager::{CachedFileMetadataEntry, FileMetadata, FileMetadataCache};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use vortical::buffer::Source;
use vortical::io::LocalFile;
use vortical::io::remote::Remote;
use vortical::{File, OpenOptions};

use crate::options::SMALLEST_FOOTER_READ;
use crate::{VortexTableOptions, external};

/// Where an object is on this machine, if the store is the local file system.
pub(crate) fn local_path(store: &dyn ObjectStore, location: &Path) -> Result<Option<PathBuf>> {
    // A store cannot be downcast, but its name tells its kind and its root.
    static LOCAL: LazyLock<LocalFileSystem> = LazyLock::new(LocalFileSystem::new);
    Ok((store.to_string() == LOCAL.to_string()).then(|| LOCAL.path_to_filesystem(location)).transpose()?)
}

#[derive(Clone)]
pub(crate) struct Files {
    store: Arc<dyn ObjectStore>,
    cache: Option<Arc<FileMetadataCache>>,
    initial_read: usize,
}

impl Files {
    pub fn new(
        store: Arc<dyn ObjectStore>,
        cache: Option<Arc<FileMetadataCache>>,
        options: &VortexTableOptions,
    ) -> Self {
        Self { store, cache, initial_read: options.footer_initial_read_size_bytes.max(SMALLEST_FOOTER_READ) }
    }

    pub async fn open(&self, meta: &ObjectMeta) -> Result<File> {
        if let Some(file) = self.cached(meta) {
            return Ok(file);
        }
        let (name, source): (_, Arc<dyn Source>) = match local_path(&self.store, &meta.location)? {
            // A cache of open descriptors would exhaust them.
            Some(path) => (path.display().to_string(), Arc::new(LocalFile::open_on_demand(&path).map_err(external)?)),
            None => {
                let remote = Remote::new(self.store.clone(), meta.location.clone());
                (remote.to_string(), Arc::new(remote.source(meta.clone())))
            }
        };
        let options = OpenOptions::new().initial_read_size(self.initial_read).cache_size(zone_map_bytes(meta.size));
        let file = options.open_source(name, source).await.map_err(external)?;
        if let Some(cache) = &self.cache {
            let entry = Cached { file: file.clone(), store: self.store.to_string() };
            cache.put(&meta.location, CachedFileMetadataEntry::new(meta.clone(), Arc::new(entry)));
        }
        Ok(file)
    }

    fn cached(&self, meta: &ObjectMeta) -> Option<File> {
        // DataFusion's own check leaves out the tag, although stores give times in whole seconds, and its cache
        // is shared by all stores.
        let entry = self.cache.as_ref()?.get(&meta.location).filter(|entry| entry.meta == *meta)?;
        let Cached { file, store } = entry.file_metadata.as_any().downcast_ref()?;
        (*store == self.store.to_string() && file.reader().source().ensure_unchanged().is_ok()).then(|| file.clone())
    }
}

/// The room that an open file gets for its zone maps.
fn zone_map_bytes(file_size: u64) -> usize {
    (file_size / 256).clamp(32 << 10, 4 << 20) as usize
}

struct Cached {
    file: File,
    store: String,
}

impl FileMetadata for Cached {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn memory_size(&self) -> usize {
        self.file.footer().tail().1.len() + zone_map_bytes(self.file.size())
    }

    fn extra_info(&self) -> HashMap<String, String> {
        HashMap::new()
    }
}
