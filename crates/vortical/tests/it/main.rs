//! Tests across the crates, through the facade.

mod exact;
mod pitfalls;
mod random_table;
mod round_trip;
mod write_failures;
