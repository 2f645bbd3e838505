//! `vortical export`

use std::io::BufWriter;
use std::path::Path;
use std::time::Instant;

use clap::ValueEnum;
use vortical::Dataset;
use vortical_error::{Result, invalid};

use crate::output::{Destination, Format, Output, PrintArgs};
use crate::progress::{Progress, stop_cleanly_on_interrupt};
use crate::query::{Filter, drain};
use crate::terminal::{counted, message, size};

/// Convert Vortex to CSV, JSON Lines, Parquet or Arrow
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical export flights.vortex flights.parquet
  vortical export flights.vortex late.csv --columns carrier,dep_delay --where 'dep_delay > 60'")]
pub struct Args {
    /// Vortex files, directories, globs or URLs, read as one table
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// The path or URL to write, ending in .csv, .tsv, .jsonl, .parquet or .arrow; or - for stdout
    #[arg(value_name = "OUT")]
    output: String,
    /// Write only these columns
    #[arg(long, value_delimiter = ',', value_name = "COLUMN")]
    columns: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    print: PrintArgs,
}

fn format_of(path: &str) -> Result<Format> {
    let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy();
    Format::from_str(&extension, true).map_err(|_| {
        let hint = match extension.eq_ignore_ascii_case("vortex") {
            true => "`vortical import` writes Vortex files",
            false => "end it in .csv, .tsv, .jsonl, .parquet or .arrow, or pass --format",
        };
        invalid!("the name does not say what to write; {hint}").in_file(path)
    })
}

pub fn run(args: Args) -> Result<()> {
    let start = Instant::now();
    let to_stdout = args.output == "-";
    let format = if to_stdout { None } else { Some(args.print.format.map_or_else(|| format_of(&args.output), Ok)?) };
    let dataset = Dataset::open(&args.files)?;
    let batches = args.filter.scan(&dataset, &args.columns)?.batches()?;
    let progress = Progress::new("exporting", dataset.row_count()).unless(to_stdout);
    let Some(format) = format else {
        let mut output = args.print.start(&batches.schema())?;
        return drain(batches, &mut output, &progress).and_then(|_| output.finish());
    };

    stop_cleanly_on_interrupt()?;
    let write = || -> Result<_> {
        let mut destination = Destination::create(&args.output)?;
        let out = Box::new(BufWriter::new(&mut destination));
        let mut output = Output::new(out, &batches.schema(), format, args.print.raw_text)?;
        let rows = drain(batches, &mut output, &progress)?;
        output.finish()?;
        Ok((rows, destination.commit()?))
    };
    let (rows, bytes) = write().map_err(|error| error.in_file(&args.output))?;
    drop(progress);
    let seconds = start.elapsed().as_secs_f64();
    message(format_args!("{}: {}, {}, {seconds:.2} s", args.output, counted(rows, "row"), size(bytes)));
    Ok(())
}
