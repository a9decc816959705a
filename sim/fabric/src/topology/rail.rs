//! A rail-optimised cluster: GPU *r* of each server has its NIC on a leaf of rail *r*.

use super::{Link, Network};

/// The size of a rail-optimised cluster. Every count is at least 1.
#[derive(Clone, Copy, Debug)]
pub struct Rail {
    /// In all.
    pub servers: usize,
    /// The GPUs of each server.
    pub rails: usize,
    /// This many servers share one leaf of each rail.
    pub servers_per_leaf: usize,
    /// Of each plane. Each has a link to every leaf of its plane.
    pub spines: usize,
    /// Separate networks of leaves and spines. A GPU has a NIC in each.
    pub planes: usize,
}

impl Rail {
    /// Each GPU is a host.
    pub fn hosts(self) -> usize {
        self.servers * self.rails
    }

    /// Of each plane.
    pub fn leaves(self) -> usize {
        self.servers.div_ceil(self.servers_per_leaf) * self.rails
    }

    /// At most, with those in the servers.
    pub fn switches(self) -> usize {
        self.servers + self.planes * (self.leaves() + self.spines)
    }

    /// At most, with those in the servers.
    pub fn links(self) -> usize {
        self.hosts() + self.planes * (self.hosts() + self.leaves() * self.spines)
    }
}

impl Network {
    /// Host `rails × s + r` is GPU `r` of server `s`. NICs have `link`, and leaves reach spines by `uplink`. With a
    /// `server_link`, each GPU also has that to its server's own switch.
    pub fn rail(shape: Rail, link: Link, uplink: Link, server_link: Option<Link>) -> Self {
        let Rail { servers, rails, servers_per_leaf, spines, planes } = shape;
        let (hosts, leaves, server_link) = (shape.hosts(), shape.leaves(), server_link.filter(|_| rails > 1));
        let first_leaf = hosts + server_link.map_or(0, |_| servers);
        let first_spine = first_leaf + planes * leaves;
        let mut network = Self::new((0..first_spine + planes * spines).map(|node| node >= hosts).collect());
        network.server_switches = hosts..first_leaf;
        for (first, name) in [(hosts, "server"), (first_leaf, "leaf"), (first_spine, "spine")] {
            network.name_tier(first, name);
        }
        for host in 0..hosts {
            let leaf = host / rails / servers_per_leaf * rails + host % rails;
            (0..planes).for_each(|plane| network.connect(host, first_leaf + plane * leaves + leaf, link));
            server_link.into_iter().for_each(|link| network.connect(host, hosts + host / rails, link));
        }
        for leaf in 0..planes * leaves {
            let first = first_spine + leaf / leaves * spines;
            (0..spines).for_each(|spine| network.connect(first_leaf + leaf, first + spine, uplink));
        }
        network
    }
}
