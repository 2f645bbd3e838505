//! Pushed filters against DataFusion's own answers, and what they save.

use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::datatypes::Int8Type;

use crate::Sql;

async fn awkward_values() -> Sql {
    let floats = [Some(0.0), Some(-0.0), Some(f64::NAN), Some(-f64::NAN), Some(f64::INFINITY), Some(0.1), None];
    let words = [Some("a_b"), Some("a\\b"), Some("aXb"), Some(""), None, Some("é\n"), Some("50%")];
    let small: ArrayRef =
        Arc::new(UInt8Array::from(vec![Some(0), Some(255), None, Some(5), Some(5), Some(60), Some(61)]));
    let prices =
        Decimal128Array::from_iter_values([0, 110, -701, 500, 5, 6000, 1]).with_precision_and_scale(9, 2).unwrap();
    let columns: [(_, ArrayRef); 9] = [
        ("id", Arc::new(Int32Array::from_iter_values(0..7))),
        ("d", Arc::new(Float64Array::from_iter(floats))),
        ("e", Arc::new(Float64Array::from_iter(floats.into_iter().rev()))),
        ("f", Arc::new(Float32Array::from_iter(floats.map(|value| value.map(|value| value as f32))))),
        ("s", Arc::new(StringArray::from_iter(words))),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter(words))),
        ("price", Arc::new(prices)),
        ("p", Arc::new(StructArray::try_from(vec![("x", small.clone())]).unwrap())),
        ("u", small),
    ];
    let sql = Sql::new().await;
    sql.session.register_batch("memory", RecordBatch::try_from_iter(columns).unwrap()).unwrap();
    sql.run("COPY memory TO '$DIR/t.vortex'; CREATE EXTERNAL TABLE t STORED AS vortex LOCATION '$DIR/t.vortex'").await;
    sql
}

#[tokio::test]
async fn filters_give_datafusions_answers() {
    let sql = awkward_values().await;
    let pushed = "d = 0; d < 0; d >= -0.0; d <> 0; d > 1e308; d < -1e308; NOT d <= 0.1; d = e; d < e; f > 0; u < 300; \
        u IN (5, 60, 61, 255); u NOT IN (0, 1, 2, 5); u = id; u IS NULL OR d > 0; price BETWEEN 0.05 AND 5; s > 'a'; \
        s LIKE 'a\\_b'; s LIKE 'a_b'; s NOT LIKE '%b'; s LIKE '__'; s LIKE '%\\%'; kind = 'aXb'; p.x > 5; p.x IS NULL";
    let others = "d = 'NaN'::DOUBLE; d IN (0, 1, 2, 3, 4); f = 0.1; u > 60.5; u NOT IN (0, 1, 2, NULL); u + 1 = 6; \
        s ILIKE 'A%'; upper(s) = 'AXB' OR id = 0; (id = 1 AND length(s) = 3) OR id = 5; CAST(u AS VARCHAR) = '5'";
    for condition in pushed.split(';').chain(others.split(';')) {
        let found = sql.run(&format!("SELECT id FROM t WHERE {condition}")).await;
        assert_eq!(found.rows, sql.rows(&format!("SELECT id FROM memory WHERE {condition}")).await, "{condition}");
        assert!(!pushed.contains(condition) || !found.has("FilterExec"), "{condition} was not pushed");
    }
    assert!(sql.run("SELECT id FROM t WHERE u + 1 = 6").await.has("FilterExec"));
}

#[tokio::test]
async fn aggregates_come_from_statistics_unless_these_could_be_wrong() {
    let sql = awkward_values().await;
    for (aggregates, scans) in [("count(*), count(u), min(u), max(price), max(s)", false), ("min(d), max(f)", true)] {
        let found = sql.run(&format!("SELECT {aggregates} FROM t")).await;
        assert_eq!(found.rows, sql.rows(&format!("SELECT {aggregates} FROM memory")).await);
        assert_eq!(found.has("DataSourceExec"), scans, "{aggregates}");
    }
    assert_eq!(sql.rows("SELECT count(*), max(id) FROM t WHERE u = 5").await, ["2|4"]);
    let long = "COPY (SELECT repeat('x', 500) || value AS s FROM range(3)) TO '$DIR/long.vortex'";
    assert_eq!(sql.rows(&format!("{long}; SELECT max(s) FROM '$DIR/long.vortex'")).await, ["x".repeat(500) + "2"]);
}

async fn ascending() -> Sql {
    let sql = Sql::new().await;
    sql.run("COPY (SELECT value AS n, value * 7919 % 200003 AS scattered FROM range(200000)) TO '$DIR/t.vortex'").await;
    sql.run("CREATE EXTERNAL TABLE t STORED AS vortex LOCATION '$DIR/t.vortex'").await;
    sql
}

#[tokio::test]
async fn zones_limits_and_top_k_stop_the_reading() {
    let sql = ascending().await;
    let explained = sql.rows("EXPLAIN ANALYZE SELECT scattered FROM t WHERE n < 10").await.join("");
    assert!(explained.contains("zones_pruned=24") && explained.contains("bytes_read="), "{explained}");
    let everything = sql.run("SELECT sum(scattered) FROM t").await.scanned("bytes_read");
    assert!(sql.run("SELECT scattered FROM t LIMIT 3").await.scanned("bytes_read") < everything / 4);
    assert_eq!(sql.rows("SELECT n FROM t WHERE n > 150000 LIMIT 2").await, ["150001", "150002"]);
    let first = sql.run("SELECT n, scattered FROM t ORDER BY n LIMIT 2").await;
    assert_eq!(first.rows, ["0|0", "1|7919"]);
    assert!(first.scanned("output_rows") < 100_000);
}

#[tokio::test]
async fn a_join_filters_the_scan_of_its_larger_side() {
    let sql = ascending().await;
    // The short list arrives as IN, and the long one as a lookup in the join's hash table.
    for (step, keys) in [(20_000, 10), (100, 2000)] {
        sql.run(&format!("CREATE OR REPLACE TABLE keys AS SELECT value AS key FROM range(0, 200000, {step})")).await;
        let joined = sql.run("SELECT count(scattered) FROM keys JOIN t ON key = n").await;
        assert_eq!(joined.rows, [keys.to_string()]);
        assert_eq!(joined.scanned("output_rows"), keys);
    }
    assert_eq!(sql.rows("SELECT count(*) FROM keys JOIN (SELECT n FROM t LIMIT 5000) ON key = n").await, ["50"]);
}

#[tokio::test]
async fn joins_on_repeated_negative_and_null_keys_keep_their_rows() {
    let sql = Sql::new().await;
    sql.run("CREATE TABLE memory AS SELECT nullif(value * 31 % 1000 - 500, 7)::SMALLINT AS n FROM range(70000)").await;
    sql.run("CREATE TABLE keys AS SELECT nullif(value, 0)::SMALLINT AS key FROM range(-450, 450, 5)").await;
    sql.run("COPY memory TO '$DIR/t.vortex'; SET datafusion.optimizer.hash_join_inlist_pushdown_max_size = 0").await;
    sql.run("SET datafusion.optimizer.hash_join_single_partition_threshold_rows = 0").await;
    for (partitions, equals) in [(1, "="), (3, "="), (1, "IS NOT DISTINCT FROM"), (3, "IS NOT DISTINCT FROM")] {
        sql.run(&format!("SET datafusion.execution.target_partitions = {partitions}")).await;
        let query = |table| format!("SELECT count(*), sum(n * n::BIGINT) FROM keys JOIN {table} ON (key {equals} n)");
        let found = sql.run(&query("'$DIR/t.vortex'")).await;
        assert_eq!(found.rows, sql.rows(&query("memory")).await);
        assert!(found.scanned("output_rows") < 14_000);
    }
}

#[tokio::test]
async fn one_file_is_shared_among_partitions() {
    let sql = ascending().await;
    sql.run("SET datafusion.execution.target_partitions = 7; SET datafusion.optimizer.repartition_file_min_size = 1")
        .await;
    let sums = sql.run("SELECT count(scattered + n), sum(n) FROM t").await;
    assert!(sums.has("7 groups"));
    assert_eq!(sums.rows, ["200000|19999900000"]);
}
