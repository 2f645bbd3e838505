//! What a file writer needs of a compressor.

use arrow_array::ArrayRef;
use vortical_dtype::{DType, PType};
use vortical_error::Result;

use crate::Node;

/// The rows that one entry of a zone map describes.
pub const ZONE_ROWS: usize = 8192;

/// Turns columns of Arrow data into array trees.
pub trait Compressor: Send + Sync {
    /// Fails if the options name a column that is not among these top-level columns.
    fn check_columns(&self, _names: &[&str]) -> Result<()> {
        Ok(())
    }

    /// The state for one array of `dtype` within the top-level column `name`. Unless `shared_dictionary` is true, it
    /// never returns [coded](Compressed::coded) chunks.
    fn column(&self, name: &str, dtype: &DType, shared_dictionary: bool) -> Result<Box<dyn ColumnCompressor>>;
}

/// Compresses the chunks of one column, in order.
pub trait ColumnCompressor: Send {
    /// Compresses the next group of chunks, each of any Arrow type that holds the dtype. It may use the current rayon
    /// pool, but its result depends only on the groups so far.
    fn compress(&mut self, chunks: &[ArrayRef]) -> Result<Vec<Compressed>>;

    /// The dictionary of the coded chunks at the end of the column, if there are any.
    fn finish(&mut self) -> Result<Option<Dictionary>> {
        Ok(None)
    }
}

/// One compressed chunk.
#[derive(Clone, Debug)]
pub struct Compressed {
    /// Its values, or its codes.
    pub node: Node,
    /// Whether `node` holds non-nullable codes into the next dictionary to be returned.
    pub coded: bool,
    /// The dictionary of the coded chunks before this one, if it is now complete.
    pub closed: Option<Dictionary>,
    /// For each row, a number that only equal values share, if the compressor has found such numbers anyway. They
    /// spare the writer comparing every string for its statistics.
    pub classes: Option<Vec<u16>>,
}

impl From<Node> for Compressed {
    fn from(node: Node) -> Self {
        Self { node, coded: false, closed: None, classes: None }
    }
}

/// The values that a run of coded chunks refers to.
#[derive(Clone, Debug)]
pub struct Dictionary {
    /// An array of the column's dtype. Null is a value like any other.
    pub node: Node,
    /// Its length.
    pub len: usize,
    /// The type of the codes.
    pub codes: PType,
}
