//! Hosts, switches and the links between them.

mod dragonfly;
mod shapes;

pub(crate) use dragonfly::Lid;
pub use dragonfly::{Dragonfly, Shape};

/// The same in both directions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// More than 0.
    pub rate_kbps: u64,
    /// From one end to the other.
    pub delay_ns: u64,
    /// The probability that a packet does not arrive.
    pub loss: f64,
}

impl Link {
    /// How long a packet keeps it busy.
    pub fn sending_ps(self, wire_bytes: u16) -> u64 {
        (u64::from(wire_bytes) * 8 * 1_000_000_000).div_ceil(self.rate_kbps)
    }

    /// What it carries in this time.
    pub fn bytes_in(self, time_ns: u64) -> u64 {
        (u128::from(self.rate_kbps) * u128::from(time_ns)).div_ceil(8_000_000) as u64
    }
}

/// One direction of a link. Its number is that of the *port* that sends on it, and port `n ^ 1` is the other direction.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    /// The node that sends.
    pub from: usize,
    /// The node that receives.
    pub to: usize,
    /// Its rate, delay and loss.
    pub link: Link,
}

/// A topology. Make one with [`new`](Self::new) and [`connect`](Self::connect), or take a built-in shape.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Network {
    /// By node.
    pub is_switch: Vec<bool>,
    /// By port.
    pub wires: Vec<Wire>,
    /// The ports on which each node sends.
    pub ports: Vec<Vec<u32>>,
}

impl Network {
    /// These nodes, with no links yet.
    pub fn new(is_switch: Vec<bool>) -> Self {
        Self { ports: vec![Vec::new(); is_switch.len()], is_switch, wires: Vec::new() }
    }

    /// Adds a link. Panics if a node does not exist.
    pub fn connect(&mut self, a: usize, b: usize, link: Link) {
        for (from, to) in [(a, b), (b, a)] {
            self.ports[from].push(self.wires.len() as u32);
            self.wires.push(Wire { from, to, link });
        }
    }

    /// The nodes that are no switches.
    pub fn hosts(&self) -> impl Iterator<Item = usize> {
        (0..self.is_switch.len()).filter(|&node| !self.is_switch[node])
    }

    /// Those on which the node sends.
    pub fn wires_of(&self, node: usize) -> impl Iterator<Item = &Wire> {
        self.ports[node].iter().map(|&port| &self.wires[port as usize])
    }
}
