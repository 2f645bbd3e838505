//! Exact Arrow schemas, stored as their differences from the default mapping of a type.
//!
//! Most columns take a few bytes or none, and no stored form can contradict the type it is applied to.

use std::collections::{BTreeMap, HashMap};
use std::slice;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, Schema, TimeUnit};
use prost::Message;
use vortical_error::{Result, corrupt};

use crate::{DType, Edition, PType};

impl DType {
    /// What [`to_schema`](Self::to_schema) needs to restore `schema`, whose fields gave this type. Empty if nothing.
    pub fn schema_differences(&self, schema: &Schema) -> Vec<u8> {
        let written = Field::new_struct("", schema.fields().clone(), false).with_metadata(schema.metadata().clone());
        Form::between(&self.to_field(""), &written).encode_to_vec()
    }

    /// The schema of a table of this type. Any type but a non-nullable struct is one column, `value`.
    pub fn to_schema(&self, differences: &[u8]) -> Result<Schema> {
        let mut fields = match self.fields() {
            Some(fields) if !self.nullable => {
                fields.iter().map(|field| field.dtype.to_field(&field.name).into()).collect()
            }
            _ => vec![Arc::new(self.to_field("value"))],
        };
        let form = Form::decode(differences).ok();
        let metadata = form.and_then(|form| apply_all(form.children, &mut fields).and(Some(form.metadata)));
        let metadata = metadata.ok_or_else(|| corrupt!("the Arrow schema does not fit the file's types"))?;
        Ok(Schema::new_with_metadata(fields, metadata.map(Metadata::into_map).unwrap_or_default()))
    }
}

/// How a field differs from the default one.
#[derive(Clone, PartialEq, Message)]
struct Form {
    /// The field's position among its siblings.
    #[prost(uint32, tag = 1)]
    index: u32,
    /// Picks an Arrow type: see [`reshape`].
    #[prost(uint32, tag = 2)]
    shape: u32,
    #[prost(int32, tag = 3)]
    size: i32,
    #[prost(string, optional, tag = 4)]
    name: Option<String>,
    #[prost(bool, tag = 5)]
    other_nullability: bool,
    #[prost(message, optional, tag = 6)]
    metadata: Option<Metadata>,
    /// Only those that differ.
    #[prost(message, repeated, tag = 7)]
    children: Vec<Form>,
    #[prost(message, optional, boxed, tag = 8)]
    wrapper: Option<Box<Wrapper>>,
    #[prost(string, optional, tag = 9)]
    time_zone: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
struct Metadata {
    #[prost(btree_map = "string, string", tag = 1)]
    entries: BTreeMap<String, String>,
}

impl Metadata {
    fn into_map(self) -> HashMap<String, String> {
        self.entries.into_iter().collect()
    }
}

/// A dictionary or, with `run_ends`, a run-end array around the default type.
#[derive(Clone, PartialEq, Message)]
struct Wrapper {
    /// The `PType` of the keys or run ends.
    #[prost(int32, tag = 1)]
    integer: i32,
    #[prost(message, required, tag = 2)]
    values: Form,
    #[prost(bool, tag = 3)]
    ordered: bool,
    #[prost(message, optional, tag = 4)]
    run_ends: Option<Form>,
}

impl Form {
    fn between(default: &Field, written: &Field) -> Self {
        let metadata = || Metadata { entries: written.metadata().clone().into_iter().collect() };
        let mut form = Self {
            name: (written.name() != default.name()).then(|| written.name().clone()),
            other_nullability: written.is_nullable() != default.is_nullable(),
            metadata: (written.metadata() != default.metadata()).then(metadata),
            ..Self::default()
        };
        let wrap = |integer: &DataType, values: &Field, run_ends: Option<&FieldRef>| Wrapper {
            integer: PType::from_arrow(integer).map_or(0, |ptype| ptype as i32),
            values: Self::between(&values_field(default), values),
            ordered: written.dict_is_ordered() == Some(true),
            run_ends: run_ends.map(|ends| Self::between(&run_ends_field(integer.clone()), ends)),
        };
        match written.data_type() {
            DataType::Dictionary(keys, values) => {
                form.wrapper = Some(wrap(keys, &values_field(default).with_data_type((**values).clone()), None).into());
            }
            DataType::RunEndEncoded(ends, values) => {
                form.wrapper = Some(wrap(ends.data_type(), values, Some(ends)).into());
            }
            written => form.describe_type(default.data_type(), written),
        }
        form
    }

    fn describe_type(&mut self, default: &DataType, written: &DataType) {
        let mut base = default.clone();
        for (index, (default, written)) in children(default).iter().zip(children(written)).enumerate() {
            let child = Self::between(default, written);
            self.children.extend((child != Self::default()).then_some(Self { index: index as u32, ..child }));
        }
        if !self.children.is_empty() {
            set_children(&mut base, children(written).to_vec());
        }
        match written {
            _ if *written == base => return,
            DataType::Timestamp(_, zone) => return self.time_zone = zone.as_deref().map(String::from),
            DataType::FixedSizeBinary(size) | DataType::FixedSizeList(_, size) => self.size = *size,
            _ => {}
        }
        self.shape =
            (1..=LAST_SHAPE).find(|&shape| reshape(&base, shape, self.size).as_ref() == Some(written)).unwrap_or(0);
    }

    fn apply(self, field: &mut Field) -> Option<()> {
        let mut data_type = field.data_type().clone();
        if !self.children.is_empty() {
            let mut fields = children(&data_type).to_vec();
            apply_all(self.children, &mut fields)?;
            set_children(&mut data_type, fields);
        }
        if self.shape != 0 {
            data_type = reshape(&data_type, self.shape, self.size)?;
        }
        if let (DataType::Timestamp(_, zone), Some(written)) = (&mut data_type, self.time_zone) {
            *zone = Some(written.into());
        }
        let ordered = self.wrapper.as_ref().is_some_and(|wrapper| wrapper.ordered);
        field.set_data_type(match self.wrapper {
            Some(wrapper) => wrapper.apply(field)?,
            None => data_type,
        });
        if ordered {
            *field = field.clone().with_dict_is_ordered(true);
        }
        field.set_nullable(field.is_nullable() != self.other_nullability);
        self.name.into_iter().for_each(|name| field.set_name(name));
        self.metadata.into_iter().for_each(|metadata| field.set_metadata(metadata.into_map()));
        Some(())
    }
}

impl Wrapper {
    fn apply(self, default: &Field) -> Option<DataType> {
        let integer = PType::from_wire(self.integer).ok().filter(|ptype| ptype.is_integer())?.to_arrow();
        let mut values = values_field(default);
        self.values.apply(&mut values)?;
        let Some(run_ends) = self.run_ends else {
            return Some(DataType::Dictionary(integer.into(), values.data_type().clone().into()));
        };
        let mut ends = run_ends_field(integer);
        run_ends.apply(&mut ends)?;
        ends.data_type().is_run_ends_type().then(|| DataType::RunEndEncoded(ends.into(), values.into()))
    }
}

fn apply_all(forms: Vec<Form>, fields: &mut [FieldRef]) -> Option<()> {
    // Ascending positions keep one form from being applied on top of another.
    forms.is_sorted_by(|left, right| left.index < right.index).then_some(())?;
    forms.into_iter().try_for_each(|form| {
        let field = fields.get_mut(form.index as usize)?;
        form.apply(Arc::make_mut(field))
    })
}

fn values_field(default: &Field) -> Field {
    Field::new("values", default.data_type().clone(), default.is_nullable())
}

fn run_ends_field(integer: DataType) -> Field {
    Field::new("run_ends", integer, false)
}

fn children(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match data_type {
        Struct(fields) => fields,
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            slice::from_ref(item)
        }
        _ => &[],
    }
}

/// Replaces the children of a default type with as many others.
fn set_children(data_type: &mut DataType, mut children: Vec<FieldRef>) {
    use DataType::*;
    match data_type {
        Struct(fields) => *fields = children.into(),
        List(item) | FixedSizeList(item, _) | Map(item, _) => *item = children.swap_remove(0),
        _ => {}
    }
}

const LAST_SHAPE: u32 = 6;

/// The other Arrow types that a default type stands for. These numbers are part of the file format.
fn reshape(default: &DataType, shape: u32, size: i32) -> Option<DataType> {
    use DataType::*;
    let is_pair = |entry: &Field| matches!(entry.data_type(), Struct(fields) if fields.len() == 2);
    let stored_as = |unit| {
        let stored = DType::from_arrow(&Field::new("", Interval(unit), false), Edition::default());
        stored.is_ok_and(|stored| stored.to_arrow() == *default).then_some(Interval(unit))
    };
    Some(match (default, shape) {
        (Utf8View, 1) => Utf8,
        (Utf8View, 2) => LargeUtf8,
        (BinaryView, 1) => Binary,
        (BinaryView, 2) => LargeBinary,
        (BinaryView, 3) if size >= 0 => FixedSizeBinary(size),
        (FixedSizeList(item, width), 1) if *item.data_type() == UInt8 => FixedSizeBinary(*width),
        (&Decimal128(precision @ ..=9, scale), 1) => Decimal32(precision, scale),
        (&Decimal128(precision @ ..=18, scale), 2) => Decimal64(precision, scale),
        (&Decimal128(precision, scale), 3) => Decimal256(precision, scale),
        (Int64, 1) => Duration(TimeUnit::Second),
        (Int64, 2) => Duration(TimeUnit::Millisecond),
        (Int64, 3) => Duration(TimeUnit::Microsecond),
        (Int64, 4) => Duration(TimeUnit::Nanosecond),
        (Int32, 1) => Interval(IntervalUnit::YearMonth),
        (Struct(_), 1) => stored_as(IntervalUnit::DayTime)?,
        (Struct(_), 2) => stored_as(IntervalUnit::MonthDayNano)?,
        (List(item), 1) => LargeList(item.clone()),
        (List(item), 2) => ListView(item.clone()),
        (List(item), 3) => LargeListView(item.clone()),
        (List(item), 4) if size >= 0 => FixedSizeList(item.clone(), size),
        (List(entry), 5 | 6) if is_pair(entry) => Map(entry.clone(), shape == 6),
        _ => return None,
    })
}
