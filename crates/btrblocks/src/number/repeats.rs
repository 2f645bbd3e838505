//! Schemes for numbers that repeat: runs, one common value, and dictionaries.

use arrow_buffer::{BooleanBuffer, NullBuffer};
use vortical_array::Node;
use vortical_array::patches::Encoded;
use vortical_dtype::{PType, Scalar};
use vortical_simd::{dispatch, pack_bits, test_word};

use super::summary::{Summary, sample_rows};
use super::{Numbers, PACKING, compress};
use crate::context::{Context, Scheme};
use crate::dictionary::{self, WordTable};
use crate::integer;
use crate::price::{self, BLOCK, NODE, bits};
use crate::word::Word;

/// Estimates the prices of this module's schemes.
pub(super) struct Estimator<'a, T> {
    pub numbers: Numbers<'a, T>,
    pub summary: &'a Summary,
    /// What a value takes in a child.
    pub value_bits: usize,
}

impl<T: Word> Estimator<'_, T> {
    fn values(&self, count: usize) -> usize {
        price::values(count, self.value_bits, self.summary.width)
    }

    /// Values at some ascending rows.
    fn placed_values(&self, count: usize) -> usize {
        NODE + price::positions(count, self.summary.rows) + self.values(count) + price::step_toll(count)
    }

    pub fn run_end(&self) -> usize {
        let Numbers { values, nulls, .. } = self.numbers;
        let starts_run = |&row: &usize| {
            let before = row.saturating_sub(1);
            values[row] != values[before] || nulls.is_some_and(|nulls| nulls.is_valid(row) != nulls.is_valid(before))
        };
        self.placed_values(1 + self.summary.scale(sample_rows(values.len()).filter(starts_run).count()))
    }

    pub fn sparse(&self) -> Option<usize> {
        let (rows, nulls) = (self.summary.rows, self.numbers.null_count());
        let exceptions = if nulls * 2 > rows { rows - nulls } else { rows - self.summary.majority()?.1 + nulls };
        Some(self.placed_values(exceptions.max(1)))
    }

    pub fn dictionary(&self) -> usize {
        let (rows, distinct) = (self.summary.rows, self.summary.distinct() + usize::from(self.numbers.nulls.is_some()));
        let code_bits = bits(distinct as u64 - 1);
        NODE + price::values(rows, code_bits, code_bits.div_ceil(8)) + self.values(distinct) + price::lookup_toll(rows)
    }

    /// Judges by two blocks. Nothing if that would cost `bar` or more.
    pub fn block_dictionaries(&self, bar: usize) -> Option<usize> {
        let (rows, blocks) = (self.summary.rows, self.summary.rows / BLOCK);
        let limit = (BLOCK / 2).min(1 << (bar * 8 / rows).saturating_sub(1).min(10));
        let distinct = |block: usize| {
            let mut table = WordTable::with_capacity(limit);
            table.encode(&self.numbers.values[block * BLOCK..][..BLOCK], None, limit).map(|_| table.len())
        };
        let (first, second) = (distinct(blocks / 4)?, distinct(blocks * 3 / 4)?);
        let indices = price::packed(rows, bits(first.max(second) as u64 - 1));
        Some(3 * NODE + 4 * blocks + indices + self.values((first + second) * blocks / 2) + price::lookup_toll(rows))
    }
}

/// Returns the array and its toll.
pub(super) fn run_end<T: Word>(numbers: Numbers<T>, cx: Context) -> (Node, usize) {
    let (values, last) = (numbers.values, numbers.values.len() - 1);
    let mut words = Vec::with_capacity(last.div_ceil(64));
    dispatch!(for (these, next) in values[..last].chunks(64).zip(values[1..].chunks(64)) {
        let mut flags = [0; 64];
        for (flag, (this, next)) in flags.iter_mut().zip(these.iter().zip(next)) {
            *flag = u8::from(this != next).wrapping_neg();
        }
        words.push(pack_bits(&flags));
    });
    let mut changes = BooleanBuffer::new(words.into(), 0, last);
    if let Some(nulls) = numbers.nulls {
        changes = &changes | &crate::boolean::changes(nulls.inner());
    }
    let mut ends: Vec<u32> = changes.set_indices_u32().chain([last as u32]).collect();
    let child = compress_rows(numbers, &ends, cx.child().without(&[Scheme::RunEnd, Scheme::Rle]));
    ends.iter_mut().for_each(|end| *end += 1);
    (vortical_runend::node(integer::positions(&ends, cx.child()), child, ends.len()), price::step_toll(ends.len()))
}

/// Stores the rows that differ from `fill`, or from null if there is none.
pub(super) fn sparse<T: Word>(numbers: Numbers<T>, fill: Option<T>, cx: Context) -> Node {
    let differs = |fill: T| {
        let mut words = Vec::with_capacity(numbers.values.len().div_ceil(64));
        dispatch!(numbers.values.chunks(64).for_each(|values| words.push(test_word(values, |value| value != fill))));
        BooleanBuffer::new(words.into(), 0, numbers.values.len())
    };
    let exceptions = match (fill, numbers.nulls) {
        (Some(fill), Some(nulls)) => &differs(fill) | &!nulls.inner(),
        (Some(fill), None) => differs(fill),
        (None, nulls) => {
            nulls.map_or_else(|| BooleanBuffer::new_set(numbers.values.len()), |nulls| nulls.inner().clone())
        }
    };
    let mut positions: Vec<u32> = exceptions.set_indices_u32().collect();
    if positions.is_empty() {
        // The format needs a patch, even an idle one.
        positions.push(0);
    }
    let values = compress_rows(numbers, &positions, cx.child().without(&[Scheme::Sparse, Scheme::Rle]));
    let patches = Encoded::new(positions.len(), integer::positions(&positions, cx.child()), values);
    vortical_sparse::node(&fill.map_or(Scalar::Null, |fill| numbers.scalar(fill)), &numbers.dtype(), patches)
}

fn compress_rows<T: Word>(numbers: Numbers<T>, rows: &[u32], cx: Context) -> Node {
    let values: Vec<T> = rows.iter().map(|&row| numbers.values[row as usize]).collect();
    let valid = |nulls: &NullBuffer| BooleanBuffer::collect_bool(rows.len(), |at| nulls.is_valid(rows[at] as usize));
    let nulls = numbers.nulls.map(|nulls| NullBuffer::new(valid(nulls)));
    compress(Numbers::new(&values, numbers.ptype, nulls.as_ref()), cx)
}

/// Gives up when there are too many distinct values to get under the price `bar`.
pub(super) fn dictionary<T: Word>(numbers: Numbers<T>, bar: usize, cx: Context) -> Option<Node> {
    let rows = numbers.values.len();
    let limit = if cx.allows(Scheme::Pco) { rows / 2 } else { (rows / 2).min(2 << (bar * 8 / rows).min(24)) };
    let mut table = WordTable::with_capacity(limit.min(256));
    let mut codes = table.encode(numbers.values, numbers.nulls, limit)?;
    if let Some(order) = dictionary::frequency_order(std::slice::from_ref(&codes), table.len(), cx.child()) {
        dictionary::renumber(&mut codes, &order);
        table.reorder(&order);
    }
    let (values, nulls) = (table.values::<T>(), dictionary::nulls(table.len(), table.null()));
    let values = compress(Numbers::new(&values, numbers.ptype, nulls.as_ref()), dictionary::values_context(cx.child()));
    Some(vortical_dict::node(dictionary::compress_codes(&codes, table.len(), cx.child()), false, values, table.len()))
}

/// FastLanes RLE. Its indices may point anywhere in their block's values, so it also serves repeats that are not runs.
pub(super) fn block_dictionaries<T: Word>(numbers: Numbers<T>, cx: Context) -> Node {
    let padded = numbers.values.len().next_multiple_of(BLOCK);
    let (mut values, mut indices, mut starts) = (Vec::new(), Vec::with_capacity(padded), Vec::new());
    let mut table = WordTable::with_capacity(BLOCK / 4);
    for block in numbers.values.chunks(BLOCK) {
        starts.push(values.len() as u32);
        table.reorder(&[]);
        indices.extend(table.encode(block, None, BLOCK).unwrap_or_default());
        values.extend(table.values::<T>());
    }
    indices.resize(padded, 0);
    let nulls = numbers.nulls.map(|nulls| {
        let mut valid = arrow_buffer::BooleanBufferBuilder::new(padded);
        valid.append_buffer(nulls.inner());
        valid.append_n(padded - nulls.len(), true);
        NullBuffer::new(valid.finish())
    });
    let child = cx.child().without(&[Scheme::Rle, Scheme::RunEnd, Scheme::Sparse]);
    let index_cx = cx.child().only(&[Scheme::BitPacked, Scheme::RunEnd, Scheme::Sparse]);
    let indices = integer::narrowed(Numbers::new(&indices, PType::U32, nulls.as_ref()), index_cx);
    let starts = integer::positions(&starts, cx.child().only(PACKING));
    let node = compress(Numbers::new(&values, numbers.ptype, None), child);
    vortical_fastlanes::rle::node(node, values.len(), indices, starts, padded / BLOCK)
}
