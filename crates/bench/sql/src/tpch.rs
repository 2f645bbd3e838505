//! TPC-H at scale factor 1. Each engine reads files that it wrote, and all must give the same answers.

#[path = "../../../datafusion/tests/it/tpch_workload.rs"]
mod workload;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use datafusion::physical_plan::{ExecutionPlan, collect, execute_stream};
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;

use crate::{ENGINES, add_table, execute, session};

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

/// The rows, and the milliseconds of the whole query and of its scans alone.
///
/// The engines' own timers do not compare, since some decode in background tasks. So the scans of the finished plan
/// are run again, one after another and with the dynamic filters that the query gave them.
async fn measure(session: &SessionContext, query: &str) -> Result<(Vec<String>, [f64; 2])> {
    let start = Instant::now();
    let plan = session.sql(query).await?.create_physical_plan().await?;
    let batches = collect(plan.clone(), session.task_ctx()).await?;
    let total = start.elapsed();

    let (start, mut nodes): (_, Vec<Arc<dyn ExecutionPlan>>) = (Instant::now(), vec![plan]);
    while let Some(node) = nodes.pop() {
        nodes.extend(node.children().into_iter().cloned());
        if node.name() == "DataSourceExec" {
            execute_stream(node.reset_state()?, session.task_ctx())?.try_for_each(async |_| Ok(())).await?;
        }
    }
    let times = [total, start.elapsed()].map(|time| time.as_secs_f64() * 1e3);
    let mut rows = workload::lines(&batches);
    rows.sort();
    Ok((rows, times))
}

fn print_row(label: &str, times: &[[f64; 2]]) {
    let cells = (0..2).flat_map(|kind| times.iter().map(move |times| format!(" {:.1} |", times[kind])));
    println!("| {label} |{}", String::from_iter(cells));
}

pub async fn run(directory: &str, arguments: &[&str]) -> Result<()> {
    let mut numbers = arguments.iter().filter_map(|argument| argument.parse().ok());
    let (runs, mut queries) = (numbers.next().unwrap_or(5), Vec::from_iter(numbers));
    if queries.is_empty() {
        queries.extend(1..=22);
    }
    let chosen = |engine: &&str| arguments.contains(engine);
    let engines = Vec::from_iter(ENGINES.into_iter().filter(|engine| chosen(engine) || !ENGINES.iter().any(chosen)));
    let mut sessions = Vec::new();
    for engine in &engines {
        sessions.push(prepare(engine, &std::path::absolute(directory)?).await?);
    }

    println!("| Best of {runs}, ms | {} | {} scans |", engines.join(" | "), engines.join(" scans | "));
    println!("|---|{}", "--:|".repeat(2 * engines.len()));
    let mut sums = vec![[0.0; 2]; engines.len()];
    for number in queries {
        let (mut best, mut expected) = (vec![[f64::MAX; 2]; engines.len()], None);
        // The engines take turns, so that a slow spell of the machine hits them all.
        for index in (0..runs).flat_map(|_| 0..engines.len()) {
            let (rows, times) = measure(&sessions[index], &workload::query(number)).await?;
            ensure!(*expected.get_or_insert(rows.clone()) == rows, "{} disagrees on query {number}", engines[index]);
            best[index] = [0, 1].map(|kind| best[index][kind].min(times[kind]));
        }
        print_row(&format!("Q{number}"), &best);
        sums.iter_mut().flatten().zip(best.iter().flatten()).for_each(|(sum, time)| *sum += time);
    }
    print_row("Total", &sums);
    Ok(())
}
