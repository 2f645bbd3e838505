//! Reading a segment as an array tree.
//!
//! A segment is a body of padded buffers, then a tail: the sums of the body's pages if the file has checksums, zeros
//! up to a multiple of eight, the `Array` FlatBuffer and its length.

use std::ops::Range;
use std::sync::Arc;

use vortical_array::Node;
use vortical_buffer::{Buffer, Bytes, PAGE_SIZE, PoolVec, ReadAt};
use vortical_error::{Result, corrupt, ensure, unsupported};
use vortical_flatbuffers::array as fb;

use crate::Footer;
use crate::checksum::{self, SUM_BYTES};

/// The limit on an `Array` FlatBuffer.
pub(crate) const MAX_TREE_BYTES: usize = 16 << 20;
/// One read of a segment this small costs less than two reads of parts of it.
const READ_WHOLE_BYTES: usize = 3 * PAGE_SIZE;
/// Enough for nearly every tree.
const USUAL_TREE_BYTES: usize = 2048;

impl Footer {
    /// The array in a segment, given the bytes of its [range](Self::segment_range). Verifies them all.
    pub fn segment(&self, id: u32, whole: Buffer) -> Result<Node> {
        let tree = Tree::parse(&whole, whole.len())?;
        let (body, tail) = whole.split_at(tree.body_bytes);
        if self.verify_tail(id, tail)? {
            checksum::verify_pages(body, 0, tail, id)?;
        }
        tree.to_node(&Bytes::new(whole.clone(), 1), &self.array_ids)
    }

    /// The array in a segment, of which only the tail is read now. Its buffers read and verify pages on demand.
    pub fn lazy_segment(&self, id: u32, file: Arc<dyn ReadAt>) -> Result<Node> {
        let range = self.segment_range(id)?;
        let length = (range.end - range.start) as usize;
        let last = |count: usize| {
            let mut bytes = PoolVec::new(count.min(length))?;
            file.read_at(range.end - bytes.len() as u64, &mut bytes).map(|()| bytes.freeze())
        };
        if length <= READ_WHOLE_BYTES {
            return self.segment(id, last(length)?);
        }
        let sum_bytes = if self.has_checksums() { length.div_ceil(PAGE_SIZE) * SUM_BYTES + 8 } else { 0 };
        let mut end = last(sum_bytes + USUAL_TREE_BYTES)?;
        if let tree_bytes @ USUAL_TREE_BYTES.. = Tree::size(&end)? {
            end = last(sum_bytes + tree_bytes)?;
        }
        let tree = Tree::parse(&end, length)?;
        let tail = end.slice(end.len().saturating_sub(length - tree.body_bytes));
        let sums = self.verify_tail(id, &tail)?.then_some(tail);
        let body = Bytes::lazy(tree.body_bytes, move |offset, pages| {
            file.read_at(range.start + offset as u64, pages)?;
            sums.as_ref().map_or(Ok(()), |sums| checksum::verify_pages(pages, offset, sums, id))
        })?;
        tree.to_node(&body, &self.array_ids)
    }

    /// Returns whether there are checksums.
    fn verify_tail(&self, id: u32, tail: &[u8]) -> Result<bool> {
        let Some(sums) = &self.sums else { return Ok(false) };
        let stored = sums.as_chunks::<SUM_BYTES>().0.get(id as usize);
        ensure!(stored == Some(&checksum::sum(tail)), "checksum mismatch in the tail of segment {id}");
        Ok(true)
    }
}

struct Tree<'a> {
    root: fb::ArrayNode<'a>,
    size: usize,
    /// The place and the alignment of each buffer.
    buffers: Vec<(Range<usize>, usize)>,
    body_bytes: usize,
}

impl<'a> Tree<'a> {
    /// The size of the FlatBuffer with its length, given the end of a segment.
    fn size(end: &[u8]) -> Result<usize> {
        let length = end.last_chunk().ok_or_else(|| corrupt!("a segment has only {} bytes", end.len()))?;
        Ok((u32::from_le_bytes(*length) as usize).saturating_add(4))
    }

    fn parse(end: &'a [u8], segment_bytes: usize) -> Result<Self> {
        let size = Self::size(end)?;
        ensure!(size <= end.len(), "the array tree is longer than its segment");
        if size > MAX_TREE_BYTES {
            return Err(unsupported!("an array tree takes {size} bytes, over the limit of {MAX_TREE_BYTES}"));
        }
        let array = vortical_flatbuffers::root::<fb::Array>(&end[end.len() - size..end.len() - 4], "array tree")?;
        let (mut buffers, mut body_bytes) = (Vec::with_capacity(array.buffers().map_or(0, |all| all.len())), 0usize);
        for buffer in array.buffers().into_iter().flatten() {
            if buffer.compression() != 0 {
                return Err(unsupported!("a buffer has the reserved compression {}", buffer.compression()));
            }
            let start = body_bytes.saturating_add(buffer.padding().into());
            body_bytes = start.saturating_add(buffer.length() as usize);
            buffers.push((start..body_bytes, 1 << buffer.alignment_exponent().min(16)));
        }
        ensure!(body_bytes <= segment_bytes - size, "the buffers are longer than their segment");
        Ok(Self { root: array.root(), size, buffers, body_bytes })
    }

    fn to_node(&self, body: &Bytes, ids: &[String]) -> Result<Node> {
        // Nodes may be shared. A true tree spends at least two bytes on each of its nodes and buffers.
        self.convert(self.root, body, ids, &mut (self.size / 2))
    }

    fn convert(&self, node: fb::ArrayNode, body: &Bytes, ids: &[String], parts_left: &mut usize) -> Result<Node> {
        let (buffers, children) = (node.buffers().unwrap_or_default(), node.children().unwrap_or_default());
        let left = parts_left.checked_sub(buffers.len() + children.len());
        *parts_left =
            left.ok_or_else(|| corrupt!("the array tree repeats its nodes more often than its size allows"))?;
        let id = ids.get(usize::from(node.encoding()));
        let buffer = |index: u16| {
            let (range, alignment) =
                self.buffers.get(usize::from(index)).ok_or_else(|| corrupt!("no buffer {index}"))?;
            body.slice(range.clone(), *alignment)
        };
        let mut converted = Node {
            id: id.ok_or_else(|| corrupt!("the footer has no array id {}", node.encoding()))?.clone().into(),
            metadata: node.metadata().unwrap_or_default().bytes().to_vec(),
            buffers: Vec::with_capacity(buffers.len()),
            children: Vec::with_capacity(children.len()),
        };
        for index in buffers {
            converted.buffers.push(buffer(index)?);
        }
        for child in children {
            converted.children.push(self.convert(child, body, ids, parts_left)?);
        }
        Ok(converted)
    }
}
