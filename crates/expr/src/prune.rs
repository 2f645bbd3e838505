//! What statistics say about a condition.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::i256;
use arrow_schema::DataType;
use vortical_array::{Bounds, Key, RangeSet, Test};

use crate::Leaf;
use crate::domain::{Domain, infinity_key, keys};

/// Which rows of a zone a condition selects. The order makes `min` the verdict of `AND`, and `max` that of `OR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Certainly none.
    NoRows,
    /// The statistics cannot tell.
    SomeRows,
    /// Certainly all.
    AllRows,
}

impl Leaf {
    /// A verdict for each of `zones` zones, from the bounds of its column and the number of rows in each zone.
    pub fn verdicts(&self, bounds: &Bounds, zone_rows: impl Fn(usize) -> u64, zones: usize) -> Vec<Verdict> {
        let passing = match self {
            Self::Test { test, .. } => values_passing(test, bounds, zones).unwrap_or_default(),
            Self::Null { .. } => Vec::new(),
            Self::Computed { .. } => return vec![Verdict::SomeRows; zones],
        };
        let verdict = |zone| {
            let nulls = count(&bounds.null_count, zone);
            let (no_nulls, only_nulls) = (nulls == Some(0), nulls == Some(zone_rows(zone)));
            let passing = passing.get(zone).copied().flatten();
            let (none, all) = match self {
                Self::Null { negated: false, .. } => (no_nulls, only_nulls),
                Self::Null { negated: true, .. } => (only_nulls, no_nulls),
                _ => (only_nulls || passing == Some(false), no_nulls && passing == Some(true)),
            };
            match (none, all) {
                (true, _) => Verdict::NoRows,
                (_, true) => Verdict::AllRows,
                _ => Verdict::SomeRows,
            }
        };
        (0..zones).map(verdict).collect()
    }
}

fn count(counts: &Option<UInt64Array>, zone: usize) -> Option<u64> {
    counts.as_ref().filter(|counts| zone < counts.len() && counts.is_valid(zone)).map(|counts| counts.value(zone))
}

/// For each zone, `Some(true)` if all values that are not null pass, and `Some(false)` if none does.
fn values_passing(test: &Test, bounds: &Bounds, zones: usize) -> Option<Vec<Option<bool>>> {
    let (min, max) = (bounds.min.as_ref()?, bounds.max.as_ref()?);
    let known =
        (0..zones.min(min.len()).min(max.len())).map(|zone| (min.is_valid(zone) && max.is_valid(zone)).then_some(zone));
    let bytes = |set: &RangeSet<Vec<u8>>, holds: &dyn Fn(bool) -> Option<bool>| {
        let views = |bound: &ArrayRef| arrow_cast::cast(bound, &DataType::BinaryView).ok();
        let (min, max) = (views(min)?, views(max)?);
        let (min, max) = (min.as_binary_view(), max.as_binary_view());
        let covered =
            |zone| set.covers(min.value(zone), max.value(zone)).filter(|_| min.value(zone) <= max.value(zone));
        Some(known.clone().map(|zone| holds(covered(zone?)?)).collect())
    };
    match test {
        Test::Bytes(set) => bytes(set, &Some),
        // Outside its prefix nothing matches a pattern; inside it, anything may.
        Test::Like(like) => bytes(&like.prefixed(), &|inside| (!inside).then_some(like.is_negated())),
        Test::Keys(set) => {
            let (low, high) = (keys(min)?, keys(max)?);
            let (numbers, nans_passing) = match Domain::of(min.data_type())? {
                Domain::Float { width } => {
                    let numbers = -infinity_key(width) - i256::ONE..=infinity_key(width);
                    let below = set.covers(&i64::MIN.into(), &(*numbers.start() - i256::ONE));
                    let above = set.covers(&numbers.end().successor(), &i256::from(i64::MAX));
                    (numbers, Some(below.filter(|_| below == above)))
                }
                _ => (i256::MIN..=i256::MAX, None),
            };
            let passing = |zone: usize| {
                let (low, high) = (&low[zone], &high[zone]);
                let passing =
                    set.covers(low, high).filter(|_| low <= high && numbers.contains(low) && numbers.contains(high));
                // Bounds leave NaNs out, so these must be absent or fare the same.
                passing.filter(|_| {
                    nans_passing.is_none_or(|nans| nans == passing || count(&bounds.nan_count, zone) == Some(0))
                })
            };
            Some(known.map(|zone| passing(zone?)).collect())
        }
        Test::Table(_) => None,
    }
}
