//! One column, a group of chunks at a time.

use arrow_array::ArrayRef;
use rayon::prelude::*;
use vortical_array::{ColumnCompressor, Compressed, Dictionary, Node, plain};
use vortical_dtype::DType;
use vortical_error::Result;

use crate::cascade::{self, Plan};
use crate::context::{Context, Scheme};
use crate::dictionary::{self, SharedDictionary};
use crate::number::NumberPlan;
use crate::price;

/// The first chunk of a group tries every scheme. The others follow its plan in parallel, each by itself, so the
/// bytes do not depend on the number of threads.
pub(crate) struct Column {
    dtype: DType,
    cx: Context,
    plan: Plan,
    /// Empty while no chunks are coded; absent if none may be.
    dictionary: Option<SharedDictionary>,
}

impl Column {
    pub fn new(dtype: &DType, shared_dictionary: bool, cx: Context) -> Self {
        let dictionary = (shared_dictionary && cx.allows(Scheme::Dict)).then(|| SharedDictionary::new(dtype)).flatten();
        Self { dtype: dtype.clone(), cx, plan: Plan::default(), dictionary }
    }

    /// The codes of the leading chunks that are better off in the shared dictionary. If judging that takes the first
    /// chunk compressed by itself, it is left in `alone`.
    fn code(&mut self, chunks: &[ArrayRef], alone: &mut Option<Node>) -> Result<Vec<Compressed>> {
        let Self { dtype, cx, plan, dictionary: Some(dictionary) } = self else { return Ok(Vec::new()) };
        let (known, rows) = (dictionary.len(), chunks[0].len());
        let mut compress_alone = || cascade::compress(&chunks[0], dtype, plan, *cx);
        if known == 0 {
            let price = price::of(alone.insert(compress_alone()?));
            // The estimate is for packed codes.
            let price = if cx.allows(Scheme::Pco) { price + price / 4 } else { price };
            if !dictionary.is_promising(&chunks[0], chunks.len(), price)? {
                return Ok(Vec::new());
            }
        }
        let codes = dictionary.extend(chunks, *cx);
        let Some((first_codes, others)) = codes.split_first() else { return Ok(Vec::new()) };
        let mut codes_plan = NumberPlan::default();
        let first = SharedDictionary::compress_codes(first_codes, &mut codes_plan, *cx);
        let added = (dictionary.len() - known).div_ceil(codes.len());
        if known == 0 || added > rows / 512 {
            let alone = match alone {
                Some(node) => node,
                None => alone.insert(compress_alone()?),
            };
            let used = dictionary::count(first_codes.iter().copied(), dictionary.len());
            if !is_cheaper(&first.node, added, used.iter().filter(|&&count| count > 0).count(), rows, alone) {
                dictionary.truncate(known);
                return Ok(Vec::new());
            }
        }
        let compress = |codes: &Vec<u32>| SharedDictionary::compress_codes(codes, &mut codes_plan.clone(), *cx);
        Ok(rayon::iter::once(first).chain(others.par_iter().map(compress)).collect())
    }
}

/// Whether `codes` and `added` further values cost less than `alone`, which has `rows` rows and `distinct` values.
fn is_cheaper(codes: &Node, added: usize, distinct: usize, rows: usize, mut alone: &Node) -> bool {
    if alone.id == plain::extension::ID {
        alone = &alone.children[0];
    }
    let price = price::of(alone);
    let (bar, values) = match alone.id == vortical_dict::ID {
        // That pays the same toll, and its values are decoded again for every chunk.
        true => (price + price / 64, price::of(&alone.children[1])),
        false => (price.saturating_sub(price::lookup_toll(rows)), price),
    };
    price::of(codes) + values * added / distinct.max(1) <= bar
}

impl ColumnCompressor for Column {
    fn compress(&mut self, chunks: &[ArrayRef]) -> Result<Vec<Compressed>> {
        if chunks.is_empty() {
            return Ok(Vec::new());
        }
        self.plan.reopen();
        let mut alone = None;
        let mut all = self.code(chunks, &mut alone)?;
        let rest = chunks[all.len()..].split_first();
        let alone = alone.filter(|_| all.is_empty());
        if let Some((first, others)) = rest {
            let first = alone.map_or_else(|| cascade::compress(first, &self.dtype, &mut self.plan, self.cx), Ok)?;
            all.push(Compressed { closed: self.finish()?, ..first.into() });
            let compress = |chunk| Ok(cascade::compress(chunk, &self.dtype, &mut self.plan.clone(), self.cx)?.into());
            all.extend(others.par_iter().map(|chunk: &ArrayRef| compress(chunk)).collect::<Result<Vec<Compressed>>>()?);
        }
        Ok(all)
    }

    fn finish(&mut self) -> Result<Option<Dictionary>> {
        let Some(dictionary) = self.dictionary.take_if(|dictionary| dictionary.len() > 0) else { return Ok(None) };
        self.dictionary = SharedDictionary::new(&self.dtype);
        dictionary.finish(self.cx)
    }
}
