//! The built-in topologies. Hosts are the first nodes, and switches follow from the bottom up.

use super::{Link, Network};

impl Network {
    /// `edges` switches with `each` hosts on every one, and `others` switches that have no links yet.
    pub fn racks(edges: usize, each: usize, others: usize, link: Link) -> Self {
        let hosts = edges * each;
        let mut network = Self::new((0..hosts + edges + others).map(|node| node >= hosts).collect());
        (0..hosts).for_each(|host| network.connect(host, hosts + host / each, link));
        network.name_tier(hosts, if edges + others == 1 { "switch" } else { "leaf" });
        network.name_tier(hosts + edges, "spine");
        network
    }

    /// Hosts on one switch.
    pub fn star(hosts: usize, link: Link) -> Self {
        Self::racks(1, hosts, 0, link)
    }

    /// Two tiers, with an `uplink` from every leaf to every spine.
    pub fn leaf_spine(leaves: usize, spines: usize, hosts_per_leaf: usize, link: Link, uplink: Link) -> Self {
        let mut network = Self::racks(leaves, hosts_per_leaf, spines, link);
        let first_leaf = leaves * hosts_per_leaf;
        let first_spine = first_leaf + leaves;
        for leaf in first_leaf..first_spine {
            (0..spines).for_each(|spine| network.connect(leaf, first_spine + spine, uplink));
        }
        network
    }

    /// Three tiers of switches with `k` ports: `k` pods, and k³/4 hosts.
    pub fn fat_tree(k: usize, link: Link, uplink: Link) -> Self {
        let half = k / 2;
        let tier = k * half;
        let mut network = Self::racks(tier, half, tier + half * half, link);
        let first_edge = tier * half;
        let (first_middle, first_core) = (first_edge + tier, first_edge + 2 * tier);
        network.name_tier(first_core, "core");
        for index in 0..tier {
            let (pod, place) = (index / half, index % half);
            for up in 0..half {
                network.connect(first_edge + index, first_middle + pod * half + up, uplink);
                network.connect(first_middle + index, first_core + place * half + up, uplink);
            }
        }
        network
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_switch_of_a_fat_tree_has_k_ports() {
        let link = Link { rate_kbps: 1, delay_ns: 0, loss: 0.0 };
        let network = Network::fat_tree(6, link, link);
        assert_eq!((network.hosts().count(), network.ports.len()), (54, 54 + 45));
        for (ports, &is_switch) in network.ports.iter().zip(&network.is_switch) {
            assert_eq!(ports.len(), if is_switch { 6 } else { 1 });
        }
    }
}
