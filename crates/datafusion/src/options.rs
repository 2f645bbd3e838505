//! The settings of a Vortex table.

use std::any::Any;
use std::fmt::Display;

use datafusion::common::{Result, config_datafusion_err, config_err};
use datafusion::config::{ConfigEntry, ConfigExtension, ConfigField, ExtensionOptions, Visit};

/// The largest postscript, and the end marker.
pub(crate) const SMALLEST_FOOTER_READ: usize = u16::MAX as usize;

/// How Vortex files are read. Set them with `SET vortex.NAME = VALUE`, with a table's `OPTIONS (NAME 'VALUE')`, or
/// on the [`VortexFormatFactory`](crate::VortexFormatFactory), which gives the order of precedence.
// Not DataFusion's `extensions_options!`: that lists keys without the prefix, which hides them from `SHOW` and
// keeps them from reaching a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VortexTableOptions {
    /// Bytes read from the end of a file to parse its footer. Values below the size of the largest postscript and
    /// the end marker are raised to that.
    pub footer_initial_read_size_bytes: usize,
    /// Whether parts of projection expressions run in the scan, which then reads only the struct fields that they
    /// use. Otherwise it reads the referenced columns whole, and expressions run after it.
    pub projection_pushdown: bool,
    /// Whether filters run in the scan. Otherwise DataFusion filters after it, and the predicate only prunes files.
    pub predicate_pushdown: bool,
    /// Row splits in flight per thread within a file, or `None` for the scan's default. It does not change
    /// DataFusion's partitioning.
    pub scan_concurrency: Option<usize>,
}

impl Default for VortexTableOptions {
    fn default() -> Self {
        Self {
            footer_initial_read_size_bytes: SMALLEST_FOOTER_READ,
            projection_pushdown: false,
            predicate_pushdown: true,
            scan_concurrency: None,
        }
    }
}

impl ConfigExtension for VortexTableOptions {
    const PREFIX: &'static str = "vortex";
}

impl ConfigField for VortexTableOptions {
    fn visit<V: Visit>(&self, visitor: &mut V, prefix: &str, _description: &'static str) {
        let key = |name| if prefix.is_empty() { String::from(name) } else { format!("{prefix}.{name}") };
        let footer = key("footer_initial_read_size_bytes");
        self.footer_initial_read_size_bytes.visit(visitor, &footer, "Bytes read to parse a footer");
        self.projection_pushdown.visit(visitor, &key("projection_pushdown"), "Read only the struct fields in use");
        self.predicate_pushdown.visit(visitor, &key("predicate_pushdown"), "Filter rows in the scan");
        self.scan_concurrency.visit(visitor, &key("scan_concurrency"), "Row splits in flight per thread and file");
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let bad = |wanted| config_datafusion_err!("the Vortex option {key} takes {wanted}, not {value:?}");
        let switch = || value.to_lowercase().parse().map_err(|_| bad("true or false"));
        match key {
            "footer_initial_read_size_bytes" => {
                self.footer_initial_read_size_bytes = value.parse().map_err(|_| bad("a number of bytes"))?;
            }
            "projection_pushdown" => self.projection_pushdown = switch()?,
            "predicate_pushdown" => self.predicate_pushdown = switch()?,
            "scan_concurrency" => {
                let splits = value.parse().ok().filter(|splits| *splits > 0);
                self.scan_concurrency = Some(splits.ok_or_else(|| bad("a number above zero"))?);
            }
            _ => {
                let known: Vec<_> = self.entries().into_iter().map(|entry| entry.key).collect();
                return config_err!("unknown Vortex option {key:?}; the options are {}", known.join(", "));
            }
        }
        Ok(())
    }
}

impl ExtensionOptions for VortexTableOptions {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn cloned(&self) -> Box<dyn ExtensionOptions> {
        Box::new(self.clone())
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        ConfigField::set(self, key.strip_prefix("vortex.").unwrap_or(key), value)
    }

    fn entries(&self) -> Vec<ConfigEntry> {
        let mut entries = Entries(Vec::new());
        self.visit(&mut entries, Self::PREFIX, "");
        entries.0
    }
}

struct Entries(Vec<ConfigEntry>);

impl Visit for Entries {
    fn some<V: Display>(&mut self, key: &str, value: V, description: &'static str) {
        self.0.push(ConfigEntry { key: key.into(), value: Some(value.to_string()), description });
    }

    fn none(&mut self, key: &str, description: &'static str) {
        self.0.push(ConfigEntry { key: key.into(), value: None, description });
    }
}
