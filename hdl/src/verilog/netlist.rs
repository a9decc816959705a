//! A whole design as one graph of word operations.
//!
//! Everything refers to everything else by its index in a list of the [`Netlist`]. A node's
//! operands come before it. Each node but a constant is used in one scope only, because values
//! cross between scopes through nets alone.

use crate::About;
pub use crate::memory::MemoryKind;
use std::collections::BTreeMap;

/// An index into [`Netlist::nodes`].
pub type NodeId = usize;
/// An index into [`Netlist::nets`].
pub type NetId = usize;
/// An index into [`Netlist::scopes`].
pub type ScopeId = usize;

/// The scope of the top block.
pub const TOP: ScopeId = 0;

/// A design.
#[derive(Clone, Debug, Default)]
pub struct Netlist {
    /// The operations.
    pub nodes: Vec<Node>,
    /// The ports and the state.
    pub nets: Vec<Net>,
    /// The RAMs and ROMs.
    pub memories: Vec<Memory>,
    /// A parent comes before its children.
    pub scopes: Vec<Scope>,
    /// The ports of the top.
    pub pins: Vec<Pin>,
    /// The names of those constants that have one.
    pub constants: BTreeMap<NodeId, String>,
    /// The local signal that first held a node.
    pub labels: BTreeMap<NodeId, String>,
}

/// An unsigned value of 1 to 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// In bits.
    pub width: usize,
    /// What gives the value.
    pub op: Op,
}

/// An operation and its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A number.
    Constant(u64),
    /// Reads a net.
    Net(NetId),
    /// The bits from an offset up, all inside the operand.
    Slice(NodeId, usize),
    /// The lowest part comes first.
    Concat(Vec<NodeId>),
    /// Inverts every bit.
    Not(NodeId),
    /// The exclusive or of all bits.
    Parity(NodeId),
    /// An operator, with its left and right operands.
    Binary(Operator, NodeId, NodeId),
    /// A one-bit condition, the value if it is set, and the value if it is clear.
    Mux(NodeId, NodeId, NodeId),
}

/// Both operands have the same width, except for the places of a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    Less,
}

/// One scalar field of a port, a register or a memory's word.
#[derive(Clone, Debug)]
pub struct Net {
    /// The instance that declares it.
    pub scope: ScopeId,
    /// Its signal and field, with `_` between them.
    pub name: String,
    /// What the source says of it.
    pub doc: Doc,
    /// The node that reads it.
    pub node: NodeId,
    /// What drives it.
    pub source: Source,
}

/// The doc comments of a net.
#[derive(Clone, Debug)]
pub struct Doc {
    /// The first net of the same signal.
    pub first_net: NetId,
    /// That of the signal.
    pub signal: &'static str,
    /// That of the field, if the signal is a record.
    pub field: String,
}

/// What drives a net.
#[derive(Clone, Debug)]
pub enum Source {
    /// An input of the top block.
    Outside,
    /// An input port, and its value in the parent scope.
    Input(NodeId),
    /// An output port, and its value.
    Output(NodeId),
    /// Starts at zero.
    Register {
        /// It loads on the rising edge.
        clock: NodeId,
        /// What it loads.
        next: NodeId,
    },
    /// What a memory reads of one field. Only a ROM has `contents`; the others start at zero.
    Column {
        /// An index into [`Netlist::memories`].
        memory: usize,
        /// What is written to the field.
        written: NodeId,
        /// The field of each word.
        contents: Vec<u64>,
    },
}

/// What the columns of a memory share. Both addresses have the same width, which gives the depth.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Memory {
    pub scope: ScopeId,
    pub name: String,
    pub doc: &'static str,
    pub kind: MemoryKind,
    pub clock: NodeId,
    pub write_enable: NodeId,
    pub write_address: NodeId,
    pub read_enable: NodeId,
    pub read_address: NodeId,
}

/// An instance of a block.
#[derive(Clone, Debug)]
pub struct Scope {
    /// `None` for the top.
    pub parent: Option<ScopeId>,
    /// Its type.
    pub block: &'static About,
    /// The doc comment of the parent's field.
    pub doc: &'static str,
    /// The instance names from the top down.
    pub path: Vec<String>,
}

impl Scope {
    /// Its name in its parent.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

/// A port of the top module.
#[derive(Clone, Debug)]
pub struct Pin {
    /// As in the Verilog.
    pub name: String,
    /// Otherwise it is an output.
    pub is_input: bool,
    /// One net for each element of a vector of ports, the lowest bits first.
    pub nets: Vec<NetId>,
}

/// The largest value of `width` bits.
pub fn mask(width: usize) -> u64 {
    !u64::MAX.unbounded_shl(width as u32)
}

impl Operator {
    /// The result, before it is cut to the node's width.
    pub fn apply(self, left: u64, right: u64) -> u64 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => left.unbounded_shl(right.min(64) as u32),
            Self::ShiftRight => left.unbounded_shr(right.min(64) as u32),
            Self::Equal => (left == right).into(),
            Self::Less => (left < right).into(),
        }
    }
}

impl Op {
    /// The nodes that it reads.
    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Self::Constant(_) | Self::Net(_) => vec![],
            Self::Slice(word, _) | Self::Not(word) | Self::Parity(word) => vec![word],
            Self::Concat(ref parts) => parts.clone(),
            Self::Binary(_, left, right) => vec![left, right],
            Self::Mux(condition, set, clear) => vec![condition, set, clear],
        }
    }
}

impl Netlist {
    /// In bits.
    pub fn net_width(&self, net: NetId) -> usize {
        self.nodes[self.nets[net].node].width
    }

    /// In bits.
    pub fn pin_width(&self, pin: &Pin) -> usize {
        pin.nets.iter().map(|&net| self.net_width(net)).sum()
    }

    /// Whether a net is a register that is never assigned. The Verilog has a zero in its place.
    pub fn is_constant_register(&self, net: NetId) -> bool {
        matches!(self.nets[net].source, Source::Register { next, .. } if next == self.nets[net].node)
    }

    /// The nodes that decide a net's value, now or after a clock.
    pub fn drivers(&self, net: NetId) -> Vec<NodeId> {
        match self.nets[net].source {
            Source::Outside => vec![],
            Source::Input(value) | Source::Output(value) => vec![value],
            Source::Register { clock, next } => vec![clock, next],
            Source::Column { memory, written, .. } => {
                let Memory { clock, write_enable, write_address, read_enable, read_address, .. } =
                    self.memories[memory];
                vec![clock, write_enable, write_address, read_enable, read_address, written]
            }
        }
    }

    /// The node that a net follows without waiting for a clock.
    pub fn immediate_driver(&self, net: NetId) -> Option<NodeId> {
        match self.nets[net].source {
            Source::Input(value) | Source::Output(value) => Some(value),
            Source::Column { memory, .. } if self.memories[memory].kind == MemoryKind::LutRam => {
                Some(self.memories[memory].read_address)
            }
            _ => None,
        }
    }
}
