//! The optional child that says which rows are null.

use arrow_buffer::NullBuffer;
use vortical_buffer::Mask;
use vortical_error::Result;

use crate::{Array, Rows};

/// A boolean array that is true for valid rows, or nothing if all are valid.
#[derive(Clone, Default)]
pub struct Validity(Option<Array>);

impl Validity {
    /// Wraps a non-nullable boolean array.
    pub fn new(valid: Option<Array>) -> Self {
        Self(valid)
    }

    /// Whether there is a child, so that some rows may be null.
    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    /// The nulls among some rows.
    pub fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.0.as_ref().map(|valid| Ok(NullBuffer::new(valid.bits(rows)?))).transpose()
    }

    /// Clears the null rows of a mask whose first bit is row `start`.
    pub fn retain(&self, start: usize, mask: &mut Mask) -> Result<()> {
        if let Some(valid) = &self.0 {
            mask.and(&valid.bits(Rows::Range(start, start + mask.len()))?);
        }
        Ok(())
    }
}
