//! The Vortex layout tree and its zone maps.
