//! From a stored node to the decoder of its encoding.

use vortical_buffer::Bytes;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::{Error, Result, corrupt, ensure, unsupported};

use crate::{Array, Decoder, Node, Validity, plain};

/// The most encodings that may be stacked on one leaf column. Writers stack fewer than ten.
const MAX_CASCADE: usize = 20;

/// An encoding: validates a node and returns its decoder. It should read no buffer yet.
pub type Open = fn(NodeReader<'_>) -> Result<Array>;

/// The encodings that a reader knows.
#[derive(Clone, Debug)]
pub struct Registry {
    encodings: Vec<(&'static str, Open)>,
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// The [plain] encodings only.
    pub fn new() -> Self {
        Self { encodings: plain::ENCODINGS.to_vec() }
    }

    /// Adds an encoding, or replaces the one with the same id.
    pub fn with(mut self, id: &'static str, open: Open) -> Self {
        self.encodings.insert(0, (id, open));
        self
    }

    /// The ids of the encodings.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.encodings.iter().map(|(id, _)| *id)
    }

    /// Validates a tree that holds `len` rows of `dtype`.
    pub fn open(&self, node: &Node, dtype: &DType, len: usize) -> Result<Array> {
        NodeReader { registry: self, node, dtype, len, cascade: 0 }.open()
    }
}

/// A node being opened, with what its parent says about it.
#[derive(Clone, Copy)]
pub struct NodeReader<'a> {
    /// The node.
    pub node: &'a Node,
    /// Its dtype.
    pub dtype: &'a DType,
    /// Its number of rows. At most `isize::MAX / 64`, so a row count times a value's width cannot overflow.
    pub len: usize,
    registry: &'a Registry,
    cascade: usize,
}

impl<'a> NodeReader<'a> {
    fn open(self) -> Result<Array> {
        ensure!(self.len <= Array::MAX_LEN, "{:?} claims {} rows", self.node.id, self.len);
        if self.cascade > MAX_CASCADE {
            return Err(unsupported!("more than {MAX_CASCADE} encodings are stacked"));
        }
        let known = self.registry.encodings.iter().find(|(id, _)| *id == self.node.id);
        known.ok_or_else(|| unsupported!("unknown encoding {:?}", self.node.id))?.1(self).map(Array::complete)
    }

    /// An error about this node.
    pub fn corrupt(&self, cause: impl std::fmt::Display) -> Error {
        corrupt!("{} array: {cause}", self.node.id)
    }

    /// The error for a dtype that the encoding does not take.
    pub fn wrong_dtype(&self) -> Error {
        self.corrupt(format_args!("cannot hold {}", self.dtype))
    }

    /// The node's primitive type, if it has one that `accept` takes.
    pub fn ptype(&self, accept: impl FnOnce(PType) -> bool) -> Result<PType> {
        self.dtype.ptype().filter(|&ptype| accept(ptype)).ok_or_else(|| self.wrong_dtype())
    }

    /// The metadata as a protobuf message.
    pub fn metadata<M: prost::Message + Default>(&self) -> Result<M> {
        M::decode(&*self.node.metadata).map_err(|error| self.corrupt(error))
    }

    /// One of the node's buffers.
    pub fn buffer(&self, index: usize) -> Result<&'a Bytes> {
        self.node.buffers.get(index).ok_or_else(|| self.corrupt(format_args!("buffer {index} is missing")))
    }

    /// A buffer that must hold exactly `count` items of `size` bytes.
    pub fn sized_buffer(&self, index: usize, count: usize, size: usize) -> Result<Bytes> {
        let buffer = self.buffer(index)?;
        if count.checked_mul(size) != Some(buffer.len()) {
            return Err(self.corrupt(format_args!("{} bytes are not {count} items of {size}", buffer.len())));
        }
        Ok(buffer.clone())
    }

    /// Opens a child.
    pub fn child(&self, index: usize, dtype: &DType, len: usize) -> Result<Array> {
        let missing = || self.corrupt(format_args!("child {index} is missing"));
        let node = self.node.children.get(index).ok_or_else(missing)?;
        let descends = match &self.dtype.storage().kind {
            Kind::Struct(_) | Kind::List(_) | Kind::FixedSizeList(..) => dtype.kind != self.dtype.kind,
            _ => false,
        };
        let cascade = if descends { 0 } else { self.cascade + 1 };
        NodeReader { registry: self.registry, node, dtype, len, cascade }.open()
    }

    /// Opens a non-nullable integer child, given the wire value of its type.
    pub fn integer_child(&self, index: usize, ptype: i32, len: usize) -> Result<Array> {
        self.child(index, &self.integer_type(ptype)?.into(), len)
    }

    /// The integer type with a given wire value.
    pub fn integer_type(&self, ptype: i32) -> Result<PType> {
        let ptype = PType::from_wire(ptype)?;
        if ptype.is_integer() { Ok(ptype) } else { Err(self.corrupt("a child that must hold integers holds floats")) }
    }

    /// Opens the optional validity child at `index`.
    pub fn validity(&self, index: usize) -> Result<Validity> {
        if index >= self.node.children.len() {
            return Ok(Validity::default());
        }
        if !self.dtype.nullable {
            return Err(self.corrupt("has validity but is not nullable"));
        }
        self.child(index, &DType::new(Kind::Bool, false), self.len).map(|valid| Validity::new(Some(valid)))
    }

    /// The opened array.
    pub fn finish(&self, decoder: impl Decoder + 'static) -> Result<Array> {
        Ok(Array::new(self.dtype.clone(), self.len, decoder))
    }
}
