//! What a URL names in an object store.

use std::sync::Arc;

use vortical_error::{Error, Result, invalid};
use vortical_file::Sink;
use vortical_io::block_on;
use vortical_io::remote::Remote;

use crate::listing::{MATCHING, NOT_FOUND, Object, is_pattern, is_visible, is_vortex};

pub(crate) fn open(url: &str, options: &[(String, String)], initial_read: usize) -> Result<Object> {
    open_object(&Remote::parse(url, options)?, initial_read)
}

pub(crate) fn create(url: &str, options: &[(String, String)]) -> Result<(String, Box<dyn Sink>)> {
    let remote = Remote::parse(url, options)?;
    Ok((remote.to_string(), Box::new(remote.create()?)))
}

/// The object at a URL, or those under a prefix or matching a pattern, by name. There is at least one.
pub(crate) fn list(url: &str, options: &[(String, String)], initial_read: usize) -> Result<Vec<Object>> {
    let remote = Remote::parse(url, options)?;
    let key = remote.path().as_ref();
    let itself = || match open_object(&remote, initial_read) {
        Err(error) if error.kind() == NOT_FOUND => Ok(Vec::new()),
        opened => opened.map(|object| vec![object]),
    };
    // Only a request tells an object from a prefix. The likelier goes first, so that one file needs no right to list.
    let found = if remote.is_web() {
        itself()?
    } else if key.is_empty() || url.ends_with('/') {
        matching(&remote)?
    } else if is_vortex(key) && !is_pattern(key) {
        Some(itself()?).filter(|found| !found.is_empty()).map_or_else(|| matching(&remote), Ok)?
    } else {
        Some(matching(&remote)?).filter(|found| !found.is_empty()).map_or_else(itself, Ok)?
    };
    if found.is_empty() {
        return Err(Error::new(NOT_FOUND, "no such object, and no .vortex object below it").in_file(remote));
    }
    Ok(found)
}

fn open_object(remote: &Remote, initial_read: usize) -> Result<Object> {
    Ok((remote.to_string(), Arc::new(block_on(remote.open(initial_read))?)))
}

/// As in a file system: whatever the pattern matches, and the visible Vortex files below that.
fn matching(remote: &Remote) -> Result<Vec<Object>> {
    let pattern = glob::Pattern::new(remote.path().as_ref()).map_err(|error| invalid!("{error}").in_file(remote))?;
    let is_wanted = |key: &str| {
        let directories = key
            .match_indices('/')
            .map(|(at, _)| (&key[..at], &key[at + 1..]))
            .chain(remote.path().is_root().then_some(("", key)));
        let mut below = directories.filter(|(above, _)| pattern.matches_with(above, MATCHING)).map(|(_, rest)| rest);
        pattern.matches_with(key, MATCHING) || is_vortex(key) && below.any(|rest| rest.split('/').all(is_visible))
    };
    let prefix = remote.at(remote.path().parts().take_while(|part| !is_pattern(part.as_ref())).collect());
    let mut found = block_on(prefix.list())?;
    // Consoles mark directories with empty objects, whose trailing slash is lost in a listing.
    found.retain(|meta| is_wanted(meta.location.as_ref()) && (meta.size > 0 || is_vortex(meta.location.as_ref())));
    found.sort_by(|a, b| a.location.parts().cmp(b.location.parts()));
    let sources = found.into_iter().map(|meta| remote.source(meta));
    Ok(sources.map(|source| (source.remote().to_string(), Arc::new(source) as _)).collect())
}
