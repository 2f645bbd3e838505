//! `vortex.zstd`: the valid values of a text or number array as Zstandard frames. Also reads `vortex.zstd_buffers`.
//!
//! ```
//! use arrow_array::cast::AsArray;
//! use arrow_schema::DataType;
//! use vortical_array::{Registry, Rows};
//! use vortical_dtype::{DType, Kind};
//!
//! let rows: Vec<_> = (0..1000).map(|page| format!("https://example.com/{page}")).collect();
//! let node = vortical_zstd::Encoder::new(3, 1 << 18)?.strings(rows.iter().map(String::as_bytes), None)?;
//! assert!(node.buffer_bytes() < 2000);
//!
//! let registry = Registry::new().with(vortical_zstd::ID, vortical_zstd::open);
//! let array = registry.open(&node, &DType::new(Kind::Utf8, false), 1000)?;
//! assert_eq!(array.read(Rows::At(&[42]), &DataType::Utf8)?.as_string::<i32>().value(0), "https://example.com/42");
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod buffers;
mod decode;
mod encode;
mod frame;

pub use buffers::{BUFFERS_ID, open_buffers};
pub use decode::open;
pub use encode::Encoder;

/// The array id.
pub const ID: &str = "vortex.zstd";

/// The bytes of the length before each string.
const PREFIX: usize = size_of::<u32>();

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    dictionary_size: u32,
    #[prost(message, repeated, tag = "2")]
    frames: Vec<Frame>,
}

#[derive(prost::Message)]
struct Frame {
    /// When decompressed.
    #[prost(uint64, tag = "1")]
    size: u64,
    /// Left out by Vortex 0.40 and 0.41.
    #[prost(uint64, tag = "2")]
    values: u64,
}
