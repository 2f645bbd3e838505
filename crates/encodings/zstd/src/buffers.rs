//! `vortex.zstd_buffers`: a node of any encoding whose buffers are each one frame.

use vortical_array::{Array, Node, NodeReader};
use vortical_buffer::Bytes;
use vortical_error::Result;

use crate::frame::{Compressed, decompressor};

/// The id of the array that wraps another and compresses its buffers.
pub const BUFFERS_ID: &str = "vortex.zstd_buffers";

/// The fields left out repeat what the inner encoding knows by itself.
#[derive(prost::Message)]
struct Metadata {
    #[prost(string, tag = "1")]
    inner_id: String,
    #[prost(bytes, tag = "2")]
    inner_metadata: Vec<u8>,
    #[prost(uint64, repeated, tag = "3")]
    sizes: Vec<u64>,
    #[prost(uint32, repeated, tag = "4")]
    alignments: Vec<u32>,
    #[prost(uint32, optional, tag = "7")]
    inner_children: Option<u32>,
}

/// Opens a [`BUFFERS_ID`] node, which decompresses all its buffers.
pub fn open_buffers(node: NodeReader) -> Result<Array> {
    let metadata: Metadata = node.metadata()?;
    let (buffers, children) = (&node.node.buffers, &node.node.children);
    let children = metadata.inner_children.map_or(Some(&children[..]), |count| children.get(..count as usize));
    let described = metadata.sizes.len() == buffers.len() && metadata.alignments.len() == buffers.len();
    let children = children.filter(|_| described).ok_or_else(|| node.corrupt("its metadata describes another node"))?;
    let mut decompressor = decompressor(&[])?;
    let buffers = buffers.iter().zip(metadata.sizes).zip(metadata.alignments).map(|((frame, size), alignment)| {
        Ok(Bytes::new(Compressed::new(frame, size)?.decompress(&mut decompressor, 0)?.freeze(), alignment as usize))
    });
    let inner = Node {
        id: metadata.inner_id.into(),
        metadata: metadata.inner_metadata,
        buffers: buffers.collect::<Result<_>>()?,
        children: children.to_vec(),
    };
    // Opening it as a child counts towards the limit on stacked encodings.
    let (parent, mut reader) = (Node::new(BUFFERS_ID).with_children([inner]), node);
    reader.node = &parent;
    reader.child(0, node.dtype, node.len)
}
