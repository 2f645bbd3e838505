//! Parallel CSV reading and writing for Arrow, with whole-file type inference.
