//! The filter that a scan applies to one file.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::prep_null_mask_filter;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::error::ArrowError;
use datafusion::common::Result;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr::{DynamicFilterTracking, PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::{snapshot_generation, snapshot_physical_expr};
use vortical::{Expr, col};

use crate::memo::Memo;
use crate::{VortexSource, translate};

type Physical = Arc<dyn PhysicalExpr>;

/// A dynamic filter is judged after it has seen this many rows.
const TRIAL_ROWS: usize = 16_384;

/// What a scan does with one conjunct of the predicate.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// DataFusion relies on the scan to apply it.
    Enforced,
    /// It runs after the scan, but what it implies can rule rows out sooner.
    Advisory,
    /// It comes from a join or a top-k, changes as the query runs, and may be ignored.
    Dynamic,
}

struct Conjunct {
    expr: Physical,
    role: Role,
    /// The generation that was last translated, and what came of it.
    translated: Option<(u64, Expr, Vec<Lookup>)>,
}

pub(crate) struct Filter {
    conjuncts: Vec<Conjunct>,
    rows: u64,
}

impl Filter {
    /// The filter for a scan of `rows` rows. Under a limit, dropping the rows that a later operator would drop
    /// changes which rows count.
    pub fn new(source: &VortexSource, rows: u64, limited: bool) -> Self {
        let conjuncts =
            source.predicate.iter().filter(|_| source.options.predicate_pushdown).flat_map(split_conjunction);
        let conjunct = |expr: &Physical| {
            let role = match DynamicFilterTracking::classify(expr) {
                _ if source.enforces(expr) => Role::Enforced,
                _ if limited => return None,
                DynamicFilterTracking::Static => Role::Advisory,
                _ => Role::Dynamic,
            };
            Some(Conjunct { expr: expr.clone(), role, translated: None })
        };
        Self { conjuncts: conjuncts.filter_map(conjunct).collect(), rows }
    }

    /// Whether asking again may give a better filter.
    pub fn is_dynamic(&self) -> bool {
        self.conjuncts.iter().any(|conjunct| conjunct.role == Role::Dynamic)
    }

    /// The filter as it stands, for a file of this schema. `adapt` rewrites an expression on the table for it.
    pub fn current(&mut self, schema: &Schema, adapt: impl Fn(Physical) -> Result<Physical>) -> Result<Expr> {
        let mut filter = Expr::from(true);
        for Conjunct { expr, role, translated } in &mut self.conjuncts {
            let generation = snapshot_generation(expr);
            let (_, certain, lookups) = match translated {
                Some(known) if known.0 == generation => known,
                _ => {
                    let (certain, lookups) =
                        split(&adapt(snapshot_physical_expr(expr.clone())?)?, *role, schema, self.rows)?;
                    translated.insert((generation, certain, lookups))
                }
            };
            let useful = lookups.iter().filter(|lookup| !lookup.trial.failed()).map(|lookup| lookup.filter.clone());
            filter = useful.fold(filter.and(certain.clone()), Expr::and);
        }
        Ok(filter)
    }
}

/// What is always applied of a conjunct, and what only while it pays.
fn split(conjunct: &Physical, role: Role, schema: &Schema, rows: u64) -> Result<(Expr, Vec<Lookup>)> {
    let (mut certain, mut lookups) = (Expr::from(true), Vec::new());
    for part in split_conjunction(conjunct) {
        if let Some(exact) = translate::exact(part, schema) {
            certain = certain.and(exact);
            continue;
        }
        certain = translate::implied(part, schema).into_iter().fold(certain, Expr::and);
        match role {
            // This file needs a cast that the table's schema did not show.
            Role::Enforced => certain = certain.and(Condition::new(part, schema)?.into_filter(Condition::evaluate)?),
            Role::Advisory => {}
            Role::Dynamic => {
                let condition = Condition::new(part, schema)?;
                let key = condition.inputs.fields().first().filter(|_| condition.inputs.fields().len() == 1);
                let memo = key.and_then(|key| Memo::new(conjunct, key.data_type(), rows));
                lookups.push(Lookup::new(condition, memo)?);
            }
        }
    }
    Ok((certain, lookups))
}

/// A part of a dynamic filter that only DataFusion can evaluate, usually by probing a join's hash table.
struct Lookup {
    filter: Expr,
    trial: Arc<Trial>,
}

#[derive(Default)]
struct Trial {
    tested: AtomicUsize,
    passed: AtomicUsize,
}

impl Trial {
    /// Whether the lookup removes too few rows to pay for itself.
    fn failed(&self) -> bool {
        let tested = self.tested.load(Relaxed);
        tested >= TRIAL_ROWS && self.passed.load(Relaxed) > tested / 2
    }
}

impl Lookup {
    fn new(condition: Condition, memo: Option<Memo>) -> Result<Self> {
        let (trial, memo) = (Arc::<Trial>::default(), memo.map(Mutex::new));
        let tally = trial.clone();
        let filter = condition.into_filter(move |condition, arrays| {
            let passing = match (memo.as_ref().and_then(|memo| memo.lock().ok()), arrays) {
                (Some(mut memo), [keys]) => memo.passing(keys, |new| condition.evaluate(&[new]))?,
                _ => condition.evaluate(arrays)?,
            };
            tally.tested.fetch_add(passing.len(), Relaxed);
            tally.passed.fetch_add(passing.count_set_bits(), Relaxed);
            Ok(passing)
        })?;
        Ok(Self { filter, trial })
    }
}

/// An expression that DataFusion evaluates within the scan, before the other columns are decoded.
struct Condition {
    expr: Physical,
    inputs: SchemaRef,
}

impl Condition {
    fn new(expr: &Physical, schema: &Schema) -> Result<Self> {
        let columns = collect_columns(expr);
        let fields =
            columns.iter().map(|column| Ok(schema.field_with_name(column.name())?.clone().with_nullable(true)));
        let inputs = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
        Ok(Self { expr: reassign_expr_columns(expr.clone(), &inputs)?, inputs })
    }

    /// Without inputs, there is one row.
    fn evaluate(&self, arrays: &[ArrayRef]) -> Result<BooleanBuffer> {
        let rows = arrays.first().map_or(1, |array| array.len());
        let batch =
            RecordBatch::try_new_with_options(self.inputs.clone(), arrays.to_vec(), &crate::opener::row_count(rows))?;
        Ok(match self.expr.evaluate(&batch)?.into_array(rows)?.as_boolean_opt() {
            Some(answers) if answers.null_count() > 0 => prep_null_mask_filter(answers).into_parts().0,
            Some(answers) => answers.values().clone(),
            // An untyped NULL.
            None => BooleanBuffer::new_unset(rows),
        })
    }

    fn into_filter(
        self,
        run: impl Fn(&Self, &[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let columns: Vec<_> = self.inputs.fields().iter().map(|field| col(field.name())).collect();
        if columns.is_empty() {
            return Ok(self.evaluate(&[])?.value(0).into());
        }
        Ok(Expr::computed(columns, move |arrays| Ok(run(&self, arrays).map_err(ArrowError::from)?)))
    }
}
