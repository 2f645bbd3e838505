//! SQL against real files.

mod filters;
mod options;
mod store;
mod tables;
mod tpch;
mod tpch_workload;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::prelude::SessionContext;
use tempfile::TempDir;

/// A session, and a directory that its statements call `$DIR`.
struct Sql {
    session: SessionContext,
    directory: TempDir,
}

/// What one query returned and did.
struct Outcome {
    rows: Vec<String>,
    plan: Arc<dyn ExecutionPlan>,
}

impl Sql {
    async fn new() -> Self {
        let sql = Self { session: vortical_datafusion::session().unwrap(), directory: TempDir::new().unwrap() };
        sql.run("SET datafusion.execution.target_partitions = 1").await;
        sql
    }

    /// Runs statements, and returns the outcome of the last.
    async fn try_run(&self, statements: &str) -> Result<Outcome> {
        let mut outcome = None;
        for statement in statements.replace("$DIR", self.directory.path().to_str().unwrap()).split(';') {
            let plan = self.session.sql(statement).await?.create_physical_plan().await?;
            let rows = tpch_workload::lines(&collect(plan.clone(), self.session.task_ctx()).await?);
            outcome = Some(Outcome { rows, plan });
        }
        Ok(outcome.unwrap())
    }

    async fn run(&self, statements: &str) -> Outcome {
        self.try_run(statements).await.unwrap_or_else(|error| panic!("{statements}: {error}"))
    }

    async fn rows(&self, statements: &str) -> Vec<String> {
        self.run(statements).await.rows
    }

    async fn error(&self, statements: &str) -> String {
        self.try_run(statements).await.err().unwrap_or_else(|| panic!("{statements} succeeded")).to_string()
    }
}

impl Outcome {
    fn has(&self, operator: &str) -> bool {
        displayable(self.plan.as_ref()).indent(false).to_string().contains(operator)
    }

    /// The sum of a metric over the plan's scans.
    fn scanned(&self, metric: &str) -> usize {
        let (mut sum, mut nodes) = (0, vec![&self.plan]);
        while let Some(node) = nodes.pop() {
            let metrics = node.metrics().filter(|_| node.name() == "DataSourceExec").unwrap_or_default();
            sum += metrics.sum(|found| found.value().name() == metric).map_or(0, |value| value.as_usize());
            nodes.extend(node.children());
        }
        sum
    }
}
