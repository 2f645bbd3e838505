//! Stands in for `remote.rs` without the `object-store` feature.

use vortical_error::{Result, unsupported};
use vortical_file::Sink;

use crate::listing::Object;

pub(crate) fn open(_url: &str, _options: &[(String, String)], _initial_read: usize) -> Result<Object> {
    refuse()
}

pub(crate) fn create(_url: &str, _options: &[(String, String)]) -> Result<(String, Box<dyn Sink>)> {
    refuse()
}

pub(crate) fn list(_url: &str, _options: &[(String, String)], _initial_read: usize) -> Result<Vec<Object>> {
    refuse()
}

fn refuse<T>() -> Result<T> {
    Err(unsupported!("a URL needs a build with the `object-store` feature"))
}
