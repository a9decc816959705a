//! The ports that lie on shortest paths.

use crate::MAX_HOPS;
use crate::topology::Network;
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

const FAR: u8 = u8::MAX;
const UNKNOWN: u32 = u32::MAX;

/// All that a look-up needs of a node.
#[derive(Clone, Copy)]
struct Node {
    /// Of a switch, among the switches.
    number: u32,
    /// Of a host, once it has been asked for: where the table for its set of switches begins.
    table: u32,
    /// If it has just one link: the node at the far end, and that one's port.
    neighbour: u32,
    last_hop: [u32; 1],
}

/// Finds shortest paths as they are asked for, and keeps them. Hosts forward nothing.
pub struct ShortestPaths {
    /// Each node's links to switches, as the switch's number and a port, highest node first.
    uplinks: Vec<Vec<(usize, u32)>>,
    switches: Vec<usize>,
    down: Vec<bool>,
    nodes: Vec<Node>,
    /// By table, and then switch: the links to the table's hosts.
    distances: Vec<u8>,
    /// Likewise: where the switch's ports are in `lists`, once they have been asked for.
    next_hops: Vec<u32>,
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
        Self::avoiding(network, &vec![false; network.wires.len()])
    }

    /// Without the links that are `down`, which is by port.
    pub fn avoiding(network: &Network, down: &[bool]) -> Self {
        let nodes = network.is_switch.len();
        let switches: Vec<_> = (0..nodes).filter(|&node| network.is_switch[node]).collect();
        let mut numbers = vec![UNKNOWN; nodes];
        switches.iter().zip(0..).for_each(|(&node, number)| numbers[node] = number);
        let uplinks = network.ports.iter().map(|ports| {
            let ends = ports.iter().map(|&port| (network.wires[port as usize].to, port));
            let mut uplinks: Vec<_> = ends
                .filter(|&(to, port)| network.is_switch[to] && !down[port as usize])
                .map(|(to, port)| (numbers[to] as usize, port))
                .collect();
            uplinks.sort_by_key(|&(number, _)| Reverse(number));
            uplinks
        });
        let (uplinks, lists_of_node) = (uplinks.collect(), vec![Vec::new(); nodes]);
        let nodes = network.ports.iter().zip(numbers).map(|(ports, number)| {
            let (neighbour, last_hop) = match ports[..] {
                [port] if !down[port as usize] => (network.wires[port as usize].to as u32, [port ^ 1]),
                _ => (UNKNOWN, [UNKNOWN]),
            };
            Node { number, table: UNKNOWN, neighbour, last_hop }
        });
        let nodes = nodes.collect();
        let (distances, next_hops, table_of_switches, lists, found) = Default::default();
        Self {
            down: down.to_vec(),
            uplinks,
            switches,
            nodes,
            distances,
            next_hops,
            table_of_switches,
            lists,
            lists_of_node,
            found,
        }
    }

    /// The ports of `node` that lie on shortest paths to a host. There are none if it is too far.
    #[inline]
    pub fn ports(&mut self, network: &Network, node: usize, dst: usize) -> &[u32] {
        if self.nodes[dst].neighbour as usize == node {
            return &self.nodes[dst].last_hop;
        }
        // The place is past the end if either of the two is unknown.
        let place = u64::from(self.nodes[dst].table) + u64::from(self.nodes[node].number);
        match self.next_hops.get(place as usize).copied().unwrap_or(UNKNOWN) {
            UNKNOWN => self.find(network, node, dst),
            start => self.list(start),
        }
    }

    #[inline]
    fn list(&self, start: u32) -> &[u32] {
        &self.lists[start as usize + 1..][..self.lists[start as usize] as usize]
    }

    /// Last hops differ between the hosts of a table, so they are found anew each time.
    #[inline(never)]
    fn find(&mut self, network: &Network, node: usize, dst: usize) -> &[u32] {
        self.found.clear();
        let last_hops = network.ports[dst].iter().filter(|&&port| network.wires[port as usize].to == node);
        self.found.extend(last_hops.filter(|&&port| !self.down[port as usize]).map(|port| port ^ 1));
        if !self.found.is_empty() {
            return &self.found;
        }
        let table = self.table(dst);
        let (distances, uplinks) = (&self.distances[table..], &self.uplinks[node]);
        let nearest = uplinks.iter().map(|&(number, _)| distances[number]).min();
        let nearest = nearest.filter(|&distance| usize::from(distance) < MAX_HOPS);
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
            self.next_hops[table + self.nodes[node].number as usize] = start;
        }
        &self.found
    }

    fn table(&mut self, host: usize) -> usize {
        if self.nodes[host].table == UNKNOWN {
            let next_to: Vec<_> = self.uplinks[host].iter().map(|&(number, _)| number).collect();
            self.nodes[host].table = self.table_of_switches.get(&next_to).copied().unwrap_or_else(|| {
                let table = self.distances.len() as u32;
                self.distances.extend(self.search(&next_to));
                self.next_hops.resize(self.distances.len(), UNKNOWN);
                self.table_of_switches.insert(next_to, table);
                table
            });
        }
        self.nodes[host].table as usize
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
