//! Dragonfly+: groups of leaves and spines, with links between the spines of every two groups.
//!
//! Its forwarding tables go by the destination's LID alone. The lower half of a host's LIDs take shortest
//! paths, and each of the upper half goes by way of a third group.

use super::{Link, Network, Wire};

/// The size of a Dragonfly+.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// At least two.
    pub groups: usize,
    /// Of each group.
    pub leaves: usize,
    /// Of each group.
    pub spines: usize,
    /// At least one.
    pub hosts_per_leaf: usize,
    /// Between every two groups.
    pub global_links: usize,
}

/// What the forwarding tables of a Dragonfly+ are made from.
#[derive(Clone, Debug)]
pub struct Dragonfly {
    /// Its size.
    pub shape: Shape,
    /// The ports of the global links: by their group, the other group and their number.
    global: Vec<u32>,
}

/// A destination's LID: the low `lmc` bits are its `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lid {
    pub offset: u8,
    pub lmc: u8,
}

impl Shape {
    /// In all.
    pub fn hosts(self) -> usize {
        self.groups * self.leaves * self.hosts_per_leaf
    }

    /// In all.
    pub fn switches(self) -> usize {
        self.groups * (self.leaves + self.spines)
    }

    /// In all.
    pub fn links(self) -> usize {
        let pairs = self.groups * (self.groups - 1) / 2;
        self.hosts() + self.groups * self.leaves * self.spines + pairs * self.global_links
    }

    fn first_spine(self) -> usize {
        self.hosts() + self.groups * self.leaves
    }

    /// The leaf's number among all leaves.
    pub(crate) fn leaf_of(self, host: usize) -> usize {
        host / self.hosts_per_leaf
    }

    pub(crate) fn group_of(self, host: usize) -> usize {
        self.leaf_of(host) / self.leaves
    }

    /// How many of a host's LIDs take shortest paths from everywhere.
    pub(crate) fn shortest_lids(self, lmc: u8) -> u8 {
        if self.groups < 3 { 1 << lmc } else { 1 << lmc.saturating_sub(1) }
    }

    /// Counts through a group's LIDs of either kind, so that they spread evenly over links and groups.
    fn serial(self, dst: usize, Lid { offset, lmc }: Lid) -> usize {
        let place = self.leaf_of(dst) % self.leaves + self.leaves * (dst % self.hosts_per_leaf);
        place * usize::from(self.shortest_lids(lmc)) + usize::from(offset % self.shortest_lids(lmc))
    }

    /// The group by way of which a LID is reached.
    fn via(self, dst: usize, lid: Lid) -> Option<usize> {
        (lid.offset >= self.shortest_lids(lid.lmc))
            .then(|| (self.group_of(dst) + 1 + self.serial(dst, lid) % (self.groups - 1)) % self.groups)
    }

    pub(crate) fn is_detour(self, src: usize, dst: usize, lid: Lid) -> bool {
        let group = self.group_of(src);
        group != self.group_of(dst) && self.via(dst, lid).is_some_and(|via| via != group)
    }

    /// Rises along every shortest path, and along each of the two legs of a detour.
    pub(crate) fn rank(self, wire: &Wire) -> u8 {
        let tier = |node| u8::from(node >= self.hosts()) + u8::from(node >= self.first_spine());
        if tier(wire.to) >= tier(wire.from) { tier(wire.from) } else { 5 - tier(wire.from) }
    }
}

impl Dragonfly {
    /// A leaf's ports go to its hosts and then to the spines. A spine's begin with those to the leaves.
    pub(crate) fn next(&self, network: &Network, node: usize, dst: usize, lid: Lid) -> u32 {
        let (shape, ports) = (self.shape, &network.ports[node]);
        let Some(leaf) = node.checked_sub(shape.hosts()) else { return ports[0] };
        let spine = node.checked_sub(shape.first_spine());
        let group = spine.map_or(leaf / shape.leaves, |spine| spine / shape.spines);
        let (serial, up) =
            (shape.serial(dst, lid), |spine: usize| shape.hosts_per_leaf + spine % shape.spines);
        if group == shape.group_of(dst) {
            return ports[match spine {
                Some(_) => shape.leaf_of(dst) % shape.leaves,
                None if leaf == shape.leaf_of(dst) => dst % shape.hosts_per_leaf,
                None => up(serial),
            }];
        }
        let via = shape.via(dst, lid);
        let toward = via.filter(|&via| via != group).unwrap_or(shape.group_of(dst));
        let others = shape.groups - 1;
        let first = if via.is_some() { serial / others + serial % others } else { serial };
        let links =
            &self.global[(group * shape.groups + toward) * shape.global_links..][..shape.global_links];
        let owner = |port: u32| network.wires[port as usize].from;
        if spine.is_none() {
            return ports[up(owner(links[first % links.len()]) - shape.first_spine())];
        }
        let mut order = (first..first + links.len()).map(|number| links[number % links.len()]);
        order.find(|&port| owner(port) == node).unwrap_or(ports[serial % shape.leaves])
    }
}

impl Network {
    /// Hosts have `link`, and switches are joined by `uplink`.
    pub fn dragonfly(shape: Shape, link: Link, uplink: Link) -> (Self, Dragonfly) {
        let Shape { groups, leaves, spines, hosts_per_leaf, global_links } = shape;
        let mut network = Self::racks(groups * leaves, hosts_per_leaf, groups * spines, link);
        let spine = |group: usize, number: usize| shape.first_spine() + group * spines + number % spines;
        for leaf in 0..groups * leaves {
            (0..spines)
                .for_each(|up| network.connect(shape.hosts() + leaf, spine(leaf / leaves, up), uplink));
        }
        let mut global = vec![0; groups * groups * global_links];
        for (low, high) in (0..groups).flat_map(|high| (0..high).map(move |low| (low, high))) {
            for number in 0..global_links {
                let port = network.wires.len() as u32;
                global[(low * groups + high) * global_links + number] = port;
                global[(high * groups + low) * global_links + number] = port ^ 1;
                // Each group deals its links out to its spines in turn.
                let [near, far] = [(low, high - 1), (high, low)]
                    .map(|(group, other)| spine(group, other * global_links + number));
                network.connect(near, far, uplink);
            }
        }
        (network, Dragonfly { shape, global })
    }
}
