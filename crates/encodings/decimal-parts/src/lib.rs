//! Decimals split into integer parts for Vortex arrays.
