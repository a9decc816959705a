//! From expressions to instructions.

use super::assembly::{Assembly, Label};
use super::constant::{Constant, GIVEN, Values, evaluate, unknown_call};
use super::parse::KBPS_PER_BYTE_PER_NS;
use super::syntax::Expression::{self, Call, Element, Name, Number};
use super::syntax::{Checked, fault};
use rnic_cc::isa::{BY_HOP, FRACTION_BITS, Opcode};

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
                "positive" | "abs" | "sqrt" | "fraction" | "pow" => true,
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
            return fault(self.assembly.line, "the base of `pow` takes only parameters and numbers");
        }
        let each = Expression::call("-", [Number(0.0), Expression::call("log2", [base.clone()])]);
        // A small logarithm keeps more bits as a multiple of 1/1,024.
        let fine = Expression::call("*", [exponent.clone(), Expression::call("*", [each, Number(1_024.0)])]);
        let halvings = Expression::call("/", [fine, Number(1_024.0)]);
        self.factor(Opcode::Halving, &Expression::call("clamp", [halvings, Number(-23.0), Number(40.0)]))
    }

    fn call(&mut self, name: &str, arguments: &[Expression], destination: Option<u8>) -> Checked<u8> {
        let base = self.assembly.temporaries;
        let step = Number(f64::from(1 << FRACTION_BITS).recip());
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
            ("*", [a, b @ Call(power, arguments)]) if power == "pow" && !self.is_constant(b) => {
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
                let mask = Expression::call("-", [Number(1.0), step]);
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

fn compares(expression: &Expression) -> bool {
    matches!(expression, Call(sign, _) if sign.starts_with(['<', '>', '=', '!']))
}
