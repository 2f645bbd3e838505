//! `vortex.decimal`: unscaled integers of any width.

use arrow_buffer::NullBuffer;
use vortical_buffer::{Bytes, Mask, PoolVec};
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;
use vortical_simd::dispatch;

use super::primitive::Plain;
use crate::{Array, BLOCK_ROWS, Decoder, Integer, Node, NodeReader, Rows, Test, value_width};

/// The array id.
pub const ID: &str = "vortex.decimal";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    log_width: u32,
}

/// A node of two's-complement integers of `width` bytes each. `bytes` must declare an alignment of that, up to 16.
pub fn node(bytes: Bytes, width: usize, validity: Option<Node>) -> Node {
    Node::new(ID).with_metadata(&Metadata { log_width: width.ilog2() }).with_buffer(bytes).with_children(validity)
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let Kind::Decimal { scale, .. } = node.dtype.storage().kind else { return Err(node.wrong_dtype()) };
    let log_width = node.metadata::<Metadata>()?.log_width;
    let stored = match log_width {
        0..4 => Kind::Primitive([PType::I8, PType::I16, PType::I32, PType::I64][log_width as usize]),
        4 => Kind::Decimal { precision: 38, scale },
        5 => Kind::Decimal { precision: 76, scale },
        _ => return Err(node.corrupt("unknown storage type")),
    };
    let stored = Array::new(DType::new(stored, node.dtype.nullable), node.len, Plain::new(&node, 1 << log_width)?);
    Ok(from_unscaled(stored, node.dtype))
}

/// Decimals of `dtype` whose unscaled values are those of an array of signed integers or decimals.
pub fn from_unscaled(stored: Array, dtype: &DType) -> Array {
    match (value_width(stored.dtype()), value_width(dtype)) {
        (Some(stored_width), Some(width)) if stored_width != width => {
            Array::new(dtype.clone(), stored.len(), Resized { stored, stored_width, width })
        }
        _ => stored.with_dtype(dtype.clone()),
    }
}

/// Signed integers that are stored wider or narrower than they are decoded.
struct Resized {
    stored: Array,
    stored_width: usize,
    width: usize,
}

/// Sign-extends integers to two or four words. Words vectorise where `i128` does not.
fn extend<T: Integer>(stored: &[u8], width: usize, out: &mut [i64]) {
    #[inline(always)]
    fn to_pairs<T: Integer>(stored: &[T], out: &mut [[i64; 2]]) {
        let words = stored.iter().map(|value| value.to_bits() as i64);
        out.iter_mut().zip(words).for_each(|(out, word)| *out = [word, word >> 63]);
    }
    let stored: &[T] = bytemuck::cast_slice(stored);
    if width == 16 {
        return dispatch!(to_pairs(stored, out.as_chunks_mut().0));
    }
    for (out, word) in out.as_chunks_mut().0.iter_mut().zip(stored.iter().map(|value| value.to_bits() as i64)) {
        *out = [word, word >> 63, word >> 63, word >> 63];
    }
}

impl Decoder for Resized {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.stored.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let mut stored = PoolVec::<u8>::new(rows.len().min(BLOCK_ROWS) * self.stored_width)?;
        for (rows, place) in rows.blocks() {
            let stored = &mut stored[..rows.len() * self.stored_width];
            self.stored.fill(rows, stored)?;
            let out: &mut [i64] = bytemuck::cast_slice_mut(&mut out[place.start * self.width..place.end * self.width]);
            match self.stored_width {
                1 => extend::<i8>(stored, self.width, out),
                2 => extend::<i16>(stored, self.width, out),
                4 => extend::<i32>(stored, self.width, out),
                8 => extend::<i64>(stored, self.width, out),
                16 => (out.as_chunks_mut().0.iter_mut().zip(bytemuck::cast_slice::<_, [i64; 2]>(stored)))
                    .for_each(|(out, &[low, high])| *out = [low, high, high >> 63, high >> 63]),
                _ => (out.as_chunks_mut().0.iter_mut().zip(bytemuck::cast_slice::<_, [i64; 4]>(stored)))
                    .for_each(|(out, &[low, high, ..])| *out = [low, high]),
            }
        }
        Ok(())
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        if self.stored_width > self.width {
            return Ok(false);
        }
        self.stored.retain(start, test, mask).map(|()| true)
    }
}
