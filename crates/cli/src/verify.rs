//! `vortical verify`

use std::io::Write;

use vortical_error::{Result, corrupt};

use crate::progress::Progress;
use crate::query::Files;
use crate::terminal::{counted, escape, message, print};
use crate::threads;

/// Check checksums, structure, text and statistics
///
/// Reads every byte of any writer's file. The exit status is 1 if there is a fault.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical verify flights.vortex
  vortical verify archive/")]
pub struct Args {
    #[command(flatten)]
    files: Files,
}

pub fn run(args: Args) -> Result<()> {
    let options = vortical::OpenOptions::new();
    let files = options.open_each(&args.files.names)?;
    let (total, mut faulty) = (files.len(), 0);
    let progress = Progress::new("verifying", total as u64);
    let mut report = String::new();
    for file in files {
        match file.and_then(|file| Ok((threads::pool()?.install(|| vortical::verify(&file))?, file))) {
            Ok((verified, file)) => {
                let checksums = match verified.has_checksums {
                    true => "checksums match",
                    false => "no checksums, so damaged values may go unnoticed",
                };
                report += &format!("{}: ok, {}, {checksums}\n", escape(file.name()), counted(verified.rows, "row"));
            }
            Err(error) if total == 1 => return Err(error),
            Err(error) => {
                progress.above(|| message(format_args!("error: {error}")));
                faulty += 1;
            }
        }
        progress.advance(1)?;
    }
    drop(progress);
    if faulty == 0 {
        return print(&report);
    }
    // A closed pipe must not turn the failure into a quiet success.
    let _ = std::io::stdout().write_all(report.as_bytes());
    Err(corrupt!("{faulty} of {total} files failed verification"))
}
