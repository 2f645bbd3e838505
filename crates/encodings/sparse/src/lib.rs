//! Sparse encoding for Vortex arrays.
