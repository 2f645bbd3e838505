//! DataFusion on Vortical, on vortex-datafusion and on Parquet, each with its default options.

mod tpch;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail};
use datafusion::datasource::file_format::FileFormatFactory;
use datafusion::datasource::provider::DefaultTableFactory;
use datafusion::physical_plan::{ExecutionPlan, execute_stream_partitioned};
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::TryStreamExt;
use futures::future::{ok, try_join_all};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ENGINES: [&str; 3] = ["vortical", "vortex-datafusion", "parquet"];
const USAGE: &str = "\
usage: sql tpch DIRECTORY [RUNS] [QUERY...] [ENGINE...]    files that are in DIRECTORY already are reused
       sql file ENGINE FILE (CASE QUERY)...                the Vortex file is the table t

The engines are vortical, vortex-datafusion and parquet. DATAFUSION_* variables configure them.";

fn session(engine: &str) -> Result<SessionContext> {
    let session = SessionContext::new_with_config(SessionConfig::from_env()?);
    let factory: Arc<dyn FileFormatFactory> = match engine {
        "vortical" => Arc::new(vortical_datafusion::VortexFormatFactory::new()),
        "vortex-datafusion" => Arc::new(vortex_datafusion::VortexFormatFactory::new()),
        "parquet" => return Ok(session),
        _ => bail!(USAGE),
    };
    let state = session.state_ref();
    state.write().register_file_format(factory, true)?;
    state.write().table_factories_mut().insert("VORTEX".into(), Arc::new(DefaultTableFactory::new()));
    Ok(session)
}

async fn execute(session: &SessionContext, statement: &str) -> Result<()> {
    Ok(session.sql(statement).await?.collect().await.map(drop)?)
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', "''"))
}

async fn add_table(session: &SessionContext, name: &str, format: &str, path: &Path) -> Result<()> {
    execute(session, &format!("CREATE EXTERNAL TABLE {name} STORED AS {format} LOCATION {}", quoted(path))).await
}

/// Counts the rows of each partition in a task of its own. Handing every batch to one thread would take longer than
/// a narrow scan does.
async fn drain(session: &SessionContext, plan: Arc<dyn ExecutionPlan>) -> Result<usize> {
    let partitions = execute_stream_partitioned(plan, session.task_ctx())?.into_iter();
    let tasks = partitions.map(|batches| tokio::spawn(batches.try_fold(0, |rows, batch| ok(rows + batch.num_rows()))));
    Ok(try_join_all(tasks).await?.into_iter().sum::<Result<_, _>>()?)
}

/// Prints each case as the other engines do: its name, its best time in ms, and its rows.
async fn time_queries(engine: &str, file: &str, cases: &[&str]) -> Result<()> {
    let session = session(engine)?;
    add_table(&session, "t", "vortex", Path::new(file)).await?;
    for [case, query] in cases.as_chunks().0 {
        let (begin, mut times, mut rows) = (Instant::now(), Vec::new(), 0);
        while times.len() < 3 || times.len() < 15 && begin.elapsed().as_millis() < 300 {
            let start = Instant::now();
            rows = drain(&session, session.sql(query).await?.create_physical_plan().await?).await?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        println!("{case}\t{:.4}\t{rows}", times.into_iter().fold(f64::MAX, f64::min));
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &*Vec::from_iter(arguments.iter().map(String::as_str)) {
        ["tpch", directory, options @ ..] => tpch::run(directory, options).await,
        ["file", engine, file, cases @ ..] => time_queries(engine, file, cases).await,
        _ => bail!(USAGE),
    }
}
