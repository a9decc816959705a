//! Nodes and links by their names.

use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::topology::Network;

pub fn node(network: &Network, name: &str) -> Result<usize> {
    network.find(name.trim()).with_context(|| {
        let nodes: Vec<_> = (0..network.is_switch.len()).collect();
        let tiers = nodes.chunk_by(|&a, &b| network.tier(a).0 == network.tier(b).0).take(8);
        let tiers = tiers.map(|tier| match *tier {
            [first, .., last] => format!("{} to {}", network.name(first), network.name(last)),
            _ => network.name(tier[0]),
        });
        format!("there is no node {name:?}; there are {}", tiers.collect::<Vec<_>>().join(", "))
    })
}

pub fn host(network: &Network, name: &str) -> Result<usize> {
    let node = node(network, name)?;
    ensure!(!network.is_switch[node], "{} is a switch, and not a host", network.name(node));
    Ok(node)
}

/// Of `NODE:NODE`: the ports on which the first sends to the second. Parallel links give several.
pub fn ports(network: &Network, text: &str) -> Result<Vec<u32>> {
    let (near, far) = text.split_once(':').with_context(|| format!("expected NODE:NODE, not {text:?}"))?;
    let (near, far) = (node(network, near)?, node(network, far)?);
    let ports = network.ports[near].iter().copied().filter(|&port| network.wires[port as usize].to == far);
    let ports: Vec<_> = ports.collect();
    ensure!(!ports.is_empty(), "no link joins {} and {}", network.name(near), network.name(far));
    Ok(ports)
}

/// Of `NODE:NODE`, or of one node: all of its own.
pub fn links(network: &Network, text: &str) -> Result<Vec<u32>> {
    if text.contains(':') { ports(network, text) } else { Ok(network.ports[node(network, text)?].clone()) }
}
