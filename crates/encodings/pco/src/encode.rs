//! From values to pages.

use arrow_buffer::NullBuffer;
use bytemuck::Pod;
use pco::data_types::Number;
use pco::errors::PcoResult;
use pco::wrapped::FileCompressor;
use pco::{ChunkConfig, PagingSpec};
use vortical_array::Node;
use vortical_buffer::Bytes;
use vortical_dtype::PType;
use vortical_error::{Result, invalid};

use crate::native::{Native, match_number};
use crate::{CHUNK_VALUES, Chunk, ID, Metadata, Page};

/// Reading one row decodes up to a page.
const PAGE_VALUES: usize = 8192;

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
pub fn encode<T: Pod>(values: &[T], ptype: PType, nulls: Option<&NullBuffer>, level: usize) -> Result<Encoded> {
    let Some(nulls) = nulls else { return encode_bytes(bytemuck::cast_slice(values), ptype, level) };
    let mut valid = Vec::with_capacity(values.len() - nulls.null_count());
    nulls.valid_slices().for_each(|(start, end)| valid.extend_from_slice(&values[start..end]));
    encode_bytes(bytemuck::cast_slice(&valid), ptype, level)
}

fn encode_bytes(values: &[u8], ptype: PType, level: usize) -> Result<Encoded> {
    let node = match_number!(ptype, T => compress(T::view(values), level),
        _ => return Err(invalid!("{ID} cannot hold {ptype}")));
    node.map(Encoded).map_err(|error| invalid!("{error}"))
}

fn compress<T: Number>(values: &[T], level: usize) -> PcoResult<Node> {
    let file = FileCompressor::default();
    let mut metadata = Metadata { header: file.write_header(Vec::new())?, chunks: Vec::new() };
    let (mut node, mut pages) = (Node::new(ID), Vec::new());
    for values in values.chunks(CHUNK_VALUES) {
        // Whole pages line up with zones and batches, so that none is decoded twice.
        let counts: Vec<_> = values.chunks(PAGE_VALUES).map(<[T]>::len).collect();
        let config = ChunkConfig::default().with_compression_level(level);
        let mut chunk = file.chunk_compressor(values, &config.with_paging_spec(PagingSpec::Exact(counts.clone())))?;
        node.buffers.push(Bytes::from_vec(chunk.write_meta(Vec::new())?));
        for page in 0..counts.len() {
            pages.push(Bytes::from_vec(chunk.write_page(page, Vec::with_capacity(chunk.page_size_hint(page)))?));
        }
        metadata.chunks.push(Chunk { pages: counts.iter().map(|&count| Page { values: count as u32 }).collect() });
    }
    node.buffers.extend(pages);
    Ok(node.with_metadata(&metadata))
}
