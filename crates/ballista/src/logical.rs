//! Tables and `COPY TO` formats on their way from a client to the scheduler.

use std::sync::Arc;

use ballista_core::serde::BallistaLogicalExtensionCodec;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, TableReference};
use datafusion::datasource::file_format::FileFormatFactory;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Extension, LogicalPlan};
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use datafusion_proto::logical_plan::from_proto::parse_sorts;
use datafusion_proto::logical_plan::to_proto::serialize_sorts;
use datafusion_proto::protobuf::SortExprNodeCollection;
use vortical_datafusion::{VortexFormat, VortexFormatFactory};

use crate::{VortexTable, wire};

/// Serializes [`VortexTable`] and the Vortex format, and leaves everything else to Ballista's codec.
#[derive(Debug, Default)]
pub struct VortexLogicalCodec(BallistaLogicalExtensionCodec);

impl LogicalExtensionCodec for VortexLogicalCodec {
    fn try_encode(&self, node: &Extension, out: &mut Vec<u8>) -> Result<()> {
        self.0.try_encode(node, out)
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[LogicalPlan], context: &TaskContext) -> Result<Extension> {
        self.0.try_decode(bytes, inputs, context)
    }

    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        provider: Arc<dyn TableProvider>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let Some(VortexTable(table)) = provider.downcast_ref() else {
            return self.0.try_encode_table_provider(name, provider, out);
        };
        let listing = table.options();
        let options = listing.format.downcast_ref::<VortexFormat>().map(VortexFormat::options);
        let location = |path: &ListingTableUrl| wire::Location {
            url: path.as_str().into(),
            glob: path.get_glob().as_ref().map(ToString::to_string),
        };
        let sort_order = |sorts| Ok(SortExprNodeCollection { sort_expr_nodes: serialize_sorts(sorts, self)? });
        let message = wire::Table {
            options: options.map(wire::Options::new).unwrap_or_default(),
            locations: table.table_paths().iter().map(location).collect(),
            file_extension: listing.file_extension.clone(),
            partition_columns: listing.table_partition_cols.len() as u32,
            sort_orders: listing.file_sort_order.iter().map(sort_order).collect::<Result<_>>()?,
            constraints: table.constraints().cloned().map(Into::into),
        };
        wire::encode(&message, out)
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        name: &TableReference,
        schema: SchemaRef,
        context: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        let Some(message) = wire::decode::<wire::Table>(bytes)? else {
            return self.0.try_decode_table_provider(bytes, name, schema, context);
        };
        let stored = schema.fields().len().saturating_sub(message.partition_columns as usize);
        let partitions =
            schema.fields()[stored..].iter().map(|field| (field.name().clone(), field.data_type().clone()));
        let sort_orders = message.sort_orders.iter().map(|order| parse_sorts(&order.sort_expr_nodes, context, self));
        let options = ListingOptions::new(Arc::new(VortexFormat::new_with_options(message.options.parse()?)))
            .with_file_extension(&message.file_extension)
            .with_table_partition_cols(partitions.collect())
            .with_file_sort_order(sort_orders.collect::<Result<_, _>>()?);
        let paths = message.locations.iter().map(|location| {
            let path = ListingTableUrl::parse(&location.url)?;
            if let Some(glob) = &location.glob { path.with_glob(glob) } else { Ok(path) }
        });
        let config = ListingTableConfig::new_with_multi_paths(paths.collect::<Result<_>>()?)
            .with_listing_options(options)
            .with_schema(Arc::new(schema.project(&Vec::from_iter(0..stored))?));
        let constraints = message.constraints.map(Into::into).unwrap_or_default();
        Ok(Arc::new(VortexTable(ListingTable::try_new(config)?.with_constraints(constraints))))
    }

    /// Only `COPY TO` sends a format, and no option affects writing.
    fn try_encode_file_format(&self, out: &mut Vec<u8>, format: Arc<dyn FileFormatFactory>) -> Result<()> {
        if format.is::<VortexFormatFactory>() {
            wire::encode(&(), out)
        } else {
            self.0.try_encode_file_format(out, format)
        }
    }

    fn try_decode_file_format(&self, bytes: &[u8], context: &TaskContext) -> Result<Arc<dyn FileFormatFactory>> {
        match wire::decode(bytes)? {
            Some(()) => Ok(Arc::new(VortexFormatFactory::new())),
            None => self.0.try_decode_file_format(bytes, context),
        }
    }
}
