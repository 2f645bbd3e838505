//! Numbers: a general parser for every spelling, and word-at-a-time ones for the common spellings.

use std::io::Write;

use super::options::DecimalMark;

const MAX_DIGITS: usize = 96;
pub(super) const DECIMAL_DIGITS: i64 = 38;

/// A finite number as it was written.
pub(super) struct Number {
    negative: bool,
    /// ASCII digits without leading zeros, and room to append an exponent.
    digits: [u8; MAX_DIGITS + 24],
    len: usize,
    /// The value is the digits divided by ten to this power.
    pub scale: i64,
    /// It has a decimal mark or an exponent.
    pub fractional: bool,
    /// It has thousands separators.
    pub grouped: bool,
    /// It is spelt like an identifier, `007` or `+4930123456`, which a number would not give back.
    pub code: bool,
}

impl DecimalMark {
    pub(super) fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    /// What follows a thousands separator. A plain space is none: `030 123 456` is a phone number.
    fn after_group_separator(self, text: &[u8]) -> Option<&[u8]> {
        let separators = [if self == Self::Point { "," } else { "." }, "\u{a0}", "\u{202f}", "'", "\u{2019}"];
        separators.iter().find_map(|separator| text.strip_prefix(separator.as_bytes()))
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Whether the sign is a minus, and what follows it.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] | [0xe2, 0x88, 0x92, rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

impl Number {
    pub fn parse(text: &[u8], mark: DecimalMark) -> Option<Self> {
        let (negative, rest) = split_sign(text);
        let (whole, mut rest) = split_digits(rest);
        let code = whole.len() > 1 && whole[0] == b'0' || text.starts_with(b"+") && whole.len() > 6 && rest.is_empty();
        let digits = [0; MAX_DIGITS + 24];
        let mut number = Self { negative, digits, len: 0, scale: 0, fractional: false, grouped: false, code };
        number.push(whole)?;

        while let Some(after) = rest.first().and_then(|_| mark.after_group_separator(rest)) {
            let group;
            (group, rest) = split_digits(after);
            if group.len() != 3 || !matches!(whole, [b'1'..=b'9', ..]) || whole.len() > 3 {
                return None;
            }
            number.grouped = true;
            number.push(group)?;
        }
        if let Some(after) = rest.strip_prefix(&[mark.byte()]) {
            let fraction;
            (fraction, rest) = split_digits(after);
            number.push(fraction)?;
            (number.scale, number.fractional) = (fraction.len() as i64, true);
        }
        if whole.is_empty() && number.scale == 0 {
            return None;
        }
        match rest {
            [] => {}
            [b'e' | b'E', exponent @ ..] => {
                number.scale -= i64::from(str::from_utf8(exponent).ok()?.parse::<i32>().ok()?);
                number.fractional = true;
            }
            _ => return None,
        }
        Some(number)
    }

    fn push(&mut self, mut digits: &[u8]) -> Option<()> {
        while let (0, [b'0', rest @ ..]) = (self.len, digits) {
            digits = rest;
        }
        self.digits[..MAX_DIGITS].get_mut(self.len..self.len + digits.len())?.copy_from_slice(digits);
        self.len += digits.len();
        Some(())
    }

    /// The digits without trailing zeros.
    fn significant(&self) -> &[u8] {
        &self.digits[..self.digits[..self.len].iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
    }

    /// How many digits come before the decimal mark.
    pub fn whole_digits(&self) -> i64 {
        if self.len == 0 { 0 } else { (self.len as i64 - self.scale).max(0) }
    }

    /// The value times ten to the power of `scale`, if that is a whole number.
    pub fn scaled(&self, scale: i64) -> Option<i128> {
        let digits = self.significant();
        if digits.is_empty() {
            return Some(0);
        }
        let zeros = u32::try_from((self.len - digits.len()) as i64 + scale - self.scale).ok()?;
        let value = digits.iter().try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
        let value = value?.checked_mul(10i128.checked_pow(zeros)?)?;
        Some(if self.negative { -value } else { value })
    }

    /// The nearest float, which may be infinite.
    pub fn rounded<F: std::str::FromStr + std::ops::Neg<Output = F>>(&self) -> Option<F> {
        let mut text = self.digits;
        text[self.len] = b'0';
        let mut tail = &mut text[self.len.max(1)..];
        tail.write_all(b"e").and_then(|()| tail.write_all(itoa::Buffer::new().format(-self.scale).as_bytes())).ok()?;
        let unused = tail.len();
        let value: F = str::from_utf8(&text[..text.len() - unused]).ok()?.parse().ok()?;
        Some(if self.negative { -value } else { value })
    }

    /// The nearest float, if printing it can give the same digits back.
    pub fn exact_float(&self) -> Option<f64> {
        let value: f64 = self.rounded()?;
        let digits = self.significant();
        let prints_as = |text: &str| {
            let printed = text.bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit);
            value != 0.0 && printed.eq(digits.iter().copied())
        };
        let exact = digits.is_empty()
            || (digits.len() <= f64::DIGITS as usize && value.is_normal())
            || (self.fractional && prints_as(&format!("{value:.*e}", digits.len() - 1)))
            || prints_as(&format!("{value:e}"));
        exact.then_some(value)
    }
}

/// NaN or an infinity, in any letter case.
pub(super) fn non_finite(text: &[u8]) -> Option<f64> {
    let (negative, word) = split_sign(text);
    let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    let value = if is("nan") { f64::NAN } else { (is("inf") || is("infinity")).then_some(f64::INFINITY)? };
    Some(if negative { -value } else { value })
}

/// The text from the start of a field on, of which only the field's length counts.
pub(super) type Window = [u8; 64];

const POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < 20 {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Eight bytes from `at`, with ASCII digits turned into their values.
#[inline(always)]
fn word(window: &Window, at: usize) -> u64 {
    // No caller goes past 47, and the bound lets the compiler drop its checks.
    let bytes = window[at.min(56)..].first_chunk().copied().unwrap_or_default();
    u64::from_le_bytes(bytes) ^ 0x3030_3030_3030_3030
}

/// A high bit in the first byte of a word that is no digit, and in none before it.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// The value of the first one to eight digits of a word.
#[inline(always)]
fn word_value(word: u64, count: usize) -> Option<u64> {
    let digits = word << (64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (non_digits(digits) == 0).then_some(quads.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// The value of one to nineteen digits.
#[inline(always)]
fn digits_value(window: &Window, at: usize, count: usize) -> Option<u64> {
    let part = |offset, count| word_value(word(window, at + offset), count);
    match count {
        1..=8 => part(0, count),
        9..=16 => Some(part(0, count - 8)? * POWERS[8] + part(count - 8, 8)?),
        17..=19 => Some((part(0, count - 16)? * POWERS[8] + part(count - 16, 8)?) * POWERS[8] + part(count - 8, 8)?),
        _ => None,
    }
}

/// A plain integer. `None` leaves the field to [`Number`].
#[inline(always)]
pub(super) fn quick_integer(window: &Window, len: usize) -> Option<i64> {
    let sign = usize::from(window[0] == b'-');
    let count = len.wrapping_sub(sign);
    let value = i64::try_from(digits_value(window, sign, count)?).ok()?;
    (value as u64 >= POWERS[count - 1] & !1).then_some(if sign == 1 { -value } else { value })
}

/// A plain decimal fraction that [`Number::exact_float`] accepts. `None` leaves the field to that.
#[inline(always)]
pub(super) fn quick_float(window: &Window, len: usize, mark: u8) -> Option<f64> {
    let sign = usize::from(window[0] == b'-');
    let run = |at| non_digits(word(window, at)).trailing_zeros() as usize / 8;
    let whole_len = match run(sign) {
        8 => 8 + run(sign + 8),
        short => short,
    };
    let mut mantissa = digits_value(window, sign, whole_len)?;
    // Masking the lowest bit lets a lone zero pass the test for leading zeros.
    if mantissa < POWERS[whole_len - 1] & !1 {
        return None;
    }
    let (end, mut scale) = (sign + whole_len, 0);
    if end != len {
        scale = len.checked_sub(end + 1).filter(|_| window[end] == mark)?;
        let fraction = digits_value(window, end + 1, scale)?;
        mantissa = mantissa.checked_mul(POWERS[scale])?.checked_add(fraction)?;
    }
    // Both operands of this division are exact, so it is rounded once.
    let value =
        if mantissa <= 1 << 52 { mantissa as i64 as f64 / FLOAT_POWERS[scale] } else { divide(mantissa, scale)? };
    Some(f64::from_bits(value.to_bits() | (sign as u64) << 63))
}

const FLOAT_POWERS: [f64; 20] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19];

/// The float nearest to a long mantissa over a power of ten, if it prints back as that mantissa. The float
/// quotient is within two steps of it, and the exact remainder says which way. Ties and powers of two give `None`.
fn divide(mantissa: u64, scale: usize) -> Option<f64> {
    const HIDDEN_BIT: i128 = 1 << 52;
    let estimate = (mantissa as f64 / FLOAT_POWERS[scale]).to_bits();
    let shift = 1075u64.checked_sub(estimate >> 52).filter(|_| scale > 0)?;
    let divisor = i128::from(POWERS[scale]);
    let mut quotient = i128::from(estimate) & (HIDDEN_BIT - 1) | HIDDEN_BIT;
    let mut remainder = (i128::from(mantissa) << shift) - quotient * divisor;
    while 2 * remainder.abs() > divisor {
        quotient += remainder.signum();
        remainder -= remainder.signum() * divisor;
    }
    let certain = 2 * remainder.abs() < divisor.min(1 << shift) && (HIDDEN_BIT + 1..2 * HIDDEN_BIT).contains(&quotient);
    certain.then(|| f64::from_bits(estimate >> 52 << 52 | (quotient - HIDDEN_BIT) as u64))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn window(text: &str) -> Window {
        let mut window = [b'7'; 64];
        window[..text.len()].copy_from_slice(text.as_bytes());
        window[text.len()] = b',';
        window
    }

    #[test]
    fn quick_parsers_agree_with_the_general_one_and_with_std() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut quick = 0;
        for round in 0..100_000 {
            let float = rng.random::<f64>() * 10f64.powi(rng.random_range(-3..17));
            let text = match round % 4 {
                0 => format!("{float}"),
                1 => format!("-{float:.*}", rng.random_range(0..20)),
                2 => (rng.random::<i64>() >> rng.random_range(0..64)).to_string(),
                _ => (0..rng.random_range(0..24))
                    .map(|_| *b"00123456789.-e/:".choose(&mut rng).unwrap() as char)
                    .collect(),
            };
            let number = Number::parse(text.as_bytes(), DecimalMark::Point).filter(|number| !number.code);
            let general = number.as_ref().and_then(Number::exact_float).map(f64::to_bits);
            assert!(general.is_none() || general == text.parse().ok().map(f64::to_bits), "{text}");
            assert!(general.is_some() || round % 4 != 0, "{text}");
            if let Some(value) = quick_float(&window(&text), text.len(), b'.') {
                assert_eq!(Some(value.to_bits()), general, "{text}");
                quick += 1;
            }
            if let Some(value) = quick_integer(&window(&text), text.len()) {
                assert_eq!(Some(value.into()), number.and_then(|number| number.scaled(0)), "{text}");
                assert_eq!(Ok(value), text.parse(), "{text}");
            }
        }
        assert!(quick > 50_000, "only {quick} values took the quick path");
    }
}
