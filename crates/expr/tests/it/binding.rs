//! What DuckDB's answers do not cover: types it lacks, the builder, bare words and errors.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, i256};
use half::f16;
use vortical_expr::{ColumnPath, Expr, Leaf, Literal, Predicate, col};

use crate::{rows, sample};

fn table(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("x", Arc::new(array) as ArrayRef)]).unwrap()
}

#[track_caller]
fn check(table: &RecordBatch, sql: &str, expected: &[usize]) {
    assert_eq!(rows(&Expr::parse(sql).unwrap(), table), expected, "{sql}");
}

fn error(filter: vortical_error::Result<Expr>) -> String {
    filter.and_then(|filter| filter.bind(&sample().schema())).unwrap_err().to_string()
}

#[test]
fn decimals_compare_exactly_to_76_digits() {
    let nines = "9".repeat(76);
    let largest = i256::from_string(&nines).unwrap();
    let values = Decimal256Array::from(vec![largest, largest - i256::ONE, -largest]);
    let wide = table(values.with_precision_and_scale(76, 6).unwrap());
    check(&wide, &format!("x = {nines}e-6"), &[0]);
    check(&wide, &format!("x < {}.9999985", &nines[..70]), &[1, 2]);
    check(&wide, "x BETWEEN -1e70 AND 1e2000000000", &[0, 1, 2]);
    check(&wide, "x < 1e-2000000000", &[2]);
    let hundreds = table(Decimal32Array::from(vec![1, 2]).with_precision_and_scale(3, -2).unwrap());
    check(&hundreds, "x > 150", &[1]);
}

#[test]
fn literals_finer_than_the_column_are_not_rounded() {
    let seconds = table(TimestampSecondArray::from(vec![-1, 0, 1]).with_timezone("+05:00"));
    check(&seconds, "x = '1970-01-01 00:00:00.3'", &[]);
    check(&seconds, "x < '1969-12-31 23:59:59.5'", &[0]);
    check(&seconds, "x >= '1970-01-01 05:00:00+05'", &[1, 2]);
    check(&table(TimestampNanosecondArray::from(vec![i64::MAX])), "x < '9999-12-31'", &[0]);
    check(&sample(), "day = '2024-01-31 10:00'", &[]);
    check(&sample(), "i = '5.4'", &[]);
}

#[test]
fn durations_halves_dictionaries_runs_and_nulls_compare() {
    let durations = table(DurationMillisecondArray::from(vec![5_400_000, -5000, 86_400_001]));
    for spelling in ["'90 minutes'", "'1h 30m'", "'1.5 hours'", "'01:30:00'", "INTERVAL 90 MINUTE", "INTERVAL '5400s'"]
    {
        check(&durations, &format!("x = {spelling}"), &[0]);
    }
    check(&durations, "x IN ('-00:00:05', '1 day 1ms')", &[1, 2]);
    let halves = table(Float16Array::from(vec![f16::from_f32(0.1), f16::INFINITY, f16::MAX]));
    check(&halves, "x = 0.1 OR x > 70000", &[0, 1]);
    let dictionary = table(DictionaryArray::<Int32Type>::from_iter([Some("b"), None, Some("a")]));
    check(&dictionary, "x < 'b' OR x IS NULL", &[1, 2]);
    let runs = table(RunArray::<Int32Type>::from_iter([Some("a"), Some("a"), None, Some("b")]));
    check(&runs, "x LIKE '%b' OR x IS NULL", &[2, 3]);
    check(&runs, "x = x", &[0, 1, 3]);
    check(&table(NullArray::new(1)), "x IS NULL AND (x = 1 OR x LIKE 'a') IS NOT FALSE", &[0]);
    check(&table(FixedSizeBinaryArray::try_from_iter([[1, 2], [3, 4]].iter()).unwrap()), "x = X'0304'", &[1]);
}

#[test]
fn each_value_equals_the_literal_taken_from_it() {
    let table = sample();
    for (field, column) in table.schema().fields().iter().zip(table.columns()) {
        for row in (0..column.len()).filter(|_| !field.data_type().is_nested()) {
            let filter = col(field.name()).eq(Literal::from_array(column, row).unwrap());
            assert_eq!(rows(&filter, &table).contains(&row), column.is_valid(row), "{field} {row}");
        }
    }
}

#[test]
fn the_builder_has_floats_signed_nans_and_functions() {
    let sample = sample();
    assert_eq!(rows(&col("price").eq(1.1).or(col("big").eq(2f64.powi(63))), &sample), [2, 5]);
    assert_eq!(rows(&col("i").lt(f64::NAN).and(col("p").field("x").eq(col("p.x"))), &sample), [0, 2]);
    let floats = table(Float64Array::from(vec![-f64::NAN, -0.0, f64::NAN]));
    assert_eq!(rows(&col("x").lt_eq(0), &floats), [1]);
    assert_eq!(rows(&col("x").lt_eq(0).with_signed_nans(), &floats), [0, 1]);
    let odd = Expr::computed([col("x")], |arrays| Ok(BooleanBuffer::collect_bool(arrays[0].len(), |row| row % 2 == 1)));
    assert_eq!(rows(&!odd, &floats), [0, 2]);
}

#[test]
fn tests_on_one_column_become_one() {
    let bind = |sql| Expr::parse(sql).unwrap().bind(&sample().schema()).unwrap();
    assert!(matches!(bind("i > 0 AND NOT (i = 5 OR i >= 9) AND true"), Predicate::Leaf(Leaf::Test { .. })));
    assert_eq!(bind("i > 5 AND s = 'a' AND i < 5"), Predicate::Const(false));
}

#[test]
fn bare_words_are_text_only_beside_text_columns() {
    let lenient = |sql| rows(&Expr::parse_lenient(sql).unwrap(), &sample());
    assert_eq!(lenient("s = apple"), [0]);
    assert_eq!(lenient("t IN (b, z)"), [1, 5]);
    assert_eq!(lenient("t BETWEEN b AND j"), [1, 4]);
    assert_eq!(lenient("s < t"), [1]);
    assert!(error(Expr::parse_lenient("i = apple")).starts_with(r#"no column named "apple""#));
    assert!(error(Expr::parse_lenient("prise = apple")).contains(r#"did you mean "price"?"#));
    assert!(error(Expr::parse_lenient(r#"s = "apple""#)).contains("single quotes"));
    assert!(error(Expr::parse("s = apple")).contains("single quotes"));
}

#[test]
fn errors_name_the_cause() {
    for (sql, cause) in [
        ("p.q.z = 1", r#"did you mean "p.q.y"?"#),
        ("day > 2024", r#"column "day": cannot compare Date32 with the number 2024; write a value such as '2024-"#),
        ("day = '2024-02-30'", r#"the text "2024-02-30""#),
        ("day = 2024-01-31", "dates and times go in single quotes"),
        ("s = 5", "in single quotes"),
        ("s = i", r#"with the Int32 column "i""#),
        ("p = 1", "only tested with IS NULL"),
        ("i LIKE '5'", "LIKE needs text"),
        ("lower(s) = 'a'", r#""lower(s)" is not supported"#),
        ("i = 5; DROP TABLE t", "cannot parse"),
        ("", "cannot parse"),
    ] {
        assert!(error(Expr::parse(sql)).contains(cause), "{sql}: {}", error(Expr::parse(sql)));
    }
}

#[test]
fn a_whole_name_wins_over_a_path() {
    let nested = StructArray::from(table(Int8Array::from(vec![1])));
    let columns: [(_, ArrayRef); 3] =
        [("a", Arc::new(nested.clone())), ("a.x", Arc::new(nested)), ("", Arc::new(NullArray::new(1)))];
    let schema = RecordBatch::try_from_iter(columns).unwrap().schema();
    for (name, path) in [("a.x", vec![1]), ("a.x.x", vec![1, 0]), ("", vec![2])] {
        assert_eq!(ColumnPath::resolve(name, &schema).unwrap(), ColumnPath(path));
    }
}

#[test]
fn lists_of_many_values_hold_exactly_those() {
    let values = table(Int16Array::from_iter_values(-300..300));
    for members in
        [[3, 5, 6, 9, 64, 70, 127, 255], [-300, -9, -7, -5, 0, 2, 4, 299], [-99, -80, -64, -60, -9, -7, -3, -1]]
    {
        let (inside, outside): (Vec<_>, Vec<_>) = (0..600).partition(|row| members.contains(&(*row as i32 - 300)));
        assert_eq!(rows(&col("x").is_in(members), &values), inside);
        assert_eq!(rows(&!col("x").is_in(members), &values), outside);
    }
}

#[test]
fn long_filters_work_and_deep_ones_are_refused() {
    let values: Vec<_> = (0..20_000).map(|value| (value * 61).to_string()).collect();
    check(&sample(), &format!("i IN ({})", values.join(",")), &[3]);
    check(&sample(), &format!("i = {}", values[..2000].join(" OR i = ")), &[3]);
    for count in [100, 2000, 4000, 50_000] {
        let nested = format!("{}ok{}", "(".repeat(count), ")".repeat(count));
        for sql in
            [nested, "NOT ".repeat(count), "i + ".repeat(count) + "1", "ok".to_owned() + &" IS TRUE".repeat(count)]
        {
            assert!(error(Expr::parse(&sql)).len() < 400);
        }
    }
}
