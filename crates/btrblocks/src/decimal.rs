//! The choice of scheme for decimals.

use arrow_array::Array;
use arrow_buffer::{NullBuffer, ScalarBuffer};
use vortical_array::{Node, plain};
use vortical_buffer::Bytes;
use vortical_dtype::{DType, PType};
use vortical_error::Result;
use vortical_simd::dispatch;

use crate::cascade::Plan;
use crate::context::{Context, Scheme};
use crate::number::Numbers;
use crate::word::{Word, values_of};
use crate::{boolean, integer, long_values};

/// Decimals become the narrowest integers that hold them. Those beyond 64 bits can only have their repeats removed.
pub(crate) fn compress(array: &dyn Array, dtype: &DType, plan: &mut Plan, cx: Context) -> Result<Node> {
    if cx.allows(Scheme::DecimalParts) {
        let nulls = array.nulls();
        let node = match width(array) {
            4 => Some(as_integers(Numbers::new(&values_of::<u32>(array), PType::I32, nulls), plan, cx)),
            8 => Some(as_integers(Numbers::new(&values_of::<u64>(array), PType::I64, nulls), plan, cx)),
            width => match width {
                16 => shorten::<2, 1>(&words(array), nulls),
                _ => shorten::<4, 1>(&words(array), nulls),
            }
            .map(|values| as_integers(Numbers::new(&values, PType::I64, nulls), plan, cx)),
        };
        if let Some(node) = node {
            return Ok(node);
        }
    }
    // Vortex 0.36 panics when it looks up decimals among which there is a null.
    if array.null_count() > 0 && cx.edition.first_reader() < 42 {
        return Ok(uncompressed(array, cx));
    }
    long_values::compress(array, dtype, plan, cx, |array, _, cx| Ok(uncompressed(array, cx)))
}

fn as_integers<T: Word>(numbers: Numbers<T>, plan: &mut Plan, cx: Context) -> Node {
    let child = integer::convert(numbers, integer::narrowest(numbers), &mut plan.numbers, cx.child());
    vortical_decimal_parts::node(child.ptype, child.node)
}

fn uncompressed(array: &dyn Array, cx: Context) -> Node {
    let (width, validity, data) = (width(array), boolean::validity(array.nulls(), cx), array.to_data());
    if let Some(halves) = (width == 32).then(|| shorten::<4, 2>(&words(array), array.nulls())).flatten() {
        return plain::decimal::node(Bytes::new(halves.into(), 16), 16, validity);
    }
    let bytes = data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
    plain::decimal::node(Bytes::new(bytes, width.min(16)), width, validity)
}

fn width(array: &dyn Array) -> usize {
    array.data_type().primitive_width().unwrap_or_default()
}

/// The words of decimals that have two or four each.
fn words(array: &dyn Array) -> ScalarBuffer<u64> {
    let (data, words) = (array.to_data(), width(array) / 8);
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset() * words, data.len() * words)
}

/// Cuts signed integers of `LONG` words to `SHORT` words, unless a valid one does not fit.
fn shorten<const LONG: usize, const SHORT: usize>(words: &[u64], nulls: Option<&NullBuffer>) -> Option<Vec<u64>> {
    #[inline(always)]
    fn excess<const LONG: usize, const SHORT: usize>(value: &[u64; LONG]) -> u64 {
        let sign = (value[SHORT - 1] >> 63).wrapping_neg();
        value[SHORT..].iter().fold(0, |excess, &word| excess | (word ^ sign))
    }
    let values = words.as_chunks::<LONG>().0;
    let (mut short, mut lost) = (vec![0; values.len() * SHORT], 0);
    dispatch!(for (short, value) in short.as_chunks_mut::<SHORT>().0.iter_mut().zip(values) {
        short.copy_from_slice(&value[..SHORT]);
        lost |= excess::<LONG, SHORT>(value);
    });
    let only_nulls = |nulls: &NullBuffer| nulls.valid_indices().all(|row| excess::<LONG, SHORT>(&values[row]) == 0);
    (lost == 0 || nulls.is_some_and(only_nulls)).then_some(short)
}
