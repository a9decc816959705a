//! Each figure against the size of the incast, with a line for each policy.

use super::{
    CNP_WAIT, FLOWS, METRICS, PAUSE_TIME, POLICIES, Points, TIME_TO_FAIR, UNLIMITED, unlimited, values,
};
use crate::chart::{self, Axis, Chart};
use crate::sweep::Metric;
use crate::units::Unit;
use anyhow::Result;

const COLUMNS: usize = 3;
const HEIGHT_PX: f64 = 170.0;
/// The colour of each policy.
const SERIES: [usize; 5] = [4, 0, 2, 3, 5];
const UNLIMITED_CLASS: &str = "ink";

/// The same for every capacity.
fn axis(points: &Points, metric: Metric) -> Axis {
    let spreads = || points.0.iter().filter_map(|point| point.spread(metric));
    let most = spreads().map(|spread| spread.most).fold(0.0, f64::max);
    let least = spreads().map(|spread| spread.mean).filter(|&mean| mean > 0.0).fold(most, f64::min);
    if least > 0.0 && [TIME_TO_FAIR, CNP_WAIT, PAUSE_TIME].iter().any(|wide| wide.key == metric.key) {
        // A figure of 0 lies on the lower edge.
        Axis::logarithmic("", metric.unit(), least / 2.0..most)
    } else {
        Axis::values(metric.name, metric.unit(), most)
    }
}

/// A whole SVG file.
pub fn panels(points: &Points, capacity: &str) -> Result<String> {
    let across = Axis::logarithmic("flows", Unit::Count, FLOWS[0] as f64..FLOWS[FLOWS.len() - 1] as f64);
    let policies = SERIES.map(chart::series).into_iter().zip(POLICIES);
    let lines: Vec<_> = policies.chain([(UNLIMITED_CLASS.to_owned(), UNLIMITED)]).collect();
    let mut charts = Vec::new();
    for metric in METRICS {
        let mut chart = Chart::sized(across.clone(), axis(points, metric), COLUMNS, HEIGHT_PX);
        for (class, name) in &lines {
            let spread = |flows| {
                let values =
                    if *name == UNLIMITED { unlimited(flows) } else { values(flows, capacity, name) };
                Ok((flows as f64, points.find(values)?.spread(metric)))
            };
            chart.spreads(class, FLOWS.into_iter().map(spread).collect::<Result<Vec<_>>>()?);
        }
        charts.push((metric.title(), chart));
    }
    let legend: Vec<_> = lines.into_iter().map(|(class, name)| (class, name.to_owned())).collect();
    Ok(chart::panels(&charts, COLUMNS, &legend))
}
