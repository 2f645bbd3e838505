//! TPC-H on Vortex against TPC-H on Parquet.

use crate::Sql;
use crate::tpch_workload::{TABLES, query, table};

#[tokio::test(flavor = "multi_thread")]
async fn all_queries_agree_with_parquet_under_every_pushdown() {
    let sql = Sql::new().await;
    for name in TABLES {
        sql.session.register_table(format!("new_{name}"), table(name, 0.01)).unwrap();
        sql.run(&format!("COPY new_{name} TO '$DIR/{name}.parquet'; COPY new_{name} TO '$DIR/{name}.vortex'")).await;
    }
    sql.run("SET datafusion.execution.target_partitions = 3").await;
    sql.run("SET datafusion.optimizer.repartition_file_min_size = 1; SET datafusion.sql_parser.parse_float_as_decimal = true").await;
    let answers = async |format: &str| {
        for name in TABLES {
            sql.run(&format!(
                "CREATE OR REPLACE EXTERNAL TABLE {name} STORED AS {format} LOCATION '$DIR/{name}.{format}'"
            ))
            .await;
        }
        let mut answers = Vec::new();
        for number in 1..=22 {
            let mut rows = sql.rows(&query(number)).await;
            // The order of ties is open.
            rows.sort();
            answers.push(rows);
        }
        answers
    };
    let expected = answers("parquet").await;
    assert!(expected.iter().all(|rows| !rows.is_empty()));
    for (predicates, projections) in [(true, false), (true, true), (false, false), (false, true)] {
        sql.run(&format!(
            "SET vortex.predicate_pushdown = {predicates}; SET vortex.projection_pushdown = {projections}"
        ))
        .await;
        for (number, (found, expected)) in (1..).zip(answers("vortex").await.iter().zip(&expected)) {
            assert_eq!(found, expected, "query {number}, predicates {predicates}, projections {projections}");
        }
    }
}
