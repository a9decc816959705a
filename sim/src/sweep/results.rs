//! The figures of all runs, and their spread over the seeds.

use super::grid::{Plan, Run};
use crate::chart::{self, Spread};
use crate::console;
use crate::out_dir::OutDir;
use crate::units::Unit;
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::io::Write;

const NAMED_FAILURES: usize = 10;

/// A run's `summary.json`.
pub type Figures = serde_json::Map<String, Value>;

pub struct Results {
    pub plan: Plan,
    /// For each of the plan's runs. One that failed has none.
    pub figures: Vec<Figures>,
    /// Each run that failed, with the cause.
    pub failures: Vec<String>,
}

/// The runs that differ only in their seeds.
pub struct Point<'a> {
    pub values: &'a [String],
    pub runs: Vec<&'a Figures>,
}

/// A key of the summary, as pages show it.
#[derive(Clone, Copy)]
pub struct Metric {
    pub key: &'static str,
    pub name: &'static str,
}

/// What a sweep or a study has to say.
pub struct Publication {
    pub text: String,
    /// Names and contents, `report.html` among them.
    pub files: Vec<(String, String)>,
}

impl Metric {
    pub fn title(self) -> String {
        self.name[..1].to_uppercase() + &self.name[1..]
    }

    pub fn unit(self) -> Unit {
        match self.key.rsplit('_').next() {
            Some("us") => Unit::Nanoseconds,
            Some("bytes") => Unit::Bytes,
            _ => Unit::Count,
        }
    }

    /// The mean, and half of the range in the same unit and to as many places.
    pub fn show_spread(self, spread: Spread) -> String {
        let mean = self.show(spread.mean);
        let (number, unit) = mean.split_once(' ').unwrap_or((&mean, ""));
        let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let size = if unit.is_empty() { 1 } else { self.unit().scale(spread.mean).1 };
        format!("{number} ± {:.places$} {unit}", spread.margin() / size as f64).trim_end().into()
    }

    pub fn show(self, value: f64) -> String {
        match self.unit() {
            _ if value == 0.0 => "0".to_owned(),
            Unit::Count if value < 100.0 => format!("{value:.*}", if value < 1.0 { 3 } else { 2 }),
            unit => unit.round(value).trim_end().to_owned(),
        }
    }
}

impl Point<'_> {
    /// By seed, in the metric's least unit. `None` unless every seed has the figure.
    pub fn figures(&self, metric: Metric) -> Option<Vec<f64>> {
        let scale = if metric.unit() == Unit::Nanoseconds { 1e3 } else { 1.0 };
        self.runs.iter().map(|run| Some(run.get(metric.key)?.as_f64()? * scale)).collect()
    }

    /// In the metric's least unit. `None` unless every seed has the figure.
    pub fn spread(&self, metric: Metric) -> Option<Spread> {
        Spread::of(&self.figures(metric)?)
    }

    /// As cells of a table.
    pub fn means(&self, metrics: &[Metric]) -> Vec<String> {
        let cell =
            |&metric: &Metric| self.spread(metric).map_or("-".into(), |spread| metric.show(spread.mean));
        metrics.iter().map(cell).collect()
    }

    /// The same with their spread: each mean, and half of the distance from the least to the most.
    pub fn cells(&self, metrics: &[Metric]) -> Vec<String> {
        let cell =
            |&metric: &Metric| self.spread(metric).map_or("-".into(), |spread| metric.show_spread(spread));
        metrics.iter().map(cell).collect()
    }

    /// Over all seeds.
    pub fn unfinished_flows(&self) -> u64 {
        self.runs.iter().map(|run| unfinished_flows(run)).sum()
    }
}

fn unfinished_flows(run: &Figures) -> u64 {
    let count = |key| run.get(key).and_then(Value::as_u64).unwrap_or(0);
    count("flows").saturating_sub(count("finished"))
}

/// Fails if any of the `runs` did, and names the first few.
pub fn check_failures(failures: &[String], runs: usize) -> Result<()> {
    let named = &failures[..failures.len().min(NAMED_FAILURES)];
    ensure!(failures.is_empty(), "{} of {runs} runs failed:\n  {}", failures.len(), named.join("\n  "));
    Ok(())
}

impl Results {
    /// Those that did not fail.
    fn rows(&self) -> impl Iterator<Item = (&Run, &Figures)> {
        self.plan.runs.iter().zip(&self.figures).filter(|(_, figures)| !figures.is_empty())
    }

    /// In the order of the plan. A point whose runs all failed has none.
    pub fn points(&self) -> Vec<Point<'_>> {
        let (mut points, mut places) = (Vec::new(), HashMap::new());
        let with_rows: HashSet<_> = self.rows().map(|(run, _)| &run.values).collect();
        for (run, figures) in self.plan.runs.iter().zip(&self.figures) {
            if figures.is_empty() && with_rows.contains(&run.values) {
                continue;
            }
            let place = *places.entry((&run.values, figures.get("nic"))).or_insert_with(|| {
                points.push(Point { values: &run.values, runs: Vec::new() });
                points.len() - 1
            });
            points[place].runs.extend(Some(figures).filter(|figures| !figures.is_empty()));
        }
        points
    }

    pub fn warnings(&self) -> Vec<String> {
        let causes =
            [("duration", "ran out of time"), ("deadlock", "ended in a deadlock"), ("stall", "stalled")];
        let warnings = causes.into_iter().filter_map(|(ending, cause)| {
            let ended = self.figures.iter().filter(|run| run.get("ending").is_some_and(|own| own == ending));
            let (runs, flows) = (ended.clone().count(), ended.map(unfinished_flows).sum::<u64>());
            (runs > 0).then(|| {
                format!(
                    "{runs} of {} runs {cause}, and {flows} flows did not finish in them; completion times and \
                     slowdowns cover only those that did",
                    self.figures.len()
                )
            })
        });
        warnings.collect()
    }

    /// The warnings, after the failures.
    pub fn remarks(&self) -> Vec<String> {
        let failures = check_failures(&self.failures, self.figures.len()).err();
        failures.map(|error| error.to_string()).into_iter().chain(self.warnings()).collect()
    }

    pub fn publish(&self, publication: &Publication, out: OutDir) -> Result<()> {
        let directory = out.path().to_owned();
        out.write_with("results.csv", |file| self.write_csv(file))?;
        publication.files.iter().try_for_each(|(name, contents)| out.write(name, contents))?;
        let mut charts = publication
            .files
            .iter()
            .filter(|(name, _)| name.ends_with(".html"))
            .flat_map(|(_, page)| chart::files(page));
        charts.try_for_each(|(name, svg)| out.write(&name, svg))?;
        let files = chart::list_files(out.commit()?);
        console::say(format_args!("{}\n\nIn {}: {files}", publication.text, directory.display()))?;
        self.warnings().iter().for_each(console::warn);
        check_failures(&self.failures, self.figures.len())
    }

    fn write_csv(&self, file: &mut dyn Write) -> Result<()> {
        let mut table = csv::Writer::from_writer(file);
        let columns: Vec<_> = self
            .rows()
            .take(1)
            .flat_map(|row| row.1.keys())
            .map(String::as_str)
            .filter(|&key| key != "version" && key != super::sizes::KEY)
            .collect();
        table
            .write_record(self.plan.keys.iter().map(String::as_str).chain(["seed"]).chain(columns.clone()))?;
        for (run, figures) in self.rows() {
            let cells = columns.iter().map(|&key| match figures.get(key) {
                None | Some(Value::Null) => String::new(),
                Some(Value::String(word)) => word.clone(),
                Some(number) => number.to_string(),
            });
            table.write_record(
                run.values.iter().map(|value| inert(value)).chain([run.seed.to_string()]).chain(cells),
            )?;
        }
        Ok(table.flush()?)
    }
}

/// Keeps a spreadsheet from taking a file's name for a formula.
pub fn inert(value: &str) -> String {
    if value.starts_with(['=', '+', '-', '@']) { format!("./{value}") } else { value.to_owned() }
}
