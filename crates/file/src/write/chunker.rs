//! Cuts a stream of batches into chunks. The cuts depend on the rows alone, not on how they were batched.
//!
//! All columns are cut at the same rows, since a scan's splits follow the chunks.

use std::mem;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListViewArray, OffsetSizeTrait, RecordBatch};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use vortical_dtype::StructField;
use vortical_error::Result;

use super::storage;

/// A chunk never spans a multiple of this many rows.
const CHUNK_ROWS: u64 = 1 << 16;
/// A chunk is full when one column, or all together, take this many bytes in Arrow.
const FULL_COLUMN_BYTES: u64 = 4 << 20;
const FULL_TABLE_BYTES: u64 = 96 << 20;
/// A full chunk goes on to a round row number, a multiple of this at least, unless it becomes overfull first.
const ROUND_ROWS: u64 = 1024;
const OVERFULL: u64 = 4;
/// A slice of a few rows takes more memory than its values, so runs of this many are joined.
const MAX_LOOSE_PIECES: usize = 256;

/// Some rows of every column, as slices of the batches they came in.
pub(super) struct Chunk {
    rows: usize,
    pub(super) columns: Vec<Vec<ArrayRef>>,
    /// The size of each column in Arrow.
    pub(super) bytes: Vec<u64>,
    loose_pieces: usize,
}

impl Chunk {
    /// The rows if they came in one batch, else zero.
    pub(super) fn rows_in_one_piece(&self) -> u64 {
        if self.columns.iter().all(|pieces| pieces.len() == 1) { self.rows as u64 } else { 0 }
    }

    fn new(columns: usize) -> Self {
        Self { rows: 0, columns: vec![Vec::new(); columns], bytes: vec![0; columns], loose_pieces: 0 }
    }
}

pub(super) struct Chunker {
    /// The rows taken so far.
    pub(super) rows: u64,
    /// The next row before which a full chunk may end.
    round_row: u64,
    open: Chunk,
}

impl Chunker {
    pub(super) fn new(columns: usize) -> Self {
        Self { rows: 0, round_row: ROUND_ROWS, open: Chunk::new(columns) }
    }

    /// Takes rows from `start` on, until the batch ends or a chunk is complete. Returns where it stopped.
    pub(super) fn push(
        &mut self,
        batch: &RecordBatch,
        start: usize,
        fields: &[StructField],
    ) -> Result<(usize, Option<Chunk>)> {
        let (mut end, mut is_complete) = (start, false);
        while end < batch.num_rows() && !is_complete {
            let wanted = ((self.round_row - self.rows) as usize).min(batch.num_rows() - end);
            let (count, bytes) = self.weigh(batch, end, wanted);
            (end, self.rows, self.open.rows) = (end + count, self.rows + count as u64, self.open.rows + count);
            let is_round = self.rows == self.round_row;
            is_complete = self.rows.is_multiple_of(CHUNK_ROWS) || reaches(&bytes, if is_round { 1 } else { OVERFULL });
            if is_round || is_complete {
                let step = if is_complete { ROUND_ROWS } else { ROUND_ROWS.max(1 << self.open.rows.ilog2()) };
                self.round_row = (self.rows + 1).next_multiple_of(step);
            }
            self.open.bytes = bytes;
        }
        for (pieces, column) in self.open.columns.iter_mut().zip(batch.columns()) {
            pieces.push(column.slice(start, end - start));
        }
        self.open.loose_pieces += 1;
        if self.open.loose_pieces == MAX_LOOSE_PIECES {
            self.join_loose_pieces(fields)?;
        }
        Ok((end, is_complete.then(|| self.close()).flatten()))
    }

    /// The rows that are in no chunk yet.
    pub(super) fn close(&mut self) -> Option<Chunk> {
        let columns = self.open.columns.len();
        (self.open.rows > 0).then(|| mem::replace(&mut self.open, Chunk::new(columns)))
    }

    /// How many of `wanted` rows to add, which is all unless fewer make the chunk overfull, and its size with them.
    fn weigh(&self, batch: &RecordBatch, start: usize, wanted: usize) -> (usize, Vec<u64>) {
        let with = |count: usize| -> Vec<u64> {
            let columns = batch.columns().iter().zip(&self.open.bytes);
            columns.map(|(column, bytes)| bytes + arrow_bytes(column, start..start + count)).collect()
        };
        let (mut fits, mut count, mut bytes) = (0, wanted, with(wanted));
        while reaches(&bytes, OVERFULL) && fits + 1 < count {
            let middle = fits.midpoint(count);
            match with(middle) {
                fewer if reaches(&fewer, OVERFULL) => (count, bytes) = (middle, fewer),
                _ => fits = middle,
            }
        }
        (count, bytes)
    }

    fn join_loose_pieces(&mut self, fields: &[StructField]) -> Result<()> {
        let count = mem::take(&mut self.open.loose_pieces);
        self.open.columns.iter_mut().zip(fields).try_for_each(|(pieces, field)| {
            let loose = pieces.drain(pieces.len() - count..).map(|piece| storage::convert(&piece, &field.dtype, None));
            let joined = loose.collect::<Result<Vec<_>>>().and_then(|loose| storage::join(&loose));
            pieces.extend(joined.map_err(|error| error.in_column(&field.name))?);
            Ok(())
        })
    }
}

fn reaches(bytes: &[u64], fullness: u64) -> bool {
    bytes.iter().any(|&column| column >= fullness * FULL_COLUMN_BYTES)
        || bytes.iter().sum::<u64>() >= fullness * FULL_TABLE_BYTES
}

/// About how many bytes some rows take. It adds up over ranges, so batching does not change it.
fn arrow_bytes(array: &dyn Array, rows: Range<usize>) -> u64 {
    fn span<O: ArrowNativeType>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
        offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
    }
    fn long_views(views: &[u128], has_buffers: bool) -> u64 {
        let long = views.iter().map(|&view| u64::from(view as u32)).filter(|&length| length > 12);
        if has_buffers { long.sum() } else { 0 }
    }
    fn list_views<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>, rows: Range<usize>) -> u64 {
        let elements =
            |row| lists.value_offset(row).as_usize()..(lists.value_offset(row) + lists.value_size(row)).as_usize();
        rows.filter(|&row| lists.is_valid(row)).map(|row| arrow_bytes(lists.values(), elements(row))).sum()
    }
    let count = rows.len() as u64;
    let list = |values: &dyn Array, elements| 4 * count + arrow_bytes(values, elements);
    match array.data_type() {
        DataType::Utf8 => 4 * count + span(array.as_string::<i32>().offsets(), &rows).len() as u64,
        DataType::LargeUtf8 => 4 * count + span(array.as_string::<i64>().offsets(), &rows).len() as u64,
        DataType::Binary => 4 * count + span(array.as_binary::<i32>().offsets(), &rows).len() as u64,
        DataType::LargeBinary => 4 * count + span(array.as_binary::<i64>().offsets(), &rows).len() as u64,
        DataType::Utf8View => {
            let text = array.as_string_view();
            16 * count + long_views(&text.views()[rows], !text.data_buffers().is_empty())
        }
        DataType::BinaryView => {
            let bytes = array.as_binary_view();
            16 * count + long_views(&bytes.views()[rows], !bytes.data_buffers().is_empty())
        }
        &DataType::FixedSizeBinary(size) => count * size as u64,
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| arrow_bytes(field, rows.clone())).sum(),
        DataType::List(_) => list(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), &rows)),
        DataType::LargeList(_) => list(array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets(), &rows)),
        DataType::Map(..) => list(array.as_map().entries(), span(array.as_map().offsets(), &rows)),
        DataType::ListView(_) => 4 * count + list_views(array.as_list_view::<i32>(), rows),
        DataType::LargeListView(_) => 4 * count + list_views(array.as_list_view::<i64>(), rows),
        &DataType::FixedSizeList(_, size) => {
            arrow_bytes(array.as_fixed_size_list().values(), rows.start * size as usize..rows.end * size as usize)
        }
        DataType::RunEndEncoded(..) => {
            let (values, runs) = storage::runs(&array.slice(rows.start, rows.len()));
            runs.into_iter().map(|(run, length)| length as u64 * arrow_bytes(&values, run..run + 1)).sum()
        }
        DataType::Dictionary(keys, _) => count * keys.primitive_width().unwrap_or(1) as u64,
        fixed => count * fixed.primitive_width().unwrap_or(1) as u64,
    }
}
