//! Dates, times and durations as text, read into nanoseconds. An `i128` holds every value of every Arrow unit.

use arrow_array::timezone::Tz;
use arrow_schema::{DataType, TimeUnit};
use chrono::{NaiveDate, NaiveTime, Offset, TimeZone};

use crate::number::Number;

const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// What a temporal type measures. Values compare only within one of these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    Instant,
    TimeOfDay,
    Duration,
}

/// What a temporal type measures, and the nanoseconds in one of its ticks.
pub(crate) fn ticks(data_type: &DataType) -> Option<(Measure, i128)> {
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    Some(match data_type {
        DataType::Date32 => (Measure::Instant, DAY),
        DataType::Date64 => (Measure::Instant, nanos(&TimeUnit::Millisecond)),
        DataType::Timestamp(unit, _) => (Measure::Instant, nanos(unit)),
        DataType::Time32(unit) | DataType::Time64(unit) => (Measure::TimeOfDay, nanos(unit)),
        DataType::Duration(unit) => (Measure::Duration, nanos(unit)),
        _ => return None,
    })
}

/// A timestamp as written, and as a point in time. They are equal in UTC, which is assumed when no zone is given.
pub(crate) struct Timestamp {
    pub wall_clock: i128,
    pub instant: i128,
}

/// `2024-01-31`, optionally followed by a time and a zone.
pub(crate) fn timestamp(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let (day, rest) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let day = NaiveDate::parse_from_str(&day.replace('/', "-"), "%Y-%m-%d").ok()?.and_time(NaiveTime::MIN);
    let rest = rest.trim_start();
    let (clock, zone) = rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(rest.len()));
    let clock = time(clock)?;
    let offset = match zone.trim() {
        "" | "Z" | "z" | "UTC" => 0,
        zone => {
            let local = day.checked_add_signed(chrono::TimeDelta::nanoseconds(clock as i64))?;
            zone.parse::<Tz>().ok()?.offset_from_local_datetime(&local).latest()?.fix().local_minus_utc()
        }
    };
    let wall_clock = i128::from(day.and_utc().timestamp()) * SECOND + clock;
    Some(Timestamp { wall_clock, instant: wall_clock - i128::from(offset) * SECOND })
}

/// The midnight that begins a date.
pub(crate) fn date(text: &str) -> Option<i128> {
    timestamp(text).map(|time| time.wall_clock - time.wall_clock.rem_euclid(DAY))
}

/// `13:05` or `13:05:09.25`, up to `24:00`.
pub(crate) fn time(text: &str) -> Option<i128> {
    clock(text.trim()).filter(|nanos| *nanos <= DAY)
}

fn clock(text: &str) -> Option<i128> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let minutes = i128::from(minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?);
    let seconds = billionths(seconds).filter(|nanos| (0..MINUTE).contains(nanos))?;
    Some(i128::from(hours.parse::<u32>().ok()?) * HOUR + minutes * MINUTE + seconds)
}

fn billionths(text: &str) -> Option<i128> {
    let (value, exact) = Number::parse(text)?.floor(9);
    value.to_i128().filter(|_| exact)
}

/// `90 minutes`, `1h 30m`, `2 days 01:30:00` or `-00:00:05`.
pub(crate) fn duration(text: &str) -> Option<i128> {
    let mut rest = Some(text.trim()).filter(|text| !text.is_empty())?;
    let mut total = 0i128;
    while !rest.is_empty() {
        let amount_end = rest.find(|c| !matches!(c, '0'..='9' | ':' | '.' | '-' | '+')).unwrap_or(rest.len());
        let (amount, tail) = rest.split_at(amount_end);
        let tail = tail.trim_start();
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let nanos = if amount.contains(':') && unit.is_empty() {
            amount.strip_prefix('-').map_or_else(|| clock(amount), |amount| Some(-clock(amount)?))?
        } else {
            let scaled = billionths(amount)?.checked_mul(unit_nanos(&unit.to_lowercase())?)?;
            Some(scaled / SECOND).filter(|_| scaled % SECOND == 0)?
        };
        total = total.checked_add(nanos)?;
        rest = tail.trim_start();
    }
    Some(total)
}

fn unit_nanos(unit: &str) -> Option<i128> {
    Some(match unit.strip_suffix('s').filter(|singular| singular.len() > 1).unwrap_or(unit) {
        "ns" | "nanosecond" => 1,
        "us" | "usec" | "microsecond" => 1_000,
        "ms" | "msec" | "millisecond" => 1_000_000,
        "s" | "sec" | "second" => SECOND,
        "m" | "min" | "minute" => MINUTE,
        "h" | "hr" | "hour" => HOUR,
        "d" | "day" => DAY,
        "w" | "week" => 7 * DAY,
        // The lengths by which DuckDB and PostgreSQL compare intervals.
        "mon" | "month" => 30 * DAY,
        "y" | "yr" | "year" => 360 * DAY,
        _ => return None,
    })
}
