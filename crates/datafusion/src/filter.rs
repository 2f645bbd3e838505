//! The filter that a scan applies to one file.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::prep_null_mask_filter;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::error::ArrowError;
use datafusion::common::Result;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr::{DynamicFilterTracking, PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use vortical::{Expr, col};

use crate::{VortexSource, translate};

type Physical = Arc<dyn PhysicalExpr>;

/// A dynamic filter is judged after it has seen this many rows.
const TRIAL_ROWS: usize = 16_384;

/// What a scan does with one conjunct of the predicate.
enum Role {
    /// DataFusion relies on the scan to apply it.
    Enforced,
    /// It runs after the scan, but what it implies can rule rows out sooner.
    Advisory,
    /// It comes from a join or a top-k, changes as the query runs, and may be ignored.
    Dynamic(Arc<Trial>),
}

/// How many rows the part of a dynamic filter that only DataFusion can evaluate has let through.
#[derive(Default)]
struct Trial {
    tested: AtomicUsize,
    passed: AtomicUsize,
}

impl Trial {
    /// Whether it removes too few rows to pay for itself.
    fn failed(&self) -> bool {
        let tested = self.tested.load(Relaxed);
        tested >= TRIAL_ROWS && self.passed.load(Relaxed) > tested / 2
    }
}

pub(crate) struct Filter(Vec<(Physical, Role)>);

impl Filter {
    /// Under a limit, dropping the rows that a later operator would drop changes which rows count.
    pub fn new(source: &VortexSource, limited: bool) -> Self {
        let conjuncts =
            source.predicate.iter().filter(|_| source.options.predicate_pushdown).flat_map(split_conjunction);
        let role = |conjunct: &Physical| match DynamicFilterTracking::classify(conjunct) {
            _ if source.enforces(conjunct) => Some(Role::Enforced),
            _ if limited => None,
            DynamicFilterTracking::Static => Some(Role::Advisory),
            _ => Some(Role::Dynamic(Arc::default())),
        };
        Self(conjuncts.filter_map(|conjunct| Some((conjunct.clone(), role(conjunct)?))).collect())
    }

    /// Whether asking again may give a better filter.
    pub fn is_dynamic(&self) -> bool {
        self.0.iter().any(|(_, role)| matches!(role, Role::Dynamic(_)))
    }

    /// The filter as it stands, for a file of this schema. `adapt` rewrites an expression on the table for it.
    pub fn current(&self, schema: &Schema, adapt: impl Fn(Physical) -> Result<Physical>) -> Result<Expr> {
        let mut filter = Expr::from(true);
        for (conjunct, role) in &self.0 {
            for part in split_conjunction(&adapt(snapshot_physical_expr(conjunct.clone())?)?) {
                if let Some(exact) = translate::exact(part, schema) {
                    filter = filter.and(exact);
                    continue;
                }
                filter = translate::implied(part, schema).into_iter().fold(filter, Expr::and);
                match role {
                    // This file needs a cast that the table's schema did not show.
                    Role::Enforced => filter = filter.and(computed(part, schema, None)?),
                    Role::Dynamic(trial) if !trial.failed() => {
                        filter = filter.and(computed(part, schema, Some(trial.clone()))?)
                    }
                    _ => {}
                }
            }
        }
        Ok(filter)
    }
}

/// Lets DataFusion evaluate a condition within the scan, before the other columns are decoded.
fn computed(condition: &Physical, schema: &Schema, trial: Option<Arc<Trial>>) -> Result<Expr> {
    let columns = collect_columns(condition);
    let fields = columns.iter().map(|column| Ok(schema.field_with_name(column.name())?.clone().with_nullable(true)));
    let inputs = SchemaRef::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
    let condition = reassign_expr_columns(condition.clone(), &inputs)?;
    if columns.is_empty() {
        let one_row = RecordBatch::try_new_with_options(inputs, Vec::new(), &crate::opener::row_count(1))?;
        return Ok(evaluate(&condition, &one_row)?.value(0).into());
    }
    Ok(Expr::computed(columns.iter().map(|column| col(column.name())), move |arrays: &[ArrayRef]| {
        let batch = RecordBatch::try_new(inputs.clone(), arrays.to_vec())?;
        if trial.as_ref().is_some_and(|trial| trial.failed()) {
            return Ok(BooleanBuffer::new_set(batch.num_rows()));
        }
        let passing = evaluate(&condition, &batch).map_err(ArrowError::from)?;
        if let Some(trial) = &trial {
            trial.tested.fetch_add(passing.len(), Relaxed);
            trial.passed.fetch_add(passing.count_set_bits(), Relaxed);
        }
        Ok(passing)
    }))
}

fn evaluate(condition: &Physical, batch: &RecordBatch) -> Result<BooleanBuffer> {
    let answers = condition.evaluate(batch)?.into_array(batch.num_rows())?;
    Ok(match answers.as_boolean_opt() {
        Some(answers) if answers.null_count() > 0 => prep_null_mask_filter(answers).into_parts().0,
        Some(answers) => answers.values().clone(),
        // An untyped NULL.
        None => BooleanBuffer::new_unset(batch.num_rows()),
    })
}
