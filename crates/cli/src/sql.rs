//! `vortical sql`

use crate::output::PrintArgs;

/// Run SQL statements with DataFusion (needs a build with the `sql` feature)
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  vortical sql "SELECT carrier, avg(dep_delay) FROM 'flights.vortex' GROUP BY carrier"
  vortical sql "COPY (SELECT * FROM 'flights.vortex' WHERE origin = 'JFK') TO 'jfk.vortex'""#)]
pub struct Args {
    /// Statements, separated by semicolons. A quoted path or URL is a table
    statements: String,
    #[command(flatten)]
    print: PrintArgs,
}

#[cfg(not(feature = "sql"))]
pub fn run(_args: Args) -> vortical_error::Result<()> {
    Err(vortical_error::unsupported!(
        "this build has no SQL; in a clone of the repository, run: cargo install --locked --path crates/cli --features sql"
    ))
}

#[cfg(feature = "sql")]
pub use engine::run;

#[cfg(feature = "sql")]
mod engine {
    use std::sync::Arc;

    use arrow_array::cast::AsArray;
    use arrow_array::{ArrayRef, RecordBatch, StringArray};
    use datafusion::error::{DataFusionError, Result};
    use datafusion::logical_expr::LogicalPlan;
    use datafusion::prelude::DataFrame;
    use datafusion::sql::parser::DFParser;
    use futures::TryStreamExt;
    use vortical_error::{Error, invalid};

    use super::{Args, PrintArgs};

    pub fn run(args: Args) -> Result<(), Error> {
        let threads = crate::threads::pool()?.current_num_threads();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
        runtime.block_on(run_statements(&args, threads)).map_err(|error| match error.find_root() {
            DataFusionError::External(cause) if let Some(cause) = cause.downcast_ref::<Error>() => cause.clone(),
            _ => invalid!("{}", error.strip_backtrace().replace('\n', " ")),
        })
    }

    async fn run_statements(args: &Args, threads: usize) -> Result<()> {
        let session = vortical_datafusion::session()?;
        session.state_ref().write().config_mut().options_mut().execution.target_partitions = threads;
        // Parsing all statements first keeps a typing error in the last from leaving the work half done.
        for statement in DFParser::parse_sql(&args.statements)? {
            let plan = session.state().statement_to_plan(statement).await?;
            let explains = matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_));
            let mut result = session.execute_logical_plan(plan).await?;
            if explains {
                result = session.read_batch(lines(&result.collect().await?)?)?;
            }
            print(result, &args.print).await?;
        }
        Ok(())
    }

    /// A plan with one line in each row, since a line break within a value would be escaped.
    fn lines(plans: &[RecordBatch]) -> Result<RecordBatch> {
        let plans = plans.iter().filter_map(|batch| batch.column_by_name("plan")?.as_string_opt::<i32>());
        let lines: Vec<_> = plans.flatten().flatten().flat_map(str::lines).collect();
        Ok(RecordBatch::try_from_iter([("plan", Arc::new(StringArray::from(lines)) as ArrayRef)])?)
    }

    async fn print(result: DataFrame, format: &PrintArgs) -> Result<()> {
        let ours = |error| DataFusionError::External(Box::new(error));
        let mut batches = result.execute_stream().await?;
        // A query that fails at once should not have printed its header.
        let mut batch = batches.try_next().await?;
        // `SET` and `CREATE` have no columns.
        if batches.schema().fields().is_empty() {
            return Ok(());
        }
        let mut output = format.start(&batches.schema()).map_err(ours)?;
        while let Some(rows) = batch {
            output.write(&rows).map_err(ours)?;
            batch = batches.try_next().await?;
        }
        output.finish().map_err(ours)
    }
}
