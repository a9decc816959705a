//! Turns a tree of blocks into a netlist.

mod expression;
mod frame;
mod index;
mod statement;
mod survey;

use super::ExportError;
use super::graph::Graph;
use super::netlist::{Doc, Memory, MemoryKind, Net, NetId, Netlist, NodeId, Op, Pin, Scope, ScopeId, Source};
use crate::Structure;
use crate::memory::Description;
use frame::{Frame, Role};
use rust_hdl_core::prelude::AtomKind;
use survey::{Body, Field, Instance, Signal};

/// A result whose error lacks only the name of the block.
type Outcome<T> = Result<T, String>;

/// The nets of each signal of an instance. Those that are not ports have none.
type Ports = Vec<Vec<NetId>>;

/// The netlist of any block, or the reason why Verilog could not behave as its simulation does.
pub fn netlist(block: &dyn Structure) -> Result<Netlist, ExportError> {
    let top = survey::survey(block).ok_or_else(|| refusal(&[], "it is not a block".into()))?;
    let mut design = Design { graph: Graph::default(), netlist: Netlist::default() };
    let ports = design.block(&top, None)?;
    let netlist = Netlist {
        nodes: design.graph.nodes,
        constants: design.graph.constants,
        pins: pins(&top, &ports),
        ..design.netlist
    };
    if let Err(net) = netlist.settling_order() {
        let Net { scope, name, .. } = &netlist.nets[net];
        return Err(refusal(&netlist.scopes[*scope].path, format!("`{name}` is on a combinational loop")));
    }
    Ok(netlist)
}

fn refusal(path: &[String], cause: String) -> ExportError {
    let path: String = path.iter().map(|name| format!(".{name}")).collect();
    ExportError(format!("cannot export block `top{path}`: {cause}"))
}

/// The name of one field of a signal.
fn field_name(signal: &str, field: &Field) -> String {
    field.path.iter().fold(signal.replace('$', "_"), |name, part| format!("{name}_{part}"))
}

/// `QpState_Free` gives `QP_STATE_FREE`.
fn constant_name(name: &str) -> String {
    let mut upper = String::new();
    for (before, letter) in std::iter::once('_').chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && letter.is_uppercase() {
            upper.push('_');
        }
        upper.push(letter.to_ascii_uppercase());
    }
    upper.replace("R#", "")
}

/// Packs each vector of ports into one pin. The halves of a bus share a prefix.
fn pins(top: &Instance, ports: &Ports) -> Vec<Pin> {
    let mut pins: Vec<Pin> = vec![];
    for (signal, nets) in top.signals.iter().zip(ports) {
        let port = signal.name.split('$').next().unwrap_or_default();
        let bus = port.strip_suffix("_in").or(port.strip_suffix("_out"));
        let bus = bus.filter(|_| !signal.fields[0].path.is_empty());
        for (field, &net) in signal.fields.iter().zip(nets) {
            let name = field_name(bus.unwrap_or(port), field);
            match pins.iter_mut().find(|pin| pin.name == name && port != signal.name) {
                Some(pin) => pin.nets.push(net),
                None => pins.push(Pin {
                    name,
                    is_input: signal.kind == AtomKind::InputParameter,
                    nets: vec![net],
                }),
            }
        }
    }
    pins
}

struct Design {
    graph: Graph,
    netlist: Netlist,
}

impl Design {
    /// A net for each field. Their sources are filled in once the block that drives them has run.
    fn nets(&mut self, scope: ScopeId, name: &str, doc: &'static str, signal: &Signal) -> Vec<NetId> {
        let first_net = self.netlist.nets.len();
        let add = |field: &Field| {
            let net = self.netlist.nets.len();
            let node = self.graph.node(field.width, Op::Net(net));
            self.netlist.nets.push(Net {
                scope,
                name: field_name(name, field),
                doc: Doc { first_net, signal: doc, field: field.doc.clone() },
                node,
                source: Source::Outside,
            });
            net
        };
        signal.fields.iter().map(add).collect()
    }

    fn block(&mut self, block: &Instance, parent: Option<ScopeId>) -> Result<Ports, ExportError> {
        let scope = self.netlist.scopes.len();
        let path = parent.map_or(vec![], |parent| {
            [&self.netlist.scopes[parent].path[..], &[block.name.replace('$', "_")]].concat()
        });
        self.netlist.scopes.push(Scope { parent, block: block.about, doc: block.doc, path: path.clone() });
        let refuse = |cause| refusal(&path, cause);
        let Body::Logic(statements) = &block.body else {
            return Err(refuse("its `update` is not `#[hdl_gen]` code".into()));
        };
        check_widths(block).map_err(refuse)?;

        let ports: Ports = (block.signals.iter())
            .map(|signal| match signal.kind.is_parameter() && !signal.is_absent {
                true => self.nets(scope, &signal.name, signal.doc, signal),
                false => vec![],
            })
            .collect();
        let mut child_ports = vec![];
        for child in &block.children {
            child_ports.push(match child.body {
                Body::Register | Body::Memory(_) => self.storage_ports(scope, child),
                Body::Absent => vec![vec![]; child.signals.len()],
                _ => self.block(child, Some(scope))?,
            });
        }

        let mut frame = Frame::new(&mut self.graph, &mut self.netlist.labels);
        let read = |nets: &[NetId]| nets.iter().map(|&net| self.netlist.nets[net].node).collect();
        for (signal, nets) in block.signals.iter().zip(&ports) {
            let role = match signal.kind {
                AtomKind::InputParameter => Role::Given(read(nets)),
                AtomKind::Constant => Role::Constant,
                _ => Role::Own,
            };
            frame.declare(signal.name.clone(), signal, role);
        }
        for (child, ports) in block.children.iter().zip(&child_ports) {
            for (signal, nets) in child.signals.iter().zip(ports) {
                let role = match signal.kind {
                    AtomKind::InputParameter => Role::ChildInput,
                    AtomKind::OutputParameter => Role::Given(read(nets)),
                    _ => continue,
                };
                frame.declare(format!("{}${}", child.name, signal.name), signal, role);
            }
        }
        frame.defaults(block).map_err(refuse)?;
        frame.run(statements).map_err(refuse)?;
        let results = frame.finish().map_err(refuse)?;

        for (signal, nets) in block.signals.iter().zip(&ports) {
            if signal.kind == AtomKind::OutputParameter && !signal.is_absent {
                self.drive(nets, &results[&signal.name], Source::Output);
            }
        }
        for (child, ports) in block.children.iter().zip(&child_ports) {
            let input = |port: &str| results.get(&format!("{}${port}", child.name)).map(Vec::as_slice);
            self.connect(scope, child, ports, input).map_err(refuse)?;
        }
        Ok(ports)
    }

    /// Registers and memories live in their parent's scope, and only their outputs are nets.
    fn storage_ports(&mut self, scope: ScopeId, storage: &Instance) -> Ports {
        let nets = |signal: &Signal| match (signal.kind, &storage.body) {
            (AtomKind::OutputParameter, Body::Register) => {
                self.nets(scope, &storage.name, storage.doc, signal)
            }
            (AtomKind::OutputParameter, _) => self.nets(scope, &format!("{}_read", storage.name), "", signal),
            _ => vec![],
        };
        storage.signals.iter().map(nets).collect()
    }

    fn drive(&mut self, nets: &[NetId], values: &[NodeId], source: impl Fn(NodeId) -> Source) {
        for (&net, &value) in nets.iter().zip(values) {
            self.netlist.nets[net].source = source(value);
        }
    }

    fn connect<'a>(
        &mut self,
        scope: ScopeId,
        child: &Instance,
        ports: &Ports,
        input: impl Fn(&str) -> Option<&'a [NodeId]>,
    ) -> Outcome<()> {
        match &child.body {
            Body::Register => {
                let (Some(&[clock]), Some(values)) = (input("clock"), input("d")) else {
                    return Err(format!("register `{}` lacks the port `clock` or `d`", child.name));
                };
                self.drive(&ports.concat(), values, |next| Source::Register { clock, next });
            }
            Body::Memory(description) => self.memory(scope, child, description, &ports.concat(), input),
            _ => {
                for (signal, nets) in child.signals.iter().zip(ports) {
                    self.drive(nets, input(&signal.name).unwrap_or_default(), Source::Input);
                }
            }
        }
        Ok(())
    }

    fn memory<'a>(
        &mut self,
        scope: ScopeId,
        instance: &Instance,
        &Description { kind, address_bits, ref contents }: &Description,
        columns: &[NetId],
        input: impl Fn(&str) -> Option<&'a [NodeId]>,
    ) {
        let (low, high) = (self.graph.constant(1, 0), self.graph.constant(1, 1));
        let port = |name, absent| input(name).map_or(absent, |fields| fields[0]);
        // Verilog has no address without bits, so a memory of one word gets a second that is never used.
        let mut address = |name| match address_bits {
            0 => low,
            _ => self.graph.resize(port(name, low), address_bits),
        };
        let memory = self.netlist.memories.len();
        self.netlist.memories.push(Memory {
            scope,
            name: instance.name.replace('$', "_"),
            doc: instance.doc,
            kind,
            clock: port("clock", low),
            write_enable: port("write_enable", low),
            write_address: address("write_address"),
            read_enable: port("read_enable", high),
            read_address: address("read_address"),
        });
        for (column, &net) in columns.iter().enumerate() {
            let written = input("write_data").map_or(low, |fields| fields[column]);
            let contents = match kind {
                MemoryKind::Rom => contents.iter().skip(column).step_by(columns.len()).copied().collect(),
                _ => vec![],
            };
            self.netlist.nets[net].source = Source::Column { memory, written, contents };
        }
    }
}

fn check_widths(block: &Instance) -> Outcome<()> {
    for owner in std::iter::once(block).chain(&block.children) {
        for signal in &owner.signals {
            if signal.kind == AtomKind::InOutParameter
                || signal.fields.iter().any(|field| !(1..=64).contains(&field.width))
            {
                return Err(format!(
                    "`{}` of `{}` must go one way and have unsigned fields of 1 to 64 bits",
                    signal.name, owner.name
                ));
            }
        }
    }
    Ok(())
}
