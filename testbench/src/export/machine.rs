//! Runs the export's netlist without an EDA tool. Every register and memory is on the one clock.
//!
//! Only what reads a changed value is worked out again. Values live in slots, and ports take none
//! of their own.

use super::words;
use anyhow::{Context, Result, anyhow};
use rand::Rng;
use rnic_cc::export::netlist::{MemoryKind, NetId, Netlist, NodeId, Op, Operator, Source, mask};
use rnic_cc_cosim::driver::flat::FlatDevice;
use rnic_cc_cosim::driver::pins::Pin;

type Slot = u32;

#[derive(Clone, Copy)]
enum Work {
    Slice(Slot, u8),
    /// The low part, and the high part with its offset.
    Join(Slot, Slot, u8),
    Not(Slot),
    Parity(Slot),
    Binary(Operator, Slot, Slot),
    Mux(Slot, Slot, Slot),
    /// A column of a distributed RAM, and the address.
    Read(u32, Slot),
}

#[derive(Clone, Copy)]
struct Step {
    work: Work,
    result: Slot,
    bits: u8,
}

#[derive(Clone, Copy)]
enum Storage {
    Register { result: Slot, next: Slot },
    Column(usize),
}

#[derive(Clone, Copy)]
enum State {
    Register(Slot),
    Column(usize),
}

#[derive(Clone)]
struct Column {
    words: Vec<u64>,
    /// The enable, the address and the data.
    write: [Slot; 3],
    /// The enable, the address and the result, if the read is clocked.
    read: Option<[Slot; 3]>,
    /// Changes with `words`, which wakes their readers.
    version: Slot,
}

#[derive(Clone, Default)]
pub struct Machine {
    /// Each comes after those that it reads.
    steps: Vec<Step>,
    storage: Vec<Storage>,
    columns: Vec<Column>,
    values: Vec<u64>,
    /// By slot: the bits of `stale` that a change sets, as words and masks.
    readers: Vec<Vec<(u32, u64)>>,
    /// A bit for each step and then, from the next word on, one for each storage.
    stale: Vec<u64>,
    pins: [Vec<Slot>; 2],
    updates: Vec<(Slot, u64)>,
    outputs: Vec<u64>,
    /// What has no defined value at power-up, with its net and its bits.
    state: Vec<(NetId, State, usize)>,
}

impl Machine {
    pub fn new(netlist: &Netlist, inputs: &[Pin], outputs: &[Pin]) -> Result<Self> {
        let mut machine = Self::default();
        let mut slots = vec![0; netlist.nodes.len()];
        let mut columns = vec![0; netlist.nets.len()];
        for node in netlist.settling_order().map_err(|net| anyhow!("{} loops", netlist.nets[net].name))? {
            if let Op::Net(net) = netlist.nodes[node].op
                && let Source::Column { memory, ref contents, .. } = netlist.nets[net].source
            {
                columns[net] = machine.columns.len();
                let (version, mut words) = (machine.slot(0), contents.clone());
                words.resize(1 << netlist.nodes[netlist.memories[memory].read_address].width, 0);
                machine.columns.push(Column { words, write: [0; 3], read: None, version });
            }
            slots[node] = machine.add_node(netlist, node, &slots);
        }
        for (net, _) in netlist.live_nets().into_iter().enumerate().filter(|(_, is_live)| *is_live) {
            machine.add_storage(netlist, net, columns[net], &slots);
        }
        machine.stale = [machine.steps.len(), machine.storage.len()]
            .iter()
            .flat_map(|&count| (0..count).step_by(64).map(move |first| mask((count - first).min(64))))
            .collect();
        for (list, pins) in machine.pins.iter_mut().zip([inputs, outputs]) {
            *list = nets(netlist, pins)?.into_iter().map(|net| slots[netlist.nets[net].node]).collect();
        }
        Ok(machine)
    }

    /// The net of each register and RAM column. A RAM's read register counts on its own.
    pub fn state(&self) -> Vec<NetId> {
        self.state.iter().map(|(net, ..)| *net).collect()
    }

    /// Gives the first `count` of [`state`](Self::state) random values. Comes before the first clock.
    pub fn scramble(&mut self, count: usize, rng: &mut impl Rng) {
        for &(_, state, bits) in &self.state[..count] {
            let mut value = || rng.random::<u64>() & mask(bits);
            match state {
                State::Register(slot) => self.values[slot as usize] = value(),
                State::Column(column) => self.columns[column].words.fill_with(value),
            }
        }
    }

    fn slot(&mut self, value: u64) -> Slot {
        self.values.push(value);
        self.readers.push(vec![]);
        self.values.len() as Slot - 1
    }

    fn watch(&mut self, slots: &[Slot], bit: usize) {
        let (word, bit) = ((bit / 64) as u32, 1 << (bit % 64));
        for &slot in slots {
            match self.readers[slot as usize].last_mut() {
                Some(last) if last.0 == word => last.1 |= bit,
                _ => self.readers[slot as usize].push((word, bit)),
            }
        }
    }

    fn step(&mut self, work: Work, bits: usize, reads: &[Slot]) -> Slot {
        let result = self.slot(0);
        self.watch(reads, self.steps.len());
        self.steps.push(Step { work, result, bits: bits as u8 });
        result
    }

    fn add_node(&mut self, netlist: &Netlist, node: NodeId, slots: &[Slot]) -> Slot {
        let (op, width) = (&netlist.nodes[node].op, netlist.nodes[node].width);
        let reads: Vec<_> = op.operands().into_iter().map(|operand| slots[operand]).collect();
        let work = match *op {
            Op::Constant(value) => return self.slot(value),
            Op::Net(net) => {
                return match (netlist.immediate_driver(net), &netlist.nets[net].source) {
                    (Some(address), Source::Column { .. }) => {
                        let column = self.columns.len() - 1;
                        let reads = [slots[address], self.columns[column].version];
                        self.step(Work::Read(column as u32, reads[0]), width, &reads)
                    }
                    (Some(driver), _) => slots[driver],
                    (None, _) => self.slot(0),
                };
            }
            Op::Concat(ref parts) => {
                let (mut low, mut offset) = (reads[0], netlist.nodes[parts[0]].width);
                for (&part, &high) in parts.iter().zip(&reads).skip(1) {
                    if netlist.nodes[part].op != Op::Constant(0) {
                        low = self.step(Work::Join(low, high, offset as u8), width, &[low, high]);
                    }
                    offset += netlist.nodes[part].width;
                }
                return low;
            }
            Op::Slice(_, offset) => Work::Slice(reads[0], offset as u8),
            Op::Not(_) => Work::Not(reads[0]),
            Op::Parity(_) => Work::Parity(reads[0]),
            Op::Binary(operator, ..) => Work::Binary(operator, reads[0], reads[1]),
            Op::Mux(..) => Work::Mux(reads[0], reads[1], reads[2]),
        };
        self.step(work, width, &reads)
    }

    fn add_storage(&mut self, netlist: &Netlist, net: NetId, index: usize, slots: &[Slot]) {
        let result = slots[netlist.nets[net].node];
        let mut reads: Vec<_> = netlist.drivers(net).into_iter().map(|node| slots[node]).collect();
        let bits = netlist.net_width(net);
        let storage = match netlist.nets[net].source {
            _ if netlist.is_constant_register(net) => return,
            Source::Register { next, .. } => {
                self.state.push((net, State::Register(result), bits));
                Storage::Register { result, next: slots[next] }
            }
            Source::Column { memory, written, .. } => {
                let (memory, column) = (&netlist.memories[memory], &mut self.columns[index]);
                column.write = [memory.write_enable, memory.write_address, written].map(|node| slots[node]);
                column.read = (memory.kind != MemoryKind::LutRam).then_some([
                    slots[memory.read_enable],
                    slots[memory.read_address],
                    result,
                ]);
                reads.push(column.version);
                self.state.extend(column.read.map(|_| (net, State::Register(result), bits)));
                self.state.extend((memory.kind != MemoryKind::Rom).then_some((
                    net,
                    State::Column(index),
                    bits,
                )));
                Storage::Column(index)
            }
            _ => return,
        };
        self.watch(&reads, self.steps.len().next_multiple_of(64) + self.storage.len());
        self.storage.push(storage);
    }

    #[inline(always)]
    fn set(&mut self, slot: Slot, value: u64) {
        if std::mem::replace(&mut self.values[slot as usize], value) != value {
            for &(word, bits) in &self.readers[slot as usize] {
                self.stale[word as usize] |= bits;
            }
        }
    }

    /// Takes the lowest bit off a word of `stale`.
    #[inline(always)]
    fn next_stale(&mut self, word: usize) -> Option<usize> {
        let bits = self.stale[word];
        self.stale[word] &= bits.wrapping_sub(1);
        (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)
    }

    fn settle(&mut self) {
        for word in 0..self.steps.len().div_ceil(64) {
            while let Some(index) = self.next_stale(word) {
                let Step { work, result, bits } = self.steps[index];
                let value = |slot: Slot| self.values[slot as usize];
                let unmasked = match work {
                    Work::Slice(word, offset) => value(word) >> offset,
                    Work::Join(low, high, offset) => value(low) | value(high) << offset,
                    Work::Not(word) => !value(word),
                    Work::Parity(word) => value(word).count_ones().into(),
                    Work::Binary(operator, left, right) => operator.apply(value(left), value(right)),
                    Work::Mux(condition, set, clear) => {
                        value(if value(condition) == 1 { set } else { clear })
                    }
                    Work::Read(column, row) => self.columns[column as usize].words[value(row) as usize],
                };
                self.set(result, unmasked & u64::MAX >> (64 - bits));
            }
        }
    }

    fn clock(&mut self) {
        let first_word = self.steps.len().div_ceil(64);
        for word in first_word..self.stale.len() {
            while let Some(index) = self.next_stale(word) {
                let value = |slot: Slot| self.values[slot as usize];
                match self.storage[index - 64 * first_word] {
                    Storage::Register { result, next } => self.updates.push((result, value(next))),
                    Storage::Column(column) => {
                        let Column { words, write, read, version } = &mut self.columns[column];
                        if let Some([_, row, result]) = read.filter(|&[enable, ..]| value(enable) == 1) {
                            self.updates.push((result, words[value(row) as usize]));
                        }
                        let [enable, row, data] = write.map(value);
                        if enable == 1 && std::mem::replace(&mut words[row as usize], data) != data {
                            self.updates.push((*version, !value(*version)));
                        }
                    }
                }
            }
        }
        while let Some((slot, value)) = self.updates.pop() {
            self.set(slot, value);
        }
    }
}

impl FlatDevice for Machine {
    fn tick(&mut self, inputs: &[u64]) -> &[u64] {
        for (index, &value) in inputs.iter().enumerate() {
            self.set(self.pins[0][index], value);
        }
        self.settle();
        self.clock();
        self.settle();
        self.outputs.clear();
        self.outputs.extend(self.pins[1].iter().map(|&slot| self.values[slot as usize]));
        &self.outputs
    }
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
