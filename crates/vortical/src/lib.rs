//! Read, write and query Vortex columnar files as Arrow.
//!
//! This crate wires the others together. Start at [`File`] or [`Dataset`] to read, and at [`WriteOptions`] to write.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, Float64Array, RecordBatch};
//! use vortical::{File, WriteOptions, col};
//!
//! let table = RecordBatch::try_from_iter([("price", Arc::new(Float64Array::from(vec![1.25, 9.5])) as ArrayRef)])?;
//! let mut bytes = Vec::new();
//! let mut writer = WriteOptions::new().to_sink(&mut bytes, table.schema())?;
//! writer.write(&table)?;
//! writer.finish()?;
//!
//! let mut dear = File::from_bytes(bytes)?.scan().filter(col("price").gt(5)).batches()?;
//! assert_eq!(dear.next().transpose()?, Some(table.slice(1, 1)));
//! # Ok::<(), vortical::Error>(())
//! ```

mod batches;
mod dataset;
mod listing;
mod open;
mod read;
mod registry;
#[cfg_attr(not(feature = "object-store"), path = "no_remote.rs")]
mod remote;
mod scan;
mod verify;
mod write;

pub use batches::{BatchStream, Batches};
pub use dataset::Dataset;
pub use open::OpenOptions;
pub use read::{File, Statistics};
pub use registry::default_registry;
pub use scan::Scan;
pub use verify::{Verified, verify};
pub use vortical_dtype::Edition;
pub use vortical_error::{Error, ErrorKind, Result};
pub use vortical_expr::{Expr, Literal, col};
pub use vortical_file::{Sink, Summary, Writer};
pub use vortical_scan::{Metrics, Split, TextForm, Zones, merge_fields};
pub use write::WriteOptions;
pub use {
    vortical_array as array, vortical_btrblocks as btrblocks, vortical_buffer as buffer, vortical_dtype as dtype,
    vortical_expr as expr, vortical_file as file, vortical_io as io, vortical_layout as layout,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reading.md")]
struct ReadingPage;
