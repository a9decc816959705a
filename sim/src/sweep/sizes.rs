//! Slowdown by flow size, with a line for each setting.

use super::grid::Plan;
use super::results::Point;
use crate::chart::{self, Axis, Chart, Legend, MOST_SERIES, Spread};
use crate::report::percentile;
use crate::scenario::Scenario;
use crate::units::Unit::{Bytes, Count};
use rnic_cc_fabric::Outcome;
use std::collections::BTreeMap;

/// Among a stored run's figures.
pub const KEY: &str = "slowdown_by_size";
/// Sizes fall in the same bins in every run.
const BINS_PER_DECADE: f64 = 2.0;

/// A bin's number, and the median and the 99th percentile of its slowdowns.
type Bin = (u32, [f64; 2]);

/// None for collectives, whose flows wait for each other.
pub fn bins(scenario: &Scenario, outcome: &Outcome) -> Vec<Bin> {
    let mut bins = BTreeMap::<_, Vec<_>>::new();
    for (flow, result) in
        scenario.plan.flows().iter().zip(&outcome.flows).filter(|_| scenario.jobs.is_empty())
    {
        bins.entry(((flow.bytes as f64).log10() * BINS_PER_DECADE).round() as u32)
            .or_default()
            .extend(result.slowdown());
    }
    let bins = bins.into_iter().filter_map(|(bin, mut slowdowns)| {
        slowdowns.sort_by(f64::total_cmp);
        Some((bin, [percentile(&slowdowns, 50)?, percentile(&slowdowns, 99)?]))
    });
    bins.collect()
}

/// Over the seeds that have flows of each size.
fn line(point: &Point, which: usize) -> Vec<(f64, Spread)> {
    let stored =
        point.runs.iter().filter_map(|run| serde_json::from_value::<Vec<Bin>>(run.get(KEY)?.clone()).ok());
    let mut bins = BTreeMap::<_, Vec<_>>::new();
    stored.flatten().for_each(|(bin, slowdowns)| bins.entry(bin).or_default().push(slowdowns[which]));
    let spread = |values: Vec<f64>| Spread {
        mean: values.iter().sum::<f64>() / values.len() as f64,
        least: values.iter().copied().fold(f64::MAX, f64::min),
        most: values.iter().copied().fold(1.0, f64::max),
    };
    bins.into_iter()
        .map(|(bin, values)| (10f64.powf(f64::from(bin) / BINS_PER_DECADE), spread(values)))
        .collect()
}

/// `points` are in the order of their rank. Nothing, unless the flows differ in size.
pub fn figures<'a>(plan: &Plan, points: impl Iterator<Item = &'a Point<'a>>) -> String {
    let points: Vec<_> = points.collect();
    let shown = &points[..points.len().min(MOST_SERIES)];
    let charts = ["Median", "99th percentile of"].into_iter().enumerate().map(|(which, name)| {
        let lines: Vec<_> = shown.iter().map(|point| line(point, which)).collect();
        if lines.iter().all(|line| line.len() < 2) {
            return String::new();
        }
        let all = || lines.iter().flatten();
        let sizes =
            all().map(|own| own.0).fold(f64::MAX, f64::min)..all().map(|own| own.0).fold(1.0, f64::max);
        let slowdowns = 1.0..all().map(|own| own.1.most).fold(2.0, f64::max);
        let mut chart = Chart::new(
            Axis::logarithmic("flow size", Bytes, sizes),
            Axis::logarithmic("slowdown", Count, slowdowns),
        );
        let mut legend = Legend::new();
        for (place, (point, line)) in shown.iter().zip(&lines).enumerate() {
            chart.spreads(&chart::series(place), line.iter().map(|&(bytes, spread)| (bytes, Some(spread))));
            legend.extend(
                (!point.values.is_empty()).then(|| (chart::series(place), plan.describe(point.values))),
            );
        }
        let caption = if points.len() > shown.len() {
            format!("The best {} settings.", shown.len())
        } else {
            String::new()
        };
        chart.figure(&format!("{name} slowdown by flow size"), &caption, &legend)
    });
    charts.collect()
}
