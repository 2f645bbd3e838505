//! Comparisons between two columns.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, NullBuffer, i256};
use arrow_cast::cast;
use arrow_ord::cmp;
use arrow_schema::DataType;
use vortical_error::{Result, invalid};

use crate::domain::{Domain, flatten, keys};
use crate::{Operator, RowTest};

/// How to bring two columns to one scale.
#[derive(Clone, Copy)]
enum Common {
    Bytes,
    /// SQL rounds an integer or decimal to the float type that it meets.
    Floats {
        single: bool,
    },
    /// Each side's keys times its factor.
    Scaled(i256, i256),
}

/// `None` if values of these domains do not compare.
pub(crate) fn columns(left: Domain, operator: Operator, right: Domain, signed_nans: bool) -> Option<RowTest> {
    use Domain::*;
    let as_number = |domain| if domain == Bool { Exact { scale: 0 } } else { domain };
    let power = |digits: i32| i256::from_i128(10).checked_pow(digits.max(0) as u32);
    let common = match (as_number(left), as_number(right)) {
        (Text | Binary, Text | Binary) => Common::Bytes,
        (Float { .. }, Float { .. }) => Common::Floats { single: false },
        (Float { width }, Exact { .. }) | (Exact { .. }, Float { width }) => Common::Floats { single: width < 8 },
        (Exact { scale: left }, Exact { scale: right }) => {
            let difference = i32::from(right) - i32::from(left);
            Common::Scaled(power(difference)?, power(-difference)?)
        }
        (Temporal { measure, tick_nanos: left }, Temporal { measure: other, tick_nanos: right })
            if measure == other =>
        {
            Common::Scaled(i256::from_i128(left), i256::from_i128(right))
        }
        _ => return None,
    };
    Some(RowTest::new(move |arrays: &[ArrayRef]| {
        let [left, right] = arrays else { return Err(invalid!("a comparison takes two columns")) };
        let (left, right) = (flatten(left)?, flatten(right)?);
        if left.len() != right.len() {
            return Err(invalid!("columns of {} and {} rows cannot be compared", left.len(), right.len()));
        }
        let passing = match common {
            Common::Floats { single } => floats(&left, operator, &right, single, signed_nans)?,
            _ if left.data_type() == right.data_type() => same_type(&left, operator, &right)?,
            Common::Bytes => {
                same_type(&cast(&left, &DataType::BinaryView)?, operator, &cast(&right, &DataType::BinaryView)?)?
            }
            Common::Scaled(left_factor, right_factor) => {
                let (left, right) = (scaled(&left, left_factor)?, scaled(&right, right_factor)?);
                BooleanBuffer::collect_bool(left.len(), |row| operator.accepts(left[row].cmp(&right[row])))
            }
        };
        Ok(match NullBuffer::union(left.nulls(), right.nulls()) {
            Some(valid) => &passing & valid.inner(),
            None => passing,
        })
    }))
}

fn same_type(left: &ArrayRef, operator: Operator, right: &ArrayRef) -> Result<BooleanBuffer> {
    let kernel = match operator {
        Operator::Eq => cmp::eq,
        Operator::NotEq => cmp::neq,
        Operator::Lt => cmp::lt,
        Operator::LtEq => cmp::lt_eq,
        Operator::Gt => cmp::gt,
        Operator::GtEq => cmp::gt_eq,
    };
    Ok(kernel(left, right)?.into_parts().0)
}

/// Only one of two decimals is ever scaled, so saturating keeps their order.
fn scaled(array: &dyn Array, factor: i256) -> Result<Vec<i256>> {
    let mut keys = keys(array).ok_or_else(|| invalid!("{} values are not numbers", array.data_type()))?;
    if factor != i256::ONE {
        for key in &mut keys {
            *key = key.checked_mul(factor).unwrap_or(if key.is_negative() { i256::MIN } else { i256::MAX });
        }
    }
    Ok(keys)
}

fn floats(
    left: &ArrayRef,
    operator: Operator,
    right: &ArrayRef,
    single: bool,
    signed_nans: bool,
) -> Result<BooleanBuffer> {
    let widen = |array: &ArrayRef| {
        let rounded = if single { &cast(array, &DataType::Float32)? } else { array };
        cast(rounded, &DataType::Float64).map(|wide| wide.as_primitive::<Float64Type>().values().clone())
    };
    let (left, right) = (widen(left)?, widen(right)?);
    Ok(BooleanBuffer::collect_bool(left.len(), |row| operator.accepts(float_order(left[row], right[row], signed_nans))))
}

fn float_order(left: f64, right: f64, signed_nans: bool) -> Ordering {
    left.partial_cmp(&right)
        .unwrap_or_else(|| if signed_nans { left.total_cmp(&right) } else { left.is_nan().cmp(&right.is_nan()) })
}
