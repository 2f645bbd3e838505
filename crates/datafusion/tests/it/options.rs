//! The effect of each option, and which setting wins.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::datasource::file_format::FileFormatFactory;
use datafusion::datasource::listing::ListingTable;
use datafusion::prelude::SessionContext;
use vortical_datafusion::{VortexFormat, VortexFormatFactory, VortexTableOptions};

use crate::Sql;
use crate::store::WatchedStore;

fn options(change: impl FnOnce(&mut VortexTableOptions)) -> VortexTableOptions {
    let mut options = VortexTableOptions::default();
    change(&mut options);
    options
}

async fn options_of_new_table(sql: &Sql, clause: &str) -> VortexTableOptions {
    sql.run(&format!("CREATE OR REPLACE EXTERNAL TABLE t (a INT) STORED AS vortex LOCATION '$DIR/' {clause}")).await;
    options_of_table(sql).await
}

async fn options_of_table(sql: &Sql) -> VortexTableOptions {
    let table = sql.session.table_provider("t").await.unwrap();
    table
        .downcast_ref::<ListingTable>()
        .unwrap()
        .options()
        .format
        .downcast_ref::<VortexFormat>()
        .unwrap()
        .options()
        .clone()
}

#[test]
fn without_the_extension_the_defaults_apply() {
    let format = VortexFormatFactory::new().create(&SessionContext::new().state(), &HashMap::new()).unwrap();
    let found = format.downcast_ref::<VortexFormat>().unwrap().options();
    assert_eq!((found.predicate_pushdown, found.projection_pushdown, found.scan_concurrency), (true, false, None));
}

#[tokio::test]
async fn set_applies_to_tables_created_afterwards_and_table_options_overwrite_one_field() {
    let sql = Sql::new().await;
    options_of_new_table(&sql, "").await;
    sql.run("SET vortex.predicate_pushdown = false; SET vortex.scan_concurrency = 3").await;
    assert_eq!(options_of_table(&sql).await, VortexTableOptions::default());
    assert_eq!(sql.rows("SHOW vortex.scan_concurrency").await, ["vortex.scan_concurrency|3"]);
    let set = options(|options| (options.predicate_pushdown, options.scan_concurrency) = (false, Some(3)));
    assert_eq!(options_of_new_table(&sql, "").await, set);
    let overwritten = options_of_new_table(&sql, "OPTIONS (predicate_pushdown 'true')").await;
    assert_eq!(overwritten, options(|options| options.scan_concurrency = Some(3)));
}

#[tokio::test]
async fn the_factorys_options_replace_the_sessions_whole() {
    let given = options(|options| options.projection_pushdown = true);
    for factory in
        [VortexFormatFactory::new().with_options(given.clone()), VortexFormatFactory::new_with_options(given.clone())]
    {
        let sql = Sql::new().await;
        sql.session.state_ref().write().register_file_format(Arc::new(factory), true).unwrap();
        sql.run("SET vortex.predicate_pushdown = false").await;
        assert_eq!(options_of_new_table(&sql, "").await, given);
        let overwritten = options_of_new_table(&sql, "OPTIONS (scan_concurrency '2')").await;
        assert_eq!(
            overwritten,
            options(|options| (options.projection_pushdown, options.scan_concurrency) = (true, Some(2)))
        );
    }
}

#[tokio::test]
async fn unknown_keys_and_bad_values_are_errors() {
    let sql = Sql::new().await;
    for (setting, cause) in [
        ("pushdown 'true'", "unknown Vortex option \"pushdown\""),
        ("'aws.region' 'x'", "unknown Vortex option"),
        ("predicate_pushdown 'maybe'", "takes true or false"),
        ("scan_concurrency '0'", "above zero"),
        ("footer_initial_read_size_bytes '-1'", "a number of bytes"),
    ] {
        let error = sql
            .error(&format!("CREATE EXTERNAL TABLE t (a INT) STORED AS vortex LOCATION '$DIR/' OPTIONS ({setting})"))
            .await;
        assert!(error.contains(cause), "{error}");
    }
    assert!(sql.error("SET vortex.nothing = 1").await.contains("unknown Vortex option"));
}

#[tokio::test]
async fn without_predicate_pushdown_datafusion_filters_and_files_are_still_pruned() {
    let sql = Sql::new().await;
    sql.run(
        "COPY (SELECT * FROM range(100)) TO '$DIR/a.vortex'; COPY (SELECT * FROM range(100, 200)) TO '$DIR/b.vortex'",
    )
    .await;
    for (pushdown, statistics, scanned) in [(true, true, 3), (false, true, 100), (false, false, 100)] {
        sql.run(&format!(
            "SET vortex.predicate_pushdown = {pushdown}; SET datafusion.execution.collect_statistics = {statistics}"
        ))
        .await;
        let found = sql.run("SELECT value FROM '$DIR/' WHERE value < 3").await;
        assert_eq!(found.rows, ["0", "1", "2"]);
        assert_eq!(
            (found.has("FilterExec"), found.scanned("output_rows"), found.scanned("files_pruned")),
            (!pushdown, scanned, 1)
        );
    }
}

#[tokio::test]
async fn projection_pushdown_reads_only_the_fields_in_use() {
    let sql = Sql::new().await;
    sql.run("COPY (SELECT {small: value % 2, large: random()} AS p FROM range(50000)) TO '$DIR/t.vortex'").await;
    let query = "SELECT sum(CAST(p.small AS INT) + 1) FROM '$DIR/t.vortex'";
    let whole = sql.run(query).await;
    let field = sql.run(&format!("SET vortex.projection_pushdown = true; {query}")).await;
    assert_eq!((&whole.rows[0][..], &field.rows[0][..]), ("75000", "75000"));
    assert!(field.scanned("bytes_read") < whole.scanned("bytes_read") / 10);
}

#[tokio::test]
async fn the_first_read_has_the_size_asked_for_and_footers_are_cached() {
    let sql = Sql::new().await;
    let store = WatchedStore::register(&sql);
    for (asked, read) in [(10, 65_535), (100_000, 100_000)] {
        let table = format!("'watched:///{asked}.vortex'");
        sql.run(&format!("COPY (SELECT random() FROM range(30000)) TO {table}")).await;
        sql.run(&format!("SET vortex.footer_initial_read_size_bytes = {asked}")).await;
        for _ in 0..2 {
            assert_eq!(sql.rows(&format!("SELECT count(*) FROM {table}")).await, ["30000"]);
        }
        assert_eq!(store.take_reads().lengths, [read]);
    }
}

#[tokio::test]
async fn scan_concurrency_sets_the_splits_in_flight_and_not_the_partitions() {
    let sql = Sql::new().await;
    let store = WatchedStore::register(&sql);
    sql.run("COPY (SELECT random() AS x FROM range(600000)) TO 'watched:///t.vortex'").await;
    for splits in [1, 8] {
        let found = sql
            .run(&format!("SET vortex.scan_concurrency = {splits}; SELECT count(x + 1) FROM 'watched:///t.vortex'"))
            .await;
        assert!(found.has("1 group") && found.rows == ["600000"]);
        assert_eq!(store.take_reads().most_at_once > 1, splits > 1);
    }
}
