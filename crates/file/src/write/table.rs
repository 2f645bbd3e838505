//! How a table is split into leaves, and how their segments become a layout tree.

use std::mem;

use arrow_schema::{DataType, Schema};
use vortical_array::ZONE_ROWS;
use vortical_dtype::{DType, Edition, Kind, StructField};
use vortical_error::{Result, invalid, unsupported};
use vortical_flatbuffers::MAX_DEPTH;
use vortical_layout::Draft;

use super::container::Container;
use super::leaf::{Encoded, End, Leaf, Part};
use crate::ColumnStatistics;

/// Each level of a type takes two tables, and the table itself is a level.
const MAX_NESTING: usize = MAX_DEPTH / 2 - 1;

/// The leaves of a table and what has been stored of them.
pub(super) struct Table {
    pub(super) leaves: Vec<Leaf>,
    columns: Vec<Shape>,
    stored: Vec<Stored>,
}

enum Shape {
    Leaf(usize),
    Struct(Vec<Shape>),
}

#[derive(Default)]
struct Stored {
    chunks: Vec<Draft>,
    /// The chunks whose dictionary is still to come.
    codes: Vec<Draft>,
    end: Option<End>,
}

impl Table {
    pub(super) fn new(schema: &Schema, fields: &[StructField], edition: Edition) -> Result<Self> {
        let mut table = Self { leaves: Vec::new(), columns: Vec::new(), stored: Vec::new() };
        for (column, (StructField { name, dtype }, field)) in fields.iter().zip(schema.fields()).enumerate() {
            if nesting(dtype) > MAX_NESTING {
                return Err(unsupported!("the type is nested more than {MAX_NESTING} levels deep").in_column(name));
            }
            let whole = Leaf { column, name: name.clone(), path: Vec::new(), is_validity: false, dtype: dtype.clone() };
            let shape = table.split(whole, field.data_type(), edition);
            table.columns.push(shape);
        }
        table.stored.resize_with(table.leaves.len(), Stored::default);
        Ok(table)
    }

    /// Gives each field of a struct a layout of its own, so that it can be read alone.
    fn split(&mut self, whole: Leaf, data_type: &DataType, edition: Edition) -> Shape {
        let nullable = whole.dtype.nullable;
        // The layout of a nullable struct has one form before 0.55 and another since.
        let may_split = !nullable || edition.first_reader() >= 55;
        let (DataType::Struct(arrow_fields), Some(fields), true) = (data_type, whole.dtype.fields(), may_split) else {
            self.leaves.push(whole);
            return Shape::Leaf(self.leaves.len() - 1);
        };
        let mut children = Vec::new();
        if nullable {
            let validity = Leaf { is_validity: true, dtype: DType::new(Kind::Bool, false), ..whole.clone() };
            children.push(self.split(validity, &DataType::Boolean, edition));
        }
        for (index, (field, arrow_field)) in fields.iter().zip(arrow_fields).enumerate() {
            let mut leaf = Leaf { dtype: field.dtype.clone(), ..whole.clone() };
            leaf.path.push((nullable, index));
            children.push(self.split(leaf, arrow_field.data_type(), edition));
        }
        Shape::Struct(children)
    }

    /// Appends a leaf's next segments to the file.
    pub(super) fn store(&mut self, leaf: usize, encoded: Result<Encoded>, container: &mut Container) -> Result<()> {
        let Encoded { parts, end } = encoded.map_err(|error| error.in_column(&self.leaves[leaf].name))?;
        self.stored[leaf].end = end;
        parts.into_iter().try_for_each(|part| self.stored[leaf].append(part, container))
    }

    /// Appends the last dictionaries and then the zone tables. A query needs those of its columns before any data,
    /// and here one request, often the one that opens the file, fetches them all.
    pub(super) fn finish(&mut self, rows: u64, container: &mut Container) -> Result<(Draft, Vec<ColumnStatistics>)> {
        for stored in &mut self.stored {
            let dictionary = stored.end.as_mut().and_then(|end| end.dictionary.take());
            dictionary.map_or(Ok(()), |dictionary| stored.append(dictionary, container))?;
        }
        let (mut layouts, mut statistics) = (Vec::new(), Vec::new());
        for stored in mem::take(&mut self.stored) {
            let end = stored.end.filter(|_| stored.codes.is_empty()).ok_or_else(missing_dictionary)?;
            let mut layout = Draft::chunked(stored.chunks);
            if let Some((table, zones, columns)) = end.zones {
                layout = Draft::zoned(layout, container.append(&table, zones)?, ZONE_ROWS as u32, &columns);
            }
            layouts.push(layout);
            statistics.push(end.statistics);
        }
        let of_column = |shape: &Shape| match shape {
            Shape::Leaf(leaf) => mem::take(&mut statistics[*leaf]),
            Shape::Struct(_) => ColumnStatistics::default(),
        };
        Ok((assemble(&self.columns, rows, &mut layouts.into_iter()), self.columns.iter().map(of_column).collect()))
    }
}

impl Stored {
    fn append(&mut self, part: Part, container: &mut Container) -> Result<()> {
        match part {
            Part::Values(..) if !self.codes.is_empty() => return Err(missing_dictionary()),
            Part::Values(node, rows) => self.chunks.push(container.append(&node, rows)?),
            Part::Codes(node, rows) => self.codes.push(container.append(&node, rows)?),
            Part::Dictionary(dictionary, nullable_codes) => {
                let values = container.append(&dictionary.node, dictionary.len)?;
                let codes = Draft::chunked(mem::take(&mut self.codes));
                self.chunks.push(Draft::dict(values, codes, dictionary.codes, nullable_codes));
            }
        }
        Ok(())
    }
}

fn missing_dictionary() -> vortical_error::Error {
    invalid!("the compressor made codes without a dictionary")
}

/// The struct of some shapes, given the layouts of their leaves in order.
fn assemble(shapes: &[Shape], rows: u64, leaves: &mut impl Iterator<Item = Draft>) -> Draft {
    let child = |shape: &Shape| match shape {
        Shape::Leaf(_) => leaves.next(),
        Shape::Struct(children) => Some(assemble(children, rows, leaves)),
    };
    Draft::structure(rows, shapes.iter().filter_map(child).collect())
}

fn nesting(dtype: &DType) -> usize {
    1 + match &dtype.kind {
        Kind::Struct(fields) => fields.iter().map(|field| nesting(&field.dtype)).max().unwrap_or(0),
        Kind::List(element) | Kind::FixedSizeList(element, _) => nesting(element),
        Kind::Map(map) => nesting(&map.key).max(nesting(&map.value)),
        Kind::Extension(extension) => nesting(&extension.storage),
        _ => 0,
    }
}
