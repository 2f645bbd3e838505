//! A report as text for a terminal.

use std::cmp::Reverse;

use super::report::{Chunk, Column, Report};
use crate::terminal::{Grid, counted, escape, number, size};

/// Of a wider table, only the largest columns are listed, to stay on one screen.
const MAX_COLUMNS: usize = 40;
/// Cascades with less of a column's bytes than this percentage are not named.
const MIN_PERCENT: u64 = 10;

/// The text, cut short with an ellipsis if it has more characters than `limit`.
pub fn shorten(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The cascades that account for the size of a column, with their percentages if there are several.
pub fn cascades(column: &Column) -> Vec<String> {
    let total = column.encodings.iter().map(|share| share.bytes).sum::<u64>().max(1);
    let main = || {
        column.encodings.iter().zip(0..).filter(|(share, rank)| *rank == 0 || share.bytes * 100 >= total * MIN_PERCENT)
    };
    let describe = |(share, _): (&super::report::Share, _)| match main().count() {
        1 => share.name.clone(),
        _ => format!("{} ({}%)", share.name, (share.bytes * 100 + total / 2) / total),
    };
    main().take(3).map(describe).collect()
}

/// The titles of [`chunk_cells`], and whether each column holds numbers.
pub const CHUNK_COLUMNS: [(&str, bool); 7] = [
    ("part", false),
    ("rows", true),
    ("offset", true),
    ("size", true),
    ("min", false),
    ("max", false),
    ("encodings", false),
];

pub fn chunk_cells(chunk: &Chunk) -> [String; 7] {
    let part = if chunk.part.is_empty() { "values" } else { &chunk.part };
    let [min, max] = [&chunk.min, &chunk.max].map(|value| shorten(value.as_deref().unwrap_or_default(), 32));
    let rows = format!("{}..{}", chunk.first_row, chunk.first_row + chunk.rows);
    [part.into(), rows, number(chunk.offset), size(chunk.bytes), min, max, chunk.encoding.to_string()]
}

pub fn summary(report: &Report) -> String {
    let (rows, count) = (counted(report.rows, "row"), report.columns.len());
    let checksums = if report.checksums { "with checksums" } else { "no checksums" };
    let columns = counted(count as u64, "column");
    let mut text = format!("{}: {rows}, {columns}, {}, {checksums}\n", escape(&report.file), size(report.bytes));
    for layout in &report.layouts {
        text += &format!("layout: {} ({})\n", escape(&layout.name), counted(layout.count as u64, "column"));
    }
    text += &format!("zone maps: {}, footer: {}\n\n", size(report.zone_bytes()), size(report.footer_bytes));

    let mut columns: Vec<_> = report.columns.iter().collect();
    if count > MAX_COLUMNS {
        columns.sort_by_key(|column| Reverse(column.bytes));
    }
    let titles = ["column", "type", "size", "share", "bits/value", "encodings"];
    let mut grid = Grid::new(titles.into_iter().zip([false, false, true, true, true, false]));
    let share = |bytes| format!("{:.1}%", report.percent(bytes));
    for column in columns.iter().take(MAX_COLUMNS) {
        let mut cascades = cascades(column).into_iter();
        let (name, data_type) = (shorten(&column.name, 40), shorten(&column.data_type, 30));
        let bits = format!("{:.2}", column.bits_per_value);
        grid.push([
            name,
            data_type,
            size(column.bytes),
            share(column.bytes),
            bits,
            cascades.next().unwrap_or_default(),
        ]);
        cascades.for_each(|cascade| grid.push(["", "", "", "", "", &cascade]));
    }
    if let Some(rest @ [_, ..]) = columns.get(MAX_COLUMNS..) {
        let bytes = rest.iter().map(|column| column.bytes).sum();
        let name = counted(rest.len() as u64, "smaller column");
        grid.push([&name, "", &size(bytes), &share(bytes), "", "listed by --json and --html"]);
    }
    text + &grid.take()
}

/// The chunks of the report's columns.
pub fn chunks(report: &Report) -> String {
    let list = |column: &Column| {
        let Column { name, data_type, bytes, bits_per_value, layout, .. } = column;
        let title = format!("{}: {name}: {data_type}, {}, {bits_per_value:.2} bits/value", report.file, size(*bytes));
        let mut grid = Grid::new(CHUNK_COLUMNS);
        column.chunks.iter().for_each(|chunk| grid.push(chunk_cells(chunk)));
        format!("{}\nlayout: {}\n\n{}", escape(&title), escape(layout), grid.take())
    };
    report.columns.iter().map(list).collect()
}
