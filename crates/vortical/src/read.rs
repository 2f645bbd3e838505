//! One open file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::SchemaRef;
use vortical_array::Node;
use vortical_buffer::Buffer;
use vortical_dtype::Scalar;
use vortical_error::Result;
use vortical_file::{Footer, Metadata};
use vortical_scan::{Reader, Table, Zones};

use crate::{OpenOptions, Scan};

/// An open Vortex file. Clones are cheap, and any number of threads may scan it at once.
#[derive(Clone)]
pub struct File {
    pub(crate) table: Arc<Table>,
}

/// Exact figures for one column. Whatever is `None` takes a scan to find.
#[derive(Clone, Debug)]
pub struct Statistics {
    /// The least value that is neither null nor NaN, as an array of one row.
    pub min: Option<ArrayRef>,
    /// The greatest such value.
    pub max: Option<ArrayRef>,
    /// The number of nulls.
    pub null_count: Option<u64>,
}

impl File {
    /// Opens a file with the default [`OpenOptions`], reading only its footer.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(location)
    }

    /// Opens a file that is in memory.
    pub fn from_bytes(bytes: impl Into<Buffer>) -> Result<Self> {
        OpenOptions::new().open_bytes(bytes)
    }

    pub(crate) fn new(reader: Reader) -> Self {
        Self { table: Arc::new(reader.into()) }
    }

    /// The layer below, for async access to segments and zone maps.
    pub fn reader(&self) -> &Reader {
        &self.table.parts()[0].reader
    }

    /// The path or URL.
    pub fn name(&self) -> &str {
        self.reader().name()
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.reader().source().size()
    }

    /// The Arrow schema: exactly as written, if Vortical wrote the file.
    pub fn schema(&self) -> SchemaRef {
        self.table.schema().clone()
    }

    /// The number of rows.
    pub fn row_count(&self) -> u64 {
        self.table.rows()
    }

    /// The key-value pairs that the writer stored.
    pub fn metadata(&self) -> &Metadata {
        self.footer().metadata()
    }

    /// The layout, segments and statistics.
    pub fn footer(&self) -> &Footer {
        self.reader().footer()
    }

    /// What the footer states exactly about a column, at no cost in reads. [`footer`](Self::footer) also has bounds
    /// that are not exact.
    pub fn statistics(&self, column: usize) -> Result<Statistics> {
        let (stated, root) =
            (self.footer().statistics(column).map_err(|error| error.in_file(self.name()))?, self.footer().dtype());
        let wanted = self.table.schema().field(column).data_type();
        let exact = |bound: Option<(Scalar, bool)>| {
            let value = bound
                .filter(|(_, exact)| *exact)?
                .0
                .to_array(root.fields().map_or(root, |fields| &fields[column].dtype))
                .ok()?;
            // Durations and the like are stored as something else, and their statistics with them.
            let same = value.data_type() == wanted || (value.data_type().is_string() && wanted.is_string());
            arrow_cast::cast(&value, wanted).ok().filter(|_| same)
        };
        Ok(Statistics { min: exact(stated.min), max: exact(stated.max), null_count: stated.null_count })
    }

    /// The tree of encodings in a segment.
    pub fn segment_node(&self, id: u32) -> Result<Node> {
        vortical_io::block_on(self.reader().segment(id))
    }

    /// The zone maps of a column, in row order. Most columns have one; small ones have none.
    pub fn zones(&self, column: usize) -> Result<Vec<Zones>> {
        vortical_io::block_on(self.reader().zones(column))
    }

    /// Starts a query.
    pub fn scan(&self) -> Scan {
        Scan::new(self.table.clone())
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").field("name", &self.name()).field("rows", &self.row_count()).finish()
    }
}
