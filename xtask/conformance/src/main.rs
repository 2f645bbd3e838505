//! Checks every file of the corpus in the folder given.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use vortical::ErrorKind;

fn main() -> Result<ExitCode> {
    let folder = std::env::args_os().nth(1).context("name a folder that has a manifest.json")?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for entry in vortical_conformance::manifest(Path::new(&folder))? {
        let Err(error) = std::panic::catch_unwind(|| entry.check()).unwrap_or_else(|_| Err(anyhow!("panicked"))) else {
            passed += 1;
            continue;
        };
        // The unstable edition is optional, as long as what we lack is refused by name.
        let name = entry.file.strip_prefix(&folder)?.display().to_string();
        let refused =
            error.downcast_ref::<vortical::Error>().is_some_and(|error| error.kind() == ErrorKind::Unsupported);
        let (verdict, count) =
            if refused && name.contains("-unstable") { ("skipped", &mut skipped) } else { ("FAILED", &mut failed) };
        println!("{verdict} {name}: {error:#}");
        *count += 1;
    }
    println!("conformance: {passed} passed, {failed} failed, {skipped} skipped");
    Ok(if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
