//! The Vortex scan core: splits, pushdown and random access. It does no IO of its own and starts no thread.
//!
//! A [`Plan`] yields [`Split`]s, which are futures that any executor can run. They wait only on their file's
//! [`Source`](vortical_buffer::Source).
//!
//! ```
//! use std::sync::Arc;
//!
//! use futures::StreamExt;
//! use vortical_array::Registry;
//! use vortical_buffer::Source;
//! use vortical_expr::col;
//! use vortical_scan::{Cache, Plan, Query, Reader};
//!
//! async fn count_late(source: Arc<dyn Source>, registry: Arc<Registry>) -> vortical_error::Result<usize> {
//!     let reader = Reader::open("flights".into(), source, 1 << 16, registry, Arc::new(Cache::new(1 << 20))).await?;
//!     let query = Query { columns: Some(Vec::new()), filter: Some(col("delay").gt(60)), ..Query::default() };
//!     let (mut splits, mut rows) = (Plan::new(Arc::new(reader.into()), query)?.splits(), 0);
//!     while let Some(split) = splits.next().await {
//!         rows += split.await?.map_or(0, |batch| batch.num_rows());
//!     }
//!     Ok(rows)
//! }
//! ```

mod adapt;
mod cache;
mod column;
mod cursor;
mod fetch;
mod filter;
mod metrics;
mod plan;
mod prune;
mod reader;
mod session;
mod split;
mod table;
mod take;

pub use adapt::TextForm;
pub use cache::Cache;
pub use cursor::Cursor;
pub use metrics::Metrics;
pub use plan::{Plan, Query};
pub use prune::Zones;
pub use reader::Reader;
pub use split::Split;
pub use table::{Part, Table, merge_fields};
pub use take::{TakeTask, Taken};
