//! `vortex.widen`: integers or decimals stored in a narrower type.

use arrow_buffer::NullBuffer;
use vortical_buffer::Mask;
use vortical_dtype::{DType, Kind};
use vortical_error::Result;

use super::decimal;
use crate::{Array, Decoder, NodeReader, Rows, Test, match_word};

pub(super) const ID: &str = "vortex.widen";

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, optional, tag = "1")]
    ptype: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    precision: Option<u32>,
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let child = |kind| node.child(0, &DType::new(kind, node.dtype.nullable), node.len);
    match (node.metadata()?, &node.dtype.storage().kind) {
        (Metadata { ptype: Some(narrow), .. }, &Kind::Primitive(wide)) if wide.is_integer() => {
            let narrow = node.integer_type(narrow)?;
            if narrow.width() >= wide.width() || narrow.is_signed() != wide.is_signed() {
                return Err(node.wrong_dtype());
            }
            node.finish(Widened { narrow: child(Kind::Primitive(narrow))? })
        }
        (Metadata { precision: Some(narrow @ 1..), .. }, &Kind::Decimal { precision, scale })
            if narrow <= precision.into() =>
        {
            Ok(decimal::from_unscaled(child(Kind::Decimal { precision: narrow as u8, scale })?, node.dtype))
        }
        _ => Err(node.wrong_dtype()),
    }
}

struct Widened {
    narrow: Array,
}

impl Decoder for Widened {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.narrow.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        match_word!(out.len() / rows.len(), T => self.narrow.fill_integers::<T>(rows, bytemuck::cast_slice_mut(out)))
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        self.narrow.retain(start, test, mask).map(|()| true)
    }
}
