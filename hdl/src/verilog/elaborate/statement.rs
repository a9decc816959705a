//! Runs statements on symbols: loops are unrolled, and branches meet again in multiplexers.

use super::expression::Value;
use super::frame::Frame;
use super::{Outcome, constant_name};
use crate::syntax::{CONSTANT, LET};
use crate::verilog::netlist::{NodeId, Operator};
use rust_hdl_core::prelude::ast::{
    VerilogBlockOrConditional as Otherwise, VerilogConditional, VerilogExpression as Expression,
    VerilogMatch, VerilogStatement as Statement,
};
use std::collections::BTreeSet;
use std::ops::Range;

/// A branch's condition and its statements.
type Arm<'a> = (NodeId, &'a [Statement]);

/// `due@3$ns` gives `due_ns`. A key that starts with `@` has no name.
fn wire_name(key: &str) -> Option<String> {
    let (name, rest) = key.split_once('@').filter(|(name, _)| !name.is_empty())?;
    Some(
        format!("{name}{}", rest.trim_start_matches(|letter: char| letter.is_ascii_digit()))
            .replace('$', "_"),
    )
}

impl Frame<'_> {
    pub fn run(&mut self, statements: &[Statement]) -> Outcome<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Outcome<()> {
        match statement {
            Statement::Assignment(Expression::Signal(target), value)
                if target.starts_with(CONSTANT) || target.starts_with(LET) =>
            {
                let key = target.rsplit(' ').next().unwrap_or_default();
                let name = key.split('@').next().unwrap_or_default();
                let value = self.evaluate(value).map_err(|cause| format!("in `{name}`, {cause}"))?;
                let value = if target.starts_with(CONSTANT) { self.name_constant(key, value) } else { value };
                self.bind(key.into(), value);
                Ok(())
            }
            Statement::Assignment(target, value) => self.assign(self.target(target)?, value),
            Statement::If(conditional) => self.conditional(conditional),
            Statement::Match(selection) => self.selection(selection),
            Statement::Loop(repeat) => (repeat.from.as_usize()..repeat.to.as_usize()).try_for_each(|count| {
                let outer = self.bindings.len();
                self.bind(repeat.index.clone(), Value::Number(count as u64, None));
                self.run(&repeat.block)?;
                self.bindings.truncate(outer);
                Ok(())
            }),
            Statement::Macro(statements) => self.run(statements),
            Statement::Comment(_) => Ok(()),
            Statement::Link(_) | Statement::SliceAssignment { .. } => {
                Err("its `#[hdl_gen]` is RustHDL's, not this crate's".into())
            }
        }
    }

    fn name_constant(&mut self, key: &str, value: Value) -> Value {
        let name = wire_name(key).map(|name| constant_name(&name));
        match value {
            Value::Number(number, _) => Value::Number(number, name),
            Value::Word(word) => {
                let (width, value) = (self.graph.width(word), self.graph.value(word));
                Value::Word(value.map_or(word, |value| self.graph.named_constant(width, value, name)))
            }
            record => record,
        }
    }

    fn bind(&mut self, key: String, value: Value) {
        let first = self.bindings.len();
        match value {
            Value::Record(fields) => {
                let fields = fields.into_iter().map(|(path, word)| (key.clone() + &path, Value::Word(word)));
                self.bindings.extend(fields);
            }
            scalar => self.bindings.push((key, scalar)),
        }
        for (key, value) in &self.bindings[first..] {
            if let (Value::Word(word), Some(name)) = (value, wire_name(key)) {
                self.labels.entry(*word).or_insert(name);
            }
        }
    }

    fn target(&self, target: &Expression) -> Outcome<Range<usize>> {
        let Expression::Signal(path) = target else {
            return Err("only a signal can be assigned".into());
        };
        let path = self.resolve(path)?;
        self.find(&path).ok_or_else(|| format!("`{}` is not a signal", path.replace('$', ".")))
    }

    fn assign(&mut self, slots: Range<usize>, value: &Expression) -> Outcome<()> {
        if matches!(value, Expression::Signal(name) if name == "default()") {
            for slot in slots {
                let zero = self.graph.constant(self.slots[slot].width, 0);
                self.write(slot, Some(zero));
            }
            return Ok(());
        }
        let fields = self.evaluate(value).and_then(|value| match value {
            Value::Record(source) if source.len() == slots.len() => {
                Ok(source.into_iter().map(|(_, word)| word).collect())
            }
            value if slots.len() == 1 => Ok(vec![self.fit(value, self.slots[slots.start].width)?]),
            _ => Err("a record can only be assigned a record".to_string()),
        });
        let fields = fields.map_err(|cause| format!("in `{}`, {cause}", self.slots[slots.start].title))?;
        for (slot, value) in slots.zip(fields) {
            self.write(slot, Some(value));
        }
        Ok(())
    }

    fn conditional(
        &mut self,
        VerilogConditional { test, then, otherwise }: &VerilogConditional,
    ) -> Outcome<()> {
        let otherwise = match otherwise {
            Otherwise::Block(statements) => statements,
            Otherwise::Conditional(statement) => std::slice::from_ref(&**statement),
            Otherwise::None => &[],
        };
        let (test, always) = (self.word(test)?, self.graph.constant(1, 1));
        self.branch(&[(test, then), (always, otherwise)])
    }

    fn selection(&mut self, VerilogMatch { test, cases }: &VerilogMatch) -> Outcome<()> {
        let (selector, always) = (self.word(test)?, self.graph.constant(1, 1));
        let (mut arms, mut seen) = (vec![], BTreeSet::new());
        for (index, case) in cases.iter().enumerate() {
            // Rust has checked that the arms leave nothing out, so the last needs no test.
            let is_last = case.condition == "default" || index + 1 == cases.len();
            let mut taken = if is_last { always } else { self.graph.constant(1, 0) };
            for pattern in case.condition.split('|').filter(|_| !is_last) {
                let pattern = match pattern {
                    "true" => Value::Number(1, None),
                    "false" => Value::Number(0, None),
                    name => self.named(name)?,
                };
                let holds = self.compare(Operator::Equal, Value::Word(selector), pattern.clone())?;
                let value = self.as_word(pattern)?;
                if seen.insert(self.graph.value(value)) {
                    taken = self.graph.binary(Operator::Or, taken, holds);
                }
            }
            arms.push((taken, &case.block[..]));
        }
        self.branch(&arms)
    }

    /// Runs the arm whose condition holds. The last is for all other cases, and the rest exclude each other.
    fn branch(&mut self, arms: &[Arm]) -> Outcome<()> {
        let before = self.values.clone();
        let (mut outcomes, mut bound, outer) = (vec![], vec![], self.bindings.len());
        for &(condition, statements) in arms {
            let known = self.graph.value(condition);
            if known != Some(0) {
                self.run(statements)?;
                bound.push((condition, self.bindings.split_off(outer)));
                outcomes.push((condition, std::mem::replace(&mut self.values, before.clone())));
            }
            if known == Some(1) {
                break;
            }
        }
        for (slot, old) in before.into_iter().enumerate() {
            if outcomes.iter().any(|(_, values)| values[slot] != old) {
                let choices: Option<Vec<_>> =
                    outcomes.iter().map(|(condition, values)| Some((*condition, values[slot]?))).collect();
                let value = choices.map(|mut choices| {
                    let last = choices[choices.len() - 1];
                    choices.retain(|&(_, value)| value != last.1);
                    choices.push(last);
                    self.choose(&choices)
                });
                self.write(slot, value);
            }
        }
        self.merge_bindings(&bound)
    }

    /// What every arm binds is the value of an `if` or a `match`.
    fn merge_bindings(&mut self, arms: &[(NodeId, Vec<(String, Value)>)]) -> Outcome<()> {
        for (key, first) in arms.first().map_or(&[][..], |(_, bindings)| bindings) {
            let values = arms.iter().map(|(_, bindings)| bindings.iter().find(|(other, _)| other == key));
            let Some(values) = values.collect::<Option<Vec<_>>>() else { continue };
            let mut value = first.clone();
            if arms.len() > 1 {
                let mut choices = vec![];
                for ((condition, _), (_, value)) in arms.iter().zip(values) {
                    choices.push((*condition, self.as_word(value.clone())?));
                }
                let width = choices.iter().map(|&(_, word)| self.graph.width(word)).max().unwrap_or(1);
                choices.iter_mut().for_each(|(_, word)| *word = self.graph.resize(*word, width));
                value = Value::Word(self.choose(&choices));
            }
            self.bind(key.clone(), value);
        }
        Ok(())
    }

    /// A balanced tree of multiplexers, so that a long `match` is not a long path.
    fn choose(&mut self, choices: &[(NodeId, NodeId)]) -> NodeId {
        let (early, late) = choices.split_at(choices.len() / 2);
        if early.is_empty() {
            return late[0].1;
        }
        let (condition, set, clear) = (self.any_taken(early), self.choose(early), self.choose(late));
        self.graph.mux(condition, set, clear)
    }

    fn any_taken(&mut self, choices: &[(NodeId, NodeId)]) -> NodeId {
        let (early, late) = choices.split_at(choices.len() / 2);
        if early.is_empty() {
            return late[0].0;
        }
        let (early, late) = (self.any_taken(early), self.any_taken(late));
        self.graph.binary(Operator::Or, early, late)
    }
}
