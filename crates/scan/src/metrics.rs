//! What a scan has done so far.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Live counters of one scan. Opening the file is not counted.
#[derive(Debug, Default)]
pub struct Metrics {
    requests: AtomicU64,
    bytes_read: AtomicU64,
    pub(crate) zones_pruned: AtomicU64,
    pub(crate) files_pruned: AtomicU64,
}

impl Metrics {
    /// Reads issued to the file or object store.
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    /// Bytes that those reads asked for.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    /// Zones that the filter ruled out by their statistics.
    pub fn zones_pruned(&self) -> u64 {
        self.zones_pruned.load(Relaxed)
    }

    /// Files that the filter ruled out by their statistics or partition values.
    pub fn files_pruned(&self) -> u64 {
        self.files_pruned.load(Relaxed)
    }

    pub(crate) fn count_read(&self, bytes: u64) {
        self.requests.fetch_add(1, Relaxed);
        self.bytes_read.fetch_add(bytes, Relaxed);
    }
}
