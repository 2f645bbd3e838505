//! `vortex.variant` and `vortex.parquet.variant`, read as a struct of `metadata` and `value`.

use vortical_dtype::{DType, Kind};
use vortical_error::{Result, unsupported};

use super::structs;
use crate::{Array, Node, NodeReader, Validity};

/// The id of the outer array.
pub const ID: &str = "vortex.variant";
/// The id of the array that holds the columns of a Parquet variant.
pub const PARQUET_ID: &str = "vortex.parquet.variant";

#[derive(prost::Message)]
struct Metadata {
    #[prost(bytes, optional, tag = "1")]
    shredded: Option<Vec<u8>>,
}

#[derive(prost::Message)]
struct ParquetMetadata {
    #[prost(bool, tag = "1")]
    has_value: bool,
    #[prost(bytes, optional, tag = "2")]
    typed_value: Option<Vec<u8>>,
    #[prost(bool, tag = "3")]
    value_nullable: bool,
}

/// A node of unshredded variants, from two binary arrays.
pub fn node(metadata: Node, value: Node, value_nullable: bool, validity: Option<Node>) -> Node {
    let parquet =
        Node::new(PARQUET_ID).with_metadata(&ParquetMetadata { has_value: true, typed_value: None, value_nullable });
    Node::new(ID).with_children([parquet.with_children(validity).with_children([metadata, value])])
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    match node.metadata::<Metadata>()?.shredded {
        None => node.child(0, node.dtype, node.len),
        Some(_) => Err(unsupported!("a shredded {ID} cannot be read")),
    }
}

pub(super) fn open_parquet(node: NodeReader) -> Result<Array> {
    let metadata: ParquetMetadata = node.metadata()?;
    if node.dtype.storage().kind != Kind::Variant {
        return Err(node.wrong_dtype());
    }
    if metadata.typed_value.is_some() || !metadata.has_value {
        return Err(unsupported!("a shredded {PARQUET_ID} cannot be read"));
    }
    let first = usize::from(node.node.children.len() > 2);
    let validity = if first == 1 { node.validity(0)? } else { Validity::default() };
    let binary = |index, nullable| node.child(index, &DType::new(Kind::Binary, nullable), node.len);
    let fields = vec![binary(first, false)?, binary(first + 1, metadata.value_nullable)?];
    Ok(structs::array(node.dtype.clone(), node.len, fields, validity))
}
