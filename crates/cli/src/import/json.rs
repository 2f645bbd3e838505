//! JSON: one pass finds types that hold every value exactly, and Arrow's decoder makes the second.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_cast::parse::string_to_timestamp_nanos;
use arrow_json::reader::{Decoder, ReaderBuilder};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use vortical_csv::{Charset, Inference, Input};
use vortical_error::{Error, Result, invalid};

use super::records::Records;

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 30;
/// Objects whose keys are data would otherwise grow a column per row.
const MAX_KEYS: usize = 20_000;

/// What the values at one place in the records have been.
#[derive(Default)]
enum Shape {
    #[default]
    Null,
    Scalars(Box<Scalars>),
    List(Box<Shape>),
    Object(IndexMap<String, Shape>),
}

#[derive(Default)]
struct Scalars {
    inference: Inference,
    /// Some value is a number or a boolean.
    literal: bool,
    /// Some value is a string other than NaN or an infinity, which JSON has no other way to spell.
    string: bool,
    /// Some string is no ISO date or timestamp.
    beyond_iso: bool,
}

impl Scalars {
    fn add(&mut self, json: &str) {
        let string = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        self.inference.add(string.unwrap_or(json));
        self.literal |= string.is_none();
        if let Some(text) = string {
            self.string |= !matches!(text, "NaN" | "inf" | "-inf" | "Infinity" | "-Infinity");
            self.beyond_iso = self.beyond_iso || !is_iso(text);
        }
    }

    /// The type, and why it is text if that may surprise.
    fn data_type(&self) -> (DataType, Option<&'static str>) {
        let cause = match (self.inference.data_type(), self.literal, self.string) {
            (DataType::Utf8, true, false) => {
                "it mixes booleans and numbers, or has more digits than a number type keeps"
            }
            (typed, true, false) => return (typed, None),
            (_, true, true) => "it mixes strings with numbers or booleans",
            (typed @ (DataType::Date32 | DataType::Timestamp(..)), ..) if !self.beyond_iso => return (typed, None),
            (DataType::Date32 | DataType::Timestamp(..), ..) => {
                "only ISO dates, such as 2024-01-31, are read from JSON"
            }
            (typed, ..) if typed.is_numeric() => "its numbers are in quotes",
            _ => return (DataType::Utf8, None),
        };
        (DataType::Utf8, Some(cause))
    }
}

/// Whether Arrow's decoder reads the text as a date or a timestamp.
fn is_iso(text: &str) -> bool {
    // The year is left out of the check, since nanoseconds do not reach every one.
    text.len() <= 40 && text.get(4..).is_some_and(|rest| string_to_timestamp_nanos(&format!("2000{rest}")).is_ok())
}

impl Shape {
    fn add(&mut self, json: &str, depth: usize) -> Result<()> {
        let first = json.as_bytes()[0];
        if depth > MAX_DEPTH {
            return Err(invalid!("values are nested more than {MAX_DEPTH} deep"));
        } else if first == b'n' {
            return Ok(());
        } else if let Self::Null = self {
            *self = match first {
                b'{' => Self::Object(IndexMap::new()),
                b'[' => Self::List(Box::default()),
                _ => Self::Scalars(Box::default()),
            };
        }
        match (self, first) {
            (Self::Object(fields), b'{') => {
                for (key, value) in serde_json::from_str::<IndexMap<String, &RawValue>>(json).map_err(syntax)? {
                    let field = fields.entry(key);
                    let index = field.index();
                    let added = field.or_default().add(value.get(), depth + 1);
                    added.map_err(|error| fields.keys().nth(index).into_iter().fold(error, Error::in_column))?;
                }
                if fields.len() > MAX_KEYS {
                    return Err(invalid!("the objects have more than {MAX_KEYS} different keys"));
                }
            }
            (Self::List(items), b'[') => {
                let values = serde_json::from_str::<Vec<&RawValue>>(json).map_err(syntax)?;
                values.iter().try_for_each(|value| items.add(value.get(), depth + 1))?;
            }
            (Self::Scalars(scalars), ..b'[' | b't' | b'f') => scalars.add(json),
            _ => return Err(invalid!("objects, lists and plain values are mixed, and no column can hold them all")),
        }
        Ok(())
    }

    fn data_type(&self, path: &str, notes: &mut Vec<String>) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::List(items) => DataType::new_list(items.data_type(path, notes), true),
            Self::Object(fields) => DataType::Struct(fields_of(fields, &format!("{path}."), notes)),
            Self::Scalars(scalars) => {
                let (data_type, cause) = scalars.data_type();
                notes.extend(cause.map(|cause| format!("column {path:?} stays text: {cause}")));
                data_type
            }
        }
    }
}

fn fields_of(shapes: &IndexMap<String, Shape>, prefix: &str, notes: &mut Vec<String>) -> Fields {
    shapes
        .iter()
        .map(|(name, shape)| Field::new(name, shape.data_type(&format!("{prefix}{name}"), notes), true))
        .collect()
}

/// The parser's positions count from the start of a value, not of the file, so they are left out.
fn syntax(error: serde_json::Error) -> Error {
    invalid!("not valid JSON: {}", error.to_string().split(" at line ").next().unwrap_or_default())
}

/// The schema of all records, with notes on the columns that stay text.
pub fn infer(inputs: &[Input], charset: Option<Charset>) -> Result<(SchemaRef, Vec<String>)> {
    let mut root = Shape::Null;
    for input in inputs {
        let mut records = Records::new(input.open_text(charset)?);
        while let Some(record) = records.next().map_err(|error| error.in_file(input.name()))? {
            root.add(record, 0).map_err(|error| {
                let located = invalid!("line {}: {}", records.start_line, error.message()).in_file(input.name());
                error.column().into_iter().fold(located, Error::in_column)
            })?;
        }
    }
    let mut notes = Vec::new();
    match root {
        Shape::Object(shapes) if !shapes.is_empty() => {
            Ok((Arc::new(Schema::new(fields_of(&shapes, "", &mut notes))), notes))
        }
        _ => Err(invalid!("the file has no records").in_file(inputs[0].name())),
    }
}

/// The same type with UTC spelt as an offset, which Arrow parses without a time zone database.
fn with_offsets(field: &Arc<Field>) -> Field {
    field.as_ref().clone().with_data_type(match field.data_type() {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        DataType::List(item) => DataType::List(with_offsets(item).into()),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_offsets).collect()),
        other => other.clone(),
    })
}

/// The records, under the schema that [`infer`] found.
pub fn read(
    inputs: &[Input],
    charset: Option<Charset>,
    schema: SchemaRef,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let decoded = Arc::new(Schema::new(schema.fields().iter().map(with_offsets).collect::<Fields>()));
    // The decoder reserves room for every field of every row, filled or not.
    let batch_rows = ((1 << 20) / schema.flattened_fields().len()).clamp(1, BATCH_ROWS);
    let read_input = move |input: &Input| -> Result<_> {
        let builder = ReaderBuilder::new(decoded.clone()).with_batch_size(batch_rows).with_coerce_primitive(true);
        let (mut decoder, mut records) = (builder.build_decoder()?, Records::new(input.open_text(charset)?));
        let schema = schema.clone();
        Ok(std::iter::from_fn(move || next_batch(&mut records, &mut decoder, &schema, batch_rows).transpose()))
    };
    inputs.iter().flat_map(move |input| {
        super::flatten(read_input(input)).map(|batch| batch.map_err(|error| error.in_file(input.name())))
    })
}

fn next_batch(
    records: &mut Records,
    decoder: &mut Decoder,
    schema: &SchemaRef,
    rows: usize,
) -> Result<Option<RecordBatch>> {
    let mut bytes = 0;
    while decoder.len() < rows && bytes < BATCH_BYTES {
        let Some(record) = records.next()? else { break };
        bytes += decoder.decode(record.as_bytes())?;
    }
    let Some(batch) = decoder.flush()? else { return Ok(None) };
    let columns = batch.columns().iter().zip(schema.fields());
    let columns = columns.map(|(array, field)| arrow_cast::cast(array, field.data_type()));
    Ok(Some(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)?))
}
