//! Runs statements on symbols: loops are unrolled, and branches meet again in multiplexers.

use super::Outcome;
use super::expression::Value;
use super::frame::Frame;
use crate::export::netlist::{NodeId, Operator};
use rust_hdl::prelude::ast::{
    VerilogBlockOrConditional as Otherwise, VerilogConditional, VerilogExpression as Expression,
    VerilogMatch, VerilogStatement as Statement,
};
use std::ops::Range;

/// A branch's condition and its statements.
type Arm<'a> = (NodeId, &'a [Statement]);

impl Frame<'_> {
    pub fn run(&mut self, statements: &[Statement]) -> Outcome<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Outcome<()> {
        match statement {
            Statement::Assignment(target, value) => self.assign(self.target(target)?, value),
            Statement::SliceAssignment { base, width, offset, replacement } => {
                let (record, offset) = (self.target(base)?, self.word(offset)?);
                let fields = (self.graph.value(offset))
                    .and_then(|offset| self.fields_at(record.clone(), offset as usize, *width))
                    .ok_or_else(|| format!("a part of `{}` is assigned", self.slots[record.start].title))?;
                self.assign(fields, replacement)
            }
            Statement::If(conditional) => self.conditional(conditional),
            Statement::Match(selection) => self.selection(selection),
            Statement::Loop(repeat) => (repeat.from.as_usize()..repeat.to.as_usize()).try_for_each(|count| {
                self.counters.push((repeat.index.clone(), count as u64));
                self.run(&repeat.block)?;
                self.counters.pop();
                Ok(())
            }),
            Statement::Macro(statements) => self.run(statements),
            Statement::Comment(_) => Ok(()),
            Statement::Link(_) => Err("`join` and `link` are not supported; assign a record".into()),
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
        let fields = self.evaluate(value).and_then(|value| match value {
            Value::Record(source) if source.len() == slots.len() => {
                source.map(|slot| self.read(slot)).collect()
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
        let mut arms = vec![];
        for (index, case) in cases.iter().enumerate() {
            let pattern = match case.condition.as_str() {
                "default" => None,
                "true" => Some(Value::Number(1)),
                "false" => Some(Value::Number(0)),
                name => Some(self.named(name)?),
            };
            // Rust has checked that the arms leave nothing out, so the last needs no test.
            let taken = match pattern.filter(|_| index + 1 < cases.len()) {
                Some(pattern) => self.compare(Operator::Equal, Value::Word(selector), pattern)?,
                None => always,
            };
            if arms.iter().all(|&(earlier, _)| earlier != taken) {
                arms.push((taken, &case.block[..]));
            }
        }
        self.branch(&arms)
    }

    /// Runs the arm whose condition holds. The last is for all other cases, and the rest exclude each other.
    fn branch(&mut self, arms: &[Arm]) -> Outcome<()> {
        let before = self.values.clone();
        let mut outcomes = vec![];
        for &(condition, statements) in arms {
            let known = self.graph.value(condition);
            if known != Some(0) {
                self.run(statements)?;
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
