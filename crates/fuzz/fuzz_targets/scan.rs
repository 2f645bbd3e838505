//! Opens any bytes as a Vortex file, then scans, verifies, filters and takes.
#![no_main]

#[path = "../../vortical/tests/it/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::exercise(bytes, None, false);
});
