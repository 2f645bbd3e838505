//! From values to a node.

use vortical_array::Node;
use vortical_buffer::Bytes;
use vortical_error::{Result, invalid};
use zstd::bulk::Compressor;

use crate::{Frame, ID, Metadata};

/// Writes one node. Give it the values of the valid rows only.
pub struct Encoder {
    compressor: Compressor<'static>,
    frame_size: usize,
    metadata: Metadata,
    node: Node,
}

impl Encoder {
    /// Compresses at a Zstandard `level`, into frames of about `frame_size` bytes before compression. Larger frames
    /// compress better, but reading one row decompresses its whole frame.
    pub fn new(level: i32, frame_size: usize) -> Result<Self> {
        Ok(Self { compressor: Compressor::new(level)?, frame_size, metadata: Metadata::default(), node: Node::new(ID) })
    }

    /// A node of text or binary values.
    pub fn strings<'a>(mut self, values: impl Iterator<Item = &'a [u8]>, validity: Option<Node>) -> Result<Node> {
        let (mut content, mut count) = (Vec::new(), 0);
        for value in values {
            if content.len() >= self.frame_size {
                self.push(&content, std::mem::take(&mut count))?;
                content.clear();
            }
            let length = u32::try_from(value.len()).map_err(|_| invalid!("a string has 4 GiB or more"))?;
            content.extend_from_slice(&length.to_le_bytes());
            content.extend_from_slice(value);
            count += 1;
        }
        self.push(&content, count)?;
        Ok(self.finish(validity))
    }

    /// A node of numbers.
    pub fn numbers<T: bytemuck::Pod>(mut self, values: &[T], validity: Option<Node>) -> Result<Node> {
        for values in values.chunks((self.frame_size / size_of::<T>()).max(1)) {
            self.push(bytemuck::cast_slice(values), values.len())?;
        }
        Ok(self.finish(validity))
    }

    fn push(&mut self, content: &[u8], values: usize) -> Result<()> {
        if values > 0 {
            let mut frame = self.compressor.compress(content)?;
            frame.shrink_to_fit();
            self.node.buffers.push(Bytes::from_vec(frame));
            self.metadata.frames.push(Frame { size: content.len() as u64, values: values as u64 });
        }
        Ok(())
    }

    fn finish(self, validity: Option<Node>) -> Node {
        self.node.with_metadata(&self.metadata).with_children(validity)
    }
}
