//! One module: its ports, registers and instances.

use super::Interface;
use super::comment::{comment, source_file};
use super::memory::Library;
use super::wires::{Wires, concatenation, literal, range, select};
use crate::verilog::netlist::{NetId, Netlist, NodeId, Scope, ScopeId, Source, TOP};
use std::collections::{BTreeMap, BTreeSet};

pub struct Module<'a> {
    pub netlist: &'a Netlist,
    pub wires: Wires<'a>,
    /// The identifier of each net that is declared here.
    pub nets: BTreeMap<NetId, String>,
    header: Vec<String>,
    /// The first net of each signal whose doc comment has been printed.
    described: BTreeSet<NetId>,
    /// What has to come before the wires.
    pub declarations: Vec<String>,
    /// The paragraphs after the wires.
    pub body: Vec<Vec<String>>,
}

/// `lines` between `begin` and `end`.
fn sequence(opening: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines = lines.into_iter().map(|line| format!("    {line}"));
    [format!("{opening} begin")].into_iter().chain(lines).chain(["end".into()]).collect()
}

/// `items` a line each, with commas between those that are not comments.
pub fn list(opening: String, items: &[String], closing: &str) -> Vec<String> {
    let comma =
        |index: usize| if index + 1 < items.len() && !items[index].starts_with("//") { "," } else { "" };
    let items = items.iter().enumerate().map(|(index, item)| format!("    {item}{}", comma(index)));
    [opening].into_iter().chain(items).chain([closing.into()]).collect()
}

impl<'a> Module<'a> {
    /// The text and the ports of a scope whose live nets are `own`. Its children have been printed.
    pub(super) fn print(
        netlist: &'a Netlist,
        scope: ScopeId,
        own: &[NetId],
        interfaces: &[Interface],
        library: &mut Library,
    ) -> (String, Vec<(String, NetId)>) {
        let children: Vec<_> = (netlist.scopes.iter().zip(interfaces))
            .filter(|(child, interface)| child.parent == Some(scope) && !interface.ports.is_empty())
            .collect();
        let is_input = |net: &NetId| matches!(netlist.nets[*net].source, Source::Input(_));
        let child_nets = children.iter().flat_map(|(_, child)| &child.ports).map(|(_, net)| *net);
        let driven = own
            .iter()
            .copied()
            .filter(|net| !is_input(net) && !netlist.is_constant_register(*net))
            .chain(child_nets.filter(is_input));
        let mut module = Self {
            netlist,
            wires: Wires::new(netlist, driven.flat_map(|net| netlist.drivers(net)).collect()),
            nets: BTreeMap::new(),
            header: vec![],
            described: BTreeSet::new(),
            declarations: vec![],
            body: vec![],
        };

        let ports = if scope == TOP { module.declare_pins() } else { module.declare_ports(own) };
        module.declare_state(own);
        for (instance, child) in &children {
            module.declare_results(instance.name(), child);
        }
        module.registers(own);
        module.memories(own, &interfaces[scope].name, library);
        for (instance, child) in &children {
            module.instance(instance, child);
        }
        module.outputs(own);
        (module.finish(&netlist.scopes[scope], &interfaces[scope].name), ports)
    }

    /// The doc comment of a net's signal, if this is the first of its fields to show, and that of the field.
    fn describe(&mut self, net: NetId) -> Vec<String> {
        let doc = &self.netlist.nets[net].doc;
        let signal = if self.described.insert(doc.first_net) { comment(doc.signal) } else { vec![] };
        [signal, comment(&doc.field)].concat()
    }

    fn port(&mut self, net: NetId, is_input: bool, width: usize, name: &str) {
        let lines = self.describe(net);
        self.header.extend(lines);
        let direction = if is_input { "input " } else { "output" };
        self.header.push(format!("{direction} wire {}{name}", range(width)));
    }

    /// Names a net. An output is not read in its own module, so no node is tied to it.
    fn name(&mut self, net: NetId, wish: &str) -> String {
        let name = match self.netlist.nets[net].source {
            Source::Output(_) => self.wires.names.claim(wish),
            _ => self.wires.carry(self.netlist.nets[net].node, wish),
        };
        self.nets.insert(net, name.clone());
        name
    }

    fn declare_pins(&mut self) -> Vec<(String, NetId)> {
        let netlist = self.netlist;
        let mut vectors = vec![];
        for pin in &netlist.pins {
            let name = match pin.nets[..] {
                [net] => self.name(net, &pin.name),
                _ => self.wires.names.claim(&pin.name),
            };
            self.port(pin.nets[0], pin.is_input, netlist.pin_width(pin), &name);
            vectors.extend((pin.nets.len() > 1).then_some((pin, name)));
        }
        for (pin, vector) in vectors {
            let mut elements = vec![];
            for (index, &net) in pin.nets.iter().enumerate() {
                let (name, width) = (self.name(net, &netlist.nets[net].name), netlist.net_width(net));
                let value = format!(" = {}", select(&vector, index * width, width));
                let value = if pin.is_input { &value } else { "" };
                self.declarations.push(format!("wire {}{name}{value};", range(width)));
                elements.push(name);
            }
            if !pin.is_input {
                self.body.push(vec![format!("assign {vector} = {};", concatenation(elements))]);
            }
        }
        vec![]
    }

    fn declare_ports(&mut self, own: &[NetId]) -> Vec<(String, NetId)> {
        let mut ports = vec![];
        for &net in own {
            let source = &self.netlist.nets[net].source;
            if matches!(source, Source::Input(_) | Source::Output(_)) {
                let name = self.name(net, &self.netlist.nets[net].name);
                self.port(net, matches!(source, Source::Input(_)), self.netlist.net_width(net), &name);
                ports.push((name, net));
            }
        }
        ports
    }

    fn declare_state(&mut self, own: &[NetId]) {
        for &net in own {
            let (kind, value) = match self.netlist.nets[net].source {
                _ if self.netlist.is_constant_register(net) => {
                    ("wire", format!(" = {}", literal(self.netlist.net_width(net), 0)))
                }
                Source::Register { .. } => ("reg", String::new()),
                Source::Column { .. } => ("wire", String::new()),
                _ => continue,
            };
            let (name, lines) = (self.name(net, &self.netlist.nets[net].name), self.describe(net));
            self.declarations.extend(lines);
            self.declarations.push(format!("{kind} {}{name}{value};", range(self.netlist.net_width(net))));
        }
    }

    fn declare_results(&mut self, instance: &str, child: &Interface) {
        for &(_, net) in &child.ports {
            let output = &self.netlist.nets[net];
            if matches!(output.source, Source::Output(_)) {
                let name = self.wires.carry(output.node, &format!("{instance}_{}", output.name));
                self.declarations.push(format!("wire {}{name};", range(self.netlist.net_width(net))));
                self.nets.insert(net, name);
            }
        }
    }

    fn registers(&mut self, own: &[NetId]) {
        let mut zeros = vec![];
        let mut updates: BTreeMap<NodeId, Vec<String>> = BTreeMap::new();
        for &net in own {
            if let Source::Register { clock, next } = self.netlist.nets[net].source
                && !self.netlist.is_constant_register(net)
            {
                let name = &self.nets[&net];
                zeros.push(format!("{name} = {};", literal(self.netlist.net_width(net), 0)));
                updates
                    .entry(clock)
                    .or_default()
                    .push(format!("{name} <= {};", self.wires.value(next, name)));
            }
        }
        // A value in the declaration would do the same, but draws Verilator's PROCASSINIT.
        if !zeros.is_empty() {
            let guard = |line: &str| vec![line.to_string()];
            self.body.push(
                [guard("`ifndef NO_INITIAL_VALUES"), sequence("initial", zeros), guard("`endif")].concat(),
            );
        }
        for (clock, lines) in updates {
            let opening = format!("always @(posedge {})", self.wires.value(clock, "clock"));
            self.body.push(sequence(&opening, lines));
        }
    }

    fn instance(&mut self, scope: &Scope, child: &Interface) {
        let instance = scope.name();
        let mut connections = vec![];
        for (port, net) in &child.ports {
            let value = match self.netlist.nets[*net].source {
                Source::Input(value) => self.wires.value(value, &format!("{instance}_{port}")),
                _ => self.nets[net].clone(),
            };
            connections.push(format!(".{port}({value})"));
        }
        // Without the prefix, a signal inside that is named like the instance would hide it.
        let instance = self.wires.names.claim(&format!("u_{instance}"));
        self.body.push(
            [comment(scope.doc), list(format!("{} {instance} (", child.name), &connections, ");")].concat(),
        );
    }

    fn outputs(&mut self, own: &[NetId]) {
        let mut lines = vec![];
        for net in own {
            if let Source::Output(value) = self.netlist.nets[*net].source {
                let name = &self.nets[net];
                lines.push(format!("assign {name} = {};", self.wires.value(value, name)));
            }
        }
        self.body.push(lines);
    }

    fn finish(mut self, scope: &Scope, name: &str) -> String {
        let mut unread = self.wires.unread();
        if !unread.is_empty() {
            unread.insert(0, "1'b0".into());
            self.body.push(list(format!("wire {} = &{{", self.wires.names.claim("unused")), &unread, "};"));
        }
        let paragraphs: Vec<String> =
            ([self.wires.parameters(), self.declarations, self.wires.declarations].iter().chain(&self.body))
                .filter(|lines| !lines.is_empty())
                .map(|lines| lines.iter().map(|line| format!("    {line}\n")).collect())
                .collect();
        let mut header = vec![format!("// {}, from {}", scope.block.name, source_file(scope.block.file))];
        if !scope.block.doc.is_empty() {
            header.extend(comment(&format!("\n{}", scope.block.doc)));
        }
        let header = [header, list(format!("module {name} ("), &self.header, ");")].concat().join("\n");
        format!("{header}\n{}endmodule\n", paragraphs.join("\n"))
    }
}
