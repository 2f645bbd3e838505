//! Cutting rows into tokens, and counting what comes out.

use std::hint::select_unpredictable;

use super::{Strings, Token};

/// The rows that advance side by side.
const LANES: usize = 256;

/// A row that is being parsed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
pub struct Lane {
    /// The next byte to parse.
    pub position: u32,
    /// Where the row ends.
    pub end: u32,
    /// The code of the token that was last found; free for a [`Matcher`] to use until then.
    pub code: u32,
    row: u32,
}

impl Lane {
    /// A row of `len` bytes at the start of some text.
    pub fn new(len: usize) -> Self {
        Self { end: len as u32, ..Self::default() }
    }

    /// The next eight bytes of `text`, as a little-endian number. Those past the row's end are arbitrary.
    #[inline(always)]
    pub fn word(&self, text: &[u8]) -> u64 {
        let position = self.position as usize;
        u64::from_le_bytes(text[position..position + 8].try_into().expect("eight bytes"))
    }
}

/// Finds tokens in text.
///
/// A token starts where the last one ended, so a single row is one long chain of dependent loads. A matcher is given
/// many rows at once, which lets the CPU overlap their loads, provided that it does not branch on them.
pub trait Matcher {
    /// Moves each lane, none of which is at its end, past one token, and sets its code.
    fn advance(&self, text: &[u8], lanes: &mut [Lane]);
}

/// Rows of codes: row `i` is `codes[offsets[i]..offsets[i + 1]]`.
#[derive(Clone, Debug)]
pub struct Parsed {
    /// The codes of all rows.
    pub codes: Vec<u16>,
    /// One more than there are rows, from 0.
    pub offsets: Vec<u32>,
}

impl Parsed {
    /// Cuts every row into the tokens that `matcher` finds.
    pub fn new(strings: Strings, matcher: &impl Matcher) -> Self {
        let mut codes = Vec::with_capacity(strings.text().len() / 2);
        let mut offsets = Vec::with_capacity(strings.len() + 1);
        offsets.push(0);
        let (mut text, mut found) = (Vec::new(), Vec::new());
        for block in strings.chunks(LANES) {
            text.clear();
            text.extend_from_slice(block.text());
            text.extend_from_slice(&[0; Token::MAX_SIZE]);
            found.clear();
            let mut cursors = vortical_simd::dispatch!(parse_block(block, &text, matcher, &mut found));
            let mut end = codes.len() as u32;
            offsets.extend(cursors[..block.len()].iter_mut().map(|count| {
                end += std::mem::replace(count, end);
                end
            }));
            codes.resize(end as usize, 0);
            for &[row, code] in &found {
                let cursor = &mut cursors[usize::from(row) % LANES];
                codes[*cursor as usize] = code;
                *cursor += 1;
            }
        }
        Self { codes, offsets }
    }

    /// How often each of `tokens` codes occurs.
    pub fn uses(&self, tokens: usize) -> Vec<u32> {
        let mut uses = vec![0; tokens];
        self.codes.iter().for_each(|&code| uses[usize::from(code)] += 1);
        uses
    }

    /// Each pair of codes that follow each other in a row more than once, with its count. No row may be empty.
    pub fn pairs(&self, uses: &[u32]) -> Vec<([u16; 2], u32)> {
        let row_end = uses.len() as u16;
        let mut next: Vec<u16> = self.codes.iter().skip(1).copied().chain([row_end]).collect();
        self.offsets[1..].iter().for_each(|&end| next[end as usize - 1] = row_end);

        let mut cursors: Vec<u32> =
            uses.iter().scan(0, |sum, uses| Some(std::mem::replace(sum, *sum + uses))).collect();
        let mut pairs = vec![([0; 2], 0); self.codes.len()];
        for (&code, &next) in self.codes.iter().zip(&next) {
            let cursor = &mut cursors[usize::from(code)];
            pairs[*cursor as usize].0 = [code, next];
            *cursor += 1;
        }
        // The pairs are now grouped by first code, so the second code alone can find a pair's first occurrence.
        let mut seen = vec![(row_end, 0); uses.len() + 1];
        for index in 0..pairs.len() {
            let [first, second] = pairs[index].0;
            let seen = &mut seen[usize::from(second)];
            *seen = (first, select_unpredictable(seen.0 == first, seen.1, index as u32));
            pairs[seen.1 as usize].1 += 1;
        }
        let mut kept = 0;
        for index in 0..pairs.len() {
            let pair @ ([_, second], count) = pairs[index];
            pairs[kept] = pair;
            kept += usize::from((count > 1) & (second != row_end));
        }
        pairs.truncate(kept);
        pairs
    }
}

/// Appends the row and code of each token of `block` to `found`, and returns the number of tokens in each row.
#[inline(always)]
fn parse_block(block: Strings, text: &[u8], matcher: &impl Matcher, found: &mut Vec<[u16; 2]>) -> [u32; LANES] {
    let (mut lanes, mut active) = ([Lane::default(); LANES], 0);
    for (row, span) in block.spans().enumerate() {
        lanes[active % LANES] = Lane { position: span.start as u32, end: span.end as u32, code: 0, row: row as u32 };
        active += usize::from(!span.is_empty());
    }
    let (mut counts, mut round) = ([0; LANES], 0);
    while active > 0 {
        round += 1;
        matcher.advance(text, &mut lanes[..active]);
        found.extend(lanes[..active].iter().map(|lane| [lane.row as u16, lane.code as u16]));
        // Long rows go for many rounds with none of them finishing.
        if round > 8 && lanes[..active].iter().all(|lane| lane.position < lane.end) {
            continue;
        }
        for index in 0..std::mem::take(&mut active).min(LANES) {
            let lane = lanes[index];
            counts[lane.row as usize % LANES] = round;
            lanes[active % LANES] = lane;
            active += usize::from(lane.position < lane.end);
        }
    }
    counts
}
