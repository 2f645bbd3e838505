//! Timestamps split into days, seconds and subseconds for Vortex arrays.
