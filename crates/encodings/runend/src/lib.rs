//! Run-end encoding for Vortex arrays.
