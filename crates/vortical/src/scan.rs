//! Building and running a query.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use futures::future::try_join_all;
use futures::stream::BoxStream;
use rayon::ThreadPool;
use vortical_error::Result;
use vortical_expr::Expr;
use vortical_io::{Driver, Threads};
use vortical_scan::{Metrics, Plan, Query, Split, Table, TextForm};

use crate::{BatchStream, Batches};

/// More tasks than threads even out columns that differ in cost.
const TAKE_TASKS: usize = 16;

/// A query on a [`File`](crate::File) or [`Dataset`](crate::Dataset). Names are checked when it is run.
#[derive(Clone)]
#[must_use = "a scan does nothing until it is run"]
pub struct Scan {
    table: Arc<Table>,
    query: Query,
    threads: Threads,
    preserve_order: bool,
}

impl Scan {
    pub(crate) fn new(table: Arc<Table>) -> Self {
        Self { table, query: Query::default(), threads: Threads::All, preserve_order: true }
    }

    /// Returns only these columns, in this order. A name such as `address.city` picks a field of a struct.
    pub fn columns(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.query.columns = Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect());
        self
    }

    /// Returns only the rows for which this, and every other filter given, is true.
    pub fn filter(mut self, filter: Expr) -> Self {
        self.query.filter = Some(match self.query.filter {
            Some(earlier) => earlier.and(filter),
            None => filter,
        });
        self
    }

    /// Looks only at these rows, counted before any filter. The range may reach past the end.
    pub fn rows(mut self, rows: Range<u64>) -> Self {
        self.query.rows = rows;
        self
    }

    /// Stops after this many rows have passed the filter.
    pub fn limit(mut self, rows: u64) -> Self {
        self.query.limit = Some(rows);
        self
    }

    /// Reads into this schema. Columns match by name and are cast; a value that does not fit is an error. Columns
    /// that a file lacks are null, or their [default](Self::default_value). Filters may also name other columns.
    pub fn schema(mut self, schema: SchemaRef) -> Self {
        self.query.schema = Some(schema);
        self
    }

    /// The value, as an array of one row, of a column in the files that lack it.
    pub fn default_value(mut self, column: impl Into<String>, value: ArrayRef) -> Self {
        self.query.defaults.insert(0, (column.into(), value));
        self
    }

    /// Decodes all text and binary columns straight into one Arrow form.
    pub fn text(mut self, form: TextForm) -> Self {
        self.query.text = Some(form);
        self
    }

    /// The most rows in a batch. Default 100,000; batches are often smaller, so that they stay in the CPU's cache.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.query.batch_rows = rows;
        self
    }

    /// Refuses a batch that would decode to more bytes than this. Default 1 GiB.
    pub fn batch_limit(mut self, bytes: usize) -> Self {
        self.query.batch_limit = bytes;
        self
    }

    /// With `false`, batches come as soon as they are ready instead of in file order.
    pub fn preserve_order(self, preserve_order: bool) -> Self {
        Self { preserve_order, ..self }
    }

    /// Decodes on this many threads, a blocking caller's among them. Default: one per core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Threads::Count(threads), ..self }
    }

    /// Decodes on the threads of this pool.
    pub fn pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { threads: Threads::Pool(pool), ..self }
    }

    /// The most requests in flight. Default 16.
    pub fn concurrent_reads(mut self, reads: usize) -> Self {
        self.query.concurrent_reads = reads;
        self
    }

    /// Runs the query as a blocking iterator.
    pub fn batches(self) -> Result<Batches> {
        let driver = Driver::blocking(&self.threads)?;
        Ok(Batches::new(self.start(driver.clone())?, driver))
    }

    /// Runs the query as a stream, on any async runtime. The work happens on the scan's own threads.
    pub fn stream(self) -> Result<BatchStream> {
        let driver = Driver::new(&self.threads)?;
        self.start(driver)
    }

    fn start(self, driver: Driver) -> Result<BatchStream> {
        let remote = self.table.parts().iter().any(|part| part.reader.source().local().is_none());
        let in_flight = (2 * driver.threads()).max(if remote { self.query.concurrent_reads } else { 0 });
        let limit = self.query.limit;
        Ok(BatchStream::new(Plan::new(self.table, self.query)?, driver, in_flight, self.preserve_order, limit))
    }

    /// For engines with their own threads: the splits as futures, which may run in any order, and the counters of
    /// their reads. The caller applies any limit across splits.
    pub fn splits(self) -> Result<(BoxStream<'static, Split>, Arc<Metrics>)> {
        let plan = Plan::new(self.table, self.query)?;
        Ok((plan.splits(), plan.metrics().clone()))
    }

    /// The number of rows that the query returns. Only data that statistics cannot decide is read.
    pub fn count(self) -> Result<u64> {
        if self.query.filter.is_none() {
            let rows = self.query.rows.end.min(self.table.rows()).saturating_sub(self.query.rows.start);
            return Ok(rows.min(self.query.limit.unwrap_or(rows)));
        }
        self.columns([""; 0]).preserve_order(false).batches()?.map(|batch| Ok(batch?.num_rows() as u64)).sum()
    }

    /// The rows at `indices`, in that order, repeats included. Reads and decodes only the blocks that hold them.
    /// The scan must have no filter, row range or limit.
    pub fn take(self, indices: &[u64]) -> Result<RecordBatch> {
        let plan = Plan::new(self.table, self.query)?;
        let mut tasks = plan.take(indices, TAKE_TASKS)?;
        let parts = if tasks.len() == 1 {
            vec![vortical_io::block_on(tasks.remove(0))?]
        } else {
            let driver = Driver::blocking(&self.threads)?;
            driver.block_on(async { try_join_all(tasks.into_iter().map(|task| driver.spawn(task))).await })?
        };
        plan.taken(parts, indices.len())
    }

    /// [`take`](Self::take) for async code.
    pub async fn take_async(self, indices: &[u64]) -> Result<RecordBatch> {
        let (driver, plan) = (Driver::new(&self.threads)?, Plan::new(self.table, self.query)?);
        let parts = try_join_all(plan.take(indices, TAKE_TASKS)?.into_iter().map(|task| driver.spawn(task))).await?;
        plan.taken(parts, indices.len())
    }
}
