//! The greedy longest-match parse.
//!
//! The longest token at a position is found by a binary search on its length. The first byte is always a token; the
//! search then tries to extend the match by 8, 4, 2 and 1 bytes, with one hash lookup each. Every token leaves a
//! node at each step that leads to it, and each node knows the longest token among its prefixes.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use vortical_array::tokens::{Lane, Matcher, Token};

const STRIDES: [usize; 4] = [8, 4, 2, 1];

/// The code of each single byte is that byte, and so is its node.
pub(crate) const BYTES: usize = 256;

/// The tokens of a dictionary, arranged for parsing. A token's code is its position in `tokens`.
pub(crate) struct Parser {
    pub tokens: Vec<Token>,
    /// The node with each hash, or 0. The length is a power of two.
    slots: Vec<u16>,
    /// What leads to each node: see [`Parser::locate`].
    keys: Vec<u64>,
    longest: Vec<Longest>,
}

/// The longest token that the bytes of a node start with.
#[derive(Clone, Copy)]
struct Longest {
    code: u16,
    /// How many bytes of the node lie beyond that token.
    excess: u16,
}

impl Parser {
    /// Takes the single bytes, and then `candidates` until there are `capacity` tokens.
    ///
    /// A candidate whose hash is taken is left out, which spares every lookup a second probe. The next best one takes
    /// its place, so little is lost.
    pub fn new(candidates: impl ExactSizeIterator<Item = Token>, capacity: usize) -> Self {
        let expected = capacity.min(BYTES + candidates.len());
        let mut parser = Self {
            tokens: (0..=u8::MAX).map(Token::byte).collect(),
            slots: vec![0; (expected * 16).next_power_of_two()],
            keys: vec![0; BYTES],
            longest: (0..BYTES as u16).map(|code| Longest { code, excess: 0 }).collect(),
        };
        // The nodes that are no token, by length, each with the code of a token that passes through it.
        let mut waypoints: [Vec<(u16, u16)>; Token::MAX_SIZE] = Default::default();
        for token in candidates {
            if parser.tokens.len() == capacity || parser.keys.len() + STRIDES.len() > usize::from(u16::MAX) {
                break;
            }
            parser.insert(token, &mut waypoints);
        }
        for (len, nodes) in waypoints.iter().enumerate() {
            for &(node, code) in nodes {
                if parser.longest[usize::from(node)].excess != 0 {
                    let shorter = parser.find(parser.tokens[usize::from(code)], len - 1);
                    let excess = (len - parser.tokens[usize::from(shorter)].size()) as u16;
                    parser.longest[usize::from(node)] = Longest { code: shorter, excess };
                }
            }
        }
        parser
    }

    fn insert(&mut self, token: Token, waypoints: &mut [Vec<(u16, u16)>; Token::MAX_SIZE]) {
        let (code, old_nodes) = (self.tokens.len() as u16, self.keys.len());
        let (mut node, mut len) = (u16::from(token.word(0) as u8), 1);
        let mut added = [(0, 0); STRIDES.len()];
        let mut steps = token.size() - 1;
        while steps != 0 {
            let stride = 1 << steps.ilog2();
            steps -= stride;
            let (key, slot) = self.locate(node.into(), token.word(len), stride);
            len += stride;
            node = self.slots[slot];
            if node == 0 {
                added[self.keys.len() - old_nodes] = (slot, len);
                node = self.keys.len() as u16;
                self.slots[slot] = node;
                self.keys.push(key);
            } else if self.keys[usize::from(node)] != key {
                added[..self.keys.len() - old_nodes].iter().for_each(|&(slot, _)| self.slots[slot] = 0);
                self.keys.truncate(old_nodes);
                return;
            }
        }
        for (node, &(_, len)) in (old_nodes..self.keys.len()).zip(&added) {
            self.longest.push(Longest { code, excess: 1 });
            if len < token.size() {
                waypoints[len].push((node as u16, code));
            }
        }
        // A repeated candidate finds its node marked already.
        if self.longest[usize::from(node)].excess != 0 {
            self.longest[usize::from(node)] = Longest { code, excess: 0 };
            self.tokens.push(token);
        }
    }

    /// The key and slot of the node that `stride` bytes of `word` lead to from `node`.
    ///
    /// The key of a short step holds the node, the stride and the bytes. The step of eight bytes has no room for its
    /// node, so it moves the slot by it: key and slot together still identify the step.
    #[inline(always)]
    fn locate(&self, node: u32, word: u64, stride: usize) -> (u64, usize) {
        let (key, shift) = match stride {
            8 => (word, node as usize + 1),
            _ => (word & ((1 << (8 * stride)) - 1) | u64::from(node | (stride as u32) << 16) << 32, 0),
        };
        let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (self.slots.len().leading_zeros() + 1);
        (key, if stride == 8 { (hash as usize + shift) & (self.slots.len() - 1) } else { hash as usize })
    }

    /// Advances by `stride` bytes of `word` if the row has that many and a token goes that way. During
    /// the search, a lane's code is its node.
    #[inline(always)]
    fn step(&self, lane: &mut Lane, word: u64, stride: usize) {
        let (key, slot) = self.locate(lane.code, word, stride);
        // SAFETY: `locate` stays below the number of slots, and each slot holds the index of a key.
        let (node, found) = unsafe {
            let node = *self.slots.get_unchecked(slot);
            (node, *self.keys.get_unchecked(usize::from(node)))
        };
        let next = lane.position + stride as u32;
        // An empty slot leads to the key 0, which only eight zero bytes can equal.
        let hit = (found == key) & (next <= lane.end) & (stride != 8 || node != 0);
        lane.code = select_unpredictable(hit, node.into(), lane.code);
        lane.position = select_unpredictable(hit, next, lane.position);
    }

    /// The code of the longest token that the first `len` bytes of `token` start with.
    fn find(&self, token: Token, len: usize) -> u16 {
        let mut lane = Lane::new(len);
        (lane.position, lane.code) = (1, u32::from(token.word(0) as u8));
        for stride in STRIDES {
            let word = token.word(lane.position as usize);
            self.step(&mut lane, word, stride);
        }
        self.longest[lane.code as usize].code
    }
}

impl Matcher for Parser {
    #[inline(always)]
    fn advance(&self, text: &[u8], lanes: &mut [Lane]) {
        for lane in &mut *lanes {
            lane.code = u32::from(lane.word(text) as u8);
            lane.position += 1;
            self.step(lane, lane.word(text), 8);
        }
        lanes.iter_mut().for_each(|lane| self.step(lane, lane.word(text), 4));
        lanes.iter_mut().for_each(|lane| self.step(lane, lane.word(text), 2));
        lanes.iter_mut().for_each(|lane| self.step(lane, lane.word(text), 1));
        for lane in lanes {
            let longest = self.longest[lane.code as usize];
            lane.code = longest.code.into();
            lane.position -= u32::from(longest.excess);
        }
    }
}
