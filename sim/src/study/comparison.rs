//! A study that runs every scheme on every load, and sets them side by side.

use super::Points;
use super::plan::{Load, Plan};
use crate::chart::{self, Axis, Chart, page};
use crate::console;
use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{Grid, Point, Publication, Results};
use anyhow::Result;

const BAR_PX: f64 = 20.0;
const COLUMNS: usize = 3;

/// Under its title, with its heading row.
pub type Table<'a> = (&'a str, Vec<Vec<String>>);

/// `column` is the one of the results that names the scheme.
pub fn grid(plan: &Plan, column: &str, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
    let mut grid = Grid::empty(["load", column].map(String::from).into());
    for load in &plan.loads {
        for scheme in plan.schemes_on(load) {
            let settings = plan.settings(&plan.keys(load, scheme), changes)?;
            let values = vec![load.name.clone(), scheme.name.clone()];
            grid.add(settings, values, plan.seeds_on(load, seeds), NicKind::Model)?;
        }
    }
    Ok(grid)
}

/// A variation of another load has a table, but no picture.
pub fn publication(plan: &Plan, results: &Results, findings: &[Table]) -> Result<Publication> {
    let (points, title) = (Points::new(results), &plan.title);
    let subtitle = points.subtitle();
    let (mut text, mut body, mut files) = (format!("{subtitle}."), String::new(), Vec::new());
    for (title, table) in findings {
        text += &format!("\n\n{title}:\n\n{}", console::table(table));
        body += &(page::section(title, "") + &page::table(table));
    }
    for load in &plan.loads {
        let found = plan.schemes_on(load).map(|scheme| points.of(&load.name, &scheme.name));
        let (found, metrics) = (found.collect::<Result<Vec<_>>>()?, load.metrics());
        let heading = [""].into_iter().chain(metrics.iter().map(|metric| metric.name)).map(String::from);
        let cells = found.iter().map(|point| [point.values[1..].to_vec(), point.cells(&metrics)].concat());
        let table: Vec<_> = [heading.collect()].into_iter().chain(cells).collect();
        text += &format!("\n\n{}:\n\n{}", load.title, console::table(&table));
        body += &page::section(&load.title, "");
        if !load.is_variation() {
            let picture = bars(load, &found);
            body += &page::picture(&picture);
            files.push((super::file_name(&format!("{title}-{}", load.name)) + ".svg", picture));
        }
        body += &page::table(&table);
    }
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    files.push(("report.html".into(), page::document(title, &subtitle, &results.warnings(), &body)));
    Ok(Publication { text, files })
}

fn bars(load: &Load, points: &[&Point]) -> String {
    let charts = load.metrics().into_iter().map(|metric| {
        let spreads: Vec<_> = points.iter().rev().map(|point| point.spread(metric)).collect();
        let most = spreads.iter().flatten().map(|spread| spread.most).fold(0.0, f64::max);
        let names = Axis::names("", points.iter().rev().map(|point| point.values[1].clone()).collect());
        let across = Axis::values(metric.name, metric.unit(), most);
        let mut chart = Chart::sized(across, names, COLUMNS, BAR_PX * points.len() as f64);
        for (spread, at) in spreads.into_iter().zip((0..).map(f64::from)) {
            let Some(spread) = spread else { continue };
            chart.block(&chart::series(4), 0.0..spread.mean, at - 0.35..at + 0.35);
            chart.block("ink", spread.least..spread.most, at - 0.05..at + 0.05);
        }
        (metric.title(), chart)
    });
    let legend = [(chart::series(4), "mean".into()), ("ink".into(), "least to most".into())];
    chart::panels(&charts.collect::<Vec<_>>(), COLUMNS, &legend)
}
