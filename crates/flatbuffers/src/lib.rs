//! FlatBuffers tables of the Vortex file format, generated from `schema/`, and their verification.
//!
//! ```
//! use vortical_flatbuffers::footer::{Id, IdArgs};
//!
//! let mut builder = flatbuffers::FlatBufferBuilder::new();
//! let id = Some(builder.create_string("vortex.flat"));
//! let table = Id::create(&mut builder, &IdArgs { id });
//! builder.finish_minimal(table);
//!
//! let bytes = builder.finished_data();
//! assert_eq!(vortical_flatbuffers::root::<Id>(bytes, "id")?.id(), "vortex.flat");
//! assert!(vortical_flatbuffers::root::<Id>(&bytes[..12], "id").is_err());
//! # Ok::<(), vortical_error::Error>(())
//! ```

use flatbuffers::{Follow, ForwardsUOffset, InvalidFlatbuffer, Verifiable, Verifier, VerifierOptions, WIPOffset};
use vortical_error::{Result, corrupt, unsupported};

#[allow(missing_docs, unsafe_code, unused_imports, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    pub mod array;
    pub mod dtype;
    pub mod footer;
}

pub use generated::{array, dtype, footer};

/// How deep tables may nest. Other readers share this limit.
pub const MAX_DEPTH: usize = 64;

/// Tables and strings may be shared, so a small buffer can describe a huge tree. This caps the growth.
const MAX_EXPANSION: usize = 32;

/// Verifies and returns the root table of `bytes`. Errors call it `what`.
pub fn root<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8], what: &str) -> Result<T::Inner> {
    table_at::<ForwardsUOffset<T>>(bytes, 0, what)
}

/// Verifies and returns the table at a [`position`](footer::Deferred::position) in `bytes`.
#[allow(unsafe_code)]
pub fn table_at<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8], position: usize, what: &str) -> Result<T::Inner> {
    let options = VerifierOptions {
        max_depth: MAX_DEPTH,
        max_tables: bytes.len(),
        max_apparent_size: bytes.len().saturating_mul(MAX_EXPANSION),
        ignore_missing_null_terminator: false,
    };
    match T::run_verifier(&mut Verifier::new(&options, bytes), position) {
        // SAFETY: the verifier has just found a valid `T` at this position.
        Ok(()) => Ok(unsafe { T::follow(bytes, position) }),
        Err(InvalidFlatbuffer::DepthLimitReached) => Err(unsupported!("the {what} is nested too deeply")),
        Err(error) => Err(corrupt!("the {what} is damaged: {}", error.to_string().lines().next().unwrap_or_default())),
    }
}

impl footer::Deferred<'_> {
    /// Where the table is in its buffer, for [`table_at`].
    pub fn position(&self) -> usize {
        self._tab.loc()
    }

    /// Refers to a built table of any type.
    pub fn to<T>(table: WIPOffset<T>) -> WIPOffset<Self> {
        WIPOffset::new(table.value())
    }
}
