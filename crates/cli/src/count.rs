//! `vortical count`

use vortical_error::Result;

use crate::query::{Files, Filter};
use crate::terminal::print;

/// Count rows
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical count flights.vortex
  vortical count 'logs/*.vortex' --where 'status >= 500'")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(args: Args) -> Result<()> {
    let dataset = args.files.open()?;
    let rows = if args.filter.is_empty() { dataset.row_count() } else { args.filter.scan(&dataset, &[])?.count()? };
    print(&format!("{rows}\n"))
}
