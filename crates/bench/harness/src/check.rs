//! Right answers, computed from the source table with Arrow's kernels.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{ArrayRef, Date32Array, Float64Array, Int64Array, RecordBatch, Scalar, StringArray, UInt64Array};
use arrow_cast::cast;
use arrow_ord::cmp;
use arrow_schema::DataType;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;

use crate::{Literal, Operator, Query, Request};

/// The rows that an engine has yet to return.
pub struct Expected {
    batches: VecDeque<RecordBatch>,
    text: DataType,
}

impl Expected {
    pub fn new(table: &[RecordBatch], request: Request) -> Result<Self> {
        let mut batches = VecDeque::new();
        let mut start = 0;
        for batch in table {
            let rows = start..start + batch.num_rows() as u64;
            batches.push_back(match request {
                Request::All | Request::Plain => batch.clone(),
                Request::Filter(query) => filter(batch.clone(), query)?,
                Request::Take(all) => {
                    let here = all.iter().filter(|row| rows.contains(row)).map(|row| row - start);
                    take_record_batch(batch, &UInt64Array::from_iter_values(here))?
                }
            });
            start = rows.end;
        }
        batches.retain(|batch| batch.num_rows() > 0);
        Ok(Self { batches, text: if matches!(request, Request::Plain) { DataType::Utf8 } else { DataType::Utf8View } })
    }

    pub fn next_is(&mut self, actual: &RecordBatch) -> Result<()> {
        let mut done = 0;
        while done < actual.num_rows() {
            let expected = self.batches.pop_front().context("too many rows")?;
            ensure!(actual.num_columns() == expected.num_columns(), "wrong number of columns");
            let rows = expected.num_rows().min(actual.num_rows() - done);
            for (index, field) in expected.schema().fields().iter().enumerate() {
                let (name, column) = (field.name(), actual.column(index).slice(done, rows));
                let found = column.data_type();
                ensure!(field.data_type() != &DataType::Utf8 || found == &self.text, "{name} came as {found}");
                ensure!(*cast(&column, field.data_type())? == *expected.column(index).slice(0, rows), "{name} differs");
            }
            if rows < expected.num_rows() {
                self.batches.push_front(expected.slice(rows, expected.num_rows() - rows));
            }
            done += rows;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.batches.is_empty(), "too few rows");
        Ok(())
    }
}

fn filter(mut batch: RecordBatch, query: &Query) -> Result<RecordBatch> {
    let schema = batch.schema();
    for term in &query.terms {
        let column = batch.column(schema.index_of(&term.column)?);
        let literal: ArrayRef = match &term.literal {
            Literal::Integer(value) => Arc::new(Int64Array::from(vec![*value])),
            Literal::Float(value) => Arc::new(Float64Array::from(vec![*value])),
            Literal::Text(value) => Arc::new(StringArray::from(vec![value.as_str()])),
            Literal::Date(days) => Arc::new(Date32Array::from(vec![*days])),
        };
        let compare = match term.operator {
            Operator::Equal => cmp::eq,
            Operator::Less => cmp::lt,
            Operator::Greater => cmp::gt,
            Operator::GreaterOrEqual => cmp::gt_eq,
        };
        let passing = compare(column, &Scalar::new(cast(&literal, column.data_type())?))?;
        batch = filter_record_batch(&batch, &passing)?;
    }
    Ok(batch.project(&query.columns.iter().map(|name| schema.index_of(name)).collect::<Result<Vec<_>, _>>()?)?)
}
