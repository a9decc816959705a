//! Hosts, switches and the links between them.

mod dragonfly;
mod names;
mod rail;
mod shapes;

pub(crate) use dragonfly::Lid;
pub use dragonfly::{Dragonfly, Shape};
pub use rail::Rail;

use std::ops::Range;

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
    /// The nodes that join the GPUs of one server. They neither mark nor trim.
    pub server_switches: Range<usize>,
    /// The first node of each named tier, with the name, in the order of the nodes.
    tiers: Vec<(usize, &'static str)>,
}

impl Network {
    /// These nodes, with no links yet.
    pub fn new(is_switch: Vec<bool>) -> Self {
        Self {
            ports: vec![Vec::new(); is_switch.len()],
            is_switch,
            wires: Vec::new(),
            server_switches: 0..0,
            tiers: Vec::new(),
        }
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

    /// Whether the port's link lies inside a server.
    pub fn is_in_server(&self, port: u32) -> bool {
        let Wire { from, to, .. } = &self.wires[port as usize];
        self.server_switches.contains(from) || self.server_switches.contains(to)
    }

    /// The number of the server that holds a host, if it is in one.
    pub fn server_of(&self, host: usize) -> Option<usize> {
        let switch = self.wires_of(host).map(|wire| wire.to).find(|to| self.server_switches.contains(to));
        switch.map(|switch| switch - self.server_switches.start)
    }

    /// Those on which the node sends.
    pub fn wires_of(&self, node: usize) -> impl Iterator<Item = &Wire> {
        self.ports[node].iter().map(|&port| &self.wires[port as usize])
    }
}
