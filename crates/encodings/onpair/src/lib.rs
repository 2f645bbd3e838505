//! `vortex.onpair`: text as integer codes into a dictionary of thousands of tokens of up to 16 bytes.
//!
//! ```
//! use arrow_array::cast::AsArray;
//! use arrow_schema::DataType;
//! use vortical_array::tokens::StringsBuf;
//! use vortical_array::{Child, Integer, Registry, Rows, plain::primitive};
//! use vortical_dtype::{DType, Kind};
//! use vortical_onpair::{Children, Dictionary, Effort};
//!
//! fn child<T: Integer>(values: &[T]) -> Child {
//!     Child { node: primitive::node(values.to_vec(), None), ptype: T::PTYPE }
//! }
//!
//! let rows: StringsBuf = (0..1000).map(|page| format!("https://example.com/{page}")).collect();
//! let rows = rows.as_strings();
//! let encoded = Dictionary::train(rows, Effort::Quick).encode(rows);
//! assert!(encoded.codes.len() < rows.text().len() / 5);
//!
//! let children = Children {
//!     token_offsets: child(&encoded.token_offsets),
//!     codes: child(&encoded.codes),
//!     offsets: child(&encoded.offsets),
//!     lengths: child(&rows.lengths()),
//!     validity: None,
//! };
//! let registry = Registry::new().with(vortical_onpair::ID, vortical_onpair::open);
//! let array = registry.open(&encoded.node(children), &DType::new(Kind::Utf8, false), 1000)?;
//! assert_eq!(array.read(Rows::At(&[42]), &DataType::Utf8)?.as_string::<i32>().value(0), "https://example.com/42");
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod decode;
mod encode;
mod parse;
mod train;

pub use decode::open;
pub use encode::{Children, Dictionary, Encoded};
pub use train::Effort;

/// The array id.
pub const ID: &str = "vortex.onpair";

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    lengths_ptype: i32,
    #[prost(uint64, tag = "3")]
    tokens: u64,
    #[prost(uint64, tag = "4")]
    codes: u64,
    #[prost(int32, tag = "5")]
    token_offsets_ptype: i32,
    #[prost(int32, tag = "6")]
    codes_ptype: i32,
    #[prost(int32, tag = "7")]
    offsets_ptype: i32,
}
