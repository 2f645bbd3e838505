//! Random access.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array, new_empty_array};
use futures::future::{BoxFuture, FutureExt};
use vortical_array::{Rows, concat, count_below};
use vortical_error::{Result, invalid};

use crate::Plan;
use crate::column::{Column, Selection};
use crate::session::{Demand, Session};

/// Rows this close together are taken to share a chunk.
const CHUNK_ROWS: usize = 1 << 16;
/// The most chunks of one column that are in memory at once.
const CHUNKS_AT_ONCE: usize = 128;
/// Fewer values than this are not worth waking another thread for.
const VALUES_PER_TASK: usize = 256;

/// Takes the rows from some neighbouring columns, on whichever thread polls it.
pub type TakeTask = BoxFuture<'static, Result<Taken>>;

/// Some neighbouring columns of a take.
pub struct Taken {
    first: usize,
    columns: Vec<ArrayRef>,
}

/// The distinct rows in ascending order, and how to get from them to the order asked for.
struct Wanted {
    /// Each counted from the start of its file.
    rows: Vec<usize>,
    /// The index of a file, and some of the rows that are in it.
    groups: Vec<(usize, Range<usize>)>,
    order: Option<UInt64Array>,
}

impl Plan {
    /// Up to `tasks` tasks, the slowest first, whose results [make the batch](Self::taken) of the rows at `indices`,
    /// which may come in any order and repeat. What they open stays in the file's cache.
    pub fn take(self: &Arc<Self>, indices: &[u64], tasks: usize) -> Result<Vec<TakeTask>> {
        if self.query.filter.is_some() || self.query.limit.is_some() || self.query.rows != (0..u64::MAX) {
            return Err(invalid!("rows cannot be taken by index from a scan with a filter, a row range or a limit"));
        }
        let (wanted, fields) = (Arc::new(self.wanted(indices)?), self.schema().fields());
        let tasks = tasks.min(indices.len().saturating_mul(fields.len()) / VALUES_PER_TASK).min(fields.len()).max(1);
        let share = |task: usize| task * fields.len() / tasks..(task + 1) * fields.len() / tasks;
        let mut shares: Vec<_> = (0..tasks).map(share).collect();
        shares.sort_by_cached_key(|share| fields[share.clone()].iter().all(|field| field.data_type().is_primitive()));
        Ok(shares.into_iter().map(|share| self.clone().take_columns(wanted.clone(), share).boxed()).collect())
    }

    /// The batch of `rows` rows that the tasks of a [`take`](Self::take) have made, in any order.
    pub fn taken(&self, mut parts: Vec<Taken>, rows: usize) -> Result<RecordBatch> {
        parts.sort_unstable_by_key(|part| part.first);
        self.batch(parts.into_iter().flat_map(|part| part.columns).collect(), rows)
    }

    fn wanted(&self, indices: &[u64]) -> Result<Wanted> {
        let rows = self.table.rows();
        if let Some(index) = indices.iter().find(|&&index| index >= rows) {
            return Err(invalid!("row index {index} is out of range for {rows} rows"));
        }
        let (mut rows, order) = match indices.is_sorted_by(|a, b| a < b) {
            true => (indices.iter().map(|&index| index as usize).collect(), None),
            false => sort(indices, rows),
        };
        let (mut groups, mut done, mut first) = (Vec::new(), 0, 0usize);
        for (index, part) in self.table.parts.iter().enumerate() {
            let end = done + rows[done..].partition_point(|&row| row - first < part.reader.rows());
            rows[done..end].iter_mut().for_each(|row| *row -= first);
            while done < end {
                let start = done;
                for _ in 0..CHUNKS_AT_ONCE {
                    let Some(row) = rows[done..end].first() else { break };
                    done += count_below(&rows[done..end], (row + 1).next_multiple_of(CHUNK_ROWS), 1);
                }
                groups.push((index, start..done));
            }
            first = first.saturating_add(part.reader.rows());
        }
        Ok(Wanted { rows, groups, order })
    }

    async fn take_columns(self: Arc<Self>, wanted: Arc<Wanted>, columns: Range<usize>) -> Result<Taken> {
        let (first, mut groups) = (columns.start, Vec::new());
        for (part, rows) in &wanted.groups {
            let (part, rows) = (&self.table.parts[*part], &wanted.rows[rows.clone()]);
            let session = Session { reader: part.reader.clone(), io: self.io.clone(), held: None };
            let (selection, demand) = (Selection::Rows(Rows::compact(rows)), Demand::Scattered(rows.len()));
            // The caller chose how many rows it gets, so the limit is for each batch's worth.
            let limit = self.query.batch_limit.saturating_mul(rows.len().div_ceil(CHUNK_ROWS));
            let read = async {
                session
                    .read(&Column::resolve(&self, part, &self.projection[columns.clone()])?, selection, demand, limit)
                    .await
            };
            groups.push(session.checked(read.await)?);
        }
        let joined = match groups.len() {
            0 => self.schema().fields()[columns].iter().map(|field| new_empty_array(field.data_type())).collect(),
            1 => groups.remove(0),
            _ => (0..columns.len())
                .map(|at| concat(&groups.iter().map(|group| group[at].clone()).collect::<Vec<_>>()))
                .collect::<Result<_>>()?,
        };
        drop(groups);
        let Some(order) = &wanted.order else { return Ok(Taken { first, columns: joined }) };
        let ordered = joined.into_iter().map(|column| vortical_array::take_rows(&column, order));
        Ok(Taken { first, columns: ordered.collect::<Result<_>>()? })
    }
}

/// The distinct indices in ascending order, and the place of each index among them.
fn sort(indices: &[u64], rows: u64) -> (Vec<usize>, Option<UInt64Array>) {
    if rows / 512 > indices.len() as u64 {
        let mut sorted: Vec<_> = indices.iter().map(|&index| index as usize).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let order = indices.iter().map(|&index| sorted.partition_point(|&row| row < index as usize) as u64).collect();
        return (sorted, Some(order));
    }
    // Many indices are ranked faster in a bitmap than by comparing them.
    let mut mask = vortical_buffer::Mask::new(rows as usize, false);
    indices.iter().for_each(|&index| mask.set(index as usize, true));
    let before = |seen: &mut u64, word: &u64| Some(std::mem::replace(seen, *seen + u64::from(word.count_ones())));
    let ranks: Vec<_> = mask.words().iter().scan(0, before).collect();
    let rank = |&index: &u64| {
        let word = index as usize / 64;
        ranks[word] + u64::from((mask.words()[word] & !(u64::MAX << (index % 64))).count_ones())
    };
    (mask.positions(0), Some(indices.iter().map(rank).collect()))
}
