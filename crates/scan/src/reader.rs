//! One open file.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use vortical_array::{Array, Node, Registry};
use vortical_buffer::{Buffer, Source};
use vortical_error::{Result, unsupported};
use vortical_file::Footer;
use vortical_layout::LayoutKind;

use crate::cache::{Cache, Key};

/// An open file: its footer, and the means to read the rest. Clones are cheap.
#[derive(Clone)]
pub struct Reader {
    /// Apart from the cache, so that pending reads in the cache can hold it without a cycle.
    pub(crate) file: Arc<OpenFile>,
    pub(crate) cache: Arc<Cache>,
}

pub(crate) struct OpenFile {
    number: u64,
    name: String,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) footer: Footer,
    pub(crate) registry: Arc<Registry>,
}

impl Reader {
    /// Reads the footer, starting with the last `initial_read` bytes. Errors will call the file `name`.
    pub async fn open(
        name: String,
        source: Arc<dyn Source>,
        initial_read: usize,
        registry: Arc<Registry>,
        cache: Arc<Cache>,
    ) -> Result<Self> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let footer = Footer::read(&*source, initial_read).await.map_err(|error| error.in_file(&name))?;
        if footer.layout().rows() > Array::MAX_LEN as u64 {
            return Err(unsupported!("{} rows are more than {}", footer.layout().rows(), Array::MAX_LEN).in_file(name));
        }
        Ok(Self {
            file: Arc::new(OpenFile { number: OPENED.fetch_add(1, Relaxed), name, source, footer, registry }),
            cache,
        })
    }

    /// The path or URL.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// The description of the file.
    pub fn footer(&self) -> &Footer {
        &self.file.footer
    }

    /// The bytes of the file.
    pub fn source(&self) -> &Arc<dyn Source> {
        &self.file.source
    }

    /// The encodings that can be read.
    pub fn registry(&self) -> &Registry {
        &self.file.registry
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.footer().layout().rows() as usize
    }

    /// The array tree in a segment. Of a local file, only the end of the segment is read until its buffers are used.
    pub async fn segment(&self, id: u32) -> Result<Node> {
        let node = async {
            match self.source().local() {
                Some(file) => self.footer().lazy_segment(id, file),
                None => self.footer().segment(id, self.source().read(self.footer().segment_range(id)?).await?),
            }
        };
        node.await.map_err(|error| error.in_file(self.name()))
    }

    pub(crate) fn key(&self, node: &LayoutKind) -> Key {
        (self.file.number, std::ptr::from_ref(node).addr())
    }

    /// Where a column of the schema is in the root layout: all of it, unless the root is a table.
    pub fn root_path(&self, path: &[usize]) -> Vec<usize> {
        let root = self.footer().dtype();
        let is_table = matches!(root.kind, vortical_dtype::Kind::Struct(_)) && !root.nullable;
        path[usize::from(!is_table)..].to_vec()
    }
}

impl OpenFile {
    /// A range that came with the footer.
    pub(crate) fn in_tail(&self, range: &std::ops::Range<u64>) -> Option<Buffer> {
        let (offset, tail) = self.footer.tail();
        let start = range.start.checked_sub(offset)? as usize;
        Some(tail.slice_with_length(start, (range.end - range.start) as usize))
    }
}
