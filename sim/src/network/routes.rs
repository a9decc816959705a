//! Shortest paths, with ECMP among them. The hash and the order of next hops are those of the HPCC
//! simulator, so that a flow takes the same path in both.

use super::{Lid, Network};
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

/// Links on a path.
pub const MOST_HOPS: usize = 64;
const FAR: u8 = u8::MAX;

/// What picks a packet's path, besides its hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// The source port and the destination port.
    Udp([u16; 2]),
    Lid(Lid),
}

pub struct Routes<'a> {
    network: &'a Network,
    /// Each node's links to switches, as an index into `switches` and a port, highest node first.
    uplinks: Vec<Vec<(usize, u32)>>,
    switches: Vec<usize>,
    /// Links from each switch to a host. Hosts on the same switches share a table.
    distances: Vec<Vec<u8>>,
    table_of_switches: HashMap<Vec<usize>, usize>,
    table_of_host: Vec<Option<usize>>,
    found: Vec<u32>,
}

impl<'a> Routes<'a> {
    pub fn new(network: &'a Network) -> Self {
        let nodes = network.is_switch.len();
        let switches: Vec<_> = (0..nodes).filter(|&node| network.is_switch[node]).collect();
        let mut numbers = vec![0; nodes];
        switches.iter().enumerate().for_each(|(number, &node)| numbers[node] = number);
        let uplinks = network.ports.iter().map(|ports| {
            let ends = ports.iter().map(|&port| (network.wires[port as usize].to, port));
            let mut uplinks: Vec<_> =
                ends.filter(|&(to, _)| network.is_switch[to]).map(|(to, port)| (numbers[to], port)).collect();
            uplinks.sort_by_key(|&(number, _)| Reverse(number));
            uplinks
        });
        Self {
            network,
            uplinks: uplinks.collect(),
            switches,
            distances: Vec::new(),
            table_of_switches: HashMap::new(),
            table_of_host: vec![None; nodes],
            found: Vec::new(),
        }
    }

    /// Appends the ports from one host to another. `None` if no path has at most [`MOST_HOPS`] links.
    pub fn append(&mut self, path: &mut Vec<u32>, src: usize, dst: usize, address: Address) -> Option<()> {
        let mut node = src;
        while node != dst {
            let port = self.next(node, src, dst, address)?;
            path.push(port);
            node = self.network.wires[port as usize].to;
        }
        Some(())
    }

    /// The port by which `node` sends a packet on.
    pub fn next(&mut self, node: usize, src: usize, dst: usize, address: Address) -> Option<u32> {
        let key = match (address, &self.network.dragonfly) {
            (Address::Lid(lid), Some(dragonfly)) => {
                return Some(dragonfly.next(self.network, node, dst, lid));
            }
            (Address::Lid(lid), None) => [0, ip_address(dst), lid.offset.into()],
            (Address::Udp([from, to]), _) => {
                [ip_address(src), ip_address(dst), u32::from(from) | u32::from(to) << 16]
            }
        };
        let choices = self.choices(node, dst);
        if choices.len() < 2 {
            return choices.first().copied();
        }
        let bytes = key.map(u32::to_le_bytes);
        let hash = murmur3::murmur3_32(&mut bytes.as_flattened(), node as u32).expect("a slice can be read");
        Some(choices[hash as usize % choices.len()])
    }

    /// The ports of `node` that lie on shortest paths.
    pub fn choices(&mut self, node: usize, dst: usize) -> &[u32] {
        let table = self.table(dst);
        let (network, distances, uplinks) = (self.network, &self.distances[table], &self.uplinks[node]);
        let last_hops = network.ports[dst].iter().map(|port| port ^ 1);
        self.found.clear();
        self.found.extend(last_hops.filter(|&port| network.wires[port as usize].from == node));
        if self.found.is_empty() {
            let nearest = uplinks.iter().map(|&(number, _)| distances[number]).min();
            let nearest = nearest.filter(|&distance| usize::from(distance) < MOST_HOPS);
            let shortest = uplinks.iter().filter(|&&(number, _)| Some(distances[number]) == nearest);
            self.found.extend(shortest.map(|&(_, port)| port));
        }
        &self.found
    }

    fn table(&mut self, host: usize) -> usize {
        if let Some(table) = self.table_of_host[host] {
            return table;
        }
        let next_to: Vec<_> = self.uplinks[host].iter().map(|&(number, _)| number).collect();
        let table = self.table_of_switches.get(&next_to).copied().unwrap_or_else(|| {
            self.distances.push(self.search(&next_to));
            self.table_of_switches.insert(next_to, self.distances.len() - 1);
            self.distances.len() - 1
        });
        *self.table_of_host[host].insert(table)
    }

    /// Breadth first. Hosts forward nothing.
    fn search(&self, next_to: &[usize]) -> Vec<u8> {
        let mut distances = vec![FAR; self.switches.len()];
        next_to.iter().for_each(|&number| distances[number] = 1);
        let mut frontier: VecDeque<_> = next_to.iter().copied().collect();
        while let Some(number) = frontier.pop_front().filter(|&number| distances[number] < FAR - 1) {
            for &(next, _) in &self.uplinks[self.switches[number]] {
                if distances[next] == FAR {
                    distances[next] = distances[number] + 1;
                    frontier.push_back(next);
                }
            }
        }
        distances
    }
}

fn ip_address(host: usize) -> u32 {
    0x0B00_0001 + ((host as u32) << 8)
}

#[cfg(test)]
mod tests {
    use super::super::Link;
    use super::*;
    use std::collections::BTreeMap;

    const LINK: Link = Link { rate_kbps: 1, delay_ns: 0, loss: 0.0 };

    fn nodes(network: &Network, src: usize, dst: usize, udp_port: u16) -> Option<Vec<usize>> {
        let mut path = Vec::new();
        Routes::new(network).append(&mut path, src, dst, Address::Udp([udp_port, 100]))?;
        Some(path.iter().map(|&port| network.wires[port as usize].to).collect())
    }

    #[test]
    fn flows_spread_evenly_over_the_shortest_paths_of_a_fat_tree() {
        let network = Network::fat_tree(4, LINK, LINK);
        let lengths = [1, 2, 15].map(|dst| nodes(&network, 0, dst, 1).unwrap().len());
        assert_eq!(lengths, [2, 4, 6]);
        let mut flows_by_core = BTreeMap::new();
        for udp_port in 0..2_000 {
            *flows_by_core.entry(nodes(&network, 0, 15, udp_port).unwrap()[2]).or_insert(0u32) += 1;
        }
        assert_eq!(flows_by_core.keys().copied().collect::<Vec<_>>(), [32, 33, 34, 35]);
        assert!(flows_by_core.values().all(|flows| flows.abs_diff(500) < 70), "{flows_by_core:?}");
    }

    #[test]
    fn a_host_on_two_switches_uses_both_but_forwards_nothing() {
        let mut network = Network::new(vec![true, true, false, false, false, false]);
        for (host, switch) in [(2, 0), (2, 1), (3, 0), (3, 1), (4, 0), (5, 1)] {
            network.connect(host, switch, LINK);
        }
        let via = |switch| (0..20).any(|udp_port| nodes(&network, 2, 3, udp_port) == Some(vec![switch, 3]));
        assert!(via(0) && via(1));
        assert_eq!(nodes(&network, 2, 5, 0), Some(vec![1, 5]));
        assert_eq!(nodes(&network, 4, 5, 0), None);
    }
}
