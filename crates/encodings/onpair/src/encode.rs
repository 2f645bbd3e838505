//! From text to a node.

use vortical_array::tokens::{Parsed, Strings, Token};
use vortical_array::{Child, Node};
use vortical_buffer::{Buffer, Bytes};

use crate::parse::Parser;
use crate::{Effort, ID, Metadata, train};

/// A dictionary of tokens. It encodes any text, and is worth keeping for text like that which it was trained on.
pub struct Dictionary {
    parser: Parser,
    /// The tokens in bytewise order, each with the parser's code for it.
    sorted: Vec<(Token, u16)>,
}

/// Rows of codes: row `i` is `codes[offsets[i]..offsets[i + 1]]`.
pub struct Encoded {
    tokens: Vec<u8>,
    /// Where each token starts, and the last one ends.
    pub token_offsets: Vec<u32>,
    /// The codes of all rows.
    pub codes: Vec<u16>,
    /// One more than there are rows, from 0.
    pub offsets: Vec<u32>,
}

/// The children of a node: the parts of an [`Encoded`], and more.
pub struct Children {
    /// [`Encoded::token_offsets`].
    pub token_offsets: Child,
    /// [`Encoded::codes`].
    pub codes: Child,
    /// [`Encoded::offsets`].
    pub offsets: Child,
    /// The size of each row's text. A null row should be empty.
    pub lengths: Child,
    /// Which rows are valid.
    pub validity: Option<Node>,
}

impl Dictionary {
    /// Chooses the tokens, and how many, that store `strings` in the fewest bytes.
    pub fn train(strings: Strings, effort: Effort) -> Self {
        let parser = train::train(strings, effort);
        let mut sorted: Vec<_> = parser.tokens.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by_key(|&(token, _)| token);
        Self { parser, sorted }
    }

    /// About how many bytes the dictionary takes in a node.
    pub fn size(&self) -> usize {
        self.parser.tokens.iter().map(|token| token.size() + 2).sum()
    }

    /// The bytes that the codes of `strings` take when they are bit-packed.
    pub fn codes_size(&self, strings: Strings) -> usize {
        Parsed::new(strings, &self.parser).codes.len() * self.sorted.len().next_power_of_two().ilog2() as usize / 8
    }

    /// Encodes every row as other readers' filters require: by greedy longest match, over tokens in bytewise order
    /// that include every single byte. Longer tokens that no row uses are left out.
    pub fn encode(&self, strings: Strings) -> Encoded {
        let Parsed { mut codes, offsets } = Parsed::new(strings, &self.parser);
        let mut stored_codes = vec![0u16; self.sorted.len()];
        codes.iter().for_each(|&code| stored_codes[usize::from(code)] = 1);
        let (mut tokens, mut token_offsets, mut end) = (Vec::new(), vec![0], 0);
        for &(token, code) in &self.sorted {
            let stored = &mut stored_codes[usize::from(code)];
            if *stored == 1 || token.size() == 1 {
                *stored = token_offsets.len() as u16 - 1;
                // The last token keeps its padding, as the format requires.
                tokens.truncate(end);
                tokens.extend_from_slice(&token.padded());
                end += token.size();
                token_offsets.push(end as u32);
            }
        }
        codes.iter_mut().for_each(|code| *code = stored_codes[usize::from(*code)]);
        Encoded { tokens, token_offsets, codes, offsets }
    }
}

impl Encoded {
    /// The node, given its integer parts in any encoding.
    pub fn node(self, children: Children) -> Node {
        let Children { token_offsets, codes, offsets, lengths, validity } = children;
        let metadata = Metadata {
            lengths_ptype: lengths.ptype as i32,
            tokens: self.token_offsets.len() as u64 - 1,
            codes: self.codes.len() as u64,
            token_offsets_ptype: token_offsets.ptype as i32,
            codes_ptype: codes.ptype as i32,
            offsets_ptype: offsets.ptype as i32,
        };
        Node::new(ID)
            .with_metadata(&metadata)
            .with_buffer(Bytes::new(Buffer::from_vec(self.tokens), 8))
            .with_children([token_offsets.node, codes.node, offsets.node, lengths.node])
            .with_children(validity)
    }
}
