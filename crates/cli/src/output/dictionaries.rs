//! An Arrow file may extend a column's dictionary but never replace it, while each batch of a scan may have its own.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_select::concat::concat;
use arrow_select::take::take;
use vortical_csv::Printer;
use vortical_error::{Result, unsupported};

/// The dictionaries written so far, in the order in which a walk over the columns meets them.
#[derive(Default)]
pub struct Dictionaries(Vec<Dictionary>);

struct Dictionary {
    values: ArrayRef,
    /// The position of each printed value, once some batch has come with other values.
    positions: HashMap<Option<String>, u64>,
}

impl Dictionaries {
    /// The same rows, with dictionaries that start with those of the batch before.
    pub fn extend(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut next = 0;
        let columns = batch.columns().iter().zip(batch.schema_ref().fields());
        let columns =
            columns.map(|(array, field)| self.visit(array, &mut next).map_err(|error| error.in_column(field.name())));
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(batch.schema(), columns.collect::<Result<_>>()?, &options)?)
    }

    fn visit(&mut self, array: &ArrayRef, next: &mut usize) -> Result<ArrayRef> {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            if *next == self.0.len() {
                self.0.push(Dictionary { values: dictionary.values().clone(), positions: HashMap::new() });
            }
            *next += 1;
            return self.0[*next - 1].recode(array);
        }
        let (data, before) = (array.to_data(), *next);
        let children =
            data.child_data().iter().map(|child| Ok(self.visit(&make_array(child.clone()), next)?.to_data()));
        let children = children.collect::<Result<_>>()?;
        Ok(if *next == before { array.clone() } else { make_array(data.into_builder().child_data(children).build()?) })
    }
}

impl Dictionary {
    fn recode(&mut self, array: &ArrayRef) -> Result<ArrayRef> {
        let (keys, values) = (array.as_any_dictionary().keys(), array.as_any_dictionary().values());
        if values.to_data().ptr_eq(&self.values.to_data()) || **values == *self.values {
            return Ok(array.clone());
        }
        if self.positions.is_empty() {
            let known = Printer::new(&self.values)?;
            self.positions = (0..self.values.len()).rev().map(|row| (known.string(row), row as u64)).collect();
        }
        let (printer, mut added) = (Printer::new(values)?, Vec::new());
        let positions = UInt64Array::from_iter_values((0..values.len()).map(|row| {
            *self.positions.entry(printer.string(row)).or_insert_with(|| {
                added.push(row as u64);
                (self.values.len() + added.len() - 1) as u64
            })
        }));
        self.values = concat(&[&self.values, &take(values, &UInt64Array::from(added), None)?])?;

        let exact = CastOptions { safe: false, ..Default::default() };
        let keys = cast_with_options(&take(&positions, keys, None)?, keys.data_type(), &exact).map_err(|_| {
            unsupported!("an Arrow file needs one dictionary, and {} keys are too few for it", keys.data_type())
        })?;
        let data = keys.to_data().into_builder().data_type(array.data_type().clone());
        Ok(make_array(data.child_data(vec![self.values.to_data()]).build()?))
    }
}
