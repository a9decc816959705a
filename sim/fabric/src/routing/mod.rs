//! How switches pick a packet's port.

mod adaptive;
mod ecmp;
mod lids;
mod shortest;

use crate::topology::Network;
pub use adaptive::{Adaptive, Greedy, RoundRobin};
pub use ecmp::Ecmp;
pub use lids::Lids;
pub use shortest::ShortestPaths;

/// NICs draw their UDP source ports from here on.
pub const FIRST_UDP_PORT: u16 = 0xC000;
/// How many there are.
pub const UDP_PORTS: usize = 0x4000;

/// What a packet is routed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The host that it comes from.
    pub src: u16,
    /// The host that it goes to.
    pub dst: u16,
    /// The sender's say in the path: a UDP source port, or a LID.
    pub entropy: u16,
    /// The UDP destination port.
    pub service: u16,
}

/// Forwarding tables: the same address always takes the same path.
pub trait Routing {
    /// The port by which `node` sends a packet on, or `None` if there is no route. Hosts are asked too.
    fn next_port(&mut self, network: &Network, node: usize, address: Address) -> Option<u32>;

    /// The tables converge on the links that work. `down` is by port. Fixed tables need do nothing.
    fn avoid(&mut self, _network: &Network, _down: &[bool]) {}

    /// The address of a flow's replies.
    fn reverse(&self, Address { src, dst, entropy, service }: Address) -> Address {
        Address { src: dst, dst: src, entropy: service, service: entropy }
    }

    /// An entropy that takes a shortest path, made from any.
    fn shortest(&self, entropy: u16) -> u16 {
        entropy
    }

    /// Whether the path is longer than the shortest.
    fn is_detour(&self, _address: Address) -> bool {
        false
    }

    /// Whether a detour moves to the second virtual lane between these ports, to stay free of deadlock.
    fn changes_lane(&self, _network: &Network, _ingress: u32, _egress: u32) -> bool {
        false
    }

    /// A number that hosts share if each entropy reaches them over the same links.
    fn destination_group(&self, host: usize) -> usize {
        host
    }
}
