//! Vortex tables on a [Ballista](https://datafusion.apache.org/ballista/) cluster.
//!
//! Start the `vortical-scheduler` and `vortical-executor` programs of this package, then [`connect`]:
//!
//! ```no_run
//! # async fn run() -> datafusion::error::Result<()> {
//! let session = vortical_ballista::connect("df://localhost:50050").await?;
//! session.sql("CREATE EXTERNAL TABLE trips STORED AS vortex LOCATION 's3://bucket/trips/'").await?;
//! session.sql("SELECT city, count(*) FROM trips GROUP BY city").await?.show().await?;
//! # Ok(())
//! # }
//! ```
//!
//! Programs of your own need [`session_config`] and [`session_state`], or just the two codecs.

mod logical;
mod physical;
mod serve;
mod table;
mod wire;

use std::sync::Arc;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::catalog::DynamicFileCatalog;
use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use vortical_datafusion::VortexTableOptions;

pub use crate::logical::VortexLogicalCodec;
pub use crate::physical::VortexPhysicalCodec;
pub use crate::serve::serve;
pub use crate::table::{VortexTable, VortexTableFactory};

/// Ballista's configuration with the Vortex options and codecs, for clients, schedulers and executors alike.
pub fn session_config() -> SessionConfig {
    SessionConfig::new_with_ballista()
        .with_option_extension(VortexTableOptions::default())
        .with_ballista_logical_extension_codec(Arc::new(VortexLogicalCodec::default()))
        .with_ballista_physical_extension_codec(Arc::new(VortexPhysicalCodec::default()))
}

/// Ballista's session state, able to plan Vortex tables and to reach object stores.
pub fn session_state(config: SessionConfig) -> Result<SessionState> {
    let state = SessionStateBuilder::new_from_existing(ballista_core::utils::default_session_builder(config)?);
    let state = state.with_runtime_env(vortical_datafusion::runtime_env().build_arc()?);
    let mut state = state.with_table_factory("VORTEX".into(), Arc::new(VortexTableFactory)).build();
    vortical_datafusion::register(&mut state)?;
    Ok(state)
}

/// A session whose queries run on the cluster of the scheduler at `url`, such as `df://localhost:50050`.
pub async fn connect(url: &str) -> Result<SessionContext> {
    let state = session_state(session_config().with_information_schema(true))?;
    let files = Arc::new(table::UrlTables::default());
    let catalogs = Arc::new(DynamicFileCatalog::new(state.catalog_list().clone(), files.clone()));
    let state = SessionStateBuilder::new_from_existing(state).with_catalog_list(catalogs).build();
    let session = SessionContext::remote_with_state(url, state).await?;
    files.0.session_store().with_state(session.state_weak_ref());
    Ok(session)
}
