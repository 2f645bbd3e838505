//! Ballista's scheduler, with the Vortex format registered.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use clap::Parser;
use vortical_ballista::{VortexLogicalCodec, VortexPhysicalCodec, serve, session_config, session_state};

/// Plans queries over Vortex tables and hands their tasks to executors.
#[derive(Parser)]
#[command(name = "vortical-scheduler", version)]
struct Arguments {
    /// The address to listen on. Ballista has no authentication, so choose one that only trusted machines reach
    #[arg(long, default_value = "127.0.0.1")]
    bind_host: IpAddr,
    /// The port for clients and executors
    #[arg(long, default_value_t = 50050)]
    bind_port: u16,
    /// The name or address by which executors reach this machine [default: the bind host]
    #[arg(long)]
    external_host: Option<String>,
}

fn main() -> std::process::ExitCode {
    let Arguments { bind_host, bind_port, external_host } = Arguments::parse();
    let config = SchedulerConfig {
        bind_host: bind_host.to_string(),
        bind_port,
        external_host: external_host.unwrap_or_else(|| bind_host.to_string()),
        override_config_producer: Some(Arc::new(session_config)),
        override_session_builder: Some(Arc::new(session_state)),
        override_logical_codec: Some(Arc::new(VortexLogicalCodec::default())),
        override_physical_codec: Some(Arc::new(VortexPhysicalCodec::default())),
        ..Default::default()
    };
    serve(async {
        let cluster = BallistaCluster::new_from_config(&config).await?;
        start_server(cluster, SocketAddr::new(bind_host, bind_port), Arc::new(config)).await
    })
}
