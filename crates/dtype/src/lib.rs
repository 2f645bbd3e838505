//! Vortex logical types and scalars, and their mapping to Arrow.
