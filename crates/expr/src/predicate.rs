//! A filter bound to a schema.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use vortical_array::{Key, RangeSet, Test};
use vortical_error::{Result, invalid};

use crate::ColumnPath;

/// The rows in which a filter is true. It has neither `NOT` nor a third truth value.
#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    /// Every row, or none. Never part of a larger predicate.
    Const(bool),
    /// The rows that all terms select.
    And(Vec<Predicate>),
    /// The rows that any term selects.
    Or(Vec<Predicate>),
    /// One condition on columns.
    Leaf(Leaf),
}

/// A condition on the columns of a row. A field counts as null wherever a struct around it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Leaf {
    /// `IS NULL`
    Null {
        /// The column tested.
        column: ColumnPath,
        /// Makes it `IS NOT NULL`.
        negated: bool,
    },
    /// The value is not null and passes a test, which encodings can apply without decoding.
    Test {
        /// The column tested.
        column: ColumnPath,
        /// What its value must pass.
        test: Test,
    },
    /// A function of decoded values, such as a comparison of two columns.
    Computed {
        /// The function's arguments.
        columns: Vec<ColumnPath>,
        /// The function.
        test: RowTest,
    },
}

type RowFunction = dyn Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync;

/// A function that says which rows of some columns pass.
#[derive(Clone)]
pub struct RowTest(Arc<RowFunction>);

impl RowTest {
    pub(crate) fn new(function: impl Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }

    pub(crate) fn negated(self) -> Self {
        Self::new(move |arrays| Ok(!&self.0(arrays)?))
    }
}

impl fmt::Debug for RowTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RowTest")
    }
}

impl PartialEq for RowTest {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Leaf {
    /// The columns that it reads.
    pub fn columns(&self) -> &[ColumnPath] {
        match self {
            Self::Null { column, .. } | Self::Test { column, .. } => std::slice::from_ref(column),
            Self::Computed { columns, .. } => columns,
        }
    }

    /// The rows selected, given one array for each of its [`columns`](Self::columns).
    pub fn evaluate(&self, arrays: &[ArrayRef]) -> Result<BooleanBuffer> {
        let Some(first) = arrays.first().filter(|_| arrays.len() == self.columns().len()) else {
            return Err(invalid!("a condition on {} columns was given {}", self.columns().len(), arrays.len()));
        };
        let selected = match self {
            Self::Null { negated, .. } => {
                let valid = first.logical_nulls().unwrap_or_else(|| NullBuffer::new_valid(first.len())).into_inner();
                if *negated { valid } else { !&valid }
            }
            Self::Test { test, .. } => test.evaluate(first)?,
            Self::Computed { test, .. } => test.0(arrays)?,
        };
        if selected.len() != first.len() {
            return Err(invalid!("a computed filter gave {} answers for {} rows", selected.len(), first.len()));
        }
        Ok(selected)
    }
}

impl Predicate {
    /// The rows of a decoded batch that it selects.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let every = |value| if value { BooleanBuffer::new_set } else { BooleanBuffer::new_unset }(batch.num_rows());
        match self {
            Self::Const(value) => Ok(every(*value)),
            Self::And(terms) => terms.iter().try_fold(every(true), |rows, term| Ok(&rows & &term.evaluate(batch)?)),
            Self::Or(terms) => terms.iter().try_fold(every(false), |rows, term| Ok(&rows | &term.evaluate(batch)?)),
            Self::Leaf(leaf) => {
                let columns = leaf.columns().iter().map(|column| column.select(batch));
                let (arrays, parents): (Vec<_>, Vec<_>) = columns.collect::<Result<_>>()?;
                let is_null = matches!(leaf, Leaf::Null { negated: false, .. });
                Ok(parents
                    .iter()
                    .flatten()
                    .map(NullBuffer::inner)
                    .fold(leaf.evaluate(&arrays)?, |rows, valid| if is_null { &rows | &!valid } else { &rows & valid }))
            }
        }
    }

    /// The conjunction of terms if `all`, else their disjunction: flattened, without constants, and with the sets
    /// of each column merged into one.
    pub fn join(all: bool, terms: Vec<Self>) -> Self {
        let terms = terms.into_iter().flat_map(|term| match term {
            Self::And(inner) if all => inner,
            Self::Or(inner) if !all => inner,
            term => vec![term],
        });
        let (mut kept, mut sets) = (Vec::new(), BTreeMap::<_, (usize, Vec<_>)>::new());
        for term in terms {
            match term {
                Self::Const(value) if value == all => {}
                Self::Const(_) => return term,
                Self::Leaf(Leaf::Test { column, test: test @ (Test::Keys(_) | Test::Bytes(_)) }) => {
                    match sets.entry(column) {
                        Entry::Occupied(entry) => entry.into_mut().1.push(test),
                        Entry::Vacant(entry) => {
                            entry.insert((kept.len(), vec![test]));
                            kept.push(Self::Const(all));
                        }
                    }
                }
                term => kept.push(term),
            }
        }
        for (column, (position, tests)) in sets {
            match merge(all, tests) {
                test if !test.is_empty() => kept[position] = Self::Leaf(Leaf::Test { column, test }),
                _ if all => return Self::Const(false),
                _ => {}
            }
        }
        kept.retain(|term| !matches!(term, Self::Const(_)));
        match kept.len() {
            0 | 1 => kept.pop().unwrap_or(Self::Const(all)),
            _ if all => Self::And(kept),
            _ => Self::Or(kept),
        }
    }
}

/// The sets of one column are all of keys or all of bytes.
fn merge(all: bool, tests: Vec<Test>) -> Test {
    let (mut keys, mut bytes) = (Vec::new(), Vec::new());
    for test in tests {
        match test {
            Test::Keys(set) => keys.push(set),
            Test::Bytes(set) => bytes.push(set),
            Test::Like(_) | Test::Table(_) => {}
        }
    }
    if bytes.is_empty() { Test::Keys(merge_sets(all, keys)) } else { Test::Bytes(merge_sets(all, bytes)) }
}

/// One sort for all sets, where merging them in pairs would take quadratic time.
fn merge_sets<K: Key>(all: bool, mut sets: Vec<RangeSet<K>>) -> RangeSet<K> {
    if sets.len() == 1 {
        return sets.remove(0);
    }
    let flip = |set: RangeSet<K>| if all { set.complement() } else { set };
    let sets: Vec<_> = sets.into_iter().map(flip).collect();
    flip(RangeSet::from_ranges(
        sets.iter().flat_map(RangeSet::ranges).map(|(start, end)| (start.clone(), end.cloned())),
    ))
}
