//! The options of `import`, and what they mean to the libraries.

use arrow_schema::DataType;
use vortical::Edition;
use vortical::WriteOptions;
use vortical_csv::{Charset, DateOrder, DecimalMark, ReadOptions, parse_type};
use vortical_error::{Result, invalid};

use super::input::Kind;
use crate::threads;

#[derive(clap::Args)]
#[command(next_help_heading = "Compression")]
pub struct WriteArgs {
    /// Also try pco for numbers and zstd for text: smaller, but slower to write and read
    #[arg(long)]
    compact: bool,
    /// Like --compact, for one column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    compact_column: Vec<String>,
    /// How many encodings may be stacked; 0 is no compression
    #[arg(long, value_name = "N", default_value_t = 3)]
    cascade_depth: u8,
    /// Try only these encodings for a column, as in close=alp,for,bitpacked; may be repeated
    #[arg(long, value_name = "COLUMN=ENCODINGS", value_parser = assignment)]
    candidates: Vec<(String, String)>,
    /// Never share a dictionary between the chunks of a column
    #[arg(long)]
    no_global_dict: bool,
    /// Write only what the readers of this edition of the format know
    #[arg(long, value_name = "NAME", default_value_t)]
    edition: Edition,
    /// Leave out the checksums
    #[arg(long)]
    no_checksums: bool,
}

impl WriteArgs {
    pub fn options(&self) -> WriteOptions {
        let mut options = WriteOptions::new()
            .threads(threads::count())
            .compact(self.compact)
            .cascade_depth(self.cascade_depth.into())
            .global_dict(!self.no_global_dict)
            .edition(self.edition)
            .checksums(!self.no_checksums);
        for column in &self.compact_column {
            options = options.compact_column(column);
        }
        for (column, names) in &self.candidates {
            options = options.candidates(column, names.split(',').map(str::trim));
        }
        options
    }
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "CSV")]
pub struct CsvArgs {
    /// The character between fields, or `tab` [default: found among , ; tab |]
    #[arg(long, short = 'd', value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// Skip this many lines [default: any title above the header]
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// Read this text as null in every column; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Give a column a type: text, bool, int8 to int64, uint8 to uint64, float32, float64, decimal(P,S), date, time,
    /// timestamp or timestamptz; may be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, DataType)>,
    /// The encoding of CSV or JSON that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME")]
    pub charset: Option<Charset>,
    /// The decimal mark, where the numbers leave it open
    #[arg(long, value_name = "point|comma")]
    decimal: Option<DecimalMark>,
    /// The order of dates such as 01/02/2024, where they leave it open; also reads two-digit years as 1969 to 2068
    #[arg(long, value_name = "dmy|mdy")]
    date_order: Option<DateOrder>,
    /// Quotes are ordinary characters
    #[arg(long)]
    no_quotes: bool,
    /// Read empty rows below the table as rows of nulls
    #[arg(long)]
    keep_empty_rows: bool,
    /// Keep the apostrophe before a quoted formula, which `export` adds for spreadsheets
    #[arg(long)]
    raw_text: bool,
}

impl CsvArgs {
    pub fn options(&self) -> Result<ReadOptions> {
        Ok(ReadOptions {
            delimiter: self.delimiter,
            no_header: self.no_header,
            no_quotes: self.no_quotes,
            skip: self.skip,
            nulls: self.null.clone(),
            types: self.types.clone(),
            charset: self.charset,
            decimal: self.decimal,
            date_order: self.date_order,
            keep_empty_rows: self.keep_empty_rows,
            raw_text: self.raw_text,
            pool: Some(threads::pool()?),
        })
    }

    /// Refuses options that input of this kind would silently ignore.
    pub fn check_unused(&self, kind: Kind) -> Result<()> {
        let used = Self { charset: self.charset.filter(|_| kind == Kind::Jsonl), ..Default::default() };
        match kind == Kind::Csv || *self == used {
            true => Ok(()),
            false => Err(invalid!("the input is {kind}, to which the CSV options do not apply")),
        }
    }
}

/// Splits at the last `=`, since a column's name may hold one.
fn assignment(text: &str) -> Result<(String, String)> {
    let (column, value) = text.rsplit_once('=').ok_or_else(|| invalid!("expected the column's name, then ="))?;
    Ok((column.into(), value.into()))
}

fn typed_column(text: &str) -> Result<(String, DataType)> {
    assignment(text).and_then(|(column, name)| Ok((column, parse_type(&name)?)))
}

fn delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err(invalid!("expected one ASCII character, or tab")),
    }
}
