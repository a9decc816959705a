//! From expressions to instructions.

use super::assembly::{Assembly, Label};
use super::constant::{Constant, GIVEN, Values, evaluate, unknown_call};
use super::parse::KBPS_PER_BYTE_PER_NS;
use super::syntax::Expression::{self, Call, Element, Name, Number};
use super::syntax::{Checked, fault};
use rnic_cc::isa::{BY_HOP, FACTOR_SHIFT, FRACTION_BITS, Opcode};

const STEP: f64 = 1.0 / (1 << FRACTION_BITS) as f64;
/// log2 from 1 to 2, within 2 × 10⁻⁵: the Chebyshev interpolant's coefficients, the highest power's first.
const LOG2_POLYNOMIAL: [f64; 6] =
    [0.043_005, -0.402_513_4, 1.589_474_3, -3.489_878_6, 5.047_855_4, -2.787_926_2];
/// Each makes a quotient's error 30,000 times smaller, and a quotient is below 2³¹.
const REMAINDER_ROUNDS: usize = 3;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Parameter,
    /// It can be read but not set.
    Fixed(u8),
    Variable(u8),
    Array {
        first: u8,
        length: u8,
    },
    /// A field in Mb/s.
    Megabits(u8),
    /// It can only be set.
    Output,
}

#[derive(Default)]
pub struct Lowering {
    pub assembly: Assembly,
    /// The latest last.
    pub names: Vec<(String, Meaning)>,
    /// Arrays can be used.
    pub has_hop: bool,
    /// The handler is `on timer`.
    pub in_timer: bool,
}

impl Lowering {
    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        self.names.iter().rev().find(|(own, _)| own == name).map(|&(_, meaning)| meaning)
    }

    pub fn look_up(&self, name: &str) -> Checked<Meaning> {
        self.meaning(name).map_or_else(
            || {
                let known = self.names.iter().map(|(own, _)| own).filter(|own| !own.starts_with(' '));
                let likeness = |own: &&String| strsim::normalized_damerau_levenshtein(own, name);
                let nearest =
                    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("some names are given");
                fault(
                    self.assembly.line,
                    format_args!("`{name}` is unknown here; the nearest name is `{nearest}`"),
                )
            },
            Ok,
        )
    }

    pub fn is_constant(&self, expression: &Expression) -> bool {
        !expression.mentions(&|name| self.meaning(name) != Some(Meaning::Parameter))
    }

    /// Whether its form shows that it is never negative.
    fn is_unsigned(&self, expression: &Expression) -> bool {
        match expression {
            Number(value) => *value >= 0.0,
            Name(name) => {
                GIVEN.contains(&name.as_str())
                    || name == "rate"
                    || matches!(self.meaning(name), Some(Meaning::Fixed(_) | Meaning::Megabits(_)))
            }
            Element(_) => false,
            Call(name, arguments) => match name.as_str() {
                "pow" if small_exponent(arguments).is_some() => self.is_unsigned(&arguments[0]),
                "positive" | "abs" | "sqrt" | "fraction" | "pow" | "%" => true,
                "max" => arguments.iter().any(|argument| self.is_unsigned(argument)),
                "clamp" => arguments.iter().skip(1).all(|argument| self.is_unsigned(argument)),
                "+" | "*" | "/" | "min" | "floor" => {
                    arguments.iter().all(|argument| self.is_unsigned(argument))
                }
                _ => false,
            },
        }
    }

    /// Of a name or an element.
    pub fn place_of(&self, expression: &Expression) -> Checked<u8> {
        let line = self.assembly.line;
        let (Name(name) | Element(name)) = expression else { return fault(line, "expected a name") };
        match (expression, self.look_up(name)?) {
            (Name(_), Meaning::Fixed(place) | Meaning::Variable(place) | Meaning::Megabits(place)) => {
                Ok(place)
            }
            (Name(_), Meaning::Array { .. }) => {
                fault(line, format_args!("`{name}` is an array: write `{name}[hop]`"))
            }
            (_, Meaning::Array { first, .. }) if self.has_hop => Ok(BY_HOP | first),
            (_, Meaning::Array { .. }) => fault(line, "only `on telemetry` can use an array"),
            (Name(_), _) => {
                fault(line, format_args!("`{name}` can be set but not read; keep a copy in a state"))
            }
            _ => fault(line, format_args!("`{name}` is no array")),
        }
    }

    /// Where the value is afterwards: in `destination`, if there is one.
    pub fn value(&mut self, expression: &Expression, destination: Option<u8>) -> Checked<u8> {
        let place = match expression {
            _ if self.is_constant(expression) => {
                self.assembly.constant(Constant::Value(expression.clone()))?
            }
            Call(name, arguments) => return self.call(name, arguments, destination),
            Name(name) if let Some(Meaning::Megabits(place)) = self.meaning(name) => {
                let divisor = Constant::Divisor(Number(KBPS_PER_BYTE_PER_NS / 1e3));
                let (base, factor) = (self.assembly.temporaries, self.assembly.constant(divisor)?);
                return self.result(Opcode::Scale, [place, factor], base, destination);
            }
            _ => self.place_of(expression)?,
        };
        destination
            .map_or(Ok(place), |destination| self.assembly.copy(destination, place).map(|()| destination))
    }

    /// Frees the temporaries above `base`.
    fn result(
        &mut self,
        opcode: Opcode,
        [first, second]: [u8; 2],
        base: u8,
        destination: Option<u8>,
    ) -> Checked<u8> {
        let held = std::mem::replace(&mut self.assembly.temporaries, base);
        let destination = destination.map_or_else(|| self.assembly.temporary(), Ok)?;
        let after = self.assembly.temporaries;
        self.assembly.temporaries = held.max(after);
        self.assembly.emit(opcode, destination, first, second)?;
        self.assembly.temporaries = after;
        Ok(destination)
    }

    fn factor(&mut self, opcode: Opcode, argument: &Expression) -> Checked<u8> {
        let base = self.assembly.temporaries;
        let argument = self.value(argument, None)?;
        self.result(opcode, [argument; 2], base, None)
    }

    /// The factor that multiplies by `pow(base, exponent)`.
    fn power(&mut self, arguments: &[Expression]) -> Checked<u8> {
        let [base, exponent] = arguments else {
            return unknown_call(self.assembly.line, "pow", arguments.len());
        };
        if !self.is_constant(base) {
            let doublings =
                Expression::call("*", [Expression::call("log2", [base.clone()]), exponent.clone()]);
            return self.halving(Expression::call("-", [Number(0.0), doublings]));
        }
        let each = Expression::call("-", [Number(0.0), Expression::call("log2", [base.clone()])]);
        // A small logarithm keeps more bits as a multiple of 1/1,024.
        let fine = Expression::call("*", [exponent.clone(), Expression::call("*", [each, Number(1_024.0)])]);
        self.halving(Expression::call("/", [fine, Number(1_024.0)]))
    }

    fn halving(&mut self, halvings: Expression) -> Checked<u8> {
        self.factor(Opcode::Halving, &Expression::call("clamp", [halvings, Number(-23.0), Number(40.0)]))
    }

    /// Two values whose difference is the logarithm. A reciprocal's shift gives the whole part, and a polynomial of
    /// its mantissa the rest.
    fn logarithm(&mut self, argument: &Expression) -> Checked<[u8; 2]> {
        let factor = self.factor(Opcode::Reciprocal, argument)?;
        let (mantissa, sum) = (self.assembly.temporary()?, self.assembly.temporary()?);
        let [low_bits, high_bits] =
            [self.value(&Number(4.0 - STEP), None)?, self.value(&Number(63.0), None)?];
        let down = self.assembly.constant(Constant::Divisor(Number((1u64 << FACTOR_SHIFT) as f64 * STEP)))?;
        self.assembly.emit(Opcode::And, mantissa, factor, low_bits)?;
        self.assembly.emit(Opcode::Scale, factor, factor, down)?;
        self.assembly.emit(Opcode::And, factor, factor, high_bits)?;
        let mut coefficients = LOG2_POLYNOMIAL;
        coefficients[coefficients.len() - 1] += f64::from(FRACTION_BITS);
        let mut partial = self.value(&Number(coefficients[0]), None)?;
        for &coefficient in &coefficients[1..] {
            let coefficient = self.value(&Number(coefficient), None)?;
            self.assembly.emit(Opcode::Multiply, sum, std::mem::replace(&mut partial, sum), mantissa)?;
            self.assembly.emit(Opcode::Add, sum, sum, coefficient)?;
        }
        Ok([factor, sum])
    }

    /// From 0 up to the divisor's magnitude, and exact: what an inexact quotient leaves over is divided again.
    fn remainder(&mut self, dividend: &Expression, divisor: &Expression) -> Checked<u8> {
        let (rest, multiple) = (self.assembly.temporary()?, self.assembly.temporary()?);
        self.value(dividend, Some(rest))?;
        let magnitude = if self.is_unsigned(divisor) {
            divisor.clone()
        } else {
            Expression::call("abs", [divisor.clone()])
        };
        let divisor = self.value(&magnitude, None)?;
        let factor = match self.is_constant(&magnitude) {
            true => self.assembly.constant(Constant::Divisor(magnitude))?,
            false => self.result(Opcode::Reciprocal, [divisor; 2], self.assembly.temporaries, None)?,
        };
        let [whole_bits, zero] = [self.value(&Number(-1.0), None)?, self.value(&Number(0.0), None)?];
        for _ in 0..REMAINDER_ROUNDS {
            self.assembly.emit(Opcode::Scale, multiple, rest, factor)?;
            self.assembly.emit(Opcode::And, multiple, multiple, whole_bits)?;
            self.assembly.emit(Opcode::Multiply, multiple, multiple, divisor)?;
            self.assembly.emit(Opcode::Subtract, rest, rest, multiple)?;
        }
        for (is_right, bound, correction) in
            [(Opcode::NotBelow, zero, Opcode::Add), (Opcode::Below, divisor, Opcode::Subtract)]
        {
            let skip = self.assembly.branch(is_right, rest, bound)?;
            self.assembly.emit(correction, rest, rest, divisor)?;
            self.assembly.place(skip);
        }
        Ok(rest)
    }

    fn call(&mut self, name: &str, arguments: &[Expression], destination: Option<u8>) -> Checked<u8> {
        let base = self.assembly.temporaries;
        let (opcode, first, second) = match (name, arguments) {
            ("positive", [a]) => return self.value(a, destination),
            ("/", [a, b]) if evaluate(b, &Values::new(), 0).is_ok_and(|value| value < 0.0) => {
                let negated = [a, b].map(|value| Expression::call("-", [Number(0.0), value.clone()]));
                return self.call("/", &negated, destination);
            }
            ("/", [a, b]) if self.is_constant(b) => {
                (Opcode::Scale, self.value(a, None)?, self.assembly.constant(Constant::Divisor(b.clone()))?)
            }
            ("/", [a, Call(root, b)]) if root == "sqrt" && b.len() == 1 => {
                (Opcode::Scale, self.value(a, None)?, self.factor(Opcode::InverseRoot, &b[0])?)
            }
            ("/", [a, b]) if self.is_unsigned(b) => {
                (Opcode::Scale, self.value(a, None)?, self.factor(Opcode::Reciprocal, b)?)
            }
            ("/", [a, b]) => {
                // The engine has reciprocals of positive values only, so both sides change sign if need be.
                let (dividend, divisor) = (self.assembly.temporary()?, self.assembly.temporary()?);
                self.value(a, Some(dividend))?;
                self.value(b, Some(divisor))?;
                let zero = self.value(&Number(0.0), None)?;
                let positive = self.assembly.branch(Opcode::NotBelow, divisor, zero)?;
                self.assembly.emit(Opcode::Subtract, dividend, zero, dividend)?;
                self.assembly.emit(Opcode::Subtract, divisor, zero, divisor)?;
                self.assembly.place(positive);
                self.assembly.emit(Opcode::Reciprocal, divisor, divisor, divisor)?;
                (Opcode::Scale, dividend, divisor)
            }
            ("%", [a, Number(b)]) if *b >= 1.0 && b.log2().fract() == 0.0 => {
                (Opcode::And, self.value(a, None)?, self.value(&Number(b - STEP), None)?)
            }
            ("%", [a, b]) => self.remainder(a, b).map(|rest| (Opcode::And, rest, rest))?,
            ("log2", [a]) => self.logarithm(a).map(|[whole, less]| (Opcode::Subtract, whole, less))?,
            ("pow", [a, _]) if let Some(count) = small_exponent(arguments) => {
                let (value, product) = (self.value(a, None)?, self.assembly.temporary()?);
                let mut partial = value;
                for _ in 2..count {
                    self.assembly.emit(
                        Opcode::Multiply,
                        product,
                        std::mem::replace(&mut partial, product),
                        value,
                    )?;
                }
                (Opcode::Multiply, partial, value)
            }
            ("*", [a, b @ Call(power, arguments)])
                if power == "pow" && !self.is_constant(b) && small_exponent(arguments).is_none() =>
            {
                (Opcode::Scale, self.value(a, None)?, self.power(arguments)?)
            }
            ("pow", _) => (Opcode::Scale, self.value(&Number(1.0), None)?, self.power(arguments)?),
            ("sqrt", [a]) => {
                let (value, factor) = (self.value(a, None)?, self.assembly.temporary()?);
                self.assembly.emit(Opcode::InverseRoot, factor, value, value)?;
                (Opcode::Scale, value, factor)
            }
            ("abs", [a]) => {
                let (value, zero) = (self.value(a, None)?, self.value(&Number(0.0), None)?);
                let negative = self.assembly.temporary()?;
                self.assembly.emit(Opcode::Subtract, negative, zero, value)?;
                // Compared with 0, as the difference of a large value and its negative would wrap.
                self.assembly.emit(Opcode::Most, negative, negative, zero)?;
                self.assembly.emit(Opcode::Add, negative, negative, negative)?;
                (Opcode::Add, value, negative)
            }
            ("floor", [a]) => (Opcode::And, self.value(a, None)?, self.value(&Number(-1.0), None)?),
            ("fraction", [a]) => {
                let mask = Expression::call("-", [Number(1.0), Number(STEP)]);
                (Opcode::And, self.value(a, None)?, self.value(&mask, None)?)
            }
            ("clamp", [value, least, most]) => {
                let raised = Expression::call("max", [value.clone(), least.clone()]);
                (Opcode::Least, self.value(&raised, None)?, self.value(most, None)?)
            }
            ("+" | "-" | "*" | "min" | "max", [a, b]) => {
                let opcode = match name {
                    "+" => Opcode::Add,
                    "-" => Opcode::Subtract,
                    "*" => Opcode::Multiply,
                    "min" => Opcode::Least,
                    _ => Opcode::Most,
                };
                (opcode, self.value(a, None)?, self.value(b, None)?)
            }
            _ => return unknown_call(self.assembly.line, name, arguments.len()),
        };
        self.result(opcode, [first, second], base, destination)
    }

    /// Branches away if the condition's truth is `when`.
    pub fn test(&mut self, condition: &Expression, when: bool) -> Checked<Label> {
        let zero = Number(0.0);
        let (sign, a, b) = match condition {
            Call(sign, parts) if sign == "not" => return self.test(&parts[0], !when),
            Call(sign, parts) if sign == "and" || sign == "or" => {
                let decisive = sign == "or";
                let (early, mut away) = (self.test(&parts[0], decisive)?, self.test(&parts[1], when)?);
                if decisive == when {
                    away.join(early)
                } else {
                    self.assembly.place(early)
                }
                return Ok(away);
            }
            Call(sign, parts) if compares(condition) => {
                if parts.iter().any(compares) {
                    return fault(self.assembly.line, "comparisons do not chain: join them with `and`");
                }
                (sign.as_str(), &parts[0], &parts[1])
            }
            _ => ("!=", condition, &zero),
        };
        let base = self.assembly.temporaries;
        let (a, b) = (self.value(a, None)?, self.value(b, None)?);
        let (first, second) = if matches!(sign, ">" | "<=") { (b, a) } else { (a, b) };
        let opcode = match (sign, when) {
            ("<" | ">", true) | ("<=" | ">=", false) => Opcode::Below,
            ("==", true) | ("!=", false) => Opcode::Equal,
            ("==" | "!=", _) => Opcode::Unequal,
            _ => Opcode::NotBelow,
        };
        let away = self.assembly.branch(opcode, first, second)?;
        self.assembly.temporaries = base;
        Ok(away)
    }
}

/// Of the arguments of `pow`, if a few multiplications give the power exactly and with its sign.
fn small_exponent(arguments: &[Expression]) -> Option<u8> {
    (2..=8).find(|&count| matches!(arguments, [_, Number(exponent)] if *exponent == f64::from(count)))
}

fn compares(expression: &Expression) -> bool {
    matches!(expression, Call(sign, _) if sign.starts_with(['<', '>', '=', '!']))
}
