//! The parts of a report that come from values: each chunk's minimum and maximum, and charts of the zone maps.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use rayon::prelude::*;
use vortical::File;
use vortical_error::{ErrorKind, Result};

use super::report::{Column, Report, Role};
use crate::extremes::Extremes;
use crate::progress::Progress;
use crate::threads;

/// The range of each zone, scaled so that the column spans 0 to 1. `None` for a zone without bounds.
pub struct ZoneChart(pub Vec<Option<(f64, f64)>>);

/// Decodes the columns of the report, since bounds in a file may be shortened and zones need not end with chunks.
pub fn add_to(report: &mut Report, file: &File, charts: bool) -> Result<()> {
    let progress = Progress::new("reading", report.columns.iter().map(|column| column.bytes).sum());
    let add = |column: &mut Column| {
        if charts {
            column.zones = zone_chart(file, column.index)?;
        }
        add_extremes(column, file, &progress)
    };
    let columns = report.columns.par_iter_mut().filter(|column| column.index < file.schema().fields().len());
    threads::pool()?.install(|| {
        // The size of a column is worth knowing even if we lack its encoding.
        columns
            .map(add)
            .filter(|result| !matches!(result, Err(error) if error.kind() == ErrorKind::Unsupported))
            .collect()
    })
}

fn add_extremes(column: &mut Column, file: &File, progress: &Progress) -> Result<()> {
    let nested = file.schema().field(column.index).data_type().is_nested();
    for chunk in &mut column.chunks {
        progress.advance(chunk.bytes)?;
        if !nested && matches!(chunk.role, Role::Values | Role::Codes) {
            let mut extremes = Extremes::default();
            let scan = file.scan().threads(1).columns([&column.name]);
            for batch in scan.rows(chunk.first_row..chunk.first_row + chunk.rows).batches()? {
                extremes.add(batch?.column(0))?;
            }
            [chunk.min, chunk.max] = extremes.printed()?;
        }
    }
    Ok(())
}

fn zone_chart(file: &File, column: usize) -> Result<Option<ZoneChart>> {
    let maps = file.zones(column)?;
    let pairs: Vec<_> =
        maps.iter().filter_map(|map| map.bounds.min.as_deref().zip(map.bounds.max.as_deref())).collect();
    let (mins, maxes): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    if mins.is_empty() {
        return Ok(None);
    }
    let Some(heights) = heights(&concat(&[mins, maxes].concat())?) else { return Ok(None) };
    let low = heights.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let high = heights.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    // Halving first keeps the difference of the largest floats finite.
    let scale = |height: f64| if high > low { (height / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 0.5 };
    let (mins, maxes) = heights.split_at(heights.len() / 2);
    Ok(Some(ZoneChart(mins.iter().zip(maxes).map(|(&min, &max)| Some((scale(min?), scale(max?)))).collect())))
}

/// Numbers and times as themselves, and other values by their rank.
fn heights(bounds: &ArrayRef) -> Option<Vec<Option<f64>>> {
    let numbers = match bounds.data_type() {
        data_type if data_type.is_temporal() => cast(bounds, &DataType::Int64).ok()?,
        data_type if data_type.is_numeric() => bounds.clone(),
        _ => {
            // Arrow ranks no views.
            let ranks =
                arrow_ord::rank::rank(&cast(bounds, &DataType::Binary).unwrap_or_else(|_| bounds.clone()), None)
                    .ok()?;
            return Some((0..bounds.len()).map(|row| bounds.is_valid(row).then(|| ranks[row].into())).collect());
        }
    };
    let floats = cast(&numbers, &DataType::Float64).ok()?;
    Some(floats.as_primitive::<Float64Type>().iter().map(|value| value.filter(|value| value.is_finite())).collect())
}
