//! `vortex.ext`: an extension dtype over its storage.

use vortical_dtype::Kind;
use vortical_error::Result;

use crate::{Array, Node, NodeReader};

/// The array id.
pub const ID: &str = "vortex.ext";

/// A node over an array of the storage dtype.
pub fn node(storage: Node) -> Node {
    Node::new(ID).with_children([storage])
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let Kind::Extension(extension) = &node.dtype.kind else { return Err(node.wrong_dtype()) };
    Ok(node.child(0, &extension.storage, node.len)?.with_dtype(node.dtype.clone()))
}
