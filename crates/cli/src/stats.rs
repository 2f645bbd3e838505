//! `vortical stats`

use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray, UInt64Array};
use rayon::prelude::*;
use vortical::{Dataset, Statistics};
use vortical_error::Result;

use crate::extremes::Extremes;
use crate::output::PrintArgs;
use crate::progress::Progress;
use crate::query::Files;
use crate::schema::describe;
use crate::threads;

/// Show the type, minimum, maximum and null count of each column
///
/// The figures are exact. They come from the file's metadata where that is exact, and from a scan otherwise.
/// NaN is neither a minimum nor a maximum.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical stats flights.vortex
  vortical stats flights.vortex --format jsonl")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    print: PrintArgs,
}

pub fn run(args: Args) -> Result<()> {
    let dataset = args.files.open()?;
    let schema = dataset.schema();
    let stated = (0..schema.fields().len()).map(|column| from_metadata(&dataset, column));
    let mut found = stated.collect::<Result<Vec<_>>>()?;

    let unknown = schema.fields().iter().zip(&mut found).filter(|(_, extremes)| extremes.is_none());
    let (names, mut unknown): (Vec<_>, Vec<_>) =
        unknown.map(|(field, extremes)| (field.name().clone(), extremes.insert(Extremes::default()))).unzip();
    if !names.is_empty() {
        let progress = Progress::new("scanning", dataset.row_count());
        for batch in dataset.scan().threads(threads::count()).columns(&names).batches()? {
            let batch = batch?;
            let pairs = unknown.par_iter_mut().zip(batch.columns());
            threads::pool()?.install(|| pairs.try_for_each(|(extremes, array)| extremes.add(array)))?;
            progress.advance(batch.num_rows() as u64)?;
        }
    }

    let printed = found.iter().flatten().map(Extremes::printed).collect::<Result<Vec<_>>>()?;
    let mut columns = describe(&schema);
    for (end, name) in ["min", "max"].into_iter().enumerate() {
        columns.push((name, Arc::new(printed.iter().map(|pair| pair[end].as_deref()).collect::<StringArray>())));
    }
    columns.push(("nulls", Arc::new(UInt64Array::from_iter_values(found.iter().flatten().map(|found| found.nulls)))));
    args.print.report(&RecordBatch::try_from_iter(columns)?)
}

/// The figures of a column, if every file states them exactly.
fn from_metadata(dataset: &Dataset, column: usize) -> Result<Option<Extremes>> {
    let schema = dataset.schema();
    let field = schema.field(column);
    let mut extremes = Extremes::default();
    for file in dataset.files() {
        if file.schema().fields().get(column).is_none_or(|own| **own != *field) {
            return Ok(None);
        }
        let Statistics { min: Some(min), max: Some(max), null_count: Some(nulls) } = file.statistics(column)? else {
            return Ok(None);
        };
        extremes.add(&min)?;
        extremes.add(&max)?;
        extremes.nulls = extremes.nulls.saturating_add(nulls);
    }
    Ok(Some(extremes))
}
