//! Charts that compare the flows.

use super::Report;
use super::summary::percentile;
use crate::chart::{Axis, Chart, Legend, Spread, series};
use crate::units::Unit::{Bytes, Count, Kbps};

/// Flows are sorted by size into this many groups, of at least so many each.
const MOST_GROUPS: usize = 20;
const LEAST_IN_GROUP: usize = 10;
const MOST_BARS: usize = 128;

impl Report<'_> {
    pub(super) fn flow_plots(&self) -> String {
        [self.slowdowns(), self.fairness(), self.shares()].concat()
    }

    fn slowdowns(&self) -> String {
        // A collective's flows wait for each other, so their own times say little.
        if !self.scenario.jobs.is_empty() {
            return String::new();
        }
        let flows = self.scenario.plan.flows().iter().zip(&self.outcome.flows);
        let mut finished: Vec<_> =
            flows.filter_map(|(flow, result)| Some((flow.bytes, result.slowdown()?))).collect();
        finished.sort_by_key(|&(bytes, _)| bytes);
        let least = (finished.len() / MOST_GROUPS).max(LEAST_IN_GROUP);
        let mut groups = Vec::new();
        let mut rest = &finished[..];
        while let Some(&(largest, _)) =
            rest.get(least - 1).filter(|_| rest.len() >= 2 * least).or(rest.last())
        {
            let (group, larger) = rest.split_at(rest.partition_point(|&(bytes, _)| bytes <= largest));
            let mut slowdowns: Vec<_> = group.iter().map(|&(_, slowdown)| slowdown).collect();
            slowdowns.sort_by(f64::total_cmp);
            groups.push((group[group.len() / 2].0 as f64, slowdowns));
            rest = larger;
        }
        let [first, .., last] = &groups[..] else { return String::new() };
        let most = finished.iter().map(|&(_, slowdown)| slowdown).fold(2.0, f64::max);
        let sizes = Axis::logarithmic("flow size", Bytes, first.0 / 2.0..last.0 * 2.0);
        let mut chart = Chart::new(sizes, Axis::logarithmic("slowdown", Count, 1.0..most));
        let mut legend = Legend::new();
        for (index, (percent, name)) in
            [(50, "median"), (95, "95th percentile"), (99, "99th")].into_iter().enumerate()
        {
            let point = |value| Spread { mean: value, least: value, most: value };
            let points =
                groups.iter().map(|(bytes, slowdowns)| (*bytes, percentile(slowdowns, percent).map(point)));
            chart.spreads(&series(index), points);
            legend.push((series(index), name.into()));
        }
        let caption = "Completion time over the time that a flow would take alone. Each point is a group of \
                       finished flows of like size.";
        chart.figure("Slowdown by flow size", caption, &legend)
    }

    fn fairness(&self) -> String {
        if !self.rates_changed() || self.summary.flows == 1 {
            return String::new();
        }
        let mut legend = Legend::new();
        let mut chart = self.whole_run("Jain's index", Count, 1.0, &mut legend);
        let samples = self.outcome.history.samples.iter();
        chart.steps("ink", samples.filter_map(|sample| Some((sample.at_ns, sample.totals.jain_index?))));
        chart.figure("Fairness", "Jain's index of the rates that the active flows are allowed.", &legend)
    }

    fn shares(&self) -> String {
        let settled =
            self.outcome.settled.as_ref().filter(|_| self.summary.flows > 1 && self.scenario.jobs.is_empty());
        let Some(settled) = settled else { return String::new() };
        let mut rates_kbps = settled.goodput_kbps.clone();
        rates_kbps.sort_by(|a, b| b.total_cmp(a));
        let flows = rates_kbps.len();
        let across = Axis::names("flows, fastest first", (1..=flows).map(|rank| rank.to_string()).collect());
        let mut chart = Chart::sized(across, Axis::values("rate", Kbps, rates_kbps[0]), 1, 120.0);
        let each = flows.div_ceil(MOST_BARS);
        for (index, bar) in rates_kbps.chunks(each).enumerate() {
            let (left, width) = ((index * each) as f64 - 0.5, bar.len() as f64);
            let mean_kbps = bar.iter().sum::<f64>() / width;
            chart.block(&series(0), left + 0.1 * width..left + 0.9 * width, 0.0..mean_kbps);
        }
        chart.figure("Shares", "The rate at which each flow's payload arrived in the settled time.", &[])
    }
}
