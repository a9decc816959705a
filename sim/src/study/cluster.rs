//! How a training cluster should balance its load and control congestion, with and without a bad link.

use super::plan::{Load, Plan};
use super::{Points, comparison};
use crate::chart::Spread;
use crate::sweep::{Metric, Publication, Results};
use anyhow::Result;

const BANDWIDTH: Metric = Metric { key: "bus_bandwidth_gbps", name: "bus bandwidth in Gb/s" };

pub fn publication(plan: &Plan, results: &Results) -> Result<Publication> {
    let (points, loads) =
        (Points::new(results), Vec::from_iter(plan.loads.iter().filter(|load| !load.is_variation())));
    let mut bandwidths = Vec::new();
    for name in plan.schemes.iter().map(|scheme| &scheme.name) {
        let spread = |load: &&Load| {
            Ok(points.of(&load.name, name)?.spread(BANDWIDTH).unwrap_or(Spread {
                mean: 0.0,
                least: 0.0,
                most: 0.0,
            }))
        };
        bandwidths.push((name, loads.iter().map(spread).collect::<Result<Vec<_>>>()?));
    }
    let best: Vec<_> = (0..loads.len())
        .map(|load| bandwidths.iter().map(|own| own.1[load].mean).fold(f64::MIN_POSITIVE, f64::max))
        .collect();
    let worst_share =
        |own: &[Spread]| own.iter().zip(&best).map(|(own, best)| own.mean / best).fold(1.0, f64::min);
    bandwidths.sort_by(|a, b| worst_share(&b.1).total_cmp(&worst_share(&a.1)));
    let heading =
        ["scheme"].into_iter().chain(loads.iter().map(|load| load.name.as_str())).chain(["worst share"]);
    let rows = bandwidths.iter().map(|(name, own)| {
        let cells = own.iter().map(|gbps| format!("{:.1} ± {:.1}", gbps.mean / 8.0, gbps.margin() / 8.0));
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
    comparison::publication(plan, results, &[(&advice, table)])
}
