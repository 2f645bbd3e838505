//! Writing: slices of each batch are printed on rayon, and the calling thread writes them out in order.

mod print;

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use vortical_error::Result;

pub use self::print::Printer;
use self::print::{Kind, objects};
use crate::formula::needs_guard;
use crate::ordered::Ordered;

/// About a megabyte of text: enough to be worth a task.
const SLICE_VALUES: usize = 1 << 17;

/// The kind of text to write.
#[derive(Clone, Copy, Debug)]
pub enum Style {
    /// A header, then one row per line. Null is an empty field, and empty text is `""`.
    Csv {
        /// What separates the fields: comma, semicolon, tab or bar.
        delimiter: u8,
        /// Leaves out the apostrophe that keeps a spreadsheet from running text such as `=A1` as a formula.
        raw_text: bool,
    },
    /// One JSON object per line.
    JsonLines,
}

impl Style {
    /// Comma-separated, and safe to open in a spreadsheet.
    pub const CSV: Self = Self::Csv { delimiter: b',', raw_text: false };
}

/// Writes record batches as CSV or JSON Lines.
pub struct Writer<W> {
    out: W,
    style: Style,
    tasks: Ordered<Result<Vec<u8>>>,
    /// The newest text, held back because the last row may need a mark.
    held: Vec<u8>,
    /// The memory of text that has been written.
    spare: Vec<u8>,
    columns: usize,
    /// The first column that is not text, where `""` reads as null.
    mark_column: Option<usize>,
}

impl<W: Write> Writer<W> {
    /// A writer of batches that have `schema`.
    pub fn new(out: W, schema: &Schema, style: Style) -> Self {
        let mut held = Vec::new();
        if let Style::Csv { delimiter, raw_text } = style {
            for field in schema.fields() {
                let start = held.len();
                held.extend_from_slice(field.name().as_bytes());
                quote_csv(&mut held, start, raw_text);
                held.push(delimiter);
            }
            held.pop();
            held.push(b'\n');
        }
        let typed = |data_type: &DataType| data_type.is_primitive() || *data_type == DataType::Boolean;
        let mark_column = schema.fields().iter().position(|field| typed(field.data_type()));
        Self {
            out,
            style,
            tasks: Ordered::new(None),
            held,
            spare: Vec::new(),
            columns: schema.fields().len(),
            mark_column,
        }
    }

    /// Prints on these threads, in place of rayon's global pool.
    pub fn with_pool(mut self, pool: Arc<rayon::ThreadPool>) -> Self {
        self.tasks.pool = Some(pool);
        self
    }

    /// Appends the rows of `batch`.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (rows, style) = (batch.num_rows(), self.style);
        // Waking a thread takes longer than printing a few rows.
        if self.tasks.is_empty() && rows * self.columns < SLICE_VALUES / 16 {
            let text = print(batch, style, std::mem::take(&mut self.spare))?;
            return self.emit(text);
        }
        let step = (SLICE_VALUES / self.columns.max(1)).max(16);
        for start in (0..rows).step_by(step) {
            if self.tasks.is_full() {
                self.emit_oldest()?;
            }
            let (slice, buffer) = (batch.slice(start, step.min(rows - start)), std::mem::take(&mut self.spare));
            self.tasks.push(move || print(&slice, style, buffer));
        }
        Ok(())
    }

    /// Writes what is left, flushes, and returns the output.
    pub fn finish(mut self) -> Result<W> {
        while !self.tasks.is_empty() {
            self.emit_oldest()?;
        }
        self.mark_last_row();
        self.out.write_all(&self.held)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn emit_oldest(&mut self) -> Result<()> {
        self.tasks.pop().map_or(Ok(()), |text| self.emit(text?))
    }

    fn emit(&mut self, text: Vec<u8>) -> Result<()> {
        if !text.is_empty() {
            self.out.write_all(&self.held)?;
            self.spare = std::mem::replace(&mut self.held, text);
        }
        Ok(())
    }

    /// Spells one null of a last row of nulls as `""`, since the reader drops bare separators below a table.
    fn mark_last_row(&mut self) {
        let (Style::Csv { delimiter, .. }, Some(column)) = (self.style, self.mark_column) else { return };
        let Some(start) = self.held.len().checked_sub(self.columns) else { return };
        let (before, row) = self.held[..self.held.len() - 1].split_at(start);
        if before.last().is_none_or(|&byte| byte == b'\n') && row.iter().all(|&byte| byte == delimiter) {
            self.held.splice(start + column..start + column, *b"\"\"");
        }
    }
}

fn print(batch: &RecordBatch, style: Style, mut out: Vec<u8>) -> Result<Vec<u8>> {
    out.clear();
    let Style::Csv { delimiter, raw_text } = style else {
        let object = objects(batch.schema_ref().fields().iter().map(|field| field.name().as_str()), batch.columns())?;
        for row in 0..batch.num_rows() {
            object(row, &mut out);
            out.push(b'\n');
        }
        return Ok(out);
    };
    let columns = batch.columns().iter().map(|column| Printer::new(column)).collect::<Result<Vec<_>>>()?;
    for row in 0..batch.num_rows() {
        for column in &columns {
            if !column.is_null(row) {
                let start = out.len();
                column.text(row, &mut out);
                if matches!(column.kind, Kind::Text | Kind::Nested) {
                    quote_csv(&mut out, start, raw_text);
                }
            }
            out.push(delimiter);
        }
        out.truncate(out.len() - usize::from(!columns.is_empty()));
        out.push(b'\n');
    }
    Ok(out)
}

/// Puts the text from `start` on in quotes if it could be misread. That includes text with any separator that a
/// reader or a spreadsheet might try, not only the one in use.
fn quote_csv(out: &mut Vec<u8>, start: usize, raw_text: bool) {
    let text = &out[start..];
    let special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b',') | (byte == b';') | (byte == b'|');
    let plain = !text.iter().fold(false, |found, &byte| found | special(byte));
    let guard = !raw_text && needs_guard(text);
    if plain && !guard && !matches!(text, [] | [b' ', ..] | [.., b' '] | [0xef, 0xbb, 0xbf, ..]) {
        return;
    }
    let text = out.split_off(start);
    out.extend_from_slice(if guard { b"\"'" } else { b"\"" });
    for piece in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        out.extend(piece.ends_with(b"\"").then_some(b'"'));
    }
    out.push(b'"');
}
