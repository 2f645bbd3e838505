//! The bit-packing kernels. A block packed to `W` bits is `W` rows, in which each lane is a bit stream of its own.
//!
//! The width is a run-time value: a vector shift costs the same whether or not its count is a constant, and one
//! loop per type stays in the instruction cache. Rows are copied to locals, which tells the compiler that nothing
//! aliases, and each loop has one store, which it needs to vectorise the whole row.

use std::ops::Range;

use vortical_simd::{dispatch, top_bits};

use crate::block::{BLOCK, ROW_BYTES, Word, row_of, row_start};

/// One packed row, at any address.
pub(crate) type PackedRow = [u8; ROW_BYTES];

/// The greatest value of `width` bits.
#[inline(always)]
pub(crate) fn low_bits<T: Word>(width: u32) -> T {
    if width == 0 { T::zeroed() } else { !T::zeroed() >> (T::ROWS - width) }
}

/// Appends the low `width` bits of each value less `reference`. Returns whether every value fitted.
pub(crate) fn pack<T: Word>(values: &[T; BLOCK], reference: T, width: u32, packed: &mut Vec<PackedRow>) -> bool {
    #[inline(always)]
    fn kernel<T: Word>(values: &[T; BLOCK], reference: T, width: u32, packed: &mut [PackedRow]) -> bool {
        let mask = low_bits::<T>(width);
        let (mut pending, mut seen): (T::Row, T::Row) = (bytemuck::Zeroable::zeroed(), bytemuck::Zeroable::zeroed());
        for row in 0..T::ROWS {
            let (word, shift) = (row * width / T::ROWS, row * width % T::ROWS);
            let mut lanes: T::Row = *bytemuck::from_bytes(bytemuck::cast_slice(&values[row_start(row)..][..T::LANES]));
            let (lanes, seen) = (lanes.as_mut(), seen.as_mut());
            for lane in 0..T::LANES {
                lanes[lane] = lanes[lane].minus(reference);
                seen[lane] = seen[lane] | lanes[lane];
                lanes[lane] = lanes[lane] & mask;
                pending.as_mut()[lane] = pending.as_ref()[lane] | lanes[lane] << shift;
            }
            if shift + width >= T::ROWS {
                packed[word as usize] = bytemuck::cast(pending);
                // Two shifts, since one by the whole width is not defined.
                for (pending, &value) in pending.as_mut().iter_mut().zip(&*lanes) {
                    *pending = value >> 1 >> (T::ROWS - 1 - shift);
                }
            }
        }
        seen.as_ref().iter().fold(T::zeroed(), |all, &lane| all | lane) <= mask
    }
    let start = packed.len();
    packed.resize(start + width as usize, [0; ROW_BYTES]);
    dispatch!(kernel(values, reference, width, &mut packed[start..]))
}

/// The values from `index`, a multiple of the lane count, in a block of at least one bit. The bits above the width
/// are not cleared.
#[inline(always)]
fn unpack_row<T: Word>(packed: &[PackedRow], index: usize) -> T::Row {
    let width = packed.len() as u32;
    let bit = row_of::<T>(index) * width;
    let (word, shift) = ((bit / T::ROWS) as usize, bit % T::ROWS);
    let mut row: T::Row = bytemuck::cast(packed[word]);
    let lanes = row.as_mut();
    for lane in lanes.iter_mut() {
        *lane = *lane >> shift;
    }
    if shift + width > T::ROWS {
        let next: T::Row = bytemuck::cast(packed[word + 1]);
        for (lane, &next) in lanes.iter_mut().zip(next.as_ref()) {
            *lane = *lane | next << (T::ROWS - shift);
        }
    }
    row
}

/// Writes a block's values through `map`, from index `first` on, until `out` is full. The width is at least one bit.
pub(crate) fn unpack<T: Word>(packed: &[PackedRow], first: usize, map: impl Fn(T) -> T, out: &mut [T]) {
    #[inline(always)]
    fn kernel<T: Word>(packed: &[PackedRow], first: usize, map: impl Fn(T) -> T, out: &mut [T]) {
        let mask = low_bits::<T>(packed.len() as u32);
        let finish = |out: &mut [T], row: &[T]| {
            for (out, &value) in out.iter_mut().zip(row) {
                *out = map(value & mask);
            }
        };
        let (skipped, mut index) = (first % T::LANES, first.next_multiple_of(T::LANES));
        let (head, rest) = out.split_at_mut(out.len().min(index - first));
        if !head.is_empty() {
            finish(head, &unpack_row::<T>(packed, first - skipped).as_ref()[skipped..]);
        }
        let mut rows = rest.chunks_exact_mut(T::LANES);
        for out in &mut rows {
            finish(out, unpack_row::<T>(packed, index).as_ref());
            index += T::LANES;
        }
        if let tail @ [_, ..] = rows.into_remainder() {
            finish(tail, unpack_row::<T>(packed, index).as_ref());
        }
    }
    dispatch!(kernel(packed, first, map, out))
}

/// Sets the bit of each value of a block that is from `low` to `low + span`, counted modulo `2^width`. The width
/// is at least one bit, and less than that of `T`.
pub(crate) fn test_range<T: Word>(packed: &[PackedRow], low: T, span: T, passing: &mut [u16; BLOCK / 16]) {
    #[inline(always)]
    fn kernel<T: Word>(packed: &[PackedRow], low: T, span: T, passing: &mut [u16; BLOCK / 16]) {
        let mask = low_bits::<T>(packed.len() as u32);
        for (index, passing) in passing.chunks_exact_mut(T::LANES / 16).enumerate() {
            let row = unpack_row::<T>(packed, index * T::LANES);
            let mut failing = [0u8; ROW_BYTES];
            for (failing, &value) in failing.iter_mut().zip(row.as_ref()) {
                // The top bit is clear, so the signed comparison, which is the one that AVX2 has, will do.
                *failing = u8::from((value.minus(low) & mask).signed() > span.signed()).wrapping_neg();
            }
            for (passing, failing) in passing.iter_mut().zip(failing.as_chunks().0) {
                *passing = !top_bits(failing);
            }
        }
    }
    dispatch!(kernel(packed, low, span, passing))
}

/// Where one value lies among blocks of at least one bit.
pub(crate) struct Slot {
    /// From the word with its first bit to the word with its last, which may be the same.
    pub(crate) bytes: Range<usize>,
    shift: u32,
    width: u32,
}

impl Slot {
    #[inline(always)]
    pub(crate) fn new<T: Word>(index: usize, width: u32) -> Self {
        let lane = index / BLOCK * width as usize * ROW_BYTES + index % T::LANES * size_of::<T>();
        let (bit, word) = (row_of::<T>(index) * width, |bit: u32| lane + (bit / T::ROWS) as usize * ROW_BYTES);
        Self { bytes: word(bit)..word(bit + width - 1) + size_of::<T>(), shift: bit % T::ROWS, width }
    }

    /// The value, given its [`bytes`](Self::bytes).
    #[inline(always)]
    pub(crate) fn read<T: Word>(&self, bytes: &[u8]) -> T {
        let first: T = bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]);
        let last: T = bytemuck::pod_read_unaligned(&bytes[bytes.len() - size_of::<T>()..]);
        // Within one word this is a rotation, which needs no branch.
        (first >> self.shift | last << ((T::ROWS - self.shift) % T::ROWS)) & low_bits(self.width)
    }
}
