//! What the studies of the algorithms share: their fabric, and a page that sets runs side by side.

use super::Points;
use super::algorithms::{FABRIC, Load};
use crate::chart::{self, Axis, Chart, page};
use crate::console;
use crate::scenario::{Entry, Settings};
use crate::sweep::{Publication, Results};
use anyhow::Result;

const BAR_PX: f64 = 20.0;

pub struct Section<'a> {
    pub load: &'a Load,
    pub rows: &'a [&'a str],
}

/// A program's own marking replaces the fabric's, and the user's `changes` replace both.
pub fn settings(load: &[(&str, &str)], own: &[(&str, &str)], changes: &[Entry]) -> Result<Settings> {
    super::layered(&super::with(&Settings::default(), FABRIC)?, load, own, changes)
}

/// Under its title, with its heading row.
pub type Table<'a> = (&'a str, Vec<Vec<String>>);

pub fn publication(
    title: &str,
    results: &Results,
    points: &Points,
    findings: &[Table],
    sections: &[Section],
) -> Result<Publication> {
    let subtitle = format!("Each figure is the mean over {} seeds", points.0[0].runs.len());
    let (mut text, mut body, mut files) = (format!("{subtitle}."), String::new(), Vec::new());
    for (title, table) in findings {
        text += &format!("\n\n{title}:\n\n{}", console::table(table));
        body += &(page::section(title, "") + &page::table(table));
    }
    for Section { load, rows } in sections {
        let found = rows.iter().map(|&row| points.find(&[load.name.into(), row.into()]));
        let found = found.collect::<Result<Vec<_>>>()?;
        let heading =
            [""].into_iter().chain(load.metrics.map(|metric| metric.name)).map(String::from).collect();
        let cells =
            found.iter().map(|point| [point.values[1..].to_vec(), point.means(&load.metrics)].concat());
        let table: Vec<_> = [heading].into_iter().chain(cells).collect();
        let charts = load.metrics.map(|metric| {
            let spreads: Vec<_> = found.iter().rev().map(|point| point.spread(metric)).collect();
            let most = spreads.iter().flatten().map(|spread| spread.most).fold(0.0, f64::max);
            let names = Axis::names("", rows.iter().rev().map(|&row| row.into()).collect());
            let mut chart = Chart::sized(
                Axis::values(metric.name, metric.unit(), most),
                names,
                3,
                BAR_PX * rows.len() as f64,
            );
            for (spread, at) in spreads.into_iter().zip((0..).map(f64::from)) {
                let Some(spread) = spread else { continue };
                chart.block(&chart::series(4), 0.0..spread.mean, at - 0.35..at + 0.35);
                chart.block("ink", spread.least..spread.most, at - 0.05..at + 0.05);
            }
            (metric.title(), chart)
        });
        let legend = [(chart::series(4), "mean".into()), ("ink".into(), "least to most".into())];
        let picture = chart::panels(&charts, 3, &legend);
        text += &format!("\n\n{}:\n\n{}", load.title, console::table(&table));
        body += &[page::section(load.title, ""), page::picture(&picture), page::table(&table)].concat();
        files.push((format!("{}-{}.svg", title.to_lowercase(), load.name), picture));
    }
    body += &page::listing("Scenario of the first run", &results.plan.scenario);
    files.push(("report.html".into(), page::document(title, &subtitle, &results.warnings(), &body)));
    Ok(Publication { text, files })
}
