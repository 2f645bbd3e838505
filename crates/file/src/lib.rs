//! The Vortex file container: footer, segments, checksums and the streaming writer.

mod checksum;
mod footer;
mod foreign;
mod metadata;
mod segment;
mod statistics;

pub use footer::Footer;
pub use metadata::Metadata;
pub use statistics::ColumnStatistics;

/// The first and last bytes of a file.
const MAGIC: &[u8; 4] = b"VTXF";
const VERSION: u16 = 1;
/// The version, the length of the postscript and the magic.
const END_BYTES: usize = 8;
