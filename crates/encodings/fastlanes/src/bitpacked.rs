//! `fastlanes.bitpacked`: integers in a fixed number of bits, with patches for those that need more.

use arrow_buffer::{Buffer, NullBuffer, i256};
use vortical_array::patches::{self, Patches};
use vortical_array::{Array, Decoder, Node, NodeReader, Rows, Test, Validity, match_word};
use vortical_buffer::{Bytes, Mask};
use vortical_dtype::PType;
use vortical_error::Result;
use vortical_simd::{dispatch, test_word};

use crate::block::{self, BLOCK, ROW_BYTES, Scratch, Word};
use crate::packing::{Slot, low_bits, pack, unpack};

/// The array id.
pub const ID: &str = "fastlanes.bitpacked";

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
    fn block_bytes(&self) -> usize {
        self.width as usize * ROW_BYTES
    }

    fn unpack<T: Word>(&self, rows: Rows, addend: T, out: &mut [T]) -> Result<()> {
        if self.width == 0 {
            dispatch!(out.fill(addend));
            return Ok(());
        }
        let (size, mask) = (self.block_bytes(), low_bits::<T>(self.width));
        if let Rows::Range(start, end) = rows
            && rows.len() > BLOCK
        {
            // Lazy bytes then arrive in one read.
            self.packed.get((start + self.offset) / BLOCK * size..(end + self.offset).div_ceil(BLOCK) * size)?;
        }
        let slot = |row: usize| Slot::new::<T>((row + self.offset) % BLOCK, self.width);
        let mut scratch = None;
        for (block, rows, place) in block::split(rows, self.offset) {
            let (out, start) = (&mut out[place], block * size);
            if let [only] = out {
                let slot = slot(rows.span().start);
                let bytes = self.packed.get(start + slot.bytes.start..start + slot.bytes.end)?;
                *only = (slot.read::<T>(bytes) & mask).plus(addend);
                continue;
            }
            let packed = self.packed.get(start..start + size)?;
            if let Some(out) = out.as_mut_array() {
                unpack(packed.as_chunks().0, addend, out);
            } else if out.len() > 8 * size_of::<T>() + 8 {
                let Scratch(scratch) = scratch.get_or_insert_with(Scratch::new);
                unpack(packed.as_chunks().0, addend, scratch);
                block::pick(scratch, rows, self.offset, out);
            } else {
                for (out, slot) in out.iter_mut().zip(rows.iter().map(slot)) {
                    *out = (slot.read::<T>(&packed[slot.bytes.clone()]) & mask).plus(addend);
                }
            }
        }
        Ok(())
    }

    /// Whether every value that the width allows passes, or none does.
    fn verdict(&self, test: &Test) -> Option<bool> {
        let Test::Keys(keys) = test else { return None };
        let may_be_negative = self.ptype.is_signed() && self.width as usize == 8 * self.ptype.width();
        keys.covers(&i256::ZERO, &i256::from_i128((1 << self.width) - 1)).filter(|_| !may_be_negative)
    }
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

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let Some(all_pass) = self.verdict(test) else { return Ok(false) };
        let unpatched = |mask: &mut Mask| {
            if !all_pass {
                mask.clear();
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
