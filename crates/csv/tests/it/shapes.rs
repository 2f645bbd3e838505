//! The same table, saved in the ways people and spreadsheets save it.

use rand::prelude::*;
use vortical_csv::{Input, ReadOptions};

use crate::{failure, load, load_all, load_with};

const CLEAN: &str = "id,name,price\n1,Zoë,1234.5\n2,\"Bob, Jr\",0.25\n3,Al,-7.0\n";

#[test]
fn other_spellings_give_the_clean_table() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load(utf16).csv(), CLEAN);
    for text in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replacen('\n', ",\n", 1),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("\n\n{CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        "id;name;price\n1;Zoë;1.234,5\n2;Bob, Jr;0,25\n3;Al;-7\n".into(),
        "id\tname\tprice\n1\tZoë\t1,234.5\n2\tBob, Jr\t.25\n3\tAl\t\u{2212}7\n".into(),
        "id |name |price \n1|Zoë|1.2345e3\n 2 |Bob, Jr|0.25\n3|Al|-7\n".into(),
        "id, name, price\n1, Zoë, 1234.5\n2, \"Bob, Jr\", 0.25\n3, Al, -7\n".into(),
        "\"id\",\"name\",\"price\"\n\"1\",\"Zoë\",\"1234.5\"\n\"2\",\"Bob, Jr\",\"0.25\"\n\"3\",\"Al\",\"-7\"".into(),
    ] {
        let table = load(&text);
        assert_eq!((table.csv().as_str(), table.notes), (CLEAN, vec![]), "{text:?}");
    }
}

#[test]
fn rows_around_the_table_are_skipped_with_a_note() {
    for title in
        ["Report\n", "Report,,\n,,\n", "# Exported: 2024\n# By: me\n", "From,2024-01-01\nTo,today\n\n", "A; B\n"]
    {
        let table = load(format!("{title}{CLEAN}"));
        assert_eq!(table.csv(), CLEAN, "{title:?}");
        table.assert_note("above the header");
    }
    let table = load(format!("{CLEAN},,\n,,\n"));
    assert_eq!(table.csv(), CLEAN);
    table.assert_note("skipped 2 empty rows");
    load(format!("{CLEAN}Total,,1227.75\n")).assert_note("looks like a total");
    load("order_date\n45306\n").assert_note("serial dates");
    load("1,2\n3,4\n").assert_note("--no-header");
}

#[test]
fn empty_cells_and_rows_inside_the_table_are_null() {
    assert_eq!(load("a,b\n1,true\n,\n3,false\n").csv(), "a,b\n1,true\n,\n3,false\n");
    assert_eq!(load("a\r\n1\r\n\r\n3\r\n").csv(), "a\n1\n\n3\n");
    let options = ReadOptions { keep_empty_rows: true, ..Default::default() };
    assert_eq!(load_with("a,b\n1,2\n,\n", &options).unwrap().batch.num_rows(), 2);
}

#[test]
fn names_are_kept_or_made_distinct() {
    let table = load(",a,a,,a_3\n1,2,3,4,5\n");
    assert_eq!(table.csv(), "\"\",a,a_3_,column_4,a_3\n1,2,3,4,5\n");
    table.assert_note("repeats the name");
    assert_eq!(load("a,b\n").csv(), "a,b\n");
    assert_eq!(load(format!("a,\n{}1,x\n", "1,\n".repeat(500))).types(), ["Int64", "Utf8"]);
}

#[test]
fn quotes_open_only_at_the_start_of_a_field() {
    let table = load("a,b\n5\" disk,\"x\ny \"\"z\"\"\"\n3\" disk,w\n");
    assert_eq!(table.csv(), "a,b\n\"5\"\" disk\",\"x\ny \"\"z\"\"\"\n\"3\"\" disk\",w\n");
}

#[test]
fn faults_name_their_line() {
    assert_eq!(failure("a,b\n\"x\ny\",2\n3\n"), "t.csv: line 4: expected 2 fields, found 1 field: \"3\"");
    assert!(failure("a,b\n1,2,3\n4,5,6\n").starts_with("t.csv: line 2: expected 2 fields, found 3"));
    assert!(failure("a,b\n1,2\n3,4,\n").starts_with("t.csv: line 3: expected 2 fields, found 3"));
    assert!(failure("a,b\r\n1,2\r\n3,\"4\r\n5,6\r\n").starts_with("t.csv: line 3: a quote is never closed"));
    assert!(failure("a,b\n1,\"x\"y\n").starts_with("t.csv: line 2: text follows a closing quote"));
    assert!(
        failure(b"a,b\n1,x\n2,caf\xe9\n").contains("line 3: the text is not UTF-8; name its encoding, as in --charset")
    );
    assert!(failure(b"a\0,\0b\0\n\0").contains("--charset utf-16le"));
    assert_eq!(failure(""), "t.csv: the file is empty");
    assert_eq!(failure("\n \n"), "t.csv: the file is empty");
    let late = format!("a,b\r\n{}3\r\n", "1,\"x\r\ny\"\r\n".repeat(70_000));
    assert!(failure(late).starts_with("t.csv: line 140002: expected 2 fields"));
}

#[test]
fn options_override_what_is_found() {
    let options = ReadOptions {
        delimiter: Some(b':'),
        no_header: true,
        no_quotes: true,
        skip: Some(1),
        nulls: vec!["-999".into(), "?".into()],
        charset: "latin1".parse().ok(),
        ..Default::default()
    };
    let table = load_with(b"x:y\n-999:\"caf\xe9\n2:?\n", &options).unwrap();
    assert_eq!(table.csv(), "column_1,column_2\n,\"\"\"café\"\n2,\n");
}

#[test]
fn inputs_are_matched_by_column_name_and_share_types() {
    let inputs = |second: &str| [Input::from_bytes("1.csv", "a,b\n1,x\n"), Input::from_bytes("2.csv", second)];
    let options = ReadOptions::default();
    assert_eq!(load_all(&inputs("b;a\ny;2.5\n"), &options).unwrap().csv(), "a,b\n1.0,x\n2.5,y\n");
    let error = load_all(&inputs("a\n2\n"), &options).unwrap_err();
    assert_eq!(error.to_string(), "2.csv: column \"b\": it is in 1.csv, but not here");
}

#[test]
fn wide_rows_and_long_values_are_read() {
    let row = |prefix: &str| (0..12_000).map(|index| format!("{prefix}{index}")).collect::<Vec<_>>().join(",") + "\n";
    let wide = row("a_long_column_name_") + &row("") + &row("");
    assert!(load(&wide).csv() == wide);
    let long = format!("a,b\n1,{}\n2,y\n", "x".repeat(18 << 20));
    assert!(load(&long).csv() == long);
}

#[test]
fn random_bytes_never_panic() {
    let pieces =
        [",", ",", ";", "\t", "\n", "\n", "\r", "\"", " ", "1", "0", ".", "-", "e", "a", "NA", "1/2/2024", "sep="];
    let mut rng = StdRng::seed_from_u64(2);
    let mut read = 0;
    for _ in 0..5000 {
        let text: String = (0..rng.random_range(0..16)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        let options = ReadOptions { no_header: rng.random_bool(0.2), ..Default::default() };
        read += usize::from(load_with(text, &options).is_ok());
    }
    assert!(read > 1000);
}
