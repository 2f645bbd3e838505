//! Codes for distinct strings, and for other values too long to be a word.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, ArrayRef, BinaryArray, GenericByteArray, GenericByteViewArray, StringArray, UInt32Array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use vortical_error::Result;

use super::{EMPTY, mix, slot_count};

/// The leading bytes of a value, which are hashed and compared as words, without a branch on the length.
const HEAD: usize = 32;

/// For each length up to [`HEAD`], the bits of each word that belong to the value.
static MASKS: [[u64; 4]; HEAD + 1] = {
    let mut masks = [[0; 4]; HEAD + 1];
    let mut at = 0;
    while at < HEAD {
        masks[at + 1] = masks[at];
        masks[at + 1][at / 8] |= 0xff << (at % 8 * 8);
        at += 1;
    }
    masks
};

#[derive(Clone, Copy, Default)]
struct Entry {
    head: [u64; 4],
    len: u32,
    /// Where the value is in the table's bytes.
    start: u32,
}

/// Gives each distinct value, and null, a code in the order of first appearance.
pub(crate) struct ByteTable {
    /// Open addressing: a code, or `EMPTY`.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    /// The values, end to end.
    bytes: Vec<u8>,
    null: Option<u32>,
}

/// The most that a table may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub codes: usize,
    pub bytes: usize,
}

impl ByteTable {
    pub fn with_capacity(values: usize) -> Self {
        Self {
            slots: vec![EMPTY; slot_count(values.max(16))],
            entries: Vec::with_capacity(values),
            bytes: Vec::new(),
            null: None,
        }
    }

    /// An estimate of the distinct values that an array is drawn from. It errs on the low side.
    pub fn estimate_distinct(array: &dyn Array) -> Result<usize> {
        // Short windows from all over the array show both values that cluster and values that come round again.
        const WINDOW: usize = 6;
        let windows = (array.len() / 128).max(256);
        let stride = array.len() / windows;
        if stride < 2 * WINDOW {
            return Ok(0);
        }
        let start = |window: usize| window * stride + mix(window as u64) as usize % (stride - WINDOW);
        let rows = (0..windows).flat_map(|window| (start(window) as u32..).take(WINDOW));
        let sample = arrow_select::take::take(array, &UInt32Array::from_iter_values(rows), None)?;
        let mut table = Self::with_capacity(sample.len());
        let codes = table.encode(&sample, Limit { codes: usize::MAX, bytes: 1 << 30 });
        Ok(codes.map_or(usize::MAX, |codes| super::estimate_distinct(&codes, table.len())))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The size of all the values.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn value(&self, code: u32) -> &[u8] {
        let entry = &self.entries[code as usize];
        &self.bytes[entry.start as usize..][..entry.len as usize]
    }

    /// The values as an array that can hold those of `data_type`.
    pub fn values(&self, data_type: &DataType) -> Result<ArrayRef> {
        let nulls = super::nulls(self.len(), self.null);
        if let Some(width) = data_type.primitive_width() {
            let mut bytes = self.bytes.clone();
            if let Some(null) = self.null {
                bytes.splice(null as usize * width..null as usize * width, vec![0; width]);
            }
            let data = arrow_data::ArrayData::builder(data_type.clone()).len(self.len()).nulls(nulls);
            return Ok(arrow_array::make_array(data.add_buffer(bytes.into()).align_buffers(true).build()?));
        }
        let offsets = OffsetBuffer::from_lengths(self.entries.iter().map(|entry| entry.len as usize));
        let array = BinaryArray::try_new(offsets, Buffer::from_slice_ref(&self.bytes), nulls)?;
        Ok(if data_type.is_string() { Arc::new(StringArray::try_from_binary(array)?) } else { Arc::new(array) })
    }

    /// The code of each row of text, bytes or decimals, or `None` if the table would grow beyond `limit`.
    pub fn encode(&mut self, array: &dyn Array, limit: Limit) -> Option<Vec<u32>> {
        match array.data_type() {
            DataType::Utf8 => self.encode_plain(array.as_string::<i32>(), limit),
            DataType::LargeUtf8 => self.encode_plain(array.as_string::<i64>(), limit),
            DataType::Binary => self.encode_plain(array.as_binary::<i32>(), limit),
            DataType::LargeBinary => self.encode_plain(array.as_binary::<i64>(), limit),
            DataType::Utf8View => self.encode_views(array.as_string_view(), limit),
            DataType::BinaryView => self.encode_views(array.as_binary_view(), limit),
            other => {
                let (width, data) = (other.primitive_width()?, array.to_data());
                let bytes = &data.buffers()[0][data.offset() * width..];
                self.encode_rows(array.len(), array.nulls(), width, limit, |row| (&bytes[row * width..], width))
            }
        }
    }

    fn encode_plain<T: ByteArrayType>(&mut self, array: &GenericByteArray<T>, limit: Limit) -> Option<Vec<u32>> {
        let (bytes, offsets) = (array.value_data(), array.value_offsets());
        let lengths = offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| end - start);
        let longest = vortical_simd::dispatch!(lengths.fold(T::Offset::default(), Ord::max)).as_usize();
        self.encode_rows(array.len(), array.nulls(), longest, limit, |row| {
            (&bytes[offsets[row].as_usize()..], (offsets[row + 1] - offsets[row]).as_usize())
        })
    }

    fn encode_views<T: ByteViewType>(&mut self, array: &GenericByteViewArray<T>, limit: Limit) -> Option<Vec<u32>> {
        let (views, inline, buffers) = (&array.views()[..], array.views().inner().as_slice(), array.data_buffers());
        let longest = views.iter().fold(0, |longest, &view| longest.max(view as u32)) as usize;
        self.encode_rows(array.len(), array.nulls(), longest, limit, |row| match views[row] as u32 as usize {
            len @ ..=12 => (&inline[row * 16 + 4..], len),
            len => (&buffers[(views[row] >> 64) as u32 as usize][(views[row] >> 96) as usize..], len),
        })
    }

    /// `row` gives the bytes from a value's start on, as many as there are, and the value's length.
    #[inline(always)]
    fn encode_rows<'a>(
        &mut self,
        rows: usize,
        nulls: Option<&NullBuffer>,
        longest: usize,
        limit: Limit,
        row: impl Fn(usize) -> (&'a [u8], usize),
    ) -> Option<Vec<u32>> {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        if nulls.is_some() && self.null.is_none() {
            self.null = Some(self.push(&[], limit)?);
        }
        let mut codes = vec![self.null.unwrap_or(0); rows];
        let mut encode = |(start, end): (usize, usize)| match longest {
            ..=8 => self.encode_valid::<1>(&mut codes[start..end], limit, |at| row(start + at)),
            _ => self.encode_valid::<4>(&mut codes[start..end], limit, |at| row(start + at)),
        };
        match nulls {
            Some(nulls) => nulls.valid_slices().try_for_each(encode)?,
            None => encode((0, rows))?,
        }
        Some(codes)
    }

    /// Unless `WORDS` is the whole head, no value may be longer than that many words.
    fn encode_valid<'a, const WORDS: usize>(
        &mut self,
        codes: &mut [u32],
        limit: Limit,
        row: impl Fn(usize) -> (&'a [u8], usize),
    ) -> Option<()> {
        for (at, code) in codes.iter_mut().enumerate() {
            let (bytes, len) = row(at);
            *code = self.slots[self.find::<WORDS>(bytes, len)];
            if *code == EMPTY {
                *code = self.insert(&bytes[..len], limit)?;
            }
        }
        Some(())
    }

    /// The slot that holds the code of a value, or the empty one where it belongs.
    #[inline(always)]
    fn find<const WORDS: usize>(&self, bytes: &[u8], len: usize) -> usize {
        let head = head::<WORDS>(bytes, len);
        let tail = if 8 * WORDS == HEAD && len > HEAD { &bytes[HEAD..len] } else { &[] };
        // Words of zeros add nothing, so the hash does not depend on `WORDS`.
        let mut hash = (0..WORDS).fold(len as u64, |hash, at| hash.wrapping_add(weigh(head[at], at)));
        if !tail.is_empty() {
            let (words, _) = tail.as_chunks::<8>();
            hash = words
                .iter()
                .chain(bytes[..len].last_chunk())
                .fold(hash, |hash, word| mix(hash ^ u64::from_le_bytes(*word)));
        }
        let mask = self.slots.len() - 1;
        let mut slot = super::first_slot(hash, self.slots.len());
        while let Some(entry) = self.entries.get(self.slots[slot] as usize) {
            let difference =
                (0..WORDS).fold(u64::from(entry.len) ^ len as u64, |all, at| all | (entry.head[at] ^ head[at]));
            if difference == 0 && (tail.is_empty() || self.bytes[entry.start as usize..][HEAD..len] == *tail) {
                break;
            }
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[inline(never)]
    fn insert(&mut self, value: &[u8], limit: Limit) -> Option<u32> {
        let code = self.push(value, limit)?;
        self.link(code);
        if self.slots.len() < slot_count(self.len()) {
            self.relink(slot_count(3 * self.len()));
        }
        Some(code)
    }

    fn push(&mut self, value: &[u8], limit: Limit) -> Option<u32> {
        (self.len() < limit.codes && self.bytes.len() + value.len() <= limit.bytes).then(|| {
            let (len, start) = (value.len() as u32, self.bytes.len() as u32);
            self.entries.push(Entry { head: head::<4>(value, value.len()), len, start });
            self.bytes.extend_from_slice(value);
            self.len() as u32 - 1
        })
    }

    fn link(&mut self, code: u32) {
        let entry = self.entries[code as usize];
        let slot = self.find::<4>(&self.bytes[entry.start as usize..], entry.len as usize);
        self.slots[slot] = code;
    }

    fn relink(&mut self, slots: usize) {
        self.slots = vec![EMPTY; slots];
        let null = self.null;
        (0..self.len() as u32).filter(|&code| Some(code) != null).for_each(|code| self.link(code));
    }

    /// Keeps only the codes in `order`, and renumbers them by their place in it.
    pub fn reorder(&mut self, order: &[u32]) {
        let old = std::mem::replace(self, Self::with_capacity(order.len()));
        for &code in order {
            self.push(old.value(code), Limit { codes: usize::MAX, bytes: usize::MAX });
        }
        self.null = order.iter().position(|&code| Some(code) == old.null).map(|code| code as u32);
        self.relink(self.slots.len());
    }
}

/// The first `WORDS` words of a value of length `len` that starts `bytes`, padded with zeros.
#[inline(always)]
fn head<const WORDS: usize>(bytes: &[u8], len: usize) -> [u64; 4] {
    let masks = &MASKS[len.min(HEAD)];
    let load = |bytes: &[u8]| {
        let words = bytes[..8 * WORDS].as_chunks::<8>().0;
        std::array::from_fn(|at| if at < WORDS { u64::from_le_bytes(words[at]) & masks[at] } else { 0 })
    };
    if bytes.len() >= 8 * WORDS {
        return load(bytes);
    }
    let mut padded = [0; HEAD];
    padded[..bytes.len()].copy_from_slice(bytes);
    load(&padded)
}

/// The share of one word of the head in the hash.
#[inline(always)]
fn weigh(word: u64, at: usize) -> u64 {
    const WEIGHTS: [u64; 4] = [0x100, 0xD6E8_FEB8_6659_FD93, 0xA076_1D64_78BD_642F, 0xE703_7ED1_A0B4_28DB];
    let product = u128::from(word) * u128::from(WEIGHTS[at]);
    product as u64 ^ (product >> 64) as u64
}
