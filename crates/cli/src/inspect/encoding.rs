//! The tree of encodings in a chunk, and the one line that sums it up.

use std::fmt;

use serde::Serialize;
use vortical::array::Node;

#[derive(Serialize)]
pub struct Encoding {
    /// The id without its prefix, such as `bitpacked`.
    pub name: String,
    /// The bytes in its buffers and those of its children.
    pub bytes: u64,
    pub children: Vec<Encoding>,
}

/// An id such as `fastlanes.bitpacked` without its prefix.
pub fn short_name(id: &str) -> &str {
    id.split_once('.').map_or(id, |(_, name)| name)
}

impl Encoding {
    pub fn new(node: &Node) -> Self {
        let children: Vec<_> = node.children.iter().map(Self::new).collect();
        let own = node.buffers.iter().map(|buffer| buffer.len() as u64);
        let bytes = own.chain(children.iter().map(|child| child.bytes)).sum();
        Self { name: short_name(&node.id).into(), bytes, children }
    }

    /// The path to the bulk of the bytes, such as `alp > for > bitpacked`, and whether it is cut into pieces.
    pub fn cascade(&self) -> (String, bool) {
        let (mut names, mut in_pieces, mut next) = (Vec::new(), false, Some(self));
        while let Some(node) = next {
            // The first child of a chunked array holds its offsets.
            next = if let ("chunked", [_, pieces @ ..]) = (node.name.as_str(), node.children.as_slice()) {
                in_pieces = true;
                pieces.iter().rev().max_by_key(|piece| piece.bytes)
            } else {
                // An extension array only wraps its storage.
                names.extend((node.name != "ext").then_some(node.name.as_str()));
                let own = node.bytes - node.children.iter().map(|child| child.bytes).sum::<u64>();
                node.children.iter().rev().max_by_key(|child| child.bytes).filter(|child| child.bytes >= own)
            };
        }
        (names.join(" > "), in_pieces)
    }
}

/// The whole tree, as in `alp(for(bitpacked), 2 x primitive)`. The pieces of a chunked array are counted by kind.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds: Vec<(String, usize)> = Vec::new();
        for child in self.children.iter().skip((self.name == "chunked").into()).map(Self::to_string) {
            let reach = if self.name == "chunked" { 16 } else { 1 };
            match kinds.iter_mut().rev().take(reach).find(|(kind, _)| *kind == child) {
                Some((_, count)) => *count += 1,
                None => kinds.push((child, 1)),
            }
        }
        let counted = |(kind, count): (String, usize)| if count == 1 { kind } else { format!("{count} x {kind}") };
        let children: Vec<_> = kinds.into_iter().map(counted).collect();
        if children.is_empty() { f.write_str(&self.name) } else { write!(f, "{}({})", self.name, children.join(", ")) }
    }
}
