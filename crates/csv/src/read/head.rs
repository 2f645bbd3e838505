//! Works out the shape of a table from its first rows: separator, title, header and where the data starts.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::ops::Range;

use vortical_error::{Result, invalid};

use super::blocks::{Block, Blocks, MAX_ROW_BYTES, UNCLOSED_QUOTE};
use super::infer::Evidence;
use super::notes::{counted, excerpt};
use super::options::{Input, ReadOptions};
use super::scanner::Dialect;
use super::tile::{Cell, TEXT_AFTER_QUOTE, Tile};
use crate::formula::unguard;

const HEAD_BYTES: usize = 128 << 10;
const SAMPLE_ROWS: usize = 200;
const MAX_TITLE_ROWS: usize = 30;
/// Where two split a file equally well the later wins, since values are more likely to hold the earlier.
const DELIMITERS: [u8; 4] = *b",|;\t";

pub(super) struct Head {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// How many fields a row may have: one more than the names if only the data rows end in a separator.
    pub width: usize,
    /// How many columns at the end have no name at all, and are dropped unless they have values.
    pub unnamed_tail: usize,
    /// The line and the trimmed cells of the first data rows.
    pub sample: Vec<(u64, Vec<Vec<u8>>)>,
    pub notes: Vec<String>,
    pub blocks: Blocks,
}

struct Row {
    span: Range<usize>,
    cells: Vec<Value>,
}

#[derive(Default)]
struct Value {
    text: Vec<u8>,
    quoted: bool,
    malformed: bool,
    after_space: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trimmed().is_empty()).count()
    }

    fn is_blank(&self) -> bool {
        self.filled() == 0 && !self.cells.iter().any(|cell| cell.quoted)
    }
}

impl Value {
    fn trimmed(&self) -> &[u8] {
        self.text.trim_ascii()
    }

    fn is_typed(&self) -> bool {
        Evidence::is_typed(self.trimmed())
    }
}

/// The first rows under one dialect.
struct Reading {
    dialect: Dialect,
    rows: Vec<Row>,
    /// The first row of the table proper.
    top: usize,
}

impl Reading {
    fn new(block: &Block, mut start: usize, dialect: Dialect, find_title: bool) -> Result<Self> {
        let (mut tile, mut rows, mut scratch) = (Tile::default(), Vec::new(), Vec::new());
        while rows.len() < SAMPLE_ROWS {
            let before = start;
            start = tile.split(block, before, dialect)?;
            if start == before {
                break;
            }
            for fields in tile.rows(&block.buffer).take(SAMPLE_ROWS - rows.len()) {
                let value = |index| {
                    let field = &block.buffer[tile.field(index)];
                    match Cell::of(field, dialect, &mut scratch) {
                        Some(Cell { text, quoted }) => Value {
                            text: text.to_vec(),
                            quoted,
                            malformed: false,
                            after_space: field.starts_with(b" "),
                        },
                        None => Value { text: field.to_vec(), malformed: true, ..Value::default() },
                    }
                };
                rows.push(Row { span: tile.span(&fields), cells: fields.map(value).collect() });
            }
        }
        let first = rows.iter().position(|row| !row.is_blank()).unwrap_or(0);
        let top = first + if find_title { title_rows(&rows[first..]) } else { 0 };
        Ok(Self { dialect, rows, top })
    }

    /// Higher for a reading that makes a table with rows of one width and no stray quotes.
    fn score(&self) -> Option<(usize, bool)> {
        let width = self.rows.get(self.top).map(|row| row.cells.len()).filter(|&width| width > 1)?;
        let table = &self.rows[self.top..];
        let regular = table.iter().filter(|row| row.cells.len() == width || row.cells.len() == width + 1).count();
        let stray = |cell: &Value| cell.malformed || (!cell.quoted && cell.trimmed().ends_with(b"\""));
        Some((regular, !table.iter().flat_map(|row| &row.cells).any(stray)))
    }

    /// Whether the first row has a space after each separator that no quote follows.
    fn looks_spaced(&self) -> bool {
        let later = self.rows.get(self.top).map_or(&[][..], |row| &row.cells[1..]);
        later.iter().any(|cell| cell.after_space)
            && later.iter().all(|cell| cell.after_space || cell.quoted || cell.text.is_empty())
    }
}

/// How many rows come before the header. They must be much emptier than it, and either an empty row or the types
/// below must vouch for it; otherwise a short header would pass for a title, and ragged rows for a table.
fn title_rows(rows: &[Row]) -> usize {
    let Some(fullest) = rows.iter().map(Row::filled).max().filter(|&filled| filled > 1) else { return 0 };
    let mut widths: Vec<_> = rows.iter().filter(|row| !row.is_blank()).map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let width = widths[widths.len() * 3 / 4];

    let is_full = |row: &Row| {
        let corner = usize::from(row.cells[0].trimmed().is_empty() && row.filled() > 0);
        row.cells.len() + 1 >= width && row.cells.len() > 1 && row.filled() + corner >= fullest.min(width)
    };
    let Some(top @ 1..) = rows.iter().take(MAX_TITLE_ROWS).position(is_full) else { return 0 };
    let (above, header, below) = (&rows[..top], &rows[top], &rows[top + 1..]);
    let set_apart = above[top - 1].is_blank();
    let sparse = |row: &Row| row.filled() <= (fullest / 2).max(if set_apart { 2 } else { 1 });
    let names = |row: &Row| !row.cells.iter().any(Value::is_typed);
    let vouched = if set_apart { !header.cells[0].is_typed() } else { names(header) && !below.iter().all(names) };
    if vouched && !below.is_empty() && above.iter().all(sparse) { top } else { 0 }
}

/// Where the line that starts at `start` ends, its line end included.
fn next_line(text: &[u8], start: usize) -> Option<usize> {
    let end = start + text[start..].iter().position(|byte| matches!(byte, b'\n' | b'\r'))?;
    Some(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// The best reading of `block` after the lines to skip, or `None` if it holds too little to tell.
fn best_reading(block: &Block, options: &ReadOptions) -> Result<Option<Reading>> {
    let text = &block.buffer[..block.len];
    let Some(mut start) = (0..options.skip.unwrap_or(0)).try_fold(0, |start, _| next_line(text, start)) else {
        return Ok(None);
    };
    let mut given = options.delimiter;
    if let [b's', b'e', b'p', b'=', delimiter @ 1..=127, b'\n' | b'\r', ..] = text[start..] {
        given = given.or(Some(delimiter).filter(|delimiter| !b"\"\r\n".contains(delimiter)));
        start = next_line(text, start).unwrap_or(start);
    }

    let find_title = options.skip.is_none() && !options.no_header;
    let read = |delimiter| {
        let dialect = Dialect { delimiter, quotes: !options.no_quotes, spaced: false };
        let reading = Reading::new(block, start, dialect, find_title)?;
        if delimiter == b' ' || !reading.looks_spaced() {
            return Ok(reading);
        }
        Reading::new(block, start, Dialect { spaced: true, ..dialect }, find_title)
    };
    let mut best = read(given.unwrap_or(DELIMITERS[0]))?;
    for &delimiter in DELIMITERS[1..].iter().filter(|delimiter| given.is_none() && text.contains(delimiter)) {
        let other = read(delimiter)?;
        // A header that one separator splits is not a title because another splits the rows below it.
        let rank =
            |reading: &Reading| reading.score().map(|(regular, tidy)| (regular + reading.top, tidy, !reading.top));
        if rank(&other).is_some() && rank(&other) >= rank(&best) {
            best = other;
        }
    }
    Ok(Some(best).filter(|best| best.top < best.rows.len()))
}

impl Head {
    pub fn read(input: &Input, options: &ReadOptions) -> Result<Self> {
        let mut source = input.open_text(options.charset)?;
        let mut text = Vec::new();
        let (block, reading) = loop {
            let wanted = HEAD_BYTES.max(3 * text.len());
            let complete = source.by_ref().take(wanted as u64).read_to_end(&mut text)? < wanted;
            if complete && text.last().is_some_and(|byte| !matches!(byte, b'\n' | b'\r')) {
                text.push(b'\n');
            }
            // A final CR may be half of a line end.
            let block = Block::of(text.strip_suffix(b"\r").filter(|_| !complete).unwrap_or(&text), 1);
            let last_try = complete || text.len() >= MAX_ROW_BYTES;
            match best_reading(&block, options)? {
                Some(reading) if last_try || reading.rows.len() > 8 || text.len() > 16 * HEAD_BYTES => {
                    break (block, reading);
                }
                None if last_try => return Err(no_table(&block, options)),
                _ => {}
            }
        };

        let Reading { dialect, rows, top } = reading;
        let header = &rows[top];
        if header.is_blank() && header.cells.len() == 1 {
            return Err(invalid!("the file is empty"));
        }
        let line = &block.buffer[header.span.clone()];
        if line.contains(&0) {
            return Err(invalid!("this is not CSV text; if it is UTF-16, pass --charset utf-16le"));
        }
        block.check_utf8(header.span.end)?;
        if header.cells.iter().any(|cell| cell.malformed) {
            return Err(block.error_at(header.span.start, TEXT_AFTER_QUOTE));
        }

        let mut notes = Vec::new();
        if let Some(title) = rows[..top].iter().find(|row| !row.is_blank()) {
            let title = excerpt(&block.buffer[title.span.clone()]);
            let lines = counted(block.line_at(header.span.start) as usize - 1, "line");
            notes.push(format!("skipped {lines} above the header, starting with {title}; --skip 0 keeps them"));
        }
        let (data, start) = match options.no_header {
            true => (&rows[top..], header.span.start),
            false => (&rows[top + 1..], next_line(&block.buffer, header.span.end).unwrap_or(block.len)),
        };
        let (names, unnamed_tail) = column_names(header, data, options, &mut notes);
        let filled = || data.iter().filter(|row| !row.is_blank());
        let ends_open = |row: &Row| row.cells.len() == names.len() + 1 && row.cells[names.len()].text.is_empty();
        let width = names.len() + usize::from(filled().next().is_some() && filled().all(ends_open));
        let sample = sample(&block, data, names.len()..width + 1, options);

        let first_line = block.line_at(start);
        let mut text = Cursor::new(text);
        text.set_position(start as u64);
        let blocks = Blocks::new(Box::new(text.chain(source)), dialect, first_line);
        Ok(Self { dialect, names, width, unnamed_tail, sample, notes, blocks })
    }
}

fn no_table(block: &Block, options: &ReadOptions) -> vortical_error::Error {
    match (options.skip, block.buffer.iter().position(|&byte| byte == b'"')) {
        (Some(lines @ 1..), _) => invalid!("no table is left after skipping {}", counted(lines, "line")),
        (_, Some(quote)) => block.error_at(quote, UNCLOSED_QUOTE),
        _ if block.len >= MAX_ROW_BYTES => invalid!("this is not CSV text: it has no line ends"),
        _ => invalid!("the file is empty"),
    }
}

/// Distinct names for the columns, and how many at the end were left unnamed.
fn column_names(header: &Row, data: &[Row], options: &ReadOptions, notes: &mut Vec<String>) -> (Vec<String>, usize) {
    let unnamed = |cell: &&Value| cell.trimmed().is_empty() && !cell.quoted;
    let mut cells = &header.cells[..];
    let mut tail = cells[1..].iter().rev().take_while(unnamed).count();
    if options.no_header {
        return ((1..=cells.len()).map(|number| format!("column_{number}")).collect(), 0);
    }
    // Only the header ends in a separator.
    if tail > 0 && data.iter().find(|row| !row.is_blank()).is_some_and(|row| row.cells.len() + 1 == cells.len()) {
        (cells, tail) = (&cells[..cells.len() - 1], tail - 1);
    }
    if cells.iter().filter(|cell| cell.is_typed()).count() * 2 >= cells.len() {
        notes.push("the first row became the column names, but looks like data; if it is, pass --no-header".into());
    }

    let name = |cell: &Value| {
        let text = if cell.quoted && !options.raw_text { unguard(&cell.text) } else { &cell.text };
        // Spaces in quotes are meant.
        String::from_utf8_lossy(if cell.quoted { text } else { text.trim_ascii() }).into_owned()
    };
    let mut names: Vec<_> = cells.iter().map(name).collect();
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    let mut seen = HashSet::new();
    for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| !seen.insert(name.to_string())) {
        let mut unique = format!("{}_{}", if name.is_empty() { "column" } else { name.as_str() }, index + 1);
        while !taken.insert(unique.clone()) {
            unique.push('_');
        }
        if !name.is_empty() {
            notes.push(format!("column {} repeats the name {name:?}, and became {unique:?}", index + 1));
        }
        *name = unique;
    }
    (names, tail)
}

fn sample(block: &Block, data: &[Row], widths: Range<usize>, options: &ReadOptions) -> Vec<(u64, Vec<Vec<u8>>)> {
    let content = |cell: &Value| match options.nulls.iter().any(|null| null.as_bytes() == cell.trimmed()) {
        true => Vec::new(),
        false => cell.trimmed().to_vec(),
    };
    let (mut line, mut counted_to) = (block.first_line, 0);
    let rows = data.iter().filter(|row| widths.contains(&row.cells.len())).map(|row| {
        line += block.lines_in(std::mem::replace(&mut counted_to, row.span.start)..row.span.start);
        (line, row.cells.iter().map(content).collect())
    });
    rows.collect()
}
