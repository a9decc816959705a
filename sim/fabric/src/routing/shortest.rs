//! The ports that lie on shortest paths.

use crate::MOST_HOPS;
use crate::topology::Network;
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

const FAR: u8 = u8::MAX;
const UNKNOWN: u32 = u32::MAX;

/// The way to the hosts on one set of switches, by switch.
struct Table {
    /// Links to such a host.
    distances: Vec<u8>,
    /// Where the switch's ports are in `lists`, once they have been asked for.
    lists: Vec<u32>,
}

/// Finds shortest paths as they are asked for, and keeps them. Hosts forward nothing.
pub struct ShortestPaths {
    /// Each node's links to switches, as the switch's number and a port, highest node first.
    uplinks: Vec<Vec<(usize, u32)>>,
    switches: Vec<usize>,
    /// By node: a switch's number, or a host's table.
    numbers: Vec<u32>,
    /// By node: if it has just one link, the node at the far end and that one's port.
    only_links: Vec<Option<(u32, [u32; 1])>>,
    tables: Vec<Table>,
    table_of_switches: HashMap<Vec<usize>, u32>,
    /// Lists of ports, each after its length. Many tables share one.
    lists: Vec<u32>,
    /// By node, where its lists are.
    lists_of_node: Vec<Vec<u32>>,
    found: Vec<u32>,
}

impl ShortestPaths {
    /// For this network alone.
    pub fn new(network: &Network) -> Self {
        let nodes = network.is_switch.len();
        let switches: Vec<_> = (0..nodes).filter(|&node| network.is_switch[node]).collect();
        let mut numbers = vec![UNKNOWN; nodes];
        switches.iter().zip(0..).for_each(|(&node, number)| numbers[node] = number);
        let uplinks = network.ports.iter().map(|ports| {
            let ends = ports.iter().map(|&port| (network.wires[port as usize].to, port));
            let mut uplinks: Vec<_> = ends
                .filter(|&(to, _)| network.is_switch[to])
                .map(|(to, port)| (numbers[to] as usize, port))
                .collect();
            uplinks.sort_by_key(|&(number, _)| Reverse(number));
            uplinks
        });
        let (uplinks, lists_of_node) = (uplinks.collect(), vec![Vec::new(); nodes]);
        let only_link = |ports: &Vec<u32>| {
            (ports.len() == 1).then(|| (network.wires[ports[0] as usize].to as u32, [ports[0] ^ 1]))
        };
        let only_links = network.ports.iter().map(only_link).collect();
        let (tables, table_of_switches, lists, found) = Default::default();
        Self {
            uplinks,
            switches,
            numbers,
            only_links,
            tables,
            table_of_switches,
            lists,
            lists_of_node,
            found,
        }
    }

    /// The ports of `node` that lie on shortest paths to a host. There are none if it is too far.
    #[inline]
    pub fn ports(&mut self, network: &Network, node: usize, dst: usize) -> &[u32] {
        if self.only_links[dst].is_some_and(|(last, _)| last as usize == node) {
            return self.only_links[dst].as_ref().map_or(&[][..], |(_, port)| &port[..]);
        }
        let known = self.tables.get(self.numbers[dst] as usize).filter(|_| network.is_switch[node]);
        match known.map_or(UNKNOWN, |table| table.lists[self.numbers[node] as usize]) {
            UNKNOWN => self.find(network, node, dst),
            start => self.list(start),
        }
    }

    #[inline]
    fn list(&self, start: u32) -> &[u32] {
        &self.lists[start as usize + 1..][..self.lists[start as usize] as usize]
    }

    /// Last hops differ between the hosts of a table, so they are found anew each time.
    fn find(&mut self, network: &Network, node: usize, dst: usize) -> &[u32] {
        self.found.clear();
        let last_hops = network.ports[dst].iter().filter(|&&port| network.wires[port as usize].to == node);
        last_hops.for_each(|port| self.found.push(port ^ 1));
        if !self.found.is_empty() {
            return &self.found;
        }
        let table = self.table(dst);
        let (distances, uplinks) = (&self.tables[table].distances, &self.uplinks[node]);
        let nearest = uplinks.iter().map(|&(number, _)| distances[number]).min();
        let nearest = nearest.filter(|&distance| usize::from(distance) < MOST_HOPS);
        let shortest = uplinks.iter().filter(|&&(number, _)| Some(distances[number]) == nearest);
        self.found.extend(shortest.map(|&(_, port)| port));
        if network.is_switch[node] {
            let same = self.lists_of_node[node].iter().copied().find(|&start| self.list(start) == self.found);
            let start = same.unwrap_or(self.lists.len() as u32);
            if same.is_none() {
                self.lists_of_node[node].push(start);
                self.lists.push(self.found.len() as u32);
                self.lists.extend(&self.found);
            }
            self.tables[table].lists[self.numbers[node] as usize] = start;
        }
        &self.found
    }

    fn table(&mut self, host: usize) -> usize {
        if self.numbers[host] == UNKNOWN {
            let next_to: Vec<_> = self.uplinks[host].iter().map(|&(number, _)| number).collect();
            self.numbers[host] = self.table_of_switches.get(&next_to).copied().unwrap_or_else(|| {
                self.tables.push(Table {
                    distances: self.search(&next_to),
                    lists: vec![UNKNOWN; self.switches.len()],
                });
                self.table_of_switches.insert(next_to, self.tables.len() as u32 - 1);
                self.tables.len() as u32 - 1
            });
        }
        self.numbers[host] as usize
    }

    /// Breadth first.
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
