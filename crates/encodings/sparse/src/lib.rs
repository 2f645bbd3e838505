//! `vortex.sparse`: one value, possibly null, in all rows but a few.
//!
//! ```
//! use vortical_array::{Child, Registry, patches, plain::primitive};
//! use vortical_dtype::{PType, Scalar};
//!
//! let indices = Child { node: primitive::node(vec![2u8], None), ptype: PType::U8 };
//! let patches = patches::Encoded::new(1, indices, primitive::node(vec![9u32], None));
//! let node = vortical_sparse::node(&Scalar::UInt(0), &PType::U32.into(), patches);
//! let array = Registry::new().with(vortical_sparse::ID, vortical_sparse::open).open(&node, &PType::U32.into(), 4)?;
//! assert_eq!(*array.values::<u32>(array.all())?, [0, 0, 9, 0]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use vortical_array::patches::{self, Patches};
use vortical_array::plain::constant;
use vortical_array::{Array, Decoder, Node, NodeReader, Rows, Test, concat, gather, value_type, value_width};
use vortical_buffer::{Bytes, Mask, PoolVec, charge};
use vortical_dtype::{DType, Scalar};
use vortical_error::Result;

/// The array id.
pub const ID: &str = "vortex.sparse";

#[derive(prost::Message)]
struct Metadata {
    #[prost(message, required, tag = "1")]
    patches: patches::Metadata,
}

/// A node whose rows are `fill`, apart from the patched ones.
pub fn node(fill: &Scalar, dtype: &DType, patches: patches::Encoded) -> Node {
    let node = Node::new(ID).with_metadata(&Metadata { patches: patches.metadata });
    node.with_buffer(Bytes::from_vec(fill.encode(dtype))).with_children(patches.children)
}

/// Opens a node.
pub fn open(node: NodeReader) -> Result<Array> {
    let fill = Scalar::decode(node.buffer(0)?.all()?, node.dtype)?;
    let patches = Patches::open(&node, &node.metadata::<Metadata>()?.patches, 0, node.dtype)?;
    node.finish(Sparse {
        fill_is_valid: !matches!(fill, Scalar::Null),
        fill: constant::array(fill, node.dtype, node.len)?,
        patches,
    })
}

struct Sparse {
    fill: Array,
    fill_is_valid: bool,
    patches: Patches,
}

impl Sparse {
    /// One bit per row: `fill`, or for a patched row its bit among those that `bits` gives for a range of patches.
    fn scatter(
        &self,
        rows: Rows,
        fill: bool,
        bits: impl FnOnce(Rows) -> Result<Option<BooleanBuffer>>,
    ) -> Result<BooleanBuffer> {
        charge(rows.len() / 8, 1)?;
        let patches = self.patches.within(rows.span())?;
        let (bits, mut mask) = (bits(patches.clone().into())?, Mask::new(rows.len(), fill));
        match bits {
            Some(bits) => {
                self.patches.for_each(rows, |place, patch| mask.set(place, bits.value(patch - patches.start)))?
            }
            None if fill => {}
            None => self.patches.for_each(rows, |place, _| mask.set(place, true))?,
        }
        Ok(mask.into())
    }
}

impl Decoder for Sparse {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        let valid = |patches: Rows| Ok(self.patches.values().nulls(patches)?.map(NullBuffer::into_inner));
        Ok(Some(self.scatter(rows, self.fill_is_valid, valid)?.into()))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.fill.fill(rows, out)?;
        self.patches.apply(rows, out)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        let (values, target, first) = (self.patches.values(), value_type(target), Rows::Range(0, 1));
        if value_width(values.dtype()).is_some() {
            return Ok(None);
        }
        if *target == DataType::Boolean {
            let bits = self.scatter(rows, self.fill.bits(first)?.value(0), |patches| values.bits(patches).map(Some))?;
            let nulls = if values.dtype().nullable { self.nulls(rows)? } else { None };
            return Ok(Some(Arc::new(BooleanArray::new(bits, nulls))));
        }
        let (mut codes, mut used) = (PoolVec::filled(rows.len(), 0u32)?, Vec::new());
        self.patches.for_each(rows, |place, patch| {
            used.push(patch);
            codes[place] = used.len() as u32;
        })?;
        let table = concat(&[self.fill.read(first, target)?, values.read(Rows::compact(&used), target)?])?;
        gather(&table, &codes, None, target).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        self.patches.retain(start, test, mask, |mask| self.fill.retain(start, test, mask)).map(|()| true)
    }
}
