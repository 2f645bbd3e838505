//! Cutting a scan into splits, and running one.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use futures::future::{BoxFuture, FutureExt, ready};
use futures::stream::{self, BoxStream, StreamExt};
use vortical_array::{BLOCK_ROWS, Selected};
use vortical_buffer::Mask;
use vortical_error::Result;
use vortical_expr::Predicate;
use vortical_file::Footer;
use vortical_layout::{Layout, LayoutKind};

use crate::Plan;
use crate::cache::lock;
use crate::column::{Column, Selection};
use crate::filter::{Filter, demand};
use crate::session::{Demand, Session};

/// Larger batches fall out of the CPU's last cache. Smaller ones cost more, since threads must then share chunks.
const BATCH_BYTES: usize = 16 << 20;
/// With fewer rows than this, the cost per column and batch outweighs that.
const FEW_ROWS: usize = 4096;
/// No batch should be larger than this, if its rows can be told apart.
const LARGE_BATCH_BYTES: usize = 32 << 20;
/// How many files have their zone maps read ahead.
const FILES_AHEAD: usize = 4;
/// Without a filter, this many splits of a remote file share their requests, and make about as many.
const SHARING_SPLITS: usize = 8;

/// Reads, filters and decodes one range of rows of one file, on whichever thread polls it. `None` if no row passes.
pub type Split = BoxFuture<'static, Result<Option<RecordBatch>>>;

impl Plan {
    /// The splits, in row order. They are planned as they are asked for, and may run in any order.
    pub fn splits(self: &Arc<Self>) -> BoxStream<'static, Split> {
        let mut wanted = self.query.rows.clone();
        if let (Some(limit), Predicate::Const(true)) = (self.query.limit, &self.predicate) {
            wanted.end = wanted.end.min(wanted.start.saturating_add(limit));
        }
        let (plan, mut first) = (self.clone(), 0u64);
        let files = (0..self.table.parts.len()).filter_map(move |part| {
            let rows = plan.table.parts[part].reader.rows() as u64;
            let local = |row: u64| row.saturating_sub(first).min(rows) as usize;
            let local = local(wanted.start)..local(wanted.end);
            first = first.saturating_add(rows);
            (!local.is_empty()).then(|| FileScan::new(plan.clone(), part, local))
        });
        let splits = |scan: Result<FileScan>| match scan {
            Ok(scan) => stream::iter(Arc::new(scan).splits()).left_stream(),
            Err(error) => stream::iter([ready(Err(error)).boxed()]).right_stream(),
        };
        stream::iter(files).buffered(FILES_AHEAD).flat_map(splits).boxed()
    }
}

/// What the splits of one file share.
struct FileScan {
    plan: Arc<Plan>,
    session: Session,
    rows: Range<usize>,
    columns: Vec<Column>,
    filter: Filter,
    /// The first row of each split that is planned and not finished, and the first row not yet planned.
    unfinished: Mutex<(BTreeSet<usize>, usize)>,
}

impl FileScan {
    async fn new(plan: Arc<Plan>, part: usize, rows: Range<usize>) -> Result<Self> {
        let part = &plan.table.parts[part];
        let session = Session { reader: part.reader.clone(), io: plan.io.clone(), held: Some(Mutex::default()) };
        let prepared = async {
            let mut filter = Filter::new(&plan, part, &plan.predicate)?;
            if filter.constant() == Some(false) {
                plan.metrics().files_pruned.fetch_add(1, Relaxed);
            } else if let Some(zone_rows) = filter.prune(&session).await? {
                let skipped = filter.outlook.possible.gaps(rows.start as u64..rows.end as u64);
                plan.metrics()
                    .zones_pruned
                    .fetch_add(skipped.map(|gap| (gap.end - gap.start).div_ceil(zone_rows)).sum(), Relaxed);
            }
            Ok((Column::resolve(&plan, part, &plan.projection)?, filter))
        };
        let (columns, filter) = prepared.await.or_else(|error| session.checked(Err(error)))?;
        Ok(Self { plan, session, rows, columns, filter, unfinished: Mutex::default() })
    }

    fn splits(self: Arc<Self>) -> impl Iterator<Item = Split> {
        let (mut next, mut stretch, mut split_rows) = (self.rows.start, 0..0, 0);
        let merges = self.filter.constant() == Some(true) && self.session.reader.source().local().is_none();
        let mut announced = if merges { 0 } else { usize::MAX };
        std::iter::from_fn(move || {
            let open = self.filter.outlook.possible.first_from(next as u64).filter(|&row| row < self.rows.end as u64)?
                as usize;
            if !stretch.contains(&open) {
                match self.stretch(open) {
                    Ok(found) => (stretch, split_rows) = found,
                    Err(error) => {
                        next = self.rows.end;
                        return Some(ready(self.session.checked(Err(error))).boxed());
                    }
                }
            }
            // A split keeps its place in its chunk when its first rows are pruned, so that it can tell how much it reads.
            let start = next.max(open - (open - stretch.start) % split_rows);
            next = self.rows.end.min(stretch.end).min(start + split_rows - (start - stretch.start) % split_rows);
            if start >= announced && next < self.rows.end {
                // A power of two tends to end where the writer's groups of adjacent chunks do.
                announced = self.rows.end.min(next.next_multiple_of(1 << (SHARING_SPLITS * split_rows).ilog2()));
                self.session.announce(&self.session.targets(&self.columns, (start..announced).into()), SHARING_SPLITS);
            }
            let mut unfinished = lock(&self.unfinished);
            unfinished.0.insert(start);
            unfinished.1 = next;
            let split = Running { scan: self.clone(), rows: start..next };
            Some(async move { split.scan.session.checked(split.scan.run(split.rows.clone()).await) }.boxed())
        })
    }

    /// The rows around `row` that no chunk boundary of a needed column cuts, and how many of them make a split.
    fn stretch(&self, row: usize) -> Result<(Range<usize>, usize)> {
        let footer = self.session.reader.footer();
        let mut stretch = Stretch { rows: 0..self.session.reader.rows(), row_bytes: 0 };
        for column in self.columns.iter().chain(self.filter.columns()) {
            if let Some(path) = column.path() {
                stretch
                    .narrow(footer, footer.layout(), path, 0, row)
                    .map_err(|error| error.in_column(column.field.name()))?;
            }
        }
        let row_bytes = stretch.row_bytes.max(1);
        // A filter's batches are small anyway.
        let cached = if self.filter.constant().is_some() { FEW_ROWS.max(BATCH_BYTES / row_bytes) } else { usize::MAX };
        let most = cached.min(LARGE_BATCH_BYTES / row_bytes).min(self.plan.query.batch_rows).max(1);
        let even = stretch.rows.len().div_ceil(stretch.rows.len().div_ceil(most));
        let rows = Some(even.next_multiple_of(BLOCK_ROWS)).filter(|&rows| rows <= most);
        Ok((stretch.rows, rows.unwrap_or(if even < BLOCK_ROWS { even } else { even / BLOCK_ROWS * BLOCK_ROWS })))
    }

    async fn run(&self, rows: Range<usize>) -> Result<Option<RecordBatch>> {
        let (query, mut mask) = (&self.plan.query, Mask::new(rows.len(), true));
        self.filter.apply(&self.session, query.batch_limit, rows.start, &mut mask).await?;
        let mut count = mask.count();
        if let Some(limit) = query.limit.map(|limit| limit as usize).filter(|&limit| limit < count) {
            let mut places = 0..;
            mask.retain(|_| places.next() < Some(limit));
            count = limit;
        }
        if count == 0 || self.columns.is_empty() {
            return (count > 0).then(|| self.plan.batch(Vec::new(), count)).transpose();
        }
        let demand = if count == rows.len() && count < self.rows.len() { Demand::Whole } else { demand(&mask) };
        let selected = Selected::new(rows.start, &mask);
        let columns = self.session.read(&self.columns, Selection::Mask(&selected), demand, query.batch_limit).await?;
        self.plan.batch(columns, count).map(Some)
    }
}

/// Lets go of the chunks that no split needs any more, when its own split ends or is dropped.
struct Running {
    scan: Arc<FileScan>,
    rows: Range<usize>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut unfinished = lock(&self.scan.unfinished);
        unfinished.0.remove(&self.rows.start);
        let first_needed = unfinished.0.first().map_or(unfinished.1, |&start| start);
        drop(unfinished);
        let spent = |extent: &Range<usize>| {
            extent.end <= first_needed || (self.rows.start <= extent.start && extent.end <= self.rows.end)
        };
        let _freed_without_the_lock: Vec<_> = self
            .scan
            .session
            .held
            .iter()
            .flat_map(|held| lock(held).extract_if(.., |(extent, _)| spent(extent)).collect::<Vec<_>>())
            .collect();
    }
}

pub(crate) struct Stretch {
    pub(crate) rows: Range<usize>,
    /// An estimate of the decoded size of a row.
    pub(crate) row_bytes: usize,
}

impl Stretch {
    /// Narrows the rows to the chunk of a layout, which starts at `start`, that holds `row`.
    pub(crate) fn narrow(
        &mut self,
        footer: &Footer,
        layout: &Layout,
        path: &[usize],
        start: usize,
        row: usize,
    ) -> Result<()> {
        match (layout.kind()?, path) {
            (&LayoutKind::Flat { segment }, _) => {
                let bytes = footer.segment_range(segment)?;
                let stored = 2 * (bytes.end - bytes.start) / layout.rows().max(1);
                self.row_bytes = self.row_bytes.saturating_add(stored.max(layout.dtype().row_bytes()) as usize);
                Ok(())
            }
            (LayoutKind::Chunked { starts, chunks }, _) => {
                let index = starts.partition_point(|&first| start + first as usize <= row) - 1;
                let (start, end) = (start + starts[index] as usize, start + starts[index + 1] as usize);
                self.rows = self.rows.start.max(start)..self.rows.end.min(end);
                self.narrow(footer, &chunks[index], path, start, row)
            }
            (LayoutKind::Struct { fields, .. }, [index, below @ ..]) => {
                self.narrow(footer, &fields[*index], below, start, row)
            }
            (LayoutKind::Struct { fields, .. }, []) => {
                fields.iter().try_for_each(|field| self.narrow(footer, field, &[], start, row))
            }
            (LayoutKind::Zoned { data, .. }, _) => self.narrow(footer, data, path, start, row),
            (LayoutKind::Dict { values, codes }, _) => {
                let mut value = Self { rows: 0..0, row_bytes: 0 };
                if values.rows() > 0 {
                    value.narrow(footer, values, &[], 0, 0)?;
                }
                self.row_bytes = self.row_bytes.saturating_add(value.row_bytes);
                self.narrow(footer, codes, &[], start, row)
            }
            (LayoutKind::List { elements, .. }, _) => {
                let per_row =
                    elements.rows().div_ceil(layout.rows().max(1)).saturating_mul(elements.dtype().row_bytes());
                self.row_bytes = self.row_bytes.saturating_add(per_row as usize);
                Ok(())
            }
        }
    }
}
