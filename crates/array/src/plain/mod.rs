//! The encodings that store values as they are, or give them structure.
//!
//! Each module has the encoding's `ID` and, if we write it, a `node` function that assembles it from its children.

pub mod boolean;
pub mod chunked;
pub mod constant;
pub mod decimal;
pub mod extension;
pub mod fixed_size_list;
pub mod list;
pub mod masked;
pub mod primitive;
pub mod structs;
pub mod varbin;
pub mod varbinview;
pub mod variant;
mod widen;

pub(crate) const ENCODINGS: &[(&str, crate::Open)] = &[
    (primitive::ID, primitive::open),
    (constant::ID, constant::open),
    (boolean::ID, boolean::open),
    (chunked::ID, chunked::open),
    (structs::ID, structs::open),
    (extension::ID, extension::open),
    (masked::ID, masked::open),
    (decimal::ID, decimal::open),
    (varbin::ID, varbin::open),
    (varbinview::ID, varbinview::open),
    (list::ID, list::open),
    (list::VIEW_ID, list::open_view),
    (list::MAP_ID, list::open_map),
    (fixed_size_list::ID, fixed_size_list::open),
    (constant::NULL_ID, constant::open_null),
    (variant::ID, variant::open),
    (variant::PARQUET_ID, variant::open_parquet),
    (widen::ID, widen::open),
];
