//! Memories whose depth is chosen when the core is built.
//!
//! Each uses the low `address_bits` of its addresses, so a QPN addresses its own row.

use crate::*;
use rust_hdl_core::ast;

fn slot(address: U<24>, words: usize) -> usize {
    address.index() & (words - 1)
}

/// Which of the three memories a netlist holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// A [`Ram`].
    Ram,
    /// A [`LutRam`].
    LutRam,
    /// A [`Rom`].
    Rom,
}

/// What the export needs to know of a memory. RustHDL lets a block hand it over as text only.
pub(crate) struct Description {
    pub kind: MemoryKind,
    pub address_bits: usize,
    /// The fields of each word of a ROM, word after word.
    pub contents: Vec<u64>,
}

impl Description {
    fn text(kind: MemoryKind, words: usize, contents: &[u64]) -> ast::Verilog {
        let contents: String = contents.iter().map(|field| format!(" {field}")).collect();
        ast::Verilog::Custom(format!("{kind:?} {}{contents}", words.ilog2()))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let kind = match words.next()? {
            "Ram" => MemoryKind::Ram,
            "LutRam" => MemoryKind::LutRam,
            "Rom" => MemoryKind::Rom,
            _ => return None,
        };
        let address_bits = words.next()?.parse().ok()?;
        let contents = words.map(|field| field.parse().ok()).collect::<Option<_>>()?;
        Some(Self { kind, address_bits, contents })
    }
}

/// Block RAM: one write port, and one read port with a latency of one clock.
///
/// A read of the word that is being written gives the old word in simulation and anything
/// on a device, so no block may depend on it.
#[derive(LogicBlock)]
pub struct Ram<T: Synth> {
    /// Follows the clock of the block that holds it.
    pub clock: Signal<In, Clock>,
    /// Stores `write_data` on the next edge.
    pub write_enable: Signal<In, bool>,
    /// The word to write.
    pub write_address: Signal<In, U<24>>,
    /// What to write.
    pub write_data: Signal<In, T>,
    /// While it is low, `read_data` keeps its value.
    pub read_enable: Signal<In, bool>,
    /// The word to read.
    pub read_address: Signal<In, U<24>>,
    /// What was read.
    pub read_data: Signal<Out, T>,
    _words: Vec<T>,
}

impl<T: Synth> Ram<T> {
    /// A memory of 2^`address_bits` words.
    pub fn new(address_bits: usize) -> Self {
        Self {
            clock: Signal::default(),
            write_enable: Signal::default(),
            write_address: Signal::default(),
            write_data: Signal::default(),
            read_enable: Signal::default(),
            read_address: Signal::default(),
            read_data: Signal::default(),
            _words: vec![T::default(); 1 << address_bits],
        }
    }
}

impl<T: Synth> Logic for Ram<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() {
            let words = self._words.len();
            if self.read_enable.val() {
                self.read_data.next = self._words[slot(self.read_address.val(), words)];
            }
            if self.write_enable.val() {
                self._words[slot(self.write_address.val(), words)] = self.write_data.val();
            }
        }
    }

    fn hdl(&self) -> ast::Verilog {
        Description::text(MemoryKind::Ram, self._words.len(), &[])
    }
}

/// Distributed RAM: one write port, and one read port without a clock.
#[derive(LogicBlock)]
pub struct LutRam<T: Synth> {
    /// Follows the clock of the block that holds it.
    pub clock: Signal<In, Clock>,
    /// Stores `write_data` on the next edge.
    pub write_enable: Signal<In, bool>,
    /// The word to write.
    pub write_address: Signal<In, U<24>>,
    /// What to write.
    pub write_data: Signal<In, T>,
    /// The word to read.
    pub read_address: Signal<In, U<24>>,
    /// What was read.
    pub read_data: Signal<Out, T>,
    _words: Vec<T>,
}

impl<T: Synth> LutRam<T> {
    /// A memory of 2^`address_bits` words.
    pub fn new(address_bits: usize) -> Self {
        Self {
            clock: Signal::default(),
            write_enable: Signal::default(),
            write_address: Signal::default(),
            write_data: Signal::default(),
            read_address: Signal::default(),
            read_data: Signal::default(),
            _words: vec![T::default(); 1 << address_bits],
        }
    }
}

impl<T: Synth> Logic for LutRam<T> {
    fn update(&mut self) {
        let words = self._words.len();
        if self.clock.pos_edge() && self.write_enable.val() {
            self._words[slot(self.write_address.val(), words)] = self.write_data.val();
        }
        self.read_data.next = self._words[slot(self.read_address.val(), words)];
    }

    fn hdl(&self) -> ast::Verilog {
        Description::text(MemoryKind::LutRam, self._words.len(), &[])
    }
}

/// A table in block RAM, read with a latency of one clock.
#[derive(LogicBlock)]
pub struct Rom<T: Flat> {
    /// Follows the clock of the block that holds it.
    pub clock: Signal<In, Clock>,
    /// The word to read.
    pub read_address: Signal<In, U<24>>,
    /// What was read.
    pub read_data: Signal<Out, T>,
    _words: Vec<T>,
}

impl<T: Flat> Rom<T> {
    /// A table of 2^`address_bits` words.
    pub fn new(address_bits: usize, word_at: impl Fn(u64) -> T) -> Self {
        Self {
            clock: Signal::default(),
            read_address: Signal::default(),
            read_data: Signal::default(),
            _words: (0..1 << address_bits).map(word_at).collect(),
        }
    }
}

impl<T: Flat> Logic for Rom<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() {
            self.read_data.next = self._words[slot(self.read_address.val(), self._words.len())];
        }
    }

    fn hdl(&self) -> ast::Verilog {
        let mut contents = vec![];
        self._words.iter().for_each(|word| word.flatten(&mut contents));
        Description::text(MemoryKind::Rom, self._words.len(), &contents)
    }
}
