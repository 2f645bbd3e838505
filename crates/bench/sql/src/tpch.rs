//! TPC-H at scale factor 1. Each engine reads files that it wrote, and all must give the same answers.

#[path = "../../../datafusion/tests/it/tpch_workload.rs"]
mod workload;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::SessionContext;

use crate::{ENGINES, add_table, drain, execute, session};

async fn prepare(engine: &str, directory: &Path) -> Result<SessionContext> {
    // Snappy is what most writers use, and reads faster than DataFusion's zstd.
    let (format, options) =
        if engine == "parquet" { (engine, "OPTIONS (compression 'snappy')") } else { ("vortex", "") };
    let (reader, writer) = (session(engine)?, session(engine)?);
    // One partition keeps the rows in the generator's order.
    execute(&writer, "SET datafusion.execution.target_partitions = 1").await?;
    for name in workload::TABLES {
        let path = directory.join(engine).join(format!("{name}.{format}"));
        if !path.exists() {
            writer.register_table(name, workload::table(name, 1.0))?;
            execute(&writer, &format!("COPY {name} TO {} {options}", crate::quoted(&path))).await?;
        }
        add_table(&reader, name, format, &path).await?;
    }
    execute(&reader, "SET datafusion.sql_parser.parse_float_as_decimal = true").await?;
    Ok(reader)
}

/// The milliseconds of a query, of its scans, and of its scans without dynamic filters.
type Times = [f64; 3];
const KINDS: [&str; 3] = ["", " scans", " bare scans"];

/// The rows, and the times.
///
/// The engines' own timers do not compare, since some decode in background tasks. So the scans of the finished plan
/// are run again. An engine that probes a join's hash table in its scan counts that work there, so they are also run
/// from a plan without dynamic filters.
async fn measure(session: &SessionContext, query: &str) -> Result<(Vec<String>, Times)> {
    let start = Instant::now();
    let plan = session.sql(query).await?.create_physical_plan().await?;
    let batches = collect(plan.clone(), session.task_ctx()).await?;
    let total = start.elapsed();

    execute(session, "SET datafusion.optimizer.enable_dynamic_filter_pushdown = false").await?;
    let bare = session.sql(query).await?.create_physical_plan().await?;
    execute(session, "SET datafusion.optimizer.enable_dynamic_filter_pushdown = true").await?;
    let times = [total, time_scans(session, plan).await?, time_scans(session, bare).await?];
    let mut rows = workload::lines(&batches);
    rows.sort();
    Ok((rows, times.map(|time| time.as_secs_f64() * 1e3)))
}

async fn time_scans(session: &SessionContext, plan: Arc<dyn ExecutionPlan>) -> Result<Duration> {
    let (start, mut nodes) = (Instant::now(), vec![plan]);
    while let Some(node) = nodes.pop() {
        nodes.extend(node.children().into_iter().cloned());
        if node.name() == "DataSourceExec" {
            drain(session, node.reset_state()?).await?;
        }
    }
    Ok(start.elapsed())
}

fn print_row(label: &str, times: &[Times]) {
    let cells = (0..KINDS.len()).flat_map(|kind| times.iter().map(move |times| format!(" {:.1} |", times[kind])));
    println!("| {label} |{}", String::from_iter(cells));
}

pub async fn run(directory: &str, arguments: &[&str]) -> Result<()> {
    let mut numbers = arguments.iter().filter_map(|argument| argument.parse().ok());
    let (runs, mut queries) = (numbers.next().unwrap_or(3), Vec::from_iter(numbers));
    if queries.is_empty() {
        queries.extend(1..=22);
    }
    let chosen = |engine: &&str| arguments.contains(engine);
    let engines = Vec::from_iter(ENGINES.into_iter().filter(|engine| chosen(engine) || !ENGINES.iter().any(chosen)));
    let mut sessions = Vec::new();
    for engine in &engines {
        sessions.push(prepare(engine, &std::path::absolute(directory)?).await?);
    }

    let titles = KINDS.iter().flat_map(|kind| engines.iter().map(move |engine| format!(" {engine}{kind} |")));
    println!("| Best of {runs}, ms |{}", String::from_iter(titles));
    println!("|---|{}", "--:|".repeat(KINDS.len() * engines.len()));
    let mut sums = vec![Times::default(); engines.len()];
    for number in queries {
        let (mut best, mut expected) = (vec![[f64::MAX; KINDS.len()]; engines.len()], None);
        // The engines take turns, so that a slow spell of the machine hits them all.
        for index in (0..runs).flat_map(|_| 0..engines.len()) {
            let (rows, times) = measure(&sessions[index], &workload::query(number)).await?;
            ensure!(*expected.get_or_insert(rows.clone()) == rows, "{} disagrees on query {number}", engines[index]);
            best[index] = std::array::from_fn(|kind| best[index][kind].min(times[kind]));
        }
        print_row(&format!("Q{number}"), &best);
        sums.iter_mut().flatten().zip(best.iter().flatten()).for_each(|(sum, time)| *sum += time);
    }
    print_row("Total", &sums);
    Ok(())
}
