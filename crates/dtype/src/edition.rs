//! Editions: the sets of ids to which a writer limits itself.

use std::fmt;
use std::str::FromStr;

use vortical_error::{Error, Result, invalid};

/// A frozen set of encodings, layouts and types. Each includes the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Edition {
    /// The first edition, read by Vortex 0.36.
    Core2025_05_0,
    /// Adds sequences and zstd. Read by 0.42.
    Core2025_06_0,
    /// Adds RLE, fixed-size lists, list views and masks. Read by 0.54.
    Core2025_10_0,
    /// Adds the second kind of zone map. Read by 0.84.
    Core2026_08_0,
    /// Adds OnPair. The newest edition that DuckDB reads.
    #[default]
    Core2026_08_1,
    /// Adds maps. Read by 0.85.
    Core2026_08_2,
    /// Adds variants and UUIDs.
    Core2026_08_3,
}

use Edition::*;

impl Edition {
    /// Every edition, oldest first.
    pub const ALL: [Self; 7] =
        [Core2025_05_0, Core2025_06_0, Core2025_10_0, Core2026_08_0, Core2026_08_1, Core2026_08_2, Core2026_08_3];

    /// The minor version of the oldest Vortex release that must read this edition, such as 36 for 0.36.
    /// An id whose form has changed since then is written in the form which that release knows.
    pub fn first_reader(self) -> u32 {
        [36, 42, 54, 84, 84, 85, 85][self as usize]
    }

    /// Whether a writer may use this array id.
    pub fn allows(self, array_id: &str) -> bool {
        let since = match array_id.split_once('.') {
            Some(("fastlanes", "bitpacked" | "for")) => Core2025_05_0,
            Some(("fastlanes", "rle")) => Core2025_10_0,
            Some(("vortex", name)) => match name {
                "alp" | "alprd" | "bool" | "bytebool" | "chunked" | "constant" | "datetimeparts" | "decimal"
                | "dict" | "ext" | "fsst" | "list" | "null" | "primitive" | "runend" | "sparse" | "struct"
                | "varbin" | "varbinview" | "zigzag" => Core2025_05_0,
                "sequence" | "zstd" => Core2025_06_0,
                // The first edition has it, but its reader demands parts as wide as the precision.
                "decimal_byte_parts" => Core2025_06_0,
                "fixed_size_list" | "listview" | "masked" => Core2025_10_0,
                // Earlier editions name pco, but no form of it suits both their first readers and today's.
                "pco" => Core2026_08_0,
                "onpair" => Core2026_08_1,
                "map" => Core2026_08_2,
                "variant" | "parquet.variant" => Core2026_08_3,
                _ => return false,
            },
            _ => return false,
        };
        self >= since
    }
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase().replace('_', "."))
    }
}

impl FromStr for Edition {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|edition| edition.to_string() == name).ok_or_else(|| {
            let names = Self::ALL.map(|edition| edition.to_string()).join(", ");
            invalid!("cannot write edition {name:?}; choose one of {names}")
        })
    }
}
