//! Chooses a cascade of Vortex encodings for Arrow data.
