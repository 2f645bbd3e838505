//! Tests across the crates, through the facade.

mod datasets;
mod exact;
mod filters;
mod pitfalls;
mod random_table;
mod round_trip;
mod scans;
mod write_failures;
