//! The file format, and the factory that settles its options.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result, Statistics, internal_datafusion_err, not_impl_err, plan_err};
use datafusion::config::ExtensionOptions;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::physical_plan::{FileScanConfig, FileScanConfigBuilder, FileSinkConfig, FileSource};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStore};

use crate::files::Files;
use crate::{EXTENSION, VortexSink, VortexSource, VortexTableOptions, external, statistics};

/// Creates a [`VortexFormat`] for each table. Its options are settled in this order:
///
/// 1. Those given to the factory, whole. They replace the values from `SET`, and are not merged with them.
/// 2. Otherwise the session's `vortex` extension, as it is when the table is created.
/// 3. Without that extension, the defaults.
/// 4. Last, each of the table's `OPTIONS (...)` overwrites its own field. Unknown keys and bad values are errors.
#[derive(Clone, Debug, Default)]
pub struct VortexFormatFactory {
    options: Option<VortexTableOptions>,
}

impl VortexFormatFactory {
    /// A factory that follows the session's options.
    pub fn new() -> Self {
        Self { options: None }
    }

    /// A factory that ignores the session's options in favour of these.
    pub fn new_with_options(options: VortexTableOptions) -> Self {
        Self { options: Some(options) }
    }

    /// Ignores the session's options in favour of these.
    pub fn with_options(self, options: VortexTableOptions) -> Self {
        Self::new_with_options(options)
    }
}

impl GetExt for VortexFormatFactory {
    fn get_ext(&self) -> String {
        EXTENSION.into()
    }
}

impl FileFormatFactory for VortexFormatFactory {
    fn create(&self, state: &dyn Session, table_options: &HashMap<String, String>) -> Result<Arc<dyn FileFormat>> {
        let base = self.options.as_ref().or_else(|| state.config_options().extensions.get());
        let mut options = base.cloned().unwrap_or_default();
        for (key, value) in table_options {
            // `COPY` reads this one itself, and passes it on regardless.
            if key != "execution.keep_partition_by_columns" {
                options.set(key.strip_prefix("format.").unwrap_or(key), value)?;
            }
        }
        Ok(Arc::new(VortexFormat::new_with_options(options)))
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(VortexFormat::new_with_options(self.options.clone().unwrap_or_default()))
    }
}

/// Vortex files, for a `ListingTable`.
#[derive(Clone, Debug, Default)]
pub struct VortexFormat {
    options: VortexTableOptions,
}

impl VortexFormat {
    /// The format with default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The format with these options.
    pub fn new_with_options(options: VortexTableOptions) -> Self {
        Self { options }
    }

    /// The options in force.
    pub fn options(&self) -> &VortexTableOptions {
        &self.options
    }

    fn files(&self, state: &dyn Session, store: &Arc<dyn ObjectStore>) -> Files {
        Files::new(store.clone(), Some(state.runtime_env().cache_manager.get_file_metadata_cache()), &self.options)
    }
}

#[async_trait]
impl FileFormat for VortexFormat {
    fn get_ext(&self) -> String {
        EXTENSION.into()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        if compression.is_compressed() {
            return plan_err!("Vortex files are compressed inside, and cannot be wrapped in another compression");
        }
        Ok(self.get_ext())
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        None
    }

    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        // Stores list in any order, and that of the columns should not depend on it.
        let mut objects = objects.to_vec();
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        let (files, config) = (&self.files(state, store), state.config_options());
        let opening = stream::iter(objects).map(|object| async move { files.open(&object).await });
        let mut opened = opening.buffered(config.execution.meta_fetch_concurrency.get());
        let mut merged = None::<Fields>;
        while let Some(file) = opened.try_next().await? {
            let fields = file.schema().fields().clone();
            let with_earlier = merged.map(|earlier| vortical::merge_fields(&earlier, &fields));
            merged = Some(with_earlier.unwrap_or(Ok(fields)).map_err(|error| external(error.in_file(file.name())))?);
        }
        let views = config.sql_parser.map_string_types_to_utf8view;
        Ok(Arc::new(Schema::new(Fields::from_iter(merged.iter().flatten().map(|field| preferred_form(field, views))))))
    }

    async fn infer_stats(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        table_schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Statistics> {
        statistics::of_file(&self.files(state, store).open(object).await?, &table_schema)
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        config: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let source = config.file_source().downcast_ref::<VortexSource>();
        let source = source.ok_or_else(|| internal_datafusion_err!("the Vortex format needs a VortexSource"))?;
        let source = source.clone().with_cache(state.runtime_env().cache_manager.get_file_metadata_cache());
        Ok(DataSourceExec::from_data_source(FileScanConfigBuilder::from(config).with_source(Arc::new(source)).build()))
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        _state: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.insert_op != InsertOp::Append {
            return not_impl_err!("{} is not supported for Vortex tables", config.insert_op);
        }
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(VortexSink::new(config)), order)))
    }

    fn file_source(&self, table_schema: TableSchema) -> Arc<dyn FileSource> {
        Arc::new(VortexSource::new(table_schema).with_options(self.options.clone()))
    }
}

/// Text and binary take the form of the session's `VARCHAR`, which Ballista sets to plain.
fn preferred_form(field: &FieldRef, views: bool) -> FieldRef {
    let data_type = match (field.data_type(), views) {
        (DataType::Utf8 | DataType::LargeUtf8, true) => DataType::Utf8View,
        (DataType::Binary | DataType::LargeBinary, true) => DataType::BinaryView,
        (DataType::Utf8View, false) => DataType::Utf8,
        (DataType::BinaryView, false) => DataType::Binary,
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
