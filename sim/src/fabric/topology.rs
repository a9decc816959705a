//! Nodes, ports and routes. Hosts are the first nodes, and host `n` sends on port `n`.

use super::port::Port;
use crate::scenario::Link;

pub struct Topology {
    pub hosts: usize,
    pub ports: Vec<Port>,
    /// For each switch, the port towards each host.
    routes: Vec<Vec<u32>>,
}

impl Topology {
    /// Hosts around one switch.
    pub fn star(hosts: usize, link: Link) -> Self {
        let up = (0..hosts).map(|_| Port::new(hosts, link));
        let down = (0..hosts).map(|host| Port::new(host, link));
        let routes = vec![(hosts as u32..2 * hosts as u32).collect()];
        Self { hosts, ports: up.chain(down).collect(), routes }
    }

    /// The port on which `node` sends to the host `dst`.
    pub fn route(&self, node: usize, dst: usize) -> usize {
        node.checked_sub(self.hosts).map_or(node, |switch| self.routes[switch][dst] as usize)
    }

    /// The ports from one host to another.
    pub fn path(&self, src: usize, dst: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(src), move |&port| {
            Some(self.ports[port].to).filter(|&node| node != dst).map(|node| self.route(node, dst))
        })
    }

    pub fn deepest_switch_queue_bytes(&self) -> u64 {
        self.ports[self.hosts..].iter().map(Port::queued_bytes).max().unwrap_or(0)
    }
}
