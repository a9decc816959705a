//! Senders with more QPs than their caches hold, under each access pattern and eviction policy.

use super::plan::{Load, Plan, Scheme, Step, Sweep};
use super::{Line, Points};
use crate::chart::{self, page};
use crate::console;
use crate::scenario::{Entry, Settings};
use crate::simulate::NicKind;
use crate::sweep::{self, Grid, Publication, Results};
use anyhow::{Context, Result};

/// The columns that tell the runs apart.
const KEYS: [&str; 5] = ["traffic.access", "traffic.qps", "cache.entries", "cache.eviction", "cache.memory"];

fn sweep(plan: &Plan) -> Result<&Sweep> {
    plan.sweeps.first().with_context(|| format!("{} has no [[sweep]]", plan.origin))
}

fn settings(plan: &Plan, load: &Load, step: &Step, scheme: &Scheme, changes: &[Entry]) -> Result<Settings> {
    plan.settings(&plan.keys(load, scheme).and(&step.set), changes)
}

fn values(plan: &Plan, load: &Load, step: &Step, scheme: &Scheme) -> Result<Vec<String>> {
    let settings = settings(plan, load, step, scheme, &[])?;
    Ok(KEYS.map(|key| settings.text(key)).into())
}

pub fn grid(plan: &Plan, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
    let mut grid = Grid::empty(KEYS.map(String::from).into());
    for load in &plan.loads {
        for step in &sweep(plan)?.steps {
            for scheme in &plan.schemes {
                let (settings, values) =
                    (settings(plan, load, step, scheme, changes)?, values(plan, load, step, scheme)?);
                grid.add(settings, values, plan.seeds_on(load, seeds), NicKind::Model)?;
            }
        }
    }
    Ok(grid)
}

pub fn publication(plan: &Plan, results: &Results) -> Result<Publication> {
    let (points, sweep, metrics) = (Points::new(results), sweep(plan)?, plan.loads[0].metrics());
    let heading = ["access", "QPs", "contexts"].into_iter().chain(metrics.iter().map(|metric| metric.name));
    let (mut table, mut charts, mut files) =
        (vec![heading.map(String::from).collect()], String::new(), Vec::new());
    for load in &plan.loads {
        // The table has a step from the lower half of the sweep, and the last.
        for step in [sweep.steps.len() / 4, sweep.steps.len() - 1].map(|place| &sweep.steps[place]) {
            for scheme in &plan.schemes {
                let cells = points.find(&values(plan, load, step, scheme)?)?.cells(&metrics);
                table.push(
                    [vec![load.name.clone(), step.at.to_string(), scheme.name.clone()], cells].concat(),
                );
            }
        }
        let classes = [0, 1, 2, 5].map(chart::series).into_iter().chain(["ink".into()]).cycle();
        let lines = plan.schemes.iter().zip(classes).map(|(scheme, class)| {
            let points =
                sweep.steps.iter().map(|step| Ok((step.at as f64, values(plan, load, step, scheme)?)));
            Ok(Line { name: &scheme.name, class, points: points.collect::<Result<_>>()? })
        });
        let picture = points.panels(&sweep.axis(), &metrics, &[], &lines.collect::<Result<Vec<_>>>()?)?;
        charts += &(page::section(&load.title, Points::CAPTION) + &page::picture(&picture));
        files.push((format!("eviction-{}.svg", super::file_name(&load.name)), picture));
    }
    let body = [
        page::table(&table),
        charts,
        page::section("Every setting", ""),
        page::table(&sweep::table(results, &points.0, &metrics)),
        page::listing("Scenario of the first run", &results.plan.scenario),
    ];
    let subtitle = points.subtitle();
    files.push((
        "report.html".into(),
        page::document(&plan.title, &subtitle, &results.warnings(), &body.concat()),
    ));
    Ok(Publication { text: format!("{subtitle}.\n\n{}", console::table(&table)), files })
}
