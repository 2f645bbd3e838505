//! Files in object stores.
//!
//! Every request runs on a small runtime of our own, so callers may block, or await on any executor.

mod runtime;
mod sink;
mod source;
mod store;

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

use futures::TryStreamExt;
pub use object_store;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use vortical_error::{Error, ErrorKind, Result, invalid};

pub use self::sink::ObjectSink;
pub use self::source::ObjectSource;
use self::store::Store;

/// An object, or a prefix of objects, in a store.
///
/// ```
/// use std::sync::Arc;
///
/// use vortical_buffer::Source;
/// use vortical_file::Sink;
/// use vortical_io::block_on;
/// use vortical_io::remote::Remote;
/// use vortical_io::remote::object_store::memory::InMemory;
///
/// let object = Remote::new(Arc::new(InMemory::new()), "greeting".into());
/// let mut sink = object.create()?;
/// sink.write(b"hello")?;
/// sink.commit()?;
///
/// let source = block_on(object.open(64 << 10))?;
/// assert_eq!(block_on(source.read(1..4))?.as_slice(), b"ell");
/// # Ok::<(), vortical_error::Error>(())
/// ```
#[derive(Clone)]
pub struct Remote {
    store: Arc<Store>,
    path: Path,
}

impl Remote {
    /// A path in a store that the caller has configured.
    pub fn new(store: Arc<dyn ObjectStore>, path: Path) -> Self {
        Self { store: Arc::new(Store::Given(store)), path }
    }

    /// What an `s3://`, `gs://`, `az://` or `http(s)://` URL names. This makes no request.
    ///
    /// The store is configured by its usual environment variables, then by `options`, whose keys are those of the
    /// `object_store` crate. In a bucket, everything after the bucket's name is the key, with no escapes.
    pub fn parse(url: &str, options: &[(String, String)]) -> Result<Self> {
        let (store, path) = Store::for_url(url, options)?;
        Ok(Self { store: Arc::new(store), path })
    }

    /// The client of the store.
    pub fn store(&self) -> Result<Arc<dyn ObjectStore>> {
        self.store.client()
    }

    /// The key or prefix within the store.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another path in the same store.
    pub fn at(&self, path: Path) -> Self {
        Self { store: self.store.clone(), path }
    }

    /// Whether this is an `http(s)://` URL, which names one file and can be neither listed nor written.
    pub fn is_web(&self) -> bool {
        self.store.is_web()
    }

    /// Opens the object with one request, which also fetches its last `initial_read` bytes.
    pub async fn open(&self, initial_read: usize) -> Result<ObjectSource> {
        ObjectSource::open(self.clone(), initial_read).await
    }

    /// Opens an object of this store that a listing has described. This makes no request.
    pub fn source(&self, meta: ObjectMeta) -> ObjectSource {
        ObjectSource::listed(self.at(meta.location.clone()), meta)
    }

    /// Every object under this prefix, at any depth and in no particular order.
    pub async fn list(&self) -> Result<Vec<ObjectMeta>> {
        self.request(|store, prefix| async move { store.list(Some(&prefix)).try_collect().await }).await
    }

    /// Starts to write the object.
    pub fn create(&self) -> Result<ObjectSink> {
        if self.is_web() {
            return Err(invalid!("an http or https URL can only be read").in_file(self));
        }
        Ok(ObjectSink::new(self.clone()))
    }

    /// Starts some work on the store at once. Dropping the future cancels it.
    fn request<T: Send + 'static, F, W>(&self, work: W) -> impl Future<Output = Result<T>> + Send + use<T, F, W>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
        W: FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    {
        let (task, this) = (self.store().map(|store| self.spawn(work(store, self.path.clone()))), self.clone());
        async move { task.map_err(|error| error.in_file(this))?.await }
    }

    fn spawn<T: Send + 'static, F>(&self, work: F) -> runtime::Task<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let this = self.clone();
        runtime::Task::spawn(async move { work.await.map_err(|error| this.explain(error)) })
    }

    fn explain(&self, error: object_store::Error) -> Error {
        use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
        let (kind, message) = match &error {
            NotFound { .. } => (io::ErrorKind::NotFound, "no such object".to_owned()),
            Precondition { .. } => (io::ErrorKind::Other, "the object was replaced after it was opened".to_owned()),
            PermissionDenied { .. } | Unauthenticated { .. } => (io::ErrorKind::PermissionDenied, error.to_string()),
            _ => (io::ErrorKind::Other, error.to_string()),
        };
        Error::new(ErrorKind::Io(kind), self.store.without_secrets(message)).in_file(self)
    }
}

/// The URL, without any password or query; in a store that the caller configured, the path.
impl Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.store.name(), self.path)
    }
}
