//! Writes record batches in the format that the user chose, to stdout or to a file.

mod dictionaries;

use std::io::{self, BufWriter, Write};

use arrow_array::RecordBatch;
use arrow_ipc::writer::{DictionaryHandling, FileWriter, IpcWriteOptions};
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use vortical_csv::{Printer, Style};
use vortical_error::{Error, Result, invalid};

use self::dictionaries::Dictionaries;
use crate::terminal::{Grid, Stdout};
use crate::threads;

/// A table takes its column widths from this many rows at a time.
const TABLE_PAGE_ROWS: usize = 1000;
/// The Parquet writer holds a whole row group in memory.
const ROW_GROUP_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
    #[value(alias = "feather", alias = "ipc")]
    Arrow,
}

#[derive(clap::Args)]
pub struct PrintArgs {
    /// The format of the output
    #[arg(long, short = 'f')]
    pub format: Option<Format>,
    /// In CSV, leave out the apostrophe that keeps a spreadsheet from running text such as =A1 as a formula
    #[arg(long)]
    pub raw_text: bool,
}

impl PrintArgs {
    /// Starts to print rows on stdout: by default as a table on a terminal, and as CSV elsewhere.
    pub fn start(&self, schema: &SchemaRef) -> Result<Output<'static>> {
        self.start_or(schema, if Stdout::new().is_terminal() { Format::Table } else { Format::Csv })
    }

    /// Prints a short report, by default as a table wherever it goes.
    pub fn report(&self, batch: &RecordBatch) -> Result<()> {
        let mut output = self.start_or(&batch.schema(), Format::Table)?;
        output.write(batch)?;
        output.finish()
    }

    fn start_or(&self, schema: &SchemaRef, default: Format) -> Result<Output<'static>> {
        let (format, stdout) = (self.format.unwrap_or(default), Stdout::new());
        if stdout.is_terminal() && matches!(format, Format::Parquet | Format::Arrow) {
            return Err(invalid!("this format is binary; redirect it to a file or a pipe"));
        }
        Output::new(Box::new(BufWriter::new(stdout)), schema, format, self.raw_text)
    }
}

type Out<'a> = Box<dyn Write + Send + 'a>;

/// A writer of one of the formats. Nothing is complete until [`Output::finish`].
pub enum Output<'a> {
    Table(Grid, Out<'a>),
    Text(vortical_csv::Writer<Out<'a>>),
    Parquet(Box<ArrowWriter<Out<'a>>>),
    Arrow(Box<FileWriter<Out<'a>>>, Dictionaries),
}

pub fn parquet_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(error) => io::Error::other(error).into(),
        error => invalid!("{error}"),
    }
}

impl<'a> Output<'a> {
    pub fn new(out: Out<'a>, schema: &SchemaRef, format: Format, raw_text: bool) -> Result<Self> {
        let text = |out, style| {
            threads::pool().map(|pool| Self::Text(vortical_csv::Writer::new(out, schema, style).with_pool(pool)))
        };
        Ok(match format {
            Format::Table => {
                let columns =
                    schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().is_numeric()));
                Self::Table(Grid::new(columns), out)
            }
            Format::Csv => text(out, Style::Csv { delimiter: b',', raw_text })?,
            Format::Tsv => text(out, Style::Csv { delimiter: b'\t', raw_text })?,
            Format::Jsonl => text(out, Style::JsonLines)?,
            Format::Parquet => {
                // Also outside the embedded Arrow schema, where readers such as GeoParquet's look.
                let mut pairs: Vec<_> = schema.metadata().clone().into_iter().collect();
                pairs.sort();
                let properties = WriterProperties::builder()
                    .set_compression(Compression::ZSTD(Default::default()))
                    .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
                    .set_key_value_metadata(Some(
                        pairs.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect(),
                    ));
                let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()));
                Self::Parquet(Box::new(writer.map_err(parquet_error)?))
            }
            Format::Arrow => {
                let options = IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
                Self::Arrow(Box::new(FileWriter::try_new_with_options(out, schema, options)?), Dictionaries::default())
            }
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Table(grid, out) => {
                let columns = batch.columns().iter().map(|column| Printer::new(column)).collect::<Result<Vec<_>>>()?;
                for row in 0..batch.num_rows() {
                    grid.push(columns.iter().map(|column| column.string(row).unwrap_or_else(|| "NULL".into())));
                    if grid.waiting() >= TABLE_PAGE_ROWS {
                        out.write_all(grid.take().as_bytes())?;
                    }
                }
                Ok(())
            }
            Self::Text(writer) => writer.write(batch),
            Self::Parquet(writer) => writer.write(batch).map_err(parquet_error),
            Self::Arrow(writer, dictionaries) => Ok(writer.write(&dictionaries.extend(batch)?)?),
        }
    }

    pub fn finish(self) -> Result<()> {
        let mut out = match self {
            Self::Table(mut grid, mut out) => out.write_all(grid.take().as_bytes()).map(|()| out)?,
            Self::Text(writer) => writer.finish()?,
            Self::Parquet(writer) => writer.into_inner().map_err(parquet_error)?,
            Self::Arrow(writer, _) => writer.into_inner()?,
        };
        Ok(out.flush()?)
    }
}

/// A file or object that appears only when it is committed.
pub struct Destination {
    sink: Box<dyn vortical::Sink>,
    bytes: u64,
}

impl Destination {
    pub fn create(location: &str) -> Result<Self> {
        Ok(Self { sink: vortical::WriteOptions::new().sink(location)?.1, bytes: 0 })
    }

    /// Returns the size.
    pub fn commit(mut self) -> Result<u64> {
        self.sink.commit().map(|()| self.bytes)
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)?;
        self.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
