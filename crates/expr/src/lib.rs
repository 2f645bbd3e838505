//! Filters for Vortex scans: parsing, binding and pruning.
