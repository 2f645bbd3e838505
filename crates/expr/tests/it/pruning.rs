//! Verdicts against the rows themselves.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int64Array, RecordBatch, StringArray, UInt64Array};
use rand::prelude::*;
use vortical_array::Bounds;
use vortical_expr::{Expr, Predicate, Verdict};

/// `ascending` holds the values in order, then `nans` NaNs, then a null.
fn check(ascending: ArrayRef, nans: usize, filters: &[&str]) {
    let mut random = StdRng::seed_from_u64(1);
    let take = |rows: Vec<Option<u64>>| arrow_select::take::take(&ascending, &UInt64Array::from(rows), None).unwrap();
    let null = ascending.len() as u64 - 1;
    let first_nan = null - nans as u64;
    for sql in filters {
        let mut decided = 0;
        for _ in 0..300 {
            let rows: Vec<u64> = (0..2).map(|_| random.random_range(0..=null)).collect();
            let count =
                |wanted: std::ops::Range<u64>| vec![rows.iter().filter(|row| wanted.contains(row)).count() as u64];
            let ordered = || rows.iter().copied().filter(|row| *row < first_nan);
            let bounds = Bounds {
                min: random.random_bool(0.9).then(|| take(vec![ordered().min()])),
                max: random.random_bool(0.9).then(|| take(vec![ordered().max()])),
                null_count: random.random_bool(0.8).then(|| count(null..null + 1).into()),
                nan_count: random.random_bool(0.6).then(|| count(first_nan..null).into()),
            };
            let zone = take(rows.iter().copied().map(Some).collect());
            let zone = RecordBatch::try_from_iter_with_nullable([("x", zone, true)]).unwrap();
            let predicate = Expr::parse(sql).unwrap().bind(&zone.schema()).unwrap();
            let Predicate::Leaf(leaf) = &predicate else { panic!("{sql} is not one leaf") };
            let expected = match leaf.verdicts(&bounds, |_| 2, 1)[0] {
                Verdict::NoRows => 0,
                Verdict::SomeRows => continue,
                Verdict::AllRows => 2,
            };
            assert_eq!(predicate.evaluate(&zone).unwrap().count_set_bits(), expected, "{sql} {zone:?} {bounds:?}");
            decided += 1;
        }
        assert!(decided > 15, "{sql} was decided {decided} times");
    }
}

#[test]
fn verdicts_on_integers_hold() {
    let values = Int64Array::from(vec![Some(i64::MIN), Some(-1), Some(0), Some(7), Some(i64::MAX), None]);
    check(Arc::new(values), 0, &["x = 0", "x <> 7", "x < -0.5", "x IN (-1, 7)", "x IS NULL", "x IS NOT NULL"]);
}

#[test]
fn verdicts_on_floats_hold_with_nans_and_zeros() {
    let values = [f32::NEG_INFINITY, -0.0, 0.0, 0.1, f32::INFINITY, f32::NAN, -f32::NAN].map(Some);
    let values = Float32Array::from_iter(values.into_iter().chain([None]));
    check(Arc::new(values), 2, &["x = 0", "x <> 0", "x < 0", "x > 0.1", "x = 'nan'", "x <= 'inf'"]);
}

#[test]
fn verdicts_on_text_hold() {
    let values = StringArray::from(vec![Some(""), Some("a"), Some("ab"), Some("ac"), Some("b"), Some("🦀"), None]);
    check(Arc::new(values), 0, &["x = 'ab'", "x > 'a'", "x LIKE 'a%'", "x LIKE 'a%c'", "x NOT LIKE 'a_'"]);
}
