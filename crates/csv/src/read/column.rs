//! Converts one column of a block to an Arrow array.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};
use vortical_error::{Result, invalid};

use super::infer::{Format, boolean, is_missing};
use super::number::{Number, Window, non_finite, quick_float, quick_integer};
use super::options::ReadOptions;
use super::scanner::Dialect;
use super::tile::{Cell, Tile};
use super::time::{Moment, in_unit, time_of_day};
use crate::formula::unguard;

/// The cells of one column in one tile.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub text: &'a [u8],
    pub tile: &'a Tile,
    /// The index of each row's first field.
    pub rows: &'a [u32],
    pub column: usize,
    pub dialect: Dialect,
    pub options: &'a ReadOptions,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn fields(self) -> impl Iterator<Item = Range<usize>> + 'a {
        self.rows.iter().map(move |&first| self.tile.field(first as usize + self.column))
    }

    /// The content of a field, with the user's spellings of null made empty. `None` if its quotes are wrong.
    #[inline]
    pub fn cell<'s>(&self, field: Range<usize>, scratch: &'s mut Vec<u8>) -> Option<Cell<'s>>
    where
        'a: 's,
    {
        let cell = Cell::of(&self.text[field], self.dialect, scratch)?;
        let null = self.options.nulls.iter().any(|null| null.as_bytes() == cell.text.trim_ascii());
        Some(if null { Cell { text: b"", quoted: false } } else { cell })
    }

    /// The text from the start of a field on, unless it needs a closer look for the user's spellings of null.
    #[inline(always)]
    fn window(&self, field: &Range<usize>) -> Option<&'a Window> {
        let maybe_null = self.options.nulls.iter().any(|null| null.as_bytes() == &self.text[field.clone()]);
        self.text[field.start..].first_chunk().filter(|_| !maybe_null)
    }
}

pub(super) trait Builder {
    /// Appends cells up to the first that does not fit, and returns the row of that one in the tile.
    fn append(&mut self, cells: Cells) -> Option<usize>;

    /// Fails if text is not UTF-8.
    fn finish(self: Box<Self>) -> Result<ArrayRef>;
}

/// A builder with room for `rows` values.
pub(super) fn builder(format: &Format, rows: usize) -> Result<Box<dyn Builder>> {
    let Format { ref data_type, mark, dates, forced } = *format;
    let number = move |text: &[u8]| Number::parse(text, mark).filter(|number| forced || !number.code);
    let moment = move |text: &[u8]| Moment::parse(text, dates);
    let timestamp = move |text: &[u8], unit, zoned| {
        // Given a zoned type, times without an offset are in UTC. Given a plain type, an offset would be lost.
        moment(text).filter(|moment| moment.offset.is_some() == zoned || (forced && zoned))?.since_epoch(unit)
    };
    macro_rules! integers {
        ($type:ty) => {
            primitives::<$type>(
                format,
                rows,
                |window, len| quick_integer(window, len)?.try_into().ok(),
                move |text| number(text).filter(|number| forced || !number.fractional)?.scaled(0)?.try_into().ok(),
            )
        };
    }

    Ok(match *data_type {
        DataType::Utf8 => Box::new(Texts::new(rows)),
        DataType::Boolean => {
            let finish = |values: Vec<bool>, nulls| Arc::new(BooleanArray::new(values.into(), nulls)) as ArrayRef;
            let digit = move |text: &[u8]| (forced && matches!(text, b"0" | b"1")).then(|| text == b"1");
            Values::boxed(
                rows,
                |window, len| boolean(window.get(..len)?),
                move |text| boolean(text).or(digit(text)),
                finish,
            )
        }
        DataType::Int8 => integers!(Int8Type),
        DataType::Int16 => integers!(Int16Type),
        DataType::Int32 => integers!(Int32Type),
        DataType::Int64 => primitives::<Int64Type>(format, rows, quick_integer, move |text| {
            number(text).filter(|number| forced || !number.fractional)?.scaled(0)?.try_into().ok()
        }),
        DataType::UInt8 => integers!(UInt8Type),
        DataType::UInt16 => integers!(UInt16Type),
        DataType::UInt32 => integers!(UInt32Type),
        DataType::UInt64 => integers!(UInt64Type),
        DataType::Float32 => uniform::<Float32Type>(format, rows, move |text| match number(text) {
            Some(number) => number.rounded().filter(|value: &f32| value.is_finite()),
            None => non_finite(text).map(|value| value as f32),
        }),
        DataType::Float64 => {
            let mark = mark.byte();
            let general = move |text: &[u8]| match number(text) {
                Some(number) if forced => number.rounded().filter(|value: &f64| value.is_finite()),
                Some(number) => number.exact_float(),
                None => non_finite(text),
            };
            primitives::<Float64Type>(format, rows, move |window, len| quick_float(window, len, mark), general)
        }
        DataType::Decimal128(precision @ 1..=38, scale) => uniform::<Decimal128Type>(format, rows, move |text| {
            number(text)?.scaled(scale.into()).filter(|value| value.unsigned_abs() < 10u128.pow(precision.into()))
        }),
        DataType::Date32 => uniform::<Date32Type>(format, rows, move |text| {
            moment(text).filter(|moment| moment.time.is_none()).map(|moment| moment.days)
        }),
        DataType::Time64(TimeUnit::Microsecond) => {
            uniform::<Time64MicrosecondType>(format, rows, |text| in_unit(time_of_day(text)?, TimeUnit::Microsecond))
        }
        DataType::Time64(TimeUnit::Nanosecond) => uniform::<Time64NanosecondType>(format, rows, time_of_day),
        DataType::Timestamp(TimeUnit::Microsecond, ref zone) => {
            let zoned = zone.is_some();
            uniform::<TimestampMicrosecondType>(format, rows, move |text| timestamp(text, TimeUnit::Microsecond, zoned))
        }
        DataType::Timestamp(TimeUnit::Nanosecond, ref zone) => {
            let zoned = zone.is_some();
            uniform::<TimestampNanosecondType>(format, rows, move |text| timestamp(text, TimeUnit::Nanosecond, zoned))
        }
        _ => return Err(invalid!("CSV cannot be read as {data_type}")),
    })
}

/// A builder whose one parser is tried on the bare field first, and then on its trimmed content.
fn uniform<T: ArrowPrimitiveType>(
    format: &Format,
    rows: usize,
    parse: impl Fn(&[u8]) -> Option<T::Native> + Copy + 'static,
) -> Box<dyn Builder> {
    primitives::<T>(format, rows, move |window, len| parse(window.get(..len)?), parse)
}

fn primitives<T: ArrowPrimitiveType>(
    format: &Format,
    rows: usize,
    quick: impl Fn(&Window, usize) -> Option<T::Native> + 'static,
    general: impl Fn(&[u8]) -> Option<T::Native> + 'static,
) -> Box<dyn Builder> {
    let data_type = format.data_type.clone();
    Values::boxed(rows, quick, general, move |values, nulls| {
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type))
    })
}

fn null_buffer(null_rows: &[usize], rows: usize) -> Option<NullBuffer> {
    (!null_rows.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        null_rows.iter().for_each(|&row| valid.set_bit(row, false));
        valid.finish().into()
    })
}

type Parser<T> = Box<dyn Fn(&[u8]) -> Option<T>>;
type Assembler<T> = Box<dyn FnOnce(Vec<T>, Option<NullBuffer>) -> ArrayRef>;

/// Values of a fixed width.
struct Values<T, Quick> {
    values: Vec<T>,
    null_rows: Vec<usize>,
    /// Reads the usual spelling straight from the block.
    quick: Quick,
    /// Reads the trimmed content of any field that `quick` declines.
    general: Parser<T>,
    assemble: Assembler<T>,
}

impl<T: Copy + Default + 'static, Quick: Fn(&Window, usize) -> Option<T> + 'static> Values<T, Quick> {
    fn boxed(
        rows: usize,
        quick: Quick,
        general: impl Fn(&[u8]) -> Option<T> + 'static,
        assemble: impl FnOnce(Vec<T>, Option<NullBuffer>) -> ArrayRef + 'static,
    ) -> Box<dyn Builder> {
        let (general, assemble) = (Box::new(general), Box::new(assemble));
        Box::new(Self { values: Vec::with_capacity(rows), null_rows: Vec::new(), quick, general, assemble })
    }
}

/// The value of a field that is not in the usual spelling: `Some(None)` if it is null.
#[inline(never)]
fn unusual<T>(cells: &Cells, field: Range<usize>, general: &Parser<T>) -> Option<Option<T>> {
    let mut scratch = Vec::new();
    let text = cells.cell(field, &mut scratch)?.text.trim_ascii();
    if is_missing(text) { Some(None) } else { general(text).map(Some) }
}

impl<T: Copy + Default, Quick: Fn(&Window, usize) -> Option<T>> Builder for Values<T, Quick> {
    fn append(&mut self, cells: Cells) -> Option<usize> {
        let before = self.values.len();
        self.values.resize(before + cells.rows.len(), T::default());
        for (row, (slot, field)) in self.values[before..].iter_mut().zip(cells.fields()).enumerate() {
            if let Some(value) = cells.window(&field).and_then(|window| (self.quick)(window, field.end - field.start)) {
                *slot = value;
                continue;
            }
            match unusual(&cells, field, &self.general) {
                Some(Some(value)) => *slot = value,
                Some(None) => self.null_rows.push(before + row),
                None => return Some(row),
            }
        }
        None
    }

    fn finish(self: Box<Self>) -> Result<ArrayRef> {
        let nulls = null_buffer(&self.null_rows, self.values.len());
        Ok((self.assemble)(self.values, nulls))
    }
}

struct Texts {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    null_rows: Vec<usize>,
    scratch: Vec<u8>,
}

impl Texts {
    fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(8 * rows), offsets, null_rows: Vec::new(), scratch: Vec::new() }
    }
}

impl Builder for Texts {
    fn append(&mut self, cells: Cells) -> Option<usize> {
        /// Copying a fixed length and cutting it back is quicker than a call to copy the exact one.
        const SHORT: usize = 32;
        for (row, field) in cells.fields().enumerate() {
            match cells.window(&field) {
                Some(window) if (1..=SHORT).contains(&field.len()) && !matches!(window[0], b'"' | b' ') => {
                    let end = self.bytes.len() + field.len();
                    self.bytes.extend_from_slice(&window[..SHORT]);
                    self.bytes.truncate(end);
                }
                _ => match cells.cell(field, &mut self.scratch) {
                    Some(Cell { text: [], quoted: false }) => self.null_rows.push(self.offsets.len() - 1),
                    Some(Cell { text, quoted: true }) if !cells.options.raw_text => {
                        self.bytes.extend_from_slice(unguard(text));
                    }
                    Some(Cell { text, .. }) => self.bytes.extend_from_slice(text),
                    None => return Some(row),
                },
            }
            self.offsets.push(self.bytes.len() as i32);
        }
        None
    }

    fn finish(self: Box<Self>) -> Result<ArrayRef> {
        let nulls = null_buffer(&self.null_rows, self.offsets.len() - 1);
        Ok(Arc::new(StringArray::try_new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), nulls)?))
    }
}
