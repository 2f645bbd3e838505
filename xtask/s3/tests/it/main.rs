//! Object stores through the facade, against a real S3 server on loopback.

mod datasets;
mod read;
mod runtimes;
mod write;

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_select::concat::concat_batches;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use vortical::{File, OpenOptions, Result, Scan, WriteOptions};
use vortical_test_s3::Server;

const URL: &str = "s3://data/candles.vortex";

/// Four symbols, each with the same minutes, and a column that does not compress.
fn candles(minutes: i64, seed: u64) -> RecordBatch {
    let (mut rng, rows) = (StdRng::seed_from_u64(seed), 0..4 * minutes);
    let symbol = StringArray::from_iter_values(rows.clone().map(|row| ["A", "B", "C", "D"][(row / minutes) as usize]));
    let minute = Int64Array::from_iter_values(rows.clone().map(|row| row % minutes));
    let close = Float64Array::from_iter_values(rows.clone().map(|_| f64::from(rng.random::<u16>()) / 100.0));
    let noise = Int64Array::from_iter_values(rows.map(|_| rng.random()));
    let columns: [(_, ArrayRef); 4] = [
        ("symbol", Arc::new(symbol)),
        ("minute", Arc::new(minute)),
        ("close", Arc::new(close)),
        ("noise", Arc::new(noise)),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn reading(server: &Server) -> OpenOptions {
    OpenOptions::new().storage_options(server.options())
}

fn write(server: &Server, url: &str, table: &RecordBatch) -> Result<()> {
    let mut writer = WriteOptions::new().storage_options(server.options()).create(url, table.schema())?;
    writer.write(table)?;
    writer.finish().map(drop)
}

/// A server that holds a table, which is open. Its log is empty.
fn serve(table: &RecordBatch) -> (Server, File) {
    let server = Server::start().unwrap();
    write(&server, URL, table).unwrap();
    let file = reading(&server).open(URL).unwrap();
    server.requests();
    (server, file)
}

fn collect(scan: Scan) -> Result<RecordBatch> {
    let batches = scan.batches()?;
    Ok(concat_batches(&batches.schema(), &batches.collect::<Result<Vec<_>>>()?)?)
}
