//! Bytes that are read page by page, on first use.

use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use vortical_error::Result;

use crate::pool::Block;

/// The unit in which lazy bytes are read.
pub const PAGE_SIZE: usize = 4096;

type Fill = dyn Fn(usize, &mut [u8]) -> Result<()> + Send;

pub(crate) struct Pages {
    /// A page is uninitialised until it is marked present, and never written after.
    memory: Block,
    len: usize,
    present: Box<[AtomicBool]>,
    fill: Mutex<Box<Fill>>,
}

// A panic while filling leaves the pages absent, so no broken state can be seen.
impl RefUnwindSafe for Pages {}

impl Pages {
    pub(crate) fn new(len: usize, fill: Box<Fill>) -> Result<Self> {
        let memory = Block::new(len, false)?;
        let present = (0..len.div_ceil(PAGE_SIZE)).map(|_| AtomicBool::new(false)).collect();
        Ok(Self { memory, len, present, fill: Mutex::new(fill) })
    }

    #[inline]
    pub(crate) fn get(&self, range: Range<usize>) -> Result<&[u8]> {
        assert!(range.start <= range.end && range.end <= self.len);
        let pages = range.start / PAGE_SIZE..range.end.div_ceil(PAGE_SIZE);
        if !range.is_empty() && !pages.clone().all(|page| self.has(page)) {
            self.load(pages)?;
        }
        // SAFETY: the range is inside the block, and all its pages are present.
        Ok(unsafe { slice::from_raw_parts(self.memory.start.as_ptr().add(range.start), range.len()) })
    }

    #[inline]
    fn has(&self, page: usize) -> bool {
        self.present[page].load(Ordering::Acquire)
    }

    /// Reads each run of absent pages with one call.
    #[cold]
    fn load(&self, mut pages: Range<usize>) -> Result<()> {
        let fill = self.fill.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(first) = pages.find(|&page| !self.has(page)) {
            let end = (first..pages.end).find(|&page| self.has(page)).unwrap_or(pages.end);
            let bytes = first * PAGE_SIZE..self.len.min(end * PAGE_SIZE);
            // SAFETY: the bytes are inside the block. No reader borrows absent pages, and the lock keeps other
            // writers out. They are initialised before the slice is made.
            let target = unsafe {
                let start = self.memory.start.as_ptr().add(bytes.start);
                start.write_bytes(0, bytes.len());
                slice::from_raw_parts_mut(start, bytes.len())
            };
            fill(bytes.start, target)?;
            self.present[first..end].iter().for_each(|page| page.store(true, Ordering::Release));
        }
        Ok(())
    }
}
