//! Reports as one web page, with no scripts and nothing to fetch.

use std::fmt::{self, Display, Formatter, Write};

use super::encoding::Encoding;
use super::report::{Column, Report, Role};
use super::text::{CHUNK_COLUMNS, cascades, chunk_cells, shorten};
use super::values::ZoneChart;
use crate::terminal::{counted, escape, number, size};

const MAP_LINES: u64 = 8;
const MAP_WIDTH: u64 = 600;
/// The resolution of the small charts.
const CHART_WIDTH: usize = 160;
/// The page lists about this many chunks, however many columns share them.
const MAX_CHUNKS: usize = 10_000;
const MAX_CHILDREN: usize = 6;
/// As many as the style sheet defines.
const COLOURS: usize = 12;

/// Text that stays text in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        escape(self.0).chars().try_for_each(|char| match char {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(char)),
            _ => f.write_char(char),
        })
    }
}

pub struct Page<'a>(pub &'a [Report]);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let title = Text(self.0.first().map_or("", |report| &report.file));
        writeln!(
            f,
            r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{}</style></head><body>"#,
            include_str!("report.css")
        )?;
        self.0.iter().enumerate().try_for_each(|(id, report)| section(f, report, id))?;
        writeln!(f, "</body></html>")
    }
}

fn section(f: &mut Formatter<'_>, report: &Report, id: usize) -> fmt::Result {
    write!(f, "<section><h1>{}</h1><dl>", Text(&report.file))?;
    let facts = [
        ("Size", size(report.bytes)),
        ("Rows", number(report.rows)),
        ("Columns", number(report.columns.len() as u64)),
        ("Zone maps", size(report.zone_bytes())),
        ("Footer", size(report.footer_bytes)),
        ("Checksums", if report.checksums { "yes" } else { "no" }.into()),
    ];
    facts.iter().try_for_each(|(name, value)| write!(f, "<div><dt>{name}</dt><dd>{value}</dd></div>"))?;
    writeln!(f, "</dl><h2>Where the bytes are</h2>")?;
    writeln!(f, "<p>The file from its first byte to its last, line by line, in the colours of the columns.</p>")?;
    file_map(f, report, id)?;

    let mut columns: Vec<_> = report.columns.iter().enumerate().collect();
    let order = if columns.len() > 40 { "Largest first. " } else { "" };
    if !order.is_empty() {
        columns.sort_by_key(|(_, column)| std::cmp::Reverse(column.bytes));
    }
    writeln!(f, "<h2>Columns</h2><p>{order}Open a column for its encoding tree and its chunks.</p>")?;
    writeln!(
        f,
        r#"<div class="row titles"><span>Column</span><span class="n">Size</span><span>Share</span><span class="n">Bits/value</span><span>Encodings</span><span>Place in the file</span><span>Range of each zone</span></div>"#
    )?;
    let largest = report.columns.iter().map(|column| column.bytes).max().unwrap_or(0).max(1);
    for (index, column) in columns {
        write!(f, r#"<details class="c{}">"#, index % COLOURS)?;
        column_row(f, report, column, largest)?;
        write!(f, r#"<div class="inside" id="c{id}-{index}">"#)?;
        column_details(f, column, (MAX_CHUNKS / report.columns.len()).max(8))?;
        writeln!(f, "</div></details>")?;
    }
    writeln!(f, "</section>")
}

/// Colours each cell by the column that owns its middle byte, so the map's size does not grow with the file.
fn file_map(f: &mut Formatter<'_>, report: &Report, id: usize) -> fmt::Result {
    let spans = report.columns.iter().enumerate().flat_map(|(index, column)| {
        column.chunks.iter().map(move |chunk| (chunk.offset, chunk.offset + chunk.bytes, index))
    });
    let mut spans: Vec<_> = spans.collect();
    spans.sort_unstable();
    let owner = |cell: u64| {
        let byte = ((cell as f64 + 0.5) / (MAP_LINES * MAP_WIDTH) as f64 * report.bytes as f64) as u64;
        let span = spans[..spans.partition_point(|span| span.0 <= byte)].last();
        span.filter(|span| byte < span.1).map(|span| span.2)
    };
    write!(f, r#"<svg class="map" viewBox="0 0 {MAP_WIDTH} {MAP_LINES}" preserveAspectRatio="none">"#)?;
    for line in 0..MAP_LINES {
        let owners: Vec<_> = (0..MAP_WIDTH).map(|x| owner(line * MAP_WIDTH + x)).collect();
        let mut x = 0;
        for run in owners.chunk_by(|a, b| a == b) {
            let place = format!(r#"x="{x}" y="{line}" width="{}" height=".88""#, run.len());
            match run[0] {
                Some(index) => {
                    let (colour, name) = (index % COLOURS, shorten(&report.columns[index].name, 80));
                    write!(f, r##"<a href="#c{id}-{index}" tabindex="-1"><rect class="c{colour}" {place}>"##)?;
                    write!(f, "<title>{}</title></rect></a>", Text(&name))?;
                }
                None => write!(f, r#"<rect class="other" {place}><title>footer or padding</title></rect>"#)?,
            }
            x += run.len();
        }
    }
    writeln!(f, "</svg>")
}

fn column_row(f: &mut Formatter<'_>, report: &Report, column: &Column, largest: u64) -> fmt::Result {
    let (name, data_type) = (Text(&column.name), shorten(&column.data_type, 60));
    write!(f, r#"<summary class="row"><span class="name"><b>{name}</b><small>{}</small></span>"#, Text(&data_type))?;
    let (percent, length) = (report.percent(column.bytes), 100 * column.bytes / largest);
    write!(f, r#"<span class="n">{}</span>"#, size(column.bytes))?;
    write!(f, r#"<span class="share"><span><i style="width:{length}%"></i></span>{percent:.1}%</span>"#)?;
    write!(f, r#"<span class="n">{:.2}</span><span>"#, column.bits_per_value)?;
    cascades(column).iter().try_for_each(|cascade| write!(f, "<code>{}</code>", Text(cascade)))?;

    let mut covered = [false; CHART_WIDTH];
    let cell = |byte: u64| ((byte as f64 / report.bytes as f64 * CHART_WIDTH as f64) as usize).min(CHART_WIDTH - 1);
    column.chunks.iter().for_each(|chunk| covered[cell(chunk.offset)..=cell(chunk.offset + chunk.bytes)].fill(true));
    write!(f, "</span>")?;
    chart(f, "place", covered.iter().map(|covered| covered.then_some((0.0, 1.0))).collect())?;
    match &column.zones {
        Some(ZoneChart(zones)) => {
            let merge = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
            let groups = zones.chunks(zones.len().div_ceil(CHART_WIDTH).max(1));
            chart(f, "zones", groups.map(|group| group.iter().flatten().copied().reduce(merge)).collect())?;
        }
        None => write!(f, "<small>no zone map</small>")?,
    }
    write!(f, "</summary>")
}

/// Bars side by side, each from a low to a high between 0 and 1.
fn chart(f: &mut Formatter<'_>, class: &str, bars: Vec<Option<(f64, f64)>>) -> fmt::Result {
    /// Even a zone of one value must be visible.
    const THICKNESS: u32 = 6;
    write!(f, r#"<svg class="{class}" viewBox="0 0 {} 100" preserveAspectRatio="none"><path d=""#, bars.len())?;
    let y = |height: f64| ((1.0 - height) * f64::from(100 - THICKNESS)).round() as u32;
    let mut x = 0;
    for run in bars.chunk_by(|a, b| a == b) {
        if let Some((low, high)) = run[0] {
            write!(f, "M{x} {}h{}V{}H{x}z", y(high), run.len(), y(low) + THICKNESS)?;
        }
        x += run.len();
    }
    write!(f, r#""/></svg>"#)
}

fn column_details(f: &mut Formatter<'_>, column: &Column, max_chunks: usize) -> fmt::Result {
    write!(f, "<p>Layout: <code>{}</code></p>", Text(&column.layout))?;
    let data = column.chunks.iter().filter(|chunk| chunk.role != Role::Zones);
    if let Some(largest) = data.max_by_key(|chunk| chunk.bytes) {
        write!(f, r#"<p>Encodings of the largest chunk:</p><ul class="tree">"#)?;
        tree(f, &largest.encoding)?;
        write!(f, "</ul>")?;
    }
    let class = |numeric| if numeric { r#" class="n""# } else { "" };
    write!(f, "<table><tr>")?;
    CHUNK_COLUMNS.iter().try_for_each(|&(title, numeric)| write!(f, "<th{}>{title}", class(numeric)))?;
    for chunk in column.chunks.iter().take(max_chunks) {
        write!(f, "<tr>")?;
        let mut cells = chunk_cells(chunk).into_iter().zip(CHUNK_COLUMNS);
        cells.try_for_each(|(cell, (_, numeric))| write!(f, "<td{}>{}", class(numeric), Text(&cell)))?;
    }
    write!(f, "</table>")?;
    match column.chunks.len().saturating_sub(max_chunks) {
        0 => Ok(()),
        more => write!(f, "<p><code>inspect --column</code> lists {}.</p>", counted(more as u64, "more chunk")),
    }
}

fn tree(f: &mut Formatter<'_>, node: &Encoding) -> fmt::Result {
    write!(f, "<li><code>{}</code> <small>{}</small><ul>", Text(&node.name), size(node.bytes))?;
    let (shown, rest) = node.children.split_at(node.children.len().min(MAX_CHILDREN));
    shown.iter().try_for_each(|child| tree(f, child))?;
    if !rest.is_empty() {
        write!(f, "<li><small>{} more, {}</small>", rest.len(), size(rest.iter().map(|child| child.bytes).sum()))?;
    }
    write!(f, "</ul>")
}
