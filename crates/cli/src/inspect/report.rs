//! What `inspect` knows about a file. It is also the JSON that `--json` prints.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;
use vortical::File;
use vortical::layout::{Layout, LayoutKind};
use vortical_error::Result;

use super::encoding::{Encoding, short_name};
use super::values::ZoneChart;
use crate::progress::Progress;
use crate::threads;

#[derive(Serialize)]
pub struct Report {
    pub file: String,
    pub rows: u64,
    pub bytes: u64,
    /// What follows the last segment: schema, layout, statistics and metadata.
    pub footer_bytes: u64,
    pub checksums: bool,
    /// The layouts that the columns have, most frequent first.
    pub layouts: Vec<Share>,
    pub columns: Vec<Column>,
}

/// A description, and how many columns or chunks it applies to.
#[derive(Serialize)]
pub struct Share {
    pub name: String,
    pub count: usize,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Column {
    #[serde(skip)]
    pub index: usize,
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: String,
    /// All its segments, dictionaries and zone maps included.
    pub bytes: u64,
    pub bits_per_value: f64,
    pub layout: String,
    /// The cascades of its chunks, most bytes first.
    pub encodings: Vec<Share>,
    pub chunks: Vec<Chunk>,
    #[serde(skip)]
    pub zones: Option<ZoneChart>,
}

/// One segment.
#[derive(Serialize)]
pub struct Chunk {
    /// What it holds if not the column's values, such as `codes`, `dictionary`, `zones` or a field's name.
    pub part: String,
    /// Counted within the part.
    pub first_row: u64,
    pub rows: u64,
    pub offset: u64,
    pub bytes: u64,
    pub encoding: Encoding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<String>,
    #[serde(skip)]
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Rows of the column, as they are.
    Values,
    /// Rows of the column, as codes into a dictionary.
    Codes,
    /// A dictionary, or a part of nested values.
    Inner,
    Zones,
}

impl Report {
    /// Describes all columns, or `only` one. Reads the end of each of their segments.
    pub fn new(file: &File, only: Option<usize>) -> Result<Self> {
        let (footer, schema) = (file.footer(), file.schema());
        let mut columns = Vec::new();
        match (only, column_layouts(footer.layout(), 0, "")?) {
            (_, Some(layouts)) => {
                let wanted =
                    layouts.into_iter().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index));
                for (index, parts) in wanted {
                    columns.push((index, schema.field(index).name().clone(), parts));
                }
            }
            // Small files of some writers keep all columns in the same segments.
            (_, None) => columns.push((usize::MAX, "(all columns)".into(), vec![Part::whole(footer.layout())])),
        }
        let progress = Progress::new("inspecting", columns.len() as u64);
        let describe = |(index, name, parts): (usize, String, Vec<Part>)| {
            progress.advance(1)?;
            Column::new(file, index, &name, &parts).map_err(|error| error.in_column(name))
        };
        let columns = threads::pool()?.install(|| columns.into_par_iter().map(describe).collect::<Result<Vec<_>>>())?;

        let ends = (0..footer.segment_count() as u32).map(|id| footer.segment_range(id).map_or(0, |range| range.end));
        let mut layouts = shares(columns.iter().map(|column| (column.layout.clone(), column.bytes)));
        layouts.sort_by_key(|share| Reverse(share.count));
        Ok(Self {
            file: file.name().into(),
            rows: file.row_count(),
            bytes: file.size(),
            footer_bytes: file.size() - ends.max().unwrap_or(0),
            checksums: footer.has_checksums(),
            layouts,
            columns,
        })
    }

    /// The percentage of the file that `bytes` are.
    pub fn percent(&self, bytes: u64) -> f64 {
        100.0 * bytes as f64 / self.bytes as f64
    }

    pub fn zone_bytes(&self) -> u64 {
        let chunks = self.columns.iter().flat_map(|column| &column.chunks);
        chunks.filter(|chunk| chunk.role == Role::Zones).map(|chunk| chunk.bytes).sum()
    }
}

/// Adds up things by name, most bytes first.
fn shares(things: impl Iterator<Item = (String, u64)>) -> Vec<Share> {
    let mut sums = IndexMap::<_, (usize, u64)>::new();
    for (name, bytes) in things {
        let sum = sums.entry(name).or_default();
        *sum = (sum.0 + 1, sum.1 + bytes);
    }
    let mut shares: Vec<_> = sums.into_iter().map(|(name, (count, bytes))| Share { name, count, bytes }).collect();
    shares.sort_by_key(|share| Reverse(share.bytes));
    shares
}

/// Some rows of one column.
struct Part {
    first_row: u64,
    /// The layouts above this one.
    above: String,
    layout: Layout,
}

impl Part {
    fn whole(layout: &Layout) -> Self {
        Self { first_row: 0, above: String::new(), layout: layout.clone() }
    }
}

/// The parts of each column, or `None` if the layout does not keep the columns apart.
fn column_layouts(layout: &Layout, first_row: u64, above: &str) -> Result<Option<Vec<Vec<Part>>>> {
    let Some(fields) = layout.dtype().fields().filter(|_| !layout.dtype().nullable) else {
        return Ok(Some(vec![vec![Part::whole(layout)]]));
    };
    let above = format!("{above}{} > ", short_name(layout.id()?));
    Ok(match layout.kind()? {
        LayoutKind::Struct { fields, .. } => Some(
            fields.iter().map(|field| vec![Part { first_row, above: above.clone(), layout: field.clone() }]).collect(),
        ),
        LayoutKind::Zoned { data, .. } => column_layouts(data, first_row, &above)?,
        LayoutKind::Chunked { starts, chunks } => {
            let mut columns: Vec<_> = fields.iter().map(|_| Vec::new()).collect();
            for (start, chunk) in starts.iter().zip(chunks) {
                let Some(parts) = column_layouts(chunk, first_row + start, &above)? else { return Ok(None) };
                columns.iter_mut().zip(parts).for_each(|(column, parts)| column.extend(parts));
            }
            Some(columns)
        }
        _ => None,
    })
}

/// The layouts from this one down to the values, along the child with the most rows.
fn layout_chain(layout: &Layout) -> Result<String> {
    let next = match layout.kind()? {
        LayoutKind::Chunked { chunks, .. } => chunks.iter().rev().max_by_key(|chunk| chunk.rows()),
        LayoutKind::Dict { codes: next, .. } | LayoutKind::Zoned { data: next, .. } => Some(next),
        LayoutKind::List { elements, .. } => Some(elements),
        LayoutKind::Struct { fields, .. } => fields.first(),
        LayoutKind::Flat { .. } => None,
    };
    let name = short_name(layout.id()?);
    next.map_or_else(|| Ok(name.into()), |next| Ok(format!("{name} > {}", layout_chain(next)?)))
}

impl Column {
    fn new(file: &File, index: usize, name: &str, parts: &[Part]) -> Result<Self> {
        let mut walk = Walk { file, chunks: Vec::new(), seen: HashSet::new() };
        parts.iter().try_for_each(|part| walk.visit(&part.layout, part.first_row, "", Role::Values))?;
        let chunks = walk.chunks;
        let bytes = chunks.iter().map(|chunk| chunk.bytes).sum();

        let data = || chunks.iter().filter(|chunk| chunk.role != Role::Zones);
        let cascade = |chunk: &Chunk| (chunk.part.clone(), chunk.encoding.cascade());
        let in_pieces: HashSet<_> =
            data().map(cascade).filter(|(_, cascade)| cascade.1).map(|(_, cascade)| cascade.0).collect();
        let encodings = shares(data().map(|chunk| {
            let (part, (cascade, _)) = cascade(chunk);
            let suffix = if in_pieces.contains(&cascade) { ", in pieces" } else { "" };
            let name = match chunk.role {
                Role::Values => format!("{cascade}{suffix}"),
                Role::Codes => format!("dict > {cascade}{suffix}"),
                _ => format!("{part}: {cascade}{suffix}"),
            };
            (name, chunk.bytes)
        }));

        let root = file.footer().dtype();
        let dtype =
            root.fields().filter(|_| !root.nullable).and_then(|fields| fields.get(index)).map(|field| &field.dtype);
        let layout = parts.first().map(|part| layout_chain(&part.layout).map(|chain| format!("{}{chain}", part.above)));
        Ok(Self {
            index,
            name: name.into(),
            data_type: dtype.unwrap_or(root).with_nullable(false).to_string(),
            bytes,
            bits_per_value: if file.row_count() == 0 { 0.0 } else { 8.0 * bytes as f64 / file.row_count() as f64 },
            layout: layout.transpose()?.unwrap_or_else(|| "chunked".into()),
            encodings,
            chunks,
            zones: None,
        })
    }
}

struct Walk<'a> {
    file: &'a File,
    chunks: Vec<Chunk>,
    /// Layouts may share a segment, which takes its room only once.
    seen: HashSet<u32>,
}

impl Walk<'_> {
    fn visit(&mut self, layout: &Layout, first_row: u64, part: &str, role: Role) -> Result<()> {
        let mut inner = |layout: &Layout, first_row, name: &str, own_role| {
            let part = if part.is_empty() { name.into() } else { format!("{part}.{name}") };
            let keeps_role = role == Role::Zones || (role == Role::Inner && own_role != Role::Zones);
            self.visit(layout, first_row, &part, if keeps_role { role } else { own_role })
        };
        match layout.kind()? {
            LayoutKind::Dict { values, codes } => {
                inner(values, 0, "dictionary", Role::Inner)?;
                inner(codes, first_row, "codes", Role::Codes)
            }
            LayoutKind::Struct { validity, fields } => {
                let names = layout.dtype().fields().into_iter().flatten().map(|field| field.name.as_str());
                let mut children = validity.iter().zip(["validity"]).chain(fields.iter().zip(names));
                children.try_for_each(|(child, name)| inner(child, first_row, name, Role::Inner))
            }
            LayoutKind::List { elements, offsets, validity } => {
                inner(elements, 0, "elements", Role::Inner)?;
                inner(offsets, first_row, "offsets", Role::Inner)?;
                validity.iter().try_for_each(|validity| inner(validity, first_row, "validity", Role::Inner))
            }
            LayoutKind::Zoned { data, zones } => {
                zones.iter().try_for_each(|zones| inner(&zones.table, 0, "zones", Role::Zones))?;
                self.visit(data, first_row, part, role)
            }
            LayoutKind::Chunked { starts, chunks } => starts
                .iter()
                .zip(chunks)
                .try_for_each(|(start, chunk)| self.visit(chunk, first_row + start, part, role)),
            &LayoutKind::Flat { segment } => {
                let range = self.file.footer().segment_range(segment)?;
                let bytes = if self.seen.insert(segment) { range.end - range.start } else { 0 };
                let encoding = Encoding::new(&self.file.segment_node(segment)?);
                let (part, rows, offset) = (part.into(), layout.rows(), range.start);
                self.chunks.push(Chunk { part, first_row, rows, offset, bytes, encoding, min: None, max: None, role });
                Ok(())
            }
        }
    }
}
