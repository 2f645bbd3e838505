//! What the scheduler and executor programs share.

use std::error::Error;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

/// Runs a server to its end, logging to stderr as `RUST_LOG` says.
pub fn serve(server: impl Future<Output = ballista_core::error::Result<()>>) -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let run = || -> Result<(), Box<dyn Error>> {
        // Plans are serialized by recursion; Ballista's own scheduler takes the same stack size.
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(32 << 20).build()?;
        Ok(runtime.block_on(server)?)
    };
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
