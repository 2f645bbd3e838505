//! Finding columns and nested fields by name.

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use vortical_error::{Error, Result, invalid};

use crate::parse::excerpt;

/// A column, or a field inside struct columns, as field indices from the top level down. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnPath(pub Vec<usize>);

impl ColumnPath {
    /// Finds a column. Unless one has the whole name, dots lead into structs. The error suggests the nearest name.
    pub fn resolve(name: &str, schema: &Schema) -> Result<Self> {
        Self::find(&[name], schema.fields(), false).ok_or_else(|| unknown_column(name, schema))
    }

    /// Follows names downwards. An exact name wins over one in another case, which must be the only such.
    pub(crate) fn find(names: &[impl AsRef<str>], fields: &Fields, any_case: bool) -> Option<Self> {
        let (name, below) = names.split_first()?;
        let (name, below): (&str, Vec<&str>) = (name.as_ref(), below.iter().map(AsRef::as_ref).collect());
        let descend = |name: &str, below: &[&str]| {
            let index = fields.iter().position(|field| field.name() == name).or_else(|| {
                let mut alike = (0..fields.len()).filter(|&i| any_case && fields[i].name().eq_ignore_ascii_case(name));
                alike.next().filter(|_| alike.next().is_none())
            })?;
            let mut path = match fields[index].data_type() {
                _ if below.is_empty() => Self(Vec::new()),
                DataType::Struct(children) => Self::find(below, children, any_case)?,
                _ => return None,
            };
            path.0.insert(0, index);
            Some(path)
        };
        descend(name, &below).or_else(|| {
            let mut dots = name.match_indices('.');
            dots.find_map(|(dot, _)| descend(&name[..dot], &[&[&name[dot + 1..]], &below[..]].concat()))
        })
    }

    /// The fields along the path, top level first. Stops early in a schema that the path does not fit.
    pub fn fields<'a>(&self, schema: &'a Schema) -> impl Iterator<Item = &'a FieldRef> {
        let mut level = Some(schema.fields());
        self.0.iter().map_while(move |&index| {
            let field = level?.get(index)?;
            level = if let DataType::Struct(children) = field.data_type() { Some(children) } else { None };
            Some(field)
        })
    }

    /// The array at this path, and the rows in which the structs around it are null.
    pub(crate) fn select(&self, batch: &RecordBatch) -> Result<(ArrayRef, Option<NullBuffer>)> {
        let (mut level, mut found, mut parents) = (batch.columns(), None::<&ArrayRef>, None);
        for &index in &self.0 {
            parents = NullBuffer::union(parents.as_ref(), found.and_then(|parent| parent.nulls()));
            found = level.get(index);
            level = found.and_then(|array| array.as_struct_opt()).map_or(&[], |parent| parent.columns());
        }
        let found = found.ok_or_else(|| invalid!("the batch does not have the schema that the filter was bound to"))?;
        Ok((found.clone(), parents))
    }
}

/// Says that no column has this name, and which comes closest.
pub(crate) fn unknown_column(name: &str, schema: &Schema) -> Error {
    let mut names = Vec::new();
    list_names("", schema.fields(), &mut names);
    let wanted: String = name.chars().take(200).flat_map(char::to_lowercase).collect();
    let distances = names.iter().map(|known| (strsim::osa_distance(&wanted, &known.to_lowercase()), known));
    let nearest = distances.min_by_key(|(distance, _)| *distance);
    let hint = match nearest.filter(|(distance, _)| *distance <= wanted.len().div_ceil(2).max(1)) {
        Some((_, known)) => format!("did you mean {}?", excerpt(known)),
        None => {
            let shown: Vec<_> = schema.fields().iter().take(12).map(|field| excerpt(field.name())).collect();
            let more = if shown.len() < schema.fields().len() { ", ..." } else { "" };
            format!("the columns are [{}{more}]", shown.join(", "))
        }
    };
    invalid!("no column named {}; {hint}", excerpt(name))
}

fn list_names(prefix: &str, fields: &Fields, names: &mut Vec<String>) {
    for field in fields {
        let name = format!("{prefix}{}", field.name());
        if let DataType::Struct(children) = field.data_type() {
            list_names(&format!("{name}."), children, names);
        }
        names.push(name);
    }
}
