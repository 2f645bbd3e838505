//! Tests across the crates, through the facade.

mod container;
mod damage;
mod datasets;
mod exact;
mod exercise;
mod filters;
mod pitfalls;
mod random_table;
mod round_trip;
mod samples;
mod scans;
mod write_failures;
