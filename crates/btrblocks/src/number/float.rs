//! ALP and ALP-RD.

use vortical_alp::{Float, rd};
use vortical_array::{Node, plain};
use vortical_dtype::PType;

use super::summary::Summary;
use super::{NumberPlan, Numbers, PACKING};
use crate::context::{Context, Scheme};
use crate::price::BLOCK;
use crate::word::Word;

/// The rows by which the decimal digits at one place are judged.
const WINDOW: usize = 32;

/// Compresses floats of 32 or 64 bits, if either scheme is allowed and fits.
pub(super) fn compress<T: Word>(
    numbers: Numbers<T>,
    summary: &Summary,
    plan: &mut NumberPlan,
    cx: Context,
) -> Option<Node> {
    let sample: Vec<T> = summary.sample.iter().map(|&bits| T::from_bits(bits)).collect();
    match numbers.ptype {
        PType::F32 => compress_as::<f32, u32>(numbers.cast(), bytemuck::cast_slice(&sample), plan, cx),
        _ => compress_as::<f64, u64>(numbers.cast(), bytemuck::cast_slice(&sample), plan, cx),
    }
}

fn compress_as<F: Float, T: Word>(
    numbers: Numbers<T>,
    sample: &[F],
    plan: &mut NumberPlan,
    cx: Context,
) -> Option<Node> {
    let values: &[F] = bytemuck::cast_slice(numbers.values);
    let decimal = cx.allows(Scheme::Alp).then(|| vortical_alp::exponents(sample));
    let decimal_bits = decimal.map_or(usize::MAX, |exponents| vortical_alp::estimate_bits(sample, exponents));
    // ALP-RD keeps all but the leading 16 bits at best.
    let split = (cx.allows(Scheme::AlpRd) && decimal_bits > sample.len() * (8 * size_of::<T>() - 16))
        .then(|| rd::Split::train(sample));
    // ALP does better than its estimate, which knows nothing of pieces and patches.
    if let Some(split) = split.filter(|split| split.estimate_bits(sample) < decimal_bits - decimal_bits / 11) {
        let parts = rd::encode(values, &split, numbers.nulls);
        let codes = super::compress(Numbers::new(&parts.codes, PType::U16, numbers.nulls), cx.child().only(PACKING));
        let right = Numbers::new(bytemuck::cast_slice::<_, T>(&parts.right), numbers.ptype.to_unsigned(), None);
        let right = super::compress(right, cx.child().only(PACKING));
        let patches =
            super::patches(&parts.positions, &parts.exceptions, PType::U16, cx.child().only(PACKING).without_patches());
        return Some(rd::node(&split, codes, right, patches));
    }
    let exponents = decimal?;
    let encoded = vortical_alp::encode(values, exponents, numbers.nulls);
    if encoded.positions.len() * 2 > values.len() {
        return None;
    }
    let integers =
        Numbers::new(bytemuck::cast_slice::<_, T>(&encoded.integers), numbers.ptype.to_signed(), numbers.nulls);
    // Repeats are looked for among the floats, where each distinct value is then converted only once.
    let integers = super::compress_chunk(
        integers,
        plan,
        cx.for_alp().child().without(&[Scheme::Dict, Scheme::Rle, Scheme::RunEnd]),
    );
    let exceptions: &[T] = bytemuck::cast_slice(&encoded.exceptions);
    // Most exceptions are decimals that these exponents round the wrong way, and that other exponents get right.
    // They take no level of the cascade: each round at least halves them.
    let patches = super::patches(&encoded.positions, exceptions, numbers.ptype, cx.for_alp().without(&[Scheme::Rle]));
    Some(vortical_alp::node(exponents, integers, patches))
}

/// The row at which floats go from one number of decimal digits to another, as where two series meet.
pub(super) fn change_of_digits<T: Word>(numbers: Numbers<T>) -> Option<usize> {
    let last = numbers.values.len().checked_sub(4 * BLOCK).map(|_| numbers.values.len() - WINDOW)?;
    let digits = |row: usize| match numbers.ptype {
        PType::F32 => decimal_digits(f32::from_bits(numbers.values[row].to_bits() as u32).into(), true),
        _ => decimal_digits(f64::from_bits(numbers.values[row].to_bits()), false),
    };
    let usual = |start: usize| {
        let mut window: [_; WINDOW] = std::array::from_fn(|at| digits(start + at));
        *window.select_nth_unstable(WINDOW * 3 / 4).1
    };
    let (before, after) = (usual(0), usual(last));
    if before == after {
        return None;
    }
    let (mut low, mut high) = (0, last);
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if usual(middle) == before { &mut low } else { &mut high }) = middle;
    }
    let mut longer = (low..high + WINDOW).filter(|&row| digits(row) > before.min(after));
    let cut = if before > after { longer.next_back()? + 1 } else { longer.next()? };
    (WINDOW..last).contains(&cut).then_some(cut)
}

/// The digits after the point, or `u32::MAX` if the float is no short decimal.
fn decimal_digits(value: f64, is_f32: bool) -> u32 {
    let limit = if is_f32 { 4e6 } else { 1e15 };
    let is_exact = |power: f64| match (value * power).round() / power {
        rounded if is_f32 => rounded as f32 == value as f32,
        rounded => rounded == value,
    };
    let powers = std::iter::successors(Some(1.0), |power| Some(power * 10.0)).take(19);
    powers.take_while(|power| (value * power).abs() < limit).position(is_exact).map_or(u32::MAX, |digits| digits as u32)
}

/// Compresses the floats on either side of a [`change_of_digits`] by themselves.
pub(super) fn in_two_pieces<T: Word>(numbers: Numbers<T>, cx: Context) -> Option<Node> {
    let cut = change_of_digits(numbers)?;
    Some(plain::chunked::node([0..cut, cut..numbers.values.len()].map(|rows| {
        let nulls = numbers.nulls.map(|nulls| nulls.slice(rows.start, rows.len()));
        let mut plan = NumberPlan::default();
        plan.lost.insert(Scheme::Chunked);
        (
            rows.len(),
            super::compress_chunk(Numbers::new(&numbers.values[rows], numbers.ptype, nulls.as_ref()), &mut plan, cx),
        )
    })))
}
