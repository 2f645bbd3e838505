//! The writer, and round trips through the reader.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder};
use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::*;
use rand::prelude::*;
use vortical_csv::Style;

use crate::{load, print};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap()
}

fn values<T>(rng: &mut StdRng, rows: usize, value: impl Fn(&mut StdRng) -> T) -> Vec<Option<T>> {
    (0..rows).map(|row| (row == 0 || rng.random_bool(0.7)).then(|| value(rng))).collect()
}

#[test]
fn random_tables_read_back_exactly() {
    let pieces = [",", ";", "\t", "|", "\n", "\r\n", "\"", " ", "'", "=", "-", "(", "1", "é", "🙂", "word"];
    let text = |rng: &mut StdRng| (0..rng.random_range(0..6)).map(|_| *pieces.choose(rng).unwrap()).collect::<String>();
    let mut rng = StdRng::seed_from_u64(3);
    for round in 0..300 {
        let rows = if round == 0 { 70_000 } else { rng.random_range(1..12) };
        let mut texts = values(&mut rng, rows, text);
        texts[0] = Some("text".into());
        let floats = values(&mut rng, rows, |rng| f64::from_bits(rng.random::<u64>() & !(1 << 62)) * 1e10);
        let micros = values(&mut rng, rows, |rng| rng.random_range(-1 << 55..1 << 57));
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            ("=a; b", Arc::new(StringArray::from(texts))),
            (" int ", Arc::new(Int64Array::from(values(&mut rng, rows, |rng| rng.random())))),
            ("", Arc::new(Float64Array::from(floats))),
            ("flag", Arc::new(BooleanArray::from(values(&mut rng, rows, |rng| rng.random())))),
            ("day", Arc::new(Date32Array::from(values(&mut rng, rows, |rng| rng.random_range(-700_000..2_900_000))))),
            ("at", Arc::new(TimestampMicrosecondArray::from(micros).with_timezone("UTC"))),
        ];
        columns.shuffle(&mut rng);
        columns.truncate(if round == 0 { 6 } else { rng.random_range(1..=6) });
        let batch = batch(columns);
        let csv = print(&batch, Style::Csv { delimiter: *b",\t".choose(&mut rng).unwrap(), raw_text: false });
        assert!(load(&csv).batch == batch, "{:?}", &csv[..csv.floor_char_boundary(2000)]);
    }
}

#[test]
fn formulas_are_guarded_and_other_text_is_not() {
    let texts = ["=1+1", "'=1+1", "@SUM(A1)", "-2+3", " =x", "-5", "--", "@name", "'tis"];
    let batch = batch(vec![("t", Arc::new(StringArray::from(texts.to_vec())))]);
    let csv = print(&batch, Style::CSV);
    assert_eq!(csv, "t\n\"'=1+1\"\n\"''=1+1\"\n\"'@SUM(A1)\"\n\"'-2+3\"\n\"' =x\"\n-5\n--\n@name\n'tis\n");
    assert_eq!(load(csv).batch, batch);
    assert!(print(&batch, Style::Csv { delimiter: b',', raw_text: true }).starts_with("t\n=1+1\n'=1+1\n"));
}

#[test]
fn every_kind_of_value_prints() {
    let mut map = MapBuilder::new(None, Int32Builder::new(), Int32Builder::new());
    map.keys().append_value(1);
    map.values().append_null();
    map.append(true).unwrap();
    let batch = batch(vec![
        ("list", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>([Some([Some(f64::NAN), Some(0.1)])]))),
        ("map", Arc::new(map.finish())),
        ("dict", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a\"\u{1b}"]))),
        ("bytes", Arc::new(BinaryArray::from(vec![&[0u8, 255][..]]))),
        ("hundreds", Arc::new(Decimal128Array::from(vec![-12]).with_precision_and_scale(5, -2).unwrap())),
        ("far", Arc::new(TimestampSecondArray::from(vec![i64::MAX]))),
        ("time", Arc::new(Time32MillisecondArray::from(vec![47_100_001]))),
        ("none", Arc::new(NullArray::new(1))),
    ]);
    let json = r#"{"list":["NaN",0.1],"map":{"1":null},"dict":"a\"\u001b","bytes":"0x00ff","hundreds":-1200,"#;
    let rest = r#""far":"+292277026596-12-04T15:30:07","time":"13:05:00.001","none":null}"#;
    assert_eq!(print(&batch, Style::JsonLines), format!("{json}{rest}\n"));
    assert!(print(&batch, Style::CSV).contains(r#""[""NaN"",0.1]","{""1"":null}","#));
}
