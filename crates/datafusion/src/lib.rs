//! Vortex as a DataFusion file format.
