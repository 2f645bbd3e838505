//! Ballista's executor, with the Vortex format registered.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use clap::Parser;
use vortical_ballista::{VortexLogicalCodec, VortexPhysicalCodec, serve, session_config};

/// Runs the tasks of a vortical-scheduler.
#[derive(Parser)]
#[command(name = "vortical-executor", version)]
struct Arguments {
    /// The scheduler's name or address
    #[arg(long, default_value = "127.0.0.1")]
    scheduler_host: String,
    /// The scheduler's port
    #[arg(long, default_value_t = 50050)]
    scheduler_port: u16,
    /// The address to listen on. Ballista has no authentication, so choose one that only trusted machines reach
    #[arg(long, default_value = "127.0.0.1")]
    bind_host: IpAddr,
    /// The port from which results are fetched
    #[arg(long, default_value_t = 50051)]
    bind_port: u16,
    /// The port on which tasks arrive
    #[arg(long, default_value_t = 50052)]
    bind_grpc_port: u16,
    /// The name or address by which the others reach this machine [default: the bind host]
    #[arg(long)]
    external_host: Option<String>,
    /// Cores to offer [default: all]
    #[arg(long)]
    vcores: Option<NonZeroUsize>,
    /// The directory for intermediate results [default: a temporary one]
    #[arg(long)]
    work_dir: Option<String>,
}

fn main() -> std::process::ExitCode {
    let arguments = Arguments::parse();
    let defaults = ExecutorProcessConfig::default();
    let spill_directory = arguments.work_dir.clone().map_or_else(std::env::temp_dir, Into::into);
    let runtime = move |_: &_| vortical_datafusion::runtime_env().with_temp_file_path(&spill_directory).build_arc();
    let config = ExecutorProcessConfig {
        scheduler_host: arguments.scheduler_host,
        scheduler_port: arguments.scheduler_port,
        // Processes of a cluster start in any order.
        scheduler_connect_timeout_seconds: 60,
        bind_host: arguments.bind_host.to_string(),
        port: arguments.bind_port,
        grpc_port: arguments.bind_grpc_port,
        external_host: Some(arguments.external_host.unwrap_or_else(|| arguments.bind_host.to_string())),
        vcores: arguments.vcores.map_or(defaults.vcores, NonZeroUsize::get),
        work_dir: arguments.work_dir,
        override_runtime_producer: Some(Arc::new(runtime)),
        override_config_producer: Some(Arc::new(session_config)),
        override_logical_codec: Some(Arc::new(VortexLogicalCodec::default())),
        override_physical_codec: Some(Arc::new(VortexPhysicalCodec::default())),
        ..defaults
    };
    serve(start_executor_process(Arc::new(config)))
}
