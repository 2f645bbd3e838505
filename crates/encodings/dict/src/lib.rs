//! `vortex.dict`: each row is a code that picks one of a few values.
//!
//! ```
//! use vortical_array::{Child, Registry, plain::primitive};
//! use vortical_dtype::PType;
//!
//! let codes = Child { node: primitive::node(vec![1u8, 0, 1], None), ptype: PType::U8 };
//! let node = vortical_dict::node(codes, false, primitive::node(vec![0.5f64, 2.5], None), 2);
//! let array = Registry::new().with(vortical_dict::ID, vortical_dict::open).open(&node, &PType::F64.into(), 3)?;
//! assert_eq!(*array.values::<f64>(array.all())?, [2.5, 0.5, 2.5]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod values;

use std::sync::Arc;

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{ArrayRef, DictionaryArray, PrimitiveArray, downcast_integer};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::DataType;
use vortical_array::{Array, BLOCK_ROWS, Child, Decoder, Integer, Node, NodeReader, Rows, Test};
use vortical_array::{gather, gather_bits, gather_values, match_width, text, value_type, value_width};
use vortical_buffer::{Mask, charge};
use vortical_dtype::DType;
use vortical_error::{Result, corrupt, ensure};

pub use values::Values;

/// The array id.
pub const ID: &str = "vortex.dict";

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    values: u32,
    #[prost(int32, tag = "2")]
    codes_ptype: i32,
    #[prost(bool, optional, tag = "3")]
    codes_nullable: Option<bool>,
}

/// A node over unsigned `codes`, which are in range even at null rows, and `count` values.
pub fn node(codes: Child, codes_nullable: bool, values: Node, count: usize) -> Node {
    let metadata =
        Metadata { values: count as u32, codes_ptype: codes.ptype as i32, codes_nullable: Some(codes_nullable) };
    Node::new(ID).with_metadata(&metadata).with_children([codes.node, values])
}

/// Opens a node.
pub fn open(node: NodeReader) -> Result<Array> {
    let metadata: Metadata = node.metadata()?;
    let codes = DType::from(node.integer_type(metadata.codes_ptype)?);
    let codes =
        node.child(0, &codes.with_nullable(metadata.codes_nullable.unwrap_or(node.dtype.nullable)), node.len)?;
    Ok(array(codes, Arc::new(Values::new(node.child(1, node.dtype, metadata.values as usize)?))))
}

/// An array from opened parts. Arrays that share their values decode and test them once.
pub fn array(codes: Array, values: Arc<Values>) -> Array {
    Array::new(values.array().dtype().clone(), codes.len(), Dictionary { codes, values })
}

struct Dictionary {
    codes: Array,
    values: Arc<Values>,
}

impl Dictionary {
    /// Fails if a code at a valid row is out of range.
    fn check<C: Integer>(&self, rows: Rows, codes: &[C]) -> Result<()> {
        let stray = |code: C| code.to_bits() >= self.values.array().len() as u64;
        if vortical_simd::min_max(codes).is_some_and(|(min, max)| stray(min) || stray(max)) {
            let nulls = self.codes.nulls(rows)?;
            let sound = |(row, &code)| !stray(code) || nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            ensure!(codes.iter().enumerate().all(sound), "a code is not among {} values", self.values.array().len());
        }
        Ok(())
    }

    fn fill_from<T: Copy, C: Integer>(&self, values: &[T], rows: Rows, out: &mut [T]) -> Result<()> {
        let mut codes = vec![C::from_bits(0); rows.len().min(BLOCK_ROWS)];
        rows.blocks().try_for_each(|(rows, place)| {
            let codes = &mut codes[..rows.len()];
            self.codes.fill_integers(rows, codes)?;
            gather_values(values, codes, &mut out[place]);
            self.check(rows, codes)
        })
    }

    /// Decodes just the values that some rows use.
    fn take(&self, rows: Rows, target: &DataType) -> Result<ArrayRef> {
        self.values.array().take(
            bytemuck::cast_slice(&self.codes.integers::<u64>(rows)?),
            self.codes.nulls(rows)?,
            target,
        )
    }

    /// An Arrow dictionary with the values as they are stored; `None` if its keys are too narrow.
    fn keep<K: ArrowDictionaryKeyType<Native: Integer>>(
        &self,
        rows: Rows,
        target: &DataType,
    ) -> Result<Option<ArrayRef>> {
        if K::Native::from_usize(self.values.array().len().saturating_sub(1)).is_none() {
            return Ok(None);
        }
        // Without nullable codes, a null value is only how the file stores null rows, and Arrow's users expect null keys.
        let nulls = if self.codes.dtype().nullable { self.codes.nulls(rows) } else { self.nulls(rows) };
        let keys = PrimitiveArray::<K>::new(self.codes.integers::<K::Native>(rows)?.freeze().into(), nulls?);
        let dictionary =
            DictionaryArray::try_new(keys, self.values.arrow(target)?).map_err(|error| corrupt!("{error}"))?;
        Ok(Some(Arc::new(dictionary)))
    }
}

impl Decoder for Dictionary {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        let Some((valid, test)) = self.values.valid_codes()? else { return self.codes.nulls(rows) };
        let Rows::Range(start, _) = rows else {
            let valid = NullBuffer::new(gather_bits(valid, &self.codes.integers::<u32>(rows)?));
            return Ok(NullBuffer::union(Some(&valid), self.codes.nulls(rows)?.as_ref()));
        };
        charge(rows.len() / 8, 1)?;
        let mut valid = Mask::new(rows.len(), true);
        self.codes.retain(start, test, &mut valid)?;
        Ok(Some(NullBuffer::new(valid.into())))
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        if self.values.array().is_empty() || !self.values.worth_decoding(rows.len()) {
            let taken = self.take(rows, &self.values.array().dtype().storage().to_arrow())?;
            out.copy_from_slice(&taken.to_data().buffers()[0][..out.len()]);
            return Ok(());
        }
        match_width!(out.len() / rows.len(), T => {
            let (values, out): (&[T], &mut [T]) = (bytemuck::cast_slice(self.values.bytes()?), bytemuck::cast_slice_mut(out));
            match value_width(self.codes.dtype()) {
                Some(1) => self.fill_from::<T, u8>(values, rows, out),
                Some(2) => self.fill_from::<T, u16>(values, rows, out),
                _ => self.fill_from::<T, u32>(values, rows, out),
            }
        })
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        if let DataType::Dictionary(keys, values) = target {
            macro_rules! keep {
                ($K:ty) => {
                    self.keep::<$K>(rows, values)?
                };
            }
            if let Some(kept) = downcast_integer! { keys.as_ref() => (keep), _ => None } {
                return Ok(Some(kept));
            }
        }
        if value_width(self.values.array().dtype()).is_some() {
            return Ok(None);
        }
        let target = value_type(target);
        if !self.values.worth_decoding(rows.len()) {
            return self.take(rows, target).map(Some);
        }
        let values =
            if text::is_text(target) { self.values.arrow(&text::view_type(target)) } else { self.values.arrow(target) };
        gather(&values?, &self.codes.integers(rows)?, self.codes.nulls(rows)?, target).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        if !self.values.worth_decoding(mask.count()) {
            return Ok(false);
        }
        self.codes.retain(start, &*self.values.passing_codes(test)?, mask).map(|()| true)
    }
}
