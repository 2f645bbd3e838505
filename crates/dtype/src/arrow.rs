//! The mapping between types and Arrow's.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field, Fields, IntervalUnit};
use vortical_error::{Result, invalid, unsupported};

use crate::{DType, Edition, Extension, Kind, MapType, PType};

const UUID: &str = "arrow.uuid";
const JSON: &str = "arrow.json";
const VARIANT: &str = "arrow.parquet.variant";

impl DType {
    /// The Arrow type that this reads as by default.
    pub fn to_arrow(&self) -> DataType {
        match &self.kind {
            Kind::Null | Kind::Union => DataType::Null,
            Kind::Bool => DataType::Boolean,
            Kind::Primitive(ptype) => ptype.to_arrow(),
            &Kind::Decimal { precision: precision @ ..=38, scale } => DataType::Decimal128(precision, scale),
            &Kind::Decimal { precision, scale } => DataType::Decimal256(precision, scale),
            Kind::Utf8 => DataType::Utf8View,
            Kind::Binary => DataType::BinaryView,
            Kind::FixedSizeBinary(width) => DataType::FixedSizeBinary(*width as i32),
            Kind::Struct(fields) => {
                DataType::Struct(fields.iter().map(|field| field.dtype.to_field(&field.name)).collect())
            }
            Kind::List(element) => DataType::List(Arc::new(element.to_field("item"))),
            Kind::FixedSizeList(element, size) => {
                DataType::FixedSizeList(Arc::new(element.to_field("item")), *size as i32)
            }
            Kind::Map(map) => DataType::Map(Arc::new(map.entry().to_field("entries")), map.keys_sorted),
            Kind::Extension(extension) if extension.is_uuid() => DataType::FixedSizeBinary(16),
            Kind::Extension(extension) => extension.temporal_type().unwrap_or_else(|| extension.storage.to_arrow()),
            Kind::Variant => Self::variant_parts(true).to_arrow(),
        }
    }

    /// A field of the [default Arrow type](Self::to_arrow), marked if it is a UUID, JSON or a variant.
    pub fn to_field(&self, name: impl Into<String>) -> Field {
        let field = Field::new(name, self.to_arrow(), self.nullable);
        let marks: &[_] = match &self.kind {
            Kind::Extension(extension) if extension.is_uuid() => &[UUID, ""],
            Kind::Extension(extension) if extension.is_json() => &[JSON, ""],
            Kind::Variant => &[VARIANT],
            _ => return field,
        };
        let keys = [EXTENSION_TYPE_NAME_KEY, EXTENSION_TYPE_METADATA_KEY].map(String::from);
        field.with_metadata(keys.into_iter().zip(marks.iter().map(|&mark| mark.into())).collect::<HashMap<_, _>>())
    }

    /// The struct `{metadata, value}` that a variant is in Arrow.
    pub fn variant_parts(nullable: bool) -> Self {
        Self::new_struct(["metadata", "value"].map(|name| (name, Self::new(Kind::Binary, true))), nullable)
    }

    /// The type under which `edition` stores an Arrow field. Unions and duplicate names are refused.
    pub fn from_arrow(field: &Field, edition: Edition) -> Result<Self> {
        let kind = match (field.extension_type_name(), field.data_type()) {
            (Some(UUID), DataType::FixedSizeBinary(16)) if edition >= Edition::Core2026_08_3 => {
                Kind::Extension(Arc::new(Extension::uuid()))
            }
            (Some(UUID), DataType::FixedSizeBinary(16)) if edition.allows("vortex.fixed_size_list") => {
                Extension::uuid().storage.kind
            }
            (Some(VARIANT), DataType::Struct(parts)) if edition.allows("vortex.variant") && is_unshredded(parts) => {
                Kind::Variant
            }
            (_, data_type) => kind_of(data_type, edition)?,
        };
        Ok(Self::new(kind, field.is_nullable()))
    }

    /// The non-nullable struct under which `edition` stores a table. Errors name the column.
    pub fn from_arrow_fields(fields: &Fields, edition: Edition) -> Result<Self> {
        let mut names = HashSet::with_capacity(fields.len());
        if let Some(repeat) = fields.iter().find(|field| !names.insert(field.name())) {
            return Err(invalid!("the name {:?} is used twice", repeat.name()).in_column(repeat.name()));
        }
        let dtypes = fields.iter().map(|field| {
            // An error from within a nested struct names its field; the outermost name replaces it.
            Self::from_arrow(field, edition)
                .map_err(|error| vortical_error::Error::new(error.kind(), error.message()).in_column(field.name()))
        });
        Ok(Self::new(Kind::structure(fields.iter().map(|field| field.name()), dtypes)?, false))
    }
}

fn is_unshredded(parts: &Fields) -> bool {
    let is_binary =
        |part: &Field| matches!(part.data_type(), DataType::Binary | DataType::LargeBinary | DataType::BinaryView);
    parts.iter().map(|part| part.name()).eq(["metadata", "value"]) && parts.iter().all(|part| is_binary(part))
}

fn kind_of(data_type: &DataType, edition: Edition) -> Result<Kind> {
    use DataType::*;
    let element = |field: &Field| DType::from_arrow(field, edition).map(Arc::new);
    let integers = |fields: &[(&str, PType)]| DType::new_struct(fields.iter().map(|&(n, p)| (n, p.into())), false).kind;
    let refusal = || unsupported!("Vortex cannot store the Arrow type {data_type}");
    Ok(match data_type {
        Null => Kind::Null,
        Boolean => Kind::Bool,
        Utf8 | LargeUtf8 | Utf8View => Kind::Utf8,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(0..) => Kind::Binary,
        Decimal256(39.., _) if edition.first_reader() < 42 => {
            return Err(unsupported!("edition {edition} cannot store decimals of more than 38 digits"));
        }
        // These readers fail on any time zone. The instants are kept, and the zone only with the Arrow schema.
        Timestamp(unit, Some(_)) if edition.first_reader() < 54 => kind_of(&Timestamp(*unit, None), edition)?,
        // Other readers know UTC by that name, and not all of them by these.
        Timestamp(unit, Some(zone)) if matches!(&**zone, "Z" | "+00:00") => {
            kind_of(&Timestamp(*unit, Some("UTC".into())), edition)?
        }
        &Decimal32(precision @ ..=9, scale)
        | &Decimal64(precision @ ..=18, scale)
        | &Decimal128(precision @ ..=38, scale)
        | &Decimal256(precision, scale) => Kind::decimal(precision.into(), scale.into()).map_err(|_| refusal())?,
        Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) => {
            Kind::Extension(Arc::new(Extension::from_temporal(data_type).ok_or_else(refusal)?))
        }
        Duration(_) => Kind::Primitive(PType::I64),
        Interval(IntervalUnit::YearMonth) => Kind::Primitive(PType::I32),
        Interval(IntervalUnit::DayTime) => integers(&[("days", PType::I32), ("milliseconds", PType::I32)]),
        Interval(IntervalUnit::MonthDayNano) => {
            integers(&[("months", PType::I32), ("days", PType::I32), ("nanoseconds", PType::I64)])
        }
        Struct(fields) => DType::from_arrow_fields(fields, edition)?.kind,
        FixedSizeList(item, size @ 0..) if edition.allows("vortex.fixed_size_list") => {
            Kind::FixedSizeList(element(item)?, *size as u32)
        }
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, 0..) => {
            Kind::List(element(item)?)
        }
        Map(entries, keys_sorted) => {
            let entry = element(entries)?;
            match entry.fields() {
                Some([key, value]) if edition.allows("vortex.map") && !key.dtype.nullable => {
                    let (key, value) = (key.dtype.clone(), value.dtype.clone());
                    Kind::Map(Arc::new(MapType { key, value, keys_sorted: *keys_sorted }))
                }
                Some([_, _]) => Kind::List(entry),
                _ => return Err(refusal()),
            }
        }
        Dictionary(key, values) if key.is_dictionary_key_type() => kind_of(values, edition)?,
        RunEndEncoded(ends, values) if ends.data_type().is_run_ends_type() => kind_of(values.data_type(), edition)?,
        _ => Kind::Primitive(PType::from_arrow(data_type).ok_or_else(refusal)?),
    })
}
