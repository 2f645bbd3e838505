//! `vortex.decimal`: unscaled integers of any width.

use arrow_buffer::NullBuffer;
use vortical_buffer::{Bytes, PoolVec};
use vortical_dtype::Kind;
use vortical_error::Result;

use super::primitive::Plain;
use crate::{Array, BLOCK_ROWS, Decoder, Node, NodeReader, Rows, value_width};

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
    let (Kind::Decimal { .. }, Some(width)) = (&node.dtype.storage().kind, value_width(node.dtype)) else {
        return Err(node.wrong_dtype());
    };
    let stored_width = match node.metadata::<Metadata>()?.log_width {
        log_width @ 0..=5 => 1 << log_width,
        _ => return Err(node.corrupt("unknown storage type")),
    };
    let stored = Plain::new(&node, stored_width)?;
    if stored_width == width { node.finish(stored) } else { node.finish(Resized::new(stored, stored_width, width)) }
}

/// Signed integers that are stored wider or narrower than they are decoded.
pub(super) struct Resized<D> {
    stored: D,
    stored_width: usize,
    width: usize,
}

impl<D> Resized<D> {
    pub(super) fn new(stored: D, stored_width: usize, width: usize) -> Self {
        Self { stored, stored_width, width }
    }
}

impl<D: Decoder> Decoder for Resized<D> {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.stored.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        fn extend<T: bytemuck::Pod + Into<i128>>(stored: &[u8], out: &mut [i128], wide: bool) {
            let values = bytemuck::cast_slice::<_, T>(stored).iter().map(|&value| value.into());
            if wide {
                out.as_chunks_mut().0.iter_mut().zip(values).for_each(|(out, value)| *out = [value, value >> 127]);
            } else {
                out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
            }
        }
        let mut stored = PoolVec::<u8>::new(rows.len().min(BLOCK_ROWS) * self.stored_width)?;
        for (rows, place) in rows.blocks() {
            let stored = &mut stored[..rows.len() * self.stored_width];
            self.stored.fill(rows, stored)?;
            let (out, wide) = (&mut out[place.start * self.width..place.end * self.width], self.width == 32);
            let out: &mut [i128] = bytemuck::cast_slice_mut(out);
            match self.stored_width {
                1 => extend::<i8>(stored, out, wide),
                2 => extend::<i16>(stored, out, wide),
                4 => extend::<i32>(stored, out, wide),
                8 => extend::<i64>(stored, out, wide),
                16 => extend::<i128>(stored, out, wide),
                _ => out
                    .iter_mut()
                    .zip(bytemuck::cast_slice::<_, [i128; 2]>(stored))
                    .for_each(|(out, value)| *out = value[0]),
            }
        }
        Ok(())
    }
}
