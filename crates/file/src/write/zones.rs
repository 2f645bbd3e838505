//! A column's statistics, zone by zone and as a whole.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::{DataType, Fields, TimeUnit};
use vortical_array::{Bounds, ZONE_ROWS};
use vortical_dtype::{DType, Edition, Kind, PType, Scalar};
use vortical_error::Result;
use vortical_layout::ZoneColumns;

use super::summary::Summary;
use crate::ColumnStatistics;

/// The summaries of a column's zones so far.
pub(super) struct Zones {
    dtype: DType,
    summaries: Vec<Summary>,
    rows: u64,
}

impl Zones {
    pub(super) fn new(dtype: DType) -> Self {
        Self { dtype, summaries: Vec::new(), rows: 0 }
    }

    /// Summarizes each part of a chunk, which starts at `first_row`, that lies in one zone.
    pub(super) fn summarize(
        &self,
        chunk: &dyn Array,
        classes: Option<&[u16]>,
        first_row: u64,
    ) -> Result<Vec<(usize, Summary)>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        while start < chunk.len() {
            let rows = (ZONE_ROWS - ((first_row + start as u64) % ZONE_ROWS as u64) as usize).min(chunk.len() - start);
            let part = chunk.slice(start, rows);
            let summary = match classes.and_then(|classes| classes.get(start..start + rows)) {
                Some(classes) if self.dtype.ptype().is_none() => Summary::of_classes(&part, classes, &self.dtype),
                _ => Summary::of(&part, &self.dtype),
            };
            parts.push((rows, summary?));
            start += rows;
        }
        Ok(parts)
    }

    /// Appends rows that lie in one zone.
    pub(super) fn push(&mut self, rows: usize, summary: Summary) {
        match self.summaries.last_mut() {
            Some(last) if !self.rows.is_multiple_of(ZONE_ROWS as u64) => last.merge(&summary),
            _ => self.summaries.push(summary),
        }
        self.rows += rows as u64;
    }

    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    fn is_float(&self) -> bool {
        self.dtype.ptype().is_some_and(PType::is_float)
    }

    /// The statistics of the whole column.
    pub(super) fn statistics(&self, edition: Edition) -> ColumnStatistics {
        let mut all = Summary::default();
        self.summaries.iter().for_each(|zone| all.merge(zone));
        // DuckDB aborts on bounds of nanosecond times, and plans as if no NaN lay beyond the bounds of floats.
        let suits_duckdb = all.nans == 0 && self.dtype.to_arrow() != DataType::Time64(TimeUnit::Nanosecond);
        // Readers before 0.44 know another form of f16 scalars.
        let suits_edition = edition.first_reader() >= 44 || self.dtype.ptype() != Some(PType::F16);
        let [min, max] = self
            .bounds(&all)
            .map(|bound| bound.filter(|(value, _)| suits_duckdb && suits_edition && value.is_portable(&self.dtype)));
        ColumnStatistics { min, max, null_count: Some(all.nulls), nan_count: self.is_float().then_some(all.nans) }
    }

    /// The zone table, unless it would tell no zone from another.
    ///
    /// Under a nullable struct, a field's own null counts would lead readers to skip rows that are null through
    /// the struct, so `count_nulls` must be false there.
    pub(super) fn table(&self, count_nulls: bool, edition: Edition) -> Result<Option<(ArrayRef, ZoneColumns)>> {
        let zones = &self.summaries;
        let is_ordered = Summary::is_ordered(&self.dtype);
        if zones.iter().all(|zone| *zone == zones[0]) || !(is_ordered || count_nulls) {
            return Ok(None);
        }
        let bounds: Vec<_> = zones.iter().map(|zone| self.bounds(zone)).collect();
        let side = |side: usize| {
            let values = bounds.iter().map(|both| both[side].as_ref().map_or(&Scalar::Null, |(value, _)| value));
            is_ordered.then(|| Scalar::array_of(values, &self.dtype.with_nullable(true))).transpose()
        };
        let bounds = Bounds {
            min: side(0)?,
            max: side(1)?,
            null_count: count_nulls.then(|| zones.iter().map(|zone| zone.nulls).collect()),
            nan_count: self.is_float().then(|| zones.iter().map(|zone| zone.nans).collect()),
        };
        let columns = ZoneColumns::new(&self.dtype, &bounds, edition);
        let has_values = zones.iter().map(|zone| zone.extremes.is_some()).collect();
        let table_type = columns.table_type();
        let fields: Fields =
            table_type.fields().into_iter().flatten().map(|field| field.dtype.to_field(&field.name)).collect();
        Ok(Some((Arc::new(StructArray::try_new(fields, columns.arrange(&bounds, &has_values)?, None)?), columns)))
    }

    /// A lower and an upper bound, and whether each is exact.
    fn bounds(&self, summary: &Summary) -> [Option<(Scalar, bool)>; 2] {
        let Some([min, max]) = &summary.extremes else { return [None, None] };
        let bound = |value: &Scalar, shorten: fn(&[u8], bool) -> Option<Vec<u8>>| match value {
            Scalar::Bytes(bytes) if bytes.len() > ZoneColumns::BOUND_BYTES => {
                let short = shorten(&bytes[..ZoneColumns::BOUND_BYTES], self.dtype.kind == Kind::Utf8)?;
                Some((Scalar::Bytes(short), false))
            }
            _ => Some((value.clone(), true)),
        };
        [
            bound(min, |prefix, is_text| Some(if is_text { whole_characters(prefix).into() } else { prefix.into() })),
            bound(max, above),
        ]
    }
}

fn whole_characters(prefix: &[u8]) -> &str {
    prefix.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// A value of at most the length of `prefix` that is above all that start with it, if there is one.
fn above(prefix: &[u8], is_text: bool) -> Option<Vec<u8>> {
    if !is_text {
        let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
        return Some([&prefix[..last], &[prefix[last] + 1]].concat());
    }
    let text = whole_characters(prefix);
    text.char_indices().rev().find_map(|(start, last)| {
        let next = char::from_u32(u32::from(last) + 1).filter(|next| next.len_utf8() == last.len_utf8())?;
        Some(format!("{}{next}", &text[..start]).into())
    })
}
