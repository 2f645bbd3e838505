//! From a node to text.
#![allow(unsafe_code)]

use std::ops::Range;

use vortical_array::plain::varbin::{self, VarBin};
use vortical_array::tokens::{Codes, SLACK, TokenRows};
use vortical_array::{Array, Cached, NodeReader, Rows};
use vortical_buffer::{Bytes, PoolVec};
use vortical_dtype::Kind;
use vortical_error::{Result, ensure};

use crate::{ESCAPE, MAX_SYMBOL_SIZE, Metadata};

/// The codes that are decoded between two checks for room and for escapes.
const BLOCK: usize = 32;

/// Opens a node of either [`Form`](crate::Form).
pub fn open(node: NodeReader) -> Result<Array> {
    if !matches!(node.dtype.storage().kind, Kind::Utf8 | Kind::Binary) {
        return Err(node.wrong_dtype());
    }
    let metadata: Metadata = node.metadata()?;
    let sizes = node.buffer(1)?.clone();
    if sizes.len() > ESCAPE.into() {
        return Err(node.corrupt(format_args!("has {} symbols", sizes.len())));
    }
    let symbols = node.sized_buffer(0, sizes.len(), MAX_SYMBOL_SIZE)?;
    let (VarBin { bytes, offsets, validity }, lengths) = match node.node.buffers.get(2) {
        Some(bytes) => {
            let offsets = node.integer_child(1, metadata.offsets_ptype, node.len + 1)?;
            (VarBin { bytes: bytes.clone(), offsets, validity: node.validity(2)? }, 0)
        }
        None => {
            let mut codes = node;
            let nested = node.node.children.first().filter(|child| child.id == varbin::ID);
            codes.node = nested.ok_or_else(|| node.corrupt("has no codes"))?;
            (VarBin::open(codes)?, 1)
        }
    };
    let lengths = node.integer_child(lengths, metadata.lengths_ptype, node.len)?;
    let codes = FsstCodes { symbols, sizes, codes: bytes, table: Cached::default() };
    node.finish(TokenRows { codes, offsets, lengths, validity })
}

struct FsstCodes {
    symbols: Bytes,
    sizes: Bytes,
    codes: Bytes,
    table: Cached<Box<Table>>,
}

/// The text of each code, and then of each byte that follows an escape. Codes without a symbol have none.
struct Table {
    symbols: [[u8; MAX_SYMBOL_SIZE]; 512],
    /// At most [`MAX_SYMBOL_SIZE`].
    sizes: [u8; 512],
}

impl FsstCodes {
    fn table(&self) -> Result<Box<Table>> {
        let (symbols, sizes) = (self.symbols.all()?.as_chunks().0, self.sizes.all()?);
        ensure!(sizes.iter().all(|size| (1..=8).contains(size)), "an FSST symbol does not have 1 to 8 bytes");
        let mut table = Box::new(Table { symbols: std::array::from_fn(|byte| [byte as u8; _]), sizes: [0; _] });
        table.symbols[..sizes.len()].copy_from_slice(symbols);
        table.sizes[..sizes.len()].copy_from_slice(sizes);
        table.sizes[256..].fill(1);
        Ok(table)
    }
}

impl Codes for FsstCodes {
    fn count(&self) -> usize {
        self.codes.len()
    }

    fn expand(&self, ranges: &[Range<usize>], out: &mut [u8]) -> Result<usize> {
        let table = self.table.get_or_try(|| self.table())?;
        ranges.iter().try_fold(0, |end, range| table.expand(self.codes.get(range.clone())?, out, end))
    }

    fn at(&self, positions: &[usize]) -> Result<PoolVec<u16>> {
        let span = Rows::At(positions).span();
        let (codes, mut out) = (self.codes.get(span.clone())?, PoolVec::new(positions.len())?);
        out.iter_mut().zip(positions).for_each(|(out, position)| *out = codes[position - span.start].into());
        Ok(out)
    }

    fn tokens(&self) -> Result<Vec<&[u8]>> {
        let table = self.table.get_or_try(|| self.table())?;
        Ok((0..self.sizes.len()).map(|code| &table.symbols[code][..table.sizes[code].into()]).collect())
    }
}

impl Table {
    /// Writes the text of `codes` from `out[end]` on, and returns the new end.
    #[inline]
    fn expand(&self, codes: &[u8], out: &mut [u8], mut end: usize) -> Result<usize> {
        const { assert!(BLOCK * MAX_SYMBOL_SIZE <= SLACK) };
        let mut escaped = false;
        for block in codes.chunks(BLOCK) {
            let Some(room) = out.get_mut(end..end + BLOCK * MAX_SYMBOL_SIZE) else { return Ok(end) };
            let mut written = 0;
            let mut write = |entry: usize| {
                // SAFETY: `room` has eight bytes for each code of the block, and none moves on by more.
                unsafe { room.as_mut_ptr().add(written).cast::<[u8; MAX_SYMBOL_SIZE]>().write(self.symbols[entry]) };
                written += usize::from(self.sizes[entry]);
            };
            match <&[u8; BLOCK]>::try_from(block) {
                Ok(block) if !block.iter().fold(escaped, |any, &code| any | (code == ESCAPE)) => {
                    block.iter().for_each(|&code| write(code.into()));
                }
                _ => {
                    for &code in block {
                        write(usize::from(escaped) << 8 | usize::from(code));
                        escaped = !escaped & (code == ESCAPE);
                    }
                }
            }
            end += written;
        }
        ensure!(!escaped, "FSST codes end within an escape");
        Ok(end)
    }
}
