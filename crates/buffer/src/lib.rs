//! Pooled, aligned and lazily read buffers, and row masks.
//!
//! Page faults, not arithmetic, bound a full scan. So decoders write into a [`PoolVec`], which becomes an Arrow
//! buffer without a copy and returns to the pool when Arrow drops it.
//!
//! ```
//! use vortical_buffer::{Bytes, PoolVec};
//!
//! let mut values = PoolVec::<u32>::new(3)?;
//! values.copy_from_slice(&[7, 8, 9]);
//! let bytes = Bytes::new(values.freeze(), 4);
//! assert_eq!(*bytes.typed::<u32>(1..3)?, [8, 9]);
//! # Ok::<(), vortical_error::Error>(())
//! ```
#![allow(unsafe_code)]

mod budget;
mod bytes;
mod lazy;
mod mask;
mod pool;
mod source;

pub use arrow_buffer::Buffer;
pub use budget::{charge, with_budget};
pub use bytes::Bytes;
pub use lazy::PAGE_SIZE;
pub use mask::Mask;
pub use pool::PoolVec;
pub use source::{ReadAt, ReadFuture, Source};
