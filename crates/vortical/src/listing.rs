//! Which files a dataset has, and what their directories say about them.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::DataType;
use vortical_buffer::Source;
use vortical_error::{Error, ErrorKind, Result, invalid};

/// The directory names that stand for null in Hive and in DuckDB.
const NULL_VALUES: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

pub(crate) const NOT_FOUND: ErrorKind = ErrorKind::Io(io::ErrorKind::NotFound);

pub(crate) const MATCHING: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// An open object, and the URL that names it.
pub(crate) type Object = (String, Arc<dyn Source>);

/// A file of a dataset.
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    /// The object, if the path is a URL.
    pub(crate) source: Option<Arc<dyn Source>>,
    /// The `key=value` directories above it, outermost first.
    keys: Vec<(String, Option<String>)>,
}

/// The location as text, if it starts with a scheme.
pub(crate) fn url(location: &Path) -> Option<&str> {
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    location.to_str().filter(|text| text.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)))
}

/// Expands directories and patterns. Only directories below those that all locations share give partition keys.
pub(crate) fn list(locations: &[&Path], list_url: impl Fn(&str) -> Result<Vec<Object>>) -> Result<Vec<Found>> {
    let (mut files, mut root) = (Vec::new(), None::<PathBuf>);
    for &location in locations {
        let fixed = if let Some(url) = url(location) {
            files.extend(list_url(url)?.into_iter().map(|(name, source)| (PathBuf::from(name), Some(source))));
            let directory = files.last().and_then(|(path, _)| path.parent()).unwrap_or(location);
            common_start(directory, &before_pattern(location))
        } else {
            let mut paths = Vec::new();
            let fixed = expand(location, &mut paths).map_err(|error| error.in_file(location.display()))?;
            files.extend(paths.into_iter().map(|path| (path, None)));
            fixed
        };
        root = Some(common_start(root.as_ref().unwrap_or(&fixed), &fixed));
    }
    let root = root.ok_or_else(|| invalid!("no file was given"))?;
    let found = |(path, source): (PathBuf, _)| {
        let directories = without_dots(path.parent().unwrap_or(&path));
        let keys = directories.components().skip(root.components().count()).filter_map(key_value).collect();
        Found { path, source, keys }
    };
    Ok(files.into_iter().map(found).collect())
}

fn common_start(a: &Path, b: &Path) -> PathBuf {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
}

fn before_pattern(location: &Path) -> PathBuf {
    location.components().take_while(|part| !is_pattern(part)).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

pub(crate) fn is_pattern(path: impl AsRef<Path>) -> bool {
    path.as_ref().to_string_lossy().contains(['*', '?', '['])
}

/// Collects the files of one local location, and returns the directory that they are all below.
fn expand(location: &Path, paths: &mut Vec<PathBuf>) -> Result<PathBuf> {
    let (fixed, nothing) = if location.is_dir() {
        walk(location, paths)?;
        (location.to_owned(), "the directory holds no .vortex file")
    } else if is_pattern(location) && !location.exists() {
        for path in glob::glob_with(&location.to_string_lossy(), MATCHING).map_err(|error| invalid!("{error}"))? {
            let path = path.map_err(io::Error::from)?;
            if path.is_dir() { walk(&path, paths)? } else { paths.push(path) }
        }
        (before_pattern(location), "no file matches the pattern")
    } else {
        paths.push(location.to_owned());
        return Ok(without_dots(location.parent().unwrap_or(location)));
    };
    // A pattern may match both a directory and what is in it.
    paths.sort();
    paths.dedup();
    if paths.is_empty() { Err(Error::new(NOT_FOUND, nothing)) } else { Ok(without_dots(&fixed)) }
}

/// Whether a name in a listing is data. Tools keep their own files under names that start with a dot or underscore.
pub(crate) fn is_visible(name: &str) -> bool {
    !name.starts_with(['.', '_']) || name.contains('=')
}

pub(crate) fn is_vortex(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|end| end.eq_ignore_ascii_case("vortex"))
}

fn walk(directory: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    let entries = walkdir::WalkDir::new(directory).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || is_visible(&entry.file_name().to_string_lossy())) {
        let entry = entry.map_err(io::Error::from)?;
        if entry.file_type().is_file() && is_vortex(entry.path()) {
            paths.push(entry.into_path());
        }
    }
    Ok(())
}

fn key_value(directory: Component) -> Option<(String, Option<String>)> {
    let (key, value) = directory.as_os_str().to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(key), (!NULL_VALUES.contains(&value)).then(|| decode(value))))
}

/// For each file, its partition columns as arrays of one row.
pub(crate) fn partition_values(files: &[Found]) -> Vec<Vec<(String, ArrayRef)>> {
    let mut columns = Vec::<(&String, ArrayRef)>::new();
    for (key, _) in files.iter().flat_map(|file| &file.keys) {
        if columns.iter().all(|(known, _)| *known != key) {
            let values = files.iter().map(|file| file.keys.iter().rfind(|(name, _)| name == key)?.1.as_deref());
            columns.push((key, typed(values.collect())));
        }
    }
    (0..files.len())
        .map(|file| columns.iter().map(|(key, values)| ((*key).clone(), values.slice(file, 1))).collect())
        .collect()
}

/// Integers or dates if each value reads back as it is spelled, so that `007` stays text.
fn typed(text: StringArray) -> ArrayRef {
    let exactly = |kind: DataType| {
        let values = arrow_cast::cast(&text, &kind).ok()?;
        (*arrow_cast::cast(&values, &DataType::Utf8).ok()? == text).then_some(values)
    };
    let typed =
        [DataType::Int64, DataType::Date32].into_iter().filter(|_| text.null_count() < text.len()).find_map(exactly);
    typed.unwrap_or_else(|| Arc::new(text))
}
