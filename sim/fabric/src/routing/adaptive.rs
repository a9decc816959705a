//! Switches that pick a port for each packet.

use crate::random::{Purpose, Random};
use crate::topology::Network;

/// Picks among a switch's shortest paths, for each data packet that is on no detour.
pub trait Adaptive {
    /// One of `ports`, of which there are at least two. `load` gives the bytes that wait for a port or, with credits,
    /// have not left the next switch.
    fn choose(&mut self, ports: &[u32], load: &dyn Fn(u32) -> u64) -> u32;
}

/// Takes the port with the least load, and draws among equals.
pub struct Greedy(Random);

impl Greedy {
    /// The seed is that of the draws.
    pub fn new(seed: u64) -> Self {
        Self(Random::new(seed, Purpose::Switches))
    }
}

impl Adaptive for Greedy {
    fn choose(&mut self, ports: &[u32], load: &dyn Fn(u32) -> u64) -> u32 {
        let (late, early) = ports.split_at(self.0.below(ports.len()));
        early.iter().chain(late).copied().min_by_key(|&port| load(port)).expect("there are ports")
    }
}

/// Takes each port in turn.
pub struct RoundRobin {
    /// For each set of ports, under its first: the choices so far.
    turns: Vec<usize>,
}

impl RoundRobin {
    /// The seed draws where each switch begins.
    pub fn new(network: &Network, seed: u64) -> Self {
        let mut random = Random::new(seed, Purpose::Paths);
        Self { turns: network.wires.iter().map(|_| random.below(1 << 16)).collect() }
    }
}

impl Adaptive for RoundRobin {
    fn choose(&mut self, ports: &[u32], _load: &dyn Fn(u32) -> u64) -> u32 {
        let turn = &mut self.turns[ports[0] as usize];
        *turn += 1;
        ports[*turn % ports.len()]
    }
}
