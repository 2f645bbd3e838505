//! Comparisons with literals, as sets of a column's stored values.

use arrow_buffer::i256;
use arrow_schema::{DataType, Field};
use half::f16;
use vortical_array::{Key, RangeSet, Test, float_key};
use vortical_error::{Error, Result, invalid};

use crate::domain::{Domain, infinity_key, value_type};
use crate::temporal::{self, Measure};
use crate::{Literal, Number, Operator, literal};

/// The stored values that equal a literal: from the first that is not below it up to the first that is above it.
/// Empty when the literal falls between two values.
type Span<K> = (K, K);

/// The test for `column operator literal`. With several literals, `=` is `IN` and `<>` is `NOT IN`. None is null.
pub(crate) fn comparison(
    field: &Field,
    domain: Domain,
    operator: Operator,
    literals: &[&Literal],
    signed_nans: bool,
) -> Result<Test> {
    let mismatch = |literal| mismatch(field, domain, literal);
    if let Domain::Text | Domain::Binary = domain {
        let spans = literals.iter().map(|literal| {
            let bytes = bytes(field, domain, literal).ok_or_else(|| mismatch(literal))?;
            Ok((bytes.clone(), bytes.successor()))
        });
        return Ok(Test::Bytes(set(operator, spans.collect::<Result<_>>()?)));
    }
    let spans =
        literals.iter().map(|literal| key_span(field, domain, literal, signed_nans).ok_or_else(|| mismatch(literal)));
    let keys = set(operator, spans.collect::<Result<_>>()?);
    Ok(Test::Keys(match domain {
        // A NaN with the sign bit set fares as the others do.
        Domain::Float { width } if !signed_nans => {
            let minus_infinity = -infinity_key(width) - i256::ONE;
            if keys.contains(&infinity_key(width).successor()) {
                keys.union(RangeSet::below(minus_infinity))
            } else {
                keys.intersection(RangeSet::at_least(minus_infinity))
            }
        }
        _ => keys,
    }))
}

fn set<K: Key>(operator: Operator, spans: Vec<Span<K>>) -> RangeSet<K> {
    let ranges = spans.into_iter().map(|(start, end)| match operator {
        Operator::Eq | Operator::NotEq => (start, Some(end)),
        Operator::Lt => (K::least(), Some(start)),
        Operator::LtEq => (K::least(), Some(end)),
        Operator::Gt => (end, None),
        Operator::GtEq => (start, None),
    });
    let set = RangeSet::from_ranges(ranges);
    if operator == Operator::NotEq { set.complement() } else { set }
}

fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid")
}

fn has_zone(field: &Field) -> bool {
    matches!(value_type(field.data_type()), DataType::Timestamp(_, Some(_)))
}

fn bytes(field: &Field, domain: Domain, literal: &Literal) -> Option<Vec<u8>> {
    match literal {
        Literal::Bytes(bytes) => Some(bytes.clone()),
        Literal::Text(text) if domain == Domain::Text => Some(text.as_bytes().into()),
        Literal::Text(text) if is_uuid(field) => literal::uuid(text),
        Literal::Text(text) => literal::blob(text),
        _ => None,
    }
}

fn key_span(field: &Field, domain: Domain, literal: &Literal, signed_nans: bool) -> Option<Span<i256>> {
    let around = |(floor, exact): (i256, bool)| (if exact { floor } else { floor.successor() }, floor.successor());
    match (domain, literal) {
        (_, Literal::Text(text)) => key_span(field, domain, &read(field, domain, text.trim())?, signed_nans),
        (_, Literal::Bool(value)) => key_span(field, domain, &u8::from(*value).into(), signed_nans),
        (Domain::Bool, _) => key_span(field, Domain::Exact { scale: 0 }, literal, signed_nans),
        (Domain::Exact { scale }, Literal::Number(number)) => Some(around(number.floor(scale))),
        (Domain::Exact { scale }, Literal::Float(value)) => {
            let beyond = if *value < 0.0 { i256::MIN } else { i256::MAX };
            Some(Number::from_float(*value).map_or((beyond, beyond), |number| around(number.floor(scale))))
        }
        (Domain::Float { width }, Literal::Number(number)) => {
            // Straight to `f32`, since rounding twice may land on the neighbour.
            let text = number.to_string();
            let value = if width == 4 { text.parse::<f32>().ok()?.into() } else { text.parse().ok()? };
            Some(float_span(value, width, true, signed_nans))
        }
        (Domain::Float { width }, Literal::Float(value)) => {
            Some(float_span(*value, width, value.is_finite(), signed_nans))
        }
        (Domain::Temporal { measure: Measure::Instant, tick_nanos }, Literal::Timestamp(nanos))
        | (Domain::Temporal { measure: Measure::TimeOfDay, tick_nanos }, Literal::Time(nanos))
        | (Domain::Temporal { measure: Measure::Duration, tick_nanos }, Literal::Duration(nanos)) => {
            Some(around((i256::from_i128(nanos.div_euclid(tick_nanos)), nanos % tick_nanos == 0)))
        }
        _ => None,
    }
}

/// `finite` is whether the literal was, before any rounding.
fn float_span(value: f64, width: usize, finite: bool, signed_nans: bool) -> Span<i256> {
    let bits = match width {
        2 => f16::from_f64(value).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    let (key, infinity) = (i256::from(float_key(bits, width)), infinity_key(width));
    match key {
        _ if value.is_nan() && !signed_nans => (infinity.successor(), i256::MAX),
        i256::ZERO | i256::MINUS_ONE => (i256::MINUS_ONE, i256::ONE),
        // Too large for the type, yet short of infinity.
        _ if finite && key == infinity => (infinity, infinity),
        _ if finite && key.successor() == -infinity => (-infinity, -infinity),
        _ => (key, key.successor()),
    }
}

/// Reads text as the column's kind of value.
fn read(field: &Field, domain: Domain, text: &str) -> Option<Literal> {
    match domain {
        Domain::Bool => match &*text.to_lowercase() {
            "true" | "t" | "yes" | "y" | "1" => Some(true.into()),
            "false" | "f" | "no" | "n" | "0" => Some(false.into()),
            _ => None,
        },
        Domain::Temporal { measure: Measure::Instant, .. } => match &*text.to_lowercase() {
            "infinity" => Some(Literal::Timestamp(i128::MAX)),
            "-infinity" => Some(Literal::Timestamp(i128::MIN)),
            _ => {
                // A column without a zone holds wall-clock times, so SQL ignores a zone in the text.
                let time = temporal::timestamp(text)?;
                Some(Literal::Timestamp(if has_zone(field) { time.instant } else { time.wall_clock }))
            }
        },
        Domain::Temporal { measure: Measure::TimeOfDay, .. } => temporal::time(text).map(Literal::Time),
        Domain::Temporal { measure: Measure::Duration, .. } => temporal::duration(text).map(Literal::Duration),
        _ => Number::parse(text).map(Literal::Number).or_else(|| text.parse().ok().map(Literal::Float)),
    }
}

fn mismatch(field: &Field, domain: Domain, literal: &Literal) -> Error {
    let example = match domain {
        Domain::Null | Domain::Bool => "true",
        Domain::Exact { .. } | Domain::Float { .. } => "12.5",
        Domain::Temporal { measure: Measure::Instant, .. } => "'2024-01-31' or '2024-01-31 13:05:00'",
        Domain::Temporal { measure: Measure::TimeOfDay, .. } => "'13:05:00'",
        Domain::Temporal { measure: Measure::Duration, .. } => "'90 minutes' or '01:30:00'",
        Domain::Text => "'text', in single quotes",
        Domain::Binary if is_uuid(field) => "'123e4567-e89b-12d3-a456-426614174000'",
        Domain::Binary => r"'\xCA\xFE'",
    };
    invalid!("cannot compare {} with {literal}; write a value such as {example}", value_type(field.data_type()))
}
