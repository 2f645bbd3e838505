//! `vortical sql`

use vortical_error::Result;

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
pub fn run(_args: Args) -> Result<()> {
    Err(vortical_error::unsupported!(
        "this build has no SQL; in a clone of the repository, run: cargo install --locked --path crates/cli --features sql"
    ))
}

#[cfg(feature = "sql")]
pub fn run(args: Args) -> Result<()> {
    use datafusion::error::DataFusionError;
    use datafusion::sql::parser::DFParser;
    use futures::TryStreamExt;

    let threads = crate::threads::pool()?.current_num_threads();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let ours = |error| DataFusionError::External(Box::new(error));
    let running = async {
        let session = vortical_datafusion::session()?;
        session.state_ref().write().config_mut().options_mut().execution.target_partitions = threads;
        // Parsing all statements first keeps a typing error in the last from leaving the work half done.
        for statement in DFParser::parse_sql(&args.statements)? {
            let plan = session.state().statement_to_plan(statement).await?;
            let mut batches = session.execute_logical_plan(plan).await?.execute_stream().await?;
            // `SET` and `CREATE` have no columns, and print nothing.
            if !batches.schema().fields().is_empty() {
                let mut batch = batches.try_next().await?;
                let mut output = args.print.start(&batches.schema()).map_err(ours)?;
                while let Some(rows) = batch {
                    output.write(&rows).map_err(ours)?;
                    batch = batches.try_next().await?;
                }
                output.finish().map_err(ours)?;
            }
        }
        Ok(())
    };
    runtime.block_on(running).map_err(|error: DataFusionError| match error.find_root() {
        DataFusionError::External(cause) if let Some(cause) = cause.downcast_ref::<vortical_error::Error>() => {
            cause.clone()
        }
        _ => vortical_error::invalid!("{}", error.strip_backtrace()),
    })
}
