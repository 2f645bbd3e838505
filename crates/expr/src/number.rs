//! Decimal numbers of any size, held exactly.

use std::fmt::{self, Display};

use arrow_buffer::i256;

/// The most digits of any column's values.
const MAX_DIGITS: i64 = 76;

/// An exact decimal number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    negative: bool,
    /// Without leading or trailing zeros, so empty for zero.
    digits: String,
    /// The value is `digits * 10^exponent`.
    exponent: i64,
}

impl Number {
    /// Reads a number such as `-12.50` or `6.02e23`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        Some(Self::new(mantissa.starts_with('-'), &digits, exponent))
    }

    /// `unscaled * 10^-scale`, as a decimal column holds it.
    pub fn from_decimal(unscaled: i256, scale: i8) -> Self {
        Self::new(unscaled.is_negative(), unscaled.to_string().trim_start_matches('-'), -i64::from(scale))
    }

    /// A finite float: a whole one exactly, any other as the shortest decimal that reads back.
    pub(crate) fn from_float(value: f64) -> Option<Self> {
        Self::parse(&if value.fract() == 0.0 { format!("{value:.0}") } else { format!("{value:e}") })
    }

    fn new(negative: bool, digits: &str, exponent: i64) -> Self {
        let significant = digits.trim_end_matches('0');
        match significant.trim_start_matches('0') {
            "" => Self { negative: false, digits: String::new(), exponent: 0 },
            kept => {
                Self { negative, digits: kept.into(), exponent: exponent + (digits.len() - significant.len()) as i64 }
            }
        }
    }

    /// `self * 10^scale` rounded down, and whether nothing was lost. A result with more digits than any column has
    /// is replaced by one that compares the same with every stored value.
    pub(crate) fn floor(&self, scale: i8) -> (i256, bool) {
        if self.digits.is_empty() {
            return (i256::ZERO, true);
        }
        let ten = i256::from_i128(10);
        let shift = self.exponent + i64::from(scale);
        let whole_digits = self.digits.len() as i64 + shift;
        let (magnitude, exact) = if whole_digits > MAX_DIGITS {
            (ten.wrapping_pow(MAX_DIGITS as u32), false)
        } else {
            let kept = self.digits.bytes().take(whole_digits.max(0) as usize);
            let kept = kept.fold(i256::ZERO, |sum, digit| sum * ten + i256::from_i128((digit - b'0').into()));
            (kept * ten.wrapping_pow(shift.max(0) as u32), shift >= 0)
        };
        match (self.negative, exact) {
            (false, _) => (magnitude, exact),
            (true, true) => (-magnitude, true),
            (true, false) => (-magnitude - i256::ONE, false),
        }
    }

    pub(crate) fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let size = |number: &Self| (!number.digits.is_empty(), number.digits.len() as i64 + number.exponent);
        let magnitudes = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        other.negative.cmp(&self.negative).then(if self.negative { magnitudes.reverse() } else { magnitudes })
    }
}

/// A form that Rust's float parsers accept.
impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, digits) = (if self.negative { "-" } else { "" }, &self.digits);
        let point = digits.len() as i64 + self.exponent;
        match self.exponent {
            _ if digits.is_empty() => write!(f, "0"),
            zeros @ 0..=20 => write!(f, "{sign}{digits}{}", "0".repeat(zeros as usize)),
            ..0 if point > 0 => write!(f, "{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
            exponent => write!(f, "{sign}{digits}e{exponent}"),
        }
    }
}
