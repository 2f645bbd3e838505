//! From integers to floats, and from tests on floats to tests on integers.

use arrow_buffer::{NullBuffer, i256};
use vortical_array::patches::Patches;
use vortical_array::{Array, Decoder, Integer, NodeReader, RangeSet, Rows, Scaling, Test, float_key, integer_range};
use vortical_buffer::Mask;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;
use vortical_simd::dispatch;

use crate::float::{Scale, bits};
use crate::{Exponents, Float, Metadata};

/// Translating a range costs as much as decoding about this many rows.
const ROWS_PER_RANGE: usize = 256;

/// Validates an ALP node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    match node.ptype(|ptype| matches!(ptype, PType::F32 | PType::F64))? {
        PType::F32 => Alp::<f32>::open(node),
        _ => Alp::<f64>::open(node),
    }
}

struct Alp<F> {
    encoded: Array,
    scale: Scale<F>,
    patches: Option<Patches>,
}

impl<F: Float> Alp<F> {
    fn open(node: NodeReader) -> Result<Array> {
        let Metadata { e, f, patches } = node.metadata()?;
        if e.max(f) as usize >= F::POWERS.len() {
            return Err(node.corrupt(format_args!("exponents {e} and {f} are too large")));
        }
        node.finish(Self {
            encoded: node.child(0, &DType::new(Kind::Primitive(F::Int::PTYPE), node.dtype.nullable), node.len)?,
            scale: Scale::new(Exponents { e: e as u8, f: f as u8 }),
            patches: patches.map(|patches| Patches::open(&node, &patches, 1, node.dtype)).transpose()?,
        })
    }

    /// The least integer whose float has at least this key. Decoding rounds, but never reverses an order.
    fn first_from(&self, key: &i256) -> i256 {
        let key = (*key).clamp(i64::MIN.into(), i64::MAX.into()).as_i128() as i64;
        let (mut low, max) = integer_range(F::Int::PTYPE);
        let mut high = max + 1;
        while low < high {
            let middle = (low + high) >> 1;
            let value = self.scale.decode(F::from_int(F::Int::from_bits(middle as u64)));
            if float_key(bits(value).to_bits(), size_of::<F>()) < key { low = middle + 1 } else { high = middle }
        }
        i256::from_i128(low)
    }
}

#[inline(always)]
fn convert<F: Float>(scale: Scale<F>, values: &mut [F]) {
    for value in values {
        *value = scale.decode(F::from_int(bytemuck::cast(*value)));
    }
}

impl<F: Float> Decoder for Alp<F> {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.encoded.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        // Only the factors of 64-bit floats have this size.
        if let Ok(factors) = bytemuck::try_cast(self.scale.to_float) {
            self.encoded.fill_scaled(rows, Scaling { addend: 0, factors }, bytemuck::cast_slice_mut(out))?;
        } else {
            for (rows, place) in rows.blocks() {
                let values: &mut [F] = &mut bytemuck::cast_slice_mut(out)[place];
                self.encoded.fill(rows, values)?;
                dispatch!(convert(self.scale, values));
            }
        }
        self.patches.as_ref().map_or(Ok(()), |patches| patches.apply(rows, out))
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let keys = match test {
            Test::Keys(keys) if (keys.ranges().len().saturating_sub(2)) * ROWS_PER_RANGE < mask.len() => keys,
            _ => return Ok(false),
        };
        let ranges = keys.ranges().map(|(start, end)| (self.first_from(start), end.map(|end| self.first_from(end))));
        let on_integers = Test::Keys(RangeSet::from_ranges(ranges));
        let unpatched = |mask: &mut Mask| self.encoded.retain(start, &on_integers, mask);
        match &self.patches {
            Some(patches) if patches.has_nulls()? => return Ok(false),
            Some(patches) => {
                patches.retain(start, test, mask, unpatched)?;
                self.encoded.retain_valid(start, mask)?;
            }
            None => unpatched(mask)?,
        }
        Ok(true)
    }
}
