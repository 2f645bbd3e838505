//! Read, write and query Vortex columnar files as Arrow.

mod batches;
mod dataset;
mod listing;
mod open;
mod read;
mod registry;
mod scan;
mod verify;
mod write;

pub use batches::{BatchStream, Batches};
pub use dataset::Dataset;
pub use open::OpenOptions;
pub use read::File;
pub use registry::default_registry;
pub use scan::Scan;
pub use verify::{Verified, verify};
pub use vortical_dtype::Edition;
pub use vortical_error::{Error, ErrorKind, Result};
pub use vortical_expr::{Expr, Literal, col};
pub use vortical_file::{Sink, Summary, Writer};
pub use vortical_scan::{Metrics, Split, TextForm, Zones};
pub use write::WriteOptions;
pub use {
    vortical_array as array, vortical_btrblocks as btrblocks, vortical_buffer as buffer, vortical_dtype as dtype,
    vortical_expr as expr, vortical_file as file, vortical_io as io, vortical_layout as layout,
};
