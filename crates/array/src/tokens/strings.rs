//! Rows of bytes laid end to end, which is what the text encoders take.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray, OffsetSizeTrait};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use vortical_error::{Result, unsupported};

use crate::text;

/// Rows of bytes: row `i` is `bytes[offsets[i]..offsets[i + 1]]`.
#[derive(Clone, Copy, Debug)]
pub struct Strings<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
}

impl<'a> Strings<'a> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of all rows.
    pub fn text(&self) -> &'a [u8] {
        &self.bytes[self.offsets[0] as usize..self.offsets[self.len()] as usize]
    }

    /// The range of each row within [`Self::text`].
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<'a> {
        let first = self.offsets[0];
        self.offsets.windows(2).map(move |pair| (pair[0] - first) as usize..(pair[1] - first) as usize)
    }

    /// The bytes of each row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        let text = self.text();
        self.spans().map(|span| &text[span])
    }

    /// The size of each row.
    pub fn lengths(&self) -> Vec<u32> {
        self.spans().map(|span| span.len() as u32).collect()
    }

    /// Consecutive pieces of at most `rows` rows.
    pub fn chunks(self, rows: usize) -> impl Iterator<Item = Self> {
        (0..self.len())
            .step_by(rows)
            .map(move |start| Self { offsets: &self.offsets[start..=self.len().min(start + rows)], ..self })
    }

    /// About `size` bytes from all over the text, as whole rows unless they are long or empty. `seed` picks which.
    pub fn sample(&self, size: usize, seed: u32) -> StringsBuf {
        /// Rows next to each other tend to be alike, so a sample is made of many short pieces.
        const PIECE: usize = 192;
        const STRIDE: usize = 32;
        let (first, total) = (self.offsets[0] as usize, self.text().len());
        let pieces = size.div_ceil(PIECE);
        if size >= total {
            let ends = self
                .spans()
                .flat_map(|row| row.clone().step_by(2 * PIECE).map(move |start| row.end.min(start + 2 * PIECE)));
            let offsets = [0].into_iter().chain(ends.map(|end| end as u32)).collect();
            return StringsBuf { bytes: self.text().into(), offsets };
        }
        let (mut bytes, mut offsets) = (Vec::with_capacity(size + size / 4), vec![0]);
        let (mut row, mut position) = (0, first);
        for piece in 0..pieces {
            let (from, to) = (first + piece * total / pieces, first + (piece + 1) * total / pieces);
            let random = (piece as u64 + (u64::from(seed) << 20)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            let start = from + random as usize % ((to - from).saturating_sub(PIECE) + 1);
            if start > position {
                // The row is near, and a binary search of all the offsets would mostly miss the cache.
                while self.offsets.get(row + STRIDE).is_some_and(|&offset| offset as usize <= start) {
                    row += STRIDE;
                }
                row += self.offsets[row + 1..].iter().take(STRIDE).filter(|&&end| end as usize <= start).count();
                position = position.max(self.offsets[row] as usize);
                if start - position > PIECE {
                    position = start;
                }
            }
            let (start, stop) = (position, (position + PIECE).min(to));
            while position < stop {
                let row_end = self.offsets[row + 1] as usize;
                let end = if row_end - position > 2 * PIECE { stop } else { row_end };
                if end > position {
                    offsets.push((bytes.len() + end - start) as u32);
                }
                row += usize::from(end == row_end);
                position = end;
            }
            bytes.extend_from_slice(&self.bytes[start..position]);
        }
        StringsBuf { bytes: Buffer::from_vec(bytes), offsets }
    }
}

/// The owner of some [`Strings`], which hold less than 2 GiB.
#[derive(Clone, Debug)]
pub struct StringsBuf {
    bytes: Buffer,
    /// Ascending, from 0 to the size of `bytes`.
    offsets: Vec<u32>,
}

impl StringsBuf {
    /// The rows of any text or binary array, with the null ones empty. Shares the bytes if they lie that way already.
    pub fn from_array(array: &dyn Array) -> Result<Self> {
        let shared = match array.data_type() {
            DataType::Utf8 | DataType::Binary => Self::share::<i32>(array),
            DataType::LargeUtf8 | DataType::LargeBinary => Self::share::<i64>(array),
            _ => None,
        };
        shared.map_or_else(|| Self::copy(&text::as_views(array)?), Ok)
    }

    fn share<O: OffsetSizeTrait>(array: &dyn Array) -> Option<Self> {
        let (offsets, bytes) = match array.as_string_opt::<O>() {
            Some(array) => (array.value_offsets(), array.values()),
            None => array.as_binary_opt::<O>().map(|array| (array.value_offsets(), array.values()))?,
        };
        let (start, end) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
        let is_empty = |row: usize| offsets[row] == offsets[row + 1];
        let nulls_are_empty = array.nulls().is_none_or(|nulls| (!nulls.inner()).set_indices().all(is_empty));
        (nulls_are_empty && i32::try_from(end - start).is_ok()).then(|| Self {
            bytes: bytes.slice_with_length(start, end - start),
            offsets: offsets.iter().map(|offset| (offset.as_usize() - start) as u32).collect(),
        })
    }

    fn copy(array: &BinaryViewArray) -> Result<Self> {
        let valid_size = |(row, size)| if array.is_valid(row) { size as usize } else { 0 };
        let sizes = || array.lengths().enumerate().map(valid_size);
        let total: usize = sizes().sum();
        if i32::try_from(total).is_err() {
            return Err(unsupported!("one chunk holds 2 GiB of text or more"));
        }
        let (mut bytes, mut offsets) = (Vec::with_capacity(total), Vec::with_capacity(array.len() + 1));
        offsets.push(0);
        offsets.extend(array.bytes_iter().zip(sizes()).map(|(value, size)| {
            bytes.extend_from_slice(&value[..size]);
            bytes.len() as u32
        }));
        Ok(Self { bytes: Buffer::from_vec(bytes), offsets })
    }

    /// The bytes of all rows.
    pub fn bytes(&self) -> &Buffer {
        &self.bytes
    }

    /// Where each row starts, and the last one ends.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// Borrows the rows.
    pub fn as_strings(&self) -> Strings<'_> {
        Strings { bytes: &self.bytes, offsets: &self.offsets }
    }
}

/// Panics if the rows hold 2 GiB or more.
impl<T: AsRef<[u8]>> FromIterator<T> for StringsBuf {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Self::from_array(&arrow_array::BinaryArray::from_iter_values(rows.into_iter().collect::<Vec<_>>()))
            .expect("they fit an Arrow array")
    }
}
