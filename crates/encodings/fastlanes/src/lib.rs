//! The FastLanes encodings of Vortex: [bit-packing](bitpacked), [frame of reference](frame), [delta] and
//! [run-length](rle).
//!
//! ```
//! use vortical_array::{Registry, Rows};
//! use vortical_dtype::{PType, Scalar};
//! use vortical_fastlanes::{bitpacked, frame};
//!
//! let years: Vec<u32> = (0..5000).map(|row| 2000 + row % 30).collect();
//! let packed = bitpacked::encode(&years, 2000, 5, None);
//! assert!(packed.positions.is_empty());
//! let node = frame::node(&Scalar::UInt(2000), PType::U32, bitpacked::node(packed.bytes, 5, None, None));
//!
//! let registry = Registry::new().with(bitpacked::ID, bitpacked::open).with(frame::ID, frame::open);
//! let array = registry.open(&node, &PType::U32.into(), years.len())?;
//! assert_eq!(*array.values::<u32>(Rows::At(&[7, 4999]))?, [2007, 2019]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

pub mod bitpacked;
mod block;
pub mod delta;
pub mod frame;
mod packing;
pub mod rle;

pub use block::{BLOCK, Word};
