//! Reading a column as another type than it was written.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StructArray, make_array, new_null_array};
use arrow_cast::display::array_value_to_string;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, FieldRef};
use vortical_array::{text, value_type};
use vortical_error::{Result, invalid};

/// The Arrow form in which text and binary columns are returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextForm {
    /// `Utf8` and `Binary`.
    Plain,
    /// `LargeUtf8` and `LargeBinary`.
    Large,
    /// `Utf8View` and `BinaryView`.
    View,
    /// Dictionaries of plain values with `Int32` keys.
    Dictionary,
}

impl TextForm {
    /// The field with all its text, nested too, in this form.
    pub(crate) fn apply(self, field: &FieldRef) -> FieldRef {
        let kind = value_type(field.data_type());
        let pick = |string, binary| if kind.is_string() { string } else { binary };
        let changed = match (self, field.data_type()) {
            (Self::Plain, _) if text::is_text(kind) => pick(DataType::Utf8, DataType::Binary),
            (Self::Large, _) if text::is_text(kind) => pick(DataType::LargeUtf8, DataType::LargeBinary),
            (Self::View, _) if text::is_text(kind) => pick(DataType::Utf8View, DataType::BinaryView),
            (Self::Dictionary, DataType::Dictionary(..)) => return field.clone(),
            (Self::Dictionary, _) if text::is_text(kind) => {
                DataType::Dictionary(Box::new(DataType::Int32), Box::new(pick(DataType::Utf8, DataType::Binary)))
            }
            (_, DataType::Struct(fields)) => DataType::Struct(fields.iter().map(|field| self.apply(field)).collect()),
            (_, kind) => match item(kind) {
                Some(item) => with_item(kind, self.apply(item)),
                None => return field.clone(),
            },
        };
        Arc::new(field.as_ref().clone().with_data_type(changed))
    }
}

/// The field of the elements of any kind of list, or of a map's entries.
pub(crate) fn item(kind: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match kind {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            Some(item)
        }
        _ => None,
    }
}

pub(crate) fn with_item(kind: &DataType, item: FieldRef) -> DataType {
    use DataType::*;
    match *kind {
        LargeList(_) => LargeList(item),
        ListView(_) => ListView(item),
        LargeListView(_) => LargeListView(item),
        FixedSizeList(_, size) => FixedSizeList(item, size),
        Map(_, sorted) => Map(item, sorted),
        _ => List(item),
    }
}

/// Whether a column of one type decodes straight into the other, because they are two forms of the same values.
pub(crate) fn decodes_as(stored: &DataType, wanted: &DataType) -> bool {
    use DataType::*;
    let field = |stored: &FieldRef, wanted: &FieldRef| {
        (wanted.is_nullable() || !stored.is_nullable()) && decodes_as(stored.data_type(), wanted.data_type())
    };
    match (value_type(stored), value_type(wanted)) {
        (a, b) if a == b => true,
        (a, b) if text::is_text(a) && text::is_text(b) => a.is_string() == b.is_string(),
        (Struct(a), Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.name() == b.name() && field(a, b))
        }
        (Map(a, _), Map(b, _)) => field(a, b),
        (FixedSizeList(a, from), FixedSizeList(b, to)) => from == to && field(a, b),
        (
            List(a) | LargeList(a) | ListView(a) | LargeListView(a),
            List(b) | LargeList(b) | ListView(b) | LargeListView(b),
        ) => field(a, b),
        _ => false,
    }
}

/// Casts without losing anything but the last digits of a float. Struct fields match by name.
pub(crate) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    match (from, to) {
        _ if from == to => Ok(array.clone()),
        (DataType::Dictionary(..) | DataType::RunEndEncoded(..), _) => cast(&strict_cast(array, value_type(from))?, to),
        (_, DataType::Dictionary(..) | DataType::RunEndEncoded(..)) => strict_cast(&cast(array, value_type(to))?, to),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let column = |field: &FieldRef| match array.as_struct().column_by_name(field.name()) {
                Some(column) => cast(column, field.data_type()),
                None => Ok(new_null_array(field.data_type(), array.len())),
            };
            let columns = fields.iter().map(column).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                array.nulls().cloned(),
                array.len(),
            )?))
        }
        _ => match item(from).and(item(to)) {
            Some(item) => {
                let data = array.to_data();
                let elements = cast(&make_array(data.child_data()[0].clone()), item.data_type())?;
                let data =
                    data.into_builder().data_type(with_item(from, item.clone())).child_data(vec![elements.to_data()]);
                strict_cast(&make_array(data.build()?), to)
            }
            None => strict_cast(array, to).and_then(|result| check_nothing_lost(array, &result).map(|()| result)),
        },
    }
}

fn strict_cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &options)
        .map_err(|error| invalid!("cannot read {} as {to}: {error}", array.data_type()))
}

/// Arrow's casts cut off fractions, digits and times of day in silence.
fn check_nothing_lost(array: &ArrayRef, result: &ArrayRef) -> Result<()> {
    let (from, to) = (array.data_type(), result.data_type());
    if !from.is_primitive() || !(to.is_primitive() || *to == DataType::Boolean) {
        return Ok(());
    }
    let lost = if from.is_floating() || (to.is_floating() && !from.is_integer()) {
        let after = if to.is_floating() { result.clone() } else { strict_cast(result, from)? };
        let (before, after) = (strict_cast(array, &DataType::Float64)?, strict_cast(&after, &DataType::Float64)?);
        let mut pairs = before.as_primitive::<Float64Type>().iter().zip(after.as_primitive::<Float64Type>());
        pairs.position(|(a, b)| if to.is_floating() { a.map(f64::is_finite) != b.map(f64::is_finite) } else { a != b })
    } else {
        // Values that cannot be cast back become null, and so differ.
        let Ok(back) = arrow_cast::cast(result, from) else { return Ok(()) };
        if **array == *back { None } else { (0..array.len()).find(|&row| *array.slice(row, 1) != *back.slice(row, 1)) }
    };
    lost.map_or(Ok(()), |row| Err(invalid!("the value {} does not fit {to}", array_value_to_string(array, row)?)))
}
