//! The least and greatest values of a column, and its number of nulls.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, UInt64Array, downcast_primitive_array};
use arrow_ord::ord::make_comparator;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;
use vortical_csv::Printer;
use vortical_error::Result;

/// Nulls and NaN are neither least nor greatest, and nested values have no order.
#[derive(Default)]
pub struct Extremes {
    /// The minimum and the maximum.
    pair: Option<ArrayRef>,
    pub nulls: u64,
}

impl Extremes {
    pub fn add(&mut self, array: &dyn Array) -> Result<()> {
        self.nulls += array.logical_null_count() as u64;
        let pair = match array.data_type() {
            DataType::Dictionary(_, values) => pair_of(&arrow_cast::cast(array, values)?)?,
            DataType::RunEndEncoded(_, values) => pair_of(&arrow_cast::cast(array, values.data_type())?)?,
            _ => pair_of(array)?,
        };
        self.pair = match (self.pair.take(), pair) {
            (Some(old), Some(new)) => pair_of(&concat(&[&old, &new])?)?,
            (old, new) => old.or(new),
        };
        Ok(())
    }

    /// The minimum and the maximum as text.
    pub fn printed(&self) -> Result<[Option<String>; 2]> {
        let Some(pair) = &self.pair else { return Ok([None, None]) };
        let printer = Printer::new(pair)?;
        Ok([0, 1].map(|row| printer.string(row)))
    }
}

fn pair_of(array: &dyn Array) -> Result<Option<ArrayRef>> {
    let nulls = array.logical_nulls();
    let rows = (0..array.len()).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
    let found = downcast_primitive_array!(
        array => {
            let values = array.values();
            let ordered = |&row: &usize| values[row].partial_cmp(&values[row]).is_some();
            positions(rows.filter(ordered), |a, b| values[a].is_lt(values[b]))
        }
        data_type if data_type.is_nested() => None,
        _ => {
            let compare = make_comparator(array, array, Default::default())?;
            positions(rows, |a, b| compare(a, b).is_lt())
        }
    );
    let Some(found) = found else { return Ok(None) };
    let pair = take(array, &UInt64Array::from_iter_values(found.map(|row| row as u64)), None)?;
    // Views would keep the text of every batch alive.
    Ok(Some(match pair.data_type() {
        DataType::Utf8View => std::sync::Arc::new(pair.as_string_view().gc()),
        DataType::BinaryView => std::sync::Arc::new(pair.as_binary_view().gc()),
        _ => pair,
    }))
}

fn positions(mut rows: impl Iterator<Item = usize>, less: impl Fn(usize, usize) -> bool) -> Option<[usize; 2]> {
    let first = rows.next()?;
    Some(rows.fold([first; 2], |[min, max], row| {
        [if less(row, min) { row } else { min }, if less(max, row) { row } else { max }]
    }))
}
