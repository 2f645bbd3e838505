//! Read, write and query Vortex columnar files as Arrow.
