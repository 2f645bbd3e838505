//! Arithmetic sequence encoding for Vortex arrays.
