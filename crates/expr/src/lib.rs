//! Filters for Vortex scans. An [`Expr`] is built in Rust or parsed from SQL, and selects the rows that the same
//! `WHERE` clause would. Binding it to a schema gives a [`Predicate`], whose leaves can be checked against
//! statistics, against encoded data or, as here, against any Arrow batch.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt8Array};
//! use vortical_expr::{Expr, col};
//!
//! let batch = RecordBatch::try_from_iter([
//!     ("name", Arc::new(StringArray::from(vec!["Ada", "Alan", "Grace"])) as ArrayRef),
//!     ("age", Arc::new(UInt8Array::from(vec![Some(36), None, Some(85)]))),
//! ])?;
//! let parsed = Expr::parse("name LIKE 'A%' AND age < 300")?.bind(&batch.schema())?;
//! let built = col("name").like("A%").and(col("age").lt(300)).bind(&batch.schema())?;
//! assert_eq!(parsed, built);
//! assert_eq!(Vec::from_iter(parsed.evaluate(&batch)?.set_indices()), [0]);
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod bind;
mod compare;
mod domain;
mod expr;
mod literal;
mod number;
mod parse;
mod path;
mod predicate;
mod prune;
mod sets;
mod temporal;

pub use expr::{Column, Expr, Operand, Operator, col};
pub use literal::Literal;
pub use number::Number;
pub use path::ColumnPath;
pub use predicate::{Leaf, Predicate, RowTest};
pub use prune::Verdict;
