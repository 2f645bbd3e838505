//! The Vortex file container: footer, segments, checksums and the streaming writer.
//!
//! This crate does no IO and chooses no encoding. A [`Writer`] is handed a [`Sink`] and a
//! [`Compressor`](vortical_array::Compressor); a [`Footer`] is read from a [`Source`](vortical_buffer::Source) and
//! turns the bytes of a segment into an array tree.
//!
//! ```
//! use vortical_buffer::Source;
//! use vortical_error::Result;
//! use vortical_file::Footer;
//!
//! /// The encodings in each segment of a file.
//! async fn encodings(file: &dyn Source) -> Result<Vec<String>> {
//!     let footer = Footer::read(file, 1 << 16).await?;
//!     let mut trees = Vec::new();
//!     for id in 0..footer.segment_count() as u32 {
//!         let bytes = file.read(footer.segment_range(id)?).await?;
//!         trees.push(footer.segment(id, bytes)?.to_string());
//!     }
//!     Ok(trees)
//! }
//!
//! let parquet = vortical_buffer::Buffer::from(b"PAR1 and so on");
//! let error = futures::executor::block_on(encodings(&parquet)).unwrap_err();
//! assert!(error.message().starts_with("this is a Parquet file"));
//! ```

mod checksum;
mod footer;
mod foreign;
mod metadata;
mod segment;
mod statistics;
mod write;

pub use footer::Footer;
pub use metadata::Metadata;
pub use statistics::ColumnStatistics;
pub use write::{Sink, Summary, Writer, WriterOptions};

/// The first and last bytes of a file.
const MAGIC: &[u8; 4] = b"VTXF";
const VERSION: u16 = 1;
/// The version, the length of the postscript and the magic.
const END_BYTES: usize = 8;
