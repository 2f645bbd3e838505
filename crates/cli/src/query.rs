//! The arguments that reading commands share, and running a scan into a printer.

use vortical::Expr;
use vortical::{Batches, Dataset, Scan};
use vortical_error::Result;

use crate::output::Output;
use crate::progress::Progress;
use crate::threads;

#[derive(clap::Args)]
pub struct Files {
    /// Vortex files, directories, globs or URLs
    #[arg(required = true, value_name = "FILE")]
    pub names: Vec<String>,
}

impl Files {
    pub fn open(&self) -> Result<Dataset> {
        Dataset::open(&self.names)
    }
}

#[derive(clap::Args)]
pub struct Filter {
    /// Keep the rows where this SQL condition holds; if repeated, all must hold
    #[arg(long = "where", short = 'w', value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// A scan of the matching rows. No `columns` means all.
    pub fn scan(&self, dataset: &Dataset, columns: &[String]) -> Result<Scan> {
        let conditions = self.conditions.iter().map(|text| Expr::parse_lenient(text)).collect::<Result<Vec<_>>>()?;
        let scan = dataset.scan().threads(threads::count());
        let scan = if columns.is_empty() { scan } else { scan.columns(columns) };
        Ok(conditions.into_iter().fold(scan, Scan::filter))
    }
}

/// Writes all batches, and returns the number of rows.
pub fn drain(batches: Batches, output: &mut Output, progress: &Progress) -> Result<u64> {
    let mut rows = 0;
    for batch in batches {
        let batch = batch?;
        output.write(&batch)?;
        progress.advance(batch.num_rows() as u64)?;
        rows += batch.num_rows() as u64;
    }
    Ok(rows)
}
