//! Remembering a join filter's answer for each integer key. Asking DataFusion costs a hash and a probe, or several in
//! a partitioned join, while the keys of a large table repeat and lie close together.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, downcast_integer};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::datatypes::{ArrowNativeType, DataType};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::scalar::ScalarValue;

/// Each key takes a byte.
const MOST_KEYS: u64 = 8 << 20;

const UNKNOWN: u8 = 0;
/// The two flags of any other answer.
const KNOWN: u8 = 2;
const PASSES: u8 = 1;

pub(crate) struct Memo {
    first: i64,
    /// One for each key from `first` on, then one that all other keys share and that always passes.
    answers: Vec<u8>,
}

impl Memo {
    /// A memo for the keys between the least and greatest constants of their type in a filter, which in that of a
    /// join are its bounds. `None` if these are too far apart for a scan of `rows` rows.
    pub fn new(filter: &Arc<dyn PhysicalExpr>, key_type: &DataType, rows: u64) -> Option<Self> {
        let mut constants = Vec::new();
        let collect = |expr: &Arc<dyn PhysicalExpr>| {
            let value =
                expr.downcast_ref::<Literal>().map(Literal::value).filter(|value| value.data_type() == *key_type);
            constants.extend(
                value.and_then(|value| i64::try_from(ScalarValue::cast_to(value, &DataType::Int64).ok()?).ok()),
            );
            Ok(TreeNodeRecursion::Continue)
        };
        filter.apply(collect).ok().filter(|_| key_type.is_integer())?;
        let (first, last) = (*constants.iter().min()?, *constants.iter().max()?);
        let span = last.abs_diff(first);
        (span < MOST_KEYS.min(rows.saturating_mul(4))).then(|| {
            let mut answers = vec![UNKNOWN; span as usize + 2];
            answers[span as usize + 1] = KNOWN | PASSES;
            Self { first, answers }
        })
    }

    /// The keys that `ask` lets through, and also those that are null or out of range. It is asked about each once.
    pub fn passing(
        &mut self,
        keys: &ArrayRef,
        ask: impl FnOnce(ArrayRef) -> Result<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        macro_rules! typed {
            ($T:ty) => {
                self.typed::<$T>(keys.as_primitive(), ask)?
            };
        }
        let passing = downcast_integer! { keys.data_type() => (typed), _ => return ask(keys.clone()) };
        Ok(keys.nulls().map(|valid| &passing | &!valid.inner()).unwrap_or(passing))
    }

    fn typed<T: ArrowPrimitiveType>(
        &mut self,
        keys: &PrimitiveArray<T>,
        ask: impl FnOnce(ArrayRef) -> Result<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        let (first, answers, keys) = (self.first, &mut self.answers[..], &keys.values()[..]);
        let others = answers.len() as u64 - 1;
        let place =
            |key: T::Native| key.to_i64().map_or(others, |key| (key.wrapping_sub(first) as u64).min(others)) as usize;
        if let Some(passing) = recall(keys, |key| answers[place(key)]) {
            return Ok(passing);
        }
        // No branch here, since which keys are new is unpredictable.
        let (mut new, mut count) = (vec![T::Native::default(); keys.len()], 0);
        for &key in keys {
            let answer = &mut answers[place(key)];
            new[count] = key;
            count += usize::from(*answer == UNKNOWN);
            *answer |= KNOWN;
        }
        let new = PrimitiveArray::<T>::new(new.into(), None).slice(0, count);
        ask(Arc::new(new.clone()))?.set_indices().for_each(|index| answers[place(new.value(index))] |= PASSES);
        recall(keys, |key| answers[place(key)]).ok_or_else(|| internal_datafusion_err!("a join key has no answer"))
    }
}

/// A bit for each key, or `None` if the answer for one is unknown.
fn recall<K: Copy>(keys: &[K], answer: impl Fn(K) -> u8) -> Option<BooleanBuffer> {
    let mut bits = Vec::with_capacity(keys.len() / 8 + 1);
    let pack = |keys: &[K]| {
        let answers = keys.iter().map(|&key| answer(key)).enumerate();
        let (byte, all) =
            answers.fold((0, KNOWN), |(byte, all), (bit, answer)| (byte | (answer & PASSES) << bit, all & answer));
        (all == KNOWN).then_some(byte)
    };
    let (groups, rest) = keys.as_chunks::<8>();
    for group in groups {
        bits.push(pack(group)?);
    }
    bits.push(pack(rest)?);
    Some(BooleanBuffer::new(bits.into(), 0, keys.len()))
}
