//! The planner's view of a scan: what has been pushed into it.

use std::fmt::{self, Formatter};
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileOpener, FileScanConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::cache::cache_manager::FileMetadataCache;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt};
use datafusion::physical_expr_adapter::DefaultPhysicalExprAdapterFactory;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, apply_expression_roots};
use object_store::ObjectStore;

use crate::files::Files;
use crate::metrics::Metrics;
use crate::opener::Opener;
use crate::{EXTENSION, VortexTableOptions, translate};

/// Reads Vortex files for a `DataSourceExec`.
#[derive(Clone)]
pub struct VortexSource {
    pub(crate) table_schema: TableSchema,
    pub(crate) options: VortexTableOptions,
    pub(crate) projection: ProjectionExprs,
    /// Every filter offered. The scan enforces the conjuncts that it [`enforces`](Self::enforces); the others only
    /// let it skip data.
    pub(crate) predicate: Option<Arc<dyn PhysicalExpr>>,
    cache: Option<Arc<FileMetadataCache>>,
    metrics: ExecutionPlanMetricsSet,
}

impl VortexSource {
    /// A source of all columns and rows, with default options.
    pub fn new(table_schema: impl Into<TableSchema>) -> Self {
        let table_schema = table_schema.into();
        let schema = table_schema.table_schema();
        let projection = ProjectionExprs::from_indices(&Vec::from_iter(0..schema.fields().len()), schema);
        let (options, metrics) = Default::default();
        Self { table_schema, options, projection, predicate: None, cache: None, metrics }
    }

    /// Replaces the options.
    pub fn with_options(self, options: VortexTableOptions) -> Self {
        Self { options, ..self }
    }

    /// The options in force.
    pub fn options(&self) -> &VortexTableOptions {
        &self.options
    }

    /// Restores what [`FileSource::filter`] returned, as when a plan is deserialized.
    pub fn with_predicate(self, predicate: Option<Arc<dyn PhysicalExpr>>) -> Self {
        Self { predicate, ..self }
    }

    /// Keeps footers in this cache, usually the session's.
    pub fn with_cache(self, cache: Arc<FileMetadataCache>) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Whether the scan takes this filter over from DataFusion.
    pub(crate) fn enforces(&self, filter: &Arc<dyn PhysicalExpr>) -> bool {
        self.options.predicate_pushdown && translate::exact(filter, self.table_schema.table_schema()).is_some()
    }
}

impl fmt::Debug for VortexSource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("VortexSource").field("options", &self.options).field("predicate", &self.predicate).finish()
    }
}

impl FileSource for VortexSource {
    fn create_file_opener(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        Ok(Arc::new(Opener {
            source: self.clone(),
            files: Files::new(store, self.cache.clone(), &self.options),
            adapters: config
                .expr_adapter_factory
                .clone()
                .unwrap_or_else(|| Arc::new(DefaultPhysicalExprAdapterFactory)),
            limit: config.limit,
            metrics: Metrics::new(&self.metrics, partition),
        }))
    }

    fn table_schema(&self) -> &TableSchema {
        &self.table_schema
    }

    /// Batches are whole splits, which `DataSourceExec` slices to the session's size.
    fn with_batch_size(&self, _batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(self.clone())
    }

    fn filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        self.predicate.clone()
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection)
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        EXTENSION
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut Formatter) -> fmt::Result {
        match (&self.predicate, format) {
            (None, _) => Ok(()),
            (Some(predicate), DisplayFormatType::TreeRender) => writeln!(f, "predicate={predicate}"),
            (Some(predicate), _) => write!(f, ", predicate={predicate}"),
        }
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _config: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let answers = filters.iter().map(|filter| if self.enforces(filter) { PushedDown::Yes } else { PushedDown::No });
        let answers = FilterPushdownPropagation::with_parent_pushdown_result(answers.collect());
        // A filter that stays above the scan is offered again in a later pass.
        let known: Vec<_> = self.predicate.iter().flat_map(datafusion::physical_expr::split_conjunction).collect();
        let new: Vec<_> = filters.into_iter().filter(|new| !is_volatile(new) && !known.contains(&new)).collect();
        if new.is_empty() {
            return Ok(answers);
        }
        let predicate = conjunction_opt(self.predicate.iter().cloned().chain(new));
        Ok(answers.with_updated_node(Arc::new(self.clone().with_predicate(predicate))))
    }

    fn try_pushdown_projection(&self, projection: &ProjectionExprs) -> Result<Option<Arc<dyn FileSource>>> {
        Ok(Some(Arc::new(Self { projection: self.projection.try_merge(projection)?, ..self.clone() })))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.predicate.iter().chain(self.projection.iter().map(|output| &output.expr)), visit)
    }
}
