//! `vortex.variant` and `vortex.parquet.variant`, read as a struct of `metadata` and `value`.

mod binary;
mod shredded;

use vortical_dtype::{DType, Kind, Scalar};
use vortical_error::Result;

use self::shredded::Shredded;
use super::{constant, structs};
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

/// `core`, completed by the last child if there is a protobuf dtype for one.
fn with_typed_part(node: &NodeReader, core: Array, dtype: Option<Vec<u8>>, grouped: bool) -> Result<Array> {
    let Some(dtype) = dtype else { return Ok(core) };
    let typed = node.child(node.node.children.len() - 1, &DType::from_protobuf(&dtype)?, node.len)?;
    node.finish(Shredded { core, typed, grouped })
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    if node.dtype.kind != Kind::Variant {
        return Err(node.wrong_dtype());
    }
    with_typed_part(&node, node.child(0, node.dtype, node.len)?, node.metadata::<Metadata>()?.shredded, false)
}

pub(super) fn open_parquet(node: NodeReader) -> Result<Array> {
    let ParquetMetadata { has_value, typed_value, value_nullable } = node.metadata()?;
    if node.dtype.kind != Kind::Variant {
        return Err(node.wrong_dtype());
    }
    let first = usize::from(node.node.children.len() > 1 + usize::from(has_value) + usize::from(typed_value.is_some()));
    let validity = if first == 1 { node.validity(0)? } else { Validity::default() };
    let binary = |nullable| DType::new(Kind::Binary, nullable);
    let value = match has_value {
        true => node.child(first + 1, &binary(value_nullable), node.len)?,
        false => constant::array(Scalar::Null, &binary(true), node.len)?,
    };
    let parts = vec![node.child(first, &binary(false), node.len)?, value];
    with_typed_part(&node, structs::array(node.dtype.clone(), node.len, parts, validity), typed_value, true)
}
