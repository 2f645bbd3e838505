//! Text and binary values that do not repeat as a whole: plain, FSST, OnPair or zstd.
//!
//! Training a table costs about as much as encoding a chunk, so a [`TextPlan`] keeps it for as long as it works.

use std::sync::Arc;

use arrow_array::Array;
use vortical_array::Node;
use vortical_array::plain::varbin;
use vortical_array::tokens::{Strings, StringsBuf};
use vortical_buffer::Bytes;
use vortical_error::Result;
use vortical_fsst::{Form, Table};
use vortical_onpair::{Children, Dictionary, Effort};

use crate::context::{Context, Scheme};
use crate::{boolean, integer, price};

/// Less text than this cannot pay for a table and the nodes around it.
const MIN_FSST_TEXT: usize = 512;
const MIN_ZSTD_TEXT: usize = 128;
/// Below this, the few tokens that pay for themselves fit FSST's table.
const MIN_ONPAIR_TEXT: usize = 24 << 10;
/// The sample on which tables are compared.
const TRIAL_BYTES: usize = 16 << 10;
/// How much worse than on its own text a table may do before a new one is trained.
const MAX_DRIFT: f64 = 1.08;
const ZSTD_LEVEL: i32 = 3;
const ZSTD_FRAME_BYTES: usize = 512 << 10;

/// What worked for the last chunk of a column.
#[derive(Clone, Default)]
pub(crate) struct TextPlan {
    tokens: Option<Trained>,
    contest: Option<Contest>,
}

/// How zstd last compared with the other schemes, and the bytes that the loser took for each byte of text.
#[derive(Clone, Copy)]
enum Contest {
    ZstdWon(f64),
    ZstdLost(f64),
}

#[derive(Clone)]
struct Trained {
    tokens: Tokens,
    /// The size of the text that it was trained for, and the bytes of codes for each byte of that.
    text_size: usize,
    ratio: f64,
    /// The groups of chunks that have begun since.
    age: usize,
    effort: Effort,
}

#[derive(Clone)]
enum Tokens {
    Fsst(Arc<Table>),
    OnPair(Arc<Dictionary>),
}

/// Compresses an array of any of Arrow's six text and binary types.
pub(crate) fn compress(array: &dyn Array, plan: &mut TextPlan, cx: Context) -> Result<Node> {
    let text = StringsBuf::from_array(array)?;
    let (strings, nulls) = (text.as_strings(), array.nulls().filter(|nulls| nulls.null_count() > 0));
    let (size, validity) = (strings.text().len(), boolean::validity(nulls, cx));
    // The first readers of zstd lose the null rows of text.
    if !cx.allows(Scheme::Zstd) || size < MIN_ZSTD_TEXT || nulls.is_some() && cx.edition.first_reader() < 54 {
        return Ok(without_zstd(&text, validity, plan, cx));
    }
    let ratio = |node: &Node| price::of(node) as f64 / size as f64;
    // The last winner is tried first, and stands if it still beats what the loser made of the earlier text.
    let mut other = None;
    if let Some(Contest::ZstdLost(bar)) = plan.contest {
        let node = without_zstd(&text, validity.clone(), plan, cx);
        if ratio(&node) < bar {
            return Ok(node);
        }
        other = Some(node);
    }
    let valid = strings.iter().enumerate().filter(|(row, _)| nulls.is_none_or(|nulls| nulls.is_valid(*row)));
    // Long values are read a few at a time anyway, and have more to gain from a wider and deeper search.
    let (level, frame) = if size / strings.len() > 512 {
        (ZSTD_LEVEL + 2, 8 * ZSTD_FRAME_BYTES)
    } else {
        (ZSTD_LEVEL, ZSTD_FRAME_BYTES)
    };
    let encoder = vortical_zstd::Encoder::new(level, frame)?;
    let zstd = encoder.strings(valid.map(|(_, value)| value), validity.clone())?;
    let zstd_ratio = ratio(&zstd) + price::entropy_toll(price::of(&zstd)) as f64 / size as f64;
    if matches!(plan.contest, Some(Contest::ZstdWon(bar)) if zstd_ratio < bar) {
        return Ok(zstd);
    }
    let other = other.unwrap_or_else(|| without_zstd(&text, validity, plan, cx));
    let (contest, winner) = match zstd_ratio < ratio(&other) {
        true => (Contest::ZstdWon(ratio(&other)), zstd),
        false => (Contest::ZstdLost(zstd_ratio), other),
    };
    plan.contest = Some(contest);
    Ok(winner)
}

fn without_zstd(text: &StringsBuf, validity: Option<Node>, plan: &mut TextPlan, cx: Context) -> Node {
    let strings = text.as_strings();
    if let Some(tokens) = plan.tokens_for(strings, cx) {
        return tokens.encode(strings, validity, cx);
    }
    varbin::node(Bytes::new(text.bytes().clone(), 1), integer::offsets(text.offsets(), cx.child()), validity)
}

impl TextPlan {
    pub fn begin_group(&mut self) {
        self.tokens.iter_mut().for_each(|trained| trained.age += 1);
        self.contest = self.contest.filter(|contest| matches!(contest, Contest::ZstdWon(_)));
    }

    /// The table to encode `strings` with, unless none pays.
    fn tokens_for(&mut self, strings: Strings, cx: Context) -> Option<&Tokens> {
        let text_size = strings.text().len();
        if text_size < MIN_FSST_TEXT || !cx.allows(Scheme::Fsst) && !cx.allows(Scheme::OnPair) {
            return None;
        }
        let trial = strings.sample(TRIAL_BYTES, u32::MAX);
        let trial = trial.as_strings();
        let ratio = |tokens: &Tokens| tokens.codes_size(trial) as f64 / trial.text().len() as f64;
        let still_works = |old: &Trained| {
            // The best size for a table depends on the size of the text.
            (old.text_size / 4..old.text_size * 4).contains(&text_size)
                && cx.allows(old.tokens.scheme())
                && ratio(&old.tokens) <= old.ratio * MAX_DRIFT
        };
        if !self.tokens.as_ref().is_some_and(still_works) {
            let trained = train(strings, cx).map(|tokens| Trained {
                ratio: ratio(&tokens),
                tokens,
                text_size,
                age: 0,
                effort: Effort::Quick,
            });
            self.tokens = trained.min_by_key(|trained| trained.size(text_size));
        }
        // A dictionary that has outlasted a group will probably serve many more, so it is worth perfecting.
        if let Some(trained @ Trained { tokens: Tokens::OnPair(_), age: 1.., effort: Effort::Quick, .. }) =
            &mut self.tokens
        {
            trained.tokens = Tokens::OnPair(Dictionary::train(strings, Effort::Thorough).into());
            trained.effort = Effort::Thorough;
        }
        // Plain text needs no lengths, and reads several times as fast.
        let lengths = price::values(strings.len(), price::bits((2 * text_size / strings.len()) as u64), 1);
        let pays = |trained: &&Trained| trained.size(text_size) + lengths < text_size - text_size / 16;
        self.tokens.as_ref().filter(pays).map(|trained| &trained.tokens)
    }
}

/// A table of each kind that may suit, trained with an effort in proportion to the text.
fn train(strings: Strings, cx: Context) -> impl Iterator<Item = Tokens> {
    let size = strings.text().len();
    let fsst = cx.allows(Scheme::Fsst).then(|| Table::train(strings, (size / 8).clamp(4 << 10, 32 << 10)));
    let onpair = cx.allows(Scheme::OnPair) && (size >= MIN_ONPAIR_TEXT || fsst.is_none());
    let onpair = onpair.then(|| Dictionary::train(strings, Effort::Quick));
    fsst.map(|table| Tokens::Fsst(table.into())).into_iter().chain(onpair.map(|tokens| Tokens::OnPair(tokens.into())))
}

impl Trained {
    /// About what the table and the codes take for so many bytes of text.
    fn size(&self, text_size: usize) -> usize {
        let table = match &self.tokens {
            Tokens::Fsst(table) => table.size(),
            Tokens::OnPair(dictionary) => dictionary.size() + 2 * price::NODE,
        };
        table + (self.ratio * text_size as f64) as usize
    }
}

impl Tokens {
    fn scheme(&self) -> Scheme {
        match self {
            Self::Fsst(_) => Scheme::Fsst,
            Self::OnPair(_) => Scheme::OnPair,
        }
    }

    fn codes_size(&self, strings: Strings) -> usize {
        match self {
            Self::Fsst(table) => table.encode(strings).codes.len(),
            Self::OnPair(dictionary) => dictionary.codes_size(strings),
        }
    }

    fn encode(&self, strings: Strings, validity: Option<Node>, cx: Context) -> Node {
        let lengths = integer::unsigned(&strings.lengths(), cx.child());
        match self {
            Self::Fsst(table) => {
                let encoded = table.encode(strings);
                let form = if cx.edition.first_reader() < 59 { Form::Nested } else { Form::Current };
                table.node(encoded.codes, integer::offsets(&encoded.offsets, cx.child()), lengths, validity, form)
            }
            Self::OnPair(dictionary) => {
                let encoded = dictionary.encode(strings);
                // Every token is in use and none repeats in runs, so no other scheme has anything to find.
                let packed = cx.child().only(&[Scheme::BitPacked, Scheme::Pco]);
                let children = Children {
                    token_offsets: integer::offsets(&encoded.token_offsets, cx.child()),
                    codes: integer::unsigned(&encoded.codes, packed),
                    offsets: integer::offsets(&encoded.offsets, cx.child()),
                    lengths,
                    validity,
                };
                encoded.node(children)
            }
        }
    }
}
