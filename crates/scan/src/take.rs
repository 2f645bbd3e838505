//! Random access.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt64Array, new_empty_array};
use futures::future::{BoxFuture, FutureExt};
use vortical_array::{Rows, concat};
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
pub type TakeTask = BoxFuture<'static, Result<Vec<ArrayRef>>>;

/// The distinct rows in ascending order, and how to get from them to the order asked for.
struct Wanted {
    /// Each with the index of its file.
    groups: Vec<(usize, Vec<usize>)>,
    order: Option<UInt64Array>,
}

impl Plan {
    /// Up to `tasks` tasks whose columns, in order, make the [batch](Self::batch) of the rows at `indices`, which
    /// may come in any order and repeat. What they open stays in the file's cache.
    pub fn take(self: &Arc<Self>, indices: &[u64], tasks: usize) -> Result<Vec<TakeTask>> {
        if self.query.filter.is_some() || self.query.limit.is_some() || self.query.rows != (0..u64::MAX) {
            return Err(invalid!("rows cannot be taken by index from a scan with a filter, a row range or a limit"));
        }
        let (wanted, columns) = (Arc::new(self.wanted(indices)?), self.projection.len());
        let tasks = tasks.min(indices.len().saturating_mul(columns) / VALUES_PER_TASK).min(columns).max(1);
        let task = |task: usize| {
            self.clone().take_columns(wanted.clone(), task * columns / tasks..(task + 1) * columns / tasks).boxed()
        };
        Ok((0..tasks).map(task).collect())
    }

    fn wanted(&self, indices: &[u64]) -> Result<Wanted> {
        let rows = self.table.rows();
        if let Some(index) = indices.iter().find(|&&index| index >= rows) {
            return Err(invalid!("row index {index} is out of range for {rows} rows"));
        }
        let (sorted, order) =
            if indices.is_sorted_by(|a, b| a < b) { (indices.to_vec(), None) } else { sort(indices, rows) };
        let (mut groups, mut rest, mut first) = (Vec::new(), &sorted[..], 0u64);
        for (index, part) in self.table.parts.iter().enumerate() {
            let (end, inside);
            end = first.saturating_add(part.reader.rows() as u64);
            (inside, rest) = rest.split_at(rest.partition_point(|&row| row < end));
            let local: Vec<_> = inside.iter().map(|row| (row - first) as usize).collect();
            let chunks: Vec<_> = local.chunk_by(|a, b| a / CHUNK_ROWS == b / CHUNK_ROWS).collect();
            groups.extend(chunks.chunks(CHUNKS_AT_ONCE).map(|chunks| (index, chunks.concat())));
            first = end;
        }
        Ok(Wanted { groups, order })
    }

    async fn take_columns(self: Arc<Self>, wanted: Arc<Wanted>, columns: Range<usize>) -> Result<Vec<ArrayRef>> {
        let mut groups = Vec::new();
        for (part, rows) in &wanted.groups {
            let part = &self.table.parts[*part];
            let session = Session { reader: part.reader.clone(), io: self.io.clone(), held: None };
            let selection = Selection { rows: Rows::compact(rows), demand: Demand::Scattered(rows.len()), dense: None };
            // The caller chose how many rows it gets, so the limit is for each batch's worth.
            let limit = self.query.batch_limit.saturating_mul(rows.len().div_ceil(CHUNK_ROWS));
            let read = async {
                session.read(&Column::resolve(&self, part, &self.projection[columns.clone()])?, &selection, limit).await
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
        let Some(order) = &wanted.order else { return Ok(joined) };
        joined.into_iter().map(|column| vortical_array::take_rows(&column, order)).collect()
    }
}

/// The distinct indices in ascending order, and the place of each index among them.
fn sort(indices: &[u64], rows: u64) -> (Vec<u64>, Option<UInt64Array>) {
    if rows / 512 > indices.len() as u64 {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let order = indices.iter().map(|index| sorted.partition_point(|row| row < index) as u64).collect();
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
    (mask.positions(0).into_iter().map(|row| row as u64).collect(), Some(indices.iter().map(rank).collect()))
}
