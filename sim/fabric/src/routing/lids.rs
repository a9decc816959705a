//! InfiniBand's routing.

use super::ecmp::ip_address;
use super::{Address, Ecmp, Routing};
use crate::topology::{Dragonfly, Lid, Network};

/// Forwards by the destination's LID alone. A host has 2^`lmc` of them, and the low bits of the entropy pick one.
pub struct Lids {
    lmc: u8,
    dragonfly: Option<Dragonfly>,
    ecmp: Ecmp,
}

impl Lids {
    /// `lmc` is at most 7. On a Dragonfly+, half of the LIDs take detours; elsewhere all take shortest paths.
    pub fn new(network: &Network, lmc: u8, dragonfly: Option<Dragonfly>) -> Self {
        Self { lmc: lmc.min(7), dragonfly, ecmp: Ecmp::new(network) }
    }

    fn lid(&self, entropy: u16) -> Lid {
        Lid { offset: (entropy % (1 << self.lmc)) as u8, lmc: self.lmc }
    }
}

impl Routing for Lids {
    fn next_port(
        &mut self,
        network: &Network,
        node: usize,
        Address { dst, entropy, .. }: Address,
    ) -> Option<u32> {
        let lid = self.lid(entropy);
        match &self.dragonfly {
            Some(dragonfly) => Some(dragonfly.next(network, node, dst.into(), lid)),
            None => self.ecmp.hashed(network, node, dst, [0, ip_address(dst), lid.offset.into()]),
        }
    }

    fn avoid(&mut self, network: &Network, down: &[bool]) {
        self.ecmp.avoid(network, down);
    }

    fn reverse(&self, address: Address) -> Address {
        Address { src: address.dst, dst: address.src, ..address }
    }

    fn shortest(&self, entropy: u16) -> u16 {
        entropy % self.dragonfly.as_ref().map_or(u16::MAX, |own| own.shape.shortest_lids(self.lmc).into())
    }

    fn is_detour(&self, Address { src, dst, entropy, .. }: Address) -> bool {
        self.dragonfly
            .as_ref()
            .is_some_and(|own| own.shape.is_detour(src.into(), dst.into(), self.lid(entropy)))
    }

    /// A detour changes lanes where it turns back, so that no ring of buffers can wait for itself.
    fn changes_lane(&self, network: &Network, ingress: u32, egress: u32) -> bool {
        let rank = |own: &Dragonfly, port: u32| own.shape.rank(&network.wires[port as usize]);
        self.dragonfly.as_ref().is_some_and(|own| rank(own, egress) <= rank(own, ingress))
    }

    fn destination_group(&self, host: usize) -> usize {
        self.dragonfly.as_ref().map_or(host, |own| own.shape.leaf_of(host))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::{Link, Shape};
    use std::collections::BTreeSet;

    const LINK: Link = Link { rate_kbps: 1, delay_ns: 0, loss: 0.0 };

    fn path(routing: &mut dyn Routing, network: &Network, address: Address) -> Vec<u32> {
        let (mut node, mut path) = (address.src.into(), Vec::new());
        while node != usize::from(address.dst) {
            path.push(routing.next_port(network, node, address).unwrap());
            node = network.wires[path[path.len() - 1] as usize].to;
        }
        path
    }

    #[test]
    fn a_lid_tells_whether_its_path_is_shortest_and_a_detour_turns_back_once() {
        for (groups, leaves, spines, global_links) in [(5, 4, 4, 4), (7, 2, 3, 1), (3, 1, 3, 2), (2, 2, 1, 3)]
        {
            let shape = Shape { groups, leaves, spines, hosts_per_leaf: 2, global_links };
            let (network, dragonfly) = Network::dragonfly(shape, LINK, LINK);
            assert_eq!(network.wires.len(), 2 * shape.links());
            let (mut ecmp, mut lids) = (Ecmp::new(&network), Lids::new(&network, 3, Some(dragonfly)));
            let (hosts, mut used) = (0..shape.hosts() as u16, BTreeSet::new());
            let pairs = hosts.clone().flat_map(|src| hosts.clone().map(move |dst| (src, dst)));
            for (src, dst) in pairs.filter(|(src, dst)| src != dst) {
                for address in (0..8).map(|entropy| Address { src, dst, entropy, service: 0 }) {
                    let (searched, path) =
                        (path(&mut ecmp, &network, address), path(&mut lids, &network, address));
                    let turns =
                        path.windows(2).filter(|pair| lids.changes_lane(&network, pair[0], pair[1])).count();
                    let detour = lids.is_detour(address);
                    assert_eq!((path.len() > searched.len(), turns), (detour, usize::from(detour)));
                    assert!(!detour || address.entropy >= 4);
                    used.extend(path);
                }
            }
            assert_eq!(used.len(), network.wires.len(), "{shape:?}");
        }
    }
}
