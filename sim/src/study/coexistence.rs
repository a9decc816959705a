//! Each pair of algorithms on one bottleneck, in one queue and in two.

use super::Points;
use super::plan::{Load, Plan};
use crate::chart::page;
use crate::console;
use crate::scenario::{Entry, Keys};
use crate::simulate::NicKind;
use crate::sweep::{Grid, Publication, Results};
use anyhow::Result;

/// A scheme's name is its algorithm.
const KEYS: [&str; 3] = ["cc", "mix.cc", "mix.separate"];
const QUEUES: [(&str, &str); 2] = [("false", "in one queue"), ("true", "in a queue each")];

fn values(plan: &Plan, load: &Load, pair: [usize; 2], separate: &str) -> Vec<String> {
    let [first, second] = pair.map(|place| plan.schemes[place].name.clone());
    vec![first, second, separate.into(), load.name.clone()]
}

pub fn grid(plan: &Plan, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
    let mut grid = Grid::empty(KEYS.into_iter().chain(["load"]).map(String::from).collect());
    let count = plan.schemes.len();
    for load in &plan.loads {
        for (separate, _) in QUEUES {
            for pair in (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second])) {
                let values = values(plan, load, pair, separate);
                let own = Keys(
                    KEYS.into_iter()
                        .zip(&values)
                        .map(|(key, text)| (key.into(), vec![text.clone()]))
                        .collect(),
                );
                let settings = plan.settings(&load.set.and(&own), changes)?;
                grid.add(settings, values, plan.seeds_on(load, seeds), NicKind::Model)?;
            }
        }
    }
    Ok(grid)
}

pub fn publication(plan: &Plan, results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    let subtitle =
        format!("The share that the row's algorithm takes against the column's. {}", points.subtitle());
    let (mut text, mut body) = (format!("{subtitle}."), String::new());
    let names = || plan.schemes.iter().map(|scheme| scheme.name.clone());
    for (load, (separate, queues)) in plan.loads.iter().flat_map(|load| QUEUES.map(|queues| (load, queues))) {
        let mut table = vec![Vec::from_iter([String::new()].into_iter().chain(names()))];
        for (row, name) in names().enumerate() {
            let cell = |column: usize| -> Result<String> {
                if column == row {
                    return Ok(String::new());
                }
                let point = points.find(&values(plan, load, [row.min(column), row.max(column)], separate))?;
                Ok(point.spread(load.metrics()[0]).map_or("-".into(), |spread| {
                    let share = if row > column { spread.mean } else { 1.0 - spread.mean };
                    format!("{:.0} ± {:.0}%", 100.0 * share, 100.0 * spread.margin())
                }))
            };
            table.push(
                [Ok(name)].into_iter().chain((0..plan.schemes.len()).map(cell)).collect::<Result<_>>()?,
            );
        }
        let title = format!("{}, {queues}", load.title);
        text += &format!("\n\n{title}:\n\n{}", console::table(&table));
        body += &(page::section(&title, "") + &page::table(&table));
    }
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    let page = page::document(&plan.title, &subtitle, &results.warnings(), &body);
    Ok(Publication { text, files: vec![("report.html".into(), page)] })
}
