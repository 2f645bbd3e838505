//! `vortical import`

mod arrow;
mod download;
mod input;
mod json;
mod options;
mod records;

use std::time::Instant;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use vortical::{Dataset, Writer};
use vortical_error::{Result, invalid};

use self::input::{Inputs, Kind, Local};
use self::options::{CsvArgs, WriteArgs};
use crate::progress::{Progress, stop_cleanly_on_interrupt};
use crate::terminal::{counted, message, size};
use crate::threads;

/// More notes than this would bury the summary.
const MAX_NOTES: usize = 12;

/// Convert CSV, JSON Lines, Parquet or Arrow to Vortex, or compress Vortex anew
///
/// The format of the input, and for CSV the separator, the header and the types, are found from the content.
/// OUT is replaced only when the new file is complete.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical import flights.csv flights.vortex
  vortical import 2024-*.parquet 2024.vortex --compact
  vortical import export.csv out.vortex --charset windows-1252 --date-order dmy --type zip=text
  curl -s https://example.com/events.jsonl.gz | vortical import - events.vortex")]
pub struct Args {
    /// Files of one format, which text may have as .gz or .zst; directories, globs or URLs; or - for stdin
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<String>,
    /// The path or URL of the Vortex file to write
    #[arg(value_name = "OUT")]
    output: String,
    /// The format of the input, if its name and content mislead
    #[arg(long, short = 'f')]
    format: Option<Kind>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    csv: CsvArgs,
}

/// A file with all its rows but no footer yet, and the notes on how they were read.
type Written = (Writer<'static>, Vec<String>);

impl Args {
    fn create(&self, schema: SchemaRef) -> Result<Writer<'static>> {
        self.write.options().create(&self.output, schema)
    }

    fn copy(&self, schema: SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Writer<'static>> {
        let mut writer = self.create(schema)?;
        for batch in batches {
            writer.write(&batch?)?;
        }
        Ok(writer)
    }

    fn read_files(&self, kind: Kind, files: &[Local]) -> Result<Written> {
        if matches!(kind, Kind::Parquet | Kind::Arrow) {
            let (schema, batches) = arrow::read(kind, files)?;
            return Ok((self.copy(schema, batches)?, Vec::new()));
        }
        let progress = Progress::new("importing", files.iter().map(Local::size).sum());
        let inputs: Vec<_> = files.iter().map(|file| file.text(&progress)).collect();
        if kind == Kind::Jsonl {
            let (schema, notes) = json::infer(&inputs, self.csv.charset)?;
            progress.restart();
            return Ok((self.copy(schema.clone(), json::read(&inputs, self.csv.charset, schema))?, notes));
        }
        let start = |schema| {
            progress.restart();
            self.create(schema)
        };
        vortical_csv::read(&inputs, &self.csv.options()?, start, |writer, batch| {
            // A little compressed input can hold many batches, so reading alone would notice Ctrl-C late.
            progress.advance(0)?;
            writer.write(&batch)
        })
    }

    fn recompress(&self, dataset: &Dataset) -> Result<Written> {
        let progress = Progress::new("compressing", dataset.row_count());
        let batches = dataset.scan().threads(threads::count()).batches()?;
        let schema = batches.schema();
        let counted = |batch: RecordBatch| progress.advance(batch.num_rows() as u64).map(|()| batch);
        let mut writer = self.copy(schema, batches.map(|batch| batch.and_then(counted)))?;
        for file in dataset.files() {
            for (key, value) in file.metadata() {
                writer.set_metadata(key, value.clone());
            }
        }
        Ok((writer, Vec::new()))
    }
}

pub fn run(args: Args) -> Result<()> {
    let start = Instant::now();
    // In `import *.csv` with OUT forgotten, the last input would be overwritten.
    if args.output == "-" || input::is_foreign(&args.output) {
        return Err(invalid!("OUT must name the Vortex file to write, such as out.vortex").in_file(&args.output));
    }
    let inputs = Inputs::find(&args.inputs, args.format)?;
    args.csv.check_unused(inputs.kind())?;
    stop_cleanly_on_interrupt()?;
    let (input_bytes, (writer, notes)) = match &inputs {
        Inputs::Files(kind, files) => (files.iter().map(Local::size).sum(), args.read_files(*kind, files)?),
        Inputs::Vortex(dataset) => (dataset.files().iter().map(|file| file.size()).sum(), args.recompress(dataset)?),
    };
    let summary = writer.finish()?;

    notes.iter().take(MAX_NOTES).for_each(|note| message(format_args!("note: {note}")));
    if notes.len() > MAX_NOTES {
        message(format_args!("note: and {} more; `vortical schema` lists the types", notes.len() - MAX_NOTES));
    }
    let ratio = input_bytes as f64 / summary.bytes as f64;
    let sizes = format!("{} to {} ({ratio:.1}x)", size(input_bytes), size(summary.bytes));
    let seconds = start.elapsed().as_secs_f64();
    message(format_args!("{}: {}, {sizes}, {seconds:.2} s", args.output, counted(summary.rows, "row")));
    Ok(())
}

/// The batches of a file, or the failure to open it.
fn flatten<T>(opened: Result<impl Iterator<Item = Result<T>>>) -> impl Iterator<Item = Result<T>> {
    let failure = opened.as_ref().err().cloned().map(Err);
    failure.into_iter().chain(opened.into_iter().flatten())
}
