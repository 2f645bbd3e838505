//! Tests of the reader and the writer through the public API.

mod shapes;
mod types;
mod writing;

use arrow_array::RecordBatch;
use vortical_csv::{Input, ReadOptions, Style, Writer, read};
use vortical_error::Result;

/// What the reader made of some text.
#[derive(Debug)]
struct Table {
    batch: RecordBatch,
    notes: Vec<String>,
    passes: usize,
}

impl Table {
    fn types(&self) -> Vec<String> {
        self.batch.schema().fields().iter().map(|field| field.data_type().to_string()).collect()
    }

    fn csv(&self) -> String {
        print(&self.batch, Style::CSV)
    }

    #[track_caller]
    fn assert_note(&self, part: &str) {
        assert!(self.notes.iter().any(|note| note.contains(part)), "{part:?} is not in {:?}", self.notes);
    }
}

fn load_all(inputs: &[Input], options: &ReadOptions) -> Result<Table> {
    let mut passes = 0;
    let start = |schema| {
        passes += 1;
        Ok((schema, Vec::new()))
    };
    let ((schema, batches), notes) = read(inputs, options, start, |(_, batches), batch| {
        batches.push(batch);
        Ok(())
    })?;
    Ok(Table { batch: arrow_select::concat::concat_batches(&schema, &batches)?, notes, passes })
}

fn load_with(text: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table> {
    load_all(&[Input::from_bytes("t.csv", text.as_ref())], options)
}

#[track_caller]
fn load(text: impl AsRef<[u8]>) -> Table {
    load_with(text, &ReadOptions::default()).unwrap()
}

#[track_caller]
fn failure(text: impl AsRef<[u8]>) -> String {
    load_with(text, &ReadOptions::default()).unwrap_err().to_string()
}

fn print(batch: &RecordBatch, style: Style) -> String {
    let mut writer = Writer::new(Vec::new(), &batch.schema(), style);
    writer.write(batch).unwrap();
    String::from_utf8(writer.finish().unwrap()).unwrap()
}
