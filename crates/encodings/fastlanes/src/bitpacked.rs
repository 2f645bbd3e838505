//! `fastlanes.bitpacked`: integers in a fixed number of bits, with patches for those that need more.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use vortical_array::patches::{self, Patches};
use vortical_array::{Array, Decoder, Node, NodeReader, Rows, Scaling, Test, Validity, match_word};
use vortical_buffer::{Bytes, Mask};
use vortical_dtype::PType;
use vortical_error::Result;
use vortical_simd::{dispatch, test_word};

use crate::block::{self, BLOCK, ROW_BYTES, Scratch, Word};
use crate::packing::{PackedRow, Slot, low_bits, pack, test_range, unpack};

/// The array id.
pub const ID: &str = "fastlanes.bitpacked";

/// With fewer selected rows than one in this many, testing whole blocks does not pay.
const SPARSE: usize = 64;

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    width: u32,
    #[prost(uint64, tag = "2")]
    offset: u64,
    #[prost(message, optional, tag = "3")]
    patches: Option<patches::Metadata>,
}

/// Packed values, and those that did not fit.
#[derive(Clone, Debug)]
pub struct Packed<T> {
    /// The buffer for [`node`].
    pub bytes: Bytes,
    /// The rows that need a patch, ascending. None of them is null.
    pub positions: Vec<u32>,
    /// Their values, less the reference.
    pub exceptions: Vec<T>,
}

/// Packs each value less `reference` into `width` bits, at most those of `T`. Null rows may hold anything.
///
/// Other readers filter wrongly if a packed value is negative, so keep `width` below that of a signed type.
pub fn encode<T: Word>(values: &[T], reference: T, width: u32, nulls: Option<&NullBuffer>) -> Packed<T> {
    let (bytes, mut positions) = pack_bytes(bytemuck::cast_slice(values), size_of::<T>(), reference.to_bits(), width);
    if let Some(nulls) = nulls {
        positions.retain(|&row| nulls.is_valid(row as usize));
    }
    let exceptions = positions.iter().map(|&row| values[row as usize].minus(reference)).collect();
    Packed { bytes, positions, exceptions }
}

/// Not generic, so that the kernels are compiled once, here.
fn pack_bytes(values: &[u8], size: usize, reference: u64, width: u32) -> (Bytes, Vec<u32>) {
    assert!(width as usize <= 8 * size && values.len() / size <= u32::MAX as usize);
    match_word!(size, T => pack_words::<T>(bytemuck::cast_slice(values), reference as T, width))
}

fn pack_words<T: Word>(values: &[T], reference: T, width: u32) -> (Bytes, Vec<u32>) {
    let mut packed = Vec::with_capacity(values.len().div_ceil(BLOCK) * width as usize);
    let (mut positions, mut padded) = (Vec::new(), None);
    for (start, values) in (0..).step_by(BLOCK).zip(values.chunks(BLOCK)) {
        let block = values.as_array().unwrap_or_else(|| {
            let padded = padded.insert([reference; BLOCK]);
            padded[..values.len()].copy_from_slice(values);
            padded
        });
        if !pack(block, reference, width, &mut packed) {
            let greatest = low_bits::<T>(width);
            dispatch!(for (start, values) in (start..).step_by(64).zip(block.as_chunks::<64>().0) {
                let mut outliers = test_word(values, |value| value.minus(reference) > greatest);
                while outliers != 0 {
                    positions.push(start + outliers.trailing_zeros());
                    outliers &= outliers - 1;
                }
            });
        }
    }
    (Bytes::new(Buffer::from_vec(packed.into_flattened()), size_of::<T>()), positions)
}

/// A node of the bytes that [`encode`] packed to `width` bits.
pub fn node(bytes: Bytes, width: u32, patches: Option<patches::Encoded>, validity: Option<Node>) -> Node {
    let metadata = Metadata { width, offset: 0, patches: patches.as_ref().map(|patches| patches.metadata) };
    let patches = patches.into_iter().flat_map(|patches| patches.children);
    Node::new(ID).with_metadata(&metadata).with_buffer(bytes).with_children(patches.chain(validity))
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(PType::is_integer)?;
    let Metadata { width, offset, patches } = node.metadata()?;
    let offset = block::checked_offset(&node, offset)?;
    if width as usize > 8 * ptype.width() {
        return Err(node.corrupt(format_args!("{ptype} does not have {width} bits")));
    }
    node.finish(BitPacked {
        packed: node.sized_buffer(0, (offset + node.len).div_ceil(BLOCK), width as usize * ROW_BYTES)?,
        ptype,
        width,
        offset,
        patches: patches.map(|patches| Patches::open(&node, &patches, 0, node.dtype)).transpose()?,
        validity: node.validity(patches.map_or(0, |patches| patches.children()))?,
    })
}

struct BitPacked {
    packed: Bytes,
    ptype: PType,
    width: u32,
    offset: usize,
    patches: Option<Patches>,
    validity: Validity,
}

impl BitPacked {
    /// The packed rows of some blocks. Lazy bytes arrive in one read.
    fn blocks(&self, blocks: Range<usize>) -> Result<impl Iterator<Item = &[PackedRow]>> {
        let size = self.width as usize * ROW_BYTES;
        Ok(self.packed.get(blocks.start * size..blocks.end * size)?.as_chunks().0.chunks_exact(self.width as usize))
    }

    fn blocks_of(&self, rows: Range<usize>) -> Range<usize> {
        (rows.start + self.offset) / BLOCK..(rows.end + self.offset).div_ceil(BLOCK)
    }

    fn unpack<T: Word>(&self, rows: Rows, addend: T, out: &mut [T]) -> Result<()> {
        // More rows than this are faster to pick from their unpacked block than to extract one by one.
        let few = 8 * size_of::<T>();
        let add = move |value: T| value.plus(addend);
        match rows {
            _ if self.width == 0 => dispatch!(out.fill(addend)),
            Rows::Range(start, end) if end - start <= 2 => {
                (start..end).zip(out).try_for_each(|(row, out)| self.extract(row, addend, out))?;
            }
            Rows::Range(start, end) => self.unpack_range(start..end, add, out)?,
            Rows::At(rows) => {
                let (mut done, mut scratch) = (0, None);
                while let rest @ &[row, ..] = &rows[done..] {
                    let block_end = (row + self.offset) / BLOCK * BLOCK + BLOCK - self.offset;
                    if rest.get(few).is_some_and(|&later| later < block_end) {
                        let count = rest[..rest.len().min(BLOCK)].partition_point(|&row| row < block_end);
                        let Scratch(scratch) = scratch.get_or_insert_with(Scratch::new);
                        self.blocks(self.blocks_of(row..row + 1))?.for_each(|packed| unpack(packed, 0, add, scratch));
                        block::pick(scratch, Rows::At(&rest[..count]), self.offset, &mut out[done..][..count]);
                        done += count;
                    } else {
                        self.extract(row, addend, &mut out[done])?;
                        done += 1;
                    }
                }
            }
        }
        Ok(())
    }

    fn unpack_range<T: Word>(&self, rows: Range<usize>, map: impl Fn(T) -> T + Copy, out: &mut [T]) -> Result<()> {
        let blocks = self.blocks(self.blocks_of(rows.clone()))?;
        for ((_, rows, place), packed) in block::split(rows.into(), self.offset).zip(blocks) {
            unpack(packed, (rows.span().start + self.offset) % BLOCK, map, &mut out[place]);
        }
        Ok(())
    }

    #[inline(always)]
    fn extract<T: Word>(&self, row: usize, addend: T, out: &mut T) -> Result<()> {
        let slot = Slot::new::<T>(row + self.offset, self.width);
        *out = slot.read::<T>(self.packed.get(slot.bytes.clone())?).plus(addend);
        Ok(())
    }

    /// Which of the values that the width allows pass, unless that is better found by decoding the selected rows.
    fn passing(&self, test: &Test, mask: &Mask) -> Option<Passing> {
        let Test::Keys(keys) = test else { return None };
        if self.width as usize == 8 * self.ptype.width() {
            return None;
        }
        let greatest = (1 << self.width) - 1;
        let mut ranges = keys.inclusive(0, greatest);
        let (low, high) = match [(); 3].map(|()| ranges.next()) {
            [None, ..] => return Some(Passing::None),
            [Some((0, high)), ..] if high == greatest => return Some(Passing::All),
            [Some(range), None, _] => range,
            [Some((0, high)), Some((low, last)), None] if last == greatest => (low, high),
            _ => return None,
        };
        (mask.count() * SPARSE >= mask.len())
            .then_some(Passing::Range { low: low as u64, span: ((high - low) & greatest) as u64 })
    }

    fn retain_range<T: Word>(&self, start: usize, low: T, span: T, mask: &mut Mask) -> Result<()> {
        let (all, selected) = (self.blocks_of(start..start + mask.len()), mask.span());
        let blocks = self.blocks_of(start + selected.start..start + selected.end);
        let (mut passing, skipped) = (vec![0u16; all.len() * BLOCK / 16], (start + self.offset) % BLOCK);
        let places = passing.as_chunks_mut().0.iter_mut().zip(0..).skip(blocks.start - all.start);
        for ((passing, block), packed) in places.zip(self.blocks(blocks)?) {
            let rows = (block * BLOCK).saturating_sub(skipped)..mask.len().min((block + 1) * BLOCK - skipped);
            if mask.words()[rows.start / 64..rows.end.div_ceil(64)].iter().any(|&word| word != 0) {
                test_range(packed, low, span, passing);
            }
        }
        mask.and(&BooleanBuffer::new(Buffer::from_vec(passing), skipped, mask.len()));
        Ok(())
    }
}

/// The packed values that pass a test.
#[derive(Clone, Copy)]
enum Passing {
    None,
    All,
    /// Those from `low` to `low + span`, modulo `2^width`.
    Range {
        low: u64,
        span: u64,
    },
}

impl Decoder for BitPacked {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        self.fill_plus(rows, 0, out).map(drop)
    }

    fn fill_plus(&self, rows: Rows, addend: u64, out: &mut [u8]) -> Result<bool> {
        match_word!(self.ptype.width(), T => {
            let out: &mut [T] = bytemuck::cast_slice_mut(out);
            self.unpack(rows, addend as T, out)?;
            if let Some(patches) = &self.patches {
                patches.apply_with(rows, out, |value| value.wrapping_add(addend as T))?;
            }
        });
        Ok(true)
    }

    fn fill_scaled(&self, rows: Range<usize>, scaling: Scaling, out: &mut [u64]) -> Result<bool> {
        if self.width == 0 || rows.len() <= 2 || !scaling.is_small_up_to(low_bits(self.width)) {
            return Ok(false);
        }
        self.unpack_range(rows.clone(), move |value| scaling.small(value), out)?;
        if let Some(patches) = &self.patches {
            patches.apply_with(rows.into(), out, |value| scaling.any(value))?;
        }
        Ok(true)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let Some(passing) = self.passing(test, mask) else { return Ok(false) };
        let unpatched = |mask: &mut Mask| {
            match passing {
                Passing::None => mask.clear(),
                Passing::All => {}
                Passing::Range { low, span } => {
                    match_word!(self.ptype.width(), T => self.retain_range(start, low as T, span as T, mask))?
                }
            }
            Ok(())
        };
        match &self.patches {
            Some(patches) if patches.has_nulls()? => return Ok(false),
            Some(patches) => patches.retain(start, test, mask, unpatched)?,
            None => unpatched(mask)?,
        }
        self.validity.retain(start, mask).map(|()| true)
    }
}
