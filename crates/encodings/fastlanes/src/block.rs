//! The geometry of a block: 1,024 values of `T` bits are `T` rows of 128 bytes, in a shuffled order.

use std::ops::{BitAnd, BitOr, Not, Range, Shl, Shr};

use bytemuck::Pod;
use vortical_array::{Integer, NodeReader, Rows};
use vortical_error::Result;

/// The number of values in a block.
pub const BLOCK: usize = 1024;
pub(crate) const ROW_BYTES: usize = 128;

/// Reverses three bits, so it is its own inverse.
pub(crate) const ORDER: [usize; 8] = [0, 4, 2, 6, 1, 5, 3, 7];

/// An unsigned integer. Signed ones are encoded as their bits.
pub trait Word:
    Integer
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Not<Output = Self>
{
    /// Its width, which is also the number of rows in a block.
    const ROWS: u32 = 8 * size_of::<Self>() as u32;
    /// The number of values in a row.
    const LANES: usize = ROW_BYTES / size_of::<Self>();
    /// One row.
    type Row: Pod + AsRef<[Self]> + AsMut<[Self]>;

    /// The wrapping sum.
    fn plus(self, other: Self) -> Self;

    /// The wrapping difference.
    fn minus(self, other: Self) -> Self;

    /// The same bits as a signed integer.
    fn signed(self) -> impl Ord;
}

macro_rules! words {
    ($($word:ty),+) => {$(
        impl Word for $word {
            type Row = [Self; ROW_BYTES / size_of::<$word>()];

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn signed(self) -> impl Ord {
                self.cast_signed()
            }
        }
    )+};
}
words!(u8, u16, u32, u64);

/// Room for one block, aligned so that no vector straddles a cache line.
#[repr(align(64))]
pub(crate) struct Scratch<T>(pub(crate) [T; BLOCK]);

impl<T: Word> Scratch<T> {
    pub(crate) fn new() -> Self {
        Self([T::zeroed(); BLOCK])
    }
}

/// The index in its block of a row's first value.
#[inline(always)]
pub(crate) fn row_start(row: u32) -> usize {
    16 * ORDER[row as usize / 8 % 8] + 128 * (row as usize % 8)
}

/// The row that holds an index of a block.
#[inline(always)]
pub(crate) fn row_of<T: Word>(index: usize) -> u32 {
    (8 * ORDER[(index - index % T::LANES) / 16 % 8] + index / 128 % 8) as u32
}

/// Checks the number of values that a sliced node skips in its first block.
pub(crate) fn checked_offset(node: &NodeReader, offset: u64) -> Result<usize> {
    if offset < BLOCK as u64 { Ok(offset as usize) } else { Err(node.corrupt("starts beyond its first block")) }
}

/// Cuts rows where blocks end, given that the first block skips `offset` values. Yields each block's number, its
/// rows, and their place among all.
#[inline]
pub(crate) fn split(mut rest: Rows, offset: usize) -> impl Iterator<Item = (usize, Rows, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let block = (rest.span().start + offset) / BLOCK;
        let inside;
        (inside, rest) = rest.split_at_row((block + 1) * BLOCK - offset);
        done += inside.len();
        Some((block, inside, done - inside.len()..done))
    })
}

/// Copies some rows out of their decoded block.
#[inline]
pub(crate) fn pick<T: Copy>(block: &[T; BLOCK], rows: Rows, offset: usize, out: &mut [T]) {
    match rows {
        Rows::Range(start, _) => out.copy_from_slice(&block[(start + offset) % BLOCK..][..out.len()]),
        Rows::At(rows) => out.iter_mut().zip(rows).for_each(|(out, row)| *out = block[(row + offset) % BLOCK]),
    }
}
