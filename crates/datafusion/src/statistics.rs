//! A footer's statistics, for the planner. It answers `count`, `min` and `max` from those marked exact.

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, Result, ScalarValue, Statistics};
use vortical::File;
use vortical::dtype::Scalar;

use crate::external;
use crate::translate::keeps_values;

pub(crate) fn of_file(file: &File, table: &Schema) -> Result<Statistics> {
    let (rows, stored) = (file.row_count() as usize, file.schema());
    let column = |(position, field): (usize, &Field)| {
        let same_place = stored.fields().get(position).filter(|stored| stored.name() == field.name());
        let found = same_place.map(|stored| (position, stored)).or_else(|| stored.fields().find(field.name()));
        match found {
            Some((index, stored)) if keeps_values(stored.data_type(), field.data_type()) => {
                of_column(file, index, field.data_type()).map_err(|error| external(error.in_file(file.name())))
            }
            // A custom adapter may fill a missing column with anything.
            _ => Ok(ColumnStatistics::new_unknown()),
        }
    };
    let column_statistics = table.fields().iter().map(AsRef::as_ref).enumerate().map(column).collect::<Result<_>>()?;
    // The footer does not have the decoded size, and the planner orders joins better by rows than by a guess at it.
    Ok(Statistics { num_rows: Precision::Exact(rows), total_byte_size: Precision::Absent, column_statistics })
}

fn of_column(file: &File, index: usize, data_type: &DataType) -> vortical::Result<ColumnStatistics> {
    let stored = file.footer().statistics(index)?;
    let dtype = file.footer().dtype().fields().and_then(|fields| fields.get(index)).map(|field| &field.dtype);
    // The file's bounds leave NaNs out, but DataFusion orders them at both ends.
    let bounded = |dtype: &&vortical::dtype::DType| {
        !data_type.is_nested() && (dtype.ptype().is_none_or(|ptype| !ptype.is_float()) || stored.nan_count == Some(0))
    };
    let bound = |bound: &Option<(Scalar, bool)>| {
        let (value, exact) = bound.as_ref()?;
        let array = value.to_array(dtype.filter(bounded)?).ok()?;
        let value = ScalarValue::try_from_array(&array, 0).and_then(|value| value.cast_to(data_type)).ok()?;
        (!value.is_null()).then_some(if *exact { Precision::Exact(value) } else { Precision::Inexact(value) })
    };
    let nulls = stored.null_count.or(dtype.filter(|dtype| !dtype.nullable).map(|_| 0));
    Ok(ColumnStatistics::new_unknown()
        .with_min_value(bound(&stored.min).unwrap_or_default())
        .with_max_value(bound(&stored.max).unwrap_or_default())
        .with_null_count(nulls.map_or(Precision::Absent, |nulls| Precision::Exact(nulls as usize))))
}
