//! Vortex array trees, the decoder and compressor interfaces, and the plain encodings.
//!
//! A [`Node`] is an array as it is stored. A [`Registry`] opens it as an [`Array`], which decodes any of its rows
//! to Arrow and evaluates a [`Test`] on them. An encoding is one function from a [`NodeReader`] to an [`Array`].
//!
//! ```
//! use vortical_array::{Registry, Rows, plain};
//! use vortical_dtype::PType;
//!
//! let node = plain::primitive::node(vec![10i32, 20, 30], None);
//! let array = Registry::new().open(&node, &PType::I32.into(), 3)?;
//! assert_eq!(*array.values::<i32>(Rows::At(&[0, 2]))?, [10, 30]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod array;
mod assemble;
mod cached;
pub mod check;
mod compressor;
mod dense;
mod filter;
mod gather;
mod native;
mod node;
pub mod patches;
pub mod plain;
mod registry;
mod rows;
mod scaling;
mod select;
pub mod text;
pub mod tokens;
mod validity;

pub use array::{Array, Decoder};
pub use assemble::{concat, value_type};
pub use cached::Cached;
pub use compressor::{ColumnCompressor, Compressed, Compressor, Dictionary, ZONE_ROWS};
pub use dense::Dense;
pub use filter::{Bounds, Key, Like, RangeSet, Test, float_key, retain_values};
pub use gather::{gather, gather_bits, gather_values, take_rows};
pub use native::{Integer, integer_range, value_width};
pub use node::{Child, Node};
pub use registry::{NodeReader, Open, Registry};
pub use rows::{BLOCK_ROWS, Rows, count_below};
pub use scaling::{ROUNDER, Scaling};
pub use select::Selected;
pub use validity::Validity;

#[doc(hidden)]
pub use vortical_dtype::PType;
