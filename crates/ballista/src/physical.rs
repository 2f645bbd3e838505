//! Scans and sinks on their way from the scheduler to executors.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::{Result, internal_err};
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig, FileSource};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::from_proto::{
    parse_physical_expr, parse_physical_sort_exprs, parse_protobuf_file_scan_config, parse_table_schema_from_proto,
};
use datafusion_proto::physical_plan::to_proto::{
    serialize_file_scan_config, serialize_physical_expr, serialize_physical_sort_exprs,
};
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalProtoConverterExtension,
};
use vortical_datafusion::{VortexSink, VortexSource};

use crate::wire;

/// Serializes Vortex scans and sinks, and leaves everything else to Ballista's codec.
#[derive(Debug, Default)]
pub struct VortexPhysicalCodec(BallistaPhysicalExtensionCodec);

impl PhysicalExtensionCodec for VortexPhysicalCodec {
    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        out: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        if let Some(exec) = node.downcast_ref::<DataSourceExec>()
            && let Some((config, source)) = exec.downcast_to_file_source::<VortexSource>()
        {
            let scan = wire::Scan {
                options: wire::Options::new(source.options()),
                config: serialize_file_scan_config(config, self, converter)?,
                predicate: source.filter().map(|filter| serialize_physical_expr(&filter, self)).transpose()?,
            };
            wire::encode(&wire::Plan { scan: Some(scan), sink: None }, out)
        } else if let Some(exec) = node.downcast_ref::<DataSinkExec>()
            && let Some(sink) = exec.sink().downcast_ref::<VortexSink>()
        {
            let sort_order = exec.sort_order().iter().flatten().cloned().map(Into::into);
            let sink = wire::Sink {
                config: sink.config().try_into()?,
                sort_order: serialize_physical_sort_exprs(sort_order, self, converter)?,
            };
            wire::encode(&wire::Plan { scan: None, sink: Some(sink) }, out)
        } else {
            self.0.try_encode(node, out, converter)
        }
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        task: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let context = PhysicalPlanDecodeContext::new(task, self);
        match (wire::decode(bytes)?, inputs) {
            (None, _) => self.0.try_decode(bytes, inputs, task, converter),
            (Some(wire::Plan { scan: Some(scan), .. }), []) => {
                let schema = parse_table_schema_from_proto(&scan.config)?;
                let predicate =
                    scan.predicate.map(|node| parse_physical_expr(&node, task, schema.table_schema(), self));
                let source = VortexSource::new(schema)
                    .with_options(scan.options.parse()?)
                    .with_predicate(predicate.transpose()?)
                    .with_cache(task.runtime_env().cache_manager.get_file_metadata_cache());
                let config = parse_protobuf_file_scan_config(&scan.config, &context, converter, Arc::new(source))?;
                Ok(DataSourceExec::from_data_source(config))
            }
            (Some(wire::Plan { sink: Some(sink), .. }), [input]) => {
                let sort_order = parse_physical_sort_exprs(&sink.sort_order, &context, &input.schema(), converter)?;
                let sort_order = LexRequirement::new(sort_order.into_iter().map(Into::into));
                let sink = VortexSink::new(FileSinkConfig::try_from(&sink.config)?);
                Ok(Arc::new(DataSinkExec::new(input.clone(), Arc::new(sink), sort_order)))
            }
            _ => internal_err!("a Vortex plan node is neither a scan nor a sink with one input"),
        }
    }
}
