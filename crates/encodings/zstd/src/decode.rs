//! From a node to values.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use vortical_array::{Array, Cached, Decoder, Dense, NodeReader, Rows, text};
use vortical_buffer::{Bytes, PoolVec};
use vortical_dtype::Kind;
use vortical_error::{Result, corrupt, ensure};
use zstd::bulk::Decompressor;

use crate::frame::{Compressed, decompressor};
use crate::{Metadata, PREFIX};

/// Strings up to this size are copied as this many bytes, which needs no call and no branch.
const SHORT: usize = 64;

/// Opens a node.
pub fn open(node: NodeReader) -> Result<Array> {
    let width = match node.dtype.storage().kind {
        Kind::Primitive(ptype) => Some(ptype.width()),
        Kind::Utf8 | Kind::Binary => None,
        _ => return Err(node.wrong_dtype()),
    };
    let metadata: Metadata = node.metadata()?;
    let dictionary = (metadata.dictionary_size > 0).then(|| node.buffer(0).cloned()).transpose()?;
    let frames = metadata.frames.iter().zip(usize::from(dictionary.is_some())..).map(|(frame, index)| {
        let fits = match width {
            Some(width) => frame.size % width as u64 == 0 && [0, frame.size / width as u64].contains(&frame.values),
            None => frame.values <= frame.size / PREFIX as u64,
        };
        ensure!(fits, "a zstd frame of {} bytes cannot hold {} values", frame.size, frame.values);
        Ok((Compressed::new(node.buffer(index)?, frame.size)?, frame.values as usize))
    });
    let frames = frames.collect::<Result<_>>()?;
    node.finish(Zstd { width, dictionary, frames, starts: Cached::default(), dense: Dense::open(&node)? })
}

struct Zstd {
    /// Of a number; `None` for strings.
    width: Option<usize>,
    dictionary: Option<Bytes>,
    /// Each with its number of values, or 0 if that was left out.
    frames: Vec<(Compressed, usize)>,
    /// The first value of each frame, and the number of values.
    starts: Cached<Vec<usize>>,
    dense: Dense,
}

impl Zstd {
    fn decompressor(&self) -> Result<Decompressor<'static>> {
        decompressor(self.dictionary.as_ref().map_or(Ok(&[][..]), Bytes::all)?)
    }

    fn starts(&self) -> Result<Vec<usize>> {
        let mut starts = vec![0usize];
        for (frame, values) in &self.frames {
            let values = match (self.width, *values) {
                (Some(width), _) => frame.size / width,
                (None, 0) if frame.size > 0 => {
                    let content = frame.decompress(&mut self.decompressor()?, 0)?;
                    let mut strings = Strings { content: &content, position: 0 };
                    std::iter::from_fn(|| strings.next().ok()).count()
                }
                (None, values) => values,
            };
            starts.push(starts[starts.len() - 1].saturating_add(values));
        }
        Ok(starts)
    }

    /// Where the frames start, and which of their values belong to `rows`.
    fn locate<'a>(&'a self, rows: Rows<'a>, storage: &'a mut Vec<usize>) -> Result<(&'a [usize], Rows<'a>)> {
        let starts = self.starts.get_or_try(|| self.starts())?;
        Ok((starts, self.dense.locate(rows, starts[starts.len() - 1], storage)?))
    }
}

/// Walks the strings of a frame.
struct Strings<'a> {
    content: &'a [u8],
    position: usize,
}

impl Strings<'_> {
    #[inline]
    fn next(&mut self) -> Result<Range<usize>> {
        let (start, rest) = (self.position + PREFIX, self.content[self.position..].split_first_chunk());
        let length = rest.map(|(length, rest)| (u32::from_le_bytes(*length) as usize, rest));
        let (length, _) = length
            .filter(|(length, rest)| *length <= rest.len())
            .ok_or_else(|| corrupt!("a zstd frame ends within a string"))?;
        self.position = start + length;
        Ok(start..self.position)
    }
}

impl Decoder for Zstd {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.dense.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let (width, mut storage, mut decompressor) = (out.len() / rows.len(), Vec::new(), self.decompressor()?);
        let (starts, values) = self.locate(rows, &mut storage)?;
        for (frame, values, place) in Dense::pages(starts, values) {
            let content = self.frames[frame].0.decompress(&mut decompressor, 0)?;
            let from = |value: usize| &content[(value - starts[frame]) * width..];
            let out = &mut out[place.start * width..place.end * width];
            match values {
                Rows::Range(start, _) => out.copy_from_slice(&from(start)[..out.len()]),
                Rows::At(values) => {
                    out.chunks_mut(width)
                        .zip(values)
                        .for_each(|(out, &value)| out.copy_from_slice(&from(value)[..width]));
                }
            }
        }
        self.dense.spread(rows, out)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        if self.width.is_some() {
            return Ok(None);
        }
        let (mut storage, mut decompressor) = (Vec::new(), self.decompressor()?);
        let (starts, values) = self.locate(rows, &mut storage)?;
        let most = Dense::pages(starts, values).map(|(frame, ..)| self.frames[frame].0.size).sum::<usize>();
        let (mut lengths, mut bytes, mut end) = (PoolVec::<u32>::new(rows.len())?, PoolVec::new(most + SHORT)?, 0);
        for (frame, values, place) in Dense::pages(starts, values) {
            let (mut next, frame) = (starts[frame], &self.frames[frame].0);
            let content = frame.decompress(&mut decompressor, SHORT)?;
            let mut strings = Strings { content: &content[..frame.size], position: 0 };
            for (value, length) in values.iter().zip(&mut lengths[place]) {
                (next..value).try_for_each(|_| strings.next().map(drop))?;
                let string = strings.next()?;
                bytes[end..end + SHORT].copy_from_slice(&content[string.start..string.start + SHORT]);
                if string.len() > SHORT {
                    bytes[end..end + string.len()].copy_from_slice(&content[string.clone()]);
                }
                (next, end, *length) = (value + 1, end + string.len(), string.len() as u32);
            }
        }
        self.dense.spread(rows, bytemuck::cast_slice_mut(&mut lengths))?;
        // A few rows must not keep the memory for whole frames alive.
        if end < most / 4 {
            let all = std::mem::replace(&mut bytes, PoolVec::new(end)?);
            bytes.copy_from_slice(&all[..end]);
        }
        bytes.truncate(end);
        text::from_lengths(bytes.freeze(), &lengths, self.nulls(rows)?, target).map(Some)
    }
}
