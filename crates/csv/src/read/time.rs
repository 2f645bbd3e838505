//! Dates, times of day and timestamps.

use arrow_schema::TimeUnit;
use chrono::{Month, NaiveDate};

use super::options::DateOrder;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// How to read dates that do not start with the year.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct DateStyle {
    pub order: Option<DateOrder>,
    pub short_years: bool,
}

/// A date, perhaps with a time and an offset.
pub(super) struct Moment {
    pub days: i32,
    /// Nanoseconds since midnight.
    pub time: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i64>,
}

impl Moment {
    #[inline]
    pub fn parse(text: &[u8], style: DateStyle) -> Option<Self> {
        let mut cursor = Cursor(text);
        let mut moment = Self { days: cursor.date(style)?.to_epoch_days(), time: None, offset: None };
        if !cursor.0.is_empty() {
            (cursor.eat("T") || cursor.eat(" ") || cursor.eat(", ")).then_some(())?;
            moment.time = Some(cursor.time()?);
        }
        if !cursor.0.is_empty() {
            moment.offset = Some(cursor.offset()?);
        }
        cursor.0.is_empty().then_some(moment)
    }

    /// The time since 1970 in UTC, if `unit` holds it exactly.
    #[inline]
    pub fn since_epoch(&self, unit: TimeUnit) -> Option<i64> {
        let seconds = i64::from(self.days) * 86_400 - self.offset.unwrap_or(0);
        let time = in_unit(self.time.unwrap_or(0), unit)?;
        (i128::from(seconds) * i128::from(in_unit(NANOS_PER_SECOND, unit)?) + i128::from(time)).try_into().ok()
    }
}

/// Nanoseconds in another unit, if that is exact.
#[inline]
pub(super) fn in_unit(nanos: i64, unit: TimeUnit) -> Option<i64> {
    let exact = |divisor: i64| (nanos % divisor == 0).then_some(nanos / divisor);
    match unit {
        TimeUnit::Second => exact(NANOS_PER_SECOND),
        TimeUnit::Millisecond => exact(1_000_000),
        TimeUnit::Microsecond => exact(1_000),
        TimeUnit::Nanosecond => Some(nanos),
    }
}

/// Nanoseconds since midnight. A bare `3:45` is more often a duration or a ratio, and gives `None`.
pub(super) fn time_of_day(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text);
    cursor.time().filter(|_| cursor.0.is_empty() && text.len() > 4)
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    /// Steps over `word`, in any letter case, if it comes next.
    #[inline(always)]
    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    #[inline(always)]
    fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    /// A number of `min` to `max` digits.
    #[inline(always)]
    fn number(&mut self, min: usize, max: usize) -> Option<u32> {
        let (mut value, mut count) = (0, 0);
        while let (true, [digit @ b'0'..=b'9', rest @ ..]) = (count < max, self.0) {
            (value, count, self.0) = (value * 10 + u32::from(digit - b'0'), count + 1, rest);
        }
        (count >= min).then_some(value)
    }

    fn month_name(&mut self) -> Option<u32> {
        let (name, rest) = self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let name = if name.eq_ignore_ascii_case(b"sept") { "sep" } else { str::from_utf8(name).ok()? };
        let month = name.parse::<Month>().ok()?;
        self.0 = rest;
        Some(month.number_from_month())
    }

    fn year(&mut self, style: DateStyle) -> Option<u32> {
        let before = self.0.len();
        let year = self.number(2, 4)?;
        match before - self.0.len() {
            4 => Some(year),
            2 if style.short_years => Some(year + if year < 69 { 2000 } else { 1900 }),
            _ => None,
        }
    }

    #[inline(always)]
    fn separator(&mut self, allowed: &[u8]) -> Option<u8> {
        let (&next, rest) = self.0.split_first().filter(|(next, _)| allowed.iter().any(|byte| byte == *next))?;
        self.0 = rest;
        Some(next)
    }

    #[inline(always)]
    fn date(&mut self, style: DateStyle) -> Option<NaiveDate> {
        let (year, month, day) = if self.0.first_chunk::<4>()?.iter().all(u8::is_ascii_digit) {
            let (year, separator, month) = (self.number(4, 4)?, self.separator(b"-/.")?, self.number(1, 2)?);
            self.separator(&[separator])?;
            (year, month, self.number(1, 2)?)
        } else {
            self.year_last_date(style)?
        };
        NaiveDate::from_ymd_opt(year as i32, month, day)
    }

    /// `Jan 31, 2024`, `31-Jan-2024`, `31.01.2024` or `1/31/2024`.
    fn year_last_date(&mut self, style: DateStyle) -> Option<(u32, u32, u32)> {
        if let Some(month) = self.month_name() {
            (self.eat(" ") || self.eat(". ")).then_some(())?;
            let day = self.number(1, 2)?;
            (self.eat(", ") || self.eat(" ")).then_some(())?;
            return Some((self.year(style)?, month, day));
        }
        let (first, separator) = (self.number(1, 2)?, self.separator(b"-/. ")?);
        let (month, day) = match self.month_name() {
            Some(month) => (month, first),
            None if separator == b' ' => return None,
            None if style.order? == DateOrder::DayFirst => (self.number(1, 2)?, first),
            None => (first, self.number(1, 2)?),
        };
        self.separator(&[separator])?;
        Some((self.year(style)?, month, day))
    }

    #[inline(always)]
    fn time(&mut self) -> Option<i64> {
        let mut hour = self.number(1, 2)?;
        self.expect(":")?;
        let (minute, mut second, mut nanos) = (self.number(2, 2)?, 0, 0);
        if self.eat(":") {
            second = self.number(2, 2)?;
            if self.separator(b".,").is_some() {
                let before = self.0.len();
                nanos = self.number(1, 9)? * 10u32.pow(9 - (before - self.0.len()) as u32);
            }
        }
        if self.0.len() > 1 {
            let afternoon = self.eat(" PM") || self.eat("PM");
            if afternoon || self.eat(" AM") || self.eat("AM") {
                (1..=12).contains(&hour).then_some(())?;
                hour = hour % 12 + if afternoon { 12 } else { 0 };
            }
        }
        let seconds = i64::from((hour * 60 + minute) * 60 + second);
        (hour < 24 && minute < 60 && second < 60).then_some(seconds * NANOS_PER_SECOND + i64::from(nanos))
    }

    #[inline(always)]
    fn offset(&mut self) -> Option<i64> {
        self.eat(" ");
        if self.eat("Z") || self.eat("UTC") || self.eat("GMT") {
            return Some(0);
        }
        let (sign, hours) = (self.separator(b"+-")?, self.number(2, 2)?);
        let minutes = if self.eat(":") || !self.0.is_empty() { self.number(2, 2)? } else { 0 };
        let seconds = i64::from(hours * 60 + minutes) * 60;
        (hours < 24 && minutes < 60).then_some(if sign == b'-' { -seconds } else { seconds })
    }
}
