//! The encodings that files are read with.

use vortical_array::Registry;

/// Every encoding of the core and preview editions. Add your own with [`Registry::with`].
pub fn default_registry() -> Registry {
    Registry::new()
        .with(vortical_zstd::BUFFERS_ID, vortical_zstd::open_buffers)
        .with(vortical_zstd::ID, vortical_zstd::open)
        .with(vortical_fsst::ID, vortical_fsst::open)
        .with(vortical_onpair::ID, vortical_onpair::open)
        .with(vortical_sparse::ID, vortical_sparse::open)
        .with(vortical_runend::ID, vortical_runend::open)
        .with(vortical_dict::ID, vortical_dict::open)
}
