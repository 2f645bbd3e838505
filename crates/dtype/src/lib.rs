//! Vortex logical types and scalars, and their mapping to Arrow.
//!
//! ```
//! use arrow_schema::{DataType, Field};
//! use vortical_dtype::{DType, Edition, Scalar};
//!
//! let dtype = DType::from_arrow(&Field::new("city", DataType::LargeUtf8, true), Edition::default())?;
//! assert_eq!(dtype.to_string(), "utf8?");
//! assert_eq!(dtype.to_arrow(), DataType::Utf8View);
//!
//! let oslo = Scalar::Bytes(b"Oslo".to_vec());
//! assert_eq!(Scalar::decode(&oslo.encode(&dtype), &dtype)?, oslo);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod arrow;
mod dtype;
mod edition;
mod extension;
mod flatbuffer;
mod protobuf;
mod ptype;
mod scalar;
mod scalar_arrow;
mod schema;

pub use dtype::{DType, Kind, MapType, StructField};
pub use edition::Edition;
pub use extension::Extension;
pub use ptype::PType;
pub use scalar::Scalar;
