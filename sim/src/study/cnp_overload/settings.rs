//! Hints where they could do harm, the flow that suffers beside an incast, and the windows of real NICs.

use super::{Adder, JAIN_INDEX, LAST_FCT, PAUSE_TIME, PEAK_QUEUE, Part, SPREAD, TIME_TO_FAIR, find};
use crate::study::Points;
use crate::sweep::Metric;
use anyhow::Result;

type Keys = &'static [(&'static str, &'static str)];

/// Every scheme runs on every case.
struct Comparison {
    part: &'static str,
    title: &'static str,
    /// The built-in scenario that the cases change.
    scenario: Option<&'static str>,
    shared: Keys,
    cases: &'static [(&'static str, Keys)],
    schemes: &'static [(&'static str, Keys)],
    metrics: &'static [Metric],
}

const TUNED: (&str, &str) = ("profile", "tuned");
const NVIDIA: (&str, &str) = ("profile", "nvidia");
/// The thresholds of `tuned`, so that every scheme gets the same marks.
const KMIN: (&str, &str) = ("ecn.kmin", "300KB");
const KMAX: (&str, &str) = ("ecn.kmax", "800KB");
const PMAX: (&str, &str) = ("ecn.pmax", "5%");
const AT_RATE: (&str, &str) = ("ecn.at_rate", "100Gbps");
const HINTS_OR_NOT: &[(&str, Keys)] = &[
    ("tuned", &[TUNED]),
    ("tuned, no hints", &[TUNED, ("cnp.hint", "false")]),
    ("paper", &[("profile", "paper"), KMIN, KMAX, PMAX, AT_RATE]),
    ("nvidia", &[NVIDIA, KMIN, KMAX, PMAX, AT_RATE]),
];
const MEAN_FCT: Metric = Metric { key: "mean_fct_us", name: "mean completion" };
/// One CNP in 5 µs is a capacity of 10.
const SCARCE: (&str, &str) = ("cnp.interval", "5us");

const COMPARISONS: [Comparison; 6] = [
    Comparison {
        part: "safety",
        title: "Hints in an incast that is not the plain one",
        scenario: None,
        shared: &[
            ("link.rate", "100Gbps"),
            ("traffic.senders", "32"),
            ("traffic.bytes", "8MB"),
            ("traffic.spread", SPREAD),
        ],
        cases: &[
            ("a tenth of the CNPs lost", &[("cnp.loss", "10%")]),
            ("half of the senders without hints", &[("cnp.hint_share", "50%")]),
            (
                "a bottleneck of 50 Gb/s in the fabric",
                &[
                    ("topology.kind", "leaf-spine"),
                    ("topology.leaves", "2"),
                    ("topology.spines", "1"),
                    ("topology.hosts_per_leaf", "32"),
                    ("link.uplink_rate", "50Gbps"),
                ],
            ),
            (
                "6 flows at 400 Gb/s",
                &[("link.rate", "400Gbps"), ("traffic.senders", "6"), ("traffic.bytes", "20MB")],
            ),
            (
                "4 flows of 3 MB",
                &[("traffic.senders", "4"), ("traffic.bytes", "3MB"), ("traffic.spread", "0")],
            ),
        ],
        schemes: HINTS_OR_NOT,
        metrics: &[MEAN_FCT, LAST_FCT, PEAK_QUEUE, PAUSE_TIME],
    },
    Comparison {
        part: "web-search",
        title: "Web search on a fat tree at 100 Gb/s",
        scenario: Some("fat-tree"),
        shared: &[("link.rate", "100Gbps")],
        cases: &[("load 50%", &[]), ("load 80%", &[("traffic.load", "80%")])],
        schemes: HINTS_OR_NOT,
        metrics: &[
            MEAN_FCT,
            Metric { key: "mean_slowdown", name: "mean slowdown" },
            Metric { key: "p99_slowdown", name: "99th percentile" },
            PAUSE_TIME,
        ],
    },
    Comparison {
        part: "collectives",
        title: "The collectives of the cluster",
        scenario: Some("cluster"),
        shared: &[],
        cases: &[
            ("all-reduce", &[("traffic.bytes", "32MB")]),
            ("all-to-all", &[("collective.kind", "all-to-all"), ("traffic.bytes", "16MB")]),
        ],
        schemes: &[
            ("tuned", &[TUNED]),
            ("tuned, no hints", &[TUNED, ("cnp.hint", "false")]),
            ("the scenario's DCQCN", &[]),
        ],
        metrics: &[
            Metric { key: "bus_bandwidth_gbps", name: "bus bandwidth in Gb/s" },
            PEAK_QUEUE,
            PAUSE_TIME,
        ],
    },
    Comparison {
        part: "victim",
        title: "A flow from one of the senders to another host, at a capacity of 10",
        scenario: None,
        shared: &[
            ("link.rate", "40Gbps"),
            ("packet.payload", "1024B"),
            ("traffic.spread", SPREAD),
            ("traffic.victim", "100MB"),
            SCARCE,
        ],
        cases: &[
            ("50 flows", &[("traffic.senders", "50"), ("traffic.bytes", "8MB")]),
            ("200 flows", &[("traffic.senders", "200"), ("traffic.bytes", "2MB")]),
        ],
        schemes: &[
            ("drop", &[("cnp.overload", "drop"), ("cnp.queue_depth", "10")]),
            ("defer", &[("cnp.overload", "defer")]),
            ("focus", &[]),
            ("tuned", &[TUNED]),
        ],
        metrics: &[Metric { key: "victim_slowdown", name: "its slowdown" }, PAUSE_TIME],
    },
    Comparison {
        part: "windows",
        title: "The paper's senders, and a window of 50 µs",
        scenario: None,
        shared: &[("link.rate", "40Gbps"), ("packet.payload", "1024B"), ("traffic.spread", SPREAD)],
        cases: QPS_OF_HOSTS,
        schemes: SCOPES,
        metrics: &[TIME_TO_FAIR, JAIN_INDEX, PAUSE_TIME, LAST_FCT],
    },
    Comparison {
        part: "nvidia-windows",
        title: "NVIDIA's senders, and a window of 4 µs",
        scenario: None,
        shared: &[
            NVIDIA,
            ("cnp.interval", "0"),
            ("link.rate", "40Gbps"),
            ("packet.payload", "1024B"),
            ("traffic.spread", SPREAD),
        ],
        cases: QPS_OF_HOSTS,
        schemes: SCOPES,
        metrics: &[TIME_TO_FAIR, JAIN_INDEX, PAUSE_TIME, LAST_FCT],
    },
];
const QPS_OF_HOSTS: &[(&str, Keys)] = &[
    (
        "4 hosts with 4 QPs",
        &[("traffic.senders", "4"), ("traffic.per_sender", "4"), ("traffic.bytes", "16MB")],
    ),
    (
        "16 hosts with 4 QPs",
        &[("traffic.senders", "16"), ("traffic.per_sender", "4"), ("traffic.bytes", "4MB")],
    ),
];
const SCOPES: &[(&str, Keys)] = &[
    ("for each QP", &[]),
    ("for each destination", &[("cnp.scope", "destination")]),
    ("for the port", &[("cnp.scope", "port")]),
];

pub fn add(adder: &mut Adder) -> Result<()> {
    for Comparison { part, scenario, shared, cases, schemes, .. } in &COMPARISONS {
        for (case, of_case) in *cases {
            for (scheme, of_scheme) in *schemes {
                // A later value of a key replaces an earlier one.
                let keys: std::collections::BTreeMap<_, _> =
                    [*shared, of_case, of_scheme].concat().into_iter().collect();
                adder.add(
                    [part, case, scheme],
                    *scenario,
                    &Vec::from_iter(keys.into_iter().map(|(key, text)| (key, text.into()))),
                )?;
            }
        }
    }
    Ok(())
}

pub fn parts(points: &Points) -> Result<Vec<Part>> {
    let part = |Comparison { part, title, cases, schemes, metrics, .. }: &Comparison| {
        let heading = ["case", "scheme"].into_iter().chain(metrics.iter().map(|metric| metric.name));
        let mut table = vec![heading.map(String::from).collect()];
        for (case, _) in *cases {
            for (scheme, _) in *schemes {
                let means = find(points, part, case, scheme)?.means(metrics);
                table.push([case, scheme].map(|name| name.to_string()).into_iter().chain(means).collect());
            }
        }
        Ok(Part::of_tables(title, &[table], &[]))
    };
    COMPARISONS.iter().map(part).collect()
}
