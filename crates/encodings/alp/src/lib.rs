//! The lossless floating-point encodings of Vortex: ALP, for floats that began as decimals, and [ALP-RD](rd), for
//! the rest.
//!
//! ```
//! use vortical_array::{Registry, plain};
//! use vortical_dtype::PType;
//!
//! let prices = [19.99, 5.25, 1200.0];
//! let exponents = vortical_alp::exponents(&prices);
//! let encoded = vortical_alp::encode(&prices, exponents, None);
//! assert_eq!(encoded.integers, [1999i64, 525, 120_000]);
//! assert!(encoded.positions.is_empty());
//!
//! let node = vortical_alp::node(exponents, plain::primitive::node(encoded.integers, None), None);
//! let array = Registry::new().with(vortical_alp::ID, vortical_alp::open).open(&node, &PType::F64.into(), 3)?;
//! assert_eq!(*array.values::<f64>(array.all())?, prices);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod decode;
mod encode;
mod float;
pub mod rd;

pub use decode::open;
pub use encode::{Encoded, encode, estimate_bits, exponents, node};
pub use float::{Exponents, Float};

/// The array id of ALP.
pub const ID: &str = "vortex.alp";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    e: u32,
    #[prost(uint32, tag = "2")]
    f: u32,
    #[prost(message, optional, tag = "3")]
    patches: Option<vortical_array::patches::Metadata>,
}
