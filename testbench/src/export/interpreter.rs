//! Runs the export's netlist without an EDA tool. Every register and memory is on the one clock.

use super::{Vectors, words};
use anyhow::{Context, Result, anyhow};
use rnic_cc::export::netlist::{MemoryKind, NetId, Netlist, NodeId, Op, Source, mask};
use rnic_cc_sim::driver::pins::Pin;

/// Requires the netlist to give the recorded outputs on every clock.
pub fn replay(netlist: &Netlist, vectors: &Vectors) -> Result<()> {
    let (inputs, outputs) = (nets(netlist, &vectors.inputs)?, nets(netlist, &vectors.outputs)?);
    let mut machine = Machine::new(netlist)?;
    vectors.check(vectors.clocks.iter().map(|(given, _)| {
        for (&net, &value) in inputs.iter().zip(given) {
            machine.held[net] = value;
        }
        machine.settle();
        machine.clock();
        machine.settle();
        outputs.iter().map(|&net| Some(machine.values[netlist.nets[net].node])).collect()
    }))
}

fn nets(netlist: &Netlist, pins: &[Pin]) -> Result<Vec<NetId>> {
    let net = |(pin, word): (&Pin, usize)| {
        let exported = netlist.pins.iter().find(|exported| exported.name == pin.name);
        (exported.filter(|exported| netlist.pin_width(exported) == pin.bits * pin.words))
            .map(|exported| exported.nets[word])
            .with_context(|| format!("the export has no pin {} of {} bits", pin.name, pin.bits * pin.words))
    };
    words(pins).map(net).collect()
}

struct Machine<'a> {
    netlist: &'a Netlist,
    order: Vec<NodeId>,
    /// By node.
    values: Vec<u64>,
    /// By net: an input, a register or a memory's read register.
    held: Vec<u64>,
    /// By net: the words of a memory's column.
    columns: Vec<Vec<u64>>,
}

impl<'a> Machine<'a> {
    fn new(netlist: &'a Netlist) -> Result<Self> {
        let order = netlist.settling_order().map_err(|net| anyhow!("{} loops", netlist.nets[net].name))?;
        let columns = netlist.nets.iter().map(|net| match &net.source {
            Source::Column { memory, contents, .. } => {
                let mut words = contents.clone();
                words.resize(1 << netlist.nodes[netlist.memories[*memory].read_address].width, 0);
                words
            }
            _ => vec![],
        });
        let (values, held) = (vec![0; netlist.nodes.len()], vec![0; netlist.nets.len()]);
        Ok(Self { netlist, order, values, held, columns: columns.collect() })
    }

    fn settle(&mut self) {
        let Netlist { nodes, nets, .. } = self.netlist;
        for &node in &self.order {
            let value = |node: NodeId| self.values[node];
            let unmasked = match nodes[node].op {
                Op::Constant(value) => value,
                Op::Net(net) => match (self.netlist.immediate_driver(net), &nets[net].source) {
                    (Some(address), Source::Column { .. }) => self.columns[net][value(address) as usize],
                    (Some(driver), _) => value(driver),
                    (None, _) => self.held[net],
                },
                Op::Slice(word, offset) => value(word) >> offset,
                Op::Concat(ref parts) => {
                    parts.iter().rev().fold(0, |high, &part| high << nodes[part].width | value(part))
                }
                Op::Not(word) => !value(word),
                Op::Parity(word) => value(word).count_ones().into(),
                Op::Binary(operator, left, right) => operator.apply(value(left), value(right)),
                Op::Mux(condition, set, clear) => value(if value(condition) == 1 { set } else { clear }),
            };
            self.values[node] = unmasked & mask(nodes[node].width);
        }
    }

    fn clock(&mut self) {
        let values = &self.values;
        for ((net, held), words) in self.netlist.nets.iter().zip(&mut self.held).zip(&mut self.columns) {
            match net.source {
                Source::Register { next, .. } => *held = values[next],
                Source::Column { memory, written, .. } => {
                    let memory = &self.netlist.memories[memory];
                    if memory.kind != MemoryKind::LutRam && values[memory.read_enable] == 1 {
                        *held = words[values[memory.read_address] as usize];
                    }
                    if values[memory.write_enable] == 1 {
                        words[values[memory.write_address] as usize] = values[written];
                    }
                }
                _ => {}
            }
        }
    }
}
