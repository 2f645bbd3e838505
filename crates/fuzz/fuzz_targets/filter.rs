//! Parses any text as a filter. If it binds, a scan with it must return the rows that plain evaluation selects.
#![no_main]

use std::sync::{Arc, LazyLock};

use arrow_array::*;
use arrow_schema::Field;
use vortical::{Expr, File, WriteOptions};

static TABLE: LazyLock<(RecordBatch, File)> = LazyLock::new(|| {
    let integers: ArrayRef = Arc::new(Int64Array::from(vec![Some(i64::MIN), None, Some(0), Some(7)]));
    let nested =
        StructArray::from(vec![(Arc::new(Field::new("x", integers.data_type().clone(), true)), integers.clone())]);
    let columns: [(&str, ArrayRef); 11] = [
        ("i", integers),
        ("u", Arc::new(UInt8Array::from(vec![0, 1, 128, 255]))),
        ("f", Arc::new(Float32Array::from(vec![-0.0, 0.1, f32::NAN, f32::INFINITY]))),
        ("d", Arc::new(Decimal128Array::from(vec![-150, 0, 1, 999]).with_precision_and_scale(9, 2).unwrap())),
        ("b", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None, Some(true)]))),
        ("s", Arc::new(StringArray::from(vec![Some(""), Some("a%b"), None, Some("größer als zwölf")]))),
        ("y", Arc::new(BinaryArray::from_vec(vec![b"", b"\0", b"\xff", b"ab"]))),
        ("day", Arc::new(Date32Array::from(vec![-1, 0, 19_000, i32::MAX]))),
        ("t", Arc::new(TimestampMillisecondArray::from(vec![-1, 0, 1, i64::MAX]).with_timezone("+02:00"))),
        ("clock", Arc::new(Time32SecondArray::from(vec![0, 1, 3600, 86_399]))),
        ("n", Arc::new(nested)),
    ];
    let (table, mut bytes) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let mut writer = WriteOptions::new().to_sink(&mut bytes, table.schema()).unwrap();
    writer.write(&table).unwrap();
    writer.finish().unwrap();
    (table, File::from_bytes(bytes).unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (table, file) = &*TABLE;
    for filter in [Expr::parse(text), Expr::parse_lenient(text)].into_iter().flatten() {
        if let Ok(passing) = filter.bind(&table.schema()).and_then(|predicate| predicate.evaluate(table)) {
            assert_eq!(file.scan().threads(1).filter(filter).count().unwrap(), passing.count_set_bits() as u64);
        }
    }
});
