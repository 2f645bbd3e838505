//! The vortical command line.
