//! Tests of the compressor through its public interface.

mod choices;
mod columns;
mod round_trips;
mod support;
