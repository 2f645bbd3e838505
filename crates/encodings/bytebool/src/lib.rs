//! Byte-per-value boolean encoding for Vortex arrays.
