//! Reading: passes over the inputs, repeated until one set of types holds for every row.
//!
//! The calling thread reads the text and cuts it into blocks of rows; rayon converts the blocks. Types start from
//! the first rows. A cell that does not fit voids the pass, which goes on without output to find the other such
//! cells, so that the next pass nearly always succeeds.

mod blocks;
mod column;
mod convert;
mod head;
mod infer;
mod notes;
mod number;
mod options;
mod scanner;
mod table;
mod tile;
mod time;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, SchemaRef};
use vortical_error::{Result, invalid};

use self::convert::convert;
use self::head::Head;
use self::infer::Format;
pub use self::infer::Inference;
use self::notes::{counted, excerpt, looks_like_total};
pub use self::options::{Charset, DateOrder, DecimalMark, Input, ReadOptions, parse_type};
use self::table::Table;
use crate::ordered::Ordered;

/// A pass that is voided within this many blocks stops at once, since starting again costs little.
const CHEAP_BLOCKS: usize = 3;
const NULL_BATCH_ROWS: usize = 65_536;

/// Reads CSV inputs with the same column names as one table, and returns the sink that took it, with notes for
/// the user on anything that was skipped or stayed text.
///
/// `start` makes a sink for a schema and `write` gives it the batches, in order. If a late value needs a wider
/// type, that sink is dropped and `start` is called again.
pub fn read<Sink>(
    inputs: &[Input],
    options: &ReadOptions,
    mut start: impl FnMut(SchemaRef) -> Result<Sink>,
    mut write: impl FnMut(&mut Sink, RecordBatch) -> Result<()>,
) -> Result<(Sink, Vec<String>)> {
    if options.delimiter.is_some_and(|delimiter| !delimiter.is_ascii() || b"\0\"\r\n".contains(&delimiter)) {
        return Err(invalid!("the delimiter must be an ASCII character other than a quote or a line end"));
    }
    let first = inputs.first().ok_or_else(|| invalid!("there is no input to read"))?;
    let open = |input: &Input| Head::read(input, options).map_err(|error| error.in_file(input.name()));
    let head = open(first)?;
    let mut table = Table::new(&head, first.name(), options).map_err(|error| error.in_file(first.name()))?;
    let (mut opened, mut buffers) = (Some(head), Vec::new());

    loop {
        let (schema, state) = (table.schema(), table.state());
        let mut sink = start(schema.clone())?;
        let write = &mut |batch| write(&mut sink, batch);
        let mut pass = Pass { table: &mut table, buffers: &mut buffers, write, schema, state, blocks: 0, void: false };
        let mut notes = Vec::new();
        for input in inputs {
            let head = opened.take().map_or_else(|| open(input), Ok)?;
            let found =
                pass.read_input(head, input.name(), first.name()).map_err(|error| error.in_file(input.name()))?;
            notes.extend(found.into_iter().map(|note| format!("{}: {note}", input.name())));
            if pass.should_stop() {
                break;
            }
        }
        if !pass.void {
            notes.extend(table.notes());
            return Ok((sink, notes));
        }
    }
}

struct Pass<'a, 'o> {
    table: &'a mut Table<'o>,
    /// The memory of finished blocks.
    buffers: &'a mut Vec<Vec<u8>>,
    write: &'a mut dyn FnMut(RecordBatch) -> Result<()>,
    schema: SchemaRef,
    /// The table's state when the pass began.
    state: (Vec<Format>, usize),
    blocks: usize,
    void: bool,
}

impl Pass<'_, '_> {
    fn should_stop(&self) -> bool {
        self.void && self.blocks <= CHEAP_BLOCKS
    }

    /// Converts one input, and returns the notes on it.
    fn read_input(&mut self, mut head: Head, name: &str, first_name: &str) -> Result<Vec<String>> {
        let fields = self.table.match_fields(&head, first_name)?;
        let mut plan = self.table.plan(&head, &fields);
        let mut tasks = Ordered::new(plan.options.pool.clone());
        // Empty rows are held back until a later row shows that they are inside the table.
        let (mut held_rows, mut total_row) = (0, None);
        // A failure to read waits for the blocks before it, so that the first fault in the file is the one reported.
        let mut end = None;

        loop {
            while end.is_none() && !tasks.is_full() {
                match head.blocks.next(self.buffers.pop().unwrap_or_default()) {
                    Ok(Some(block)) => {
                        let plan = Arc::clone(&plan);
                        tasks.push(move || (convert(&block, &plan), block, plan));
                    }
                    other => end = Some(other.map(drop)),
                }
            }
            let Some((converted, block, used_plan)) = tasks.pop() else { break };
            let converted = converted?;
            self.blocks += 1;
            if !converted.witnesses.is_empty() {
                self.table.learn(&converted.witnesses, &block, &used_plan, &fields, name)?;
                plan = self.table.plan(&head, &fields);
                self.void |= converted.arrays.is_none() || self.table.state() != self.state;
            }
            if self.should_stop() {
                return Ok(Vec::new());
            }
            if let (Some(start), Some(arrays), false) = (converted.last_row, converted.arrays, self.void) {
                self.write_nulls(std::mem::take(&mut held_rows))?;
                self.write_rows(arrays, &fields, converted.rows - converted.empty_tail)?;
                let row =
                    block.buffer[start..block.len].split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
                total_row = looks_like_total(row).then(|| excerpt(row));
            }
            held_rows += converted.empty_tail;
            self.buffers.push(block.buffer);
        }
        end.transpose()?;

        // A table of text has no other way to spell a last row of nulls.
        let all_text = self.schema.fields().iter().all(|field| *field.data_type() == DataType::Utf8);
        if !self.void && (all_text || plan.options.keep_empty_rows) {
            self.write_nulls(held_rows)?;
        } else if held_rows > 0 {
            let rows = counted(held_rows, "empty row");
            head.notes.push(format!("skipped {rows} at the end; --keep-empty-rows reads them as nulls"));
        }
        if let Some(row) = total_row.filter(|_| !all_text) {
            head.notes.push(format!("the last row looks like a total, and was read as data: {row}"));
        }
        Ok(head.notes)
    }

    fn write_rows(&mut self, arrays: Vec<ArrayRef>, fields: &[usize], rows: usize) -> Result<()> {
        let mut columns: Vec<_> = fields.iter().zip(arrays).collect();
        columns.sort_by_key(|&(index, _)| index);
        let columns = columns.iter().take(self.schema.fields().len()).map(|(_, array)| array.slice(0, rows));
        (self.write)(RecordBatch::try_new(self.schema.clone(), columns.collect())?)
    }

    fn write_nulls(&mut self, rows: usize) -> Result<()> {
        (0..rows).step_by(NULL_BATCH_ROWS).try_for_each(|done| {
            let rows = NULL_BATCH_ROWS.min(rows - done);
            let columns = self.schema.fields().iter().map(|field| new_null_array(field.data_type(), rows)).collect();
            (self.write)(RecordBatch::try_new(self.schema.clone(), columns)?)
        })
    }
}
