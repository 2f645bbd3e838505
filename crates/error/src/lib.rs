//! The error type of the Vortical crates.
//!
//! An error has one of four kinds, and gains the path, column and rows it concerns on its way up.
//!
//! ```
//! use vortical_error::{ErrorKind, corrupt};
//!
//! let error = corrupt!("checksum mismatch").in_rows(0..8192).in_column("close").in_file("k.vortex");
//! assert_eq!(error.kind(), ErrorKind::Corrupt);
//! assert_eq!(error.to_string(), r#"k.vortex: column "close", rows 0..8192: checksum mismatch"#);
//! ```

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::ArrowError;

/// The result of a fallible Vortical call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The bytes are not what the format allows.
    Corrupt,
    /// The input is valid, but needs a feature that is missing or exceeds a stated limit.
    Unsupported,
    /// The caller asked for something that makes no sense.
    InvalidArgument,
    /// The operating system or the object store failed.
    Io(io::ErrorKind),
}

/// A failure, with where it happened. Clones are cheap, so one failed read can fail all who wait for it.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    column: Option<String>,
    rows: Option<Range<u64>>,
}

impl Error {
    /// An error without a location. The macros of this crate are shorter.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Arc::new(Details { kind, message: message.to_string(), file: None, column: None, rows: None }))
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The path or URL concerned, if known.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The column concerned, if known.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// Names the path or URL, unless one is named already.
    pub fn in_file(mut self, file: impl Display) -> Self {
        Arc::make_mut(&mut self.0).file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the column, unless one is named already.
    pub fn in_column(mut self, column: impl Display) -> Self {
        Arc::make_mut(&mut self.0).column.get_or_insert_with(|| column.to_string());
        self
    }

    /// Names the rows, unless some are named already.
    pub fn in_rows(mut self, rows: Range<u64>) -> Self {
        Arc::make_mut(&mut self.0).rows.get_or_insert(rows);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.0.file {
            write!(f, "{file}: ")?;
        }
        // Debug formatting escapes any control characters in a name that came from a file.
        match (&self.0.column, &self.0.rows) {
            (Some(column), Some(rows)) => write!(f, "column {column:?}, rows {rows:?}: ")?,
            (Some(column), None) => write!(f, "column {column:?}: ")?,
            (None, Some(rows)) => write!(f, "rows {rows:?}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(ErrorKind::Io(error.kind()), error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            ArrowError::ExternalError(error) => {
                error.downcast().map_or_else(|error| Self::new(ErrorKind::InvalidArgument, error), |ours| *ours)
            }
            error => Self::new(ErrorKind::InvalidArgument, error),
        }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Io(kind) => Self::new(kind, error),
            _ => Self::other(error),
        }
    }
}

/// Formats an [`ErrorKind::Corrupt`] error.
#[macro_export]
macro_rules! corrupt {
    ($($text:tt)+) => { $crate::Error::new($crate::ErrorKind::Corrupt, format_args!($($text)+)) };
}

/// Formats an [`ErrorKind::Unsupported`] error.
#[macro_export]
macro_rules! unsupported {
    ($($text:tt)+) => { $crate::Error::new($crate::ErrorKind::Unsupported, format_args!($($text)+)) };
}

/// Formats an [`ErrorKind::InvalidArgument`] error.
#[macro_export]
macro_rules! invalid {
    ($($text:tt)+) => { $crate::Error::new($crate::ErrorKind::InvalidArgument, format_args!($($text)+)) };
}

/// Returns an [`ErrorKind::Corrupt`] error unless a condition on a file's content holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($text:tt)+) => {
        if !$condition {
            return Err($crate::corrupt!($($text)+));
        }
    };
}
