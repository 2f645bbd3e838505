//! The encodings that files are read with.

use vortical_array::Registry;
use vortical_fastlanes::{bitpacked, delta, frame, rle};

/// Every encoding of the core and preview editions. Add your own with [`Registry::with`].
pub fn default_registry() -> Registry {
    Registry::new()
        .with(vortical_bytebool::ID, vortical_bytebool::open)
        .with(delta::ID, delta::open)
        .with(vortical_decimal_parts::V2_ID, vortical_decimal_parts::open)
        .with(vortical_decimal_parts::ID, vortical_decimal_parts::open)
        .with(vortical_datetime_parts::ID, vortical_datetime_parts::open)
        .with(vortical_pco::ID, vortical_pco::open)
        .with(vortical_zigzag::ID, vortical_zigzag::open)
        .with(rle::ID, rle::open)
        .with(vortical_zstd::BUFFERS_ID, vortical_zstd::open_buffers)
        .with(vortical_zstd::ID, vortical_zstd::open)
        .with(vortical_fsst::ID, vortical_fsst::open)
        .with(vortical_onpair::ID, vortical_onpair::open)
        .with(vortical_sparse::ID, vortical_sparse::open)
        .with(vortical_runend::ID, vortical_runend::open)
        .with(vortical_dict::ID, vortical_dict::open)
        .with(vortical_sequence::ID, vortical_sequence::open)
        .with(vortical_alp::rd::ID, vortical_alp::rd::open)
        .with(vortical_alp::ID, vortical_alp::open)
        .with(frame::ID, frame::open)
        .with(bitpacked::ID, bitpacked::open)
}
