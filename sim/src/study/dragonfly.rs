//! Our two schemes and four baselines on a Dragonfly+, beside the gains that were published for such schemes.

use super::Points;
use super::algorithms::Load;
use super::comparison::{self, Section, Table};
use crate::scenario::{Entry, Settings};
use crate::simulate::NicKind;
use crate::sweep::{Grid, Metric, Publication, Results};
use anyhow::{Context, Result};

const SINGLE: &str = "scenario-aware";
const MULTI: &str = "lmc-multipath";

/// Tuned for this fabric, as the scenario is for DCQCN and the other programs are by default.
const TIMELY: &[(&str, &str)] = &[
    ("cc", "timely"),
    ("param.t_low", "8us"),
    ("param.t_high", "14us"),
    ("param.step", "2Gbps"),
    ("dcqcn.min_rate", "5Gbps"),
];
/// Without the favour for flows that are near their end, and with the queue that then does best.
const fn even(cc: &'static str) -> [(&'static str, &'static str); 3] {
    [("cc", cc), ("param.urgency", "0"), ("param.target", "2 * bdp")]
}

const SCHEMES: [(&str, &[(&str, &str)]); 9] = [
    ("credits alone", &[("cc", "none")]),
    ("dcqcn", &[("cc", "dcqcn")]),
    ("timely", TIMELY),
    (SINGLE, &[("cc", SINGLE)]),
    ("single, even", &even(SINGLE)),
    ("ib-cc", &[("cc", "ib-cc")]),
    ("mp-rdma", &[("cc", "mp-rdma")]),
    (MULTI, &[("cc", MULTI)]),
    ("multi, even", &even(MULTI)),
];

const MEAN: Metric = Metric { key: "mean_fct_us", name: "mean completion" };
const IDEAL: Metric = Metric { key: "ideal_mean_fct_us", name: "ideal" };
const THROUGHPUT: Metric = Metric { key: "throughput_gbps", name: "throughput in Gb/s" };
const QUEUE: Metric = Metric { key: "mean_queue_bytes", name: "mean queue" };
const METRICS: [Metric; 3] = [MEAN, Metric { key: "p99_fct_us", name: "p99 completion" }, QUEUE];
const VERDICTS: [Metric; 3] = [
    Metric { key: "verdicts_right", name: "right" },
    Metric { key: "path_verdicts_right", name: "on a shared path" },
    Metric { key: "receiver_verdicts_right", name: "at the receiver" },
];

const LOADS: [Load; 3] = [
    Load {
        name: "uniform",
        title: "Uniform, at 60% of the hosts' links",
        keys: &[("traffic.pattern", "uniform"), ("traffic.load", "60%")],
        metrics: METRICS,
    },
    Load {
        name: "hot-spot",
        title: "Hot spots: a load of 50%, of which a tenth goes to four hosts",
        keys: &[("traffic.pattern", "hot-spot"), ("traffic.load", "50%")],
        metrics: METRICS,
    },
    Load {
        name: "adversarial",
        title: "Adversarial, at 20%: four fifths of what the shortest paths carry",
        keys: &[("traffic.pattern", "adversarial"), ("traffic.load", "20%")],
        metrics: METRICS,
    },
];
const SATURATED: Load = Load {
    name: "saturated",
    title: "Adversarial, at full load",
    keys: &[("traffic.pattern", "adversarial"), ("traffic.load", "100%")],
    metrics: [THROUGHPUT, MEAN, QUEUE],
};
const SATURATED_ROWS: [&str; 3] = [SINGLE, "mp-rdma", MULTI];

/// A scheme, a baseline, and the change in percent of the mean completion time under each of the loads.
const PUBLISHED: [(&str, &str, [Option<f64>; 3]); 4] = [
    (SINGLE, "dcqcn", [None, Some(-44.8), Some(-29.8)]),
    (SINGLE, "timely", [None, Some(-39.9), Some(-26.5)]),
    (MULTI, "mp-rdma", [Some(-50.5), Some(-56.4), Some(-9.3)]),
    (MULTI, "ib-cc", [Some(-16.7), Some(-45.2), Some(-26.2)]),
];
const PUBLISHED_GAIN: f64 = 51.2;

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let base = Settings::load("dragonfly".as_ref())?;
    let mut grid = Grid::empty(["load", "scheme"].map(String::from).into());
    for load in LOADS.iter().chain([&SATURATED]) {
        let wanted = |(name, _): &(&str, _)| load.name != SATURATED.name || SATURATED_ROWS.contains(name);
        for (name, keys) in SCHEMES.into_iter().filter(wanted) {
            let settings = super::layered(&base, load.keys, keys, changes)?;
            grid.add(settings, vec![load.name.into(), name.into()], seeds, NicKind::Model)?;
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let (points, rows) = (Points::new(results), SCHEMES.map(|(name, _)| name));
    let sections = LOADS.iter().map(|load| Section { load, rows: &rows });
    let sections: Vec<_> = sections.chain([Section { load: &SATURATED, rows: &SATURATED_ROWS }]).collect();
    comparison::publication("Dragonfly", results, &points, &[gains(&points)?, verdicts(&points)?], &sections)
}

fn gains(points: &Points) -> Result<Table<'static>> {
    let mean = |load: &Load, scheme: &str, metric| -> Result<f64> {
        let spread = points.find(&[load.name.into(), scheme.into()])?.spread(metric);
        Ok(spread.with_context(|| format!("no flow of {scheme} finished in a run: raise duration"))?.mean)
    };
    let change = |new: f64, old: f64| 100.0 * (new / old - 1.0);
    let percent = |change: Option<f64>| change.map_or("-".into(), |change| format!("{change:+.1}%"));
    let met = |met: Option<bool>| met.map_or("-", |met| if met { "yes" } else { "no" }).to_owned();
    let mut rows =
        vec![["scheme", "against", "load", "published", "ours", "met", "ideal"].map(String::from).into()];
    for (scheme, baseline, published) in PUBLISHED {
        for (load, published) in LOADS.iter().zip(published) {
            let theirs = mean(load, baseline, MEAN)?;
            let (ours, ideal) =
                (change(mean(load, scheme, MEAN)?, theirs), change(mean(load, baseline, IDEAL)?, theirs));
            let verdict = met(published.map(|published| ours <= published));
            let cells = [percent(published), percent(Some(ours)), verdict, percent(Some(ideal))];
            rows.push([scheme, baseline, load.name].map(String::from).into_iter().chain(cells).collect());
        }
    }
    let gain = change(mean(&SATURATED, MULTI, THROUGHPUT)?, mean(&SATURATED, SINGLE, THROUGHPUT)?);
    let cells = [
        percent(Some(PUBLISHED_GAIN)),
        percent(Some(gain)),
        met(Some(gain >= PUBLISHED_GAIN)),
        percent(None),
    ];
    rows.push([MULTI, SINGLE, "throughput"].map(String::from).into_iter().chain(cells).collect());
    Ok(("The change in mean completion time, and what the ideal time would give", rows))
}

fn verdicts(points: &Points) -> Result<Table<'static>> {
    let heading = ["scheme", "load"].into_iter().chain(VERDICTS.map(|metric| metric.name));
    let mut rows = vec![heading.map(String::from).collect()];
    for scheme in [SINGLE, MULTI] {
        for load in &LOADS {
            let shares = points.find(&[load.name.into(), scheme.into()])?.means(&VERDICTS);
            rows.push([vec![scheme.into(), load.name.into()], shares].concat());
        }
    }
    Ok(("The share of verdicts that were right, by where the congestion was", rows))
}
