//! Row selection, random access, the caller's schema, and how a scan uses threads and reads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use futures::TryStreamExt;
use rand::prelude::*;
use vortical::buffer::{Buffer, ReadFuture, Source};
use vortical::io::block_on;
use vortical::{ErrorKind, File, OpenOptions, Scan, TextForm, WriteOptions, col};

use crate::exact::{assert_same, write};
use crate::filters::{collect, shaped_table};

const ROWS: u64 = 1_000_000;

/// Many chunks of a row number, noise and a label.
static LONG: LazyLock<Buffer> = LazyLock::new(|| {
    let random = &mut StdRng::seed_from_u64(3);
    let columns: [(&str, ArrayRef); 3] = [
        ("row", Arc::new(Int64Array::from_iter_values(0..ROWS as i64))),
        ("noise", Arc::new(UInt32Array::from_iter_values((0..ROWS).map(|_| random.random())))),
        ("label", Arc::new(StringArray::from_iter_values((0..ROWS as usize).map(|row| ["a", "b", "c"][row % 3])))),
    ];
    write(&WriteOptions::new(), &[RecordBatch::try_from_iter(columns).unwrap()]).into()
});

fn long_file() -> File {
    File::from_bytes(LONG.clone()).unwrap()
}

fn row_numbers(batch: &RecordBatch) -> Vec<i64> {
    batch["row"].as_primitive::<Int64Type>().values().to_vec()
}

fn bytes_read(scan: Scan) -> u64 {
    let batches = scan.batches().unwrap();
    let metrics = batches.metrics();
    batches.for_each(|batch| drop(batch.unwrap()));
    metrics.bytes_read()
}

/// Answers each read from another thread after a pause, like an object store.
#[derive(Default)]
struct Distant {
    merge_limit: u64,
    reads: AtomicUsize,
    in_flight: Arc<AtomicUsize>,
    most_in_flight: AtomicUsize,
}

impl Source for Distant {
    fn size(&self) -> u64 {
        LONG.size()
    }

    fn read(&self, range: Range<u64>) -> ReadFuture {
        self.reads.fetch_add(1, SeqCst);
        self.most_in_flight.fetch_max(self.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        let ((sender, receiver), in_flight) = (futures::channel::oneshot::channel(), self.in_flight.clone());
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(5));
            in_flight.fetch_sub(1, SeqCst);
            sender.send(block_on(LONG.read(range))).ok();
        });
        Box::pin(async { receiver.await.unwrap() })
    }

    fn merge_limit(&self) -> u64 {
        self.merge_limit
    }
}

fn distant_file(merge_limit: u64) -> (File, Arc<Distant>) {
    let source = Arc::new(Distant { merge_limit, ..Distant::default() });
    (block_on(OpenOptions::new().open_source("distant", source.clone())).unwrap(), source)
}

#[test]
fn a_limit_counts_matching_rows_and_stops_reading() {
    let scan = long_file().scan().filter(col("label").eq("b")).limit(4).threads(2);
    assert_eq!(row_numbers(&collect(scan.clone())), [1, 4, 7, 10]);
    assert_eq!(scan.clone().count().unwrap(), 4);
    assert!(bytes_read(scan) < LONG.size() / 10);
    assert!(bytes_read(long_file().scan().limit(10)) < LONG.size() / 50);
    assert_eq!(collect(long_file().scan().limit(0)).num_rows(), 0);
}

#[test]
fn a_row_range_applies_before_the_filter() {
    let scan = long_file().scan().rows(65_530..65_540);
    assert_eq!(row_numbers(&collect(scan.clone().filter(col("label").eq("a")))), [65_532, 65_535, 65_538]);
    assert_eq!(scan.count().unwrap(), 10);
    assert_eq!(row_numbers(&collect(long_file().scan().rows(ROWS - 1..ROWS + 9))), [ROWS as i64 - 1]);
}

#[test]
fn statistics_spare_the_data() {
    let stated = long_file().statistics(0).unwrap();
    assert_eq!((&*stated.max.unwrap(), stated.null_count), (&Int64Array::from(vec![999_999]) as &dyn Array, Some(0)));
    let batches = long_file().scan().filter(col("row").between(500_000, 500_009)).batches().unwrap();
    let metrics = batches.metrics();
    assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 10);
    assert_eq!(metrics.zones_pruned(), ROWS.div_ceil(8192) - 1);
    assert!(metrics.bytes_read() < LONG.size() / 100);
    for filter in [col("row").lt(0), col("row").gt_eq(0), col("row").lt(16_384)] {
        assert!(bytes_read(long_file().scan().columns([""; 0]).filter(filter)) < 10_000);
    }
}

#[test]
fn every_driver_gives_the_same_rows() {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let expected: Vec<_> = (2..ROWS as i64).step_by(3).collect();
    for file in [long_file(), distant_file(16 << 20).0] {
        let scan = file.scan().columns(["row"]).filter(col("label").gt("b"));
        for scan in [scan.clone().threads(1), scan.clone().threads(5), scan.clone().pool(pool.clone())] {
            assert_eq!(row_numbers(&collect(scan)), expected);
        }
        assert_eq!(row_numbers(&pool.install(|| collect(scan.clone().pool(pool.clone())))), expected);
        let streamed: Vec<_> = block_on(scan.clone().stream().unwrap().try_collect()).unwrap();
        assert_eq!(streamed.iter().flat_map(row_numbers).collect::<Vec<_>>(), expected);
        let mut unordered = row_numbers(&collect(scan.preserve_order(false)));
        unordered.sort_unstable();
        assert_eq!(unordered, expected);
        assert_eq!(row_numbers(&block_on(file.scan().take_async(&[9, 900_000, 9])).unwrap()), [9, 900_000, 9]);
    }
}

#[test]
fn reads_overlap_up_to_their_limit_and_happen_once() {
    let (file, source) = distant_file(16 << 20);
    assert!(bytes_read(file.scan().threads(1).batch_size(20_000).concurrent_reads(12)) < LONG.size() * 11 / 10);
    assert!((2..=12).contains(&source.most_in_flight.load(SeqCst)));
    let (file, source) = distant_file(16 << 20);
    bytes_read(file.scan().threads(4).concurrent_reads(1));
    assert_eq!(source.most_in_flight.load(SeqCst), 1);
}

#[test]
fn a_full_scan_of_a_distant_file_merges_the_reads_of_its_splits() {
    for (rows, most_bytes) in [(0..ROWS, LONG.size()), (600_000..900_000, LONG.size() / 2)] {
        let [(file, source), (unmerged, unmerged_source)] = [16 << 20, 0].map(distant_file);
        let scan = file.scan().rows(rows.clone());
        assert!(bytes_read(scan.clone()) <= most_bytes);
        bytes_read(unmerged.scan().rows(rows.clone()));
        assert!(2 * source.reads.load(SeqCst) < unmerged_source.reads.load(SeqCst));
        assert_eq!(collect(scan), collect(long_file().scan().rows(rows)));
    }
}

#[test]
fn an_idle_or_dropped_scan_reads_no_further() {
    let (file, source) = distant_file(0);
    let mut batches = file.scan().columns(["noise"]).threads(2).concurrent_reads(2).batches().unwrap();
    batches.next().unwrap().unwrap();
    std::thread::sleep(Duration::from_millis(100));
    drop(batches);
    std::thread::sleep(Duration::from_millis(50));
    assert!(source.reads.load(SeqCst) <= 6);
}

#[test]
fn take_returns_rows_in_the_order_asked() {
    let random = &mut StdRng::seed_from_u64(5);
    let table = shaped_table(random, 70_000);
    for options in [WriteOptions::new(), WriteOptions::new().compact(true)] {
        let bytes = Buffer::from(write(&options, std::slice::from_ref(&table)));
        for (count, cache_size) in [(0, 0), (1, 0), (7, 0), (300, 1 << 16), (20_000, 1 << 30)] {
            let rows: UInt64Array = (0..count).map(|_| random.random_range(0..70_000)).collect();
            let taken =
                OpenOptions::new().cache_size(cache_size).open_bytes(bytes.clone()).unwrap().scan().take(rows.values());
            assert_same(&taken.unwrap(), &arrow_select::take::take_record_batch(&table, &rows).unwrap());
        }
    }
    let error = long_file().scan().take(&[3, ROWS]).unwrap_err();
    assert_eq!(error.message(), "row index 1000000 is out of range for 1000000 rows");
}

#[test]
fn one_row_of_embeddings_costs_a_few_pages() {
    let random = &mut StdRng::seed_from_u64(6);
    let vectors = (0..2000).map(|_| Some((0..384).map(|_| Some(random.random::<f32>())).collect::<Vec<_>>()));
    let vectors = FixedSizeListArray::from_iter_primitive::<types::Float32Type, _, _>(vectors, 384);
    let table = RecordBatch::try_from_iter([("vector", Arc::new(vectors) as ArrayRef)]).unwrap();
    let file = File::from_bytes(write(&WriteOptions::new(), std::slice::from_ref(&table))).unwrap();
    assert!(bytes_read(file.scan().rows(700..701)) < file.size() / 30);
    assert_eq!(file.scan().take(&[700]).unwrap(), table.slice(700, 1));
}

#[test]
fn nested_fields_project_and_misspelt_names_get_a_hint() {
    let table = shaped_table(&mut StdRng::seed_from_u64(7), 500);
    let file = File::from_bytes(write(&WriteOptions::new(), std::slice::from_ref(&table))).unwrap();
    let parent = table["nested"].as_struct();
    let expected =
        arrow_select::nullif::nullif(parent.column(0), &arrow_arith::boolean::is_null(parent).unwrap()).unwrap();
    assert_eq!(&collect(file.scan().columns(["nested.inner"]))["nested.inner"], &expected);
    let error = file.scan().columns(["prise"]).batches().err().unwrap();
    assert!(error.message().contains("did you mean \"price\""), "{error}");
}

fn read_as(values: impl Array + 'static, kind: DataType) -> vortical::Result<ArrayRef> {
    let table = RecordBatch::try_from_iter([("x", Arc::new(values) as ArrayRef)]).unwrap();
    let scan = File::from_bytes(write(&WriteOptions::new(), &[table]))?.scan();
    let batch = scan.schema(Arc::new(Schema::new(vec![Field::new("x", kind, true)]))).batches()?.next().unwrap()?;
    Ok(batch.column(0).clone())
}

#[test]
fn casts_keep_values_or_name_the_column() {
    assert_eq!(*read_as(Int64Array::from(vec![1, 255]), DataType::UInt8).unwrap(), UInt8Array::from(vec![1, 255]));
    assert_eq!(*read_as(Float64Array::from(vec![0.1]), DataType::Float32).unwrap(), Float32Array::from(vec![0.1]));
    assert_eq!(*read_as(Float64Array::from(vec![-0.0, 2.0]), DataType::Int8).unwrap(), Int8Array::from(vec![0, 2]));
    for refused in [
        read_as(Int64Array::from(vec![1, 256]), DataType::UInt8),
        read_as(Int64Array::from(vec![(1 << 53) + 1]), DataType::Float64),
        read_as(Float64Array::from(vec![1.5]), DataType::Int32),
        read_as(Float64Array::from(vec![1e300]), DataType::Float32),
        read_as(TimestampMillisecondArray::from(vec![1500]), DataType::Timestamp(TimeUnit::Second, None)),
        read_as(Decimal128Array::from(vec![125]).with_precision_and_scale(9, 2).unwrap(), DataType::Decimal128(9, 1)),
        read_as(StringArray::from(vec!["many"]), DataType::Int32),
        read_as(
            ListArray::from_iter_primitive::<types::Float64Type, _, _>([Some([Some(0.5)])]),
            DataType::new_list(DataType::Int8, true),
        ),
    ] {
        let error = refused.unwrap_err();
        assert_eq!((error.kind(), error.column()), (ErrorKind::InvalidArgument, Some("x")), "{error}");
    }
}

#[test]
fn the_callers_schema_fills_in_missing_columns() {
    let fields =
        [("label", DataType::LargeUtf8, false), ("extra", DataType::Int16, true), ("given", DataType::Int32, false)];
    let schema = Arc::new(Schema::new(fields.map(|(name, kind, nullable)| Field::new(name, kind, nullable)).to_vec()));
    let scan = long_file().scan().schema(schema.clone()).filter(col("row").eq(1).and(col("extra").is_null()));
    let error = scan.clone().batches().unwrap().next().unwrap().unwrap_err();
    assert_eq!(error.column(), Some("given"));
    let read = collect(scan.default_value("given", Arc::new(Int64Array::from(vec![7]))));
    let expected: [ArrayRef; 3] = [
        Arc::new(LargeStringArray::from(vec!["b"])),
        Arc::new(Int16Array::new_null(1)),
        Arc::new(Int32Array::from(vec![7])),
    ];
    assert_eq!(read, RecordBatch::try_new(schema, expected.to_vec()).unwrap());
}

#[test]
fn text_comes_in_the_form_asked_for() {
    let table = shaped_table(&mut StdRng::seed_from_u64(8), 9000);
    let file = File::from_bytes(write(&WriteOptions::new(), std::slice::from_ref(&table))).unwrap();
    let dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
    for (form, kind) in [
        (TextForm::Large, DataType::LargeUtf8),
        (TextForm::View, DataType::Utf8View),
        (TextForm::Dictionary, dictionary),
    ] {
        let read = collect(file.scan().text(form));
        for name in ["city", "sorted", "note"] {
            assert_eq!(read[name].data_type(), &kind);
            assert_eq!(&arrow_cast::cast(&read[name], &DataType::Utf8).unwrap(), &table[name]);
        }
    }
}

#[test]
fn shredded_variants_are_put_together() {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/variants/shredded.vortex")).unwrap();
    let values = collect(file.scan())["v"].as_struct().column(1).clone();
    let expected: [Option<&[u8]>; 5] = [
        // {"a": 7, "b": true, "c": ["x", null]}, {"a": false}, a null row, 5 and {}
        Some(b"\x02\x03\x00\x01\x02\x00\x11\x09\x12\x18\x07\0\0\0\0\0\0\0\x03\x02\x00\x02\x03\x05x\x00\x04"),
        Some(b"\x02\x01\x00\x00\x01\x08"),
        None,
        Some(b"\x0c\x05"),
        Some(b"\x02\x00\x00"),
    ];
    assert_eq!(values.as_binary_view().iter().collect::<Vec<_>>(), expected);
}
