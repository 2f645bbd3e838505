//! The bytes of one buffer of an array, with checked access.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, Buffer};
use bytemuck::Pod;
use vortical_error::{Result, ensure};

use crate::PoolVec;
use crate::lazy::Pages;

/// Immutable shared bytes, either in memory or read on demand, and the alignment that a file declares for them.
///
/// Ask only for the range you need: for lazy bytes, that is all that is read.
#[derive(Clone)]
pub struct Bytes {
    storage: Storage,
    offset: usize,
    len: usize,
    alignment: usize,
}

#[derive(Clone)]
enum Storage {
    Loaded(Buffer),
    Lazy(Arc<Pages>),
}

impl Bytes {
    /// Bytes in memory. `alignment` is what a writer will declare; the buffer's address does not matter.
    pub fn new(buffer: Buffer, alignment: usize) -> Self {
        Self { offset: 0, len: buffer.len(), storage: Storage::Loaded(buffer), alignment }
    }

    /// The bytes of some values, declared as aligned to their type.
    pub fn from_vec<T: ArrowNativeType>(values: Vec<T>) -> Self {
        Self::new(Buffer::from_vec(values), size_of::<T>().min(16))
    }

    /// `len` bytes that `fill(offset, target)` supplies on first use. It is asked for runs of whole
    /// [pages](crate::PAGE_SIZE), of which only the very last may be short.
    pub fn lazy(len: usize, fill: impl Fn(usize, &mut [u8]) -> Result<()> + Send + 'static) -> Result<Self> {
        Ok(Self { storage: Storage::Lazy(Arc::new(Pages::new(len, Box::new(fill))?)), offset: 0, len, alignment: 1 })
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The declared alignment, in bytes.
    pub fn alignment(&self) -> usize {
        self.alignment
    }

    /// A part of the bytes with an alignment of its own. Reads nothing.
    pub fn slice(&self, range: Range<usize>, alignment: usize) -> Result<Self> {
        let range = self.locate(range)?;
        Ok(Self { storage: self.storage.clone(), offset: range.start, len: range.len(), alignment })
    }

    /// The bytes in a range, or an error if it is out of bounds or cannot be read.
    #[inline]
    pub fn get(&self, range: Range<usize>) -> Result<&[u8]> {
        let range = self.locate(range)?;
        match &self.storage {
            Storage::Loaded(buffer) => Ok(&buffer[range]),
            Storage::Lazy(pages) => pages.get(range),
        }
    }

    /// All the bytes.
    pub fn all(&self) -> Result<&[u8]> {
        self.get(0..self.len)
    }

    /// A range of values, counted in `T`s. They are copied only if their address is misaligned.
    #[inline]
    pub fn typed<T: Pod>(&self, range: Range<usize>) -> Result<Cow<'_, [T]>> {
        let bytes = self.get(range.start.saturating_mul(size_of::<T>())..range.end.saturating_mul(size_of::<T>()))?;
        Ok(bytemuck::try_cast_slice(bytes).map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::Borrowed))
    }

    /// A range as an Arrow buffer whose address is a multiple of `alignment`, without a copy if possible.
    pub fn share(&self, range: Range<usize>, alignment: usize) -> Result<Buffer> {
        let bytes = self.get(range.clone())?;
        if !bytes.as_ptr().addr().is_multiple_of(alignment) {
            let mut copy = PoolVec::new(bytes.len())?;
            copy.copy_from_slice(bytes);
            return Ok(copy.freeze());
        }
        Ok(match &self.storage {
            Storage::Loaded(buffer) => buffer.slice_with_length(self.offset + range.start, bytes.len()),
            // SAFETY: the pages own these bytes, which are present and so are never written again.
            Storage::Lazy(pages) => unsafe {
                Buffer::from_custom_allocation(NonNull::from(bytes).cast(), bytes.len(), pages.clone())
            },
        })
    }

    #[inline]
    fn locate(&self, range: Range<usize>) -> Result<Range<usize>> {
        ensure!(range.start <= range.end && range.end <= self.len, "bytes {range:?} of a buffer of {}", self.len);
        Ok(self.offset + range.start..self.offset + range.end)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::PAGE_SIZE;

    #[test]
    fn lazy_bytes_read_each_needed_page_once() {
        let reads = Arc::new(Mutex::new(Vec::new()));
        let log = reads.clone();
        let bytes = Bytes::lazy(3 * PAGE_SIZE + 5, move |offset, target| {
            log.lock().unwrap().push((offset, target.len()));
            target.iter_mut().zip(offset..).for_each(|(byte, at)| *byte = (at % 251) as u8);
            Ok(())
        })
        .unwrap();
        assert_eq!(bytes.get(PAGE_SIZE..PAGE_SIZE + 1).unwrap(), [(PAGE_SIZE % 251) as u8]);
        let shared = bytes.share(0..bytes.len(), 8).unwrap();
        assert!(bytes.get(0..bytes.len() + 1).is_err());
        drop(bytes);
        assert!(shared.iter().enumerate().all(|(at, &byte)| byte == (at % 251) as u8));
        assert_eq!(*reads.lock().unwrap(), [(PAGE_SIZE, PAGE_SIZE), (0, PAGE_SIZE), (2 * PAGE_SIZE, PAGE_SIZE + 5)]);
    }

    #[test]
    fn misaligned_values_are_copied() {
        let bytes = Bytes::new(Buffer::from_slice_ref([0u8, 1, 0, 2, 0]), 1).slice(1..5, 2).unwrap();
        assert_eq!(*bytes.typed::<u16>(0..2).unwrap(), [1, 2]);
        assert_eq!(bytes.share(0..4, 2).unwrap().typed_data::<u16>(), [1, 2]);
    }
}
