//! Parallel CSV reading and writing for Arrow, in bounded memory.
//!
//! [`read`] finds the separator, the header and one type per column that holds for the whole file, without losing
//! a digit. [`Writer`] prints batches as CSV that reads back the same, or as JSON Lines.
//!
//! ```
//! use vortical_csv::{Input, ReadOptions, Style, Writer, read};
//!
//! let input = Input::from_bytes("prices.csv", "day;price\n31.01.2024;1,5\n01.02.2024;\n");
//! let (writer, notes) = read(
//!     &[input],
//!     &ReadOptions::default(),
//!     |schema| Ok(Writer::new(Vec::new(), &schema, Style::CSV)),
//!     |writer, batch| writer.write(&batch),
//! )?;
//! assert_eq!(writer.finish()?, b"day,price\n2024-01-31,1.5\n2024-02-01,\n");
//! assert!(notes.is_empty());
//! # Ok::<(), vortical_error::Error>(())
//! ```

mod formula;
mod ordered;
mod read;
mod write;

pub use read::{Charset, DateOrder, DecimalMark, Inference, Input, ReadOptions, parse_type, read};
pub use write::{Printer, Style, Writer};
