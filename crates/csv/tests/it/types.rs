//! The type that a column gets, and that no value changes on the way.

use vortical_csv::{DateOrder, DecimalMark, ReadOptions, parse_type};

use crate::{Table, load, load_with};

/// A table of one column, with rows separated by bars in `values`.
fn column(values: &str, delimiter: u8, options: ReadOptions) -> vortical_error::Result<Table> {
    let rows: String = values.split('|').map(|value| format!("\"{value}\"\n")).collect();
    load_with(format!("v\n{rows}"), &ReadOptions { delimiter: Some(delimiter), ..options })
}

#[track_caller]
fn assert_column(table: &Table, data_type: &str, values: &str) {
    let printed = table.csv().lines().skip(1).collect::<Vec<_>>().join("|").replace('"', "");
    assert_eq!((table.types()[0].as_str(), printed.as_str()), (data_type, values));
}

#[test]
fn values_get_the_narrowest_exact_type() {
    for (values, data_type, expected) in [
        ("TRUE||False|na", "Boolean", "true||false|"),
        ("1|NA|N/A|NULL|+5|-9223372036854775808", "Int64", "1||||5|-9223372036854775808"),
        ("1|18446744073709551615", "UInt64", "1|18446744073709551615"),
        ("-1|18446744073709551615", "Decimal128(38, 0)", "-1|18446744073709551615"),
        ("1|2.5|-0.0|NaN|-Infinity|1e300|5e-324", "Float64", "1.0|2.5|-0.0|NaN|-inf|1e+300|5e-324"),
        ("0.30000000000000004|0.10000000000000001", "Float64", "0.30000000000000004|0.1"),
        ("9007199254740993|0.5", "Decimal128(38, 1)", "9007199254740993.0|0.5"),
        ("0.12345678901234567890", "Decimal128(38, 20)", "0.12345678901234567890"),
        ("1,234,567|12", "Int64", "1234567|12"),
        ("2024-02-29|2024/1/5|3 Feb 2024|March 4, 1969", "Date32", "2024-02-29|2024-01-05|2024-02-03|1969-03-04"),
        ("01/02/2024|31/01/2024", "Date32", "2024-02-01|2024-01-31"),
        ("1/2/2024 1:05 PM|1/31/2024", "Timestamp(µs)", "2024-01-02T13:05:00|2024-01-31T00:00:00"),
        ("9999-12-31 23:59:59.999999", "Timestamp(µs)", "9999-12-31T23:59:59.999999"),
        ("1969-12-31T23:59:59.123456789", "Timestamp(ns)", "1969-12-31T23:59:59.123456789"),
        ("2024-01-01T01:00:00+05:30", "Timestamp(µs, \"UTC\")", "2023-12-31T19:30:00Z"),
        ("09:30|23:59:59.5|12:00 AM", "Time64(µs)", "09:30:00|23:59:59.500|00:00:00"),
        ("NA|US|NULL", "Utf8", "NA|US|NULL"),
    ] {
        let table = column(values, b',', ReadOptions::default()).unwrap();
        assert_column(&table, data_type, expected);
        assert_eq!(table.notes, [""; 0]);
    }
}

#[test]
fn what_is_doubtful_stays_text_with_the_cause() {
    for (values, delimiter, cause) in [
        ("12|007", b',', "line 3 holds \"007\", whose leading zero"),
        ("+4930123456", b',', "leading zero or plus"),
        ("123456789012345678901234567890123456789012", b',', "more digits"),
        ("1e999", b',', "more digits"),
        ("1|2|oops", b',', "line 4 holds \"oops\""),
        ("$5|$6", b',', "no plain number"),
        ("01/02/2024|03/04/2024", b',', "--date-order"),
        ("13/01/2024|01/13/2024", b',', "not of one kind"),
        ("31/01/24", b',', "two digits"),
        ("2024-02-28|2024-02-30", b',', "2024-02-30"),
        ("2024-01-01T00:00:00Z|2024-01-01T00:00:00", b',', "not of one kind"),
        ("2024-01-01T00:00:00.123456789Z", b',', "finer than microseconds"),
        ("1,2|3,4", b',', "--decimal"),
        ("1.234|5", b';', "--decimal"),
        ("1,234|5", b'\t', "--decimal"),
    ] {
        let table = column(values, delimiter, ReadOptions::default()).unwrap();
        assert_column(&table, "Utf8", values);
        table.assert_note(cause);
    }
}

#[test]
fn other_columns_or_options_settle_a_doubt() {
    let table = load("a;b\n1.234;0,5\n");
    assert_eq!(table.csv(), "a,b\n1234,0.5\n");
    table.assert_note("thousands separators");
    assert_eq!(load("a;b\n1.234;0.5\n").csv(), "a,b\n1.234,0.5\n");
    let options = ReadOptions { decimal: Some(DecimalMark::Comma), ..Default::default() };
    assert_column(&column("1,234", b',', options).unwrap(), "Float64", "1.234");
    let options = ReadOptions { date_order: Some(DateOrder::MonthFirst), ..Default::default() };
    assert_column(&column("1/2/24", b',', options).unwrap(), "Date32", "2024-01-02");
}

#[test]
fn late_values_widen_their_columns_in_one_more_pass() {
    let rows = "1,1,,01/02/2024\n".repeat(270_000);
    let table = load(format!("a,b,c,d\n{rows}1.5,1,7,01/02/2024\n{}1,x,,01/31/2024\n", &rows[..16 * 70_000]));
    assert_eq!(table.types(), ["Float64", "Utf8", "Int64", "Date32"]);
    assert_eq!((table.passes, table.batch.num_rows()), (2, 340_002));
    let csv = table.csv();
    assert!(csv.starts_with("a,b,c,d\n1.0,1,,2024-01-02\n") && csv.ends_with("1.0,x,,2024-01-31\n"));
    table.assert_note("line 340003 holds \"x\"");
}

#[test]
fn widening_rechecks_the_values_before() {
    let table = load(format!("a\n{}9007199254740993\n0.5\n", "1\n".repeat(300)));
    assert!(table.csv().ends_with("1.0\n9007199254740993.0\n0.5\n"));
}

#[test]
fn a_given_type_is_used_or_the_value_is_refused() {
    let forced = |name: &str, values: &str| {
        let types = vec![("v".into(), parse_type(name).unwrap())];
        column(values, b',', ReadOptions { types, ..Default::default() })
    };
    assert_column(&forced("int16", "007|12.0").unwrap(), "Int16", "7|12");
    assert_column(&forced("text", "1|NA").unwrap(), "Utf8", "1|NA");
    assert_column(&forced("bool", "1|0").unwrap(), "Boolean", "true|false");
    assert_column(&forced("float32", "0.1234567890123").unwrap(), "Float32", "0.12345679");
    assert_column(&forced("decimal(5,2)", "1.5|-0.05").unwrap(), "Decimal128(5, 2)", "1.50|-0.05");
    let error = forced("uint8", "1|300").unwrap_err();
    assert_eq!(error.to_string(), "t.csv: column \"v\": line 3: \"300\" does not fit UInt8");
    assert!(forced("decimal(5,2)", "1.555").is_err());
    assert!(forced("date", "01/02/2024").unwrap_err().message().contains("--date-order"));
}
