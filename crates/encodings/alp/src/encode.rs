//! From floats to integers and exceptions.

use std::cmp::Reverse;

use arrow_buffer::NullBuffer;
use bytemuck::Zeroable;
use vortical_array::{Integer, Node, patches};
use vortical_simd::dispatch;

use crate::float::Scale;
use crate::{Exponents, Float, ID, Metadata};

/// How many values each pair of exponents is first tried on.
const FIRST_ROUND: usize = 32;
/// How many pairs go on to be tried on the whole sample.
const FINALISTS: usize = 6;

/// Floats as integers, and those that have none.
#[derive(Clone, Debug)]
pub struct Encoded<F: Float> {
    /// One per row. Null rows and exceptions repeat a neighbour, so they widen no range.
    pub integers: Vec<F::Int>,
    /// The rows that need a patch, ascending. None of them is null.
    pub positions: Vec<u32>,
    /// Their values.
    pub exceptions: Vec<F>,
}

/// The exponents that store a sample in the fewest bits.
pub fn exponents<F: Float>(sample: &[F]) -> Exponents {
    let few: Vec<_> = sample.iter().copied().step_by(sample.len().div_ceil(FIRST_ROUND).max(1)).collect();
    let pairs = (0..F::POWERS.len() as u8).flat_map(|e| (0..=e).map(move |f| Exponents { e, f }));
    let mut ranked: Vec<_> = pairs.map(|pair| (estimate_bits(&few, pair), pair)).collect();
    // Among equals, large exponents tend to have fewer exceptions outside the sample.
    ranked.sort_unstable_by_key(|&(bits, Exponents { e, f })| (bits, Reverse(e), Reverse(f)));
    let finalists = ranked.into_iter().take(FINALISTS).map(|(_, pair)| pair);
    let Exponents { e, f } = finalists.min_by_key(|&pair| estimate_bits(sample, pair)).unwrap_or_default();
    // Pairs with this many digits give the same integers, so a narrower range among them is mere chance.
    let alike = (e - f..F::POWERS.len() as u8).rev().map(|other| Exponents { e: other, f: other - (e - f) });
    alike.min_by_key(|&pair| measure(sample, pair).1).unwrap_or_default()
}

/// The bits that a whole sample takes once its integers are packed and its exceptions are patches.
pub fn estimate_bits<F: Float>(sample: &[F], exponents: Exponents) -> usize {
    let (width, exceptions) = measure(sample, exponents);
    sample.len() * width + exceptions * (8 * size_of::<F>() + 16)
}

/// The bits that the range of the integers takes, and the number of exceptions.
fn measure<F: Float>(sample: &[F], exponents: Exponents) -> (usize, usize) {
    #[inline(always)]
    fn kernel<F: Float>(sample: &[F], scale: Scale<F>) -> (F::Int, F::Int, u64) {
        let sign = 1 << (8 * size_of::<F>() - 1);
        // Given constants, the compiler would rewrite the loop into a form that it cannot vectorise.
        let (least, greatest) = std::hint::black_box((F::Int::from_bits(sign), F::Int::from_bits(!sign)));
        let (mut min, mut max, mut exceptions) = (greatest, least, 0);
        for &value in sample {
            let (int, exact) = scale.encode(value);
            min = min.min(if exact { int } else { greatest });
            max = max.max(if exact { int } else { least });
            exceptions += u64::from(!exact);
        }
        (min, max, exceptions)
    }
    let (min, max, exceptions) = dispatch!(kernel(sample, Scale::new(exponents)));
    let width = if min < max { max.to_bits().wrapping_sub(min.to_bits()).ilog2() + 1 } else { 0 };
    (width as usize, exceptions as usize)
}

/// Converts floats to integers. Null rows may hold anything.
pub fn encode<F: Float>(values: &[F], exponents: Exponents, nulls: Option<&NullBuffer>) -> Encoded<F> {
    /// Returns a bit for each exception.
    #[inline(always)]
    fn kernel<F: Float>(values: &[F; 64], scale: Scale<F>, integers: &mut [F::Int; 64]) -> u64 {
        let mut exceptions = 0;
        for index in 0..64 {
            let exact;
            (integers[index], exact) = scale.encode(values[index]);
            exceptions |= if exact { 0 } else { 1 << index };
        }
        exceptions
    }
    assert!(values.len() <= u32::MAX as usize);
    let scale = Scale::new(exponents);
    let (mut integers, mut positions) = (Vec::with_capacity(values.len()), Vec::new());
    let validity = nulls.map(|nulls| nulls.inner().bit_chunks());
    let mut validity = validity.iter().flat_map(|bits| bits.iter_padded());
    let (mut group, mut padded) = ([F::Int::zeroed(); 64], [F::zeroed(); 64]);
    let mut leading = 0;
    dispatch!(for values in values.chunks(64) {
        let whole = values.as_array().unwrap_or_else(|| {
            padded[..values.len()].copy_from_slice(values);
            &padded
        });
        let (start, valid) = (integers.len(), validity.next().unwrap_or(u64::MAX));
        let mut gaps = (kernel(whole, scale, &mut group) | !valid) & u64::MAX >> (64 - values.len());
        integers.extend_from_slice(&group[..values.len()]);
        while gaps != 0 {
            let (bit, row) = (gaps.trailing_zeros(), start + gaps.trailing_zeros() as usize);
            if valid >> bit & 1 == 1 {
                positions.push(row as u32);
            }
            leading += usize::from(row == leading);
            // The lesser of two, since repeating an outlier would cost a patch.
            integers[row] = integers[row.saturating_sub(1)]
                .min(integers[row.saturating_sub(2).max(leading).min(row.saturating_sub(1))]);
            gaps &= gaps - 1;
        }
    });
    let first = integers.get(leading).copied().unwrap_or_default();
    integers[..leading].fill(first);
    let exceptions = positions.iter().map(|&row| values[row as usize]).collect();
    Encoded { integers, positions, exceptions }
}

/// A node over the integers that [`encode`] gave, which carry the nulls.
pub fn node(exponents: Exponents, encoded: Node, patches: Option<patches::Encoded>) -> Node {
    let Exponents { e, f } = exponents;
    let metadata = Metadata { e: e.into(), f: f.into(), patches: patches.as_ref().map(|patches| patches.metadata) };
    let patches = patches.into_iter().flat_map(|patches| patches.children);
    Node::new(ID).with_metadata(&metadata).with_children([encoded]).with_children(patches)
}
