//! A few rows whose values are stored apart, shared by the bit-packed, ALP and sparse encodings.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;
use vortical_buffer::{Mask, PoolVec};
use vortical_dtype::DType;
use vortical_error::{Result, ensure};
use vortical_simd::dispatch;

use crate::{Array, Cached, Child, Node, NodeReader, Rows, Test, count_below, match_width, value_width};

/// The part of an owner's metadata that describes its patches.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct Metadata {
    #[prost(uint64, tag = "1")]
    count: u64,
    #[prost(uint64, tag = "2")]
    offset: u64,
    #[prost(int32, tag = "3")]
    indices_ptype: i32,
    #[prost(int32, optional, tag = "5")]
    chunk_offsets_ptype: Option<i32>,
}

impl Metadata {
    /// How many children of the owner belong to the patches.
    pub fn children(&self) -> usize {
        2 + usize::from(self.chunk_offsets_ptype.is_some())
    }
}

/// Patches to be written, in the form that every reader knows.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// For the owner's metadata.
    pub metadata: Metadata,
    /// For the owner's children.
    pub children: [Node; 2],
}

impl Encoded {
    /// `count` patches, at least one, at strictly ascending unsigned `indices`.
    pub fn new(count: usize, indices: Child, values: Node) -> Self {
        let metadata = Metadata { count: count as u64, indices_ptype: indices.ptype as i32, ..Metadata::default() };
        Self { metadata, children: [indices.node, values] }
    }
}

/// Whether rows and patches are matched faster through a table over the rows' span than by searching for each of
/// the fewer. The costs are in rough nanoseconds.
fn table_pays(rows: usize, patches: usize, span: usize) -> bool {
    span <= 1 << 17 && 100 + span / 20 + rows / 2 + 4 * patches < 20 * rows.min(patches)
}

/// Opened patches. They are decoded once, on first use.
pub struct Patches {
    indices: Array,
    values: Array,
    offset: u64,
    /// Patches per row.
    density: f32,
    positions: Cached<PoolVec<usize>>,
    bytes: Cached<PoolVec<u8>>,
}

impl Patches {
    /// Opens the patches whose children start at `first_child` and whose values have `dtype`.
    pub fn open(owner: &NodeReader, metadata: &Metadata, first_child: usize, dtype: &DType) -> Result<Self> {
        let count = metadata.count as usize;
        ensure!(count <= owner.len, "{count} patches for {} rows", owner.len);
        Ok(Self {
            indices: owner.integer_child(first_child, metadata.indices_ptype, count)?,
            values: owner.child(first_child + 1, dtype, count)?,
            offset: metadata.offset,
            density: count as f32 / owner.len as f32,
            positions: Cached::default(),
            bytes: Cached::default(),
        })
    }

    /// The values, one per patch.
    pub fn values(&self) -> &Array {
        &self.values
    }

    /// The patched rows, strictly ascending.
    pub fn positions(&self) -> Result<&[usize]> {
        let positions = self.positions.get_or_try(|| {
            let mut positions = PoolVec::<usize>::new(self.indices.len())?;
            self.indices.fill_integers::<u64>(self.indices.all(), bytemuck::cast_slice_mut(&mut positions))?;
            if self.offset != 0 {
                positions.iter_mut().for_each(|position| *position = position.wrapping_sub(self.offset as usize));
            }
            let pairs = positions.iter().zip(positions.get(1..).unwrap_or_default());
            ensure!(dispatch!(pairs.map(|(a, b)| u64::from(a >= b)).sum::<u64>()) == 0, "patches are out of order");
            Ok(positions)
        });
        Ok(positions?)
    }

    /// Which patches lie in a range of rows.
    pub fn within(&self, rows: Range<usize>) -> Result<Range<usize>> {
        let positions = self.positions()?;
        let expected = |rows: usize| (rows as f32 * self.density) as usize;
        let first = count_below(positions, rows.start, expected(rows.start));
        Ok(first..first + count_below(&positions[first..], rows.end, expected(rows.len())))
    }

    /// Calls `visit(place among rows, patch)` for each patched row.
    #[inline]
    pub fn for_each(&self, rows: Rows, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let (positions, patches) = (self.positions()?, self.within(rows.span())?);
        match rows {
            Rows::Range(start, _) => {
                positions[patches.clone()].iter().zip(patches).for_each(|(row, patch)| visit(row - start, patch))
            }
            Rows::At(picked) if table_pays(picked.len(), patches.len(), rows.span().len()) => {
                let (first, mut places) = (picked[0], vec![0u32; rows.span().len()]);
                picked.iter().zip(1..).for_each(|(row, place)| places[row - first] = place);
                for (row, patch) in positions[patches.clone()].iter().zip(patches) {
                    places[row - first].checked_sub(1).into_iter().for_each(|place| visit(place as usize, patch));
                }
            }
            Rows::At(rows) if rows.len() < patches.len() => {
                let found = rows.iter().map(|row| positions[patches.clone()].binary_search(row)).enumerate();
                found
                    .for_each(|(place, found)| found.into_iter().for_each(|patch| visit(place, patches.start + patch)));
            }
            Rows::At(rows) => {
                patches.for_each(|patch| {
                    rows.binary_search(&positions[patch]).into_iter().for_each(|place| visit(place, patch))
                });
            }
        }
        Ok(())
    }

    /// Overwrites the patched rows in `out`, which holds `rows` as fixed-width values.
    pub fn apply(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let width = value_width(self.values.dtype()).unwrap_or(1);
        match_width!(width, T => self.apply_with::<T>(rows, bytemuck::cast_slice_mut(out), |value| value))
    }

    /// [`apply`](Self::apply) with each patch passed through `map`. `T` has the width of the values.
    pub fn apply_with<T: Pod>(&self, rows: Rows, out: &mut [T], map: impl Fn(T) -> T) -> Result<()> {
        if self.bytes.get().is_none() && self.within(rows.span())?.is_empty() {
            return Ok(());
        }
        let bytes = self.bytes.get_or_try(|| {
            let mut bytes = PoolVec::new(self.values.len() * size_of::<T>())?;
            self.values.fill(self.values.all(), &mut bytes)?;
            Ok(bytes)
        })?;
        let values: &[T] = bytemuck::cast_slice(bytes);
        self.for_each(rows, |place, patch| out[place] = map(values[patch]))
    }

    /// Whether any patch is null. An owner whose validity is elsewhere decodes such a patch as some value, so it
    /// must not use [`retain`](Self::retain).
    pub fn has_nulls(&self) -> Result<bool> {
        Ok(self.values.nulls(self.values.all())?.is_some())
    }

    /// Filters with `unpatched`, then judges each patched row by its patch alone. An owner whose validity is
    /// elsewhere clears its null rows before or after.
    pub fn retain(
        &self,
        start: usize,
        test: &Test,
        mask: &mut Mask,
        unpatched: impl FnOnce(&mut Mask) -> Result<()>,
    ) -> Result<()> {
        let patches = self.within(start..start + mask.len())?;
        let positions = &self.positions()?[patches.clone()];
        let mut passing = Mask::new(patches.len(), true);
        passing.and(&BooleanBuffer::collect_bool(positions.len(), |patch| mask.get(positions[patch] - start)));
        self.values.retain(patches.start, test, &mut passing)?;
        unpatched(mask)?;
        positions.iter().enumerate().for_each(|(patch, row)| mask.set(row - start, passing.get(patch)));
        Ok(())
    }
}
