//! The reorder buffer that all-to-all traffic needs under adaptive routing, as one thing changes at a time.

use super::plan::{Plan, Scheme, Step, Sweep};
use super::{Line, Points};
use crate::chart::{self, page};
use crate::console;
use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{self, Grid, Publication, Results};
use anyhow::Result;

const PUBLISHED_DEPTHS: [(&str, &str); 2] = [("greedy", "61"), ("round-robin", "62")];

/// A step that sets no key is the first load itself.
fn values(plan: &Plan, sweep: &Sweep, step: &Step, scheme: &Scheme) -> Vec<String> {
    match step.set.0.is_empty() {
        true => load_values(&plan.loads[0].name, scheme),
        false => vec![sweep.name.clone(), step.at.to_string(), scheme.name.clone()],
    }
}

fn load_values(load: &str, scheme: &Scheme) -> Vec<String> {
    vec![load.into(), String::new(), scheme.name.clone()]
}

pub fn grid(plan: &Plan, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
    let mut grid = Grid::empty(["sweep", "value", "routing"].map(String::from).into());
    for scheme in &plan.schemes {
        for load in &plan.loads {
            let settings = plan.settings(&plan.keys(load, scheme), changes)?;
            grid.add(settings, load_values(&load.name, scheme), plan.seeds_on(load, seeds), NicKind::Model)?;
        }
        for sweep in &plan.sweeps {
            for step in sweep.steps.iter().filter(|step| !step.set.0.is_empty()) {
                let changes = [changes, &step.set.entries(&plan.origin)].concat();
                let settings = plan.settings(&plan.keys(&plan.loads[0], scheme), &changes)?;
                grid.add(
                    settings,
                    values(plan, sweep, step, scheme),
                    seeds.unwrap_or(plan.seeds),
                    NicKind::Model,
                )?;
            }
        }
    }
    Ok(grid)
}

pub fn publication(plan: &Plan, results: &Results) -> Result<Publication> {
    let (points, metrics) = (Points::new(results), plan.loads[0].metrics());
    let subtitle = format!("Depths are in packets. {}", points.subtitle());
    let heading = ["routing", "published depth"].into_iter().chain(metrics.iter().map(|metric| metric.name));
    let mut table = vec![heading.map(String::from).collect()];
    for scheme in &plan.schemes {
        let published = PUBLISHED_DEPTHS.iter().find(|own| own.0 == scheme.name).map_or("-", |own| own.1);
        let cells = points.find(&load_values(&plan.loads[0].name, scheme))?.cells(&metrics);
        table.push([vec![scheme.name.clone(), published.into()], cells].concat());
    }
    let (mut body, mut files) = (page::table(&table), Vec::new());
    for sweep in &plan.sweeps {
        let classes = ["ink".into()].into_iter().chain((0..chart::MOST_SERIES).map(chart::series));
        let lines = plan.schemes.iter().zip(classes).map(|(scheme, class)| Line {
            name: &scheme.name,
            class,
            points: sweep
                .steps
                .iter()
                .map(|step| (step.at as f64, values(plan, sweep, step, scheme)))
                .collect(),
        });
        let picture = points.panels(&sweep.axis(), &metrics, &[], &lines.collect::<Vec<_>>())?;
        body += &(page::section(&format!("By {}", sweep.title), Points::CAPTION) + &page::picture(&picture));
        files.push((format!("reorder-{}.svg", super::file_name(&sweep.name)), picture));
    }
    let every = sweep::table(results, &points.0, &metrics);
    body += &(page::section("Every setting", "") + &page::table(&every));
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    files.push(("report.html".into(), page::document(&plan.title, &subtitle, &results.warnings(), &body)));
    Ok(Publication {
        text: format!("{subtitle}.\n\n{}\n\n{}", console::table(&table), console::table(&every)),
        files,
    })
}
