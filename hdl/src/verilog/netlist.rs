//! A whole design as one graph of word operations.
//!
//! Everything refers to everything else by its index in a list of the [`Netlist`]. A node's
//! operands come before it. Each node but a constant is used in one scope only, because values
//! cross between scopes through nets alone.

#![allow(missing_docs)]

pub use crate::memory::MemoryKind;
use std::collections::BTreeMap;

pub type NodeId = usize;
pub type NetId = usize;
pub type ScopeId = usize;

/// The scope of the top block.
pub const TOP: ScopeId = 0;

#[derive(Clone, Debug, Default)]
pub struct Netlist {
    pub nodes: Vec<Node>,
    pub nets: Vec<Net>,
    pub memories: Vec<Memory>,
    /// A parent comes before its children.
    pub scopes: Vec<Scope>,
    pub pins: Vec<Pin>,
    /// The local signal that first held a node.
    pub labels: BTreeMap<NodeId, String>,
}

/// An unsigned value of 1 to 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub width: usize,
    pub op: Op,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u64),
    Net(NetId),
    /// The bits from an offset up, all inside the operand.
    Slice(NodeId, usize),
    /// The lowest part comes first.
    Concat(Vec<NodeId>),
    Not(NodeId),
    Parity(NodeId),
    Binary(Operator, NodeId, NodeId),
    /// A one-bit condition, the value if it is set, and the value if it is clear.
    Mux(NodeId, NodeId, NodeId),
}

/// Both operands have the same width, except for the places of a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub scope: ScopeId,
    pub name: String,
    /// The node that reads it.
    pub node: NodeId,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// An input of the top block.
    Outside,
    /// An input port, and its value in the parent scope.
    Input(NodeId),
    Output(NodeId),
    /// Starts at zero.
    Register {
        clock: NodeId,
        next: NodeId,
    },
    /// What a memory reads of one field. Only a ROM has `contents`; the others start at zero.
    Column {
        memory: usize,
        written: NodeId,
        contents: Vec<u64>,
    },
}

/// What the columns of a memory share. Both addresses have the same width, which gives the depth.
#[derive(Clone, Debug)]
pub struct Memory {
    pub scope: ScopeId,
    pub name: String,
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
    pub parent: Option<ScopeId>,
    /// The instance names from the top down.
    pub path: Vec<String>,
}

/// A port of the top module.
#[derive(Clone, Debug)]
pub struct Pin {
    pub name: String,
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
    pub fn net_width(&self, net: NetId) -> usize {
        self.nodes[self.nets[net].node].width
    }

    pub fn pin_width(&self, pin: &Pin) -> usize {
        pin.nets.iter().map(|&net| self.net_width(net)).sum()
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
