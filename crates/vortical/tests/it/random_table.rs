//! Seeded random tables of every Arrow type that can be written.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_buffer::{MutableBuffer, NullBuffer, OffsetBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::DataType::*;
use arrow_schema::{DataType, Field, FieldRef, Fields, IntervalUnit, Schema, TimeUnit};
use rand::prelude::*;

const WORDS: [&str; 12] =
    ["", "a", "\0", "Oslo", "São Paulo", "東京", "🦀", "\u{10ffff}", "twelve bytes", "https://example.org/", " ", "%_"];
const UNITS: [TimeUnit; 4] = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];

pub struct Generator(pub StdRng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(&mut self.0).unwrap().clone()
    }

    pub fn table(&mut self, columns: usize, rows: usize, depth: usize) -> RecordBatch {
        let schema = Schema::new_with_metadata(self.fields(columns, depth), self.metadata());
        let columns = schema.fields().iter().map(|field| self.column(field, rows, None)).collect();
        RecordBatch::try_new_with_options(schema.into(), columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
            .unwrap()
    }

    /// Cuts a table into batches of any size, some of them empty.
    pub fn batches(&mut self, table: &RecordBatch) -> Vec<RecordBatch> {
        let count = self.pick(&[0, 1, 5]);
        let mut cuts: Vec<_> = (0..count).map(|_| self.0.random_range(0..=table.num_rows())).collect();
        cuts.extend([0, table.num_rows()]);
        cuts.sort();
        cuts.windows(2).map(|cut| table.slice(cut[0], cut[1] - cut[0])).collect()
    }

    fn metadata(&mut self) -> HashMap<String, String> {
        (0..self.pick(&[0, 0, 0, 1, 3])).map(|_| (self.pick(&WORDS).into(), self.pick(&WORDS).into())).collect()
    }

    fn fields(&mut self, count: usize, depth: usize) -> Fields {
        (0..count).map(|index| self.field(&format!("c{index}"), depth)).collect()
    }

    fn field(&mut self, name: &str, depth: usize) -> Field {
        let variant = |binary: DataType| {
            Struct(vec![Field::new("metadata", binary.clone(), false), Field::new("value", binary, true)].into())
        };
        let (data_type, extension) = match self.0.random_range(0..40) {
            0 => (FixedSizeBinary(16), Some("arrow.uuid")),
            1 => (Utf8, Some("arrow.json")),
            2 => (variant(self.pick(&[Binary, BinaryView])), Some("arrow.parquet.variant")),
            _ => (self.data_type(depth), None),
        };
        let mut metadata = self.metadata();
        metadata.extend(extension.map(|name| ("ARROW:extension:name".into(), name.into())));
        let nullable = is_always_null(&data_type) || self.0.random();
        Field::new(name, data_type, nullable).with_metadata(metadata).with_dict_is_ordered(self.0.random())
    }

    fn data_type(&mut self, depth: usize) -> DataType {
        if depth == 0 || self.0.random() {
            return self.leaf_type();
        }
        let name = self.pick(&["item", "element", ""]);
        let item = Arc::new(self.field(name, depth - 1));
        match self.0.random_range(0..12) {
            0 => List(item),
            1 => LargeList(item),
            2 => ListView(item),
            3 => LargeListView(item),
            4 => FixedSizeList(item, self.pick(&[0, 1, 3])),
            5 => {
                let key = Field::new(self.pick(&["key", "keys"]), self.pick(&[Utf8, Int32]), false);
                let pair = [key, self.field("value", depth - 1)];
                Map(
                    Field::new_struct(self.pick(&["entries", "key_value"]), pair.to_vec(), false).into(),
                    self.0.random(),
                )
            }
            6 => {
                let ends = Field::new("run_ends", self.pick(&[Int32, Int64]), false);
                RunEndEncoded(ends.into(), Field::new("values", self.data_type(depth - 1), true).into())
            }
            7 | 8 => {
                let keys = self.pick(&[Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64]);
                let values = if self.0.random() { Utf8 } else { self.data_type(depth - 1) };
                Dictionary(keys.into(), values.into())
            }
            _ => {
                let count = self.0.random_range(0..4);
                Struct(self.fields(count, depth - 1))
            }
        }
    }

    fn leaf_type(&mut self) -> DataType {
        let (unit, scale) = (self.pick(&UNITS), self.pick(&[-2, 0, 1]));
        let zone = self.pick(&[None, Some("UTC"), Some("Europe/Oslo"), Some("+05:30")]).map(Into::into);
        let kinds: [&[DataType]; 7] = [
            &[Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64],
            &[Float16, Float32, Float64, Float64],
            &[Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView],
            &[
                Decimal32(9, scale),
                Decimal64(18, scale),
                Decimal128(2, scale),
                Decimal128(38, scale),
                Decimal256(20, scale),
                Decimal256(76, scale),
            ],
            &[Date32, Date64, Time32(UNITS[0]), Time32(UNITS[1]), Time64(UNITS[2]), Time64(UNITS[3])],
            &[Timestamp(unit, zone.clone()), Timestamp(unit, zone), Duration(unit), Boolean, Boolean],
            &[
                Null,
                FixedSizeBinary(0),
                FixedSizeBinary(5),
                Interval(IntervalUnit::YearMonth),
                Interval(IntervalUnit::DayTime),
                Interval(IntervalUnit::MonthDayNano),
            ],
        ];
        let kind = self.pick(&kinds);
        self.pick(kind)
    }

    /// Integers in one of the patterns that the encodings look for.
    fn integers(&mut self, rows: usize) -> Vec<i64> {
        let base = self.pick(&[0, 0, -300, 1_700_000_000_000, i64::MIN, i64::MAX - 100]);
        let (pattern, spread, outliers) =
            (self.0.random_range(0..7), self.pick(&[2, 50, 100_000]), self.0.random_bool(0.3));
        let mut value = 0;
        let mut next = |row: i64| {
            value = match pattern {
                0 => 7,
                1 => row * spread,
                2 if self.0.random_ratio(19, 20) => value,
                3 if self.0.random_ratio(49, 50) => 0,
                4 => self.0.random_range(0..9) * 86_400_000_000,
                5 => self.0.random(),
                _ => self.0.random_range(0..spread),
            };
            if outliers && self.0.random_ratio(1, 300) { self.0.random() } else { base.wrapping_add(value) }
        };
        (0..rows as i64).map(&mut next).collect()
    }

    fn nulls(&mut self, rows: usize) -> Option<NullBuffer> {
        let (share, stretch) = (self.pick(&[-1.0, -1.0, 0.0, 0.02, 0.5, 0.98, 1.0]), self.pick(&[1, 1, 100]));
        let mut is_null = false;
        let mut valid = |row| {
            is_null = if row % stretch == 0 { self.0.random_bool(share) } else { is_null };
            !is_null
        };
        (share >= 0.0).then(|| (0..rows).map(&mut valid).collect())
    }

    /// A field that is not nullable may still have nulls where its `parent` has.
    fn column(&mut self, field: &Field, rows: usize, parent: Option<&NullBuffer>) -> ArrayRef {
        if let Some(parent) = parent.filter(|_| !field.is_nullable() && self.0.random()) {
            return self.array(field.data_type(), rows, false, Some(parent.clone()));
        }
        let (before, after) = (self.pick(&[0, 0, 3]), self.pick(&[0, 0, 2]));
        let nulls = if field.is_nullable() { self.nulls(before + rows + after) } else { None };
        self.array(field.data_type(), before + rows + after, field.is_nullable(), nulls).slice(before, rows)
    }

    fn array(&mut self, data_type: &DataType, rows: usize, nullable: bool, nulls: Option<NullBuffer>) -> ArrayRef {
        let data = ArrayData::builder(data_type.clone()).len(rows).nulls(nulls.clone());
        let numbers = self.integers(rows);
        let below = |limit: usize| numbers.iter().map(move |&number| number.rem_euclid(limit as i64) as usize);
        let data = match data_type {
            Null => return new_null_array(data_type, rows),
            Boolean => return Arc::new(BooleanArray::new(below(2).map(|bit| bit == 1).collect(), nulls)),
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => {
                return self.text(data_type, &numbers, nulls);
            }
            Struct(fields) => {
                let columns = fields.iter().map(|field| self.column(field, rows, nulls.as_ref())).collect();
                return Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, rows).unwrap());
            }
            &FixedSizeList(ref item, size) => {
                let masked = nulls.as_ref().map(|nulls| nulls.expand(size as usize));
                let items = self.column(item, rows * size as usize, masked.as_ref());
                return Arc::new(
                    FixedSizeListArray::try_new_with_length(item.clone(), size, items, nulls, rows).unwrap(),
                );
            }
            List(item) | LargeList(item) | Map(item, _) => {
                let offsets = OffsetBuffer::<i64>::from_lengths(below(4));
                let items = self.column(item, offsets[rows] as usize, None).to_data();
                let width = if matches!(data_type, LargeList(_)) { 8 } else { 4 };
                data.add_buffer(pack(offsets.iter().map(|&offset| offset.into()), width).into()).add_child_data(items)
            }
            ListView(item) | LargeListView(item) => {
                let width = if matches!(data_type, LargeListView(_)) { 8 } else { 4 };
                let [starts, sizes] =
                    [47, 4].map(|limit| pack(below(limit).map(|value| (value as i64).into()), width).into());
                data.buffers(vec![starts, sizes]).add_child_data(self.column(item, 50, None).to_data())
            }
            Dictionary(keys, values) => {
                let count = self.pick(&[1, 5, 100]);
                let values = self.column(&Field::new("", (**values).clone(), nullable), count + 2, None).to_data();
                let keys = pack(below(count).map(|key| (key as i64 + 1).into()), keys.primitive_width().unwrap());
                data.add_buffer(keys.into()).add_child_data(values)
            }
            RunEndEncoded(ends, values) => return self.runs(data_type, ends, values, rows, nullable),
            &FixedSizeBinary(size) => {
                data.add_buffer(pack(numbers.iter().map(|&number| number.into()), size as usize).into())
            }
            _ => {
                let values: Vec<_> = numbers.iter().map(|&number| self.number(data_type, number)).collect();
                data.add_buffer(pack(values.into_iter(), data_type.primitive_width().unwrap()).into())
            }
        };
        make_array(data.build().unwrap())
    }

    /// The bits of a fixed-width value.
    fn number(&mut self, data_type: &DataType, number: i64) -> i256 {
        let special = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::MIN_POSITIVE];
        let float = if number % 97 == 7 { self.pick(&special) } else { number as f64 / 100.0 };
        match *data_type {
            Float32 => i64::from((float as f32).to_bits()).into(),
            Float64 => (float.to_bits() as i64).into(),
            Time32(unit) | Time64(unit) => {
                number.rem_euclid(86_400 * 1000i64.pow(UNITS.iter().position(|&u| u == unit).unwrap() as u32)).into()
            }
            Decimal32(digits, _) | Decimal64(digits, _) | Decimal128(digits, _) | Decimal256(digits, _) => {
                i256::from(number).wrapping_pow(3) % i256::from(10).wrapping_pow(digits.into())
            }
            _ => i256::from(number).wrapping_mul(i256::from_parts(1 << 64 | 1, 0)),
        }
    }

    fn text(&mut self, data_type: &DataType, numbers: &[i64], nulls: Option<NullBuffer>) -> ArrayRef {
        let (prefix, digits) = (self.pick(&WORDS).repeat(self.pick(&[0, 1, 1, 20])), self.0.random_bool(0.5));
        let text = |&number: &i64| {
            let word = WORDS[number.rem_euclid(WORDS.len() as i64) as usize];
            if digits { format!("{prefix}{word}{number}") } else { format!("{prefix}{word}") }
        };
        let text: ArrayRef = Arc::new(StringArray::from_iter_values(numbers.iter().map(text)));
        let mut array = arrow_cast::cast(&text, if data_type.is_string() { &Utf8 } else { &Binary }).unwrap();
        if let Some(bytes) = array.as_binary_opt::<i32>() {
            let invalid = bytes.values().iter().map(|byte| !byte).collect();
            array = Arc::new(BinaryArray::new(bytes.offsets().clone(), invalid, None));
        }
        make_array(arrow_cast::cast(&array, data_type).unwrap().to_data().into_builder().nulls(nulls).build().unwrap())
    }

    fn runs(&mut self, data_type: &DataType, ends: &FieldRef, values: &Field, rows: usize, nullable: bool) -> ArrayRef {
        let run_ends: Vec<_> =
            (1..=rows as i64).filter(|&end| end == rows as i64 || self.0.random_ratio(1, 9)).collect();
        let values = self.column(&values.clone().with_nullable(nullable), run_ends.len(), None);
        let run_ends = arrow_cast::cast(&Int64Array::from(run_ends), ends.data_type()).unwrap();
        let data =
            ArrayData::builder(data_type.clone()).len(rows).child_data(vec![run_ends.to_data(), values.to_data()]);
        make_array(data.build().unwrap())
    }
}

fn is_always_null(data_type: &DataType) -> bool {
    match data_type {
        Dictionary(_, values) => is_always_null(values),
        RunEndEncoded(_, values) => is_always_null(values.data_type()),
        other => other.is_null(),
    }
}

/// The low `width` bytes of each value.
fn pack(values: impl Iterator<Item = i256>, width: usize) -> MutableBuffer {
    let mut bytes = MutableBuffer::new(0);
    values.for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()[..width]));
    bytes
}
