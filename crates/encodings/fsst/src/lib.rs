//! `vortex.fsst`: text as one-byte codes into a table of at most 255 symbols of up to eight bytes.
//!
//! ```
//! use arrow_array::cast::AsArray;
//! use arrow_schema::DataType;
//! use vortical_array::tokens::StringsBuf;
//! use vortical_array::{Child, Registry, Rows, plain::primitive};
//! use vortical_dtype::{DType, Kind, PType};
//! use vortical_fsst::{Form, Table};
//!
//! let rows: StringsBuf = (0..1000).map(|page| format!("https://example.com/{page}")).collect();
//! let rows = rows.as_strings();
//! let table = Table::train(rows, 16_384);
//! let encoded = table.encode(rows);
//! assert!(encoded.codes.len() < rows.text().len() / 3);
//!
//! let child = |values: Vec<u32>| Child { node: primitive::node(values, None), ptype: PType::U32 };
//! let node = table.node(encoded.codes, child(encoded.offsets), child(rows.lengths()), None, Form::Current);
//! let registry = Registry::new().with(vortical_fsst::ID, vortical_fsst::open);
//! let array = registry.open(&node, &DType::new(Kind::Utf8, false), 1000)?;
//! assert_eq!(array.read(Rows::At(&[42]), &DataType::Utf8)?.as_string::<i32>().value(0), "https://example.com/42");
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod decode;
mod encode;
mod parse;
mod train;

pub use decode::open;
pub use encode::{Encoded, Form, Table};

/// The array id.
pub const ID: &str = "vortex.fsst";

/// The code that says the next byte stands for itself.
const ESCAPE: u8 = 255;
const MAX_SYMBOL_SIZE: usize = 8;

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    lengths_ptype: i32,
    #[prost(int32, tag = "2")]
    offsets_ptype: i32,
}
