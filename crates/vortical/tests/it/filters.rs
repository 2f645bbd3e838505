//! Pushdown never changes an answer: random filters against plain Arrow evaluation.

use std::path::Path;
use std::sync::Arc;

use arrow_arith::boolean::{and_kleene, is_null, not, or_kleene};
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::*;
use arrow_ord::cmp;
use arrow_schema::{DataType, Field};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use rand::prelude::*;
use vortical::array::value_type;
use vortical::expr::{Column, Operator};
use vortical::{Edition, Expr, File, Literal, Scan, TextForm, WriteOptions, col};

use crate::exact::{assert_same, write};

pub fn collect(scan: Scan) -> RecordBatch {
    let batches = scan.batches().unwrap();
    concat_batches(&batches.schema(), &batches.collect::<Result<Vec<_>, _>>().unwrap()).unwrap()
}

/// Something a filter can name, with its values as the oracle compares them.
struct Operand {
    column: Column,
    values: ArrayRef,
    normalised: ArrayRef,
}

fn operands(column: Column, values: &ArrayRef, found: &mut Vec<Operand>) {
    let plain = arrow_cast::cast(values, value_type(values.data_type())).unwrap();
    if let Some(parent) = plain.as_struct_opt() {
        for (field, child) in parent.fields().iter().zip(parent.columns()) {
            let child = arrow_select::nullif::nullif(child, &is_null(parent).unwrap()).unwrap();
            operands(column.clone().field(field.name()), &child, found);
        }
    }
    // Arrow orders floats by their bits, SQL by value with one NaN on top.
    let normalised = if plain.data_type().is_floating() {
        let floats = arrow_cast::cast(&plain, &DataType::Float64).unwrap();
        Arc::new(
            floats
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }),
        )
    } else {
        plain.clone()
    };
    found.push(Operand { column, values: plain, normalised });
}

type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, arrow_schema::ArrowError>;

const OPERATORS: [(Operator, Kernel); 6] = [
    (Operator::Eq, cmp::eq),
    (Operator::NotEq, cmp::neq),
    (Operator::Lt, cmp::lt),
    (Operator::LtEq, cmp::lt_eq),
    (Operator::Gt, cmp::gt),
    (Operator::GtEq, cmp::gt_eq),
];

/// A filter and its three-valued answer.
fn random_filter(random: &mut StdRng, operands: &[Operand], depth: usize) -> (Expr, BooleanArray) {
    if depth > 0 && random.random_bool(0.6) {
        let ((a, left), (b, right)) =
            (random_filter(random, operands, depth - 1), random_filter(random, operands, depth - 1));
        return match random.random_range(0..4) {
            0 => (!a, not(&left).unwrap()),
            1 => (a.or(b), or_kleene(&left, &right).unwrap()),
            _ => (a.and(b), and_kleene(&left, &right).unwrap()),
        };
    }
    let Operand { column, values, normalised } = operands.choose(random).unwrap();
    let (column, kind) = (column.clone(), values.data_type());
    if Literal::from_array(values, 0).is_err() || *kind == DataType::Null || random.random_bool(0.1) {
        return (column.is_null(), is_null(values).unwrap());
    }
    let (operator, kernel) = *OPERATORS.choose(random).unwrap();
    let rows: Vec<_> = (0..random.random_range(1..12)).map(|_| random.random_range(0..values.len())).collect();
    let literal = |row| Literal::from_array(values, row).unwrap();
    let compare = |kernel: Kernel, row| kernel(normalised, &Scalar::new(normalised.slice(row, 1))).unwrap();
    match random.random_range(0..8) {
        0 => {
            let answers = rows.iter().map(|&row| compare(cmp::eq, row));
            (
                column.is_in(rows.iter().map(|&row| literal(row))),
                answers.reduce(|a, b| or_kleene(&a, &b).unwrap()).unwrap(),
            )
        }
        1 => {
            let other = operands.iter().filter(|other| other.values.data_type() == kind).choose(random).unwrap();
            (column.compare(operator, other.column.clone()), kernel(normalised, &other.normalised).unwrap())
        }
        2 | 3 if kind.is_string() => {
            let text = arrow_cast::cast(values, &DataType::Utf8).unwrap();
            let text = text.as_string::<i32>();
            let part: String =
                text.value(rows[0]).chars().filter(|c| !"%_\\".contains(*c)).take(random.random_range(0..6)).collect();
            let (before, after) = (["", "%", "_"].choose(random).unwrap(), ["", "%", "_%"].choose(random).unwrap());
            let pattern = format!("{before}{part}{after}");
            (column.like(&pattern), arrow_string::like::like(text, &StringArray::new_scalar(&pattern)).unwrap())
        }
        _ => (column.compare(operator, literal(rows[0])), compare(kernel, rows[0])),
    }
}

fn check_filters(file: &File, table: &RecordBatch, random: &mut StdRng, filters: usize) {
    let mut found = Vec::new();
    for (field, values) in table.schema().fields().iter().zip(table.columns()) {
        operands(col(field.name()), values, &mut found);
    }
    for _ in 0..if table.num_rows() == 0 || found.is_empty() { 0 } else { filters } {
        let (filter, answer) = random_filter(random, &found, 2);
        let columns: Vec<_> = (0..table.num_columns()).choose_multiple(random, 2);
        let scan = file.scan().filter(filter.clone()).batch_size(*[100_000, 3000].choose(random).unwrap());
        let scan = scan.columns(columns.iter().map(|&index| table.schema_ref().field(index).name()));
        let (actual, expected) =
            (collect(scan), filter_record_batch(&table.project(&columns).unwrap(), &answer).unwrap());
        assert_eq!(actual.num_rows(), expected.num_rows(), "{}: {filter:?}", file.name());
        assert_eq!(actual.columns(), expected.columns(), "{}: {filter:?}", file.name());
    }
}

/// Columns shaped to draw each encoding, with and without nulls, over several zones and chunks.
pub fn shaped_table(random: &mut StdRng, rows: usize) -> RecordBatch {
    let mut numbers = |value: &mut dyn FnMut(&mut StdRng, i64) -> i64| -> Int64Array {
        let nulls = *[0.0, 0.0, 0.02, 0.97].choose(random).unwrap();
        (0..rows as i64).map(|row| Some(value(random, row)).filter(|_| !random.random_bool(nulls))).collect()
    };
    let cast = |array: &dyn Array, kind| arrow_cast::cast(array, &kind).unwrap();
    let text = |array: Int64Array, spell: fn(i64) -> String| {
        Arc::new(StringArray::from_iter(array.iter().map(|n| n.map(spell))))
    };
    let odd = [f64::NAN, -f64::NAN, -0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 1e300];
    let prices = numbers(&mut |random, row| row / 100 + random.random_range(-300..900));
    let prices =
        prices.unary::<_, Float64Type>(|n| if n % 97 == 0 { odd[n.rem_euclid(7) as usize] } else { n as f64 / 100.0 });
    let inner = Arc::new(numbers(&mut |_, row| row / 700));
    let inner_field = Field::new("inner", DataType::Int64, true);
    let nested = StructArray::new(vec![inner_field].into(), vec![inner], numbers(&mut |_, _| 0).nulls().cloned());
    let columns: [(&str, ArrayRef); 16] = [
        ("row", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("runs", Arc::new(numbers(&mut |_, row| row / 9 * 5 - 4000))),
        (
            "outliers",
            Arc::new(numbers(&mut |random, _| {
                1000 + (random.random::<i64>() >> if random.random_bool(0.01) { 20 } else { 56 })
            })),
        ),
        (
            "mostly",
            cast(
                &numbers(&mut |random, _| if random.random_bool(0.97) { 7 } else { random.random_range(0..250) }),
                DataType::UInt8,
            ),
        ),
        ("few", Arc::new(numbers(&mut |random, _| random.random_range(-20..20) * 1_000_003))),
        (
            "high",
            Arc::new(
                numbers(&mut |random, _| random.random_range(-500..0))
                    .unary::<_, types::UInt64Type>(i64::cast_unsigned),
            ),
        ),
        ("narrow", cast(&prices, DataType::Float32)),
        ("price", Arc::new(prices)),
        ("real", Arc::new(numbers(&mut |random, _| random.random()).unary::<_, Float64Type>(|n| n as f64 / 3e17))),
        ("money", cast(&numbers(&mut |random, _| random.random_range(-9000..9000)), DataType::Decimal128(15, 2))),
        (
            "time",
            Arc::new(
                numbers(&mut |random, row| (row - 9000 + random.random_range(0..99)) * 3_600_000)
                    .reinterpret_cast::<types::TimestampMillisecondType>(),
            ),
        ),
        (
            "flag",
            cast(&numbers(&mut |random, row| (row / 5000 % 2) & i64::from(random.random_bool(0.9))), DataType::Boolean),
        ),
        ("city", text(numbers(&mut |random, _| random.random_range(0..40)), |n| format!("Città {n} 🦀"))),
        ("sorted", text(numbers(&mut |_, row| row / 3000), |n| format!("k{n:03}"))),
        (
            "note",
            text(numbers(&mut |random, _| random.random_range(0..1 << 20)), |n| {
                format!("order {n} of item {}", n % 91)
            }),
        ),
        ("nested", Arc::new(nested)),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn random_filters_on_our_files_agree_with_arrow() {
    let presets =
        [WriteOptions::new(), WriteOptions::new().compact(true), WriteOptions::new().edition(Edition::Core2025_10_0)];
    for (seed, (options, rows)) in presets.iter().cycle().zip([70_000, 20_000, 20_000, 3_000, 40]).enumerate() {
        let random = &mut StdRng::seed_from_u64(seed as u64);
        let table = shaped_table(random, rows);
        let file = File::from_bytes(write(options, std::slice::from_ref(&table))).unwrap();
        vortical_simd::for_each_level(|| check_filters(&file, &table, random, 20 + 200_000 / (rows + 1000)));
    }
}

/// Set `VORTICAL_CORPUS` to try a larger folder than the sample.
#[test]
fn random_filters_and_takes_on_other_writers_files_agree_with_arrow() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/corpus");
    let folder = std::env::var_os("VORTICAL_CORPUS").map_or(sample, Into::into);
    let paths: Vec<_> = glob::glob(&format!("{}/**/*.vortex", folder.display())).unwrap().map(Result::unwrap).collect();
    assert!(paths.len() > 20);
    let random = &mut StdRng::seed_from_u64(1);
    for path in paths.iter().filter(|path| !path.to_string_lossy().contains("unstable")) {
        let file = File::open(path).unwrap();
        let table = collect(file.scan());
        check_filters(&file, &table, random, 12);
        for count in [1, 30, 3000].into_iter().filter(|_| table.num_rows() > 0 && table.num_columns() > 0) {
            let rows: UInt64Array = (0..count).map(|_| random.random_range(0..file.row_count())).collect();
            let taken = File::open(path).unwrap().scan().take(rows.values()).unwrap();
            assert_eq!(taken, arrow_select::take::take_record_batch(&table, &rows).unwrap(), "{}", path.display());
        }
        for form in [TextForm::Plain, TextForm::Dictionary] {
            let read = collect(file.scan().text(form));
            for (read, views) in
                read.columns().iter().zip(table.columns()).filter(|(_, views)| !views.data_type().is_nested())
            {
                // Arrow's cast from a dictionary straight to views drops null values.
                let read = &arrow_cast::cast(read, value_type(read.data_type())).unwrap();
                assert_eq!(&arrow_cast::cast(read, views.data_type()).unwrap(), views, "{}", path.display());
            }
        }
    }
}

fn rows_where(file: &File, filter: &str) -> Vec<i64> {
    let rows = collect(file.scan().columns(["row"]).filter(Expr::parse(filter).unwrap()));
    rows.column(0).as_primitive::<types::Int64Type>().values().to_vec()
}

fn small_file() -> (File, RecordBatch) {
    let columns: [(&str, ArrayRef); 5] = [
        ("row", Arc::new(Int64Array::from_iter_values(0..4))),
        ("byte", Arc::new(UInt8Array::from(vec![Some(44), Some(60), None, Some(255)]))),
        ("money", Arc::new(Decimal128Array::from(vec![150, 151, -1, 0]).with_precision_and_scale(9, 2).unwrap())),
        ("time", Arc::new(TimestampSecondArray::from(vec![-1, 0, 1, 86_400]).with_timezone("+02:00"))),
        ("real", Arc::new(Float32Array::from(vec![f32::NAN, -0.0, 0.1, -f32::NAN]))),
    ];
    let table = RecordBatch::try_from_iter(columns).unwrap();
    (File::from_bytes(write(&WriteOptions::new(), std::slice::from_ref(&table))).unwrap(), table)
}

#[test]
fn literals_of_other_types_compare_by_value() {
    let (file, _) = small_file();
    for (filter, rows) in [
        ("byte = 300", &[][..]),
        ("byte < 300", &[0, 1, 3]),
        ("byte > -1", &[0, 1, 3]),
        ("byte >= 60.5", &[3]),
        ("byte <> 60.5", &[0, 1, 3]),
        ("money > 1.505", &[1]),
        ("money = 1.5", &[0]),
        ("time > '1970-01-01 00:00:00.5+00:00'", &[2, 3]),
        ("real = 0.1", &[2]),
        ("real = 0", &[1]),
        ("real > 1e30", &[0, 3]),
    ] {
        assert_eq!(rows_where(&file, filter), rows, "{filter}");
    }
}

#[test]
fn lists_with_nulls_follow_three_valued_logic() {
    let (file, _) = small_file();
    assert_eq!(rows_where(&file, "byte NOT IN (44, 60)"), [3]);
    assert_eq!(rows_where(&file, "byte IN (44, NULL)"), [0]);
    assert_eq!(rows_where(&file, "byte NOT IN (44, NULL)"), [0; 0]);
    assert_eq!(rows_where(&file, "NOT (byte > 50 AND row > 2)"), [0, 1, 2]);
}

#[test]
fn a_condition_that_cannot_be_pushed_down_runs_on_decoded_rows() {
    let (file, table) = small_file();
    let odd = Expr::computed([col("row")], |columns| {
        Ok(columns[0].as_primitive::<types::Int64Type>().values().iter().map(|row| row % 2 == 1).collect())
    });
    assert_same(&collect(file.scan().filter(odd).filter(col("byte").lt(100))), &table.slice(1, 1));
}
