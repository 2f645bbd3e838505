//! `vortex.pco`: numbers of 16 to 64 bits, entropy-coded by [Pcodec](pco) in pages that decode independently.
//!
//! ```
//! use vortical_array::{Registry, Rows};
//! use vortical_dtype::PType;
//!
//! let squares: Vec<i64> = (0..10_000).map(|root| root * root).collect();
//! let node = vortical_pco::encode(&squares, PType::I64, None, 8, &mut Default::default())?.node(None);
//! assert!(node.buffer_bytes() < size_of_val(&*squares) / 10);
//!
//! let array = Registry::new().with(vortical_pco::ID, vortical_pco::open).open(&node, &PType::I64.into(), 10_000)?;
//! assert_eq!(*array.values::<i64>(Rows::At(&[12]))?, [144]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod decode;
mod encode;
mod native;
mod recent;

pub use decode::open;
pub use encode::{Encoded, Model, encode};

/// The array id.
pub const ID: &str = "vortex.pco";

/// The most values that the format allows in a chunk.
const CHUNK_VALUES: usize = 1 << 18;

#[derive(prost::Message)]
struct Metadata {
    #[prost(bytes, tag = "1")]
    header: Vec<u8>,
    #[prost(message, repeated, tag = "2")]
    chunks: Vec<Chunk>,
}

#[derive(prost::Message)]
struct Chunk {
    #[prost(message, repeated, tag = "1")]
    pages: Vec<Page>,
}

#[derive(prost::Message)]
struct Page {
    #[prost(uint32, tag = "1")]
    values: u32,
}
