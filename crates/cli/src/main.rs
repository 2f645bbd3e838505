//! The `vortical` command. Each subcommand has a module, and is thin glue over the library crates.

mod count;
mod export;
mod extremes;
mod import;
mod inspect;
mod output;
mod progress;
mod query;
mod schema;
mod select;
mod sql;
mod stats;
mod terminal;
mod threads;
mod verify;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};
use vortical_error::Result;

/// Keeps freed batches mapped, where the system allocator would fault their pages in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Convert, query and explain Vortex columnar files.
#[derive(Parser)]
#[command(name = "vortical", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the elapsed time on stderr
    #[arg(long, global = true, help_heading = "Global options")]
    timing: bool,
    /// Use this many worker threads [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Global options")]
    threads: Option<u16>,
}

const EXAMPLES: &str = "Examples:
  vortical import flights.csv flights.vortex
  vortical inspect flights.vortex
  vortical select flights.vortex carrier dest --where 'dep_delay > 300'
  vortical export flights.vortex flights.parquet";

#[derive(Subcommand)]
enum Command {
    Import(Box<import::Args>),
    Export(export::Args),
    Select(select::Args),
    Count(count::Args),
    Schema(schema::Args),
    Stats(stats::Args),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Sql(sql::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:\n  source <(vortical completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Import(args) => import::run(*args),
        Command::Export(args) => export::run(args),
        Command::Select(args) => select::run(args),
        Command::Count(args) => count::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Sql(args) => sql::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "vortical", &mut script);
            Ok(terminal::Stdout::new().write_all(&script)?)
        }
    }
}

fn main() -> ExitCode {
    let start = Instant::now();
    let cli = Cli::parse();
    threads::set(cli.threads.map_or(0, usize::from));
    let result = run(cli.command);
    if let Err(error) = &result {
        terminal::message(format_args!("error: {error}"));
    }
    if cli.timing {
        terminal::message(format_args!("elapsed: {:.1} ms", start.elapsed().as_secs_f64() * 1e3));
    }
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => progress::interrupted().unwrap_or(ExitCode::FAILURE),
    }
}
