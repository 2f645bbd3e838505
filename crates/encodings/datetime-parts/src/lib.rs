//! `vortex.datetimeparts`: timestamps as days, seconds of the day and the rest, each of which compresses apart.
//!
//! ```
//! use arrow_schema::TimeUnit;
//!
//! let parts = vortical_datetime_parts::split(&[86_401_500, -1], TimeUnit::Millisecond).unwrap();
//! assert_eq!((parts.days, parts.seconds, parts.subseconds), (vec![1, 0], vec![1, 0], vec![500, -1]));
//! ```

use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, TimeUnit};
use vortical_array::plain::constant;
use vortical_array::{Array, BLOCK_ROWS, Decoder, Integer, Node, NodeReader, RangeSet, Rows, Test};
use vortical_array::{integer_range, match_integer};
use vortical_buffer::{Mask, PoolVec};
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;
use vortical_simd::dispatch;

/// The array id.
pub const ID: &str = "vortex.datetimeparts";

const SECONDS_PER_DAY: i64 = 86_400;

#[derive(prost::Message)]
struct Metadata {
    #[prost(int32, tag = "1")]
    days: i32,
    #[prost(int32, tag = "2")]
    seconds: i32,
    #[prost(int32, tag = "3")]
    subseconds: i32,
}

/// The parts of some timestamps. Before 1970 all three are zero or negative, which other readers' filters rely on.
#[derive(Clone, Debug)]
pub struct Parts {
    /// Whole days from 1970.
    pub days: Vec<i32>,
    /// Whole seconds beyond those.
    pub seconds: Vec<i32>,
    /// Ticks beyond those.
    pub subseconds: Vec<i32>,
}

/// Splits timestamps, unless a number of days is too large.
pub fn split(values: &[i64], unit: TimeUnit) -> Option<Parts> {
    // Dividing by a constant is several times as fast.
    fn by<const TICKS: i64>(values: &[i64]) -> Option<Parts> {
        let [mut days, mut seconds, mut subseconds] = [(); 3].map(|()| vec![0; values.len()]);
        for (((value, day), second), subsecond) in values.iter().zip(&mut days).zip(&mut seconds).zip(&mut subseconds) {
            *day = i32::try_from(value / TICKS / SECONDS_PER_DAY).ok()?;
            (*second, *subsecond) =
                ((value / TICKS - i64::from(*day) * SECONDS_PER_DAY) as i32, (value % TICKS) as i32);
        }
        Some(Parts { days, seconds, subseconds })
    }
    match unit {
        TimeUnit::Second => by::<1>(values),
        TimeUnit::Millisecond => by::<1_000>(values),
        TimeUnit::Microsecond => by::<1_000_000>(values),
        TimeUnit::Nanosecond => by::<1_000_000_000>(values),
    }
}

/// A node of days, which carry the nulls, seconds and subseconds. It takes the place of a `vortex.ext` node.
pub fn node(parts: [(PType, Node); 3]) -> Node {
    let [days, seconds, subseconds] = parts.each_ref().map(|(ptype, _)| *ptype as i32);
    Node::new(ID).with_metadata(&Metadata { days, seconds, subseconds }).with_children(parts.map(|(_, node)| node))
}

/// Validates a node and returns its decoder.
pub fn open(node: NodeReader) -> Result<Array> {
    let ticks = match node.dtype.to_arrow() {
        DataType::Timestamp(TimeUnit::Second, _) => 1,
        DataType::Timestamp(TimeUnit::Millisecond, _) => 1_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1_000_000_000,
        _ => return Err(node.wrong_dtype()),
    };
    let metadata: Metadata = node.metadata()?;
    let part = |index, ptype, nullable, weight| -> Result<Part> {
        let ptype = node.integer_type(ptype)?;
        Ok(Part { values: node.child(index, &DType::new(Kind::Primitive(ptype), nullable), node.len)?, ptype, weight })
    };
    let days = part(0, metadata.days, node.dtype.nullable, SECONDS_PER_DAY * ticks)?;
    let mut sum = Sum { parts: vec![days], constant: 0 };
    for (index, ptype, weight) in [(1, metadata.seconds, ticks), (2, metadata.subseconds, 1)] {
        let part = part(index, ptype, false, weight)?;
        if node.node.children[index].id == constant::ID && node.len > 0 {
            let value = part.values.integers::<i64>(Rows::Range(0, 1))?[0];
            sum.constant = sum.constant.wrapping_add(value.wrapping_mul(weight));
        } else {
            sum.parts.push(part);
        }
    }
    node.finish(sum)
}

struct Part {
    values: Array,
    ptype: PType,
    /// Ticks per unit.
    weight: i64,
}

struct Sum {
    /// The days, then any other part that is not constant.
    parts: Vec<Part>,
    constant: i64,
}

#[inline(always)]
fn add<T: Integer>(values: &[T], weight: i64, sums: &mut [i64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = sum.wrapping_add((value.to_bits() as i64).wrapping_mul(weight));
    }
}

impl Decoder for Sum {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.parts[0].values.nulls(rows)
    }

    fn fill(&self, rows: Rows, out: &mut [u8]) -> Result<()> {
        let mut scratch = PoolVec::<u8>::new(rows.len().min(BLOCK_ROWS) * size_of::<i64>())?;
        for (rows, place) in rows.blocks() {
            let sums: &mut [i64] = &mut bytemuck::cast_slice_mut(out)[place];
            dispatch!(sums.fill(self.constant));
            for part in &self.parts {
                let values = &mut scratch[..rows.len() * part.ptype.width()];
                part.values.fill(rows, values)?;
                match_integer!(part.ptype, T => dispatch!(add::<T>(bytemuck::cast_slice(values), part.weight, sums)));
            }
        }
        Ok(())
    }

    /// Nothing keeps a file's seconds within a day, so the days decide only when they are all that varies.
    fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<bool> {
        let (Test::Keys(keys), [days]) = (test, &*self.parts) else { return Ok(false) };
        let (weight, constant) = (i128::from(days.weight), i128::from(self.constant));
        let (first, last) = integer_range(days.ptype);
        let (min, max) = (first * weight + constant, last * weight + constant);
        if min < i64::MIN.into() || max > i64::MAX.into() {
            return Ok(false);
        }
        let day = |ticks: i128| (ticks - constant).div_euclid(weight);
        let ranges = keys.inclusive(min, max).map(|(low, high)| (day(low + weight - 1), day(high)));
        days.values.retain(start, &Test::Keys(RangeSet::from_inclusive(ranges)), mask).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Array as _, TimestampMillisecondArray, TimestampNanosecondArray};
    use arrow_schema::Field;
    use vortical_array::Registry;
    use vortical_array::check::assert_decodes;
    use vortical_array::plain::{boolean, primitive};
    use vortical_dtype::{Edition, Scalar};

    use super::*;

    fn check(parts: [(PType, Node); 3], expected: &dyn arrow_array::Array) {
        let dtype = DType::from_arrow(&Field::new("", expected.data_type().clone(), true), Edition::default()).unwrap();
        assert_decodes(&Registry::new().with(ID, open).open(&node(parts), &dtype, expected.len()).unwrap(), expected);
    }

    #[test]
    fn times_on_both_sides_of_1970_round_trip() {
        let times = (-2500..2500).map(|step| (step % 11 != 0).then_some(step * 1_234_567_890_123_457));
        let times: TimestampNanosecondArray = times.chain([Some(i64::MIN), Some(i64::MAX)]).collect();
        let Parts { days, seconds, subseconds } = split(times.values(), TimeUnit::Nanosecond).unwrap();
        assert!([&days, &seconds, &subseconds].iter().all(|part| part[..2500].iter().all(|&value| value <= 0)));
        let validity = times.nulls().map(|nulls| boolean::node(nulls.inner(), None));
        let parts = [(days, validity), (seconds, None), (subseconds, None)];
        check(parts.map(|(values, validity)| (PType::I32, primitive::node(values, validity))), &times);
    }

    #[test]
    fn filters_by_days_allow_for_seconds_beyond_a_day() {
        let days: Vec<i16> = (-1500..1500).collect();
        let times = days.iter().map(|&day| i64::from(day) * 86_400_000 + 200_000_000 - 7);
        let times = TimestampMillisecondArray::from_iter_values(times);
        let constant = |value| (PType::I32, constant::node(&Scalar::Int(value), &PType::I32.into()));
        check([(PType::I16, primitive::node(days, None)), constant(200_000), constant(-7)], &times);
    }

    #[test]
    fn days_beyond_32_bits_are_not_split() {
        assert!(split(&[i64::MAX], TimeUnit::Second).is_none());
    }
}
