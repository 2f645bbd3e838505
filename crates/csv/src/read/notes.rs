//! The wording of notes: why a column stayed text, and what the user can do about it.

use super::infer::Evidence;
use super::number::Number;
use super::options::{DateOrder, DecimalMark};
use super::time::{DateStyle, Moment};

/// Text from the file, shortened, quoted, and with control characters escaped.
pub(super) fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 60;
    let text = String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS + 4)]);
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether a person would call a trimmed cell a number or a date: `$5`, `(7)`, `12 kg` and `1/2/24` are such.
pub(super) fn looks_typed(text: &[u8]) -> bool {
    let decorated = str::from_utf8(text).is_ok_and(|text| {
        let text = text.trim_start_matches(|char| "$€£¥(+- ".contains(char));
        let unit = text.trim_start_matches(|char: char| char.is_numeric() || ".,/-:．".contains(char));
        let is_unit = unit.chars().count() <= 4 && !unit.starts_with(|char: char| char.is_ascii_alphanumeric());
        text.starts_with(char::is_numeric) && is_unit
    });
    decorated || Evidence::is_typed(text) || any_number(text).is_some() || any_moment(text).is_some()
}

fn any_number(text: &[u8]) -> Option<Number> {
    [DecimalMark::Point, DecimalMark::Comma].into_iter().find_map(|mark| Number::parse(text, mark))
}

fn any_moment(text: &[u8]) -> Option<Moment> {
    let parse = |order| Moment::parse(text, DateStyle { order: Some(order), short_years: true });
    parse(DateOrder::DayFirst).or_else(|| parse(DateOrder::MonthFirst))
}

/// Why the value that ruled out the last type did so, to follow `line 5 holds "x"`.
pub(super) fn spoiler_cause(text: &[u8]) -> &'static str {
    match (any_number(text), any_moment(text), Evidence::is_typed(text)) {
        (.., true) => ", which is not of one kind with the values before it",
        (Some(number), ..) if number.code => ", whose leading zero or plus a number would lose; --type overrides",
        (Some(_), ..) => ", which has more digits than a number type keeps; --type COLUMN=float64 rounds it",
        (_, Some(moment), _) if moment.time.is_some_and(|nanos| nanos % 1000 != 0) => {
            ", which is finer than microseconds; --type COLUMN=timestamptz_ns keeps the digits"
        }
        (_, Some(_), _) => ", whose year has two digits; pass --date-order dmy or mdy to read such dates",
        _ => ", which is no plain number, date or boolean; if it stands for a missing value, pass it to --null",
    }
}

/// Why a column whose values all have a reading stayed text.
pub(super) fn ambiguity(evidence: &Evidence) -> &'static str {
    match evidence.is_numeric() {
        true => ", and no value shows what the separator means; pass --decimal point or --decimal comma",
        false => ", and no value shows whether day or month comes first; pass --date-order dmy or mdy",
    }
}

/// Whether a row starts like the sum that spreadsheets put under a table.
pub(super) fn looks_like_total(row: &[u8]) -> bool {
    let mut words = row.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::to_ascii_lowercase);
    words.find(|word| !word.is_empty() && word != b"grand").is_some_and(|word| matches!(&word[..], b"total" | b"sum"))
}

/// Whether a column is named like a date, and a value is a day from 1970 to 2079 as spreadsheets count them.
pub(super) fn looks_like_serial_date(name: &str, text: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    let named = name.starts_with("date") || name.ends_with("date") || matches!(name.as_str(), "day" | "timestamp");
    named && any_number(text).and_then(|number| number.rounded()).is_some_and(|day| (25_569.0..65_536.0).contains(&day))
}
