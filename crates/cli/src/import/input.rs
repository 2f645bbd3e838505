//! Finds the input files, and tells their format from their content.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use flate2::bufread::MultiGzDecoder;
use vortical::Dataset;
use vortical_csv::Input;
use vortical_error::{Error, Result, invalid};

use crate::progress::Progress;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    #[value(alias = "tsv")]
    Csv,
    #[value(alias = "ndjson", alias = "json")]
    Jsonl,
    Parquet,
    #[value(alias = "feather", alias = "arrows", alias = "ipc")]
    Arrow,
    Vortex,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["CSV", "JSON Lines", "Parquet", "Arrow", "Vortex"][*self as usize])
    }
}

/// The format that a name suggests, looking through `.gz` and `.zst`.
fn kind_by_name(name: &str) -> Option<Kind> {
    let name = name.split('?').next().filter(|_| name.contains("://")).unwrap_or(name).to_ascii_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    clap::ValueEnum::from_str(name.rsplit_once('.')?.1, false).ok()
}

/// Whether a name is that of a table in another format than Vortex.
pub fn is_foreign(name: &str) -> bool {
    kind_by_name(name).is_some_and(|kind| kind != Kind::Vortex)
}

pub enum Inputs {
    Files(Kind, Vec<Local>),
    Vortex(Dataset),
}

impl Inputs {
    pub fn find(names: &[String], given: Option<Kind>) -> Result<Self> {
        let mut files = Vec::new();
        for name in names {
            match expand(name, given).map_err(|error| error.in_file(name))? {
                Some(found) => files.extend(found),
                None => return Ok(Self::Vortex(Dataset::open(names)?)),
            }
        }
        let kind_of = |file: &Local| given.map_or_else(|| file.kind().map_err(|error| error.in_file(&file.name)), Ok);
        let kind = kind_of(&files[0])?;
        for file in &files[1..] {
            let other = kind_of(file)?;
            if other != kind {
                return Err(invalid!("this is {other}, but {} is {kind}", files[0].name).in_file(&file.name));
            }
        }
        if let (Kind::Vortex, [file @ Local { spooled: Some(_), .. }]) = (kind, files.as_slice()) {
            let mut bytes = Vec::new();
            file.file()?.read_to_end(&mut bytes)?;
            return Ok(Self::Vortex(vortical::File::from_bytes(bytes)?.into()));
        } else if kind == Kind::Vortex {
            let paths: Vec<_> = files.iter().map(|file| file.path.to_string_lossy().into_owned()).collect();
            return Ok(Self::Vortex(Dataset::open(&paths)?));
        }
        Ok(Self::Files(kind, files))
    }

    pub fn kind(&self) -> Kind {
        if let Self::Files(kind, _) = self { *kind } else { Kind::Vortex }
    }
}

/// The files that an argument stands for, of which there is at least one; or `None` for a Vortex dataset.
fn expand(name: &str, given: Option<Kind>) -> Result<Option<Vec<Local>>> {
    let path = Path::new(name);
    if name == "-" {
        return Ok(Some(vec![Local::spool("stdin", io::stdin().lock())?]));
    } else if name.contains("://") {
        let foreign = given.map_or(is_foreign(name), |kind| kind != Kind::Vortex);
        return foreign.then(|| Ok(vec![Local::download(name)?])).transpose();
    }
    let is_pattern = !path.exists() && name.contains(['*', '?', '[']);
    if !is_pattern && !path.is_dir() {
        return Ok(Some(vec![Local::open(path)?]));
    }

    let pattern = if is_pattern { name.into() } else { format!("{}/**/*", glob::Pattern::escape(name)) };
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    let matches = glob::glob_with(&pattern, options).map_err(|error| invalid!("{error}"))?;
    let mut paths = matches.map(|path| Ok(path.map_err(io::Error::from)?)).collect::<Result<Vec<_>>>()?;
    let named = |path: &PathBuf| kind_by_name(&path.to_string_lossy());
    paths.retain(|path| path.is_file() && (is_pattern || named(path).is_some()));
    if paths.is_empty() {
        return Err(invalid!("no CSV, JSON Lines, Parquet, Arrow or Vortex file is there"));
    } else if paths.iter().all(|path| named(path) == Some(Kind::Vortex)) {
        return Ok(None);
    }
    // An earlier import into the same directory is no input.
    paths.retain(|path| named(path) != Some(Kind::Vortex));
    if !is_pattern && paths.iter().any(|file| file.parent() != Some(path)) {
        return Err(invalid!("it has tables in subdirectories, whose names would be lost; a glob imports them anyway"));
    }
    paths.iter().map(|path| Local::open(path)).collect::<Result<_>>().map(Some)
}

/// A file that can be read more than once.
pub struct Local {
    pub name: String,
    path: PathBuf,
    size: u64,
    /// The copy of a stream. It has no name, so that nothing is left behind however the process ends.
    spooled: Option<File>,
}

impl Local {
    fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let metadata = fs::metadata(path).map_err(|error| Error::from(error).in_file(&name))?;
        match metadata.is_file() {
            true => Ok(Self { name, path: path.into(), size: metadata.len(), spooled: None }),
            false => Self::spool(&name, File::open(path)?),
        }
    }

    fn spool(name: &str, mut stream: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        let size = io::copy(&mut stream, &mut file)?;
        Ok(Self { name: name.into(), path: name.into(), size, spooled: Some(file) })
    }

    fn download(url: &str) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        let name = super::download::copy(url, &mut file)?;
        Ok(Self { path: name.clone().into(), name, size: file.metadata()?.len(), spooled: Some(file) })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The file, at its start. Of a spooled file, only the newest handle may be used.
    pub fn file(&self) -> io::Result<File> {
        let mut file = self.spooled.as_ref().map_or_else(|| File::open(&self.path), File::try_clone)?;
        file.rewind()?;
        Ok(file)
    }

    /// The decompressed content, whose reading advances `progress`.
    pub fn text<'a>(&'a self, progress: &'a Progress) -> Input<'a> {
        Input::new(&self.name, move || decompress(Counted { file: self.file()?, progress: progress.clone() }))
    }

    fn kind(&self) -> Result<Kind> {
        let mut magic = Vec::new();
        self.file()?.take(8).read_to_end(&mut magic)?;
        Ok(match (magic.as_slice(), kind_by_name(&self.name)) {
            ([], _) => return Err(invalid!("the file is empty")),
            ([b'P', b'A', b'R', b'1', 0x00 | 0x15 | 0x26, ..], _) => Kind::Parquet,
            (b"ARROW1\0\0" | [0xff, 0xff, 0xff, 0xff, ..], _) => Kind::Arrow,
            ([b'V', b'T', b'X', b'F', ..], _) => Kind::Vortex,
            ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..], _) => {
                return Err(invalid!("this is a workbook or a zip archive; save the sheet as CSV, or unpack it"));
            }
            ([b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..], _) => {
                return Err(invalid!(
                    "only gzip and zstd are unpacked; pipe this through bzcat or xzcat, with - as IN"
                ));
            }
            (_, Some(kind)) => kind,
            (_, None) => {
                let mut start = Vec::new();
                let input = Input::new(&self.name, || decompress(self.file()?));
                input.open_text(None)?.take(256).read_to_end(&mut start)?;
                let start: Vec<_> = start.into_iter().filter(|byte| !byte.is_ascii_whitespace()).collect();
                if start.starts_with(b"{\"") || start.starts_with(b"[{") { Kind::Jsonl } else { Kind::Csv }
            }
        })
    }
}

fn decompress(bytes: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let mut bytes = BufReader::new(bytes);
    Ok(match bytes.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(bytes)?)
        }
        _ => Box::new(bytes),
    })
}

struct Counted {
    file: File,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.progress.advance(count as u64)?;
        Ok(count)
    }
}
