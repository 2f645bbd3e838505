//! Checking all of a file: that it decodes, and that what it says about its data is true.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_ord::ord::make_comparator;
use arrow_schema::{DataType, SortOptions};
use rayon::prelude::*;
use vortical_array::{Bounds, RangeSet, Test, float_key};
use vortical_dtype::{Kind, Scalar};
use vortical_error::{Result, corrupt, ensure};
use vortical_io::{Threads, block_on};
use vortical_layout::{Layout, LayoutKind, ZoneMap};
use vortical_scan::{Cursor, Reader};

use crate::File;

/// What [`verify`] checked in a file that has no fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verified {
    /// Whether the file has checksums. Without them, damage that leaves plausible values goes unnoticed.
    pub has_checksums: bool,
    /// The rows that were decoded.
    pub rows: u64,
    /// The zones, over all columns, whose statistics were compared with their data.
    pub zones: u64,
}

/// Reads and decodes a whole file, whoever wrote it. That checks its checksums, its structure and its UTF-8. The
/// bounds, null counts and NaN counts of the file and of every zone are compared with the data.
///
/// The error describes the first fault in the first column that has one. Called inside a rayon pool, it uses that.
pub fn verify(file: &File) -> Result<Verified> {
    let (reader, schema) = (file.reader(), file.schema());
    let column = |(index, field): (usize, &arrow_schema::FieldRef)| {
        let mut column = Column { reader, name: field.name(), zones: 0 };
        column.check(index).map(|()| column.zones).map_err(|error| error.in_column(field.name()).in_file(file.name()))
    };
    let check = || schema.fields().par_iter().enumerate().map(column).collect::<Vec<_>>();
    let zones = if rayon::current_thread_index().is_some() { check() } else { Threads::All.pool()?.install(check) };
    let zones = zones.into_iter().sum::<Result<_>>()?;
    Ok(Verified { has_checksums: file.footer().has_checksums(), rows: file.row_count(), zones })
}

/// The check of one top-level column.
struct Column<'a> {
    reader: &'a Reader,
    name: &'a str,
    zones: u64,
}

impl Column<'_> {
    fn check(&mut self, index: usize) -> Result<()> {
        let footer = self.reader.footer();
        let path = self.reader.root_path(&[index]);
        let summary = self.read(footer.layout(), &path, 0)?;

        let dtype = match (&footer.dtype().kind, &*path) {
            (Kind::Struct(fields), &[index]) => &fields[index].dtype,
            _ => footer.dtype(),
        };
        let stated = footer.statistics(index)?;
        let exact = [&stated.min, &stated.max].map(|bound| matches!(bound, Some((_, true))));
        let bound = |bound: Option<(Scalar, bool)>| bound.map(|(value, _)| value.to_array(dtype)).transpose();
        let bounds = Bounds {
            min: bound(stated.min)?,
            max: bound(stated.max)?,
            null_count: stated.null_count.map(|count| vec![count].into()),
            nan_count: stated.nan_count.map(|count| vec![count].into()),
        };
        summary.compare(&bounds, 0, exact, "the file's statistics")
    }

    /// Decodes a layout, or a field of it, and checks the zone maps inside. Errors count rows from `start`.
    fn read(&mut self, layout: &Layout, path: &[usize], start: u64) -> Result<Summary> {
        let mut summary = Summary::default();
        match (layout.kind()?, path) {
            (LayoutKind::Chunked { starts, chunks }, _) => {
                for (chunk, offset) in chunks.iter().zip(starts) {
                    summary.merge(self.read(chunk, path, start + offset)?)?;
                }
            }
            (LayoutKind::Struct { fields, .. }, [index, below @ ..]) => {
                return self.read(&fields[*index], below, start);
            }
            (LayoutKind::Zoned { data, zones: Some(map) }, []) => {
                summary = self.read_zones(data, map, start)?;
                self.read_hidden(data, start)?;
            }
            (LayoutKind::Zoned { data, .. }, _) => return self.read(data, path, start),
            _ => {
                summary =
                    Summary::read(&mut self.reader.cursor(layout, path, self.name), start..start + layout.rows())?;
                self.read_hidden(layout, start)?;
            }
        }
        Ok(summary)
    }

    /// Checks what decoding a layout's rows does not: inner zone maps, and dictionary values that no row uses.
    fn read_hidden(&mut self, layout: &Layout, start: u64) -> Result<()> {
        match layout.kind()? {
            LayoutKind::Flat { .. } => Ok(()),
            LayoutKind::Zoned { .. } => self.read(layout, &[], start).map(drop),
            LayoutKind::Chunked { starts, chunks } => {
                chunks.iter().zip(starts).try_for_each(|(chunk, offset)| self.read_hidden(chunk, start + offset))
            }
            LayoutKind::Struct { validity, fields } => {
                validity.iter().chain(fields).try_for_each(|child| self.read_hidden(child, start))
            }
            LayoutKind::Dict { values, codes } => {
                self.read(values, &[], 0).and_then(|_| self.read_hidden(codes, start))
            }
            LayoutKind::List { elements, offsets, validity } => {
                self.read_hidden(elements, 0)?;
                validity.iter().chain([offsets]).try_for_each(|child| self.read_hidden(child, start))
            }
        }
    }

    fn read_zones(&mut self, data: &Layout, map: &ZoneMap, start: u64) -> Result<Summary> {
        let (mut table, mut values) =
            (self.reader.cursor(&map.table, &[], self.name), self.reader.cursor(data, &[], self.name));
        let (mut whole, mut rows) = (Summary::default(), start..start);
        while let Some(zones) = block_on(table.next(u64::MAX))? {
            let bounds = map.bounds(zones.as_struct())?;
            for zone in 0..zones.len() {
                rows = rows.end..(start + data.rows()).min(rows.end.saturating_add(map.zone_rows));
                let summary = Summary::read(&mut values, rows.clone())?;
                summary
                    .compare(&bounds, zone, [false; 2], "the zone map")
                    .map_err(|error| error.in_rows(rows.clone()))?;
                whole.merge(summary)?;
                self.zones += 1;
            }
        }
        Ok(whole)
    }
}

/// The true statistics of some rows.
#[derive(Default)]
struct Summary {
    /// The least and the greatest value that is neither null nor NaN, as arrays of one row.
    extremes: Option<[ArrayRef; 2]>,
    nulls: u64,
    nans: u64,
}

/// How a more extreme value compares, for each of [`Summary::extremes`].
const BEYOND: [Ordering; 2] = [Ordering::Less, Ordering::Greater];

impl Summary {
    /// Of the next rows of a cursor, which are `rows` of the file.
    fn read(cursor: &mut Cursor, rows: Range<u64>) -> Result<Self> {
        let (mut summary, mut row) = (Self::default(), rows.start);
        while let Some(values) = block_on(cursor.next(rows.end - row))? {
            summary.merge(Self::of(&values)?)?;
            row += values.len() as u64;
        }
        Ok(summary)
    }

    fn of(values: &ArrayRef) -> Result<Self> {
        let (nulls, ordered) = (values.logical_null_count(), ordered_rows(values)?);
        let nans = values.len() - nulls - ordered.count_set_bits();
        let has_bounds = match values.data_type() {
            DataType::FixedSizeList(element, _) => *element.data_type() == DataType::UInt8,
            other => !other.is_nested(),
        };
        let mut extremes = None;
        if let Some(first) = ordered.set_indices().next().filter(|_| has_bounds) {
            let compare = make_comparator(values, values, SortOptions::default())?;
            let widen = |[min, max]: [usize; 2], row| {
                [if compare(row, min).is_lt() { row } else { min }, if compare(row, max).is_gt() { row } else { max }]
            };
            extremes = Some(ordered.set_indices().fold([first; 2], widen).map(|row| values.slice(row, 1)));
        }
        Ok(Self { extremes, nulls: nulls as u64, nans: nans as u64 })
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        (self.nulls, self.nans) = (self.nulls + other.nulls, self.nans + other.nans);
        let Some(theirs) = other.extremes else { return Ok(()) };
        let ours = self.extremes.get_or_insert_with(|| theirs.clone());
        for ((ours, theirs), beyond) in ours.iter_mut().zip(theirs).zip(BEYOND) {
            if order(&theirs, ours)? == beyond {
                *ours = theirs;
            }
        }
        Ok(())
    }

    /// Checks one row of `stated`. `exact` says, for the minimum and the maximum, whether a value must reach it.
    fn compare(&self, stated: &Bounds, row: usize, exact: [bool; 2], source: &str) -> Result<()> {
        let count = |counts: &Option<UInt64Array>| {
            counts.as_ref().filter(|counts| counts.is_valid(row)).map(|counts| counts.value(row))
        };
        for (what, stated, found) in
            [("nulls", count(&stated.null_count), self.nulls), ("NaNs", count(&stated.nan_count), self.nans)]
        {
            let stated = stated.unwrap_or(found);
            ensure!(stated == found, "there are {found} {what}, not {stated} as in {source}");
        }
        for (side, (what, bounds)) in [("minimum", &stated.min), ("maximum", &stated.max)].into_iter().enumerate() {
            let Some(bound) = bounds.as_ref().map(|bounds| bounds.slice(row, 1)) else { continue };
            if !ordered_rows(&bound)?.value(0) {
                continue;
            }
            let wrong = |how| Err(corrupt!("the {what} in {source} is {}, but {how}", show(&bound)));
            match &self.extremes {
                Some(extremes) => {
                    let order = order(&extremes[side], &bound)?;
                    if order == BEYOND[side] || (exact[side] && order.is_ne()) {
                        return wrong(format!("that of the data is {}", show(&extremes[side])));
                    }
                }
                None if exact[side] && !bound.data_type().is_nested() => return wrong("there are no values".into()),
                None => {}
            }
        }
        Ok(())
    }
}

/// Which rows are neither null nor NaN.
fn ordered_rows(values: &ArrayRef) -> Result<BooleanBuffer> {
    let infinity = match values.data_type() {
        DataType::Float16 => float_key(0x7c00, 2),
        DataType::Float32 => float_key(f32::INFINITY.to_bits().into(), 4),
        DataType::Float64 => float_key(f64::INFINITY.to_bits(), 8),
        _ => {
            return Ok(values
                .logical_nulls()
                .map_or_else(|| BooleanBuffer::new_set(values.len()), |nulls| nulls.into_inner()));
        }
    };
    Test::Keys(RangeSet::from_inclusive([((!infinity).into(), infinity.into())])).evaluate(values)
}

/// Compares two arrays of one row.
fn order(left: &ArrayRef, right: &ArrayRef) -> Result<Ordering> {
    Ok(make_comparator(left, right, SortOptions::default())?(0, 0))
}

/// The start of an array's only value, quoted so that nothing in it can steer a terminal.
fn show(value: &ArrayRef) -> String {
    let text = arrow_cast::display::array_value_to_string(value, 0).unwrap_or_else(|_| "unprintable".into());
    format!("{:?}", text.chars().take(80).collect::<String>())
}
