//! One entry of a table of tokens.

/// From 1 to 16 bytes. The derived order is the bytewise one, with a prefix before its extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token {
    /// Big-endian, padded with zeros.
    bits: u128,
    len: u8,
}

impl Token {
    /// The most bytes that a token may have.
    pub const MAX_SIZE: usize = 16;

    /// A token of one byte.
    #[inline]
    pub fn byte(byte: u8) -> Self {
        Self { bits: u128::from(byte) << 120, len: 1 }
    }

    /// The number of bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.len.into()
    }

    /// The bytes, followed by zeros.
    #[inline]
    pub fn padded(self) -> [u8; Self::MAX_SIZE] {
        self.bits.to_be_bytes()
    }

    /// Up to eight bytes from `position` on, as a little-endian number.
    #[inline]
    pub fn word(self, position: usize) -> u64 {
        self.bits.swap_bytes().unbounded_shr(8 * position as u32) as u64
    }

    /// This token followed by `next`, cut off at `limit` bytes, which is from 1 to 16.
    #[inline]
    pub fn join(self, next: Self, limit: usize) -> Self {
        let bits = self.bits | next.bits.unbounded_shr(8 * u32::from(self.len));
        Self { bits: bits & u128::MAX << (8 * (Self::MAX_SIZE - limit)), len: (self.len + next.len).min(limit as u8) }
    }
}
