//! The bytes of a file: segments one after another, then the footer.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use flatbuffers::{FlatBufferBuilder, Vector, WIPOffset};
use vortical_array::Node;
use vortical_buffer::{Bytes, PAGE_SIZE};
use vortical_error::{Result, unsupported};
use vortical_flatbuffers::{MAX_DEPTH, array, footer as fb};
use vortical_layout::Draft;

use super::Sink;
use crate::footer::MAX_FOOTER_BYTES;
use crate::segment::MAX_TREE_BYTES;
use crate::{MAGIC, VERSION, checksum};

/// Large enough to make the cost of a write call negligible, and small enough to stay in cache.
const FLUSH_BYTES: usize = 256 << 10;
/// FlatBuffers and segments start at multiples of this.
const ALIGNMENT: usize = 8;

pub(super) struct Container<'a> {
    sink: Box<dyn Sink + 'a>,
    /// What follows the `flushed` bytes.
    staged: Vec<u8>,
    flushed: u64,
    segments: Vec<fb::Segment>,
    array_ids: Vec<Cow<'static, str>>,
    /// The sum of each segment's tail, if checksums are on.
    sums: Option<Vec<u8>>,
    builder: FlatBufferBuilder<'static>,
    /// The metadata in the builder. The pieces of an array often have the same, and store it once.
    metadata: HashMap<Vec<u8>, WIPOffset<Vector<'static, u8>>>,
}

/// What a footer says, apart from the segment map and the ids.
pub(super) struct Contents {
    pub(super) metadata: Vec<(&'static str, Vec<u8>)>,
    pub(super) dtype: Vec<u8>,
    pub(super) layout: Draft,
    pub(super) statistics: Option<Vec<u8>>,
}

impl<'a> Container<'a> {
    pub(super) fn new(sink: Box<dyn Sink + 'a>, checksums: bool) -> Self {
        let (segments, builder, metadata) = Default::default();
        // A node leaves out an id that is the first in the list. This one is the most common, and all readers know it.
        let array_ids = vec!["fastlanes.bitpacked".into()];
        Self {
            sink,
            staged: MAGIC.to_vec(),
            flushed: 0,
            segments,
            array_ids,
            sums: checksums.then(Vec::new),
            builder,
            metadata,
        }
    }

    pub(super) fn position(&self) -> u64 {
        self.flushed + self.staged.len() as u64
    }

    /// Pads to a multiple of `alignment`, and returns the padding's size.
    fn align(&mut self, alignment: usize) -> usize {
        let padding = (self.position().next_multiple_of(alignment as u64) - self.position()) as usize;
        self.staged.resize(self.staged.len() + padding, 0);
        padding
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.write(&self.staged)?;
        self.flushed = self.position();
        self.staged.clear();
        Ok(())
    }

    /// Appends an array of so many rows as a segment.
    pub(super) fn append(&mut self, node: &Node, rows: usize) -> Result<Draft> {
        let too_large = || unsupported!("{rows} rows take more than the 4 GiB of one segment");
        self.builder.reset();
        self.metadata.clear();
        let mut buffers = Vec::new();
        let root = Some(self.build_node(node, &mut buffers, 2)?);
        let alignment = buffers.iter().map(|buffer| buffer.alignment()).fold(ALIGNMENT, usize::max);
        self.align(alignment);
        let (offset, start) = (self.position(), self.staged.len());

        let mut descriptors = Vec::with_capacity(buffers.len());
        for buffer in buffers {
            let (padding, length) = (self.align(buffer.alignment()), buffer.len().try_into().map_err(|_| too_large())?);
            descriptors.push(array::Buffer::new(padding as u16, buffer.alignment().ilog2() as u8, 0, length));
            self.staged.extend_from_slice(buffer.all()?);
        }
        let tail = self.staged.len();
        if self.sums.is_some() {
            let sums: Vec<_> = self.staged[start..].chunks(PAGE_SIZE).map(checksum::sum).collect();
            self.staged.extend_from_slice(sums.as_flattened());
        }
        self.align(ALIGNMENT);

        let buffers = (!descriptors.is_empty()).then(|| self.builder.create_vector(&descriptors));
        let table = array::Array::create(&mut self.builder, &array::ArrayArgs { root, buffers });
        self.builder.finish_minimal(table);
        let tree = self.builder.finished_data();
        if tree.len() + 4 > MAX_TREE_BYTES {
            return Err(unsupported!("an array tree takes over {MAX_TREE_BYTES} bytes"));
        }
        self.staged.extend_from_slice(tree);
        self.staged.extend((tree.len() as u32).to_le_bytes());
        self.sums.iter_mut().for_each(|sums| sums.extend(checksum::sum(&self.staged[tail..])));

        let length = (self.staged.len() - start).try_into().map_err(|_| too_large())?;
        self.segments.push(fb::Segment::new(offset, length, alignment.ilog2() as u8, 0, 0));
        if self.staged.len() >= FLUSH_BYTES {
            self.flush()?;
        }
        Ok(Draft::flat(self.segments.len() as u32 - 1, rows as u64))
    }

    fn build_node<'n>(
        &mut self,
        node: &'n Node,
        all_buffers: &mut Vec<&'n Bytes>,
        depth: usize,
    ) -> Result<WIPOffset<array::ArrayNode<'static>>> {
        let first = all_buffers.len();
        all_buffers.extend(&node.buffers);
        if depth > MAX_DEPTH || all_buffers.len() > u16::MAX.into() {
            return Err(unsupported!("the array is nested too deeply or has too many parts"));
        }
        let buffers = first as u16..all_buffers.len() as u16;
        let children = node.children.iter().map(|child| self.build_node(child, all_buffers, depth + 1));
        let children = children.collect::<Result<Vec<_>>>()?;
        // Old readers reject a footer that lists an id they lack, so no others are listed unless used.
        let encoding = self.array_ids.iter().position(|id| *id == node.id).unwrap_or_else(|| {
            self.array_ids.push(node.id.clone());
            self.array_ids.len() - 1
        });
        let args = array::ArrayNodeArgs {
            encoding: encoding as u16,
            metadata: (!node.metadata.is_empty()).then(|| {
                *self
                    .metadata
                    .entry(node.metadata.clone())
                    .or_insert_with(|| self.builder.create_vector(&node.metadata))
            }),
            children: (!children.is_empty()).then(|| self.builder.create_vector(&children)),
            buffers: (!buffers.is_empty()).then(|| self.builder.create_vector_from_iter(buffers)),
        };
        Ok(array::ArrayNode::create(&mut self.builder, &args))
    }

    fn append_part(&mut self, bytes: &[u8]) -> Range<u64> {
        self.align(ALIGNMENT);
        let start = self.position();
        self.staged.extend_from_slice(bytes);
        start..self.position()
    }

    /// Appends the footer and commits the file.
    pub(super) fn finish(&mut self, contents: Contents) -> Result<()> {
        self.align(ALIGNMENT);
        let first = self.staged.len();
        let mut metadata: Vec<_> =
            contents.metadata.iter().map(|(key, value)| (*key, self.append_part(value))).collect();
        let dtype = self.append_part(&contents.dtype);
        let (layout, layout_ids) = contents.layout.to_flatbuffer();
        let layout = self.append_part(&layout);
        let statistics = contents.statistics.map(|statistics| self.append_part(&statistics));
        let footer = self.footer_table(&layout_ids);
        let footer = self.append_part(&footer);
        let seal = self.sums.take().map(|sums| self.append_part(&checksum::blank_seal(sums)));
        metadata.extend(seal.clone().map(|seal| (checksum::KEY, seal)));

        let postscript = postscript([Some(dtype), Some(layout), statistics, Some(footer)], &metadata);
        let length = postscript.len() as u16;
        self.staged.extend([&postscript[..], &VERSION.to_le_bytes(), &length.to_le_bytes(), MAGIC].concat());
        let size = self.staged.len() - first;
        if size as u64 > MAX_FOOTER_BYTES {
            return Err(unsupported!("the footer would take {size} bytes, over the limit of {MAX_FOOTER_BYTES}"));
        }
        if let Some(seal) = seal {
            checksum::close_seal(&mut self.staged[first..], (seal.end - self.flushed) as usize - first);
        }
        self.flush()?;
        self.sink.commit()
    }

    fn footer_table(&self, layout_ids: &[&str]) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let mut list = |ids: Vec<&str>| {
            let table = |id| {
                let id = Some(builder.create_string(id));
                fb::Id::create(&mut builder, &fb::IdArgs { id })
            };
            let tables: Vec<_> = ids.into_iter().map(table).collect();
            Some(builder.create_vector(&tables))
        };
        let (array_ids, layout_ids) = (list(self.array_ids.iter().map(|id| &**id).collect()), list(layout_ids.into()));
        let segments = Some(builder.create_vector(&self.segments));
        let table = fb::Footer::create(&mut builder, &fb::FooterArgs { array_ids, layout_ids, segments });
        builder.finish_minimal(table);
        builder.finished_data().to_vec()
    }
}

/// The postscript for the dtype, layout, statistics and footer, and some metadata.
fn postscript(parts: [Option<Range<u64>>; 4], metadata: &[(&str, Range<u64>)]) -> Vec<u8> {
    fn extent<'a>(builder: &mut FlatBufferBuilder<'a>, range: &Range<u64>) -> WIPOffset<fb::Extent<'a>> {
        let (length, alignment_exponent) = ((range.end - range.start) as u32, ALIGNMENT.ilog2() as u8);
        fb::Extent::create(builder, &fb::ExtentArgs { offset: range.start, length, alignment_exponent })
    }
    let mut builder = FlatBufferBuilder::new();
    let entry = |(key, value): &(&str, Range<u64>)| {
        let (key, value) = (Some(builder.create_string(key)), Some(extent(&mut builder, value)));
        fb::MetadataEntry::create(&mut builder, &fb::MetadataEntryArgs { key, value })
    };
    let entries: Vec<_> = metadata.iter().map(entry).collect();
    let metadata = (!entries.is_empty()).then(|| builder.create_vector(&entries));
    let [dtype, layout, statistics, footer] = parts.map(|part| part.map(|part| extent(&mut builder, &part)));
    let table =
        fb::Postscript::create(&mut builder, &fb::PostscriptArgs { dtype, layout, statistics, footer, metadata });
    builder.finish_minimal(table);
    builder.finished_data().to_vec()
}
