//! User metadata. A file has room for only 16 values, so all of a user's pairs share one.

use std::collections::BTreeMap;

use prost::Message;
use vortical_error::{Result, corrupt};

/// Values by their keys.
pub type Metadata = BTreeMap<String, Vec<u8>>;

/// The key of the user's pairs.
pub(crate) const USER_KEY: &str = "vortical.user";
/// The key of the Arrow schema's differences from the default mapping.
pub(crate) const SCHEMA_KEY: &str = "vortical.arrow";
pub(crate) const MAX_KEYS: usize = 16;

#[derive(Message)]
struct Pairs {
    #[prost(btree_map = "string, bytes", tag = 1)]
    pairs: Metadata,
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Metadata> {
    Pairs::decode(bytes).map(|pairs| pairs.pairs).map_err(|error| corrupt!("the user metadata is damaged: {error}"))
}

/// No pairs give no bytes.
pub(crate) fn encode(pairs: Metadata) -> Vec<u8> {
    Pairs { pairs }.encode_to_vec()
}
