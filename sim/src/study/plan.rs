//! The plan of a study: its loads, its schemes and how they are tuned. `studies/README.md` describes the format.

use super::figures;
use crate::chart::Axis;
use crate::scenario::{Entry, Keys, Settings, TextFile, read_toml};
use crate::sweep::Metric;
use crate::units::Unit;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

pub const PLAN: &str = "study.toml";
pub const TUNED: &str = "tuned.toml";

// `studies` links to the repository's folder, so that the files are inside this crate's package.
macro_rules! built_in {
    ($($study:literal: $($file:literal)+;)+) => {
        &[$($(($study, $file, include_str!(concat!("../../studies/", $study, "/", $file)))),+),+]
    };
}

const BUILT_IN: &[(&str, &str, &str)] = built_in! {
    "algorithms": "study.toml" "tuned.toml";
    "cluster": "study.toml" "tuned.toml";
    "cnp-overload": "safety.toml" "web-search.toml" "collectives.toml" "victim.toml" "windows.toml" "nvidia-windows.toml";
    "coexistence": "study.toml";
    "dragonfly": "study.toml" "tuned.toml";
    "eviction": "study.toml";
    "reorder": "study.toml";
    "signals": "study.toml" "tuned.toml";
};

/// Where a study's files are.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub study: &'a str,
    /// `None` for those that are built in.
    pub path: Option<&'a Path>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub title: String,
    /// The built-in scenario that it starts from.
    pub scenario: Option<String>,
    pub seeds: u64,
    /// Keys that `--set` may not change, beside `traffic.pattern`.
    #[serde(default)]
    fixed: Vec<String>,
    /// Those of every load that names none.
    #[serde(default)]
    pub figures: Vec<String>,
    #[serde(default)]
    pub set: Keys,
    pub tuning: Option<Tuning>,
    #[serde(rename = "load")]
    pub loads: Vec<Load>,
    #[serde(rename = "scheme")]
    pub schemes: Vec<Scheme>,
    #[serde(default, rename = "sweep")]
    pub sweeps: Vec<Sweep>,
    #[serde(default, rename = "contest")]
    pub contests: Vec<Contest>,
    /// By load and scheme.
    #[serde(skip)]
    pub tuned: BTreeMap<String, BTreeMap<String, Keys>>,
    #[serde(skip)]
    pub origin: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    /// Of `rnic-cc tune`.
    pub flags: String,
    pub set: Keys,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    pub name: String,
    #[serde(default)]
    pub title: String,
    /// An earlier load. It lends its keys, its figures and the settings that were tuned on it.
    like: Option<String>,
    #[serde(default)]
    pub set: Keys,
    #[serde(default)]
    figures: Vec<String>,
    /// The names of those that run on it, if not all do.
    schemes: Option<Vec<String>>,
    /// If it has fewer than the study.
    seeds: Option<u64>,
    /// If the schemes are tuned on it.
    pub goal: Option<String>,
    /// Another load, whose tuned settings it takes.
    tuned_on: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub name: String,
    /// An earlier scheme. It lends its keys and its tuned settings.
    like: Option<String>,
    #[serde(default)]
    pub set: Keys,
    /// What `tune` is given as `--search`.
    #[serde(default)]
    pub search: Vec<String>,
}

/// One thing that changes, across a chart.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    pub name: String,
    pub title: String,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub at: u64,
    #[serde(default)]
    pub set: Keys,
}

/// A scheme that is set against the best of some others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contest {
    pub scheme: String,
    pub rivals: Vec<String>,
}

impl Folder<'_> {
    /// With its name for messages.
    fn read(self, file: &str) -> Result<(String, String)> {
        if let Some(path) = self.path {
            return TextFile::read(&path.join(file)).map(|file| (file.name, file.text));
        }
        let found = BUILT_IN.iter().find(|own| (own.0, own.1) == (self.study, file));
        Ok((format!("studies/{}/{file}", self.study), found.expect("it is built in").2.into()))
    }

    /// Without the tuned settings.
    pub fn untuned(self, file: &str) -> Result<Plan> {
        let (origin, text) = self.read(file)?;
        let mut plan = Plan { origin: origin.clone(), ..read_toml(&text, &origin)? };
        plan.resolve().context(origin)?;
        Ok(plan)
    }

    pub fn plan(self, file: &str) -> Result<Plan> {
        let mut plan = self.untuned(file)?;
        if plan.tuning.is_some() {
            let (origin, text) = self.read(TUNED)?;
            plan.tuned = read_toml(&text, &origin)?;
        }
        Ok(plan)
    }
}

impl Plan {
    /// Checks the names, and gives each load and scheme what the one that it is like lends it.
    fn resolve(&mut self) -> Result<()> {
        ensure!(!self.loads.is_empty() && !self.schemes.is_empty(), "it needs a load and a scheme");
        ensure!(self.seeds > 0 && self.loads.iter().all(|load| load.seeds != Some(0)), "seeds is at least 1");
        for place in 0..self.loads.len() {
            let (earlier, [load, ..]) = self.loads.split_at_mut(place) else {
                unreachable!("it is in range")
            };
            ensure!(earlier.iter().all(|own| own.name != load.name), "two loads are named {}", load.name);
            let mut figures = &self.figures;
            if let Some(like) = &load.like {
                let like = earlier.iter().find(|own| own.name == *like);
                let like = like.with_context(|| format!("the load {} is like none before it", load.name))?;
                (load.set, figures) = (like.set.and(&load.set), &like.figures);
            }
            if load.figures.is_empty() {
                load.figures = figures.clone();
            }
            ensure!(!load.figures.is_empty(), "the load {} has no figures", load.name);
            load.figures.iter().try_for_each(|key| figures::named(key).map(drop))?;
        }
        for place in 0..self.schemes.len() {
            let (earlier, [scheme, ..]) = self.schemes.split_at_mut(place) else {
                unreachable!("it is in range")
            };
            ensure!(
                earlier.iter().all(|own| own.name != scheme.name),
                "two schemes are named {}",
                scheme.name
            );
            if let Some(like) = &scheme.like {
                let like = earlier.iter().find(|own| own.name == *like);
                let like =
                    like.with_context(|| format!("the scheme {} is like none before it", scheme.name))?;
                scheme.set = like.set.and(&scheme.set);
            }
        }
        let of_loads = self.loads.iter().flat_map(|load| load.schemes.iter().flatten());
        let of_contests = self.contests.iter().flat_map(|own| own.rivals.iter().chain([&own.scheme]));
        for name in of_loads.chain(of_contests) {
            ensure!(self.schemes.iter().any(|own| own.name == *name), "there is no scheme {name}");
        }
        for name in self.loads.iter().filter_map(|load| load.tuned_on.as_ref()) {
            ensure!(
                self.loads.iter().any(|own| own.name == *name && own.goal.is_some()),
                "there is no load {name} with a goal"
            );
        }
        for Sweep { name, steps, .. } in &self.sweeps {
            let rises = steps.len() > 1 && steps[0].at > 0 && steps.is_sorted_by(|a, b| a.at < b.at);
            ensure!(rises, "the sweep {name} needs two or more steps that rise from above 0");
        }
        Ok(())
    }

    pub fn schemes_on<'a>(&'a self, load: &'a Load) -> impl Iterator<Item = &'a Scheme> {
        self.schemes.iter().filter(|own| load.schemes.as_ref().is_none_or(|names| names.contains(&own.name)))
    }

    /// `given` are those of the command line.
    pub fn seeds_on(&self, load: &Load, given: Option<u64>) -> u64 {
        given.or(load.seeds).unwrap_or(self.seeds)
    }

    /// The load's keys, the scheme's, and those that were tuned for it on that load.
    pub fn keys(&self, load: &Load, scheme: &Scheme) -> Keys {
        let of_load = [Some(&load.name), load.tuned_on.as_ref(), load.like.as_ref()]
            .into_iter()
            .find_map(|name| self.tuned.get(name?));
        let tuned = |name: Option<&String>| of_load?.get(name?).cloned();
        let lent = tuned(scheme.like.as_ref()).filter(|_| scheme.search.is_empty()).unwrap_or_default();
        // What a scheme sets itself goes before what it is lent, but not what it has only from the lender.
        let lender = self.schemes.iter().find(|own| Some(&own.name) == scheme.like.as_ref());
        let is_own =
            |key: &String| lender.is_some_and(|lender| lender.set.0.get(key) != scheme.set.0.get(key));
        let lent = Keys(lent.0.into_iter().filter(|(key, _)| !is_own(key)).collect());
        load.set.and(&scheme.set).and(&lent).and(&tuned(Some(&scheme.name)).unwrap_or_default())
    }

    /// The scenario under the study's keys, then `keys`, and then the user's `changes`. A program that `keys` name
    /// replaces the marking of the layers before.
    pub fn settings(&self, keys: &Keys, changes: &[Entry]) -> Result<Settings> {
        for Entry { key, origin, .. } in changes {
            ensure!(
                key != "traffic.pattern" && !self.fixed.contains(key),
                "{origin}: the study sets this key itself"
            );
        }
        let mut settings =
            self.scenario.as_ref().map_or(Ok(Settings::default()), |name| Settings::load(name.as_ref()))?;
        for layer in [&self.set.entries(&self.origin), &keys.entries(&self.origin), changes] {
            settings.layer(layer, Path::new(""))?;
        }
        Ok(settings)
    }
}

impl Sweep {
    pub fn axis(&self) -> Axis {
        Axis::logarithmic(
            &self.title,
            Unit::Count,
            self.steps[0].at as f64..self.steps[self.steps.len() - 1].at as f64,
        )
    }
}

impl Load {
    /// The first is the one that it is judged by.
    pub fn metrics(&self) -> Vec<Metric> {
        self.figures.iter().map(|key| figures::named(key).expect("the plan was checked")).collect()
    }

    /// It only tries the findings of another load again.
    pub fn is_variation(&self) -> bool {
        self.like.is_some()
    }
}
