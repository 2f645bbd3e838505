//! `vortical._native`, the compiled half of the Python package. The public API is in `python/vortical`.

mod arrow;
mod call;
mod filter;
mod read;
mod write;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::call::CorruptFileError;
    #[pymodule_export]
    use crate::filter::{Filter, schema_metadata, select_rows};
    #[pymodule_export]
    use crate::read::{Batches, Dataset};
    #[pymodule_export]
    use crate::write::write;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
