//! What a scan is asked for, checked against the table's schema.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use vortical_error::{Result, invalid};
use vortical_expr::{ColumnPath, Expr, Predicate};

use crate::fetch::Io;
use crate::table::positions;
use crate::{Metrics, Table, TextForm};

/// What to read. The default is everything.
#[derive(Clone)]
pub struct Query {
    /// The columns to return, in this order. Dots lead into structs.
    pub columns: Option<Vec<String>>,
    /// Which rows to return.
    pub filter: Option<Expr>,
    /// The rows of the table to look at, before the filter.
    pub rows: Range<u64>,
    /// No more rows than this are needed. A [`Plan`] reads less, but its driver must count.
    pub limit: Option<u64>,
    /// The types to read columns as, matched by name. Without `columns`, also which to return.
    pub schema: Option<SchemaRef>,
    /// Values, as arrays of one row, for columns that a file lacks.
    pub defaults: Vec<(String, ArrayRef)>,
    /// The form of all text.
    pub text: Option<TextForm>,
    /// The most rows in a batch.
    pub batch_rows: usize,
    /// The most bytes that a batch may decode to.
    pub batch_limit: usize,
    /// The most requests in flight.
    pub concurrent_reads: usize,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            columns: None,
            filter: None,
            rows: 0..u64::MAX,
            limit: None,
            schema: None,
            defaults: Vec::new(),
            text: None,
            batch_rows: 100_000,
            batch_limit: 1 << 30,
            concurrent_reads: 16,
        }
    }
}

/// A query that is ready to run.
pub struct Plan {
    pub(crate) table: Arc<Table>,
    pub(crate) query: Query,
    /// Every column that can be named, in the type that it is read as.
    pub(crate) logical: SchemaRef,
    pub(crate) projection: Vec<ColumnPath>,
    pub(crate) predicate: Predicate,
    pub(crate) io: Arc<Io>,
    schema: SchemaRef,
}

impl Plan {
    /// Resolves the query's names. Reads nothing.
    pub fn new(table: Arc<Table>, mut query: Query) -> Result<Arc<Self>> {
        if let Some((name, _)) = query.defaults.iter().find(|(_, value)| value.len() != 1) {
            return Err(invalid!("a default must be an array of one row").in_column(name));
        }
        let (visible, logical) = schemas(&table.schema, &query);
        let in_table = |error: vortical_error::Error| match &*table.parts {
            [only] => error.in_file(only.reader.name()),
            _ => error,
        };
        let (projection, schema) = match &query.columns {
            None => ((0..visible.fields().len()).map(|index| ColumnPath(vec![index])).collect(), visible),
            Some(names) => project(names, &logical).map_err(in_table)?,
        };
        let predicate = query
            .filter
            .as_ref()
            .map_or(Ok(Predicate::Const(true)), |filter| filter.bind(&logical))
            .map_err(in_table)?;
        if schema.fields().iter().any(|field| has_short_run_ends(field.data_type())) {
            query.batch_rows = query.batch_rows.min(i16::MAX as usize);
        }
        let io = Io::new(query.concurrent_reads);
        Ok(Arc::new(Self { table, query, logical, projection, predicate, io, schema }))
    }

    /// The schema of the batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The counters of everything run from this plan.
    pub fn metrics(&self) -> &Arc<Metrics> {
        &self.io.metrics
    }

    /// A batch of the plan's schema.
    pub(crate) fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let mut fields = self.schema.fields().iter().zip(&columns);
        if let Some((field, _)) = fields.find(|(field, column)| !field.is_nullable() && column.null_count() > 0) {
            return Err(invalid!("has nulls but is not nullable").in_column(field.name()));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}

fn has_short_run_ends(data_type: &DataType) -> bool {
    match data_type {
        DataType::RunEndEncoded(ends, _) => *ends.data_type() == DataType::Int16,
        DataType::Struct(fields) => fields.iter().any(|field| has_short_run_ends(field.data_type())),
        _ => false,
    }
}

/// The columns that are returned by default, and those followed by the rest of the table's.
fn schemas(table: &SchemaRef, query: &Query) -> (SchemaRef, SchemaRef) {
    let with_fields =
        |schema: &Schema, fields: Fields| Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    let mut visible = query.schema.as_ref().unwrap_or(table).clone();
    if let Some(form) = query.text {
        visible = with_fields(&visible, visible.fields().iter().map(|field| form.apply(field)).collect());
    }
    if query.schema.is_none() {
        return (visible.clone(), visible);
    }
    let named = positions(visible.fields());
    let others = table.fields().iter().filter(|field| !named.contains_key(field.name().as_str()));
    let others = others.map(|field| query.text.map_or_else(|| field.clone(), |form| form.apply(field)));
    (visible.clone(), with_fields(&visible, visible.fields().iter().cloned().chain(others).collect()))
}

fn project(names: &[String], logical: &Schema) -> Result<(Vec<ColumnPath>, SchemaRef)> {
    let index = if names.len() > 8 { positions(logical.fields()) } else { Default::default() };
    let column = |name: &String| {
        let path = index
            .get(name.as_str())
            .map_or_else(|| ColumnPath::resolve(name, logical), |&at| Ok(ColumnPath(vec![at])))?;
        let fields: Vec<&FieldRef> = path.fields(logical).collect();
        let field = match *fields {
            [field] => field.clone(),
            _ => {
                let nullable = fields.iter().any(|field| field.is_nullable());
                Arc::new(fields[fields.len() - 1].as_ref().clone().with_name(name).with_nullable(nullable))
            }
        };
        Ok((path, field))
    };
    let (paths, fields): (Vec<_>, Vec<_>) = names.iter().map(column).collect::<Result<_>>()?;
    Ok((paths, Arc::new(Schema::new_with_metadata(fields, logical.metadata().clone()))))
}
