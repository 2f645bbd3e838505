//! The Vortex layout tree, which maps rows and columns to segments, and its zone maps.
//!
//! A writer assembles a [`Draft`]. A reader parses it as a [`Layout`], node by node as it descends, so
//! columns that a query does not touch cost next to nothing.
//!
//! ```
//! use vortical_dtype::PType;
//! use vortical_layout::{Draft, Layout, LayoutKind};
//!
//! let (bytes, ids) = Draft::chunked(vec![Draft::flat(0, 100), Draft::flat(1, 20)]).to_flatbuffer();
//! let layout = Layout::parse(bytes.into(), ids, PType::I64.into())?;
//! let LayoutKind::Chunked { starts, .. } = layout.kind()? else { unreachable!() };
//! assert_eq!(starts, &[0, 100, 120]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod draft;
mod tree;
mod zones;

pub use draft::Draft;
pub use tree::{Layout, LayoutKind};
pub use zones::{ZoneColumns, ZoneMap};

const FLAT: &str = "vortex.flat";
const CHUNKED: &str = "vortex.chunked";
const STRUCT: &str = "vortex.struct";
const DICT: &str = "vortex.dict";
const STATS: &str = "vortex.stats";
const ZONED: &str = "vortex.zoned";
const LIST: &str = "vortex.list";
const INDEXED: &str = "vortex.indexed";
