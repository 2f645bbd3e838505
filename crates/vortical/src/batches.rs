//! The batches of a running scan. Only a few are decoded ahead of the consumer, and dropping them stops the scan.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::SchemaRef;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use vortical_error::Result;
use vortical_io::Driver;
use vortical_scan::{Metrics, Plan};

/// An async stream of batches, none of them empty. It ends after an error.
pub struct BatchStream {
    plan: Arc<Plan>,
    /// `None` once there is nothing more to return, which cancels the splits in flight.
    splits: Option<BoxStream<'static, Result<Option<RecordBatch>>>>,
    rows_left: u64,
}

impl BatchStream {
    pub(crate) fn new(plan: Arc<Plan>, driver: Driver, in_flight: usize, ordered: bool, limit: Option<u64>) -> Self {
        let tasks = plan.splits().map(move |split| driver.spawn(split));
        let splits =
            if ordered { tasks.buffered(in_flight).boxed() } else { tasks.buffer_unordered(in_flight).boxed() };
        Self { plan, splits: Some(splits).filter(|_| limit != Some(0)), rows_left: limit.unwrap_or(u64::MAX) }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.plan.schema().clone()
    }

    /// The scan's live counters.
    pub fn metrics(&self) -> Arc<Metrics> {
        self.plan.metrics().clone()
    }
}

impl Stream for BatchStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(splits) = &mut self.splits {
            let last = match ready!(splits.poll_next_unpin(context)) {
                Some(Ok(None)) => continue,
                Some(Ok(Some(batch))) if (batch.num_rows() as u64) < self.rows_left => {
                    self.rows_left -= batch.num_rows() as u64;
                    return Poll::Ready(Some(Ok(batch)));
                }
                Some(Ok(Some(batch))) => Some(Ok(batch.slice(0, self.rows_left as usize))),
                Some(Err(error)) => Some(Err(error)),
                None => None,
            };
            self.splits = None;
            return Poll::Ready(last);
        }
        Poll::Ready(None)
    }
}

/// A blocking iterator of batches, none of them empty. It ends after an error.
pub struct Batches {
    stream: BatchStream,
    driver: Driver,
}

impl Batches {
    pub(crate) fn new(stream: BatchStream, driver: Driver) -> Self {
        Self { stream, driver }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }

    /// The scan's live counters.
    pub fn metrics(&self) -> Arc<Metrics> {
        self.stream.metrics()
    }

    /// [`next`](Iterator::next), or `Pending` after about `timeout`, for a caller that must stay responsive while a
    /// filter passes nothing or a request stalls.
    pub fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<RecordBatch>>> {
        let deadline = Instant::now().checked_add(timeout);
        self.driver.block_until(deadline, self.stream.next()).map_or(Poll::Pending, Poll::Ready)
    }

    /// The same batches behind Arrow's reader trait.
    pub fn into_reader(self) -> impl RecordBatchReader + Send {
        let schema = self.schema();
        RecordBatchIterator::new(self.map(|batch| Ok(batch?)), schema)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.driver.block_on(self.stream.next())
    }
}
