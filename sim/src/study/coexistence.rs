//! Each pair of algorithms on one bottleneck, in one queue and in two.

use super::algorithms::ALGORITHMS;
use super::{Points, comparison};
use crate::chart::page;
use crate::console;
use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{Grid, Metric, Publication, Results};
use anyhow::Result;

const KEYS: [&str; 3] = ["cc", "mix.cc", "mix.separate"];
/// Four flows of each. The last quarter of the time until the first ends counts.
const LOAD: [(&str, &str); 2] = [("traffic.senders", "8"), ("traffic.bytes", "50MB")];
/// A switch cannot tell the algorithms apart, so all have the same marking and the same headers.
const COMMON: [(&str, &str); 6] = [
    ("ecn.kmin", "100KB"),
    ("ecn.kmax", "400KB"),
    ("ecn.pmax", "20%"),
    ("ecn.at_rate", "any"),
    ("packet.overhead", "124B"),
    ("ack.bytes", "128B"),
];
const SHARE: Metric = Metric { key: "mix_share", name: "share" };
const QUEUES: [(&str, &str); 2] = [("false", "In one queue"), ("true", "In a queue each")];

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let mut grid = Grid::empty(KEYS.map(String::from).into());
    for (separate, _) in QUEUES {
        for (place, first) in ALGORITHMS.into_iter().enumerate() {
            for second in &ALGORITHMS[place + 1..] {
                let values = [first, second, separate];
                let common =
                    COMMON.into_iter().filter(|(key, _)| changes.iter().all(|entry| entry.key != *key));
                let own: Vec<_> = KEYS.into_iter().zip(values).chain(common).collect();
                let settings = comparison::settings(&LOAD, &own, changes)?;
                grid.add(settings, values.map(String::from).into(), seeds, NicKind::Model)?;
            }
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    let seeds = points.0[0].runs.len();
    let subtitle = format!(
        "The share that the row's algorithm takes against the column's, as the mean over {seeds} seeds"
    );
    let (mut text, mut body) = (format!("{subtitle}."), String::new());
    for (separate, title) in QUEUES {
        let mut table = vec![[""].into_iter().chain(ALGORITHMS).map(String::from).collect::<Vec<_>>()];
        for (row, name) in ALGORITHMS.into_iter().enumerate() {
            let cell = |column: usize| -> Result<String> {
                if column == row {
                    return Ok(String::new());
                }
                let values = [ALGORITHMS[row.min(column)], ALGORITHMS[row.max(column)], separate];
                let share = points.find(&values.map(String::from))?.spread(SHARE).map(|spread| spread.mean);
                let share = share.map(|share| if row > column { share } else { 1.0 - share });
                Ok(share.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share)))
            };
            table.push(
                [Ok(name.into())]
                    .into_iter()
                    .chain((0..ALGORITHMS.len()).map(cell))
                    .collect::<Result<_>>()?,
            );
        }
        text += &format!("\n\n{title}:\n\n{}", console::table(&table));
        body += &(page::section(title, "") + &page::table(&table));
    }
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    let page = page::document("Coexistence", &subtitle, &results.warnings(), &body);
    Ok(Publication { text, files: vec![("report.html".into(), page)] })
}
