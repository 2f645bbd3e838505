//! Tests on decoded data.

use arrow_array::UInt32Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{BooleanBuffer, i256};
use arrow_schema::DataType;
use vortical_buffer::{Mask, PoolVec};
use vortical_dtype::{Kind, PType};
use vortical_error::{Result, invalid};

use super::numbers::NumberTest;
use crate::assemble::value_type;
use crate::{Array, BLOCK_ROWS, Rows, Test, gather_bits, text, value_width};

/// With fewer selected rows than one in this many, they are fetched one by one.
const SPARSE: usize = 24;

impl Test {
    /// Which rows of an Arrow array are valid and pass.
    pub fn evaluate(&self, array: &dyn arrow_array::Array) -> Result<BooleanBuffer> {
        let mut mask = Mask::new(array.len(), true);
        self.retain_arrow(array, &mut mask)?;
        Ok(mask.into())
    }

    fn retain_arrow(&self, array: &dyn arrow_array::Array, mask: &mut Mask) -> Result<()> {
        if let Some(nulls) = array.logical_nulls() {
            mask.and(nulls.inner());
        }
        match array.data_type() {
            _ if !mask.any() => {}
            DataType::Boolean => {
                let bits = array.as_boolean().values();
                match (self.passes_key(i256::ZERO), self.passes_key(i256::ONE)) {
                    (true, true) => {}
                    (false, false) => mask.clear(),
                    (false, true) => mask.and(bits),
                    (true, false) => mask.and(&!bits),
                }
            }
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                let codes = arrow_cast::cast(dictionary.keys(), &DataType::UInt32)?;
                mask.and(&gather_bits(&self.evaluate(dictionary.values())?, UInt32Array::values(codes.as_primitive())));
            }
            kind @ DataType::RunEndEncoded(..) => {
                self.retain_arrow(&arrow_cast::cast(array, value_type(kind))?, mask)?
            }
            DataType::FixedSizeBinary(_) => {
                let values = array.as_fixed_size_binary();
                mask.retain(|row| self.passes_bytes(values.value(row)));
            }
            kind if text::is_text(kind) => self.retain_text(&text::as_views(array)?, mask),
            kind => {
                let width = kind.primitive_width().ok_or_else(|| invalid!("{kind} values cannot be compared"))?;
                // Temporal types and narrow decimals are signed integers.
                let signed = [PType::I32, PType::I64].into_iter().find(|ptype| ptype.width() == width);
                let data = array.to_data();
                let values = &data.buffers()[0][data.offset() * width..][..data.len() * width];
                NumberTest::new(self, PType::from_arrow(kind).or(signed), width).retain(values, mask.words_mut());
            }
        }
        Ok(())
    }

    fn retain_text(&self, values: &arrow_array::BinaryViewArray, mask: &mut Mask) {
        if let Self::Bytes(set) = self
            && let Some([wanted]) = set.points().as_deref()
        {
            // A view starts with its length and first bytes, which rule most rows out.
            let head = arrow_array::builder::make_view(wanted, 0, 0) as u64;
            return mask.retain(|row| values.views()[row] as u64 == head && values.value(row) == *wanted);
        }
        mask.retain(|row| self.passes_bytes(values.value(row)));
    }
}

pub(crate) fn retain_decoded(array: &Array, start: usize, test: &Test, mask: &mut Mask) -> Result<()> {
    let width = value_width(array.dtype());
    let target = match array.dtype().storage().kind {
        Kind::Utf8 | Kind::Binary => DataType::BinaryView,
        Kind::FixedSizeList(_, size) => DataType::FixedSizeBinary(size as i32),
        _ => array.dtype().storage().to_arrow(),
    };
    // Text is dear enough to decode that skipping rows pays much sooner.
    if mask.count() * if target == DataType::BinaryView { 3 } else { SPARSE } < mask.len() {
        let passing = test.evaluate(&array.read(Rows::At(&mask.positions(start)), &target)?)?;
        let mut passing = passing.iter();
        mask.retain(|_| passing.next() == Some(true));
        return Ok(());
    }
    let Some(width) = width else {
        let span = mask.span();
        return mask.edit(span.clone(), |mask| {
            test.retain_arrow(&array.read(Rows::Range(start + span.start, start + span.end), &target)?, mask)
        });
    };
    let test = NumberTest::new(test, array.dtype().ptype(), width);
    let mut values = PoolVec::<u8>::new(mask.len().min(BLOCK_ROWS) * width)?;
    let end = start + mask.len();
    for (first, words) in (start..).step_by(BLOCK_ROWS).zip(mask.words_mut().chunks_mut(BLOCK_ROWS / 64)) {
        if words.iter().any(|&word| word != 0) {
            let rows = Rows::Range(first, end.min(first + BLOCK_ROWS));
            let values = &mut values[..rows.len() * width];
            array.fill(rows, values)?;
            test.retain(values, words);
        }
    }
    array.retain_valid(start, mask)
}
