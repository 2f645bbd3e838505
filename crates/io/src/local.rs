//! Local files, read by position. They are not mapped, because another process that rewrites a mapped file kills
//! the reader or changes batches that it already holds.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use vortical_buffer::{PoolVec, ReadAt, ReadFuture, Source};
use vortical_error::{Error, ErrorKind, Result};

/// A file on a local disk, as it was when opened. Its reads block whichever thread polls them.
#[derive(Clone)]
pub struct LocalFile {
    handle: Arc<Handle>,
    version: Version,
}

enum Handle {
    Open(File),
    Closed(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
struct Version {
    size: u64,
    modified: Option<SystemTime>,
}

impl From<&Metadata> for Version {
    fn from(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok() }
    }
}

fn changed() -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::Other), "the file changed while it was being read")
}

impl LocalFile {
    /// Opens a file. Replacing or deleting its path later does not disturb it.
    pub fn open(path: &Path) -> Result<Self> {
        let version = Self::inspect(path)?;
        let file = File::open(path).map_err(|error| Error::from(error).in_file(path.display()))?;
        // The path may have been replaced in between.
        let version = file.metadata().map_or(version, |metadata| Version::from(&metadata));
        Ok(Self { handle: Arc::new(Handle::Open(file)), version })
    }

    /// Opens a file anew for each read, so that any number can be open. Replacing it fails those reads.
    pub fn open_on_demand(path: &Path) -> Result<Self> {
        Ok(Self { version: Self::inspect(path)?, handle: Arc::new(Handle::Closed(std::path::absolute(path)?)) })
    }

    /// Looks before opening, since opening a pipe would wait for its writer.
    fn inspect(path: &Path) -> Result<Version> {
        let refuse = |kind, cause| Err(Error::new(ErrorKind::Io(kind), cause));
        let version = match path.metadata() {
            Ok(metadata) if metadata.is_file() => Ok(Version::from(&metadata)),
            Ok(metadata) if metadata.is_dir() => refuse(io::ErrorKind::IsADirectory, "is a directory, not a file"),
            Ok(_) => refuse(io::ErrorKind::NotSeekable, "is a pipe or device, but a Vortex file is read from its end"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => refuse(error.kind(), "no such file"),
            Err(error) => Err(error.into()),
        };
        version.map_err(|error| error.in_file(path.display()))
    }

    fn is_current(&self, metadata: io::Result<Metadata>) -> Result<()> {
        if Version::from(&metadata?) == self.version { Ok(()) } else { Err(changed()) }
    }
}

impl ReadAt for LocalFile {
    fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        let read = match &*self.handle {
            Handle::Open(file) => read_exact_at(file, offset, target),
            Handle::Closed(path) => {
                let file = File::open(path)?;
                self.is_current(file.metadata())?;
                read_exact_at(&file, offset, target)
            }
        };
        read.map_err(|error| if error.kind() == io::ErrorKind::UnexpectedEof { changed() } else { error.into() })
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, target: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, target, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, offset: u64, target: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < target.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut target[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}

impl Source for LocalFile {
    fn size(&self) -> u64 {
        self.version.size
    }

    fn read(&self, range: Range<u64>) -> ReadFuture {
        let file = self.clone();
        Box::pin(async move {
            let mut bytes = PoolVec::new(range.end.saturating_sub(range.start) as usize)?;
            file.read_at(range.start, &mut bytes).map(|()| bytes.freeze())
        })
    }

    fn merge_limit(&self) -> u64 {
        4 << 20
    }

    fn local(&self) -> Option<Arc<dyn ReadAt>> {
        Some(Arc::new(self.clone()))
    }

    fn ensure_unchanged(&self) -> Result<()> {
        self.is_current(match &*self.handle {
            Handle::Open(file) => file.metadata(),
            Handle::Closed(path) => path.metadata(),
        })
    }
}
