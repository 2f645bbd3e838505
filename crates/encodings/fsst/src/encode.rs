//! From text to a node.

use vortical_array::plain::varbin;
use vortical_array::tokens::{Parsed, Strings};
use vortical_array::{Child, Node};
use vortical_buffer::Bytes;

use crate::parse::{ESCAPED, Parser};
use crate::{ESCAPE, ID, Metadata, train};

/// A table of symbols. It encodes any text, and is worth keeping for text like that which it was trained on.
pub struct Table(Parser);

/// Rows of codes: row `i` is `codes[offsets[i]..offsets[i + 1]]`.
pub struct Encoded {
    /// The codes of all rows.
    pub codes: Vec<u8>,
    /// One more than there are rows, from 0.
    pub offsets: Vec<u32>,
}

/// How a node holds its codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// In a buffer, which Vortex reads from version 0.59 on.
    Current,
    /// In a `vortex.varbin` child, which every version reads.
    Nested,
}

impl Table {
    /// Chooses symbols for `strings`, from samples of up to `sample_limit` bytes.
    pub fn train(strings: Strings, sample_limit: usize) -> Self {
        Self(train::train(strings, sample_limit))
    }

    /// The bytes that the table takes in a node.
    pub fn size(&self) -> usize {
        self.0.symbols.len() * train::SYMBOL_BYTES
    }

    /// Encodes every row by greedy longest match, as other readers' filters require.
    pub fn encode(&self, strings: Strings) -> Encoded {
        let Parsed { codes: parsed, mut offsets } = Parsed::new(strings, &self.0);
        // Between escapes, which are rare, codes only need narrowing and offsets all move by the same amount.
        let mut codes = Vec::with_capacity(parsed.len() + parsed.len() / 16);
        let (mut done, mut later_offsets) = (0, &mut offsets[..]);
        for run in parsed.split_inclusive(|&code| code >= ESCAPED) {
            let escapes = (codes.len() - done) as u32;
            done += run.len();
            let inside = later_offsets.iter().take_while(|&&offset| (offset as usize) < done).count();
            later_offsets.split_off_mut(..inside).into_iter().flatten().for_each(|offset| *offset += escapes);
            codes.extend(run.iter().map(|&code| code.min(ESCAPE.into()) as u8));
            codes.extend(run[run.len() - 1].checked_sub(ESCAPED).map(|byte| byte as u8));
        }
        later_offsets.fill(codes.len() as u32);
        Encoded { codes, offsets }
    }

    /// A node of rows that this table encoded. `lengths` is the size of each row's text; a null row should be empty.
    pub fn node(&self, codes: Vec<u8>, offsets: Child, lengths: Child, validity: Option<Node>, form: Form) -> Node {
        let symbols = self.0.symbols.iter();
        let node = Node::new(ID)
            .with_buffer(Bytes::from_vec(symbols.clone().map(|symbol| symbol.word(0).to_le()).collect()))
            .with_buffer(Bytes::from_vec(symbols.map(|symbol| symbol.size() as u8).collect()));
        let (codes, lengths_ptype) = (Bytes::from_vec(codes), lengths.ptype as i32);
        match form {
            Form::Current => node
                .with_metadata(&Metadata { lengths_ptype, offsets_ptype: offsets.ptype as i32 })
                .with_buffer(codes)
                .with_children([lengths.node, offsets.node])
                .with_children(validity),
            Form::Nested => node
                .with_metadata(&Metadata { lengths_ptype, offsets_ptype: 0 })
                .with_children([varbin::node(codes, offsets, validity), lengths.node]),
        }
    }
}
