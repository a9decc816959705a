//! Hosts, switches and the links between them.

mod dragonfly;
mod routes;
mod shapes;

use dragonfly::Dragonfly;
pub use dragonfly::{Lid, Shape};
pub use routes::{Address, MOST_HOPS, Routes};

pub const MOST_HOSTS: usize = 16_384;
pub const MOST_SWITCHES: usize = 4_096;
pub const MOST_LINKS: usize = 131_072;

/// The same in both directions.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub rate_kbps: u64,
    pub delay_ns: u64,
    /// The probability that a packet does not arrive.
    pub loss: f64,
}

/// One direction of a link. Port `n ^ 1` is the other.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub from: usize,
    pub to: usize,
    pub link: Link,
}

#[derive(Clone, Debug)]
pub struct Network {
    /// By node.
    pub is_switch: Vec<bool>,
    /// By port.
    pub wires: Vec<Wire>,
    /// The ports on which each node sends.
    pub ports: Vec<Vec<u32>>,
    pub dragonfly: Option<Dragonfly>,
}

impl Network {
    pub fn new(is_switch: Vec<bool>) -> Self {
        Self { ports: vec![Vec::new(); is_switch.len()], is_switch, wires: Vec::new(), dragonfly: None }
    }

    pub fn connect(&mut self, a: usize, b: usize, link: Link) {
        for (from, to) in [(a, b), (b, a)] {
            self.ports[from].push(self.wires.len() as u32);
            self.wires.push(Wire { from, to, link });
        }
    }

    pub fn hosts(&self) -> impl Iterator<Item = usize> {
        (0..self.is_switch.len()).filter(|&node| !self.is_switch[node])
    }

    pub fn wires_of(&self, node: usize) -> impl Iterator<Item = &Wire> {
        self.ports[node].iter().map(|&port| &self.wires[port as usize])
    }

    /// The rate of the host's fastest link, if it has any.
    pub fn line_rate_kbps(&self, host: usize) -> Option<u64> {
        self.wires_of(host).map(|wire| wire.link.rate_kbps).max()
    }

    pub fn least_line_rate_kbps(&self) -> Option<u64> {
        self.hosts().filter_map(|host| self.line_rate_kbps(host)).min()
    }
}
