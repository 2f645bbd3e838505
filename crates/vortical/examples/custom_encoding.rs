//! Adds an encoding of your own, using nothing but the public API: a compressor that writes it, and one line in the
//! registry that reads it. Filters, `take` and checksums then work on it unchanged.
//!
//! Other Vortex readers will refuse the columns that use it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_buffer::NullBuffer;
use vortical::array::{Array, ColumnCompressor, Compressed, Compressor, Decoder, Node, NodeReader, Rows};
use vortical::btrblocks::BtrBlocks;
use vortical::dtype::{DType, PType};
use vortical::file::{Writer, WriterOptions};
use vortical::{Edition, File, OpenOptions, Result, col, default_registry};

/// Whole hours in milliseconds, stored as one child that counts the hours.
const ID: &str = "example.hours";
const HOUR: i64 = 3_600_000;

struct Hours(Array);

fn open(node: NodeReader) -> Result<Array> {
    node.ptype(|ptype| ptype == PType::I64)?;
    node.finish(Hours(node.child(0, node.dtype, node.len)?))
}

impl Decoder for Hours {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.0.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.0.fill(rows, out)?;
        for value in out.as_chunks_mut().0 {
            *value = i64::from_le_bytes(*value).wrapping_mul(HOUR).to_le_bytes();
        }
        Ok(())
    }
}

/// Uses the encoding for the chunks that suit it, and leaves all else to the usual compressor.
struct WithHours(BtrBlocks);

struct Column(BtrBlocks, DType);

impl Compressor for WithHours {
    fn column(&self, _name: &str, dtype: &DType, _shared_dictionary: bool) -> Result<Box<dyn ColumnCompressor>> {
        Ok(Box::new(Column(self.0.clone(), dtype.clone())))
    }
}

impl ColumnCompressor for Column {
    fn compress(&mut self, chunks: &[ArrayRef]) -> Result<Vec<Compressed>> {
        let compress = |chunk: &ArrayRef| match chunk.as_primitive_opt::<Int64Type>() {
            Some(times) if times.iter().flatten().all(|time| time % HOUR == 0) => {
                let hours: ArrayRef = Arc::new(times.unary::<_, Int64Type>(|time| time / HOUR));
                Ok(Node::new(ID).with_children([self.0.compress(&hours, &self.1)?]))
            }
            _ => self.0.compress(chunk, &self.1),
        };
        chunks.iter().map(|chunk| compress(chunk).map(Compressed::from)).collect()
    }
}

fn main() -> Result<()> {
    let times = Int64Array::from_iter_values((0..5000).map(|row| row * row % 977 * HOUR));
    let table = RecordBatch::try_from_iter([("time", Arc::new(times) as ArrayRef)])?;

    let mut bytes = Vec::new();
    let compressor = Arc::new(WithHours(BtrBlocks::new(Edition::default())));
    let mut writer = Writer::new(Box::new(&mut bytes), table.schema(), compressor, WriterOptions::default())?;
    writer.write(&table)?;
    writer.finish()?;

    let file = OpenOptions::new().registry(default_registry().with(ID, open)).open_bytes(bytes.clone())?;
    assert_eq!(file.scan().take(&[42])?, table.slice(42, 1));
    println!("stored as {}", file.segment_node(0)?);
    println!("{} rows are at hour 4", file.scan().filter(col("time").eq(4 * HOUR)).count()?);

    let refusal = File::from_bytes(bytes)?.scan().take(&[42]).expect_err("the default registry lacks the encoding");
    println!("without the encoding: {refusal}");
    Ok(())
}

#[test]
fn the_example_runs() {
    main().unwrap();
}
