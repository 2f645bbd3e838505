//! The pages that a thread has read part of. Filters and parent encodings ask for a block at a time, and would
//! otherwise decode a page once for each of its blocks.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

/// Enough for every child of a cascade to keep its page.
const PAGES: usize = 4;

thread_local! {
    static RECENT: RefCell<VecDeque<(PageId, Vec<u64>)>> = const { RefCell::new(VecDeque::new()) };
}

/// Names one page of one opened array, for the life of the process.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PageId(u64);

impl PageId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Takes out the words kept for this page. If there are none, they are empty, but may have room.
    pub(crate) fn take(self) -> Vec<u64> {
        RECENT.with_borrow_mut(|recent| match recent.iter().position(|(page, _)| *page == self) {
            Some(index) => recent.remove(index).unwrap_or((self, Vec::new())).1,
            None => {
                let mut words = recent.drain(..recent.len() / PAGES).next().map_or(Vec::new(), |(_, words)| words);
                words.clear();
                words
            }
        })
    }

    /// Keeps the decoded start of this page, after [`take`](Self::take) made room for it.
    pub(crate) fn keep(self, words: Vec<u64>) {
        RECENT.with_borrow_mut(|recent| recent.push_back((self, words)));
    }
}
