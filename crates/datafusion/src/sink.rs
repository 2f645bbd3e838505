//! Writing files for `COPY TO` and `INSERT INTO`.

use std::fmt::{self, Formatter};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::{JoinSet, SpawnedTask};
use datafusion::common::{DataFusionError, Result};
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::datasource::file_format::write::get_writer_schema;
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig};
use datafusion::datasource::sink::DataSink;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::sync::mpsc::Receiver;
use vortical::io::remote::Remote;
use vortical::{WriteOptions, Writer};

use crate::external;
use crate::files::local_path;

/// Writes batches to Vortex files. If the query fails, no file appears and none is replaced.
#[derive(Debug)]
pub struct VortexSink {
    config: FileSinkConfig,
}

impl VortexSink {
    /// A sink that writes where the configuration says.
    pub fn new(config: FileSinkConfig) -> Self {
        Self { config }
    }
}

impl DisplayAs for VortexSink {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut Formatter) -> fmt::Result {
        let paths: Vec<_> = self.config.table_paths.iter().map(ToString::to_string).collect();
        write!(f, "VortexSink({})", paths.join(", "))
    }
}

#[async_trait]
impl DataSink for VortexSink {
    fn schema(&self) -> &SchemaRef {
        self.config.output_schema()
    }

    async fn write_all(&self, data: SendableRecordBatchStream, context: &Arc<TaskContext>) -> Result<u64> {
        FileSink::write_all(self, data, context).await
    }
}

#[async_trait]
impl FileSink for VortexSink {
    fn config(&self) -> &FileSinkConfig {
        &self.config
    }

    async fn spawn_writer_tasks_and_join(
        &self,
        _context: &Arc<TaskContext>,
        demultiplexer: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let (schema, mut tasks, mut writers) = (get_writer_schema(&self.config), JoinSet::new(), Vec::new());
        while let Some((path, batches)) = files.recv().await {
            tasks.spawn(write(store.clone(), path, schema.clone(), batches));
        }
        while let Some(writer) = tasks.join_next().await {
            writers.push(writer.map_err(join_error)??);
        }
        // A failed query closes the channels just as a finished one does, so only now is the data known to be whole.
        demultiplexer.join_unwind().await.map_err(join_error)??;
        let (mut finishing, mut rows) = (JoinSet::new(), 0);
        for writer in writers {
            finishing.spawn_blocking(move || writer.finish());
        }
        while let Some(file) = finishing.join_next().await {
            rows += file.map_err(join_error)?.map_err(external)?.rows;
        }
        Ok(rows)
    }
}

/// Returns the writer unfinished.
async fn write(
    store: Arc<dyn ObjectStore>,
    path: Path,
    schema: SchemaRef,
    mut batches: Receiver<RecordBatch>,
) -> Result<Writer<'static>> {
    let local = local_path(&store, &path)?;
    let mut writer = blocking(move || match local {
        Some(path) => {
            path.parent()
                .map(std::fs::create_dir_all)
                .transpose()
                .map_err(|error| vortical::Error::from(error).in_file(path.display()))?;
            WriteOptions::new().create(path, schema)
        }
        None => WriteOptions::new().to_sink(Remote::new(store, path).create()?, schema),
    })
    .await?;
    // A thread is held only while there is a batch, since there may be more files than threads.
    while let Some(batch) = batches.recv().await {
        writer = blocking(move || writer.write(&batch).map(|()| writer)).await?;
    }
    Ok(writer)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> vortical::Result<T> + Send + 'static) -> Result<T> {
    SpawnedTask::spawn_blocking(work).join_unwind().await.map_err(join_error)?.map_err(external)
}

fn join_error(error: tokio::task::JoinError) -> DataFusionError {
    DataFusionError::ExecutionJoin(Box::new(error))
}
