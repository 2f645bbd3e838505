//! The Vortex scan core: splits, pushdown and random access, without IO.
