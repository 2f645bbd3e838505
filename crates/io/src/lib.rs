//! Local files, object stores and thread pools for Vortex scans and writes.
