//! A dictionary's values, and what has been worked out about them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use vortical_array::{Array, Cached, RangeSet, Test, value_width};
use vortical_buffer::{Mask, PoolVec, charge};
use vortical_error::Result;

/// Looking one value up costs about as much as decoding this many in bulk.
const LOOKUP_COST: usize = 64;
/// Up to this many ranges of codes are compared faster than a table is consulted.
const FEW_RANGES: usize = 6;

/// The values of one dictionary.
pub struct Values {
    array: Array,
    lookups: AtomicUsize,
    bytes: Cached<PoolVec<u8>>,
    valid: Cached<Option<(BooleanBuffer, Test)>>,
    decoded: Recent<DataType, ArrayRef>,
    tested: Recent<Test, Arc<Test>>,
}

impl Values {
    /// Wraps an array; nothing is decoded yet.
    pub fn new(array: Array) -> Self {
        let (decoded, tested) = (Recent(Mutex::default()), Recent(Mutex::default()));
        Self { array, lookups: 0.into(), bytes: Cached::default(), valid: Cached::default(), decoded, tested }
    }

    /// The values.
    pub fn array(&self) -> &Array {
        &self.array
    }

    /// Counts more lookups, and says whether all so far cost as much as decoding every value.
    pub(crate) fn worth_decoding(&self, lookups: usize) -> bool {
        let enough = self.array.len() / LOOKUP_COST;
        self.lookups.load(Relaxed) >= enough || self.lookups.fetch_add(lookups, Relaxed) + lookups >= enough
    }

    /// All values, for a fixed-width dtype.
    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        let bytes = self.bytes.get_or_try(|| {
            let mut bytes = PoolVec::new(self.array.len() * value_width(self.array.dtype()).unwrap_or(0))?;
            self.array.fill(self.array.all(), &mut bytes).map(|()| bytes)
        });
        Ok(bytes?)
    }

    /// All values in Arrow.
    pub(crate) fn arrow(&self, target: &DataType) -> Result<ArrayRef> {
        self.decoded.get_or_try(target, || self.array.read(self.array.all(), target))
    }

    /// The codes of the values that are not null, as bits and as a test; `None` if that is all of them.
    pub(crate) fn valid_codes(&self) -> Result<&Option<(BooleanBuffer, Test)>> {
        self.valid.get_or_try(|| {
            Ok(self.array.nulls(self.array.all())?.map(|valid| (valid.inner().clone(), codes_test(valid.into_inner()))))
        })
    }

    /// The test on codes that means `test` on values.
    pub(crate) fn passing_codes(&self, test: &Test) -> Result<Arc<Test>> {
        self.tested.get_or_try(test, || {
            charge(self.array.len() / 8, 1)?;
            let mut passing = Mask::new(self.array.len(), true);
            self.array.retain(0, test, &mut passing)?;
            Ok(Arc::new(codes_test(passing.into())))
        })
    }
}

fn codes_test(passing: BooleanBuffer) -> Test {
    let ranges: Vec<_> =
        passing.set_slices().take(FEW_RANGES + 1).map(|(start, end)| (start as i128, end as i128 - 1)).collect();
    if ranges.len() <= FEW_RANGES { Test::Keys(RangeSet::from_inclusive(ranges)) } else { Test::Table(passing) }
}

/// The last few results of a function.
struct Recent<K, V>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq + Clone, V: Clone> Recent<K, V> {
    fn get_or_try(&self, key: &K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries().iter().find(|(known, _)| known == key) {
            return Ok(value.clone());
        }
        let value = compute()?;
        let mut entries = entries();
        entries.truncate(3);
        entries.insert(0, (key.clone(), value.clone()));
        Ok(value)
    }
}
