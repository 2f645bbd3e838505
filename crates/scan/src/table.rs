//! Files that read as one table.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use rustc_hash::FxHashMap;
use vortical_array::value_type;
use vortical_error::{Result, invalid};

use crate::Reader;
use crate::adapt::{decodes_as, item, with_item};

/// One file of a table.
#[derive(Clone)]
pub struct Part {
    /// The file.
    pub reader: Reader,
    /// Further columns with one value for the whole file, such as `key=value` directories, as arrays of one row.
    pub constants: Vec<(String, ArrayRef)>,
}

/// One or more files, one after another.
pub struct Table {
    pub(crate) schema: SchemaRef,
    pub(crate) parts: Vec<Part>,
}

impl From<Reader> for Table {
    fn from(reader: Reader) -> Self {
        Self { schema: reader.footer().schema(), parts: vec![Part { reader, constants: Vec::new() }] }
    }
}

impl Table {
    /// Merges the schemas by name. A column is null in the files that lack it, and takes the wider of two types.
    pub fn new(parts: Vec<Part>) -> Result<Self> {
        let mut schema =
            parts.first().ok_or_else(|| invalid!("a table needs at least one file"))?.reader.footer().schema();
        let mut constants = Vec::<FieldRef>::new();
        for Part { reader, constants: values } in &parts {
            let other = reader.footer().schema();
            if other.fields() != schema.fields() {
                let fields =
                    merge_fields(schema.fields(), other.fields()).map_err(|error| error.in_file(reader.name()))?;
                schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
            }
            for (name, value) in values {
                if constants.iter().all(|known| known.name() != name) {
                    constants.push(Arc::new(Field::new(name, value.data_type().clone(), true)));
                }
            }
        }
        constants.retain(|constant| schema.fields().find(constant.name()).is_none());
        if !constants.is_empty() {
            let fields: Fields = schema.fields().iter().cloned().chain(constants).collect();
            schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        }
        Ok(Self { schema, parts })
    }

    /// The columns of all files.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The files, in row order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The rows of all files.
    pub fn rows(&self) -> u64 {
        self.parts.iter().map(|part| part.reader.rows() as u64).fold(0, u64::saturating_add)
    }
}

/// Where each name is. The first of two equal names wins.
pub(crate) fn positions(fields: &Fields) -> FxHashMap<&str, usize> {
    fields.iter().enumerate().rev().map(|(index, field)| (field.name().as_str(), index)).collect()
}

/// The columns of a table after one more file, with the fields `new`, joins it. See [`Table::new`].
pub fn merge_fields(known: &Fields, new: &Fields) -> Result<Fields> {
    let nullable = |field: &FieldRef| Arc::new(field.as_ref().clone().with_nullable(true));
    let (in_known, in_new) = (positions(known), positions(new));
    let merged = known.iter().map(|field| match in_new.get(field.name().as_str()) {
        Some(&index) => merge_field(field, &new[index]),
        None => Ok(nullable(field)),
    });
    merged
        .chain(new.iter().filter(|field| !in_known.contains_key(field.name().as_str())).map(nullable).map(Ok))
        .collect()
}

fn merge_field(known: &FieldRef, new: &FieldRef) -> Result<FieldRef> {
    use DataType::*;
    let (a, b) = (value_type(known.data_type()), value_type(new.data_type()));
    let clash = || invalid!("is {b} here but {a} in an earlier file").in_column(known.name());
    let kind = match (a, b) {
        _ if known.data_type() == new.data_type() => known.data_type().clone(),
        (Struct(a), Struct(b)) => Struct(merge_fields(a, b)?),
        _ if decodes_as(b, a) => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        _ => match item(a).zip(item(b)) {
            Some((known, new)) => with_item(a, merge_field(known, new).map_err(|_| clash())?),
            None => wider_number(a, b).ok_or_else(clash)?,
        },
    };
    Ok(Arc::new(known.as_ref().clone().with_data_type(kind).with_nullable(known.is_nullable() || new.is_nullable())))
}

fn wider_number(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let digits = |kind: &DataType| match *kind {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => Some((i32::from(precision) - i32::from(scale), scale)),
        _ => kind.is_integer().then_some((20, 0)),
    };
    let wider = if a.primitive_width() < b.primitive_width() { b } else { a };
    let both = |test: fn(&DataType) -> bool| test(a) && test(b);
    if both(DataType::is_floating) || both(DataType::is_signed_integer) || both(DataType::is_unsigned_integer) {
        return Some(wider.clone());
    }
    if both(|kind| kind.is_integer() && *kind != UInt64) {
        return Some(Int64);
    }
    if both(|kind| kind.is_integer() || kind.is_floating()) && !both(DataType::is_integer) {
        return Some(Float64);
    }
    let (a, b) = (digits(a)?, digits(b)?);
    let scale = a.1.max(b.1);
    match a.0.max(b.0) + i32::from(scale) {
        precision @ 1..=38 => Some(Decimal128(precision as u8, scale)),
        precision @ 39..=76 => Some(Decimal256(precision as u8, scale)),
        _ => None,
    }
}
