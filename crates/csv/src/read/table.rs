//! What is known about the columns, across all inputs and passes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use vortical_error::{Result, invalid};

use super::blocks::Block;
use super::convert::{ColumnPlan, Plan, Witness};
use super::head::Head;
use super::infer::{Convention, Evidence, Format, is_missing};
use super::notes::{ambiguity, excerpt, looks_like_serial_date, looks_typed, spoiler_cause};
use super::options::ReadOptions;

pub(super) struct Table<'a> {
    options: &'a ReadOptions,
    columns: Vec<Column>,
    delimiter: u8,
    /// The columns from this one on have no name in the header.
    named: usize,
}

struct Column {
    name: String,
    forced: Option<DataType>,
    evidence: Evidence,
    /// How many more of the sampled values look typed than do not.
    typed_lead: isize,
    /// Every sampled value could be a spreadsheet's number for a date.
    serial_dates: bool,
    /// Where the value is that best explains the evidence: the one that left only text, or else the first doubtful.
    example: Option<Example>,
}

struct Example {
    input: String,
    line: u64,
    text: Vec<u8>,
}

impl Column {
    fn add(&mut self, text: &[u8], input: &str, line: impl FnOnce() -> u64) {
        if self.evidence.is_text() {
            return;
        }
        self.evidence.add(text);
        let doubtful = |text: &[u8]| text.iter().any(|byte| b".,/-".contains(byte)) && !is_missing(text);
        if self.evidence.is_text() || (self.example.is_none() && doubtful(text)) {
            self.example = Some(Example { input: input.into(), line: line(), text: text.to_vec() });
        }
    }
}

impl<'a> Table<'a> {
    /// The columns of the first input, with the evidence of its first rows.
    pub fn new(head: &Head, input: &str, options: &'a ReadOptions) -> Result<Self> {
        let evidence = Evidence::new(options);
        let column = |name: &String| Column {
            name: name.clone(),
            forced: None,
            evidence,
            typed_lead: 0,
            serial_dates: true,
            example: None,
        };
        let mut columns: Vec<_> = head.names.iter().map(column).collect();
        for (name, data_type) in &options.types {
            let column = columns.iter_mut().find(|column| column.name == *name).ok_or_else(|| {
                invalid!("--type names {name:?}, but the columns are {}", excerpt(head.names.join(", ").as_bytes()))
            })?;
            column.forced = Some(data_type.clone());
        }
        for (line, cells) in &head.sample {
            for (column, text) in columns.iter_mut().zip(cells).filter(|(_, text)| !text.is_empty()) {
                column.add(text, input, || *line);
                if !is_missing(text) {
                    column.serial_dates = column.serial_dates && looks_like_serial_date(&column.name, text);
                    column.typed_lead += if !column.evidence.is_text() || looks_typed(text) { 1 } else { -1 };
                }
            }
        }
        columns.iter_mut().for_each(|column| column.serial_dates &= column.evidence.valued);
        let named = columns.len() - head.unnamed_tail;
        Ok(Self { options, columns, delimiter: head.dialect.delimiter, named })
    }

    /// The column that each field of an input belongs to, matched by name.
    pub fn match_fields(&self, head: &Head, first_input: &str) -> Result<Vec<usize>> {
        let mut unmatched: HashMap<_, _> = self.columns.iter().map(|column| &column.name).zip(0..).collect();
        let find =
            |name| unmatched.remove(name).ok_or_else(|| invalid!("{first_input} has no such column").in_column(name));
        let fields = head.names.iter().map(find).collect::<Result<_>>()?;
        match unmatched.into_iter().min_by_key(|&(_, index)| index) {
            Some((name, _)) => Err(invalid!("it is in {first_input}, but not here").in_column(name)),
            None => Ok(fields),
        }
    }

    fn formats(&self) -> Vec<Format> {
        let mut marks = self.columns.iter().filter_map(|column| column.evidence.certain_mark());
        let shared = marks.next().filter(|&first| marks.all(|mark| mark == first));
        let given = self.options.decimal;
        let convention = Convention { delimiter: self.delimiter, mark: given.or(shared), given: given.is_some() };
        self.columns.iter().map(|column| column.evidence.format(convention, column.forced.as_ref())).collect()
    }

    /// Everything that decides how rows are converted. When it changes, the rows so far are void.
    pub fn state(&self) -> (Vec<Format>, usize) {
        let last_filled = self.columns.iter().rposition(|column| column.evidence.filled);
        (self.formats(), self.named.max(last_filled.map_or(0, |last| last + 1)))
    }

    pub fn schema(&self) -> SchemaRef {
        let (formats, kept) = self.state();
        let field = |(column, format): (&Column, Format)| Field::new(&column.name, format.data_type, true);
        Arc::new(Schema::new(self.columns.iter().zip(formats).take(kept).map(field).collect::<Vec<_>>()))
    }

    pub fn plan(&self, head: &Head, fields: &[usize]) -> Arc<Plan> {
        let formats = self.formats();
        let column = |&index: &usize| {
            let (format, evidence) = (formats[index].clone(), self.columns[index].evidence);
            let undecided = format.data_type == DataType::Utf8 && !format.forced && !evidence.is_text();
            ColumnPlan { format, evidence, undecided }
        };
        let columns = fields.iter().map(column).collect();
        Arc::new(Plan { dialect: head.dialect, columns, width: head.width, options: self.options.clone() })
    }

    /// Takes in what a block that was converted under `plan` found.
    pub fn learn(
        &mut self,
        witnesses: &[Witness],
        block: &Block,
        plan: &Plan,
        fields: &[usize],
        input: &str,
    ) -> Result<()> {
        for witness in witnesses {
            self.columns[fields[witness.column]].add(&witness.text, input, || block.line_at(witness.position));
        }
        let formats = self.formats();
        for misfit in witnesses.iter().filter(|witness| witness.misfit) {
            let (format, column) = (&formats[fields[misfit.column]], &mut self.columns[fields[misfit.column]]);
            if *format != plan.columns[misfit.column].format {
                continue;
            }
            if format.forced {
                let doubt =
                    format.data_type.is_temporal() && !column.evidence.is_text() && format.dates.order.is_none();
                let hint = if doubt { "; if day and month could be swapped, pass --date-order" } else { "" };
                let problem = format_args!("{} does not fit {}{hint}", excerpt(&misfit.text), format.data_type);
                return Err(block.error_at(misfit.position, problem).in_column(&column.name));
            }
            // The same format would only fail again.
            column.evidence.give_up();
        }
        Ok(())
    }

    /// A note for each column that is not what a person might expect.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.columns.iter().zip(self.formats()).filter_map(|(column, format)| {
            let Column { name, evidence, typed_lead, .. } = column;
            if column.serial_dates && format.data_type.is_numeric() && !format.forced {
                return Some(format!("column {name:?} holds numbers that may be a spreadsheet's serial dates; if so, save it with a date format"));
            }
            let Example { input, line, text } = column.example.as_ref().filter(|_| !format.forced)?;
            let (verdict, cause) = match format.data_type {
                DataType::Utf8 if !evidence.is_text() => ("stays text", ambiguity(evidence)),
                DataType::Utf8 if *typed_lead > 0 || (*typed_lead == 0 && looks_typed(text)) => {
                    ("stays text", spoiler_cause(text))
                }
                DataType::Utf8 => return None,
                _ if evidence.guesses_thousands(format.mark) => {
                    ("is read with thousands separators", "; if that is a fraction, pass --decimal")
                }
                _ => return None,
            };
            Some(format!("{input}: column {name:?} {verdict}: line {line} holds {}{cause}", excerpt(text)))
        })
    }
}
