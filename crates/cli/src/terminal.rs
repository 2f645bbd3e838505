//! The standard streams, and text for people: escapes, sizes and aligned columns.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use unicode_width::UnicodeWidthStr;
use vortical_error::Result;

/// Whether a character could move the cursor, start an escape sequence or reorder the text around it.
fn is_active(char: char) -> bool {
    char.is_control() || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, active: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&active) {
        return text.into();
    }
    let escape = |char: char| if active(char) { char.escape_default().to_string() } else { char.to_string() };
    text.chars().map(escape).collect()
}

/// Text from a file, as one line that a terminal only displays.
pub fn escape(text: &str) -> Cow<'_, str> {
    escape_where(text, is_active)
}

/// Prints a line on stderr.
pub fn message(text: impl Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", escape(&text.to_string()));
}

/// Standard output. It ends the process quietly when the reader of a pipe has left, and escapes control
/// characters other than tabs and line ends on a terminal.
pub struct Stdout {
    is_terminal: bool,
}

impl Stdout {
    pub fn new() -> Self {
        Self { is_terminal: io::stdout().is_terminal() }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        let written = if self.is_terminal {
            let active = |char| is_active(char) && !matches!(char, '\n' | '\t');
            out.write_all(escape_where(&String::from_utf8_lossy(bytes), active).as_bytes())
        } else {
            out.write_all(bytes)
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
            result => result.map(|()| bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints text on stdout.
pub fn print(text: &str) -> Result<()> {
    Ok(Stdout::new().write_all(text.as_bytes())?)
}

/// A size in decimal units, such as `123.8 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_950 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// A number with thousands separators.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// A count of things, such as `1 row` or `4,216,320 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Lays out rows of cells in columns, escaping them.
pub struct Grid {
    right_aligned: Vec<bool>,
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Grid {
    /// One long value should not push every other row's columns off the screen.
    const MAX_PADDED_WIDTH: usize = 60;

    /// A grid whose first row is the titles. Each says whether its column is aligned to the right.
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (titles, right_aligned): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut grid = Self { widths: vec![0; titles.len()], right_aligned, rows: Vec::new() };
        grid.push(titles);
        grid
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let cells: Vec<_> = cells.into_iter().map(|cell| escape(cell.as_ref()).into_owned()).collect();
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.width().min(Self::MAX_PADDED_WIDTH).max(*width);
        }
        self.rows.push(cells);
    }

    /// How many rows wait to be taken.
    pub fn waiting(&self) -> usize {
        self.rows.len()
    }

    /// The rows pushed since the last call, as lines. Later rows keep these widths unless they need more.
    pub fn take(&mut self) -> String {
        let mut text = String::new();
        for row in self.rows.drain(..) {
            for ((cell, width), &right) in row.iter().zip(&self.widths).zip(&self.right_aligned) {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                text.extend(if right { [&padding, cell, "  "] } else { [cell, &padding, "  "] });
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }
}
