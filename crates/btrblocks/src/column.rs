//! One column, a group of chunks at a time.

use arrow_array::ArrayRef;
use rayon::prelude::*;
use vortical_array::{ColumnCompressor, Compressed, Dictionary, Node};
use vortical_dtype::DType;
use vortical_error::Result;

use crate::cascade::{self, Plan};
use crate::context::{Context, Scheme};
use crate::dictionary::SharedDictionary;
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
    fn code(&mut self, chunks: &[ArrayRef], alone: &mut Option<Node>) -> Result<Vec<Node>> {
        let Self { dtype, cx, plan, dictionary: Some(dictionary) } = self else { return Ok(Vec::new()) };
        let mut price_alone = || -> Result<usize> {
            let node = match alone.take() {
                Some(node) => node,
                None => cascade::compress(&chunks[0], dtype, plan, *cx)?,
            };
            // A dictionary of its own pays the same toll, and is decoded again for every chunk.
            let is_coded = |node: &Node| node.id == Scheme::Dict.id();
            let (price, toll) = (price::of(&node), price::lookup_toll(chunks[0].len()));
            let coded = is_coded(&node) || (node.children.len() == 1 && is_coded(&node.children[0]));
            *alone = Some(node);
            Ok(if coded { price + price / 64 } else { price.saturating_sub(toll) })
        };
        let (known, known_price) = (dictionary.len(), dictionary.price());
        if known == 0 && (chunks.len() < 2 || !dictionary.is_promising(&chunks[0], chunks.len(), price_alone()?)?) {
            return Ok(Vec::new());
        }
        let codes = dictionary.extend(chunks);
        let Some((first, others)) = codes.split_first() else { return Ok(Vec::new()) };
        let mut codes_plan = NumberPlan::default();
        let first = SharedDictionary::compress_codes(first, &mut codes_plan, *cx);
        let (price, added) = (price::of(&first), dictionary.price().saturating_sub(known_price) / codes.len());
        if (known == 0 || added > price / 32) && price + added > price_alone()? {
            dictionary.truncate(known);
            return Ok(Vec::new());
        }
        let others =
            others.par_iter().map(|codes| SharedDictionary::compress_codes(codes, &mut codes_plan.clone(), *cx));
        Ok(rayon::iter::once(first).chain(others).collect())
    }
}

impl ColumnCompressor for Column {
    fn compress(&mut self, chunks: &[ArrayRef]) -> Result<Vec<Compressed>> {
        if chunks.is_empty() {
            return Ok(Vec::new());
        }
        self.plan.reopen();
        let mut alone = None;
        let coded = self.code(chunks, &mut alone)?;
        let rest = chunks[coded.len()..].split_first();
        let alone = alone.filter(|_| coded.is_empty());
        let mut all: Vec<_> = coded.into_iter().map(|node| Compressed { coded: true, ..node.into() }).collect();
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
