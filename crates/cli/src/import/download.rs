//! Reads an object in a store from start to end.

use std::io::Write;

use vortical::OpenOptions;
use vortical::io::block_on;
use vortical_error::Result;

use crate::progress::Progress;

const REQUEST_BYTES: u64 = 16 << 20;

/// Copies the object at `url`, and returns a name for it that is fit for messages.
pub fn copy(url: &str, out: &mut impl Write) -> Result<String> {
    let (name, source) = OpenOptions::new().source(url)?;
    let progress = Progress::new("downloading", source.size());
    for start in (0..source.size()).step_by(REQUEST_BYTES as usize) {
        let bytes = block_on(source.read(start..source.size().min(start + REQUEST_BYTES)));
        let bytes = bytes.map_err(|error| error.in_file(&name))?;
        out.write_all(&bytes)?;
        progress.advance(bytes.len() as u64)?;
    }
    Ok(name)
}
