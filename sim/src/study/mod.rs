//! Built-in sweeps that each answer one question.

mod algorithms;
mod cluster;
mod cnp_overload;
mod coexistence;
mod comparison;
mod dragonfly;
mod eviction;
mod points;
mod reorder;
mod signals;

use crate::scenario::{Entry, Settings};
use crate::sweep::{Grid, Publication, Results};
use anyhow::{Result, ensure};
use points::{Line, Points};
use std::path::Path;

const DEFAULT_SEEDS: u64 = 5;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Study {
    /// What an incast suffers when its receiver cannot send every CNP, with rate hints and under each overload policy
    CnpOverload,
    /// What a context cache costs as the QPs in use outgrow it, under each eviction policy
    Eviction,
    /// Every algorithm on the same incast, web-search and all-reduce loads
    Algorithms,
    /// Who takes what share when two algorithms meet, in one queue and in two
    Coexistence,
    /// What is lost as telemetry shrinks to fewer bits, to the RTT or to ECN
    Signals,
    /// Our single-path and multi-path schemes on a Dragonfly+, beside the published gains
    Dragonfly,
    /// The reorder buffer that adaptive routing needs under all-to-all traffic
    Reorder,
    /// Load balancing and congestion control for collectives, on a healthy fabric and with a failed or a slow link
    Cluster,
}

impl Study {
    /// `changes` apply to every run.
    pub fn grid(self, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
        match self {
            Self::CnpOverload => cnp_overload::grid(changes, seeds.unwrap_or(cnp_overload::SEEDS)),
            Self::Eviction => eviction::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
            Self::Algorithms => algorithms::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
            Self::Coexistence => coexistence::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
            Self::Signals => signals::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
            Self::Dragonfly => dragonfly::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
            Self::Reorder => reorder::grid(changes, seeds.unwrap_or(reorder::SEEDS)),
            Self::Cluster => cluster::grid(changes, seeds.unwrap_or(cluster::SEEDS)),
        }
    }

    pub fn publication(self, results: &Results) -> Result<Publication> {
        match self {
            Self::CnpOverload => cnp_overload::publication(results),
            Self::Eviction => eviction::publication(results),
            Self::Algorithms => algorithms::publication(results),
            Self::Coexistence => coexistence::publication(results),
            Self::Signals => signals::publication(results),
            Self::Dragonfly => dragonfly::publication(results),
            Self::Reorder => reorder::publication(results),
            Self::Cluster => cluster::publication(results),
        }
    }
}

fn with<'a>(
    base: &Settings,
    pairs: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
) -> Result<Settings> {
    let entries: Vec<_> =
        pairs.into_iter().map(|(key, text)| Entry::new(key, text.as_ref(), "the study")).collect();
    let mut settings = base.clone();
    settings.layer(&entries, Path::new(""))?;
    Ok(settings)
}

/// `base` with a load's keys, a row's `own`, and then the user's `changes`, which must leave those alone.
fn layered(
    base: &Settings,
    load: &[(&str, &str)],
    own: &[(&str, &str)],
    changes: &[Entry],
) -> Result<Settings> {
    let sets = |key: &str| key == "traffic.pattern" || own.iter().any(|(name, _)| *name == key);
    for Entry { key, origin, .. } in changes {
        ensure!(!sets(key), "{origin}: the study sets this key itself");
    }
    let mut settings = with(&with(base, load.iter().copied())?, own.iter().copied())?;
    settings.layer(changes, Path::new(""))?;
    Ok(settings)
}

/// A study's settings under the user's changes, which must leave its own keys alone.
fn base(settings: &[(&str, &str)], changes: &[Entry], own_keys: &[&str]) -> Result<Settings> {
    let mut base = with(&Settings::default(), settings.iter().copied())?;
    base.layer(changes, Path::new(""))?;
    for key in own_keys.iter().chain(&["traffic.pattern"]) {
        let changed = base.origin(key).is_some_and(|origin| origin.starts_with("--"));
        ensure!(!changed, "{}: the study sets this key itself", base.cite(key));
    }
    Ok(base)
}
