//! Codes for distinct numbers.

use arrow_buffer::NullBuffer;

use super::{EMPTY, slot_count};
use crate::word::Word;

/// Gives each distinct bit pattern, and null, a code in the order of first appearance.
pub(crate) struct WordTable {
    /// Open addressing: a code, or `EMPTY`.
    slots: Vec<u32>,
    /// The value of each code.
    values: Vec<u64>,
    null: Option<u32>,
}

impl WordTable {
    pub fn with_capacity(values: usize) -> Self {
        Self { slots: vec![EMPTY; slot_count(values)], values: Vec::with_capacity(values), null: None }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn null(&self) -> Option<u32> {
        self.null
    }

    pub fn values<T: Word>(&self) -> Vec<T> {
        self.values.iter().map(|&value| T::from_bits(value)).collect()
    }

    /// The code of each row, or `None` if that takes more than `limit` codes in all.
    pub fn encode<T: Word>(&mut self, values: &[T], nulls: Option<&NullBuffer>, limit: usize) -> Option<Vec<u32>> {
        let Some(nulls) = nulls else {
            let mut codes = vec![0; values.len()];
            return self.encode_valid(values, &mut codes, limit).map(|()| codes);
        };
        let mut codes = vec![EMPTY; values.len()];
        for (start, end) in nulls.valid_slices() {
            self.encode_valid(&values[start..end], &mut codes[start..end], limit)?;
        }
        if self.null.is_none() {
            self.null = Some(self.push(self.values.last().copied().unwrap_or(0), limit)?);
        }
        let null = self.null?;
        codes.iter_mut().for_each(|code| *code = if *code == EMPTY { null } else { *code });
        Some(codes)
    }

    #[inline(always)]
    fn encode_valid<T: Word>(&mut self, values: &[T], codes: &mut [u32], limit: usize) -> Option<()> {
        let mut row = 0;
        loop {
            // The table does not change within this loop, which keeps its parts in registers.
            let (slots, known, mut slot) = (&self.slots[..], &self.values[..], 0);
            for (code, value) in codes[row..].iter_mut().zip(&values[row..]) {
                slot = find(slots, known, value.to_bits());
                *code = slots[slot];
                if *code == EMPTY {
                    break;
                }
                row += 1;
            }
            let Some(value) = values.get(row) else { return Some(()) };
            codes[row] = self.push(value.to_bits(), limit)?;
            self.slots[slot] = codes[row];
            row += 1;
            if self.len() * 16 > self.slots.len() && self.slots.len() < slot_count(self.len()) {
                self.relink(slot_count(2 * self.len()));
            }
        }
    }

    /// Keeps only the codes in `order`, and renumbers them by their place in it.
    pub fn reorder(&mut self, order: &[u32]) {
        self.values = order.iter().map(|&code| self.values[code as usize]).collect();
        self.null = order.iter().position(|&code| Some(code) == self.null).map(|code| code as u32);
        self.relink(self.slots.len());
    }

    fn push(&mut self, value: u64, limit: usize) -> Option<u32> {
        (self.len() < limit).then(|| {
            self.values.push(value);
            (self.len() - 1) as u32
        })
    }

    fn link(&mut self, code: u32) {
        let slot = find(&self.slots, &self.values, self.values[code as usize]);
        self.slots[slot] = code;
    }

    #[cold]
    fn relink(&mut self, slots: usize) {
        self.slots = vec![EMPTY; slots];
        let null = self.null;
        (0..self.len() as u32).filter(|&code| Some(code) != null).for_each(|code| self.link(code));
    }
}

/// The slot that holds the code of `value`, or the empty one where it belongs.
#[inline(always)]
fn find(slots: &[u32], values: &[u64], value: u64) -> usize {
    let mask = slots.len() - 1;
    let mut slot = super::first_slot(value, slots.len());
    while values.get(slots[slot] as usize).is_some_and(|&known| known != value) {
        slot = (slot + 1) & mask;
    }
    slot
}
