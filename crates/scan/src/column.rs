//! Where the columns of a plan come from in one file, and decoding them.

use std::cell::LazyCell;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::{DataType, FieldRef};
use vortical_array::{Rows, Selected, gather};
use vortical_buffer::{PoolVec, with_budget};
use vortical_error::{Result, invalid};
use vortical_expr::ColumnPath;

use crate::adapt::{cast, decodes_as};
use crate::session::{Demand, Session, Target, in_rows};
use crate::table::positions;
use crate::{Part, Plan};

/// A column or nested field of the logical schema, in one file.
pub(crate) struct Column {
    /// Its name and the type to return.
    pub(crate) field: FieldRef,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    Stored {
        /// Field indices from the root layout.
        path: Vec<usize>,
        /// Its place in the file's schema, if it is a top-level column.
        column: Option<usize>,
        /// The type to decode to, if that must then be cast.
        cast_from: Option<DataType>,
    },
    /// An array of one row.
    Constant(ArrayRef),
}

impl Column {
    /// Finds columns in a file by name.
    pub(crate) fn resolve(plan: &Plan, part: &Part, paths: &[ColumnPath]) -> Result<Vec<Self>> {
        let schema = part.reader.footer().schema();
        let by_name = LazyCell::new(|| positions(schema.fields()));
        let resolve = |path: &ColumnPath| {
            let (top, mut field) = (&plan.logical.fields()[path.0[0]], None);
            let same_place = schema.fields().get(path.0[0]).is_some_and(|stored| stored.name() == top.name());
            let index = if same_place { Some(path.0[0]) } else { by_name.get(top.name().as_str()).copied() };
            let mut stored = index.map(|index| (vec![index], schema.field(index).data_type()));
            for wanted in path.fields(&plan.logical).skip(1) {
                stored = stored.and_then(|(mut path, kind)| {
                    let DataType::Struct(fields) = kind else { return None };
                    let (index, found) = fields.find(wanted.name())?;
                    path.push(index);
                    Some((path, found.data_type()))
                });
                field = Some(wanted);
            }
            let field = field.unwrap_or(top).clone();
            let origin = match stored {
                Some((path, kind)) => Origin::Stored {
                    column: (path.len() == 1).then(|| path[0]),
                    path: part.reader.root_path(&path),
                    cast_from: (!decodes_as(kind, field.data_type())).then(|| kind.clone()),
                },
                None => {
                    Origin::Constant(constant(plan, part, path, &field).map_err(|error| error.in_column(top.name()))?)
                }
            };
            Ok(Self { field, origin })
        };
        paths.iter().map(resolve).collect()
    }

    /// Its path, if it is stored.
    pub(crate) fn path(&self) -> Option<&[usize]> {
        if let Origin::Stored { path, .. } = &self.origin { Some(path) } else { None }
    }
}

fn constant(plan: &Plan, part: &Part, path: &ColumnPath, field: &FieldRef) -> Result<ArrayRef> {
    let mut given = part.constants.iter().chain(&plan.query.defaults).filter(|_| path.0.len() == 1);
    match given.find(|(name, _)| name == field.name()) {
        Some((_, value)) => cast(value, field.data_type()),
        None if path.fields(&plan.logical).any(|field| field.is_nullable()) => Ok(new_null_array(field.data_type(), 1)),
        None => Err(invalid!("is not in this file, is not nullable and has no default")),
    }
}

/// The rows to decode.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    Rows(Rows<'a>),
    Mask(&'a Selected<'a>),
}

impl Session {
    /// Some rows of those columns that are stored.
    pub(crate) fn targets<'a>(&'a self, columns: &'a [Column], rows: Rows<'a>) -> Vec<Target<'a>> {
        let layout = self.reader.footer().layout();
        let target =
            |column: &'a Column| Some(Target { layout, path: column.path()?, rows, name: column.field.name() });
        columns.iter().filter_map(target).collect()
    }

    /// Fetches and decodes some rows of some columns, in at most `limit` bytes.
    pub(crate) async fn read(
        &self,
        columns: &[Column],
        selection: Selection<'_>,
        demand: Demand,
        limit: usize,
    ) -> Result<Vec<ArrayRef>> {
        let (touched, count) = match selection {
            Selection::Rows(rows) => (rows, rows.len()),
            Selection::Mask(selected) => (selected.touched(), selected.count()),
        };
        let mut arrays = self.arrays(&self.targets(columns, touched), demand).await?.into_iter();
        let mut read = |Column { field, origin }: &Column| match origin {
            Origin::Constant(value) if value.data_type().is_nested() && value.logical_null_count() == 1 => {
                vortical_buffer::charge(count, 16).map(|()| new_null_array(value.data_type(), count))
            }
            Origin::Constant(value) => gather(value, &PoolVec::filled(count, 0)?, None, field.data_type()),
            Origin::Stored { cast_from, .. } => {
                let array = arrays.next().ok_or_else(|| invalid!("was not fetched"))?;
                let kind = cast_from.as_ref().unwrap_or(field.data_type());
                let values = match selection {
                    Selection::Rows(rows) => array.read(rows, kind)?,
                    Selection::Mask(selected) => selected.read(&array, kind)?,
                };
                if cast_from.is_some() { cast(&values, field.data_type()) } else { Ok(values) }
            }
        };
        let named = |column: &Column, error| in_rows(error, &touched.span()).in_column(column.field.name());
        with_budget(limit, || columns.iter().map(|column| read(column).map_err(|error| named(column, error))).collect())
    }
}
