//! `vortex.runend`: one value per run of equal rows.
//!
//! ```
//! use vortical_array::{Child, Registry, plain::primitive};
//! use vortical_dtype::PType;
//!
//! let ends = Child { node: primitive::node(vec![3u8, 4], None), ptype: PType::U8 };
//! let node = vortical_runend::node(ends, primitive::node(vec![7i64, -1], None), 2);
//! let array = Registry::new().with(vortical_runend::ID, vortical_runend::open).open(&node, &PType::I64.into(), 4)?;
//! assert_eq!(*array.values::<i64>(array.all())?, [7, 7, 7, -1]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use vortical_array::{Array, Cached, Child, Decoder, Node, NodeReader, Rows, Test};
use vortical_array::{count_below, gather, match_width, text, value_type, value_width};
use vortical_buffer::{Mask, PoolVec, charge};
use vortical_error::{Result, ensure};
use vortical_simd::dispatch;

/// The array id.
pub const ID: &str = "vortex.runend";

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    ends_ptype: i32,
    #[prost(uint64, tag = "2")]
    runs: u64,
    #[prost(uint64, tag = "3")]
    offset: u64,
}

/// A node of `runs` runs, whose unsigned `ends` strictly ascend to the number of rows.
pub fn node(ends: Child, values: Node, runs: usize) -> Node {
    let metadata = Metadata { ends_ptype: ends.ptype as i32, runs: runs as u64, offset: 0 };
    Node::new(ID).with_metadata(&metadata).with_children([ends.node, values])
}

/// Opens a node.
pub fn open(node: NodeReader) -> Result<Array> {
    let Metadata { ends_ptype, runs, offset } = node.metadata()?;
    let stored_ends = node.integer_child(0, ends_ptype, runs as usize)?;
    let values = node.child(1, node.dtype, runs as usize)?;
    node.finish(RunEnd { stored_ends, offset: offset as usize, len: node.len, ends: Cached::default(), values })
}

struct RunEnd {
    stored_ends: Array,
    offset: usize,
    len: usize,
    ends: Cached<PoolVec<usize>>,
    values: Array,
}

/// The runs that some rows fall in.
struct Runs<'a> {
    /// Which runs, if the rows are positions.
    picked: Vec<usize>,
    first: usize,
    /// Where each run ends among the rows, plus `origin`. The last may overshoot.
    ends: std::borrow::Cow<'a, [usize]>,
    origin: usize,
    len: usize,
}

impl RunEnd {
    /// The ends without the offset, checked to ascend and to cover every row.
    fn ends(&self) -> Result<&[usize]> {
        let ends = self.ends.get_or_try(|| {
            let mut ends = PoolVec::<usize>::new(self.stored_ends.len())?;
            self.stored_ends.fill_integers::<u64>(self.stored_ends.all(), bytemuck::cast_slice_mut(&mut ends))?;
            if self.offset > 0 {
                ends.iter_mut().for_each(|end| *end = end.saturating_sub(self.offset));
            }
            ensure!(ends.last() >= Some(&self.len), "runs end before row {}", self.len);
            let ascending = dispatch!(ends.iter().zip(&ends[1..]).fold(true, |all, (end, next)| all & (end <= next)));
            ensure!(ascending, "runs are out of order");
            Ok(ends)
        });
        Ok(ends?)
    }

    fn runs(&self, rows: Rows) -> Result<Runs<'_>> {
        let (ends, span) = (self.ends()?, rows.span());
        let density = ends.len() as f32 / self.len as f32;
        // The run of `row`, given that of an earlier row.
        let run_of = |row: usize, (earlier, run): (usize, usize)| {
            run + count_below(&ends[run..], row + 1, ((row - earlier) as f32 * density) as usize)
        };
        let first = run_of(span.start, (0, 0));
        let Rows::At(rows) = rows else {
            let ends = &ends[first..=run_of(span.end - 1, (span.start, first))];
            return Ok(Runs { picked: Vec::new(), first, ends: ends.into(), origin: span.start, len: span.len() });
        };
        let (mut picked, mut places, mut run) = (vec![first], Vec::new(), first);
        for (place, &row) in rows.iter().enumerate() {
            if ends[run] <= row {
                run = if ends[run + 1] > row { run + 1 } else { run_of(row, (ends[run], run + 1)) };
                picked.push(run);
                places.push(place);
            }
        }
        places.push(rows.len());
        Ok(Runs { picked, first, ends: places.into(), origin: 0, len: rows.len() })
    }
}

impl Runs<'_> {
    /// Their rows in the values.
    fn rows(&self) -> Rows<'_> {
        if self.picked.is_empty() {
            Rows::Range(self.first, self.first + self.ends.len())
        } else {
            Rows::At(&self.picked)
        }
    }

    #[inline(always)]
    fn end(&self, run: usize) -> usize {
        (self.ends[run] - self.origin).min(self.len)
    }

    fn expand<T: Copy>(&self, values: impl Iterator<Item = T>, out: &mut [T]) {
        // Runs are written a group at a time, and the next run overwrites the excess.
        let mut start = 0;
        dispatch!(for (run, value) in values.enumerate() {
            let (end, group) = (self.end(run), (64 / size_of::<T>()).clamp(4, 32));
            while start < end {
                match out.get_mut(start..start + group) {
                    Some(group) => group.fill(value),
                    None => out[start..end].fill(value),
                }
                start += group;
            }
            start = end;
        });
    }

    /// Clears the rows of the runs whose bit is not set.
    fn retain(&self, bits: &BooleanBuffer, mask: &mut Mask) {
        for (first, after) in (!bits).set_slices() {
            mask.set_range(first.checked_sub(1).map_or(0, |run| self.end(run))..self.end(after - 1), false);
        }
    }

    fn expand_bits(&self, bits: &BooleanBuffer) -> Result<BooleanBuffer> {
        charge(self.len / 8, 1)?;
        let mut mask = Mask::new(self.len, true);
        self.retain(bits, &mut mask);
        Ok(mask.into())
    }
}

impl Decoder for RunEnd {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        // Values without nulls are usual, and cheaper to rule out than the runs of many rows are to find.
        if matches!(rows, Rows::At(many) if many.len() > 64)
            && self.values.nulls(self.runs(rows.span().into())?.rows())?.is_none()
        {
            return Ok(None);
        }
        let runs = self.runs(rows)?;
        self.values.nulls(runs.rows())?.map(|nulls| Ok(runs.expand_bits(nulls.inner())?.into())).transpose()
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let runs = self.runs(rows)?;
        match_width!(out.len() / rows.len(), T => {
            runs.expand(self.values.values::<T>(runs.rows())?.iter().copied(), bytemuck::cast_slice_mut(out));
        });
        Ok(())
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        if value_width(self.values.dtype()).is_some() {
            return Ok(None);
        }
        let (runs, target) = (self.runs(rows)?, value_type(target));
        if *target == DataType::Boolean {
            return Ok(Some(Arc::new(BooleanArray::new(
                runs.expand_bits(&self.values.bits(runs.rows())?)?,
                self.nulls(rows)?,
            ))));
        }
        let values = self
            .values
            .read(runs.rows(), &if text::is_text(target) { text::view_type(target) } else { target.clone() })?;
        let mut codes = PoolVec::new(rows.len())?;
        runs.expand(0..values.len() as u32, &mut codes);
        gather(&values, &codes, None, target).map(Some)
    }

    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let runs = self.runs(Rows::Range(start, start + mask.len()))?;
        let mut passing = Mask::new(runs.ends.len(), true);
        self.values.retain(runs.first, test, &mut passing)?;
        runs.retain(&passing.into(), mask);
        Ok(true)
    }
}
