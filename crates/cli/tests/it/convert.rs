//! `import` and `export`.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use arrow_array::types::{Int16Type, Int32Type};
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use insta::assert_snapshot;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::{FLIGHTS, PEOPLE, Sandbox};

#[test]
fn every_format_goes_out_and_comes_back() {
    let sandbox = Sandbox::with_people();
    let show = |file: &str| sandbox.stdout(&format!("schema {file}")) + &sandbox.stdout(&format!("select {file}"));
    for name in ["out.csv", "out.TSV", "out.jsonl", "out.parquet", "out.arrow"] {
        sandbox.stdout(&format!("export people.vortex {name}"));
        sandbox.stdout(&format!("import {name} back.vortex"));
        assert_eq!(show("back.vortex"), show("people.vortex"), "{name}");
        // On stdin there is no name to go by.
        let status = sandbox.command("import - piped.vortex").stdin(File::open(sandbox.path(name)).unwrap()).output();
        assert!(status.unwrap().status.success(), "{name}");
        assert_eq!(sandbox.read("piped.vortex"), sandbox.read("back.vortex"), "{name}");
    }
}

#[test]
fn compressed_text_and_vortex_are_imported() {
    let sandbox = Sandbox::with_people();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(PEOPLE.as_bytes()).unwrap();
    sandbox.write("a.csv.gz", gzip.finish().unwrap());
    sandbox.write("a.csv.zst", zstd::encode_all(PEOPLE.as_bytes(), 1).unwrap());
    for name in ["a.csv.gz", "a.csv.zst", "people.vortex"] {
        sandbox.stdout(&format!("import {name} a.vortex"));
        assert_eq!(sandbox.read("a.vortex"), sandbox.read("people.vortex"), "{name}");
    }
    let piped = sandbox.command("import - a.vortex").stdin(File::open(sandbox.path("people.vortex")).unwrap()).output();
    assert!(piped.unwrap().status.success());
    assert_eq!(sandbox.read("a.vortex"), sandbox.read("people.vortex"));
}

#[test]
fn messy_csv() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "sales.csv",
        "\u{feff}Sales;;;\r\n;;;\r\nzip;day;due;sum\r\n01234;31.01.2024;01.02.2024;1.234,5\r\n;;;\r\n",
    );
    sandbox.write("latin.txt", b"# export\ncaf\xe9:-:7\n");
    sandbox.write("parts/1.csv", "a,b\n1,\n");
    sandbox.write("parts/2.csv", "b,a\nTRUE,2.5\n");
    assert_snapshot!(sandbox.transcript(&[
        "import sales.csv t.vortex",
        "select t.vortex",
        "import sales.csv t.vortex --date-order dmy --type zip=int32 --type sum=decimal(8,2) --keep-empty-rows",
        "select t.vortex",
        "import latin.txt t.vortex --charset latin1 --skip 1 --no-header --delimiter : --null -",
        "select t.vortex",
        "import parts t.vortex",
        "export t.vortex - --format jsonl",
        r#"export t.vortex out.csv --columns b --where "a > 2""#,
    ]));
    assert_eq!(sandbox.read("out.csv"), b"b\ntrue\n");
}

#[test]
fn json_keeps_its_digits_and_its_nesting() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.jsonl",
        r#"{"id": 18446744073709551615, "x": 1, "at": "2024-01-31T01:00:00+01:00", "tags": [], "mixed": 1}

{"id": 2, "x": NaN, "tags": [{"k": "a}\"NaN"}], "mixed": "one", "exact": 0.12345678901234567890, "day": "31/01/2024"}
"#,
    );
    sandbox.write("t.json", "[\n  {\n    \"a\": -Infinity\n  },\n  {\"a\": 1.5, \"b\": null}\n]\n");
    assert_snapshot!(sandbox.transcript(&[
        "import t.jsonl t.vortex",
        "schema t.vortex",
        "select t.vortex -f jsonl",
        "import t.json t.vortex",
        "select t.vortex -f jsonl",
    ]));
}

#[test]
fn parquet_keeps_schema_metadata_and_values() {
    let pairs = |key: &str, value: &str| HashMap::from([(key.to_owned(), value.to_owned())]);
    let decimals = Decimal128Array::from(vec![Some(-12345), None]).with_precision_and_scale(30, 3).unwrap();
    let columns: Vec<ArrayRef> = vec![
        Arc::new(decimals),
        Arc::new(TimestampNanosecondArray::from(vec![-1, 1]).with_timezone("Europe/Paris")),
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), None])),
        Arc::new(DictionaryArray::<Int16Type>::from_iter(["b", "a"])),
        Arc::new(LargeStringArray::from(vec![Some(""), None])),
    ];
    let field = |(index, array): (usize, &ArrayRef)| {
        let field = Field::new(format!("c{index}"), array.data_type().clone(), array.null_count() > 0);
        field.with_metadata(pairs("PARQUET:field_id", &index.to_string()))
    };
    let fields: Vec<_> = columns.iter().enumerate().map(field).collect();
    let batch = RecordBatch::try_new(Arc::new(Schema::new_with_metadata(fields, pairs("geo", "{}"))), columns).unwrap();

    let sandbox = Sandbox::new();
    let mut writer =
        ArrowWriter::try_new(File::create(sandbox.path("in.parquet")).unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    sandbox.stdout("import in.parquet t.vortex");
    sandbox.stdout("export t.vortex out.parquet");
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(sandbox.path("out.parquet")).unwrap()).unwrap();
    assert_eq!(*reader.schema(), batch.schema());
    assert_eq!(reader.build().unwrap().next().unwrap().unwrap().columns(), batch.columns());
}

#[test]
fn an_arrow_file_takes_batches_with_different_dictionaries() {
    let sandbox = Sandbox::new();
    for (name, values) in [("1.vortex", [Some("a"), None, Some("b")]), ("2.vortex", [Some("c"), Some("a"), None])] {
        let column: ArrayRef = Arc::new(DictionaryArray::<Int16Type>::from_iter(values));
        sandbox.write_vortex(name, &[RecordBatch::try_from_iter([("d", column)]).unwrap()]);
    }
    sandbox.stdout("export 1.vortex 2.vortex 1.vortex t.arrow");
    let reader = arrow_ipc::reader::FileReader::try_new(File::open(sandbox.path("t.arrow")).unwrap(), None).unwrap();
    assert!(matches!(reader.schema().field(0).data_type(), DataType::Dictionary(..)));
    sandbox.stdout("import t.arrow t.vortex");
    assert_eq!(sandbox.stdout("select t.vortex"), "d\na\n\nb\nc\na\n\na\n\nb\n");
}

#[test]
fn write_options_reach_the_writer() {
    let sandbox = Sandbox::new();
    let import = |options: &str| {
        sandbox.stdout(&format!(r#"import "{FLIGHTS}" f.vortex {options}"#));
        (sandbox.read("f.vortex"), sandbox.stdout("inspect f.vortex --column distance"))
    };
    let (default, plain) = (import("").0, import("--cascade-depth 0"));
    assert_eq!(import("--threads 1 --edition core2026.08.1").0, default);
    assert!(plain.0.len() > 3 * default.len() && plain.1.ends_with("  primitive\n"), "{}", plain.1);
    assert!(import("--compact").0.len() < default.len());
    assert!(import("--compact-column dep_time --no-global-dict").0.len() < default.len());
    assert!(import("--candidates distance=bitpacked").1.contains("  bitpacked"));
}

#[test]
fn parquet_decimals_of_all_four_physical_types_keep_their_value() {
    use parquet::data_type::{self as physical, ByteArray};
    use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};

    fn put<T: physical::DataType>(group: &mut SerializedRowGroupWriter<File>, value: T::T) {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(&[value], None, None).unwrap();
        column.close().unwrap();
    }
    let schema = "message m { required int32 a (DECIMAL(9,2)); required int64 b (DECIMAL(18,3));
        required fixed_len_byte_array(9) c (DECIMAL(20,1)); required binary d (DECIMAL(30,4)); }";
    let (sandbox, schema) = (Sandbox::new(), parquet::schema::parser::parse_message_type(schema).unwrap());
    let file = File::create(sandbox.path("in.parquet")).unwrap();
    let mut writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let bytes = |count: usize| ByteArray::from(&(-12345i128).to_be_bytes()[16 - count..]);
    put::<physical::Int32Type>(&mut group, -12345);
    put::<physical::Int64Type>(&mut group, -12345);
    put::<physical::FixedLenByteArrayType>(&mut group, bytes(9).into());
    put::<physical::ByteArrayType>(&mut group, bytes(2));
    group.close().unwrap();
    writer.close().unwrap();

    sandbox.stdout("import in.parquet t.vortex");
    assert_eq!(sandbox.stdout("select t.vortex"), "a,b,c,d\n-123.45,-12.345,-1234.5,-1.2345\n");
    let schema = vortical::File::open(sandbox.path("t.vortex")).unwrap().schema();
    let types: Vec<_> = schema.fields().iter().map(|field| field.data_type().clone()).collect();
    assert_eq!(types, [(9, 2), (18, 3), (20, 1), (30, 4)].map(|(digits, scale)| DataType::Decimal128(digits, scale)));
}
