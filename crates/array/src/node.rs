//! An array tree as it is stored.

use std::borrow::Cow;
use std::fmt;

use vortical_buffer::Bytes;
use vortical_dtype::PType;

/// One node of an array tree. It holds neither dtype nor length: its parent supplies both.
#[derive(Clone, Debug)]
pub struct Node {
    /// The encoding, such as `vortex.primitive`.
    pub id: Cow<'static, str>,
    /// Defined by the encoding; usually a protobuf message.
    pub metadata: Vec<u8>,
    /// The node's own buffers.
    pub buffers: Vec<Bytes>,
    /// The arrays it is built from.
    pub children: Vec<Node>,
}

/// An integer child, whose type its parent must record.
#[derive(Clone, Debug)]
pub struct Child {
    /// The child.
    pub node: Node,
    /// Its type.
    pub ptype: PType,
}

impl Node {
    /// A node with nothing in it.
    pub fn new(id: &'static str) -> Self {
        Self { id: id.into(), metadata: Vec::new(), buffers: Vec::new(), children: Vec::new() }
    }

    /// Sets the metadata to a protobuf message.
    pub fn with_metadata(mut self, message: &impl prost::Message) -> Self {
        self.metadata = message.encode_to_vec();
        self
    }

    /// Appends a buffer.
    pub fn with_buffer(mut self, buffer: Bytes) -> Self {
        self.buffers.push(buffer);
        self
    }

    /// Appends children; an `Option` appends an optional one.
    pub fn with_children(mut self, children: impl IntoIterator<Item = Node>) -> Self {
        self.children.extend(children);
        self
    }

    /// The bytes in the buffers of the whole tree.
    pub fn buffer_bytes(&self) -> usize {
        self.buffers.iter().map(Bytes::len).chain(self.children.iter().map(Self::buffer_bytes)).sum()
    }
}

/// The tree of ids without their prefixes, such as `alp(for(bitpacked), primitive, primitive)`.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id.split_once('.').map_or(&*self.id, |(_, name)| name).escape_debug())?;
        for (index, child) in self.children.iter().enumerate() {
            write!(f, "{}{child}", if index == 0 { "(" } else { ", " })?;
        }
        if self.children.is_empty() { Ok(()) } else { f.write_str(")") }
    }
}
