//! The schemes, and which of them an array may use.

use std::fmt;
use std::str::FromStr;

use vortical_dtype::Edition;
use vortical_error::{Error, Result, invalid};

use crate::price::{ALP_PIECE_TOLL, PIECE_TOLL};

/// A way to compress an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Decimal floats as integers.
    Alp,
    /// Floats whose leading bits take few values.
    AlpRd,
    /// Integers in as few bits as most of them need.
    BitPacked,
    /// Pieces of rows, each with parameters of its own.
    Chunked,
    /// One value.
    Constant,
    /// Timestamps as days, seconds and the rest.
    DateTimeParts,
    /// Decimals as integers.
    DecimalParts,
    /// Codes into the distinct values.
    Dict,
    /// Integers minus their minimum.
    For,
    /// Text as one-byte codes.
    Fsst,
    /// Nulls kept apart from a scheme that has none.
    Masked,
    /// Text as codes into a dictionary of substrings.
    OnPair,
    /// Entropy-coded numbers.
    Pco,
    /// A dictionary for every 1,024 rows.
    Rle,
    /// Runs of equal values.
    RunEnd,
    /// Integers with a constant step.
    Sequence,
    /// One value and the rows that differ from it.
    Sparse,
    /// Signed integers as small unsigned ones.
    ZigZag,
    /// Entropy-coded text and bytes.
    Zstd,
}

use Scheme::*;

/// Each scheme with its array id, in the order of the enum.
const IDS: [(Scheme, &str); 19] = [
    (Alp, "vortex.alp"),
    (AlpRd, "vortex.alprd"),
    (BitPacked, "fastlanes.bitpacked"),
    (Chunked, "vortex.chunked"),
    (Constant, "vortex.constant"),
    (DateTimeParts, "vortex.datetimeparts"),
    (DecimalParts, "vortex.decimal_byte_parts"),
    (Dict, "vortex.dict"),
    (For, "fastlanes.for"),
    (Fsst, "vortex.fsst"),
    (Masked, "vortex.masked"),
    (OnPair, "vortex.onpair"),
    (Pco, "vortex.pco"),
    (Rle, "fastlanes.rle"),
    (RunEnd, "vortex.runend"),
    (Sequence, "vortex.sequence"),
    (Sparse, "vortex.sparse"),
    (ZigZag, "vortex.zigzag"),
    (Zstd, "vortex.zstd"),
];

impl Scheme {
    /// Every scheme.
    pub fn all() -> impl Iterator<Item = Self> {
        IDS.into_iter().map(|(scheme, _)| scheme)
    }

    /// The id of the array that the scheme writes, such as `vortex.alp`.
    pub fn id(self) -> &'static str {
        IDS[self as usize].1
    }

    /// The id without its prefix, such as `alp`.
    pub fn name(self) -> &'static str {
        self.id().split_once('.').map_or(self.id(), |(_, name)| name)
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Scheme {
    type Err = Error;

    /// Takes a name or an id.
    fn from_str(name: &str) -> Result<Self> {
        let named = |scheme: &Self| [scheme.name(), scheme.id()].iter().any(|known| known.eq_ignore_ascii_case(name));
        Self::all().find(named).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            invalid!("unknown encoding {name:?}; choose from {}", names.join(", "))
        })
    }
}

/// A set of schemes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Schemes(u32);

impl Schemes {
    pub fn contains(self, scheme: Scheme) -> bool {
        self.0 >> scheme as u32 & 1 == 1
    }

    pub fn insert(&mut self, scheme: Scheme) {
        self.0 |= 1 << scheme as u32;
    }
}

impl FromIterator<Scheme> for Schemes {
    fn from_iter<I: IntoIterator<Item = Scheme>>(schemes: I) -> Self {
        Self(schemes.into_iter().fold(0, |bits, scheme| bits | 1 << scheme as u32))
    }
}

/// What the array at one place in a cascade may use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context {
    pub edition: Edition,
    /// Whether bit-packing may set outliers aside. Patches themselves have no patches.
    pub patches: bool,
    /// What each further piece of an array must save.
    pub piece_toll: usize,
    schemes: Schemes,
    /// Levels of schemes left, this one included.
    depth: usize,
}

impl Context {
    /// The top of a cascade of those `schemes` that the edition has.
    pub fn new(edition: Edition, schemes: impl Iterator<Item = Scheme>, depth: usize) -> Self {
        Self {
            edition,
            patches: true,
            piece_toll: PIECE_TOLL,
            schemes: schemes.filter(|scheme| edition.allows(scheme.id())).collect(),
            depth,
        }
    }

    pub fn allows(self, scheme: Scheme) -> bool {
        self.depth > 0 && self.schemes.contains(scheme)
    }

    /// The context one level down.
    pub fn child(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    pub fn without(self, schemes: &[Scheme]) -> Self {
        Self { schemes: Schemes(self.schemes.0 & !Schemes::from_iter(schemes.iter().copied()).0), ..self }
    }

    pub fn without_patches(self) -> Self {
        Self { patches: false, ..self }
    }

    /// The context below ALP, where pieces are cheap: other readers take far longer to convert the integers than to
    /// join them.
    pub fn for_alp(self) -> Self {
        Self { piece_toll: ALP_PIECE_TOLL, ..self }
    }

    pub fn only(self, schemes: &[Scheme]) -> Self {
        Self { schemes: Schemes(self.schemes.0 & Schemes::from_iter(schemes.iter().copied()).0), ..self }
    }
}
