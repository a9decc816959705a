//! What is worked out before a program runs: parameters, and expressions of nothing else.

use super::parse::KBPS_PER_BYTE_PER_NS;
use super::syntax::{Checked, Expression, fault};
use rnic_cc::isa::{FACTOR_SHIFT, FRACTION_BITS, MANTISSA_BITS, WORD_BITS};
use std::collections::BTreeMap;

const ONE: f64 = (1u64 << FRACTION_BITS) as f64;

/// What a program knows of the place where it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Environment {
    pub line_rate_kbps: u64,
    pub min_rate_kbps: u64,
    pub base_rtt_ns: u64,
    /// Of a full packet, as the NIC reports it when sent.
    pub packet_bytes: u64,
    pub payload_bytes: u64,
}

pub const GIVEN: [&str; 5] = ["line_rate", "min_rate", "base_rtt", "mtu", "payload"];

pub type Values = BTreeMap<String, f64>;

impl Environment {
    pub(super) fn values(self) -> Values {
        let rates = [self.line_rate_kbps, self.min_rate_kbps].map(|kbps| kbps as f64 / KBPS_PER_BYTE_PER_NS);
        let rest = [self.base_rtt_ns, self.packet_bytes, self.payload_bytes].map(|value| value as f64);
        GIVEN.map(String::from).into_iter().zip(rates.into_iter().chain(rest)).collect()
    }
}

/// One word of a program's constants.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Value(Expression),
    /// The factor that divides by it.
    Divisor(Expression),
}

impl Constant {
    /// Its value, if that is not 0 but the engine would hold it as 0.
    pub fn vanishing(&self, values: &Values) -> Option<f64> {
        let Self::Value(expression) = self else { return None };
        evaluate(expression, values, 0).ok().filter(|&value| value != 0.0 && (value * ONE).round() == 0.0)
    }

    pub fn word(&self, values: &Values, line: usize) -> Checked<u64> {
        let (Self::Value(expression) | Self::Divisor(expression)) = self;
        let value = evaluate(expression, values, line)?;
        if value.abs() * ONE >= (1u64 << (WORD_BITS - 1)) as f64 {
            return fault(line, format_args!("a value here is {value}, and the engine holds less than 2^31"));
        }
        if let Self::Value(_) = self {
            return Ok((value * ONE).round() as i64 as u64 & ((1 << WORD_BITS) - 1));
        }
        if value * ONE < 1.0 {
            return fault(line, format_args!("a divisor here is {value}, and must be at least 2^-22"));
        }
        let place = ((value * ONE) as u64).ilog2();
        let mantissa = (1u128 << (MANTISSA_BITS + place + 1)) as f64 / (value * ONE);
        // The bit above a plain mantissa's is used too, unless the divisor is a power of two.
        let (mantissa, shift) = match mantissa.round() as u64 {
            whole if whole >> (MANTISSA_BITS + 1) == 0 => (whole, place + 2),
            whole => (whole / 2, place + 1),
        };
        Ok(u64::from(shift) << FACTOR_SHIFT | mantissa)
    }
}

pub fn evaluate(expression: &Expression, values: &Values, line: usize) -> Checked<f64> {
    let (name, arguments) = match expression {
        Expression::Number(value) => return Ok(*value),
        Expression::Element(name) => return fault(line, format_args!("`{name}` is no array")),
        Expression::Name(name) => {
            let cause = format_args!("`{name}` is not a parameter that is declared above");
            return values.get(name).map_or_else(|| fault(line, cause), |&value| Ok(value));
        }
        Expression::Call(name, arguments) => (name.as_str(), arguments),
    };
    let arguments = arguments.iter().map(|argument| evaluate(argument, values, line));
    let arguments = arguments.collect::<Checked<Vec<_>>>()?;
    let value = match (name, &arguments[..]) {
        ("+", [a, b]) => a + b,
        ("-", [a, b]) => a - b,
        ("*", [a, b]) => a * b,
        ("/", [a, b]) => a / b,
        ("%", &[a, b]) => a.rem_euclid(b),
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        ("clamp", &[value, least, most]) => value.max(least).min(most),
        ("abs", [a]) => a.abs(),
        ("positive", &[a]) => a,
        ("floor", [a]) => a.floor(),
        ("fraction", [a]) => a - a.floor(),
        ("sqrt", [a]) => a.sqrt(),
        ("log2", [a]) => a.log2(),
        ("pow", &[base, exponent]) => base.powf(exponent),
        (name, arguments) => return unknown_call(line, name, arguments.len()),
    };
    if value.is_nan() {
        let arguments: Vec<_> = arguments.iter().map(f64::to_string).collect();
        return fault(line, format_args!("`{name}` of {} is not a number", arguments.join(" and ")));
    }
    Ok(value)
}

/// What to say of a call that gives no number.
pub fn unknown_call<T>(line: usize, name: &str, arguments: usize) -> Checked<T> {
    let cause = match name {
        "<" | "<=" | ">" | ">=" | "==" | "!=" | "and" | "or" | "not" => {
            format!("`{name}` can only stand in an `if`")
        }
        "abs" | "floor" | "fraction" | "sqrt" | "log2" | "positive" => {
            format!("`{name}` takes 1 value, not {arguments}")
        }
        "min" | "max" | "pow" => format!("`{name}` takes 2 values, not {arguments}"),
        "clamp" => format!("`clamp` takes 3 values, not {arguments}"),
        _ => format!(
            "unknown function `{name}`; there are min, max, clamp, abs, floor, fraction, sqrt, pow, log2 and positive"
        ),
    };
    fault(line, cause)
}
