//! Gives each expression the value that it has in Rust.
//!
//! The syntax tree has lost its types, and `val`, `into` and `index` with them. Widths come back
//! from the signals: an operation is as wide as its left operand, and an assignment resizes.

use super::Outcome;
use super::frame::Frame;
use crate::verilog::netlist::{NodeId, Operator, mask};
use rust_hdl_core::prelude::ast::{
    VerilogExpression as Expression, VerilogLiteral, VerilogOp, VerilogOpUnary,
};

#[derive(Clone)]
pub enum Value {
    /// An integer, which takes the width of what it meets, and its name if it has one.
    Number(u64, Option<String>),
    Word(NodeId),
    /// The scalar fields, each with its path, such as `$head$valid`.
    Record(Vec<(String, NodeId)>),
}

impl Value {
    fn of(fields: Vec<(String, NodeId)>) -> Self {
        match &fields[..] {
            [(path, word)] if path.is_empty() => Self::Word(*word),
            _ => Self::Record(fields),
        }
    }
}

impl Frame<'_> {
    pub fn evaluate(&mut self, expression: &Expression) -> Outcome<Value> {
        Ok(Value::Word(match expression {
            Expression::Signal(path) => return self.named(path),
            Expression::Literal(literal) => return self.literal(literal),
            Expression::Paren(inner) => return self.evaluate(inner),
            Expression::Slice(whole, width, offset) => return self.slice(whole, *width, offset),
            Expression::Index(whole, index) => return self.slice(whole, 1, index),
            Expression::Binary(left, operator, right) => {
                let left = self.evaluate(left)?;
                // The right side may name what exists only in the builds that reach it.
                if let (Value::Word(word), VerilogOp::LogicalAnd | VerilogOp::LogicalOr) = (&left, operator)
                    && self.graph.value(*word) == Some(matches!(operator, VerilogOp::LogicalOr).into())
                {
                    return Ok(left);
                }
                let right = self.evaluate(right)?;
                return self.binary(left, operator, right);
            }
            Expression::Unary(operator, operand) => match self.evaluate(operand)? {
                Value::Number(number, _) if matches!(operator, VerilogOpUnary::Not) => {
                    return Ok(Value::Number(!number, None));
                }
                operand => self.unary(operator, operand)?,
            },
            Expression::IndexReplace(word, index, bit) => self.replace_bit(word, index, bit)?,
            Expression::Cast(value, width) => match self.evaluate(value)? {
                number @ Value::Number(..) if *width == 64 => return Ok(number),
                record @ Value::Record(_) => return Ok(record),
                value => self.fit(value, *width)?,
            },
            Expression::Signed(_) | Expression::Unsigned(_) => return Err("words are unsigned".into()),
        }))
    }

    pub fn word(&mut self, expression: &Expression) -> Outcome<NodeId> {
        let value = self.evaluate(expression)?;
        self.as_word(value)
    }

    pub fn as_word(&mut self, value: Value) -> Outcome<NodeId> {
        match value {
            Value::Number(number, name) => Ok(self.graph.named_constant(64, number, name)),
            Value::Word(word) => Ok(word),
            Value::Record(_) => Err("a record is used as a number".into()),
        }
    }

    /// Refuses a number that does not fit, on which the simulation panics.
    pub fn fit(&mut self, value: Value, width: usize) -> Outcome<NodeId> {
        match value {
            Value::Number(number, _) if number > mask(width) => {
                Err(format!("{number} does not fit in {width} bits"))
            }
            _ => self.as_word(value).map(|word| self.graph.resize(word, width)),
        }
    }

    pub fn named(&mut self, path: &str) -> Outcome<Value> {
        let path = self.resolve(path)?;
        if let Some(part) = path.strip_suffix("$is_present()") {
            return Ok(Value::Word(self.graph.constant(1, self.is_present(part).into())));
        }
        if let Some(slots) = self.find(&path) {
            let depth = path.split('$').skip_while(|part| *part != "val()").skip(1).count();
            let mut fields = vec![];
            for slot in slots {
                let inner = self.slots[slot].path[depth..].iter().map(|part| format!("${part}")).collect();
                fields.push((inner, self.read(slot)?));
            }
            return Ok(Value::of(fields));
        }
        if let Some((_, value)) = self.bindings.iter().rfind(|(key, _)| *key == path) {
            return Ok(value.clone());
        }
        let fields: Vec<_> = (self.bindings.iter())
            .filter_map(|(key, value)| match (key.strip_prefix(&path)?, value) {
                (inner, Value::Word(word)) if inner.starts_with('$') => Some((inner.to_string(), *word)),
                _ => None,
            })
            .collect();
        if !fields.is_empty() {
            return Ok(Value::Record(fields));
        }
        let unknown = || format!("`{}` is not a signal or a constant", path.replace('$', "."));
        self.index(&path).map(|number| Value::Number(number, None)).ok_or_else(unknown)
    }

    fn literal(&mut self, literal: &VerilogLiteral) -> Outcome<Value> {
        let text = format!("{literal:x}");
        match text.split_once("'h").map(|(bits, digits)| (bits, u64::from_str_radix(digits, 16))) {
            Some(("1", Ok(bit))) => Ok(Value::Word(self.graph.constant(1, bit))),
            Some((_, Ok(number))) => Ok(Value::Number(number, None)),
            _ => Err(format!("the literal {text} is not an unsigned number of 64 bits")),
        }
    }

    /// An offset is a `usize`, so the operators outside its brackets do not wrap at a word's width.
    fn offset(&mut self, expression: &Expression) -> Outcome<NodeId> {
        let Expression::Binary(left, operator, right) = expression else {
            return self.word(expression);
        };
        let mut side = |side: &Expression| {
            let word = self.offset(side)?;
            if matches!(side, Expression::Paren(_)) && self.graph.width(word) < 64 {
                return Err("brackets in an offset hide where `index` is called; use a local".to_string());
            }
            Ok(Value::Word(self.graph.resize(word, 64)))
        };
        let (left, right) = (side(left)?, side(right)?);
        let value = self.binary(left, operator, right)?;
        self.as_word(value)
    }

    fn slice(&mut self, whole: &Expression, width: usize, offset: &Expression) -> Outcome<Value> {
        let (whole, offset) = (self.evaluate(whole)?, self.offset(offset)?);
        let whole = self.as_word(whole)?;
        let shifted = self.graph.binary(Operator::ShiftRight, whole, offset);
        Ok(Value::Word(self.graph.resize(shifted, width)))
    }

    fn replace_bit(&mut self, word: &Expression, index: &Expression, bit: &Expression) -> Outcome<NodeId> {
        let (word, index, bit) = (self.word(word)?, self.offset(index)?, self.word(bit)?);
        let graph = &mut *self.graph;
        if let Some(index) = graph.value(index) {
            return Ok(graph.replace_bit(word, index as usize, bit));
        }
        let one = graph.constant(graph.width(word), 1);
        let place = graph.binary(Operator::ShiftLeft, one, index);
        let others = graph.not(place);
        let (set, cleared) =
            (graph.binary(Operator::Or, word, place), graph.binary(Operator::And, word, others));
        Ok(graph.mux(bit, set, cleared))
    }

    fn unary(&mut self, operator: &VerilogOpUnary, operand: Value) -> Outcome<NodeId> {
        let word = self.as_word(operand)?;
        Ok(match operator {
            VerilogOpUnary::Not => self.graph.not(word),
            VerilogOpUnary::Xor => self.graph.parity(word),
            VerilogOpUnary::All => self.graph.holds(word, u64::MAX),
            VerilogOpUnary::Any => {
                let none = self.graph.holds(word, 0);
                self.graph.not(none)
            }
            VerilogOpUnary::Neg => return Err("an unsigned word cannot be negated".into()),
        })
    }

    fn binary(&mut self, left: Value, operator: &VerilogOp, right: Value) -> Outcome<Value> {
        let operator = match operator {
            VerilogOp::Add => Operator::Add,
            VerilogOp::Sub => Operator::Subtract,
            VerilogOp::Mul => Operator::Multiply,
            VerilogOp::BitAnd | VerilogOp::LogicalAnd => Operator::And,
            VerilogOp::BitOr | VerilogOp::LogicalOr => Operator::Or,
            VerilogOp::BitXor => Operator::Xor,
            VerilogOp::Shl => Operator::ShiftLeft,
            VerilogOp::Shr => Operator::ShiftRight,
            comparison => {
                let test = match comparison {
                    VerilogOp::Eq | VerilogOp::Ne => self.compare(Operator::Equal, left, right)?,
                    VerilogOp::Lt | VerilogOp::Ge => self.compare(Operator::Less, left, right)?,
                    _ => self.compare(Operator::Less, right, left)?,
                };
                let is_inverse = matches!(comparison, VerilogOp::Ne | VerilogOp::Ge | VerilogOp::Le);
                return Ok(Value::Word(if is_inverse { self.graph.not(test) } else { test }));
            }
        };
        if let (Value::Number(left, _), Value::Number(right, _)) = (&left, &right) {
            return Ok(Value::Number(operator.apply(*left, *right), None));
        }
        let left = self.as_word(left)?;
        let right = match operator {
            Operator::ShiftLeft | Operator::ShiftRight => self.as_word(right)?,
            _ => self.fit(right, self.graph.width(left))?,
        };
        Ok(Value::Word(self.graph.binary(operator, left, right)))
    }

    pub fn compare(&mut self, operator: Operator, left: Value, right: Value) -> Outcome<NodeId> {
        if let (Operator::Equal, Value::Record(left), Value::Record(right)) = (operator, &left, &right) {
            let mut all = self.graph.constant(1, 1);
            for (&(_, left), &(_, right)) in left.iter().zip(right) {
                let same = self.graph.binary(operator, left, right);
                all = self.graph.binary(Operator::And, all, same);
            }
            return Ok(all);
        }
        let needs = |value: &Value| match value {
            Value::Number(number, _) => number.checked_ilog2().unwrap_or(0) as usize + 1,
            Value::Word(word) => self.graph.width(*word),
            Value::Record(_) => 1,
        };
        let width = needs(&left).max(needs(&right));
        let (left, right) = (self.fit(left, width)?, self.fit(right, width)?);
        Ok(self.graph.binary(operator, left, right))
    }
}
