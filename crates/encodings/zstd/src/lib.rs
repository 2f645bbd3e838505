//! Zstandard encoding for Vortex arrays.
