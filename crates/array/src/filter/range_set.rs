//! Sets of ordered values. Comparisons, `BETWEEN`, `IN`, prefixes and their combinations are all one of these.

use std::borrow::Borrow;
use std::ops::Range;

use arrow_buffer::i256;

/// An ordered type with a least value and no gaps.
pub trait Key: Ord + Clone {
    /// The least value.
    fn least() -> Self;

    /// The least value above this one.
    fn successor(&self) -> Self;
}

impl Key for i256 {
    fn least() -> Self {
        Self::MIN
    }

    /// Saturates, which no decimal of 76 digits notices.
    fn successor(&self) -> Self {
        self.checked_add(Self::ONE).unwrap_or(Self::MAX)
    }
}

impl Key for u64 {
    fn least() -> Self {
        0
    }

    fn successor(&self) -> Self {
        self.saturating_add(1)
    }
}

impl Key for Vec<u8> {
    fn least() -> Self {
        Self::new()
    }

    fn successor(&self) -> Self {
        [self, &[0][..]].concat()
    }
}

/// A union of half-open ranges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RangeSet<K> {
    /// Strictly ascending. Membership starts at the first, stops at the second, and so on.
    edges: Vec<K>,
}

impl<K: Key> RangeSet<K> {
    /// No value.
    pub fn empty() -> Self {
        Self { edges: Vec::new() }
    }

    /// Every value.
    pub fn all() -> Self {
        Self::at_least(K::least())
    }

    /// The values from `start` on.
    pub fn at_least(start: K) -> Self {
        Self { edges: vec![start] }
    }

    /// The values below `end`.
    pub fn below(end: K) -> Self {
        Self::at_least(end).complement()
    }

    /// The union of ranges in any order, each from its start up to, not including, its end, if it has one.
    pub fn from_ranges(ranges: impl IntoIterator<Item = (K, Option<K>)>) -> Self {
        let mut ranges: Vec<_> =
            ranges.into_iter().filter(|(start, end)| end.as_ref().is_none_or(|end| start < end)).collect();
        ranges.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut edges = Vec::<K>::with_capacity(2 * ranges.len());
        for (start, end) in ranges {
            let joined = edges.pop_if(|last_end| start <= *last_end);
            if joined.is_none() {
                edges.push(start);
            }
            let Some(end) = end else { break };
            edges.extend(joined.max(Some(end)));
        }
        Self { edges }
    }

    /// Just these values.
    pub fn from_points(points: impl IntoIterator<Item = K>) -> Self {
        Self::from_ranges(points.into_iter().map(|point| (point.clone(), Some(point.successor()))))
    }

    /// The ranges in ascending order, as [`from_ranges`](Self::from_ranges) takes them.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = (&K, Option<&K>)> {
        self.edges.chunks(2).map(|pair| (&pair[0], pair.get(1)))
    }

    /// The members, if no two are adjacent.
    pub fn points(&self) -> Option<Vec<&K>> {
        self.ranges().map(|(start, end)| (*end? == start.successor()).then_some(start)).collect()
    }

    /// Whether no value is in the set.
    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    /// The values that are not in the set.
    pub fn complement(mut self) -> Self {
        if self.edges.first() == Some(&K::least()) {
            self.edges.remove(0);
        } else {
            self.edges.insert(0, K::least());
        }
        self
    }

    /// The values in either set.
    pub fn union(self, other: Self) -> Self {
        Self::from_ranges(self.ranges().chain(other.ranges()).map(|(start, end)| (start.clone(), end.cloned())))
    }

    /// The values in both sets.
    pub fn intersection(self, other: Self) -> Self {
        self.complement().union(other.complement()).complement()
    }

    /// Whether a value is in the set.
    #[inline]
    pub fn contains<Q: Ord + ?Sized>(&self, value: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.edges.partition_point(|edge| edge.borrow() <= value) % 2 == 1
    }

    /// `Some(true)` if every value from `min` to `max` is in the set, `Some(false)` if none is.
    pub fn covers<Q: Ord + ?Sized>(&self, min: &Q, max: &Q) -> Option<bool>
    where
        K: Borrow<Q>,
    {
        let passed = self.edges.partition_point(|edge| edge.borrow() <= min);
        self.edges.get(passed).is_none_or(|next| max < next.borrow()).then_some(passed % 2 == 1)
    }
}

impl RangeSet<u64> {
    /// The least member that is at least `value`.
    pub fn first_from(&self, value: u64) -> Option<u64> {
        let passed = self.edges.partition_point(|&edge| edge <= value);
        if passed % 2 == 1 { Some(value) } else { self.edges.get(passed).copied() }
    }

    /// The parts of a range that are not in the set, in ascending order.
    pub fn gaps(&self, within: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.edges.partition_point(|&edge| edge <= within.start).next_multiple_of(2);
        (first..=self.edges.len()).step_by(2).map_while(move |next| {
            let start = next.checked_sub(1).map_or(0, |last| self.edges[last]).max(within.start);
            (start < within.end).then(|| start..self.edges.get(next).map_or(within.end, |&edge| edge.min(within.end)))
        })
    }
}

impl RangeSet<i256> {
    /// The union of ranges that include both their ends.
    pub fn from_inclusive(ranges: impl IntoIterator<Item = (i128, i128)>) -> Self {
        Self::from_ranges(
            ranges.into_iter().map(|(low, high)| (i256::from_i128(low), Some(i256::from_i128(high).successor()))),
        )
    }

    /// The members from `min` to `max`, as ascending ranges that include both their ends.
    pub fn inclusive(&self, min: i128, max: i128) -> impl Iterator<Item = (i128, i128)> {
        let (min, max) = (i256::from_i128(min), i256::from_i128(max));
        self.ranges().filter_map(move |(start, end)| {
            let (low, high) = (min.max(*start), end.map_or(max, |end| max.min(end.wrapping_sub(i256::ONE))));
            (low <= high).then(|| (low.as_i128(), high.as_i128()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_algebra_agrees_with_membership() {
        let set = |bits: u32| RangeSet::from_points((0..6).filter(|key| bits >> key & 1 == 1).map(i256::from));
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(set(a).union(set(b)), set(a | b));
            assert_eq!(set(a).intersection(set(b).complement()), set(a & !b));
            assert!((0..6).all(|key| set(a).contains(&i256::from(key)) == (a >> key & 1 == 1)));
            assert_eq!(
                set(a).covers(&i256::from(1), &i256::from(3)),
                [0, 14].contains(&(a & 14)).then_some(a & 14 != 0)
            );
        }
    }
}
