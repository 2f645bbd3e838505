//! Keeps spreadsheets from running text as a formula, reversibly.
//!
//! The writer puts an apostrophe before such text, inside quotes, and the reader takes it off again. Text that
//! already starts with apostrophes gains one more, so no two values are written alike.

/// Whether a spreadsheet would compute `text`, apostrophes aside. `-5e-3`, `--` and `@name` compute nothing.
pub(crate) fn needs_guard(text: &[u8]) -> bool {
    let start = text.iter().position(|byte| !matches!(byte, b'\'' | b' ' | b'\t' | b'\r' | b'\n'));
    let text = &text[start.unwrap_or(text.len())..];
    match text {
        [b'=', _, ..] => true,
        [b'+' | b'-', ..] if str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok()) => false,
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
