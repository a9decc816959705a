//! What the runs say.

use super::{ACCESSES, ENTRIES, HALVES, STORES, Store};
use crate::chart::{self, Axis, page};
use crate::console;
use crate::study::{Line, Points};
use crate::sweep::{self, Metric, Publication, Results};
use crate::units::Unit;
use anyhow::Result;

const METRICS: [Metric; 6] = [
    Metric { key: "cache_hit_rate", name: "hit rate" },
    Metric { key: "mean_reaction_delay_us", name: "reaction delay" },
    Metric { key: "message_jain_index", name: "Jain's index" },
    Metric { key: "p99_message_us", name: "p99 completion" },
    Metric { key: "last_fct_us", name: "last completion" },
    Metric { key: "mean_queue_bytes", name: "mean queue" },
];
/// The working sets of the printed table, in halves of the cache.
const PRINTED_HALVES: [u64; 2] = [8, 128];

pub fn publication(results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    let seeds = points.find(&Store::Table.values(ACCESSES[0], HALVES[0]))?.runs.len();
    let subtitle = format!("A cache of {ENTRIES} entries. Each figure is the mean over {seeds} seeds");
    let table = table(&points)?;
    let (mut body, mut files) = (page::table(&table), Vec::new());
    for access in ACCESSES {
        let picture = panels(&points, access)?;
        body += &page::section(&format!("Access: {access}"), Points::CAPTION);
        body += &page::picture(&picture);
        files.push((format!("eviction-{access}.svg"), picture));
    }
    body += &page::section("Every setting", "");
    body += &page::table(&sweep::table(results, &points.0, &METRICS));
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    files.push(("report.html".into(), page::document("Eviction", &subtitle, &results.warnings(), &body)));
    Ok(Publication { text: format!("{subtitle}.\n\n{}", console::table(&table)), files })
}

fn table(points: &Points) -> Result<Vec<Vec<String>>> {
    let heading = ["access", "QPs", "contexts"].into_iter().chain(METRICS.map(|metric| metric.name));
    let mut rows = vec![heading.map(String::from).collect()];
    for (access, halves) in
        ACCESSES.into_iter().flat_map(|access| PRINTED_HALVES.map(|halves| (access, halves)))
    {
        for store in STORES {
            let values = store.values(access, halves);
            let names = [access, &values[1], store.name()].map(String::from);
            rows.push(names.into_iter().chain(points.find(&values)?.means(&METRICS)).collect());
        }
    }
    Ok(rows)
}

fn panels(points: &Points, access: &str) -> Result<String> {
    let qps = HALVES.map(|halves| (halves * ENTRIES / 2) as f64);
    let across = Axis::logarithmic("QPs of a sender", Unit::Count, qps[0]..qps[qps.len() - 1]);
    let lines = STORES.into_iter().zip([0, 1, 2, 5].map(chart::series).into_iter().chain(["ink".into()]));
    let lines = lines.map(|(store, class)| Line {
        name: store.name(),
        class,
        points: qps.into_iter().zip(HALVES.map(|halves| store.values(access, halves))).collect(),
    });
    points.panels(&across, &METRICS, &[], &lines.collect::<Vec<_>>())
}
