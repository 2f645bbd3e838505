//! Dictionary encoding for Vortex arrays.
