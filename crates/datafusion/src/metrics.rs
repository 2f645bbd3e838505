//! What `EXPLAIN ANALYZE` shows of a scan.

use std::sync::Arc;

use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricCategory, MetricType};

/// The counters of one partition.
#[derive(Clone)]
pub(crate) struct Metrics {
    pub files_pruned: Count,
    zones_pruned: Count,
    requests: Count,
    bytes_read: Count,
}

impl Metrics {
    pub fn new(set: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let counter = |name: &'static str, category| {
            MetricBuilder::new(set).with_type(MetricType::Summary).with_category(category).counter(name, partition)
        };
        Self {
            files_pruned: counter("files_pruned", MetricCategory::Rows),
            zones_pruned: counter("zones_pruned", MetricCategory::Rows),
            requests: counter("requests", MetricCategory::Bytes),
            bytes_read: counter("bytes_read", MetricCategory::Bytes),
        }
    }
}

/// Adds a scan's counts to the partition's when the scan ends, whether it is finished or abandoned.
pub(crate) struct Report(pub Metrics, pub Arc<vortical::Metrics>);

impl Drop for Report {
    fn drop(&mut self) {
        let Self(total, scan) = self;
        total.zones_pruned.add(scan.zones_pruned() as usize);
        total.requests.add(scan.requests() as usize);
        total.bytes_read.add(scan.bytes_read() as usize);
    }
}
