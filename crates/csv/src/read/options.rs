//! What to read, and overrides for what the reader would work out by itself.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use vortical_error::{Error, Result, invalid};

/// Text that can be read from its start more than once, as widening a column requires.
pub struct Input<'a> {
    name: String,
    open: Box<dyn Fn() -> io::Result<Box<dyn Read>> + 'a>,
}

impl<'a> Input<'a> {
    /// An input that messages call `name`, and that `open` starts afresh.
    pub fn new(name: impl Into<String>, open: impl Fn() -> io::Result<Box<dyn Read>> + 'a) -> Self {
        Self { name: name.into(), open: Box::new(open) }
    }

    /// A local file.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::new(path.display().to_string(), move || Ok(Box::new(std::fs::File::open(&path)?)))
    }

    /// Bytes in memory.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes: Arc<[u8]> = bytes.into().into();
        Self::new(name, move || Ok(Box::new(Cursor::new(bytes.clone()))))
    }

    /// What messages call this input.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Opens the input as UTF-8, decoded from the charset of its byte-order mark, or else from `charset`.
    /// Without either, the bytes pass through unchecked.
    pub fn open_text(&self, charset: Option<Charset>) -> Result<Box<dyn Read>> {
        let bytes = (self.open)().map_err(|error| Error::from(error).in_file(&self.name))?;
        let encoding = charset.map(|charset| charset.0).filter(|&encoding| encoding != encoding_rs::UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(bytes)))
    }
}

/// A character encoding, parsed from a label such as `windows-1252`, `latin1`, `shift_jis` or `utf-16le`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset(&'static Encoding);

impl FromStr for Charset {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        encoding.map(Self).ok_or_else(|| invalid!("unknown charset {label:?}; try windows-1252, shift_jis or utf-16le"))
    }
}

/// What separates the whole part of a number from its fraction. The other sign may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(invalid!("the decimal mark is point or comma")),
        }
    }
}

/// How to read a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(invalid!("the date order is dmy or mdy")),
        }
    }
}

/// Overrides for [`read`](crate::read). Messages name them as the command line does: `--date-order` for `date_order`.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The ASCII character between fields, in place of the one found among comma, semicolon, tab and bar.
    pub delimiter: Option<u8>,
    /// The first row is data, and the columns are named `column_1`, `column_2` and so on.
    pub no_header: bool,
    /// Quotes are ordinary characters.
    pub no_quotes: bool,
    /// The number of lines above the table, in place of the search for a title.
    pub skip: Option<usize>,
    /// More spellings of null, in columns of every type.
    pub nulls: Vec<String>,
    /// Columns whose type is given, as [`parse_type`] returns it. A value that does not fit is an error.
    pub types: Vec<(String, DataType)>,
    /// The encoding of input without a byte-order mark, if it is not UTF-8.
    pub charset: Option<Charset>,
    /// The decimal mark of all numbers.
    pub decimal: Option<DecimalMark>,
    /// The order of all numeric dates that do not start with the year. Also allows two-digit years, as 1969 to 2068.
    pub date_order: Option<DateOrder>,
    /// Empty rows at the end of the file are rows of nulls, as they are between other rows.
    pub keep_empty_rows: bool,
    /// The apostrophe before a quoted formula is part of the text, not a guard that the writer added.
    pub raw_text: bool,
    /// The threads that parse, in place of rayon's global pool.
    pub pool: Option<Arc<rayon::ThreadPool>>,
}

/// The Arrow type for a name such as `text`, `int32`, `decimal(18,2)` or `timestamptz`.
pub fn parse_type(name: &str) -> Result<DataType> {
    let lower = name.to_ascii_lowercase().replace(' ', "");
    let decimal = || {
        let (precision, scale) = lower.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        let (precision, scale) = (precision.parse::<u8>().ok()?, scale.parse::<u8>().ok()?);
        ((1..=38).contains(&precision) && scale <= precision).then_some(DataType::Decimal128(precision, scale as i8))
    };
    Ok(match lower.as_str() {
        "text" | "string" | "utf8" | "varchar" => DataType::Utf8,
        "bool" | "boolean" => DataType::Boolean,
        "int8" | "i8" => DataType::Int8,
        "int16" | "i16" => DataType::Int16,
        "int32" | "i32" => DataType::Int32,
        "int64" | "i64" | "int" | "integer" => DataType::Int64,
        "uint8" | "u8" => DataType::UInt8,
        "uint16" | "u16" => DataType::UInt16,
        "uint32" | "u32" => DataType::UInt32,
        "uint64" | "u64" => DataType::UInt64,
        "float32" | "f32" => DataType::Float32,
        "float64" | "f64" | "float" | "double" => DataType::Float64,
        "date" => DataType::Date32,
        "time" => DataType::Time64(TimeUnit::Microsecond),
        "time_ns" => DataType::Time64(TimeUnit::Nanosecond),
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "timestamp_ns" => DataType::Timestamp(TimeUnit::Nanosecond, None),
        "timestamptz" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "timestamptz_ns" => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        _ => decimal().ok_or_else(|| {
            invalid!(
                "unknown type {name:?}; the types are text, bool, int8 to int64, uint8 to uint64, float32, float64, \
                 decimal(P,S) up to 38 digits, date, and time, timestamp and timestamptz with or without _ns"
            )
        })?,
    })
}
