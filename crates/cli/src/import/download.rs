//! Reads an object from start to end.

use vortical_error::{Result, unsupported};

pub fn open(_url: &str) -> Result<std::io::Empty> {
    Err(unsupported!("only Vortex files are read from URLs"))
}
