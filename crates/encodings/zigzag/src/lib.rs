//! Zigzag integer encoding for Vortex arrays.
