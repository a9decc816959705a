//! The reorder buffer that all-to-all traffic needs under adaptive routing, as one thing changes at a time.

use super::{Line, Points};
use crate::chart::{self, Axis, page};
use crate::console;
use crate::scenario::{Entry, Settings};
use crate::simulate::NicKind;
use crate::sweep::{self, Grid, Metric, Publication, Results};
use crate::units::Unit;
use anyhow::Result;

pub const SEEDS: u64 = 3;
/// Each with its published depth.
const ROUTINGS: [(&str, &str); 3] = [("deterministic", "-"), ("greedy", "61"), ("round-robin", "62")];
/// Credits alone hold the senders back, and the buffer is too large to fill.
const LOAD: [(&str, &str); 7] = [
    ("cc", "none"),
    ("traffic.pattern", "all-to-all"),
    ("traffic.schedule", "shifted"),
    ("traffic.bytes", "128KiB"),
    ("traffic.load", "100%"),
    ("reorder.window", "4096"),
    ("reorder.slots", "65536"),
];
const METRICS: [Metric; 6] = [
    Metric { key: "reorder_depth_packets", name: "depth" },
    Metric { key: "reorder_window_packets", name: "window" },
    Metric { key: "throughput_gbps", name: "throughput in Gb/s" },
    Metric { key: "reordered_share", name: "share reordered" },
    Metric { key: "mean_reorder_extent", name: "mean extent" },
    Metric { key: "max_reorder_extent", name: "greatest extent" },
];
const BASE: &str = "base";

struct Sweep {
    name: &'static str,
    title: &'static str,

    /// Each with its keys. One without any is the base.
    steps: Vec<(u64, Vec<(&'static str, String)>)>,
}

impl Sweep {
    fn of(
        name: &'static str,
        title: &'static str,
        base: u64,
        values: &[u64],
        key: (&'static str, &str),
    ) -> Self {
        let keys = |value: u64| Vec::from_iter((value != base).then(|| (key.0, format!("{value}{}", key.1))));
        Self { name, title, steps: values.iter().map(|&value| (value, keys(value))).collect() }
    }

    fn values(&self, step: usize, routing: &str) -> Vec<String> {
        match &self.steps[step] {
            (_, keys) if keys.is_empty() => base_values(routing),
            (value, _) => vec![self.name.into(), value.to_string(), routing.into()],
        }
    }
}

fn base_values(routing: &str) -> Vec<String> {
    vec![BASE.into(), "-".into(), routing.into()]
}

fn sweeps() -> [Sweep; 5] {
    // Switches of twice `half` ports, with every spine linked to every other group.
    let fabric = |half: u64| {
        let each = ["topology.leaves", "topology.spines", "topology.hosts_per_leaf", "topology.global_links"];
        let keys = each.map(|key| (key, half)).into_iter().chain([("topology.groups", half + 1)]);
        (
            (half + 1) * half * half,
            keys.filter(|_| half != 4).map(|(key, value)| (key, value.to_string())).collect(),
        )
    };
    [
        Sweep { name: "hosts", title: "hosts", steps: (2..=5).map(fabric).collect() },
        Sweep::of("message", "message in KiB", 128, &[32, 128, 512], ("traffic.bytes", "KiB")),
        Sweep::of("load", "load in percent", 100, &[10, 25, 50, 100], ("traffic.load", "%")),
        Sweep::of("buffer", "lane buffer in KiB", 128, &[16, 32, 128, 512], ("link.lane_buffer", "KiB")),
        Sweep::of("slots", "slots", 0, &[8, 32, 64, 128], ("reorder.slots", "")),
    ]
}

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let mut base = super::layered(
        &Settings::load("dragonfly".as_ref())?,
        &LOAD,
        &[("routing", "deterministic")],
        changes,
    )?;
    let mut grid = Grid::empty(["sweep", "value", "routing"].map(String::from).into());
    for (routing, _) in ROUTINGS {
        base = super::with(&base, [("routing", routing)])?;
        grid.add(base.clone(), base_values(routing), seeds, NicKind::Model)?;
        for sweep in sweeps() {
            for (step, (_, keys)) in sweep.steps.iter().enumerate().filter(|(_, step)| !step.1.is_empty()) {
                let settings = super::with(&base, keys.iter().cloned())?;
                grid.add(settings, sweep.values(step, routing), seeds, NicKind::Model)?;
            }
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    let subtitle =
        format!("Depths are in packets. Each figure is the mean over {} seeds", points.0[0].runs.len());
    let heading = ["routing", "published depth"].into_iter().chain(METRICS.map(|metric| metric.name));
    let mut table = vec![heading.map(String::from).collect()];
    for (routing, published) in ROUTINGS {
        table.push(
            [vec![routing.into(), published.into()], points.find(&base_values(routing))?.means(&METRICS)]
                .concat(),
        );
    }
    let (mut body, mut files) = (page::table(&table), Vec::new());
    for sweep in sweeps() {
        let places: Vec<_> = sweep.steps.iter().map(|step| step.0 as f64).collect();
        let across = Axis::logarithmic(sweep.title, Unit::Count, places[0]..places[places.len() - 1]);
        let lines = ROUTINGS.into_iter().zip(["ink".into(), chart::series(0), chart::series(1)]);
        let lines = lines.map(|((name, _), class)| Line {
            name,
            class,
            points: places.iter().enumerate().map(|(step, &at)| (at, sweep.values(step, name))).collect(),
        });
        let picture = points.panels(&across, &METRICS, &[], &lines.collect::<Vec<_>>())?;
        body += &(page::section(&format!("By {}", sweep.title), Points::CAPTION) + &page::picture(&picture));
        files.push((format!("reorder-{}.svg", sweep.name), picture));
    }
    let every = sweep::table(results, &points.0, &METRICS);
    body += &(page::section("Every setting", "") + &page::table(&every));
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    files.push(("report.html".into(), page::document("Reorder", &subtitle, &results.warnings(), &body)));
    Ok(Publication {
        text: format!("{subtitle}.\n\n{}\n\n{}", console::table(&table), console::table(&every)),
        files,
    })
}
