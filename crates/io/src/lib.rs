//! Local files, object stores and thread pools for Vortex scans and writes.
//!
//! ```
//! use vortical_buffer::Source;
//! use vortical_io::{Driver, LocalFile, Threads};
//!
//! let file = LocalFile::open("Cargo.toml".as_ref())?;
//! let driver = Driver::blocking(&Threads::Count(2))?;
//! let start = driver.block_on(driver.spawn(file.read(0..9)))?;
//! assert_eq!(*start, *b"[package]");
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod atomic;
mod driver;
mod local;
#[cfg(feature = "object-store")]
pub mod remote;
mod threads;

pub use atomic::AtomicFile;
pub use driver::Driver;
pub use local::LocalFile;
pub use pollster::block_on;
pub use threads::Threads;
