//! Python bindings for Vortical.
