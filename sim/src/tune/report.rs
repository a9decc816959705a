//! The result files of a tuning, and what it prints.

use super::budget::Schedule;
use super::check::{Check, Verdict};
use super::dcqcn::{Dcqcn, values_of};
use super::figures::{Run, mean};
use super::goal::Goal;
use super::runner::with;
use super::search::Search;
use super::space::Space;
use super::{journal, mlx5, sonic};
use crate::console;
use crate::out_dir::OutDir;
use crate::scenario::{IMPORT_KEY, Scenario, Settings};
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::json;
use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;

const SCENARIO: &str = "scenario.toml";
const MLX5: &str = "mlx5.txt";
const SONIC: &str = "sonic.json";
const SUMMARY: &str = "tuning.json";
const TRIALS: &str = "trials.csv";
const CHECK: &str = "check.csv";
pub const FILES: [&str; 7] = [SCENARIO, MLX5, SONIC, SUMMARY, TRIALS, CHECK, journal::NAME];

pub struct Tuning<'a> {
    pub space: &'a dyn Space,
    /// If that is the space, and so the answer can be written for NICs and switches.
    pub dcqcn: Option<&'a Dcqcn<'a>>,
    pub tuned: &'a Settings,
    pub schedule: &'a Schedule,
    pub search: Search,
    pub check: Check,
    pub runs: usize,
}

fn span(seeds: &Range<u64>) -> [u64; 2] {
    [seeds.start, seeds.end - 1]
}

fn tidy(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

impl Tuning<'_> {
    fn goal(&self) -> Goal {
        self.check.objective.goal
    }

    fn is_connectx(&self) -> bool {
        self.dcqcn.is_some_and(|space| space.is_connectx)
    }

    fn ideal(&self, goal: Goal) -> f64 {
        mean(&self.check.own, |run| goal.of(&run.ideal))
    }

    fn seeds_won(&self) -> usize {
        self.check.savings().iter().filter(|&&saving| saving > 0.0).count()
    }

    /// Gives the warnings.
    pub fn write(&self, out: &OutDir) -> Result<Vec<String>> {
        out.write(SCENARIO, self.tuned.to_toml())?;
        out.write(SUMMARY, format!("{:#}\n", self.summary()))?;
        out.write_with(TRIALS, |file| self.write_trials(file))?;
        out.write_with(CHECK, |file| self.write_check(file))?;
        let mut warnings = self.cautions();
        let Some(space) = self.dcqcn else { return Ok(warnings) };
        let scenario = Scenario::new(self.tuned)?;
        let marking = scenario.switching.marking.as_ref().context("DCQCN has marking")?;
        out.write(MLX5, mlx5::file(&scenario.transport.parameters))?;
        out.write(SONIC, sonic::file(marking, &space.rates_kbps))?;
        for (name, device) in [(MLX5, "a ConnectX"), (SONIC, "SONiC")] {
            let lost = self
                .lost_in(space, &scenario, out, name)
                .with_context(|| format!("cannot read {name} back"))?;
            if !lost.is_empty() {
                let has_remedy = name == MLX5 && !space.is_connectx;
                warnings.push(format!(
                    "{name} has only the nearest settings, which were not checked: {device} cannot take these values \
                     of {}{}",
                    Vec::from_iter(lost).join(", "),
                    if has_remedy { "; --connectx keeps to what it can" } else { "" }
                ));
            }
        }
        Ok(warnings)
    }

    /// The keys that change when a file that was written is read back over the tuned scenario.
    fn lost_in(
        &self,
        space: &Dcqcn,
        tuned: &Scenario,
        out: &OutDir,
        name: &str,
    ) -> Result<BTreeSet<&'static str>> {
        let read =
            Scenario::new(&with(self.tuned, IMPORT_KEY, out.staging().join(name).display().to_string())?)?;
        let lost = space.rates_kbps.iter().flat_map(|&kbps| {
            let read = values_of(&read, kbps);
            values_of(tuned, kbps).into_iter().filter(move |&(key, value)| read[key] != value)
        });
        Ok(lost.map(|(key, _)| key).collect())
    }

    fn cautions(&self) -> Vec<String> {
        let (Check { own, tuned, .. }, goal, mut cautions) = (&self.check, self.goal(), Vec::new());
        if self.search.is_out_of_time {
            cautions.push(format!(
                "--minutes ended the search after {} of {} candidates; the same command goes on from there",
                self.search.trials.len(),
                self.schedule.rounds * self.schedule.batch
            ));
        }
        let is_constant =
            |runs: &[Run]| runs.iter().all(|run| goal.of(&run.figures) == goal.of(&runs[0].figures));
        if is_constant(own) && is_constant(tuned) && self.check.gain().is_some() {
            cautions.push("every seed of the check gave the same figures, so they are one sample".into());
        }
        let [own_us, tuned_us] = [own, tuned].map(|runs| Goal::Pauses.mean(runs));
        if tuned_us > 2.0 * own_us {
            let [own, tuned] = [own_us, tuned_us].map(|us| Goal::Pauses.show(us));
            cautions
                .push(format!("the tuned settings lean on PFC: ports are paused for {tuned}, up from {own}"));
        }
        cautions
    }

    fn summary(&self) -> serde_json::Value {
        let (goal, gain) = (self.goal(), self.check.gain());
        let settings = self.search.answer.values().map(|(key, text)| (key.to_owned(), text.into()));
        json!({
            "version": 1,
            "figure": goal.figure(),
            "verdict": self.check.verdict(),
            "own": tidy(goal.mean(&self.check.own)),
            "tuned": tidy(goal.mean(&self.check.tuned)),
            "ideal": tidy(self.ideal(goal)),
            "gain": gain.map(|gain| tidy(gain.mean)),
            "gain_margin": gain.map(|gain| tidy(gain.margin)),
            "seeds_won": self.seeds_won(),
            "search_seeds": span(&(self.schedule.search.start..self.schedule.finals.end)),
            "check_seeds": span(&self.schedule.check),
            "candidates": self.search.trials.len(),
            "runs": self.runs,
            "out_of_time": self.search.is_out_of_time,
            "connectx": self.is_connectx(),
            "settings": serde_json::Map::from_iter(settings),
        })
    }

    fn write_trials(&self, file: &mut dyn Write) -> Result<()> {
        let keys = Vec::from_iter(self.search.answer.values().map(|(key, _)| key)).join(",");
        writeln!(file, "candidate,unfinished,excess_delay,{},{keys}", self.goal().figure())?;
        for (number, trial) in self.search.trials.iter().enumerate() {
            let score = [trial.score.unfinished, trial.score.excess_delay, trial.score.figure];
            let [unfinished, excess, figure] = score.map(tidy);
            let values = Vec::from_iter(trial.candidate.values().map(|(_, text)| text)).join(",");
            writeln!(file, "{number},{unfinished},{excess},{figure},{values}")?;
        }
        Ok(())
    }

    fn write_check(&self, file: &mut dyn Write) -> Result<()> {
        let goals = Goal::value_variants();
        let names = Vec::from_iter(goals.iter().map(|goal| goal.figure())).join(",");
        writeln!(file, "seed,settings,unfinished,{names}")?;
        for (index, seed) in self.schedule.check.clone().enumerate() {
            let (own, tuned) = (self.check.own[index], self.check.tuned[index]);
            let rows = [
                ("own", own.unfinished, own.figures),
                ("tuned", tuned.unfinished, tuned.figures),
                ("ideal", 0.0, own.ideal),
            ];
            for (name, unfinished, figures) in rows {
                let cells = Vec::from_iter(goals.iter().map(|goal| tidy(goal.of(&figures)).to_string()));
                writeln!(file, "{seed},{name},{},{}", tidy(unfinished), cells.join(","))?;
            }
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let mut keys = vec![["key", "scenario", "tuned"].map(String::from).to_vec()];
        for (key, text) in self.search.answer.values() {
            let own = self.space.own_text(key);
            keys.extend((own != text).then(|| vec![key.into(), own, text.into()]));
        }
        let [first, last] = span(&self.schedule.check);
        let mut figures = vec![vec![
            format!("mean of seeds {first} to {last}"),
            "scenario".into(),
            "tuned".into(),
            "ideal".into(),
        ]];
        for &goal in Goal::value_variants() {
            let row = [goal.mean(&self.check.own), goal.mean(&self.check.tuned), self.ideal(goal)];
            if goal != Goal::CollectiveTime || self.ideal(goal) > 0.0 {
                figures
                    .push([goal.label().into()].into_iter().chain(row.map(|own| goal.show(own))).collect());
            }
        }
        format!(
            "Tuned for the least {}{}: {} candidates in {} runs, on seeds {} to {}\n\n{}\n\n{}\n\n{}{}",
            self.goal().label(),
            if self.is_connectx() { " on a ConnectX" } else { "" },
            self.search.trials.len(),
            self.runs,
            self.schedule.search.start,
            first - 1,
            console::table(&keys),
            console::table(&figures),
            self.verdict(),
            self.distance().unwrap_or_default()
        )
    }

    /// What the check found, in a sentence.
    pub fn finding(&self) -> String {
        let gain = self.check.gain().map_or("there is nothing to gain".into(), |gain| {
            format!(
                "the gain is {:.1}% ± {:.1}% (95% confidence), and {} of {} unsearched seeds improve",
                100.0 * gain.mean,
                100.0 * gain.margin,
                self.seeds_won(),
                self.check.own.len()
            )
        });
        let reason = match self.check.verdict() {
            Verdict::Better => return format!("Better: {gain}."),
            Verdict::Finishes => {
                return "Better: every flow finishes, and with the scenario's settings some do not.".into();
            }
            Verdict::NoBetter => gain,
            Verdict::Unfinished => "the tuned settings leave flows unfinished".into(),
            Verdict::TooSlow => format!("flows take over {:.1}% longer", 100.0 * self.check.objective.slack),
        };
        format!("No better: {reason}.")
    }

    fn verdict(&self) -> String {
        match self.check.verdict() {
            Verdict::Better | Verdict::Finishes => self.finding(),
            _ => format!("{} Keep the scenario's settings.", self.finding()),
        }
    }

    fn distance(&self) -> Option<String> {
        let goal = self.goal();
        let ideal = Some(self.ideal(goal)).filter(|&ideal| ideal > 0.0 && self.check.gain().is_some())?;
        let [own, tuned] =
            [&self.check.own, &self.check.tuned].map(|runs| 100.0 * (goal.mean(runs) / ideal - 1.0));
        Some(format!(
            "\nThe scenario's settings are {own:.1}% above the ideal, and the tuned ones {tuned:.1}%."
        ))
    }
}
