//! Converts a block to arrays, or else finds the cells that call for other types.

use arrow_array::ArrayRef;
use vortical_error::{Error, Result};

use super::blocks::Block;
use super::column::{Builder, Cells, builder};
use super::infer::{Evidence, Format};
use super::notes::{counted, excerpt};
use super::options::ReadOptions;
use super::scanner::Dialect;
use super::tile::{TEXT_AFTER_QUOTE, Tile};

/// How to read one column.
#[derive(Clone)]
pub(super) struct ColumnPlan {
    pub format: Format,
    pub evidence: Evidence,
    /// The column is text for want of evidence, so later values may yet give it a type.
    pub undecided: bool,
}

/// How to read the rows of one input.
pub(super) struct Plan {
    pub dialect: Dialect,
    /// In the order of the fields.
    pub columns: Vec<ColumnPlan>,
    /// How many fields a row has. Those beyond the columns are empty, left by a separator at the end of each row.
    pub width: usize,
    pub options: ReadOptions,
}

/// A cell that tells something new about its column.
pub(super) struct Witness {
    pub column: usize,
    pub text: Vec<u8>,
    pub position: usize,
    /// It is the first that does not fit the column's format.
    pub misfit: bool,
}

pub(super) struct Converted {
    /// `None` if some cell does not fit.
    pub arrays: Option<Vec<ArrayRef>>,
    pub rows: usize,
    pub witnesses: Vec<Witness>,
    /// How many rows at the end are empty.
    pub empty_tail: usize,
    /// Where the last row that is not empty starts.
    pub last_row: Option<usize>,
}

struct Column {
    /// `None` once a cell did not fit.
    builder: Option<Box<dyn Builder>>,
    evidence: Evidence,
    surveyed: bool,
}

pub(super) fn convert(block: &Block, plan: &Plan) -> Result<Converted> {
    let capacity = block.rows.min(block.len / plan.width);
    let column = |plan: &ColumnPlan| {
        Ok(Column {
            builder: Some(builder(&plan.format, capacity)?),
            evidence: plan.evidence,
            surveyed: plan.undecided,
        })
    };
    let mut columns = plan.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
    let mut converted = Converted { arrays: None, rows: 0, witnesses: Vec::new(), empty_tail: 0, last_row: None };
    let (mut tile, mut rows, mut start) = (Tile::default(), Vec::new(), 0);

    while start < block.len {
        let next = tile.split(block, start, plan.dialect)?;
        assert!(next > start, "a block ends with a whole row");
        start = next;
        select_rows(block, plan, &tile, &mut rows)?;
        converted.count_rows(block, plan, &tile, &rows);
        for (index, column) in columns.iter_mut().enumerate() {
            let (dialect, options) = (plan.dialect, &plan.options);
            let mut cells = Cells { text: &block.buffer, tile: &tile, rows: &rows, column: index, dialect, options };
            let misfit = column.builder.as_mut().and_then(|builder| builder.append(cells));
            if let Some(row) = misfit {
                (column.builder, column.surveyed) = (None, true);
                cells.rows = &rows[row..];
            }
            if column.surveyed {
                column.survey(block, cells, misfit.is_some(), &mut converted.witnesses)?;
            }
        }
    }

    if let Some(builders) = columns.into_iter().map(|column| column.builder).collect::<Option<Vec<_>>>() {
        let arrays = builders.into_iter().map(Builder::finish).collect::<Result<_>>();
        converted.arrays = Some(arrays.map_err(|error| block.check_utf8(block.len).err().unwrap_or(error))?);
    }
    Ok(converted)
}

/// Lists the first field of each row, skipping blank lines and refusing rows of another width.
fn select_rows(block: &Block, plan: &Plan, tile: &Tile, rows: &mut Vec<u32>) -> Result<()> {
    rows.clear();
    for fields in tile.rows(&block.buffer) {
        let spare = || (fields.start + plan.columns.len()..fields.end).all(|index| tile.field(index).is_empty());
        if fields.len() == plan.columns.len() || (fields.len() == plan.width && spare()) {
            rows.push(fields.start as u32);
        } else if !block.buffer[tile.span(&fields)].trim_ascii().is_empty() {
            return Err(ragged(block, tile.span(&fields), fields.len(), plan.columns.len()));
        }
    }
    Ok(())
}

fn ragged(block: &Block, row: std::ops::Range<usize>, found: usize, expected: usize) -> Error {
    let (found, text) = (counted(found, "field"), excerpt(&block.buffer[row.clone()]));
    block.error_at(row.start, format_args!("expected {}, found {found}: {text}", counted(expected, "field")))
}

impl Converted {
    fn count_rows(&mut self, block: &Block, plan: &Plan, tile: &Tile, rows: &[u32]) {
        let span = |first: u32| tile.span(&(first as usize..first as usize + plan.columns.len()));
        let filled = |first: &u32| block.buffer[span(*first)].iter().any(|&byte| byte != plan.dialect.delimiter);
        self.rows += rows.len();
        self.empty_tail += rows.len();
        if let Some(last) = rows.iter().rposition(filled) {
            (self.empty_tail, self.last_row) = (rows.len() - 1 - last, Some(span(rows[last]).start));
        }
    }
}

impl Column {
    /// Collects the cells that change the evidence, and the first one regardless if it is a `misfit`.
    fn survey(&mut self, block: &Block, cells: Cells, mut misfit: bool, witnesses: &mut Vec<Witness>) -> Result<()> {
        let mut scratch = Vec::new();
        for field in cells.fields() {
            let position = field.start;
            let cell = cells.cell(field, &mut scratch).ok_or_else(|| block.error_at(position, TEXT_AFTER_QUOTE))?;
            let (text, before) = (cell.text.trim_ascii(), self.evidence);
            self.evidence.add(text);
            if misfit || self.evidence != before {
                witnesses.push(Witness { column: cells.column, text: text.to_vec(), position, misfit });
            }
            misfit = false;
            if self.evidence.is_text() {
                self.surveyed = false;
                break;
            }
        }
        Ok(())
    }
}
