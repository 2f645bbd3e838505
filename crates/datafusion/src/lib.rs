//! Vortex as a [DataFusion](https://datafusion.apache.org) file format.
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("numbers.vortex").display().to_string();
//! let session = vortical_datafusion::session()?;
//! session.sql(&format!("COPY (SELECT value AS n FROM range(1000)) TO '{path}'")).await?.collect().await?;
//! let small = session.sql(&format!("SELECT n FROM '{path}' WHERE n < 10")).await?;
//! assert_eq!(small.count().await?, 10);
//! # Ok(())
//! # }
//! ```
//!
//! To add the format to a session of your own, call [`register`].

mod files;
mod filter;
mod format;
mod memo;
mod metrics;
mod opener;
mod options;
mod session;
mod sink;
mod source;
mod statistics;
mod translate;

use datafusion::error::DataFusionError;

pub use crate::format::{VortexFormat, VortexFormatFactory};
pub use crate::options::VortexTableOptions;
pub use crate::session::{register, runtime_env, session};
pub use crate::sink::VortexSink;
pub use crate::source::VortexSource;

/// The name of the format in SQL, and the extension of its files.
const EXTENSION: &str = "vortex";

fn external(error: vortical::Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
