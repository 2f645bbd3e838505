//! Writing a local file so that it appears whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;
use vortical_error::{Error, Result};
use vortical_file::Sink;

/// The disk is set to work after every so many bytes, which leaves little for the final sync.
const WRITEBACK_BYTES: u64 = 4 << 20;

/// A [`Sink`] that replaces the file at a path in one step, once the new one is on disk.
///
/// Until then the old file is untouched, and a sink that is dropped leaves nothing. On most Linux file systems the
/// new file has no name until then, so even a killed process leaves nothing. A symbolic link is followed, and the old
/// file's permissions are kept. A device or a pipe is written to directly.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    path: PathBuf,
    draft: Draft,
    written: u64,
}

#[derive(Debug)]
enum Draft {
    Unnamed,
    /// Deleted when dropped.
    Named(TempPath),
    /// The file is the destination itself.
    InPlace,
}

impl AtomicFile {
    /// Starts a file that will be at `path`. Fails now if it could not be put there.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref()).map_err(|error| Error::from(error).in_file(path.as_ref().display()))
    }

    fn start(path: &Path) -> io::Result<Self> {
        if path.as_os_str().to_string_lossy().ends_with(path::is_separator) {
            return Err(ErrorKind::IsADirectory.into());
        }
        // A rename would replace even a file that is protected against writing, so ask for that right first.
        let old = match File::options().write(true).open(path) {
            Ok(file) => match file.metadata()? {
                old if old.is_file() => Some(old),
                _ => return Ok(Self { file, path: path.into(), draft: Draft::InPlace, written: 0 }),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // The open above has ruled out a loop of links.
        let mut path = path::absolute(path)?;
        while let Ok(target) = fs::read_link(&path) {
            path = folder(&path).join(target);
        }
        let (file, draft) = match system::create_unnamed(folder(&path)) {
            Some(file) => (file, Draft::Unnamed),
            None => {
                let create = |name: &Path| File::create_new(name);
                let (file, name) = hidden_name().make_in(folder(&path), create)?.into_parts();
                (file, Draft::Named(name))
            }
        };
        old.map_or(Ok(()), |old| inherit(&file, &old))?;
        Ok(Self { file, path, draft, written: 0 })
    }

    fn publish(&mut self) -> io::Result<()> {
        let name = match std::mem::replace(&mut self.draft, Draft::InPlace) {
            Draft::InPlace => return Ok(()),
            Draft::Named(name) => self.file.sync_all().map(|()| name)?,
            Draft::Unnamed => {
                self.file.sync_all()?;
                // A link cannot replace a file, so the new one has a name of its own for an instant.
                hidden_name().make_in(folder(&self.path), |name| system::link(&self.file, name))?.into_temp_path()
            }
        };
        name.persist(&self.path)?;
        // The file is in place, so the write has not failed if its folder cannot be synced, as on Windows.
        let _ = File::open(folder(&self.path)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Sink for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes)?;
        let started = self.written - self.written % WRITEBACK_BYTES;
        self.written += bytes.len() as u64;
        if self.written - started >= WRITEBACK_BYTES {
            system::start_writeback(&self.file, started..self.written - self.written % WRITEBACK_BYTES);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.publish()?)
    }
}

fn folder(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

fn hidden_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".vortical-").suffix(".tmp");
    builder
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away, and others may pick only among their groups.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod system {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::ops::Range;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// A file without a name, if the file system has such files and [`link`] will be able to name it.
    pub(super) fn create_unnamed(folder: &Path) -> Option<File> {
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(handle(file))?, CString::new(name.as_os_str().as_bytes())?);
        // SAFETY: both strings end in a NUL and outlive the call.
        match unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Only a hint: the final sync reports any failure.
    pub(super) fn start_writeback(file: &File, range: Range<u64>) {
        let (start, length) = (range.start as _, (range.end - range.start) as _);
        // SAFETY: the call takes no pointer, and the descriptor is open.
        unsafe { libc::sync_file_range(file.as_raw_fd(), start, length, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn create_unnamed(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn start_writeback(_: &File, _: std::ops::Range<u64>) {}
}
