//! What FSST and OnPair share: both store each row of text as codes into a table of short tokens.

mod decode;
mod filter;
mod parse;
mod strings;
mod token;

pub use decode::{Codes, SLACK, TokenRows};
pub use parse::{Lane, Matcher, Parsed};
pub use strings::{Strings, StringsBuf};
pub use token::Token;
