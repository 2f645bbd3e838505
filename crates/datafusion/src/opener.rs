//! Scanning one file, or a share of it, on DataFusion's threads.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue};
use datafusion::datasource::listing::{FileRange, PartitionedFile};
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprSimplifier};
use datafusion::physical_expr_adapter::rewrite::rewrite_input_file_name_in_projection;
use datafusion::physical_expr_adapter::{
    PhysicalExprAdapter, PhysicalExprAdapterFactory, replace_columns_with_literals,
};
use datafusion::physical_optimizer::pruning::FilePruner;
use datafusion::physical_plan::metrics::Count;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use vortical::expr::ColumnPath;
use vortical::{File, Scan};

use crate::files::Files;
use crate::filter::Filter;
use crate::metrics::{Metrics, Report};
use crate::translate::{field_names, same_strings};
use crate::{VortexSource, external, statistics};

type Physical = Arc<dyn PhysicalExpr>;

/// Shares of a file begin at multiples of the usual zone length.
const ZONE_ROWS: u64 = 8192;
/// Dynamic filters are first looked at again after this many rows.
const FIRST_WINDOW_ROWS: u64 = 8 * ZONE_ROWS;
/// Splits in flight for a remote file. A local read blocks its thread, so there one is all that can run.
const REMOTE_SPLITS: usize = 16;

#[derive(Clone)]
pub(crate) struct Opener {
    pub source: VortexSource,
    pub files: Files,
    pub adapters: Arc<dyn PhysicalExprAdapterFactory>,
    pub limit: Option<usize>,
    pub metrics: Metrics,
}

impl FileOpener for Opener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        Ok(self.clone().scan(file).boxed())
    }
}

/// Rewrites expressions on the table for one file.
struct Adapter {
    partition_values: HashMap<String, ScalarValue>,
    columns: Arc<dyn PhysicalExprAdapter>,
    /// The file's columns, with text in the table's form, since the scan decodes straight into any.
    schema: SchemaRef,
}

impl Adapter {
    fn adapt(&self, expr: Physical) -> Result<Physical> {
        let expr = self.columns.rewrite(replace_columns_with_literals(expr, &self.partition_values)?)?;
        PhysicalExprSimplifier::new(&self.schema).simplify(expr)
    }
}

impl Opener {
    async fn scan(self, mut listed: PartitionedFile) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let table = self.source.table_schema.file_schema();
        let names = self.source.table_schema.table_partition_cols().iter().map(|field| field.name().clone());
        let partition_values = names.zip(listed.partition_values.iter().cloned()).collect();
        if let Some(predicate) = &self.source.predicate {
            if !listed.has_statistics() {
                let file = self.files.open(&listed.object_meta).await?;
                listed.statistics = Some(Arc::new(statistics::of_file(&file, table)?));
            }
            let predicate = replace_columns_with_literals(predicate.clone(), &partition_values)?;
            if let Some(mut pruner) = FilePruner::try_new(predicate, table, &listed, Count::new())
                && pruner.should_prune()?
            {
                self.metrics.files_pruned.add(listed.range.is_none_or(|range| range.start == 0).into());
                return Ok(stream::empty().boxed());
            }
        }
        let file = self.files.open(&listed.object_meta).await?;
        let name = file.name().to_owned();
        let schema = in_table_forms(&file.schema(), table);
        let adapter =
            Adapter { partition_values, columns: self.adapters.create(table.clone(), schema.clone())?, schema };
        self.batches(&file, &listed, adapter).map_err(|error| error.context(name))
    }

    fn batches(
        self,
        file: &File,
        listed: &PartitionedFile,
        adapter: Adapter,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let Self { source, metrics, limit, .. } = self;
        let rows = share(listed.range.as_ref(), listed.object_meta.size, file.row_count());
        let mut filter = Filter::new(&source, rows.end.saturating_sub(rows.start), limit.is_some());
        let output = Arc::new(source.projection.project_schema(source.table_schema.table_schema())?);
        let projection =
            rewrite_input_file_name_in_projection(source.projection, listed.object_meta.location.as_ref())?;
        let mut columns = Vec::new();
        let outputs = projection.expr_iter().map(|expr| {
            on_scanned_columns(adapter.adapt(expr)?, &adapter.schema, source.options.projection_pushdown, &mut columns)
        });
        let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
        let scan = file.scan().schema(adapter.schema.clone()).columns(columns);
        let scan = limit.into_iter().fold(scan, |scan, limit| scan.limit(limit as u64));

        let splits = stream::iter(windows(rows, filter.is_dynamic())).map(move |rows| {
            let filter = filter.current(&adapter.schema, |expr| adapter.adapt(expr))?;
            reported_splits(scan.clone().rows(rows).filter(filter), &metrics)
        });
        let default_splits = if file.reader().source().local().is_some() { 1 } else { REMOTE_SPLITS };
        let batches =
            splits.try_flatten().try_buffered(source.options.scan_concurrency.unwrap_or(default_splits).max(1));
        let project = move |batch: RecordBatch| {
            let arrays = outputs.iter().map(|expr| expr.evaluate(&batch)?.into_array(batch.num_rows()));
            let arrays = arrays.collect::<Result<_>>()?;
            Ok(RecordBatch::try_new_with_options(output.clone(), arrays, &row_count(batch.num_rows()))?)
        };
        Ok(batches.try_filter_map(move |batch| std::future::ready(batch.map(&project).transpose())).boxed())
    }
}

pub(crate) fn row_count(rows: usize) -> RecordBatchOptions {
    RecordBatchOptions::new().with_row_count(Some(rows))
}

type Split = futures::future::BoxFuture<'static, Result<Option<RecordBatch>>>;

fn reported_splits(scan: Scan, metrics: &Metrics) -> Result<BoxStream<'static, Result<Split>>> {
    let (splits, counts) = scan.splits().map_err(external)?;
    let report = Arc::new(Report(metrics.clone(), counts));
    let reported = move |split: vortical::Split| {
        let report = report.clone();
        Ok(split.map(|batch| batch.map_err(external)).inspect(move |_| drop(report)).boxed())
    };
    Ok(splits.map(reported).boxed())
}

fn in_table_forms(stored: &Schema, table: &Schema) -> SchemaRef {
    let wanted: HashMap<_, _> = table.fields().iter().map(|field| (field.name(), field.data_type())).collect();
    let in_form = |field: &FieldRef| match wanted.get(field.name()) {
        Some(&form) if same_strings(field.data_type(), form) => {
            Arc::new(field.as_ref().clone().with_data_type(form.clone()))
        }
        _ => field.clone(),
    };
    Arc::new(Schema::new(stored.fields().iter().map(in_form).collect::<Fields>()))
}

/// Rewrites an expression to run on the scan's batches, and adds what it needs to `columns`: whole columns, or with
/// `fields` also single fields of structs.
fn on_scanned_columns(expr: Physical, schema: &Schema, fields: bool, columns: &mut Vec<String>) -> Result<Physical> {
    let scanned_name = |names: Vec<&str>| match *names {
        [column] => Some(column.to_owned()),
        // A name with a dot in it could make the path mean something else.
        _ => Some(names.join(".")).filter(|name| {
            let leads_there = |path: ColumnPath| path.fields(schema).map(|field| field.name()).eq(&names);
            fields && ColumnPath::resolve(name, schema).is_ok_and(leads_there)
        }),
    };
    let rewritten = expr.transform_down(|expr| {
        let Some(name) = field_names(&expr, schema).and_then(scanned_name) else { return Ok(Transformed::no(expr)) };
        let index = columns.iter().position(|known| *known == name).unwrap_or(columns.len());
        let column = Arc::new(Column::new(&name, index));
        columns.extend((index == columns.len()).then_some(name));
        Ok(Transformed::new(column as Physical, true, TreeNodeRecursion::Jump))
    });
    rewritten.data()
}

/// DataFusion divides a file by bytes. Each range gets the same share of its rows, so adjacent ranges get adjacent rows.
fn share(bytes: Option<&FileRange>, size: u64, rows: u64) -> Range<u64> {
    let row_at = |offset: i64| match offset as u64 {
        offset if offset >= size => rows,
        offset => (u128::from(rows) * u128::from(offset) / u128::from(size)) as u64 / ZONE_ROWS * ZONE_ROWS,
    };
    bytes.map_or(0..rows, |bytes| row_at(bytes.start)..row_at(bytes.end))
}

/// The ranges that are each scanned with one filter. They grow, because dynamic filters settle early.
fn windows(mut rows: Range<u64>, dynamic: bool) -> impl Iterator<Item = Range<u64>> {
    let mut length = if dynamic { FIRST_WINDOW_ROWS } else { u64::MAX };
    std::iter::from_fn(move || {
        let window =
            rows.start..rows.end.min((rows.start / FIRST_WINDOW_ROWS * FIRST_WINDOW_ROWS).saturating_add(length));
        (rows.start, length) = (window.end, length.saturating_mul(4));
        (!window.is_empty()).then_some(window)
    })
}
