//! From pages to values.

use arrow_buffer::NullBuffer;
use pco::errors::PcoError;
use pco::metadata::DeltaEncoding;
use pco::wrapped::{ChunkDecompressor, FileDecompressor};
use pco::{DecompressorScratch, FULL_BATCH_N};
use vortical_array::{Array, Cached, Decoder, Dense, NodeReader, Rows, match_word};
use vortical_buffer::Bytes;
use vortical_error::{Error, Result, corrupt, ensure};

use crate::native::{Native, match_number};
use crate::recent::PageId;
use crate::{CHUNK_VALUES, ID, Metadata};

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    match_number!(node.ptype(|_| true)?, T => Pco::<T>::open(node), _ => Err(node.wrong_dtype()))
}

fn damaged(error: PcoError) -> Error {
    corrupt!("{ID} array: {}", error.message)
}

struct Pco<T: Native> {
    file: FileDecompressor,
    /// The metadata of each chunk, and its tables once they are built.
    chunks: Vec<(Bytes, Cached<ChunkDecompressor<T>>)>,
    pages: Pages,
}

/// What does not depend on the type.
struct Pages {
    pages: Vec<Page>,
    /// The first value of each page, and the number of values.
    starts: Vec<usize>,
    dense: Dense,
}

struct Page {
    id: PageId,
    chunk: usize,
    values: usize,
    bytes: Bytes,
}

impl Pages {
    fn open(node: &NodeReader, metadata: &Metadata) -> Result<Self> {
        let (mut pages, mut starts) = (Vec::new(), vec![0]);
        for (chunk, listed) in metadata.chunks.iter().enumerate() {
            for values in listed.pages.iter().map(|page| page.values as usize) {
                ensure!(values <= CHUNK_VALUES, "{ID} array: a page claims {values} values");
                let bytes = node.buffer(metadata.chunks.len() + pages.len())?.clone();
                starts.push(starts[pages.len()] + values);
                pages.push(Page { id: PageId::new(), chunk, values, bytes });
            }
        }
        Ok(Self { pages, starts, dense: Dense::open(node)? })
    }

    /// `decode` writes the first values of a page: all of them, or whole batches.
    fn fill(&self, rows: Rows, out: &mut [u8], decode: &mut dyn FnMut(&Page, &mut [u8]) -> Result<()>) -> Result<()> {
        let (width, mut storage) = (out.len() / rows.len(), Vec::new());
        let wanted = self.dense.locate(rows, self.starts[self.pages.len()], &mut storage)?;
        for (index, wanted, place) in Dense::pages(&self.starts, wanted) {
            let (page, start) = (&self.pages[index], self.starts[index]);
            let out = &mut out[place.start * width..place.end * width];
            if wanted.len() == page.values {
                decode(page, out)?;
                continue;
            }
            let (mut words, needed) = (page.id.take(), wanted.span().end - start);
            if size_of_val(&*words) < needed * width {
                // A lone look-up stops early. A second one, or a range, suggests that more will follow.
                let lone = words.is_empty() && matches!(wanted, Rows::At(_));
                let size =
                    if lone { page.values.min(needed.next_multiple_of(FULL_BATCH_N)) } else { page.values } * width;
                words.resize(size.div_ceil(size_of::<u64>()), 0);
                decode(page, &mut bytemuck::cast_slice_mut(&mut words)[..size])?;
            }
            let from = |value: usize| &bytemuck::cast_slice(&words)[(value - start) * width..];
            match wanted {
                Rows::Range(first, _) => out.copy_from_slice(&from(first)[..out.len()]),
                Rows::At(wanted) => match_word!(width, T => {
                    let values: &[T] = bytemuck::cast_slice(&words);
                    bytemuck::cast_slice_mut::<_, T>(out).iter_mut().zip(wanted).for_each(|(out, value)| *out = values[value - start]);
                }),
            }
            page.id.keep(words);
        }
        self.dense.spread(rows, out)
    }
}

impl<T: Native> Pco<T> {
    fn open(node: NodeReader) -> Result<Array> {
        let metadata: Metadata = node.metadata()?;
        let chunks = (0..metadata.chunks.len()).map(|chunk| Ok((node.buffer(chunk)?.clone(), Cached::default())));
        node.finish(Self {
            file: FileDecompressor::new(&*metadata.header).map_err(damaged)?.0,
            chunks: chunks.collect::<Result<_>>()?,
            pages: Pages::open(&node, &metadata)?,
        })
    }

    fn chunk(&self, index: usize) -> Result<&ChunkDecompressor<T>> {
        let (bytes, tables) = &self.chunks[index];
        tables.get_or_try(|| {
            let (chunk, _) = self.file.chunk_decompressor(bytes.all()?).map_err(damaged)?;
            // Every page would allocate the window.
            if let DeltaEncoding::Lookback { config, .. } = &chunk.meta().delta_encoding {
                ensure!(config.window_n_log <= CHUNK_VALUES.ilog2(), "{ID} array: looks back further than a chunk");
            }
            Ok(chunk)
        })
    }
}

impl<T: Native> Decoder for Pco<T> {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.pages.dense.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let mut scratch = DecompressorScratch::default();
        self.pages.fill(rows, out, &mut |page, out| {
            let reader =
                self.chunk(page.chunk)?.page_decompressor_with_scratch(page.bytes.all()?, page.values, &mut scratch);
            reader.and_then(|mut reader| reader.read(T::view_mut(out))).map(drop).map_err(damaged)
        })
    }
}
