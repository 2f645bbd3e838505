//! A slow store in memory that records how it is read.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::*;

use crate::Sql;

#[derive(Debug, Default)]
pub struct WatchedStore {
    objects: InMemory,
    reads: Mutex<Reads>,
}

#[derive(Debug, Default)]
pub struct Reads {
    pub lengths: Vec<u64>,
    pub most_at_once: usize,
    running: usize,
}

impl WatchedStore {
    /// Serves `watched://`.
    pub fn register(sql: &Sql) -> Arc<Self> {
        let store = Arc::<Self>::default();
        sql.session.register_object_store(&"watched://".parse().unwrap(), store.clone());
        store
    }

    pub fn take_reads(&self) -> Reads {
        std::mem::take(&mut self.reads.lock().unwrap())
    }
}

impl std::fmt::Display for WatchedStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("WatchedStore")
    }
}

#[async_trait]
impl ObjectStore for WatchedStore {
    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        if let Some(GetRange::Bounded(range)) = &options.range {
            {
                let mut reads = self.reads.lock().unwrap();
                reads.lengths.push(range.end - range.start);
                reads.running += 1;
                reads.most_at_once = reads.most_at_once.max(reads.running);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            self.reads.lock().unwrap().running -= 1;
        }
        self.objects.get_opts(path, options).await
    }

    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.objects.put_opts(path, payload, options).await
    }

    async fn put_multipart_opts(&self, path: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.objects.put_multipart_opts(path, options).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.objects.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.objects.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.objects.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.objects.copy_opts(from, to, options).await
    }
}
