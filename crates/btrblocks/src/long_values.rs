//! Repeats and nulls among values too long to be a word: text, bytes and wide decimals.

use arrow_array::{Array, UInt32Array};
use vortical_array::{Node, patches, plain};
use vortical_dtype::{DType, Scalar};
use vortical_error::Result;

use crate::cascade::Plan;
use crate::context::{Context, Scheme};
use crate::dictionary::{self, ByteTable, Limit};
use crate::price::{self, NODE};
use crate::{boolean, integer};

/// Compresses values without looking for repeats.
pub(crate) type Direct = fn(&dyn Array, &mut Plan, Context) -> Result<Node>;

/// Chooses among a constant, a dictionary, a sparse array and `direct`, which also compresses their children.
pub(crate) fn compress(array: &dyn Array, dtype: &DType, plan: &mut Plan, cx: Context, direct: Direct) -> Result<Node> {
    if let Some(node) = without_repeats(array, dtype, plan, cx, direct)? {
        return Ok(node);
    }
    let valid = array.len() - array.null_count();
    // Vortex 0.36 reads sparse arrays only of numbers and booleans.
    let may_be_sparse = cx.allows(Scheme::Sparse) && cx.edition.first_reader() >= 42;
    match array.nulls() {
        Some(nulls) if valid > 0 && valid * 4 + 4 * NODE < array.len() && may_be_sparse => {
            let rows = UInt32Array::from_iter_values(nulls.inner().set_indices_u32());
            let values = direct(&arrow_select::take::take(array, &rows, None)?, plan, cx.child())?;
            let patches = patches::Encoded::new(valid, integer::positions(rows.values(), cx.child()), values);
            Ok(vortical_sparse::node(&Scalar::Null, dtype, patches))
        }
        _ => direct(array, plan, cx),
    }
}

fn without_repeats(
    array: &dyn Array,
    dtype: &DType,
    plan: &mut Plan,
    cx: Context,
    direct: Direct,
) -> Result<Option<Node>> {
    let (rows, has_nulls) = (array.len(), array.null_count() > 0);
    let open = cx.allows(Scheme::Dict) && !plan.lost.contains(Scheme::Dict);
    let constant_codes = 1 + usize::from(has_nulls);
    let estimate = if open { ByteTable::estimate_distinct(array)? } else { usize::MAX };
    let codes = if estimate < rows + rows / 4 { rows } else { constant_codes };
    let mut table = ByteTable::with_capacity(estimate.min(codes));
    let Some(mut codes) = table.encode(array, Limit { codes, bytes: 1 << 30 }).filter(|_| rows > 1) else {
        return Ok(None);
    };
    if table.len() == constant_codes && cx.allows(Scheme::Constant) && (!has_nulls || cx.allows(Scheme::Masked)) {
        let values = table.values(array.data_type())?;
        let value = Scalar::from_array(&values, values.len() - 1)?;
        if value.is_portable(dtype) {
            let constant = plain::constant::node(&value, &dtype.with_nullable(false));
            return Ok(Some(boolean::masked(constant, array.nulls(), cx)));
        }
    }
    if !cx.allows(Scheme::Dict) {
        return Ok(None);
    }
    // Null rows cost next to nothing either way.
    let valid = rows - array.null_count();
    let repeats = (valid + usize::from(has_nulls)).saturating_sub(table.len());
    let saving = match repeats * 4 > valid * 3 && valid >= price::BLOCK {
        true => usize::MAX,
        false => {
            let total: usize = codes.iter().map(|&code| table.value(code).len()).sum();
            price::long_values(repeats, total - table.size(), total, dtype)
        }
    };
    if saving > 2 * NODE {
        if let Some(order) = dictionary::frequency_order(std::slice::from_ref(&codes), table.len(), cx.child()) {
            dictionary::renumber(&mut codes, &order);
            table.reorder(&order);
        }
        let codes = dictionary::compress_codes(&codes, table.len(), cx.child());
        if NODE + price::of(&codes.node) + price::lookup_toll(rows) < saving {
            let values = direct(&table.values(array.data_type())?, plan.child(0), cx.child())?;
            return Ok(Some(vortical_dict::node(codes, false, values, table.len())));
        }
    }
    plan.lost.insert(Scheme::Dict);
    Ok(None)
}
