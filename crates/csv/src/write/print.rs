//! Prints the values of any Arrow array as text or as JSON.

use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, downcast_integer_array, downcast_run_array};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};
use chrono::{Datelike, NaiveDate};
use vortical_error::Result;

type Print<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

/// What printed values can hold, which decides how they are quoted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Numbers and booleans, which JSON takes as they are.
    Literal,
    /// Like literals, except for NaN and the infinities.
    Float,
    /// Dates and the like, which hold no character that needs escaping.
    Word,
    Text,
    /// Lists, structs and maps, which print as JSON.
    Nested,
}

/// Prints the rows of one array. Floats take the shortest form that reads back, timestamps with a zone are shown in
/// UTC, binary values in hexadecimal, and nested values as JSON.
pub struct Printer<'a> {
    nulls: Option<NullBuffer>,
    pub(super) kind: Kind,
    print: Print<'a>,
}

impl<'a> Printer<'a> {
    /// A printer for `array`.
    pub fn new(array: &'a dyn Array) -> Result<Self> {
        let (kind, print) = downcast_integer_array!(
            array => (Kind::Literal, integers(array.values())),
            _ => other_printer(array)?,
        );
        Ok(Self { nulls: array.logical_nulls(), kind, print })
    }

    /// Whether the value is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends a value that is not null, as UTF-8 without quotes or escapes.
    #[inline]
    pub fn text(&self, row: usize, out: &mut Vec<u8>) {
        (self.print)(row, out);
    }

    /// A value as text, or `None` if it is null.
    pub fn string(&self, row: usize) -> Option<String> {
        let mut text = Vec::new();
        (!self.is_null(row)).then(|| self.text(row, &mut text))?;
        String::from_utf8(text).ok()
    }

    /// Appends a value as JSON. NaN and the infinities, which JSON lacks, become strings.
    pub fn json(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) {
            return out.extend_from_slice(b"null");
        }
        let start = out.len();
        self.text(row, out);
        match self.kind {
            Kind::Literal | Kind::Nested => {}
            Kind::Float if out.last().is_some_and(u8::is_ascii_digit) => {}
            _ => quote_json(out, start),
        }
    }
}

/// Turns the text from `start` on into a JSON string.
fn quote_json(out: &mut Vec<u8>, start: usize) {
    if out[start..].iter().fold(true, |plain, &byte| plain & (byte >= b' ') & (byte != b'"') & (byte != b'\\')) {
        out.insert(start, b'"');
        out.push(b'"');
    } else {
        let text = out.split_off(start);
        serde_json::to_writer(out, &String::from_utf8_lossy(&text)).expect("writing to memory cannot fail");
    }
}

fn other_printer<'a>(array: &'a dyn Array) -> Result<(Kind, Print<'a>)> {
    Ok(match array.data_type() {
        DataType::Boolean => {
            let array = array.as_boolean();
            (Kind::Literal, Box::new(|row, out| out.extend(if array.value(row) { &b"true"[..] } else { b"false" })))
        }
        DataType::Float16 => (Kind::Float, each::<Float16Type>(array, |value, out| float(value.to_f32(), out))),
        DataType::Float32 => (Kind::Float, each::<Float32Type>(array, float)),
        DataType::Float64 => (Kind::Float, each::<Float64Type>(array, float)),
        &DataType::Decimal32(_, scale) => (Kind::Literal, decimals::<Decimal32Type>(array, scale)),
        &DataType::Decimal64(_, scale) => (Kind::Literal, decimals::<Decimal64Type>(array, scale)),
        &DataType::Decimal128(_, scale) => (Kind::Literal, decimals::<Decimal128Type>(array, scale)),
        &DataType::Decimal256(_, scale) => {
            (Kind::Literal, each::<Decimal256Type>(array, move |value, out| decimal(&value.to_string(), scale, out)))
        }
        DataType::Date32 => (Kind::Word, each::<Date32Type>(array, |days, out| date(days.into(), out))),
        DataType::Date64 => (Kind::Word, each::<Date64Type>(array, |ms, out| date(ms.div_euclid(86_400_000), out))),
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Timestamp(unit, _) => {
            (Kind::Word, instants(array, *unit)?)
        }
        DataType::Utf8 => (Kind::Text, texts(|row| array.as_string::<i32>().value(row))),
        DataType::LargeUtf8 => (Kind::Text, texts(|row| array.as_string::<i64>().value(row))),
        DataType::Utf8View => {
            let array = array.as_string_view();
            (Kind::Text, texts(|row| array.value(row)))
        }
        DataType::Binary => (Kind::Word, hex(|row| array.as_binary::<i32>().value(row))),
        DataType::LargeBinary => (Kind::Word, hex(|row| array.as_binary::<i64>().value(row))),
        DataType::BinaryView => (Kind::Word, hex(|row| array.as_binary_view().value(row))),
        DataType::FixedSizeBinary(_) => (Kind::Word, hex(|row| array.as_fixed_size_binary().value(row))),
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let keys = array.as_any_dictionary().normalized_keys();
            indirect(array.as_any_dictionary().values(), move |row| keys[row])?
        }
        DataType::RunEndEncoded(..) => downcast_run_array!(
            array => indirect(array.values(), |row| array.get_physical_index(row))?,
            _ => unreachable!("the type is run-end encoded"),
        ),
        DataType::List(_) => {
            let array = array.as_list::<i32>();
            lists(array.values(), |row| span(array.value_offsets()[row], array.value_length(row)))?
        }
        DataType::LargeList(_) => {
            let array = array.as_list::<i64>();
            lists(array.values(), |row| span(array.value_offsets()[row], array.value_length(row)))?
        }
        DataType::ListView(_) => {
            let array = array.as_list_view::<i32>();
            lists(array.values(), |row| span(array.value_offset(row), array.value_size(row)))?
        }
        DataType::LargeListView(_) => {
            let array = array.as_list_view::<i64>();
            lists(array.values(), |row| span(array.value_offset(row), array.value_size(row)))?
        }
        &DataType::FixedSizeList(_, size) => {
            lists(array.as_fixed_size_list().values(), move |row| row * size as usize..(row + 1) * size as usize)?
        }
        DataType::Struct(fields) => {
            (Kind::Nested, objects(fields.iter().map(|field| field.name().as_str()), array.as_struct().columns())?)
        }
        DataType::Map(..) => (Kind::Nested, maps(array)?),
        _ => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            (Kind::Text, Box::new(move |row, out| out.extend(formatter.value(row).to_string().bytes())))
        }
    })
}

fn each<'a, T: ArrowPrimitiveType>(array: &'a dyn Array, print: impl Fn(T::Native, &mut Vec<u8>) + 'a) -> Print<'a> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(move |row, out| print(values[row], out))
}

fn integers<T: itoa::Integer + Copy>(values: &[T]) -> Print<'_> {
    Box::new(|row, out| out.extend_from_slice(itoa::Buffer::new().format(values[row]).as_bytes()))
}

fn float(value: impl zmij::Float, out: &mut Vec<u8>) {
    out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

fn decimals<T: ArrowPrimitiveType<Native: itoa::Integer>>(array: &dyn Array, scale: i8) -> Print<'_> {
    each::<T>(array, move |value, out| decimal(itoa::Buffer::new().format(value), scale, out))
}

/// Prints an integer divided by ten to the power of `scale`.
fn decimal(integer: &str, scale: i8, out: &mut Vec<u8>) {
    let zeros = |count| std::iter::repeat_n(b'0', count);
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        return out.extend(integer.bytes().chain(zeros(if integer == "0" { 0 } else { places })));
    }
    let (sign, digits) = integer.as_bytes().split_at(integer.starts_with('-').into());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(sign);
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.extend(zeros(places - fraction.len()));
    out.extend_from_slice(fraction);
}

fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

fn date(days: i64, out: &mut Vec<u8>) {
    /// The calendar repeats after 400 years, which brings any day within chrono's range.
    const CYCLE_DAYS: i64 = 146_097;
    let date = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
    match i64::from(date.year()) + 400 * days.div_euclid(CYCLE_DAYS) {
        year @ 0..=9999 => out.extend([two_digits(year as u32 / 100), two_digits(year as u32 % 100)].as_flattened()),
        year => write!(out, "{year:+05}").expect("writing to memory cannot fail"),
    }
    let ([m1, m2], [d1, d2]) = (two_digits(date.month()), two_digits(date.day()));
    out.extend_from_slice(&[b'-', m1, m2, b'-', d1, d2]);
}

/// Timestamps and times of day, with as many of 3, 6 or 9 decimals as each needs.
fn instants(array: &dyn Array, unit: TimeUnit) -> Result<Print<'static>> {
    let per_second: i64 = [1, 1_000, 1_000_000, 1_000_000_000][unit as usize];
    let zoned = if let DataType::Timestamp(_, zone) = array.data_type() { Some(zone.is_some()) } else { None };
    let values = cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone();
    Ok(Box::new(move |row, out| {
        let seconds = values[row].div_euclid(per_second);
        let mut nanos = (values[row].rem_euclid(per_second) * (1_000_000_000 / per_second)) as u32;
        if zoned.is_some() {
            date(seconds.div_euclid(86_400), out);
            out.push(b'T');
        }
        // A time of day may be 24:00:00.
        let time = if zoned.is_none() && seconds == 86_400 { 86_400 } else { seconds.rem_euclid(86_400) as u32 };
        let [[h1, h2], [m1, m2], [s1, s2]] = [time / 3600, time / 60 % 60, time % 60].map(two_digits);
        out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
        out.extend((nanos > 0).then_some(b'.'));
        while nanos > 0 {
            let [tens, ones] = two_digits(nanos / 1_000_000 % 100);
            out.extend_from_slice(&[b'0' + (nanos / 100_000_000) as u8, tens, ones]);
            nanos = nanos % 1_000_000 * 1000;
        }
        out.extend((zoned == Some(true)).then_some(b'Z'));
    }))
}

fn texts<'a>(value: impl Fn(usize) -> &'a str + 'a) -> Print<'a> {
    Box::new(move |row, out| out.extend_from_slice(value(row).as_bytes()))
}

fn hex<'a>(value: impl Fn(usize) -> &'a [u8] + 'a) -> Print<'a> {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    Box::new(move |row, out| {
        out.extend_from_slice(b"0x");
        out.extend(value(row).iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
    })
}

fn indirect<'a>(values: &'a dyn Array, index: impl Fn(usize) -> usize + 'a) -> Result<(Kind, Print<'a>)> {
    let values = Printer::new(values)?;
    Ok((values.kind, Box::new(move |row, out| values.text(index(row), out))))
}

fn span<T: ArrowNativeType>(start: T, len: T) -> Range<usize> {
    start.as_usize()..start.as_usize() + len.as_usize()
}

/// Prints items between brackets, with commas.
fn enclose<T>(brackets: &[u8; 2], items: impl Iterator<Item = T>, out: &mut Vec<u8>, print: impl Fn(T, &mut Vec<u8>)) {
    out.push(brackets[0]);
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        print(item, out);
    }
    out.push(brackets[1]);
}

fn lists<'a>(items: &'a dyn Array, span: impl Fn(usize) -> Range<usize> + 'a) -> Result<(Kind, Print<'a>)> {
    let items = Printer::new(items)?;
    Ok((Kind::Nested, Box::new(move |row, out| enclose(b"[]", span(row), out, |item, out| items.json(item, out)))))
}

/// Prints each row of `columns` as a JSON object.
pub(super) fn objects<'a>(names: impl Iterator<Item = &'a str>, columns: &'a [ArrayRef]) -> Result<Print<'a>> {
    let member = |(name, column): (&str, &'a ArrayRef)| {
        let mut key = name.as_bytes().to_vec();
        quote_json(&mut key, 0);
        key.push(b':');
        Ok((key, Printer::new(column)?))
    };
    let members = names.zip(columns).map(member).collect::<Result<Vec<_>>>()?;
    Ok(Box::new(move |row, out| {
        enclose(b"{}", members.iter(), out, |(key, values), out| {
            out.extend_from_slice(key);
            values.json(row, out);
        });
    }))
}

fn maps(array: &dyn Array) -> Result<Print<'_>> {
    let array = array.as_map();
    let (keys, values) = (Printer::new(array.keys())?, Printer::new(array.values())?);
    Ok(Box::new(move |row, out| {
        enclose(b"{}", span(array.value_offsets()[row], array.value_length(row)), out, |entry, out| {
            let start = out.len();
            keys.text(entry, out);
            quote_json(out, start);
            out.push(b':');
            values.json(entry, out);
        });
    }))
}
