//! Incasts against receivers that can send only so many CNPs, with rate hints and without.

mod hints;
mod policies;
mod settings;

use super::{Folder, Points};
use crate::chart::page;
use crate::console;
use crate::scenario::{Entry, Settings};
use crate::simulate::NicKind;
use crate::sweep::{self, Grid, Metric, Point, Publication, Results};
use anyhow::{Context, Result, ensure};

const SEEDS: u64 = 3;
/// The columns that tell the runs apart: these keys, and then the names.
const KEYS: [&str; 4] = ["traffic.senders", "cnp.capacity", "cnp.overload", "traffic.bytes"];
const NAMES: [&str; 3] = ["part", "case", "scheme"];
/// `focus` and `tuned` were chosen on lower seeds.
const FIRST_SEED: &str = "101";
/// Flows start at random within this time.
const SPREAD: &str = "100us";

const TIME_TO_FAIR: Metric = Metric { key: "time_to_fair_us", name: "time to fair" };
const JAIN_INDEX: Metric = Metric { key: "jain_index", name: "Jain's index" };
const CNP_WAIT: Metric = Metric { key: "longest_cnp_wait_us", name: "CNP wait" };
const PEAK_QUEUE: Metric = Metric { key: "peak_queue_bytes", name: "peak queue" };
const PAUSE_TIME: Metric = Metric { key: "pause_time_us", name: "pause time" };
const LAST_FCT: Metric = Metric { key: "last_fct_us", name: "last completion" };
const METRICS: [Metric; 6] = [TIME_TO_FAIR, JAIN_INDEX, CNP_WAIT, PEAK_QUEUE, PAUSE_TIME, LAST_FCT];

struct Adder<'a> {
    grid: Grid,
    changes: &'a [Entry],
    seeds: u64,
    nic: NicKind,
}

impl Adder<'_> {
    /// A built-in scenario or the defaults, then `keys`, and then the user's changes.
    fn add(&mut self, names: [&str; 3], scenario: Option<&str>, keys: &[(&str, String)]) -> Result<()> {
        let mut settings = scenario.map_or(Ok(Settings::default()), |name| Settings::load(name.as_ref()))?;
        let own = keys.iter().cloned().chain([("seed", FIRST_SEED.into())]);
        settings
            .layer(&Vec::from_iter(own.map(|(key, text)| Entry::new(key, text, "the study"))), "".as_ref())?;
        settings.layer(self.changes, "".as_ref())?;
        let text = |key| {
            keys.iter().find(|own| own.0 == key).map_or_else(|| settings.text(key), |own| own.1.clone())
        };
        let values = KEYS.map(text).into_iter().chain(names.map(String::from)).collect();
        self.grid.add(settings, values, self.seeds, self.nic)
    }
}

fn find<'a>(points: &'a Points, part: &str, case: &str, scheme: &str) -> Result<&'a Point<'a>> {
    let has_names =
        |point: &&Point| point.values.get(KEYS.len()..).is_some_and(|names| names == [part, case, scheme]);
    points.0.iter().find(has_names).context("these runs are not those of this study")
}

/// What one part of the study says.
struct Part {
    text: String,
    html: String,
    files: Vec<(String, String)>,
}

impl Part {
    /// A table with no row but its heading is left out.
    fn of_tables(title: &str, tables: &[Vec<Vec<String>>], verdicts: &[String]) -> Self {
        let (mut text, mut html) = (format!("\n\n{title}:"), page::section(title, ""));
        for table in tables.iter().filter(|table| table.len() > 1) {
            text += &format!("\n\n{}", console::table(table));
            html += &page::table(table);
        }
        for verdict in verdicts {
            text += &format!("\n{verdict}");
            html += &page::paragraph(verdict);
        }
        Self { text, html, files: Vec::new() }
    }
}

pub fn grid(folder: Folder, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
    for Entry { key, origin, .. } in changes {
        let is_own = KEYS.contains(&key.as_str())
            || ["traffic.pattern", "cnp.queue_depth", "cnp.hint", "cnp.scope"].contains(&key.as_str());
        ensure!(!is_own, "{origin}: the study sets this key itself");
    }
    let grid = Grid::empty(KEYS.into_iter().chain(NAMES).map(String::from).collect());
    let mut adder = Adder { grid, changes, seeds: seeds.unwrap_or(SEEDS), nic: NicKind::Model };
    // The longest runs go first.
    policies::add_rtl_check(&mut adder)?;
    hints::add(&mut adder)?;
    settings::add(folder, seeds, &mut adder)?;
    policies::add(&mut adder)?;
    Ok(adder.grid)
}

pub fn publication(folder: Folder, results: &Results) -> Result<Publication> {
    let points = Points::new(results);
    let subtitle = format!("{}, or the worst; a dash means that a run did not have it", points.subtitle());
    let parts = [hints::part(&points)?]
        .into_iter()
        .chain(settings::parts(folder, &points)?)
        .chain([policies::part(&points)?]);
    let (mut text, mut body, mut files) = (format!("{subtitle}."), String::new(), Vec::new());
    for part in parts {
        text += &part.text;
        body += &part.html;
        files.extend(part.files);
    }
    body += &page::section("Every setting", "");
    body += &page::table(&sweep::table(results, &points.0, &METRICS));
    body += &page::listing("Scenario of the run on the RTL", &results.plan.scenario);
    files.push(("report.html".into(), page::document("CNP overload", &subtitle, &results.warnings(), &body)));
    Ok(Publication { text, files })
}
