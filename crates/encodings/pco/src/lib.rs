//! Pcodec number encoding for Vortex arrays.
