//! Many files as one table.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use vortical_error::Result;
use vortical_scan::Table;

use crate::{File, OpenOptions, Scan};

/// Files that read as one table. Their schemas are merged by name, and `key=value` directories become columns.
#[derive(Clone)]
pub struct Dataset {
    table: Arc<Table>,
}

impl Dataset {
    /// Opens files, directories and glob patterns with the default [`OpenOptions`].
    pub fn open(locations: &[impl AsRef<Path>]) -> Result<Self> {
        OpenOptions::new().open_dataset(locations)
    }

    pub(crate) fn new(table: Table) -> Self {
        Self { table: Arc::new(table) }
    }

    /// The columns of all files, then the partition keys.
    pub fn schema(&self) -> SchemaRef {
        self.table.schema().clone()
    }

    /// The rows of all files.
    pub fn row_count(&self) -> u64 {
        self.table.rows()
    }

    /// The files, in row order. There is at least one.
    pub fn files(&self) -> Vec<File> {
        self.table.parts().iter().map(|part| File::new(part.reader.clone())).collect()
    }

    /// Starts a query.
    pub fn scan(&self) -> Scan {
        Scan::new(self.table.clone())
    }
}

impl From<File> for Dataset {
    fn from(file: File) -> Self {
        Self { table: file.table }
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.files()).finish()
    }
}
