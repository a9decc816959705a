//! A sweep's settings in order, the best first.

use super::results::{Metric, Point, Results, inert};
use crate::chart::page;
use anyhow::Result;

const LISTED_POINTS: usize = 20;

/// What settings can be ranked by, and whether more is better.
const CRITERIA: [(Metric, bool); 14] = [
    (Metric { key: "bus_bandwidth_gbps", name: "bus bandwidth in Gb/s" }, true),
    (Metric { key: "mean_fct_us", name: "mean completion" }, false),
    (Metric { key: "p99_fct_us", name: "p99 completion" }, false),
    (Metric { key: "last_fct_us", name: "last completion" }, false),
    (Metric { key: "collective_time_us", name: "collective time" }, false),
    (Metric { key: "mean_slowdown", name: "mean slowdown" }, false),
    (Metric { key: "p99_slowdown", name: "p99 slowdown" }, false),
    (Metric { key: "peak_queue_bytes", name: "peak queue" }, false),
    (Metric { key: "mean_queue_bytes", name: "mean queue" }, false),
    (Metric { key: "pause_time_us", name: "pause time" }, false),
    (Metric { key: "drops", name: "drops" }, false),
    (Metric { key: "throughput_gbps", name: "throughput in Gb/s" }, true),
    (Metric { key: "utilization", name: "utilization" }, true),
    (Metric { key: "jain_index", name: "Jain's index" }, true),
];

pub fn criteria() -> impl Iterator<Item = &'static str> {
    CRITERIA.iter().map(|own| own.0.key)
}

pub struct Ranking<'a> {
    keys: &'a [String],
    metric: Metric,
    /// Each with its mean, if every seed has the figure.
    points: Vec<(Point<'a>, Option<f64>)>,
}

impl<'a> Ranking<'a> {
    /// Without a `key`, by bus bandwidth if the runs have one, and else by mean completion time. Settings that lack
    /// the figure or leave flows unfinished come last.
    pub fn new(results: &'a Results, key: Option<&str>) -> Self {
        let is_known = |metric: Metric| {
            results.figures.iter().any(|run| run.get(metric.key).is_some_and(|own| own.is_number()))
        };
        let found =
            CRITERIA.into_iter().find(|&(metric, _)| key.map_or(is_known(metric), |key| key == metric.key));
        let (metric, more_is_better) = found.unwrap_or(CRITERIA[1]);
        let mean = |point: &Point| {
            let sum = point.runs.iter().map(|run| run.get(metric.key)?.as_f64()).sum::<Option<f64>>();
            sum.map(|sum| sum / point.runs.len() as f64)
        };
        let mut points: Vec<_> = results
            .points()
            .into_iter()
            .map(|point| (mean(&point), point))
            .map(|(mean, point)| (point, mean))
            .collect();
        let cost =
            |mean: Option<f64>| mean.map_or(f64::INFINITY, |mean| if more_is_better { -mean } else { mean });
        points.sort_by(|(a, a_mean), (b, b_mean)| {
            (a.unfinished_flows() > 0)
                .cmp(&(b.unfinished_flows() > 0))
                .then(cost(*a_mean).total_cmp(&cost(*b_mean)))
        });
        Self { keys: &results.plan.keys, metric, points }
    }

    /// With the heading.
    fn rows(
        &self,
        figure: &str,
        value: fn(&str) -> String,
        cell: impl Fn(&Point, Option<f64>) -> String,
    ) -> Vec<Vec<String>> {
        let heading = [&["rank".into()], self.keys, &[figure.into(), "unfinished_flows".into()]].concat();
        let rows = self.points.iter().zip(1..).map(|((point, mean), rank): (_, usize)| {
            let figures = [cell(point, *mean), point.unfinished_flows().to_string()];
            [rank.to_string()]
                .into_iter()
                .chain(point.values.iter().map(|own| value(own)))
                .chain(figures)
                .collect()
        });
        [heading].into_iter().chain(rows).collect()
    }

    pub fn csv(&self) -> Result<String> {
        let mut table = csv::Writer::from_writer(Vec::new());
        let cell = |_: &Point, mean: Option<f64>| {
            mean.map_or(String::new(), |mean| ((mean * 1e6).round() / 1e6).to_string())
        };
        self.rows(self.metric.key, inert, cell).iter().try_for_each(|row| table.write_record(row))?;
        Ok(String::from_utf8(table.into_inner()?)?)
    }

    /// Nothing for a single setting.
    pub fn section(&self) -> String {
        let rows =
            self.rows(self.metric.name, str::to_owned, |point, _| point.means(&[self.metric]).concat());
        let table = page::table(&rows[..rows.len().min(1 + LISTED_POINTS)]);
        let caption = format!("By {}, the best first. ranking.csv has every setting.", self.metric.name);
        if self.points.len() > 1 { page::section("Ranking", &caption) + &table } else { String::new() }
    }

    /// In a sentence, if there is a choice.
    pub fn best(&self, results: &Results) -> Option<String> {
        let [(best, Some(_)), _, ..] = &self.points[..] else { return None };
        Some(format!("The best by {} is {}.", self.metric.name, results.plan.describe(best.values)))
    }

    pub fn points(&self) -> impl Iterator<Item = &Point<'a>> {
        self.points.iter().map(|own| &own.0)
    }
}
