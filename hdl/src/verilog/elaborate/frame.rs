//! The signals that one block's `update` can see, and what they hold so far.

use super::expression::Value;
use super::survey::{Body, Instance, Signal};
use super::{Outcome, constant_name, field_name};
use crate::verilog::graph::Graph;
use crate::verilog::netlist::NodeId;
use rust_hdl_core::prelude::AtomKind;
use std::collections::BTreeMap;
use std::ops::Range;

pub enum Role {
    /// An input of the block, or an output of a child.
    Given(Vec<NodeId>),
    Constant,
    /// A local or an output. A read gives what was last assigned.
    Own,
    /// A read gives what it holds once the simulation has settled.
    ChildInput,
}

/// The place of one scalar field in [`Frame::values`].
pub struct Slot {
    pub width: usize,
    /// As the Rust code writes it.
    pub title: String,
    pub path: Vec<String>,
    /// The name for a wire that carries a value of it.
    label: Option<String>,
    is_child_input: bool,
    /// It reads as zero, whatever is written.
    is_absent: bool,
}

pub struct Frame<'a> {
    pub graph: &'a mut Graph,
    pub labels: &'a mut BTreeMap<NodeId, String>,
    pub slots: Vec<Slot>,
    /// `None` unless the field has been assigned on every path that leads here.
    pub values: Vec<Option<NodeId>>,
    /// The scalars of each constant, loop variable and `let` so far, by their paths.
    pub bindings: Vec<(String, Value)>,
    signals: BTreeMap<String, Range<usize>>,
    /// The signals that must be assigned in the end.
    owed: Vec<String>,
    child_input_reads: Vec<(usize, NodeId)>,
}

impl<'a> Frame<'a> {
    pub fn new(graph: &'a mut Graph, labels: &'a mut BTreeMap<NodeId, String>) -> Self {
        Self {
            graph,
            labels,
            slots: vec![],
            values: vec![],
            bindings: vec![],
            signals: BTreeMap::new(),
            owed: vec![],
            child_input_reads: vec![],
        }
    }

    pub fn declare(&mut self, name: String, signal: &Signal, role: Role) {
        let (start, is_child_input) = (self.slots.len(), matches!(role, Role::ChildInput));
        for (index, field) in signal.fields.iter().enumerate() {
            self.values.push(match &role {
                _ if signal.is_absent => Some(self.graph.constant(field.width, 0)),
                Role::Given(nodes) => Some(nodes[index]),
                Role::Constant => Some(self.graph.named_constant(
                    field.width,
                    field.value,
                    Some(constant_name(&field_name(&name, field))),
                )),
                Role::Own | Role::ChildInput => None,
            });
            self.slots.push(Slot {
                width: field.width,
                title: field
                    .path
                    .iter()
                    .fold(name.replace('$', "."), |title, part| format!("{title}.{part}")),
                path: field.path.clone(),
                label: (signal.kind == AtomKind::LocalSignal).then(|| field_name(&name, field)),
                is_child_input,
                is_absent: signal.is_absent,
            });
        }
        let is_output = matches!(role, Role::Own) && signal.kind == AtomKind::OutputParameter;
        if (is_child_input || is_output) && !signal.is_absent {
            self.owed.push(name.clone());
        }
        self.signals.insert(name, start..self.slots.len());
    }

    /// Gives every child the clock, and makes every register hold.
    pub fn defaults(&mut self, block: &Instance) -> Outcome<()> {
        for child in &block.children {
            let port = |name| format!("{}${name}", child.name);
            if let (Some(clock), Some(input)) = (block.clock(), child.clock()) {
                self.copy(clock, &port(input))?;
            }
            if matches!(child.body, Body::Register) {
                self.copy(&port("q"), &port("d"))?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, source: &str, target: &str) -> Outcome<()> {
        for (source, target) in self.signals[source].clone().zip(self.signals[target].clone()) {
            let value = self.read(source)?;
            self.write(target, Some(value));
        }
        Ok(())
    }

    /// Whether this build has a signal or a child.
    pub fn is_present(&self, part: &str) -> bool {
        let port = format!("{part}$");
        (self.signals.iter()).any(|(name, slots)| {
            (name == part || name.starts_with(&port)) && !self.slots[slots.start].is_absent
        })
    }

    /// How many elements a vector of signals or blocks has.
    pub fn length(&self, vector: &str) -> u64 {
        let has = |index: &u64| {
            let element = format!("{vector}${index}");
            let port = format!("{element}$");
            self.signals.keys().any(|name| *name == element || name.starts_with(&port))
        };
        (0..).take_while(has).count() as u64
    }

    /// The slots of a signal or of a part of it, from a path such as `stage$2$q$val()$rate`.
    pub fn find(&self, path: &str) -> Option<Range<usize>> {
        let parts: Vec<_> = path.split('$').collect();
        let (slots, rest) = (1..=parts.len())
            .find_map(|length| Some((self.signals.get(&parts[..length].join("$"))?, &parts[length..])))?;
        let fields = match rest {
            [] => rest,
            ["next" | "val()", fields @ ..] => fields,
            _ => return None,
        };
        let inside = |slot: &usize| self.slots[*slot].path.iter().take(fields.len()).eq(fields);
        Some(slots.clone().find(inside)?..slots.clone().rfind(inside)? + 1)
    }

    pub fn read(&mut self, slot: usize) -> Outcome<NodeId> {
        let Slot { title, is_child_input, .. } = &self.slots[slot];
        let value =
            self.values[slot].ok_or_else(|| format!("`{title}` may be read before it is assigned"))?;
        if *is_child_input {
            self.child_input_reads.push((slot, value));
        }
        Ok(value)
    }

    pub fn write(&mut self, slot: usize, value: Option<NodeId>) {
        if self.slots[slot].is_absent {
            return;
        }
        self.values[slot] = value;
        if let (Some(value), Some(label)) = (value, &self.slots[slot].label) {
            self.labels.entry(value).or_insert_with(|| label.clone());
        }
    }

    /// The fields of each output, and of each input of a child.
    pub fn finish(self) -> Outcome<BTreeMap<String, Vec<NodeId>>> {
        if let Some(&(slot, _)) =
            self.child_input_reads.iter().find(|&&(slot, value)| self.values[slot] != Some(value))
        {
            return Err(format!("`{}` is read before its last assignment", self.slots[slot].title));
        }
        let value = |slot: usize| {
            self.values[slot].ok_or_else(|| {
                format!(
                    "`{}` is not assigned on every path: it is undriven or a latch",
                    self.slots[slot].title
                )
            })
        };
        let fields = |name: &String| self.signals[name].clone().map(value).collect::<Outcome<_>>();
        self.owed.iter().map(|name| Ok((name.clone(), fields(name)?))).collect()
    }
}
