//! FSST string encoding for Vortex arrays.
