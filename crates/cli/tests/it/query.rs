//! `select`, `count`, `schema`, `stats` and `verify`.

use std::sync::Arc;

use arrow_array::*;
use insta::assert_snapshot;

use crate::{FLIGHTS, PEOPLE, Sandbox};

#[test]
fn select() {
    assert_snapshot!(Sandbox::with_people().transcript(&[
        "select people.vortex",
        "select people.vortex --format table",
        "select people.vortex --format jsonl --limit 2",
        "select people.vortex score id --format tsv --threads 1",
        r#"select people.vortex id --where "name = Zoë""#,
        r#"select people.vortex id --where "name = 'Bob, Jr'""#,
        r#"select people.vortex id --where "id > 1" --where "born < '2020-01-01'" --limit 1"#,
        r#"select people.vortex id --where "id > 9""#,
        "select people.vortex id --rows 3,0,0,1..3,3..",
        "select people.vortex id --rows 3,0,1 --limit 2",
        "select people.vortex id --rows 3,0..3 --where member",
    ]));
}

#[test]
fn count_schema_stats_and_verify() {
    let sandbox = Sandbox::with_people();
    sandbox.stdout("import people.csv bare.vortex --no-checksums");
    assert_snapshot!(sandbox.transcript(&[
        "count people.vortex --timing",
        r#"count people.vortex --where "score IS NULL OR member""#,
        "schema people.vortex",
        "stats people.vortex",
        "stats people.vortex --format csv",
        "verify people.vortex bare.vortex",
    ]));
}

#[test]
fn directories_and_globs_read_as_one_table() {
    let sandbox = Sandbox::with_people();
    sandbox.write("table/year=2023/a.vortex", sandbox.read("people.vortex"));
    sandbox.write("table/year=2024/b.vortex", sandbox.read("people.vortex"));
    assert_snapshot!(sandbox.transcript(&[
        "count table",
        "count table/*/a.vortex",
        r#"select table year id --where "id = 2""#,
        "select people.vortex people.vortex id --rows 3..5",
        "stats table",
        "verify table",
    ]));
}

#[test]
fn stats_are_exact_where_the_stored_bounds_are_not() {
    let (low, high) = ("a".repeat(100) + "1", "z".repeat(100) + "9");
    let columns: [(&str, ArrayRef); 3] = [
        ("text", Arc::new(StringArray::from(vec![Some(high.as_str()), None, Some(&low)]))),
        ("float", Arc::new(Float64Array::from(vec![f64::NAN, 2.0, -1.0]))),
        ("large", Arc::new(UInt64Array::from(vec![u64::MAX, 1, 2]))),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_vortex("t.vortex", &[RecordBatch::try_from_iter(columns).unwrap()]);
    let rows = format!("text,Utf8,{low},{high},1\nfloat,Float64,-1.0,2.0,0\nlarge,UInt64,1,{},0\n", u64::MAX);
    assert_eq!(sandbox.stdout("stats t.vortex -f csv"), format!("column,type,min,max,nulls\n{rows}"));
}

#[test]
fn the_sample_answers_as_its_csv_does() {
    let sandbox = Sandbox::new();
    sandbox.stdout(&format!(r#"import "{FLIGHTS}" f.vortex"#));
    let csv = std::fs::read_to_string(FLIGHTS).unwrap();
    let from_jfk = csv.lines().filter(|line| line.contains(",JFK,")).count();
    assert_eq!(sandbox.stdout(r#"count f.vortex --where "origin = JFK""#), format!("{from_jfk}\n"));
    assert_eq!(sandbox.stdout("select f.vortex").replace("NA", ""), csv.replace("NA", ""));
}

#[test]
fn hostile_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", PEOPLE.replace("name", "=\u{1b}[2Jname").replace("Zoë", "=cmd|x!A\u{7}\u{202e}"));
    sandbox.stdout("import t.csv t.vortex");
    for command in ["select t.vortex -f table", "schema t.vortex", "stats t.vortex", "inspect t.vortex"] {
        let text = sandbox.stdout(command);
        assert!(text.contains(r"=\u{1b}[2Jname") && !text.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{text}");
    }
    sandbox.stdout("export t.vortex safe.csv");
    assert!(String::from_utf8(sandbox.read("safe.csv")).unwrap().contains("\n1,\"'=cmd|x!A"));
    sandbox.stdout("import safe.csv again.vortex");
    assert_eq!(sandbox.read("again.vortex"), sandbox.read("t.vortex"));
}
