//! From values to pages.

use std::ops::RangeInclusive;

use arrow_buffer::NullBuffer;
use bytemuck::Pod;
use pco::data_types::Number;
use pco::errors::PcoResult;
use pco::metadata::{DeltaEncoding, Mode};
use pco::wrapped::FileCompressor;
use pco::{ChunkConfig, DeltaSpec, ModeSpec, PagingSpec};
use vortical_array::Node;
use vortical_buffer::Bytes;
use vortical_dtype::PType;
use vortical_error::{Result, invalid};

use crate::native::{Native, match_number};
use crate::{CHUNK_VALUES, Chunk, ID, Metadata, Page};

/// Reading one row decodes up to a page. Only arrays longer than any chunk of rows, which are the elements of lists,
/// get the longer pages.
const PAGE_VALUES: RangeInclusive<usize> = 8192..=32_768;

/// The transforms that suited the values so far. Searching for them takes a quarter of the time, so an array that
/// resembles an earlier one should be encoded with the same model.
#[derive(Clone, Debug, Default)]
pub struct Model(ChunkConfig);

impl Model {
    fn learn(&mut self, mode: &Mode, delta: &DeltaEncoding) {
        self.0.mode_spec = if *mode == Mode::Classic { ModeSpec::Classic } else { ModeSpec::Auto };
        self.0.delta_spec = match *delta {
            DeltaEncoding::NoOp => DeltaSpec::NoOp,
            DeltaEncoding::Consecutive { order, .. } => DeltaSpec::TryConsecutive(order),
            _ => DeltaSpec::Auto,
        };
    }
}

/// The compressed values of the valid rows.
#[derive(Clone, Debug)]
pub struct Encoded(Node);

impl Encoded {
    /// The node, given the validity of the rows if some are null.
    pub fn node(self, validity: Option<Node>) -> Node {
        self.0.with_children(validity)
    }
}

/// Compresses the valid rows at a `level` from 0 to 12. `T` is any type of the same width as `ptype`.
pub fn encode<T: Pod>(
    values: &[T],
    ptype: PType,
    nulls: Option<&NullBuffer>,
    level: usize,
    model: &mut Model,
) -> Result<Encoded> {
    let Some(nulls) = nulls else { return encode_bytes(bytemuck::cast_slice(values), ptype, level, model) };
    let mut valid = Vec::with_capacity(values.len() - nulls.null_count());
    nulls.valid_slices().for_each(|(start, end)| valid.extend_from_slice(&values[start..end]));
    encode_bytes(bytemuck::cast_slice(&valid), ptype, level, model)
}

fn encode_bytes(values: &[u8], ptype: PType, level: usize, model: &mut Model) -> Result<Encoded> {
    let node = match_number!(ptype, T => compress(T::view(values), level, model),
        _ => return Err(invalid!("{ID} cannot hold {ptype}")));
    node.map(Encoded).map_err(|error| invalid!("{error}"))
}

fn compress<T: Number>(values: &[T], level: usize, model: &mut Model) -> PcoResult<Node> {
    let file = FileCompressor::default();
    let mut metadata = Metadata { header: file.write_header(Vec::new())?, chunks: Vec::new() };
    let (mut node, mut pages) = (Node::new(ID), Vec::new());
    let page = (values.len() / 32).next_power_of_two().clamp(*PAGE_VALUES.start(), *PAGE_VALUES.end());
    for values in values.chunks(CHUNK_VALUES) {
        // Whole pages line up with zones and batches, so that none is decoded twice.
        let counts: Vec<_> = values.chunks(page).map(<[T]>::len).collect();
        let config = model.0.clone().with_compression_level(level);
        let mut chunk = file.chunk_compressor(values, &config.with_paging_spec(PagingSpec::Exact(counts.clone())))?;
        model.learn(&chunk.meta().mode, &chunk.meta().delta_encoding);
        node.buffers.push(Bytes::from_vec(chunk.write_meta(Vec::new())?));
        for page in 0..counts.len() {
            pages.push(Bytes::from_vec(chunk.write_page(page, Vec::with_capacity(chunk.page_size_hint(page)))?));
        }
        metadata.chunks.push(Chunk { pages: counts.iter().map(|&count| Page { values: count as u32 }).collect() });
    }
    node.buffers.extend(pages);
    Ok(node.with_metadata(&metadata))
}
