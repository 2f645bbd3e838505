//! OnPair string encoding for Vortex arrays.
