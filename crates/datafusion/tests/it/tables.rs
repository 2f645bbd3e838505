//! Writing, directories, differing schemas and files that change.

use crate::Sql;
use crate::store::WatchedStore;

#[tokio::test]
async fn insert_adds_files_to_a_table() {
    let sql = Sql::new().await;
    sql.run("CREATE EXTERNAL TABLE t (id INT NOT NULL, name VARCHAR) STORED AS vortex LOCATION '$DIR/new/t/'").await;
    assert_eq!(sql.rows("INSERT INTO t VALUES (1, 'a'), (2, NULL)").await, ["2"]);
    assert_eq!(
        sql.rows("INSERT INTO t SELECT id + 2, name FROM t; SELECT * FROM t ORDER BY id").await,
        ["1|a", "2|", "3|a", "4|"]
    );
    assert!(sql.error("INSERT OVERWRITE t VALUES (1, 'a')").await.contains("not supported"));
}

#[tokio::test]
async fn a_partitioned_write_reads_back_whole_and_its_keys_prune() {
    let sql = Sql::new().await;
    let rows = "SELECT value AS n, 'c' || (value % 3) AS city FROM range(9)";
    sql.run(&format!("COPY ({rows}) TO '$DIR/t/' STORED AS vortex PARTITIONED BY (city)")).await;
    sql.run("CREATE EXTERNAL TABLE t STORED AS vortex LOCATION '$DIR/t/'").await;
    assert_eq!(sql.rows("SELECT * FROM t ORDER BY n").await, sql.rows(rows).await);
    let one = sql.run("SELECT n FROM t WHERE city = 'c1' AND n > 1").await;
    assert_eq!((one.scanned("files_opened"), one.rows), (1, vec!["4".into(), "7".into()]));
    assert_eq!(sql.rows("SELECT n FROM t WHERE city = 'c1' OR n = 0 ORDER BY n").await, ["0", "1", "4", "7"]);
}

#[tokio::test]
async fn files_with_different_schemas_match_by_name() {
    let sql = Sql::new().await;
    sql.run("COPY (SELECT 1::INT AS id, 0.5::FLOAT AS x, 'a' AS name, {a: 1} AS p) TO '$DIR/a.vortex'").await;
    sql.run("COPY (SELECT {b: 3, a: 2} AS p, 0.25::DOUBLE AS x, 5000000000 AS id) TO '$DIR/b.vortex'").await;
    for pushdown in [true, false] {
        sql.run(&format!("SET vortex.projection_pushdown = {pushdown}")).await;
        assert_eq!(
            sql.rows("SELECT id, x, name, p.b FROM '$DIR/' ORDER BY id").await,
            ["1|0.5|a|", "5000000000|0.25||3"]
        );
        for (condition, id) in
            [("name IS NULL", "5000000000"), ("id < 6000000000 AND x > 0.3", "1"), ("p.b IS NULL", "1")]
        {
            assert_eq!(sql.rows(&format!("SELECT id FROM '$DIR/' WHERE {condition}")).await, [id], "{condition}");
        }
    }
    sql.run("CREATE EXTERNAL TABLE narrow (id INT) STORED AS vortex LOCATION '$DIR/'").await;
    assert!(sql.error("SELECT * FROM narrow").await.contains("5000000000"));
    sql.run("COPY (SELECT 'one' AS id) TO '$DIR/c.vortex'").await;
    assert!(sql.error("SELECT * FROM '$DIR/'").await.contains(r#"c.vortex: column "id""#));
}

#[tokio::test]
async fn a_replaced_file_is_read_anew() {
    let sql = Sql::new().await;
    WatchedStore::register(&sql);
    for (directory, table) in [("$DIR", "$DIR/t.vortex"), ("$DIR", "$DIR/"), ("watched://", "watched:///t.vortex")] {
        sql.run(&format!("COPY (SELECT 1 AS n) TO '{directory}/t.vortex'")).await;
        sql.run(&format!("CREATE OR REPLACE EXTERNAL TABLE t STORED AS vortex LOCATION '{table}'")).await;
        assert_eq!(sql.rows("SELECT * FROM t").await, ["1"]);
        sql.run(&format!("COPY (SELECT 2 AS n) TO '{directory}/t.vortex'")).await;
        assert_eq!(sql.rows("SELECT * FROM t WHERE n > 1 UNION ALL SELECT max(n) FROM t").await, ["2", "2"]);
    }
}

#[tokio::test]
async fn a_failed_copy_leaves_the_old_file_and_an_empty_one_keeps_its_columns() {
    let sql = Sql::new().await;
    sql.run("COPY (SELECT value AS n FROM range(5) WHERE value > 9) TO '$DIR/t.vortex'").await;
    assert!(
        sql.error("COPY (SELECT 1 / (value - 20000) AS n FROM range(30000)) TO '$DIR/t.vortex'").await.contains("zero")
    );
    assert_eq!(sql.rows("SELECT count(n) FROM '$DIR/t.vortex'").await, ["0"]);
    assert_eq!(sql.directory.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_file_of_another_format_is_named() {
    let sql = Sql::new().await;
    let error = sql.error("COPY (SELECT 1) TO '$DIR/t.vortex' STORED AS parquet; SELECT * FROM '$DIR/t.vortex'").await;
    assert!(error.contains("t.vortex") && error.contains("Parquet"), "{error}");
}

/// Not a Tokio test, since the server has a runtime of its own to shut down.
#[test]
fn a_table_on_s3_is_written_listed_and_filtered() {
    let server = vortical_test_s3::Server::start().unwrap();
    let store = vortical::io::remote::Remote::parse("s3://data", &server.options()).unwrap().store().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let sql = Sql::new().await;
        sql.session.register_object_store(&"s3://data".parse().unwrap(), store);
        let rows = "SELECT value AS n, random() AS x, 'd' || (value / 20000) AS day FROM range(40000)";
        sql.run(&format!("COPY ({rows}) TO 's3://data/t/' STORED AS vortex PARTITIONED BY (day)")).await;
        sql.run("CREATE EXTERNAL TABLE t STORED AS vortex LOCATION 's3://data/t/'").await;
        sql.run("INSERT INTO t VALUES (-1, 0.5, 'd2')").await;
        let found = sql.run("SELECT day, count(x) FROM t WHERE n < 20005 GROUP BY day ORDER BY day").await;
        assert_eq!(found.rows, ["d0|20000", "d1|5", "d2|1"]);
        assert!(found.scanned("requests") > 0);
    });
}
