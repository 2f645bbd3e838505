//! Zone maps: a table of statistics with a row for every so many rows of a column.
//!
//! The table's type is not stored. It follows from the layout's metadata and the type of the data.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, StructArray, make_array};
use arrow_buffer::NullBuffer;
use prost::Message;
use vortical_array::Bounds;
use vortical_dtype::{DType, Edition, Kind, PType};
use vortical_error::{Result, corrupt, ensure, invalid};

use crate::{Layout, STATS, ZONED};

/// The statistics of a column, zone by zone.
#[derive(Clone, Debug)]
pub struct ZoneMap {
    /// The rows in each zone but the last. Not zero.
    pub zone_rows: u64,
    /// A struct with one row per zone.
    pub table: Layout,
    pub(crate) columns: ZoneColumns,
}

impl ZoneMap {
    /// Picks the bounds from the decoded [`table`](Self::table). Those of text and bytes may be shortened.
    pub fn bounds(&self, table: &StructArray) -> Result<Bounds> {
        let columns = self.columns.columns();
        ensure!(table.num_columns() == columns.len(), "a zone table has {} columns", table.num_columns());
        let mut bounds = Bounds::default();
        for ((column, _), array) in columns.into_iter().zip(table.columns()) {
            let counts = || array.as_primitive_opt::<UInt64Type>().cloned();
            match column {
                Column::Min | Column::BoundedMin => bounds.min = Some(array.clone()),
                Column::Max => bounds.max = Some(array.clone()),
                Column::BoundedMax => bounds.max = array.as_struct_opt().map(known_bounds).transpose()?,
                Column::NullCount => bounds.null_count = counts(),
                Column::NanCount => bounds.nan_count = counts(),
                _ => {}
            }
        }
        Ok(bounds)
    }
}

/// The field `bound`, null where the struct is or where `unknown` is set.
fn known_bounds(cells: &StructArray) -> Result<ArrayRef> {
    let [bound, unknown] = cells.columns() else { return Err(corrupt!("a zone table has a malformed maximum")) };
    let known = unknown.as_boolean_opt().map(|unknown| NullBuffer::new(!unknown.values()));
    let nulls = NullBuffer::union(NullBuffer::union(cells.nulls(), known.as_ref()).as_ref(), bound.nulls());
    Ok(make_array(bound.to_data().into_builder().nulls(nulls).build()?))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Column {
    Max,
    Min,
    BoundedMax,
    BoundedMin,
    /// Whether the bound before it was shortened.
    Truncated,
    NullCount,
    NanCount,
    // The rest only take up a position.
    NanOrBound,
    Sum,
    Flag,
    Size,
}

use Column::*;

/// The columns of `vortex.stats`, by their bit.
const BITS: [Column; 9] = [Flag, Flag, Flag, Max, Min, Sum, NullCount, Size, NanCount];

const SKIP_NANS: [u8; 2] = [0x08, 0x01];

/// The columns of `vortex.zoned`, by their id.
const AGGREGATES: [(&str, Column); 8] = [
    ("vortex.bounded_max", BoundedMax),
    ("vortex.bounded_min", BoundedMin),
    ("vortex.max", Max),
    ("vortex.min", Min),
    ("vortex.nan_count", NanCount),
    ("vortex.null_count", NullCount),
    ("vortex.sum", Sum),
    ("vortex.uncompressed_size_in_bytes", Size),
];

#[derive(Message)]
struct Zoned {
    #[prost(uint32, tag = 1)]
    zone_rows: u32,
    #[prost(message, repeated, tag = 2)]
    aggregates: Vec<Aggregate>,
}

#[derive(Message)]
struct Aggregate {
    #[prost(string, tag = 1)]
    id: String,
    #[prost(bytes = "vec", tag = 2)]
    options: Vec<u8>,
}

/// Which statistics a zone table holds, and in which of the format's two forms.
#[derive(Clone, Debug)]
pub struct ZoneColumns {
    data: DType,
    /// As listed in the metadata, including those that do not apply to the data.
    listed: Vec<Column>,
    is_stats: bool,
}

impl ZoneColumns {
    /// The length to which bounds of text and bytes are shortened.
    pub const BOUND_BYTES: usize = 64;

    /// The columns in which `edition` stores the parts of `bounds` that are present, for data of this type.
    pub fn new(data: &DType, bounds: &Bounds, edition: Edition) -> Self {
        let is_stats = edition < Edition::Core2026_08_0;
        let is_bounded = !is_stats && is_bytes(data);
        let (max, min) = if is_bounded { (BoundedMax, BoundedMin) } else { (Max, Min) };
        let listed = [
            bounds.max.as_ref().and(Some(max)),
            bounds.min.as_ref().and(Some(min)),
            bounds.null_count.as_ref().and(Some(NullCount)),
            bounds.nan_count.as_ref().and(Some(NanCount)),
        ];
        Self { data: data.clone(), listed: listed.into_iter().flatten().collect(), is_stats }
    }

    /// The type of the zone table.
    pub fn table_type(&self) -> DType {
        let fields = self.columns().into_iter().enumerate();
        DType::new_struct(fields.map(|(index, (column, dtype))| (format!("{column:?}{index}"), dtype)), false)
    }

    /// The columns of the zone table for the bounds given to [`new`](Self::new). `has_values` tells a zone whose
    /// maximum is null because it is too long from one that has only nulls.
    pub fn arrange(&self, bounds: &Bounds, has_values: &BooleanArray) -> Result<Vec<ArrayRef>> {
        let count =
            |count: &Option<_>| count.clone().map(|count: arrow_array::UInt64Array| Arc::new(count) as ArrayRef);
        let arrange = |(column, dtype): (Column, DType)| match (column, dtype.to_arrow()) {
            (Max, _) => bounds.max.clone(),
            (Min | BoundedMin, _) => bounds.min.clone(),
            (NullCount, _) => count(&bounds.null_count),
            (NanCount, _) => count(&bounds.nan_count),
            // Calling a whole value shortened is safe: it is then merely a bound.
            (Truncated, _) => Some(Arc::new(BooleanArray::from(vec![is_bytes(&self.data); has_values.len()])) as _),
            (BoundedMax, arrow_schema::DataType::Struct(fields)) => {
                let max = bounds.max.clone()?;
                let unknown = BooleanArray::new((0..max.len()).map(|zone| max.is_null(zone)).collect(), None);
                let nulls = Some(NullBuffer::new(has_values.values().clone()));
                Some(Arc::new(StructArray::try_new(fields, vec![max, Arc::new(unknown)], nulls).ok()?) as _)
            }
            _ => None,
        };
        let columns: Option<_> = self.columns().into_iter().map(arrange).collect();
        columns.ok_or_else(|| invalid!("the bounds do not fit the zone table"))
    }

    /// The layout id and metadata.
    pub(crate) fn describe(&self, zone_rows: u32) -> (&'static str, Vec<u8>) {
        if self.is_stats {
            let bits = BITS.iter().rev().fold(0, |bits, column| bits << 1 | u16::from(self.listed.contains(column)));
            return (STATS, [&zone_rows.to_le_bytes()[..], &bits.to_le_bytes()].concat());
        }
        let aggregate = |column: &Column| {
            let options = match column {
                Max | Min => SKIP_NANS.to_vec(),
                BoundedMax | BoundedMin => (Self::BOUND_BYTES as u64).to_le_bytes().to_vec(),
                _ => Vec::new(),
            };
            AGGREGATES.iter().find(|(_, known)| known == column).map(|&(id, _)| Aggregate { id: id.into(), options })
        };
        let zoned = Zoned { zone_rows, aggregates: self.listed.iter().filter_map(aggregate).collect() };
        (ZONED, [vec![1], zoned.encode_to_vec()].concat())
    }

    /// The zone length and the columns, or `None` if there are no zones or we cannot tell the table's type.
    pub(crate) fn parse(id: &str, metadata: &[u8], data: &DType) -> Result<Option<(u64, Self)>> {
        let damaged = || corrupt!("the metadata of a zone map is damaged");
        let (zone_rows, listed) = if id == STATS {
            let (zone_rows, bits) = metadata.split_first_chunk().ok_or_else(damaged)?;
            let is_set = |bit: &usize| bits.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1);
            (u32::from_le_bytes(*zone_rows), Some((0..BITS.len()).filter(is_set).map(|bit| BITS[bit]).collect()))
        } else {
            let Some((1, message)) = metadata.split_first() else { return Ok(None) };
            let Zoned { zone_rows, aggregates } = Zoned::decode(message).map_err(|_| damaged())?;
            let column = |Aggregate { id, options }| match AGGREGATES.iter().find(|(known, _)| *known == id)?.1 {
                Max | Min if options != SKIP_NANS => Some(NanOrBound),
                column => Some(column),
            };
            (zone_rows, aggregates.into_iter().map(column).collect())
        };
        let columns = listed.map(|listed| Self { data: data.clone(), listed, is_stats: id == STATS });
        Ok(columns.filter(|_| zone_rows > 0).map(|columns| (zone_rows.into(), columns)))
    }

    /// The columns that the table really has.
    fn columns(&self) -> Vec<(Column, DType)> {
        let flag = DType::new(Kind::Bool, false);
        let has_bounds = if self.is_stats { self.data.kind != Kind::Null } else { is_ordered(&self.data) };
        let bound = has_bounds.then(|| self.data.with_nullable(true));
        let mut columns = Vec::new();
        for &column in &self.listed {
            let dtype = match column {
                Max | Min | BoundedMin | NanOrBound => bound.clone(),
                BoundedMax => {
                    bound.clone().map(|bound| DType::new_struct([("bound", bound), ("unknown", flag.clone())], true))
                }
                NanCount if !self.data.ptype().is_some_and(PType::is_float) => None,
                NanCount | NullCount | Size => Some(DType::new(Kind::Primitive(PType::U64), true)),
                Sum => sum_kind(&self.data).map(|kind| DType::new(kind, true)),
                Flag | Truncated => Some(flag.with_nullable(true)),
            };
            columns.extend(dtype.map(|dtype| (column, dtype)));
            if self.is_stats && has_bounds && matches!(column, Max | Min) {
                columns.push((Truncated, flag.clone()));
            }
        }
        columns
    }
}

fn is_bytes(dtype: &DType) -> bool {
    matches!(dtype.kind, Kind::Utf8 | Kind::Binary)
}

fn is_ordered(dtype: &DType) -> bool {
    match &dtype.kind {
        Kind::List(element) | Kind::FixedSizeList(element, _) => is_ordered(element),
        Kind::Null | Kind::Struct(_) | Kind::Map(_) | Kind::Variant | Kind::Union => false,
        _ => true,
    }
}

fn sum_kind(dtype: &DType) -> Option<Kind> {
    Some(match dtype.storage().kind {
        Kind::Primitive(ptype) if ptype.is_float() => Kind::Primitive(PType::F64),
        Kind::Primitive(ptype) if ptype.is_signed() => Kind::Primitive(PType::I64),
        Kind::Primitive(_) | Kind::Bool => Kind::Primitive(PType::U64),
        Kind::Decimal { precision, scale } => Kind::Decimal { precision: (precision + 10).min(76), scale },
        _ => return None,
    })
}
