//! The report of any sweep: each figure against the first key, with a line for each setting of the others.

use super::ranking::Ranking;
use super::results::{Metric, Point, Publication, Results};
use crate::chart::{self, Axis, Chart, Legend, MOST_SERIES, Spread, page};
use crate::console;
use anyhow::Result;

const METRICS: [Metric; 11] = [
    Metric { key: "mean_fct_us", name: "mean completion" },
    Metric { key: "mean_slowdown", name: "mean slowdown" },
    Metric { key: "peak_queue_bytes", name: "peak queue" },
    Metric { key: "last_fct_us", name: "last completion" },
    Metric { key: "p99_slowdown", name: "p99 slowdown" },
    Metric { key: "pause_time_us", name: "pause time" },
    Metric { key: "drops", name: "drops" },
    Metric { key: "cnps_sent", name: "CNPs sent" },
    Metric { key: "utilization", name: "utilization" },
    Metric { key: "jain_index", name: "Jain's index" },
    Metric { key: "bus_bandwidth_gbps", name: "bus bandwidth in Gb/s" },
];
const PRINTED_METRICS: usize = 3;
const PRINTED_POINTS: usize = 32;
const LISTED_POINTS: usize = 1_000;

/// `rank` is the key of the figure by which the settings are ranked.
pub fn overview(results: &Results, rank: Option<&str>) -> Result<Publication> {
    let ranking = Ranking::new(results, rank);
    let (plan, points) = (&results.plan, results.points());
    let subtitle = format!(
        "{} settings with {} seeds each. A figure is the mean over the seeds, with the least and the most",
        points.len(),
        points.iter().map(|point| point.runs.len()).max().unwrap_or(0)
    );
    let beyond = |most: usize| match points.len().saturating_sub(most) {
        0 => String::new(),
        more => format!("{more} more settings are in results.csv"),
    };
    let body = [
        ranking.section(),
        super::sizes::figures(plan, ranking.points()),
        METRICS.map(|metric| figure(results, &points, metric)).concat(),
        page::section("Settings", &beyond(LISTED_POINTS)),
        page::table(&table(results, &points[..points.len().min(LISTED_POINTS)], &METRICS)),
        page::listing("Scenario of the first run", &plan.scenario),
    ];
    let title =
        format!("Sweep of {}", if plan.keys.is_empty() { "seeds".into() } else { plan.keys.join(", ") });
    let printed = table(results, &points[..points.len().min(PRINTED_POINTS)], &METRICS[..PRINTED_METRICS]);
    let text = format!("{subtitle}\n\n{}\n{}", console::table(&printed), beyond(PRINTED_POINTS));
    Ok(Publication {
        text: [text.trim_end().to_owned()]
            .into_iter()
            .chain(ranking.best(results))
            .collect::<Vec<_>>()
            .join("\n\n"),
        files: vec![
            ("report.html".into(), page::document(&title, &subtitle, &results.remarks(), &body.concat())),
            ("ranking.csv".into(), ranking.csv()?),
        ],
    })
}

pub fn table(results: &Results, points: &[Point], metrics: &[Metric]) -> Vec<Vec<String>> {
    let names = metrics.iter().map(|metric| metric.name).chain(["unfinished flows"]).map(String::from);
    let heading = results.plan.keys.iter().cloned().chain(names).collect();
    let rows = points.iter().map(|point| {
        let cells = metrics.iter().map(|&metric| match point.spread(metric) {
            None => "-".to_owned(),
            Some(Spread { mean, least, most }) if least == most => metric.show(mean),
            Some(Spread { mean, least, most }) => {
                format!("{} ({} to {})", metric.show(mean), metric.show(least), metric.show(most))
            }
        });
        point.values.iter().cloned().chain(cells).chain([point.unfinished_flows().to_string()]).collect()
    });
    [heading].into_iter().chain(rows).collect()
}

/// Nothing, if the figure is 0 or missing throughout.
fn figure(results: &Results, points: &[Point], metric: Metric) -> String {
    let groups: Vec<_> = points.chunk_by(|a, b| a.values.first() == b.values.first()).collect();
    let lines = groups[0].len().min(MOST_SERIES);
    let shown = groups.iter().flat_map(|group| group.iter().take(lines));
    let most = shown.filter_map(|point| point.spread(metric)).map(|spread| spread.most).fold(0.0, f64::max);
    if most == 0.0 {
        return String::new();
    }
    let (key, other_keys) = results.plan.keys.split_first().map_or(("", &[][..]), |(key, rest)| (key, rest));
    let names = groups.iter().map(|group| group[0].values.first().cloned().unwrap_or_default());
    let mut chart =
        Chart::new(Axis::names(key, names.collect()), Axis::values(metric.name, metric.unit(), most));
    let mut legend = Legend::new();
    for line in 0..lines {
        // Side by side, so that the bars do not hide each other.
        let shift = 0.02 * (line as f64 - (lines - 1) as f64 / 2.0);
        let spreads = groups.iter().map(|group| group.get(line).and_then(|point| point.spread(metric)));
        chart.spreads(&chart::series(line), (0..).map(|place| f64::from(place) + shift).zip(spreads));
        let pairs = other_keys.iter().zip(groups[0][line].values.iter().skip(1));
        let name: Vec<_> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
        legend.extend((!name.is_empty()).then(|| (chart::series(line), name.join(" "))));
    }
    let caption = if groups[0].len() > lines {
        format!("The first {lines} of {} lines.", groups[0].len())
    } else {
        String::new()
    };
    chart.figure(&metric.title(), &caption, &legend)
}
