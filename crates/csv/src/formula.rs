//! Keeps spreadsheets from running text as a formula, reversibly.
//!
//! The writer puts an apostrophe before such text, inside quotes, and the reader takes it off again. Text that
//! already starts with apostrophes gains one more, so no two values are written alike.

/// Whether a spreadsheet would compute `text`, apostrophes aside. `-5`, `--` and `@name` compute nothing.
pub(crate) fn needs_guard(text: &[u8]) -> bool {
    let start = text.iter().position(|byte| !matches!(byte, b'\'' | b' ' | b'\t' | b'\r' | b'\n'));
    match &text[start.unwrap_or(text.len())..] {
        [b'=', _, ..] => true,
        [b'+' | b'-' | b'@', rest @ ..] => {
            rest.iter().any(u8::is_ascii_alphanumeric) && rest.iter().any(|byte| b"(|!+-*/&^=<>".contains(byte))
        }
        _ => false,
    }
}

/// The text that a quoted field stands for.
pub(crate) fn unguard(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|text| needs_guard(text)).unwrap_or(field)
}
