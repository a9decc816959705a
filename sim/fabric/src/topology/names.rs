//! What nodes are called: `host3`, `leaf0`, `spine1`.

use super::Network;

impl Network {
    /// The nodes from `first` on are numbered from 0 under this name, up to the next tier that is named.
    pub fn name_tier(&mut self, first: usize, name: &'static str) {
        self.tiers.retain(|&(own, _)| own != first);
        self.tiers.push((first, name));
        self.tiers.sort_unstable();
    }

    /// The name of the node's tier, and its number there. Outside the named tiers, it is a `host` or a `switch`
    /// with its own number.
    pub fn tier(&self, node: usize) -> (&'static str, usize) {
        match self.tiers.iter().rfind(|&&(first, _)| first <= node) {
            Some(&(first, name)) => (name, node - first),
            None => (if self.is_switch[node] { "switch" } else { "host" }, node),
        }
    }

    /// Of a node.
    pub fn name(&self, node: usize) -> String {
        let (tier, number) = self.tier(node);
        format!("{tier}{number}")
    }

    /// Of a port: its node and the one at the far end, as in `leaf0:spine1`.
    pub fn port_name(&self, port: u32) -> String {
        let wire = &self.wires[port as usize];
        format!("{}:{}", self.name(wire.from), self.name(wire.to))
    }

    /// The node with this name, in any letter case, or with this number.
    pub fn find(&self, name: &str) -> Option<usize> {
        let (tier, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let number: usize = number.parse().ok()?;
        let named = self.tiers.iter().find(|(_, own)| own.eq_ignore_ascii_case(tier));
        let node = number.checked_add(named.map_or(0, |&(first, _)| first))?;
        (node < self.is_switch.len() && (tier.is_empty() || self.tier(node).0.eq_ignore_ascii_case(tier)))
            .then_some(node)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Link;
    use super::*;

    #[test]
    fn each_node_is_found_by_its_name_and_none_past_its_tier() {
        let link = Link { rate_kbps: 1, delay_ns: 0, loss: 0.0 };
        let network = Network::fat_tree(4, link, link);
        assert_eq!([15, 16, 24, 35].map(|node| network.name(node)), ["host15", "leaf0", "spine0", "core3"]);
        assert!((0..36).all(|node| network.find(&network.name(node)) == Some(node)));
        assert_eq!(["Leaf1", "17"].map(|name| network.find(name)), [Some(17); 2]);
        assert_eq!(["leaf8", "host16", "36", "leaf", "leaf1x"].map(|name| network.find(name)), [None; 5]);
    }
}
