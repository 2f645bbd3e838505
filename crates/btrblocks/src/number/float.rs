//! The choice between ALP and ALP-RD.

use vortical_alp::{Float, rd};
use vortical_array::Node;
use vortical_dtype::PType;

use super::summary::Summary;
use super::{Numbers, PACKING};
use crate::context::{Context, Scheme};
use crate::word::Word;

/// Compresses floats of 32 or 64 bits, unless neither scheme is allowed.
pub(super) fn compress<T: Word>(numbers: Numbers<T>, summary: &Summary, cx: Context) -> Option<Node> {
    let sample: Vec<T> = summary.sample.iter().map(|&bits| T::from_bits(bits)).collect();
    match numbers.ptype {
        PType::F32 => compress_as::<f32, u32>(numbers.cast(), bytemuck::cast_slice(&sample), cx),
        _ => compress_as::<f64, u64>(numbers.cast(), bytemuck::cast_slice(&sample), cx),
    }
}

fn compress_as<F: Float, T: Word>(numbers: Numbers<T>, sample: &[F], cx: Context) -> Option<Node> {
    let values: &[F] = bytemuck::cast_slice(numbers.values);
    let patch_cx = cx.child().without(&[Scheme::Alp, Scheme::Rle]);
    let decimal = cx.allows(Scheme::Alp).then(|| vortical_alp::exponents(sample));
    let decimal_bits = decimal.map_or(usize::MAX, |exponents| vortical_alp::estimate_bits(sample, exponents));
    // ALP-RD keeps all but the leading 16 bits at best.
    let split = (cx.allows(Scheme::AlpRd) && decimal_bits > sample.len() * (8 * size_of::<T>() - 16))
        .then(|| rd::Split::train(sample));
    if let Some(split) = split.filter(|split| split.estimate_bits(sample) < decimal_bits) {
        let parts = rd::encode(values, &split, numbers.nulls);
        let codes = super::compress(Numbers::new(&parts.codes, PType::U16, numbers.nulls), cx.child().only(PACKING));
        let right = Numbers::new(bytemuck::cast_slice::<_, T>(&parts.right), numbers.ptype.to_unsigned(), None);
        let right = super::compress(right, cx.child().only(PACKING));
        let patches = super::patches(&parts.positions, &parts.exceptions, PType::U16, patch_cx.only(PACKING));
        return Some(rd::node(&split, codes, right, patches));
    }
    let exponents = decimal?;
    let encoded = vortical_alp::encode(values, exponents, numbers.nulls);
    let integers =
        Numbers::new(bytemuck::cast_slice::<_, T>(&encoded.integers), numbers.ptype.to_signed(), numbers.nulls);
    // Repeats are looked for among the floats, where each distinct value is then converted only once.
    let integers = super::compress(integers, cx.child().without(&[Scheme::Dict, Scheme::Rle, Scheme::RunEnd]));
    let exceptions: &[T] = bytemuck::cast_slice(&encoded.exceptions);
    Some(vortical_alp::node(
        exponents,
        integers,
        super::patches(&encoded.positions, exceptions, numbers.ptype, patch_cx),
    ))
}
