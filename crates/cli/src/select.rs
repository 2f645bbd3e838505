//! `vortical select`

use std::ops::Range;
use std::str::FromStr;

use vortical::Dataset;
use vortical_error::{Result, invalid};

use crate::output::PrintArgs;
use crate::progress::Progress;
use crate::query::{Filter, drain};
use crate::terminal::{Stdout, counted};

/// Print rows: as a table on a terminal, as CSV on a pipe
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical select flights.vortex --limit 10
  vortical select flights.vortex carrier dest --where 'origin = JFK' --where 'dep_delay > 300'
  vortical select flights.vortex --rows 5,100..200 --format jsonl")]
pub struct Args {
    /// A Vortex file, directory, glob or URL
    file: String,
    /// The columns to print, with a dot before a field of a struct [default: all]
    #[arg(value_name = "COLUMN")]
    columns: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Stop after this many matching rows
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,
    /// Read only these rows, in this order: positions from 0, and ranges without their end, as in 5,100..200,9000..
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Span>,
    #[command(flatten)]
    print: PrintArgs,
}

/// A position, or a range that may be open at either end.
#[derive(Clone)]
struct Span {
    start: u64,
    end: Option<u64>,
}

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number =
            |text: &str| text.trim().parse::<u64>().map_err(|_| "expected a position or a range, as in 100..200");
        let bound = |text: &str| (!text.trim().is_empty()).then(|| number(text)).transpose();
        let (start, end) = match text.split_once("..") {
            Some((start, end)) => (bound(start)?.unwrap_or(0), bound(end)?),
            None => (number(text)?, Some(number(text)?.saturating_add(1))),
        };
        if end.is_some_and(|end| end < start) {
            Err("the range ends before it starts")
        } else {
            Ok(Self { start, end })
        }
    }
}

impl Span {
    fn within(&self, rows: u64) -> Result<Range<u64>> {
        let end = self.end.unwrap_or(rows);
        if end > rows || self.start > rows {
            let row = self.start.max(end.saturating_sub(1));
            return Err(invalid!("row {row} is out of range: the table has {}", counted(rows, "row")));
        }
        Ok(self.start..end)
    }
}

pub fn run(args: Args) -> Result<()> {
    // A glob that the shell has expanded arrives as more arguments.
    let is_file = |name: &&String| name.ends_with(".vortex") && std::path::Path::new(name).is_file();
    let (more_files, columns) = args.columns.split_at(args.columns.iter().take_while(is_file).count());
    let dataset = Dataset::open(&[std::slice::from_ref(&args.file), more_files].concat())?;
    let total = dataset.row_count();
    let spans = if args.rows.is_empty() { &[Span { start: 0, end: None }][..] } else { &args.rows };
    let ranges = spans.iter().map(|span| span.within(total)).collect::<Result<Vec<_>>>()?;

    let scan = || args.filter.scan(&dataset, columns);
    let mut output = args.print.start(&scan()?.rows(0..0).batches()?.schema())?;
    let mut wanted = args.limit.unwrap_or(u64::MAX);
    let progress = Progress::new("reading", total.min(wanted)).unless(Stdout::new().is_terminal());
    // Neighbouring single rows are fetched together.
    let single = |range: &Range<u64>| range.end - range.start == 1 && args.filter.is_empty();
    for group in ranges.chunk_by(|a, b| single(a) && single(b)) {
        wanted -= if let [range] = group {
            let scan = scan()?.rows(range.clone());
            drain(if args.limit.is_some() { scan.limit(wanted) } else { scan }.batches()?, &mut output, &progress)?
        } else {
            let rows: Vec<_> = group.iter().zip(0..wanted).map(|(range, _)| range.start).collect();
            output.write(&scan()?.take(&rows)?)?;
            rows.len() as u64
        };
    }
    output.finish()
}
