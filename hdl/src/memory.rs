//! Memories whose depth is chosen when the core is built.
//!
//! Each uses the low `address_bits` of its addresses, so a QPN addresses its own row.

use crate::*;
use rust_hdl_core::ast;

/// The contents of a memory.
#[derive(Default)]
struct Words<T>(Vec<T>);

impl<T: Synth> Words<T> {
    fn zeros(address_bits: usize) -> Self {
        Self(vec![T::default(); 1 << address_bits])
    }

    fn at(&mut self, address: &Signal<In, U<24>>) -> &mut T {
        let mask = self.0.len() - 1;
        &mut self.0[address.val().index() & mask]
    }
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

/// Declares a RAM with one write port, and these fields beside those of its read port.
macro_rules! ram {
    ($(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(LogicBlock)]
        pub struct $name<T: Synth> {
            /// Follows the clock of the block that holds it.
            pub clock: Signal<In, Clock>,
            /// Stores `write_data` on the next edge.
            pub write_enable: Signal<In, bool>,
            /// The word to write.
            pub write_address: Signal<In, U<24>>,
            /// What to write.
            pub write_data: Signal<In, T>,
            $($fields)*
            /// The word to read.
            pub read_address: Signal<In, U<24>>,
            /// What was read.
            pub read_data: Signal<Out, T>,
            _words: Words<T>,
        }

        impl<T: Synth> $name<T> {
            /// A memory of 2^`address_bits` words.
            pub fn new(address_bits: usize) -> Self {
                Self { _words: Words::zeros(address_bits), ..Self::blank() }
            }

            fn write(&mut self) {
                if self.clock.pos_edge() && self.write_enable.val() {
                    *self._words.at(&self.write_address) = self.write_data.val();
                }
            }

            fn description(&self) -> ast::Verilog {
                Description::text(MemoryKind::$name, self._words.0.len(), &[])
            }
        }
    };
}

ram! {
    /// One write port, and one read port with a latency of one clock. Block RAM, if it has 64 words or more.
    ///
    /// A read of the word that is being written gives the old word in simulation and anything
    /// on a device, so no block may depend on it.
    Ram {
        /// While it is low, `read_data` keeps its value.
        pub read_enable: Signal<In, bool>,
    }
}

impl<T: Synth> Logic for Ram<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() && self.read_enable.val() {
            self.read_data.next = *self._words.at(&self.read_address);
        }
        self.write();
    }

    fn hdl(&self) -> ast::Verilog {
        self.description()
    }
}

ram! {
    /// Distributed RAM: one write port, and one read port without a clock.
    LutRam {}
}

impl<T: Synth> Logic for LutRam<T> {
    fn update(&mut self) {
        self.write();
        self.read_data.next = *self._words.at(&self.read_address);
    }

    fn hdl(&self) -> ast::Verilog {
        self.description()
    }
}

/// A table, read with a latency of one clock. Block RAM, if it has over 64 words.
#[derive(LogicBlock)]
pub struct Rom<T: Flat> {
    /// Follows the clock of the block that holds it.
    pub clock: Signal<In, Clock>,
    /// The word to read.
    pub read_address: Signal<In, U<24>>,
    /// What was read.
    pub read_data: Signal<Out, T>,
    _words: Words<T>,
}

impl<T: Flat> Rom<T> {
    /// A table of 2^`address_bits` words.
    pub fn new(address_bits: usize, word_at: impl Fn(u64) -> T) -> Self {
        Self { _words: Words((0..1 << address_bits).map(word_at).collect()), ..Self::blank() }
    }
}

impl<T: Flat> Logic for Rom<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() {
            self.read_data.next = *self._words.at(&self.read_address);
        }
    }

    fn hdl(&self) -> ast::Verilog {
        let mut contents = vec![];
        self._words.0.iter().for_each(|word| word.flatten(&mut contents));
        Description::text(MemoryKind::Rom, self._words.0.len(), &contents)
    }
}
