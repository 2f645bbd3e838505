//! A listing table that datafusion-proto hands to our codec. It rejects a bare `ListingTable` of a format that it
//! does not know without asking any codec.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory, UrlTableFactory};
use datafusion::common::{Constraints, Result};
use datafusion::datasource::TableType;
use datafusion::datasource::dynamic_file::DynamicListTableFactory;
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::listing_table_factory::ListingTableFactory;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{CreateExternalTable, Expr, TableProviderFilterPushDown};
use datafusion::physical_plan::ExecutionPlan;
use vortical_datafusion::VortexFormat;

/// A table of Vortex files that can be sent to a scheduler.
#[derive(Debug)]
pub struct VortexTable(pub(crate) ListingTable);

impl VortexTable {
    /// Wraps a `ListingTable` of Vortex files, and returns any other table as it is.
    pub fn wrap(table: Arc<dyn TableProvider>) -> Arc<dyn TableProvider> {
        match table.downcast_ref::<ListingTable>() {
            Some(listing) if listing.options().format.is::<VortexFormat>() => Arc::new(Self(listing.clone())),
            _ => table,
        }
    }
}

#[async_trait]
impl TableProvider for VortexTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.0.constraints()
    }

    fn table_type(&self) -> TableType {
        self.0.table_type()
    }

    fn get_table_definition(&self) -> Option<&str> {
        self.0.get_table_definition()
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.0.get_column_default(column)
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.0.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.scan(state, projection, filters, limit).await
    }

    async fn insert_into(
        &self,
        state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.insert_into(state, input, operation).await
    }
}

/// Makes `CREATE EXTERNAL TABLE ... STORED AS vortex` create a [`VortexTable`].
#[derive(Debug)]
pub struct VortexTableFactory;

#[async_trait]
impl TableProviderFactory for VortexTableFactory {
    async fn create(&self, state: &dyn Session, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
        ListingTableFactory::new().create(state, command).await.map(VortexTable::wrap)
    }
}

/// Does the same for `SELECT ... FROM 'file.vortex'`.
#[derive(Debug, Default)]
pub(crate) struct UrlTables(pub DynamicListTableFactory);

#[async_trait]
impl UrlTableFactory for UrlTables {
    async fn try_new(&self, url: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        Ok(self.0.try_new(url).await?.map(VortexTable::wrap))
    }
}
