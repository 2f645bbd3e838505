//! Which types the values of a column still allow, and the choice among them.

use arrow_schema::{DataType, TimeUnit};

use super::number::{DECIMAL_DIGITS, Number, non_finite};
use super::options::{DateOrder, DecimalMark, ReadOptions};
use super::time::{DateStyle, Moment, time_of_day};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

/// Whether a trimmed cell is null in a column that is not text.
pub(super) fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || ["NA", "N/A", "NULL", "#N/A"].iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn boolean(text: &[u8]) -> Option<bool> {
    let value = text.eq_ignore_ascii_case(b"true");
    (value || text.eq_ignore_ascii_case(b"false")).then_some(value)
}

/// How the cells of a column are read.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Format {
    pub data_type: DataType,
    pub mark: DecimalMark,
    pub dates: DateStyle,
    /// The user chose the type, so leading zeros may go and floats may round.
    pub forced: bool,
}

/// What the values seen so far have in common. Adding a value only ever rules types out, so widening ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Evidence {
    /// Some cell was not empty, if only `NA`.
    pub filled: bool,
    /// Some cell was not missing.
    pub valued: bool,
    boolean: bool,
    /// The reading under each decimal mark, while there is one.
    numbers: [Option<Numbers>; 2],
    /// The reading under each date order, while there is one.
    moments: [Option<Moments>; 2],
    /// Some date means nothing without an order.
    needs_order: bool,
    short_years: bool,
    /// The unit that times of day need, while all values are such.
    time: Option<TimeUnit>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Numbers {
    beyond_signed: bool,
    beyond_unsigned: bool,
    beyond_float: bool,
    beyond_decimal: bool,
    fractional: bool,
    grouped: bool,
    whole_digits: i64,
    scale: i64,
}

impl Numbers {
    fn with(mut self, text: &[u8], mark: DecimalMark) -> Option<Self> {
        if non_finite(text).is_some() {
            (self.beyond_signed, self.beyond_unsigned, self.beyond_decimal) = (true, true, true);
        } else {
            let number = Number::parse(text, mark).filter(|number| !number.code)?;
            let integer = number.scaled(0).filter(|_| !number.fractional);
            self.beyond_signed |= integer.is_none_or(|value| i64::try_from(value).is_err());
            self.beyond_unsigned |= integer.is_none_or(|value| u64::try_from(value).is_err());
            self.beyond_float |= number.exact_float().is_none();
            self.fractional |= number.fractional;
            self.grouped |= number.grouped;
            self.whole_digits = self.whole_digits.max(number.whole_digits());
            self.scale = self.scale.max(number.scale);
            self.beyond_decimal |= self.whole_digits + self.scale > DECIMAL_DIGITS;
        }
        (!self.beyond_float || !self.beyond_decimal).then_some(self)
    }

    fn data_type(self) -> DataType {
        if !self.beyond_signed {
            DataType::Int64
        } else if !self.beyond_unsigned {
            DataType::UInt64
        } else if self.beyond_decimal || (self.fractional && !self.beyond_float) {
            DataType::Float64
        } else {
            DataType::Decimal128(DECIMAL_DIGITS as u8, self.scale as i8)
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Moments {
    timed: bool,
    zoned: bool,
    unzoned: bool,
    beyond_micros: bool,
    beyond_nanos: bool,
}

impl Moments {
    fn with(mut self, moment: &Moment) -> Option<Self> {
        self.timed |= moment.time.is_some();
        self.zoned |= moment.offset.is_some();
        self.unzoned |= moment.offset.is_none();
        self.beyond_micros |= moment.since_epoch(TimeUnit::Microsecond).is_none();
        self.beyond_nanos |= moment.since_epoch(TimeUnit::Nanosecond).is_none();
        // Zoned nanoseconds would make the whole file unreadable for DuckDB.
        let spoilt = (self.zoned && self.unzoned) || (self.beyond_micros && (self.beyond_nanos || self.zoned));
        (!spoilt).then_some(self)
    }

    fn data_type(self) -> DataType {
        let unit = if self.beyond_micros { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        if self.timed { DataType::Timestamp(unit, self.zoned.then(|| "UTC".into())) } else { DataType::Date32 }
    }
}

/// What the rest of the table says about a column's decimal mark.
#[derive(Clone, Copy)]
pub(super) struct Convention {
    pub delimiter: u8,
    /// The mark of all columns that leave no doubt, or the user's.
    pub mark: Option<DecimalMark>,
    /// The user gave the mark.
    pub given: bool,
}

impl Evidence {
    /// No value seen: everything that the options allow is possible.
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            filled: false,
            valued: false,
            boolean: true,
            numbers: MARKS.map(|mark| options.decimal.is_none_or(|given| given == mark).then(Numbers::default)),
            moments: ORDERS.map(|order| options.date_order.is_none_or(|given| given == order).then(Moments::default)),
            needs_order: false,
            short_years: options.date_order.is_some(),
            time: Some(TimeUnit::Microsecond),
        }
    }

    /// Takes a trimmed cell into account.
    pub fn add(&mut self, text: &[u8]) {
        self.filled |= !text.is_empty();
        if is_missing(text) {
            return;
        }
        self.valued = true;
        self.boolean &= boolean(text).is_some();
        for (numbers, mark) in self.numbers.iter_mut().zip(MARKS) {
            *numbers = numbers.and_then(|numbers| numbers.with(text, mark));
        }
        let parse = |order| Moment::parse(text, DateStyle { order, short_years: self.short_years });
        for (moments, order) in self.moments.iter_mut().zip(ORDERS) {
            *moments = moments.and_then(|moments| moments.with(&parse(Some(order))?));
        }
        self.needs_order = self.needs_order || (self.moments != [None; 2] && parse(None).is_none());
        self.time =
            self.time.and_then(|unit| Some(if time_of_day(text)? % 1000 == 0 { unit } else { TimeUnit::Nanosecond }));
    }

    /// Rules out everything but text.
    pub fn give_up(&mut self) {
        (self.boolean, self.numbers, self.moments, self.time) = (false, [None; 2], [None; 2], None);
    }

    /// Whether only text is left, so that no further value matters.
    pub fn is_text(&self) -> bool {
        !self.boolean && self.numbers == [None; 2] && self.moments == [None; 2] && self.time.is_none()
    }

    /// Whether a trimmed cell, taken alone, is more than text.
    pub fn is_typed(text: &[u8]) -> bool {
        let mut evidence = Self::new(&ReadOptions::default());
        evidence.add(text);
        evidence.valued && !evidence.is_text()
    }

    /// The decimal mark, if the column has fractions that only one mark explains.
    pub fn certain_mark(&self) -> Option<DecimalMark> {
        match self.numbers {
            [Some(numbers), None] if numbers.fractional => Some(DecimalMark::Point),
            [None, Some(numbers)] if numbers.fractional => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// Whether all values are numbers under some mark.
    pub fn is_numeric(&self) -> bool {
        self.valued && self.numbers != [None; 2]
    }

    /// Whether separators were taken to group thousands where they could also be decimal marks.
    pub fn guesses_thousands(&self, mark: DecimalMark) -> bool {
        matches!(self.numbers, [Some(point), Some(comma)] if point.fractional != comma.fractional)
            && self.numbers[mark as usize].is_some_and(|numbers| !numbers.fractional)
    }

    /// The mark to read the numbers with. `None` if they are no numbers or it would be a guess.
    fn mark(&self, convention: Convention) -> Option<DecimalMark> {
        let usual = if convention.delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
        match self.numbers {
            [None, None] => None,
            [Some(_), None] => Some(DecimalMark::Point),
            // Between commas, "1,2" is as likely a list; and 192.168.100.200 is no number in most files.
            [None, Some(comma)] => {
                let likely = usual == DecimalMark::Comma || (comma.fractional && convention.delimiter != b',');
                (likely || convention.given).then_some(DecimalMark::Comma)
            }
            [Some(point), Some(comma)] if !point.fractional && !comma.fractional => Some(usual),
            [Some(_), Some(_)] if convention.delimiter == b',' => Some(DecimalMark::Point),
            // Exponents alone, as in 1e5, read the same under both marks.
            [Some(point), Some(comma)] if !point.grouped && !comma.grouped => Some(usual),
            [Some(_), Some(_)] => {
                convention.mark.or(self.numbers[usual as usize].is_some_and(|usual| !usual.grouped).then_some(usual))
            }
        }
    }

    /// The narrowest format that holds every value exactly, or the `forced` type in the column's spelling.
    pub fn format(&self, convention: Convention, forced: Option<&DataType>) -> Format {
        let mark = self.mark(convention);
        let (order, moments) = match self.moments {
            [Some(day_first), None] => (Some(DateOrder::DayFirst), Some(day_first)),
            [None, Some(month_first)] => (Some(DateOrder::MonthFirst), Some(month_first)),
            [either, _] => (None, either.filter(|_| !self.needs_order)),
        };
        let inferred = || {
            let numbers = mark.and_then(|mark| self.numbers[mark as usize]).map(Numbers::data_type);
            let typed = self.boolean.then_some(DataType::Boolean).or(numbers).or(moments.map(Moments::data_type));
            typed.or(self.time.map(DataType::Time64)).filter(|_| self.valued).unwrap_or(DataType::Utf8)
        };
        let data_type = forced.cloned().unwrap_or_else(inferred);
        // What a type ignores stays at a fixed value, since any change of format starts the file again.
        let fallback = match self.numbers {
            [None, Some(_)] => DecimalMark::Comma,
            _ => convention.mark.filter(|_| convention.given).unwrap_or(DecimalMark::Point),
        };
        let mark = if data_type.is_numeric() { mark.unwrap_or(fallback) } else { DecimalMark::Point };
        let dates = DateStyle { order: order.filter(|_| data_type.is_temporal()), short_years: self.short_years };
        Format { data_type, mark, dates, forced: forced.is_some() }
    }
}

/// Finds the type that [`read`](crate::read) would give a column, for values that come from elsewhere.
///
/// ```
/// let mut inference = vortical_csv::Inference::default();
/// inference.add("9007199254740993");
/// inference.add("0.5");
/// assert_eq!(inference.data_type(), arrow_schema::DataType::Decimal128(38, 1));
/// ```
#[derive(Clone)]
pub struct Inference(Evidence);

impl Default for Inference {
    fn default() -> Self {
        Self(Evidence::new(&ReadOptions::default()))
    }
}

impl Inference {
    /// Takes a value into account.
    pub fn add(&mut self, text: &str) {
        self.0.add(text.as_bytes());
    }

    /// The narrowest type that holds every value so far exactly.
    pub fn data_type(&self) -> DataType {
        self.0.format(Convention { delimiter: b',', mark: None, given: false }, None).data_type
    }
}
