//! `vortex.alprd`: floats cut in two. The left bits, which vary little, are coded with a tiny dictionary.

use std::cmp::Reverse;

use arrow_buffer::NullBuffer;
use vortical_array::patches::{self, Patches};
use vortical_array::{Array, BLOCK_ROWS, Decoder, Integer, Node, NodeReader, Rows};
use vortical_dtype::{DType, Kind, PType};
use vortical_error::{Result, ensure};
use vortical_simd::{dispatch, test_word};

use crate::Float;
use crate::float::bits;

/// The array id.
pub const ID: &str = "vortex.alprd";

const MOST_CODES: usize = 8;
/// A position and a left part.
const PATCH_BITS: usize = 32;

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    right_width: u32,
    #[prost(uint32, tag = "2")]
    dictionary_len: u32,
    #[prost(uint32, repeated, tag = "3")]
    dictionary: Vec<u32>,
    #[prost(int32, tag = "4")]
    left_ptype: i32,
    #[prost(message, optional, tag = "5")]
    patches: Option<patches::Metadata>,
}

/// Where floats are cut, and the left parts that have a code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    right_width: u32,
    /// One to eight distinct entries.
    dictionary: Vec<u16>,
}

impl Split {
    /// The split that stores a sample in the fewest bits.
    pub fn train<F: Float>(sample: &[F]) -> Self {
        let narrowest = 8 * size_of::<F>() as u32 - 16;
        let mut lefts: Vec<_> = sample.iter().map(|&value| (bits(value).to_bits() >> narrowest) as u16).collect();
        lefts.sort_unstable();
        let mut best = (usize::MAX, Self { right_width: narrowest, dictionary: vec![0] });
        for dropped in 0..16 {
            let groups = lefts.chunk_by(|a, b| a >> dropped == b >> dropped);
            let mut groups: Vec<_> = groups.map(|group| (Reverse(group.len()), group[0] >> dropped)).collect();
            groups.sort_unstable();
            for size in [1, 2, 4, MOST_CODES].map(|size| size.min(groups.len())).into_iter().filter(|&size| size > 0) {
                let dictionary = groups[..size].iter().map(|&(_, left)| left).collect();
                let split = Self { right_width: narrowest + dropped, dictionary };
                let covered: usize = groups[..size].iter().map(|(count, _)| count.0).sum();
                let bits = split.bits(sample.len(), sample.len() - covered);
                if bits < best.0 {
                    best = (bits, split);
                }
            }
        }
        best.1
    }

    /// The bits that a whole sample takes.
    pub fn estimate_bits<F: Float>(&self, sample: &[F]) -> usize {
        let lacks_code = |value: &&F| !self.dictionary.contains(&left_part(**value, self.right_width));
        self.bits(sample.len(), sample.iter().filter(lacks_code).count())
    }

    /// The bits in a right part.
    pub fn right_width(&self) -> u32 {
        self.right_width
    }

    /// The bits in a code.
    pub fn code_width(&self) -> u32 {
        self.dictionary.len().next_power_of_two().ilog2()
    }

    fn bits(&self, rows: usize, exceptions: usize) -> usize {
        rows * (self.right_width + self.code_width()) as usize + exceptions * PATCH_BITS
    }
}

#[inline(always)]
fn left_part<F: Float>(value: F, right_width: u32) -> u16 {
    (bits(value).to_bits() >> right_width) as u16
}

/// The two parts of some floats.
#[derive(Clone, Debug)]
pub struct Encoded<F: Float> {
    /// The code of each left part; 0 where it has none.
    pub codes: Vec<u16>,
    /// The right parts.
    pub right: Vec<F::Bits>,
    /// The rows that need a patch, ascending. None of them is null.
    pub positions: Vec<u32>,
    /// Their left parts.
    pub exceptions: Vec<u16>,
}

/// Cuts floats with a split that was trained on their type. Null rows may hold anything.
pub fn encode<F: Float>(values: &[F], split: &Split, nulls: Option<&NullBuffer>) -> Encoded<F> {
    const NO_CODE: u16 = MOST_CODES as u16;
    assert!(values.len() <= u32::MAX as usize);
    let (width, mask) = (split.right_width, (1 << split.right_width) - 1);
    // Unused entries repeat the first, which wins below.
    let dictionary: [u16; MOST_CODES] =
        std::array::from_fn(|code| *split.dictionary.get(code).unwrap_or(&split.dictionary[0]));
    let (mut codes, mut right, mut positions) =
        (vec![0; values.len()], vec![F::Bits::default(); values.len()], Vec::new());
    dispatch!(
        for (index, (codes, right)) in codes.chunks_mut(BLOCK_ROWS).zip(right.chunks_mut(BLOCK_ROWS)).enumerate() {
            for ((code, right), &value) in codes.iter_mut().zip(right).zip(&values[index * BLOCK_ROWS..]) {
                (*code, *right) = (left_part(value, width), F::Bits::from_bits(bits(value).to_bits() & mask));
            }
            for code in codes.iter_mut() {
                *code = (0..MOST_CODES)
                    .rev()
                    .fold(NO_CODE, |found, next| if dictionary[next] == *code { next as u16 } else { found });
            }
            for (start, codes) in (index * BLOCK_ROWS..).step_by(64).zip(codes.chunks_mut(64)) {
                let mut missing = test_word(codes, |code| code == NO_CODE);
                while missing != 0 {
                    let place = missing.trailing_zeros() as usize;
                    codes[place] = 0;
                    if nulls.is_none_or(|nulls| nulls.is_valid(start + place)) {
                        positions.push((start + place) as u32);
                    }
                    missing &= missing - 1;
                }
            }
        }
    );
    let exceptions = positions.iter().map(|&row| left_part(values[row as usize], width)).collect();
    Encoded { codes, right, positions, exceptions }
}

/// A node over the parts that [`encode`] gave. The codes carry the nulls.
pub fn node(split: &Split, codes: Node, right: Node, patches: Option<patches::Encoded>) -> Node {
    let metadata = Metadata {
        right_width: split.right_width,
        dictionary_len: split.dictionary.len() as u32,
        dictionary: split.dictionary.iter().map(|&left| left.into()).collect(),
        left_ptype: PType::U16 as i32,
        patches: patches.as_ref().map(|patches| patches.metadata),
    };
    let patches = patches.into_iter().flat_map(|patches| patches.children);
    Node::new(ID).with_metadata(&metadata).with_children([codes, right]).with_children(patches)
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ptype = node.ptype(|ptype| matches!(ptype, PType::F32 | PType::F64))?;
    let Metadata { right_width, dictionary_len, dictionary: stored, left_ptype, patches } = node.metadata()?;
    let stored = stored.get(..dictionary_len as usize).filter(|stored| stored.len() <= MOST_CODES);
    let stored = stored.filter(|stored| stored.iter().all(|&left| left <= u16::MAX.into()));
    let stored = stored.ok_or_else(|| node.corrupt("has a bad dictionary"))?;
    if right_width as usize >= 8 * ptype.width() || left_ptype != PType::U16 as i32 {
        return Err(node.corrupt("has parts of the wrong width"));
    }
    let left_type = DType::new(Kind::Primitive(PType::U16), node.dtype.nullable);
    node.finish(Parts {
        codes: node.child(0, &left_type, node.len)?,
        right: node.child(1, &ptype.to_unsigned().into(), node.len)?,
        patches: patches.map(|patches| Patches::open(&node, &patches, 2, &left_type)).transpose()?,
        dictionary: std::array::from_fn(|code| stored.get(code).map_or(0, |&left| left as u16)),
        dictionary_len: dictionary_len as u16,
        right_width,
    })
}

struct Parts {
    codes: Array,
    right: Array,
    patches: Option<Patches>,
    dictionary: [u16; MOST_CODES],
    dictionary_len: u16,
    right_width: u32,
}

/// Replaces codes by their entries, with comparisons, which vectorise where a table would not. Returns the
/// greatest code.
#[inline(always)]
fn look_up(dictionary: [u16; MOST_CODES], codes: &mut [u16]) -> u16 {
    let mut greatest = 0;
    for code in codes {
        greatest = greatest.max(*code);
        let entry = |index: usize| dictionary[index] & u16::from(*code == index as u16).wrapping_neg();
        *code = (0..MOST_CODES).fold(0, |left, index| left | entry(index));
    }
    greatest
}

#[inline(always)]
fn join<T: Integer>(lefts: &[u16], right_width: u32, values: &mut [T]) {
    let right_width = right_width % (8 * size_of::<T>() as u32);
    for (value, &left) in values.iter_mut().zip(lefts) {
        *value = T::from_bits(u64::from(left) << right_width | value.to_bits());
    }
}

impl Decoder for Parts {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.codes.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let (width, mut lefts) = (out.len() / rows.len(), [0u16; BLOCK_ROWS]);
        for (rows, place) in rows.blocks() {
            let (lefts, out) = (&mut lefts[..rows.len()], &mut out[place.start * width..place.end * width]);
            self.codes.fill(rows, lefts)?;
            if dispatch!(look_up(self.dictionary, lefts)) >= self.dictionary_len {
                let (codes, nulls) = (self.codes.values::<u16>(rows)?, self.codes.nulls(rows)?);
                let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                let known = (0..codes.len()).all(|row| codes[row] < self.dictionary_len || is_null(row));
                ensure!(known, "a code is beyond a dictionary of {}", self.dictionary_len);
            }
            if let Some(patches) = &self.patches {
                patches.apply(rows, bytemuck::cast_slice_mut(lefts))?;
            }
            self.right.fill(rows, out)?;
            match width {
                4 => dispatch!(join::<u32>(lefts, self.right_width, bytemuck::cast_slice_mut(out))),
                _ => dispatch!(join::<u64>(lefts, self.right_width, bytemuck::cast_slice_mut(out))),
            }
        }
        Ok(())
    }
}
