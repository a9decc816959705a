//! Equal-cost multi-path routing.

use super::{Address, Routing, ShortestPaths};
use crate::topology::Network;

/// Hashes addresses and UDP ports over the shortest paths. The hash and the order of next hops are those of the
/// HPCC simulator, so that a flow takes the same path in both.
pub struct Ecmp(ShortestPaths);

impl Ecmp {
    /// For this network alone.
    pub fn new(network: &Network) -> Self {
        Self(ShortestPaths::new(network))
    }

    #[inline(always)]
    pub(super) fn hashed(&mut self, network: &Network, node: usize, dst: u16, key: [u32; 3]) -> Option<u32> {
        match self.0.ports(network, node, dst.into()) {
            few @ ([] | [_]) => few.first().copied(),
            // A mask is far quicker than a division.
            ports if ports.len().is_power_of_two() => {
                Some(ports[murmur3(key, node as u32) as usize & (ports.len() - 1)])
            }
            ports => Some(ports[(murmur3(key, node as u32) % ports.len() as u32) as usize]),
        }
    }
}

impl Routing for Ecmp {
    fn next_port(&mut self, network: &Network, node: usize, address: Address) -> Option<u32> {
        let Address { src, dst, entropy, service } = address;
        let key = [ip_address(src), ip_address(dst), u32::from(entropy) | u32::from(service) << 16];
        self.hashed(network, node, dst, key)
    }

    fn avoid(&mut self, network: &Network, down: &[bool]) {
        self.0 = ShortestPaths::avoiding(network, down);
    }
}

pub(super) fn ip_address(host: u16) -> u32 {
    0x0B00_0001 + (u32::from(host) << 8)
}

/// MurmurHash3 of three words. The `murmur3` crate reads a stream, which is too slow for each hop of each packet.
#[inline]
fn murmur3(key: [u32; 3], seed: u32) -> u32 {
    let mixed = key.into_iter().fold(seed, |hash, word| {
        let word = word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    let rounds = [(16, 0x85EB_CA6B), (13, 0xC2B2_AE35), (16, 1)];
    rounds.into_iter().fold(mixed ^ 12, |hash, (shift, factor)| (hash ^ hash >> shift).wrapping_mul(factor))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::Link;
    use crate::{Flow, Framing, Plan};
    use std::collections::BTreeMap;

    const LINK: Link = Link { rate_kbps: 1, delay_ns: 0, loss: 0.0 };

    fn nodes(network: &Network, src: usize, dst: usize, udp_port: u16) -> Option<Vec<usize>> {
        let mut plan = Plan::new(network.clone(), Framing::default());
        plan.add(&mut Ecmp::new(network), Flow { udp_ports: [udp_port, 100], ..Flow::new(src, dst, 1) })
            .ok()?;
        Some(plan.path(0)[0].iter().map(|&port| network.wires[port as usize].to).collect())
    }

    proptest::proptest! {
        #[test]
        fn the_hash_is_murmur3(key: [u32; 3], seed: u32) {
            let expected = ::murmur3::murmur3_32(&mut key.map(u32::to_le_bytes).as_flattened(), seed).unwrap();
            assert_eq!(murmur3(key, seed), expected);
        }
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
