//! Tests of the public interface.

mod binding;
mod pruning;

use arrow_array::RecordBatch;
use vortical_expr::Expr;

fn rows(filter: &Expr, batch: &RecordBatch) -> Vec<usize> {
    filter.bind(&batch.schema()).unwrap().evaluate(batch).unwrap().set_indices().collect()
}

fn sample() -> RecordBatch {
    let bytes = std::io::Cursor::new(include_bytes!("../duckdb/table.arrow"));
    arrow_ipc::reader::FileReader::try_new(bytes, None).unwrap().next().unwrap().unwrap()
}

#[test]
fn filters_select_the_rows_that_duckdb_does() {
    let table = sample();
    for line in include_str!("../duckdb/answers.txt").lines() {
        let (sql, expected) = line.split_once(" =>").unwrap();
        let expected: Vec<usize> = expected.split_whitespace().map(|row| row.parse().unwrap()).collect();
        let filter = Expr::parse(sql).and_then(|filter| filter.bind(&table.schema()).map(|_| filter));
        assert_eq!(rows(&filter.unwrap_or_else(|error| panic!("{sql}: {error}")), &table), expected, "{sql}");
    }
}
