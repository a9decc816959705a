//! How a training cluster should balance its load and control congestion, with and without a bad link.

use super::Points;
use super::algorithms::Load;
use super::comparison::{self, Section};
use crate::scenario::{Entry, Settings};
use crate::simulate::NicKind;
use crate::sweep::{Grid, Metric, Publication, Results};
use anyhow::Result;

pub const SEEDS: u64 = 3;

type Keys = &'static [(&'static str, &'static str)];

const CONTROLS: [(&str, Keys); 2] = [
    ("dcqcn", &[("cc", "dcqcn")]),
    (
        "nscc",
        &[
            ("cc", "nscc"),
            ("transport.recovery", "selective"),
            ("switch.pfc", "false"),
            ("switch.trim", "bdp"),
            ("ecn.kmin", "auto"),
            ("ecn.kmax", "auto"),
            ("ecn.at_rate", "any"),
            ("ack.every", "4"),
            ("ack.timeout", "auto"),
        ],
    ),
];
const BALANCING: [(&str, Keys); 5] = [
    ("ECMP", &[]),
    ("4 QPs", &[("collective.qps", "4")]),
    ("spraying", &[("path.policy", "oblivious")]),
    ("REPS", &[("path.policy", "reps")]),
    ("adaptive", &[("routing", "greedy")]),
];

const BANDWIDTH: Metric = Metric { key: "bus_bandwidth_gbps", name: "bus bandwidth in Gb/s" };
const METRICS: [Metric; 3] = [
    BANDWIDTH,
    Metric { key: "peak_queue_bytes", name: "peak queue" },
    Metric { key: "resent_packets", name: "packets sent again" },
];

macro_rules! load {
    ($name:literal, $title:literal, $kind:literal, $bytes:literal $(, $key:expr)*) => {
        Load { name: $name, title: $title, keys: &[("collective.kind", $kind), ("traffic.bytes", $bytes) $(, $key)*], metrics: METRICS }
    };
}
const DOWN: (&str, &str) = ("event", "at=0 down=leaf0:spine0");
const CONVERGED: (&str, &str) = ("switch.convergence", "0");
const SLOW: (&str, &str) = ("event", "at=0 slow=leaf0:spine0 rate=100Gbps");
const LOADS: [Load; 6] = [
    load!("all-reduce", "All-reduce on a healthy fabric", "all-reduce", "64MB"),
    load!("all-reduce-failed", "All-reduce with a failed link", "all-reduce", "64MB", DOWN, CONVERGED),
    load!("all-reduce-slow", "All-reduce with a link at 100 Gb/s", "all-reduce", "64MB", SLOW),
    load!("all-to-all", "All-to-all on a healthy fabric", "all-to-all", "16MB"),
    load!("all-to-all-failed", "All-to-all with a failed link", "all-to-all", "16MB", DOWN, CONVERGED),
    load!("all-to-all-slow", "All-to-all with a link at 100 Gb/s", "all-to-all", "16MB", SLOW),
];

fn schemes() -> impl Iterator<Item = (String, Vec<(&'static str, &'static str)>)> {
    CONTROLS.into_iter().flat_map(|(control, keys)| {
        BALANCING.map(|(balancing, more)| (format!("{control}, {balancing}"), [keys, more].concat()))
    })
}

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let base = Settings::load("cluster".as_ref())?;
    let mut grid = Grid::empty(["load", "scheme"].map(String::from).into());
    for load in &LOADS {
        for (name, keys) in schemes() {
            grid.add(
                super::layered(&base, load.keys, &keys, changes)?,
                vec![load.name.into(), name],
                seeds,
                NicKind::Model,
            )?;
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let (points, names): (_, Vec<_>) = (Points::new(results), schemes().map(|(name, _)| name).collect());
    let mut bandwidths = Vec::new();
    for name in &names {
        let mean = |load: &Load| {
            Ok(points.find(&[load.name.into(), name.clone()])?.spread(BANDWIDTH).map_or(0.0, |own| own.mean))
        };
        bandwidths.push((name, LOADS.iter().map(mean).collect::<Result<Vec<_>>>()?));
    }
    let best: Vec<_> = (0..LOADS.len())
        .map(|load| bandwidths.iter().map(|own| own.1[load]).fold(f64::MIN_POSITIVE, f64::max))
        .collect();
    let worst_share = |own: &[f64]| own.iter().zip(&best).map(|(own, best)| own / best).fold(1.0, f64::min);
    bandwidths.sort_by(|a, b| worst_share(&b.1).total_cmp(&worst_share(&a.1)));
    let heading = ["scheme"].into_iter().chain(LOADS.iter().map(|load| load.name)).chain(["worst share"]);
    let rows = bandwidths.iter().map(|(name, own)| {
        let cells = own.iter().map(|gbps| format!("{:.1}", gbps / 8.0));
        [name.to_string()]
            .into_iter()
            .chain(cells)
            .chain([format!("{:.0}%", 100.0 * worst_share(own))])
            .collect()
    });
    let table = [heading.map(String::from).collect()].into_iter().chain(rows).collect();
    let advice = format!(
        "Choose {}. Bus bandwidth in GB/s, and each scheme's worst share of the best",
        bandwidths[0].0
    );
    let rows: Vec<_> = names.iter().map(String::as_str).collect();
    let sections: Vec<_> = LOADS.iter().map(|load| Section { load, rows: &rows }).collect();
    comparison::publication("Cluster", results, &points, &[(&advice, table)], &sections)
}
