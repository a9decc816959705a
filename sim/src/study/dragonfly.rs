//! Our two schemes against their best rivals on a Dragonfly+, with the gains that were published elsewhere for context.

use super::Points;
use super::comparison::{self, Table};
use super::plan::{Load, Plan};
use crate::chart::Spread;
use crate::sweep::{Metric, Point, Publication, Results};
use anyhow::{Context, Result};

const SINGLE: &str = "scenario-aware";
const MULTI: &str = "lmc-multipath";

const MEAN: Metric = Metric { key: "mean_fct_us", name: "mean completion" };
const THROUGHPUT: Metric = Metric { key: "throughput_gbps", name: "throughput in Gb/s" };
const REFERENCES: [Metric; 3] = [
    Metric { key: "fair_mean_fct_us", name: "fair" },
    Metric { key: "ordered_mean_fct_us", name: "ordered" },
    Metric { key: "ideal_mean_fct_us", name: "ideal" },
];
const VERDICTS: [Metric; 3] = [
    Metric { key: "verdicts_right", name: "right" },
    Metric { key: "path_verdicts_right", name: "on a shared path" },
    Metric { key: "receiver_verdicts_right", name: "at the receiver" },
];

/// A scheme, a baseline, a load, a figure, and its change in percent.
const PUBLISHED: [(&str, &str, &str, Metric, f64); 11] = [
    (SINGLE, "dcqcn", "hot-spot", MEAN, -44.8),
    (SINGLE, "dcqcn", "adversarial", MEAN, -29.8),
    (SINGLE, "timely", "hot-spot", MEAN, -39.9),
    (SINGLE, "timely", "adversarial", MEAN, -26.5),
    (MULTI, "mp-rdma", "uniform", MEAN, -50.5),
    (MULTI, "mp-rdma", "hot-spot", MEAN, -56.4),
    (MULTI, "mp-rdma", "adversarial", MEAN, -9.3),
    (MULTI, "ib-cc", "uniform", MEAN, -16.7),
    (MULTI, "ib-cc", "hot-spot", MEAN, -45.2),
    (MULTI, "ib-cc", "adversarial", MEAN, -26.2),
    (MULTI, SINGLE, "saturated", THROUGHPUT, 51.2),
];

pub fn publication(plan: &Plan, results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    comparison::publication(
        plan,
        results,
        &[contests(plan, &points)?, published(&points), verdicts(plan, &points)],
    )
}

fn figures(point: &Point, metric: Metric) -> Result<Vec<f64>> {
    point
        .figures(metric)
        .with_context(|| format!("no flow of {} finished in a run: raise duration", point.values[1]))
}

/// Each seed gives both the same flows, so the change is taken seed by seed.
fn change(new: Option<Vec<f64>>, old: &[f64]) -> String {
    let changes = Vec::from_iter(new.iter().flatten().zip(old).map(|(new, old)| 100.0 * (new / old - 1.0)));
    Spread::of(&changes).map_or("-".into(), |own| format!("{:+.1} ± {:.1}%", own.mean, own.margin()))
}

fn contests(plan: &Plan, points: &Points) -> Result<Table<'static>> {
    let heading =
        ["scheme", "load", "best rival", "ours"].into_iter().chain(REFERENCES.map(|metric| metric.name));
    let mut rows = vec![heading.map(String::from).collect()];
    for contest in &plan.contests {
        for load in &plan.loads {
            let Ok(ours) = points.of(&load.name, &contest.scheme) else { continue };
            let rivals = contest.rivals.iter().filter_map(|name| points.of(&load.name, name).ok());
            let rivals =
                rivals.map(|rival| Ok((rival, figures(rival, MEAN)?))).collect::<Result<Vec<_>>>()?;
            let best = rivals.into_iter().min_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()));
            let Some((rival, theirs)) = best else { continue };
            let changes =
                [MEAN].into_iter().chain(REFERENCES).map(|metric| change(ours.figures(metric), &theirs));
            rows.push(
                [&contest.scheme, &load.name, &rival.values[1]]
                    .map(String::clone)
                    .into_iter()
                    .chain(changes)
                    .collect(),
            );
        }
    }
    Ok(("The change in mean completion time against the best rival, and what three models would give", rows))
}

fn published(points: &Points) -> Table<'static> {
    let rows = PUBLISHED.into_iter().filter_map(|(scheme, baseline, load, metric, published)| {
        let [ours, theirs] = [scheme, baseline].map(|name| points.of(load, name).ok()?.figures(metric));
        let changes = [format!("{published:+.1}%"), change(ours, &theirs?)];
        Some([scheme, baseline, load, metric.name].map(String::from).into_iter().chain(changes).collect())
    });
    let heading = ["scheme", "against", "load", "figure", "published", "here"].map(String::from).into();
    (
        "For context: the changes that were published for such schemes, on another network",
        [heading].into_iter().chain(rows).collect(),
    )
}

fn verdicts(plan: &Plan, points: &Points) -> Table<'static> {
    let heading = ["scheme", "load"].into_iter().chain(VERDICTS.map(|metric| metric.name));
    let mut rows = vec![heading.map(String::from).collect()];
    for scheme in &plan.schemes {
        let row = |load: &Load| {
            let point =
                points.of(&load.name, &scheme.name).ok().filter(|own| own.spread(VERDICTS[0]).is_some())?;
            Some([vec![scheme.name.clone(), load.name.clone()], point.cells(&VERDICTS)].concat())
        };
        rows.extend(plan.loads.iter().filter(|load| !load.is_variation()).filter_map(row));
    }
    (
        "The share of verdicts that were right, by where the congestion was. Missed congestion counts as wrong",
        rows,
    )
}
