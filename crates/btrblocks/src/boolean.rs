//! The choice of scheme for booleans and validity.

use arrow_buffer::{BooleanBuffer, NullBuffer};
use vortical_array::{Node, patches, plain};
use vortical_dtype::{DType, Kind, Scalar};

use crate::context::{Context, Scheme};
use crate::integer;
use crate::price::{self, NODE};

/// The validity child for these nulls, if there are any.
pub(crate) fn validity(nulls: Option<&NullBuffer>, cx: Context) -> Option<Node> {
    nulls.filter(|nulls| nulls.null_count() > 0).map(|nulls| compress(nulls.inner(), None, cx))
}

/// Adds nulls, if there are any, to an array whose scheme has none.
pub(crate) fn masked(values: Node, nulls: Option<&NullBuffer>, cx: Context) -> Node {
    match validity(nulls, cx) {
        Some(validity) => plain::masked::node(values, validity),
        None => values,
    }
}

pub(crate) fn compress(bits: &BooleanBuffer, nulls: Option<&NullBuffer>, cx: Context) -> Node {
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    // Whatever was under the nulls must not break runs, nor reach the file.
    let bits = &nulls.map_or_else(|| bits.clone(), |nulls| bits & nulls.inner());
    let scheme = choose(bits, cx).filter(|_| nulls.is_none() || cx.allows(Scheme::Masked));
    let (common, dtype) = (bits.count_set_bits() * 2 > bits.len(), DType::new(Kind::Bool, false));
    let node = match scheme {
        Some((Scheme::Constant, _)) => plain::constant::node(&Scalar::Bool(common), &dtype),
        Some((Scheme::Sparse, _)) => {
            let rows: Vec<u32> = (if common { !bits } else { bits.clone() }).set_indices_u32().collect();
            let values = plain::constant::node(&Scalar::Bool(!common), &dtype);
            let patches = patches::Encoded::new(rows.len(), integer::positions(&rows, cx.child()), values);
            vortical_sparse::node(&Scalar::Bool(common), &dtype, patches)
        }
        Some(_) => {
            let ends: Vec<u32> =
                changes(bits).set_indices_u32().map(|row| row + 1).chain([bits.len() as u32]).collect();
            let values = BooleanBuffer::collect_bool(ends.len(), |run| bits.value(0) == (run % 2 == 0));
            vortical_runend::node(
                integer::positions(&ends, cx.child()),
                plain::boolean::node(&values, None),
                ends.len(),
            )
        }
        None => return plain::boolean::node(bits, validity(nulls, cx)),
    };
    masked(node, nulls, cx)
}

/// What [`compress`] would take for bits without nulls.
pub(crate) fn price(bits: &BooleanBuffer, cx: Context) -> usize {
    choose(bits, cx).map_or(NODE + bits.len() / 8, |(_, price)| price)
}

/// Bit `i` is set where rows `i` and `i + 1` differ. There must be a row.
pub(crate) fn changes(bits: &BooleanBuffer) -> BooleanBuffer {
    &bits.slice(0, bits.len() - 1) ^ &bits.slice(1, bits.len() - 1)
}

/// The scheme that beats a bitmap, if any, with its price.
fn choose(bits: &BooleanBuffer, cx: Context) -> Option<(Scheme, usize)> {
    let (rows, set) = (bits.len(), bits.count_set_bits());
    let rare = set.min(rows - set);
    if rows > 0 && rare == 0 && cx.allows(Scheme::Constant) {
        return Some((Scheme::Constant, NODE));
    }
    if rows / 8 <= 2 * NODE {
        return None;
    }
    let runs = changes(bits).count_set_bits() + 1;
    let placed = |count| 2 * NODE + price::positions(count, rows) + price::step_toll(count);
    let prices = [(Scheme::RunEnd, placed(runs) + runs / 8), (Scheme::Sparse, placed(rare))];
    let can_patch = rare > 0 && cx.allows(Scheme::Constant);
    let possible = |&(scheme, _): &(Scheme, usize)| cx.allows(scheme) && (scheme != Scheme::Sparse || can_patch);
    prices.into_iter().filter(possible).min_by_key(|&(_, price)| price).filter(|&(_, price)| price < rows / 8)
}
