//! Every algorithm on the same three loads.

use super::Points;
use super::comparison::{self, Section};
use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{Grid, Metric, Publication, Results};
use anyhow::Result;

pub const ALGORITHMS: [&str; 8] = ["dcqcn", "dctcp", "timely", "hpcc", "swift", "nscc", "rccc", "rl"];
/// DCQCN has its vendor's parameters, and the marking that the HPCC paper gives it at this rate.
pub const FABRIC: [(&str, &str); 6] = [
    ("link.rate", "100Gbps"),
    ("profile", "nvidia"),
    ("ecn.kmin", "400KB"),
    ("ecn.kmax", "1.6MB"),
    ("ecn.pmax", "20%"),
    ("dcqcn.min_rate", "100Mbps"),
];

pub struct Load {
    pub name: &'static str,
    pub title: &'static str,
    pub keys: &'static [(&'static str, &'static str)],
    pub metrics: [Metric; 3],
}

const LAST: Metric = Metric { key: "last_fct_us", name: "last completion" };
const QUEUE: Metric = Metric { key: "mean_queue_bytes", name: "mean queue" };

pub const LOADS: [Load; 3] = [
    Load {
        name: "incast",
        title: "32 flows of 10 MB into one host",
        keys: &[("traffic.senders", "32"), ("traffic.bytes", "10MB"), ("traffic.stagger", "10us")],
        metrics: [LAST, QUEUE, Metric { key: "jain_index", name: "Jain's index" }],
    },
    Load {
        name: "websearch",
        title: "1,000 web-search flows at half load, on a fat tree of 16 hosts",
        keys: &[("topology.kind", "fat-tree"), ("traffic.pattern", "poisson")],
        metrics: [
            Metric { key: "mean_slowdown", name: "mean slowdown" },
            Metric { key: "p99_slowdown", name: "p99 slowdown" },
            QUEUE,
        ],
    },
    Load {
        name: "all-reduce",
        title: "A ring all-reduce of 16 MB over 16 hosts, each on its own leaf under two spines of half the rate",
        keys: &[
            ("topology.kind", "leaf-spine"),
            ("topology.leaves", "16"),
            ("topology.hosts_per_leaf", "1"),
            ("topology.spines", "2"),
            ("link.uplink_rate", "50Gbps"),
            ("traffic.pattern", "all-reduce"),
            ("traffic.bytes", "16MB"),
        ],
        metrics: [LAST, QUEUE, Metric { key: "peak_queue_bytes", name: "peak queue" }],
    },
];

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let mut grid = Grid::empty(["load", "cc"].map(String::from).into());
    for load in &LOADS {
        for cc in ALGORITHMS {
            let settings = comparison::settings(load.keys, &[("cc", cc)], changes)?;
            grid.add(settings, vec![load.name.into(), cc.into()], seeds, NicKind::Model)?;
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let sections: Vec<_> = LOADS.iter().map(|load| Section { load, rows: &ALGORITHMS }).collect();
    comparison::publication("Algorithms", results, &Points::new(results), &[], &sections)
}
