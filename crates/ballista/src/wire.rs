//! The messages that carry Vortex plan nodes between clients, schedulers and executors.

use std::collections::HashMap;

use datafusion::common::{DataFusionError, Result};
use datafusion::config::ExtensionOptions;
use datafusion_proto::generated::datafusion_common;
use datafusion_proto::protobuf;
use prost::Message;
use vortical_datafusion::VortexTableOptions;

/// No protobuf message starts with a zero byte, so this tells ours from Ballista's.
const MARK: &[u8] = b"\0vortex";

pub(crate) fn encode(message: &impl Message, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(MARK);
    message.encode(out).map_err(|error| DataFusionError::External(error.into()))
}

/// `None` if the bytes are not ours.
pub(crate) fn decode<M: Message + Default>(bytes: &[u8]) -> Result<Option<M>> {
    bytes.strip_prefix(MARK).map(M::decode).transpose().map_err(|error| DataFusionError::External(error.into()))
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Options {
    #[prost(map = "string, string", tag = 1)]
    values: HashMap<String, String>,
}

impl Options {
    pub fn new(options: &VortexTableOptions) -> Self {
        Self { values: options.entries().into_iter().filter_map(|entry| Some((entry.key, entry.value?))).collect() }
    }

    pub fn parse(&self) -> Result<VortexTableOptions> {
        let mut options = VortexTableOptions::default();
        self.values.iter().try_for_each(|(key, value)| options.set(key, value))?;
        Ok(options)
    }
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Table {
    #[prost(message, required, tag = 1)]
    pub options: Options,
    #[prost(message, repeated, tag = 2)]
    pub locations: Vec<Location>,
    #[prost(string, tag = 3)]
    pub file_extension: String,
    /// How many of the table's last columns come from directory names.
    #[prost(uint32, tag = 4)]
    pub partition_columns: u32,
    #[prost(message, repeated, tag = 5)]
    pub sort_orders: Vec<protobuf::SortExprNodeCollection>,
    #[prost(message, optional, tag = 6)]
    pub constraints: Option<datafusion_common::Constraints>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Location {
    #[prost(string, tag = 1)]
    pub url: String,
    #[prost(string, optional, tag = 2)]
    pub glob: Option<String>,
}

/// A scan or a sink.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Plan {
    #[prost(message, optional, tag = 1)]
    pub scan: Option<Scan>,
    #[prost(message, optional, tag = 2)]
    pub sink: Option<Sink>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Scan {
    #[prost(message, required, tag = 1)]
    pub options: Options,
    #[prost(message, required, tag = 2)]
    pub config: protobuf::FileScanExecConf,
    #[prost(message, optional, tag = 3)]
    pub predicate: Option<protobuf::PhysicalExprNode>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Sink {
    #[prost(message, required, tag = 1)]
    pub config: protobuf::FileSinkConfig,
    #[prost(message, repeated, tag = 2)]
    pub sort_order: Vec<protobuf::PhysicalSortExprNode>,
}
