//! Chooses a cascade of Vortex encodings for Arrow data.
//!
//! All compression policy is here, and nothing that a reader needs. [`BtrBlocks`] is the [`Compressor`] that a file
//! writer is handed, and it also compresses single arrays:
//!
//! ```
//! use arrow_array::Float64Array;
//! use vortical_btrblocks::BtrBlocks;
//! use vortical_dtype::PType;
//!
//! let prices = Float64Array::from_iter_values((0..4096).map(|row| (40_000 + row * row % 4093) as f64 / 100.0));
//! let node = BtrBlocks::default().compress(&prices, &PType::F64.into())?;
//! assert_eq!(node.to_string(), "alp(for(bitpacked))");
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod boolean;
mod cascade;
mod column;
mod context;
mod decimal;
mod dictionary;
mod integer;
mod long_values;
mod nested;
mod number;
mod price;
mod text;
mod timestamp;
mod word;

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::Array;
use vortical_array::{ColumnCompressor, Compressor, Node};
use vortical_dtype::{DType, Edition};
use vortical_error::{Result, invalid};

use crate::cascade::Plan;
use crate::column::Column;
use crate::context::Context;
pub use crate::context::Scheme;

/// A compressor that picks a scheme for each array from statistics and samples, then does the same for its children.
#[derive(Clone, Debug)]
pub struct BtrBlocks {
    edition: Edition,
    depth: usize,
    compact: bool,
    compact_columns: BTreeSet<String>,
    candidates: BTreeMap<String, Vec<Scheme>>,
}

impl Default for BtrBlocks {
    fn default() -> Self {
        Self::new(Edition::default())
    }
}

impl BtrBlocks {
    /// The levels of schemes in a cascade, unless [`Self::cascade_depth`] says otherwise.
    pub const DEFAULT_DEPTH: usize = 3;

    /// The default preset, limited to what the first reader of `edition` knows.
    pub fn new(edition: Edition) -> Self {
        let (compact_columns, candidates) = Default::default();
        Self { edition, depth: Self::DEFAULT_DEPTH, compact: false, compact_columns, candidates }
    }

    /// Adds pco and zstd to the competition, which makes files smaller and slower.
    pub fn compact(mut self, compact: bool) -> Self {
        self.compact = compact;
        self
    }

    /// Adds pco and zstd for one column.
    pub fn compact_column(mut self, column: impl Into<String>) -> Self {
        self.compact_columns.insert(column.into());
        self
    }

    /// Limits how many schemes are stacked; 0 is no compression. Bit-packing counts as one level together with its
    /// frame of reference, patches and pieces.
    pub fn cascade_depth(mut self, depth: usize) -> Self {
        // Nothing gains from more, and trials multiply with each level.
        self.depth = depth.min(6);
        self
    }

    /// Limits a column to the [schemes](Scheme) of these names, pco and zstd included if they are named. Fails on a
    /// name that is unknown or not in the edition.
    pub fn candidates(
        mut self,
        column: impl Into<String>,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let column = column.into();
        let scheme = |name: &str| match name.trim().parse::<Scheme>()? {
            scheme if self.edition.allows(scheme.id()) => Ok(scheme),
            scheme => Err(invalid!("encoding {scheme} cannot be written in edition {}", self.edition)),
        };
        let schemes: Result<_> = names.into_iter().map(|name| scheme(name.as_ref())).collect();
        let schemes = schemes.map_err(|error| error.in_column(&column))?;
        self.candidates.insert(column, schemes);
        Ok(self)
    }

    /// Compresses one array, of any Arrow type that holds values of `dtype`.
    pub fn compress(&self, array: &dyn Array, dtype: &DType) -> Result<Node> {
        cascade::compress(array, dtype, &mut Plan::default(), self.preset(self.compact))
    }

    fn preset(&self, compact: bool) -> Context {
        let schemes = Scheme::all().filter(|scheme| compact || !matches!(scheme, Scheme::Pco | Scheme::Zstd));
        Context::new(self.edition, schemes, self.depth)
    }
}

impl Compressor for BtrBlocks {
    fn check_columns(&self, names: &[&str]) -> Result<()> {
        match self.compact_columns.iter().chain(self.candidates.keys()).find(|name| !names.contains(&name.as_str())) {
            Some(name) => Err(invalid!("the write options name a column {name:?}, which the table does not have")),
            None => Ok(()),
        }
    }

    fn column(&self, name: &str, dtype: &DType, shared_dictionary: bool) -> Result<Box<dyn ColumnCompressor>> {
        let cx = match self.candidates.get(name) {
            Some(schemes) => Context::new(self.edition, schemes.iter().copied(), self.depth),
            None => self.preset(self.compact || self.compact_columns.contains(name)),
        };
        Ok(Box::new(Column::new(dtype, shared_dictionary, cx)))
    }
}
