//! Built-in sweeps that each answer one question. Their settings are the files under `studies/`.

mod cluster;
mod cnp_overload;
mod coexistence;
mod comparison;
mod dragonfly;
mod eviction;
mod figures;
mod plan;
mod points;
mod reorder;
mod tuning;

use crate::scenario::Entry;
use crate::sweep::{Grid, Publication, Results};
use anyhow::{Result, ensure};
pub use plan::Folder;
use plan::PLAN;
use points::{Line, Points};
use std::path::Path;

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
    /// Our single-path and multi-path schemes on a Dragonfly+, against their best rivals
    Dragonfly,
    /// The reorder buffer that adaptive routing needs under all-to-all traffic
    Reorder,
    /// Load balancing and congestion control for collectives, on a healthy fabric and with a failed or a slow link
    Cluster,
}

impl Study {
    /// `changes` apply to every run.
    pub fn grid(self, folder: Folder, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
        let plan = || folder.plan(PLAN);
        match self {
            Self::CnpOverload => cnp_overload::grid(folder, changes, seeds),
            Self::Eviction => eviction::grid(&plan()?, changes, seeds),
            Self::Coexistence => coexistence::grid(&plan()?, changes, seeds),
            Self::Reorder => reorder::grid(&plan()?, changes, seeds),
            Self::Algorithms => comparison::grid(&plan()?, "cc", changes, seeds),
            Self::Signals => comparison::grid(&plan()?, "signal", changes, seeds),
            Self::Dragonfly | Self::Cluster => comparison::grid(&plan()?, "scheme", changes, seeds),
        }
    }

    pub fn publication(self, folder: Folder, results: &Results) -> Result<Publication> {
        let plan = || folder.plan(PLAN);
        match self {
            Self::CnpOverload => cnp_overload::publication(folder, results),
            Self::Eviction => eviction::publication(&plan()?, results),
            Self::Coexistence => coexistence::publication(&plan()?, results),
            Self::Reorder => reorder::publication(&plan()?, results),
            Self::Algorithms | Self::Signals => comparison::publication(&plan()?, results, &[]),
            Self::Dragonfly => dragonfly::publication(&plan()?, results),
            Self::Cluster => cluster::publication(&plan()?, results),
        }
    }

    /// Writes the tuned settings of its schemes to `path`.
    pub fn tune(self, folder: Folder, changes: &[Entry], jobs: Option<usize>, path: &Path) -> Result<()> {
        ensure!(!matches!(self, Self::CnpOverload), "{} has no schemes to tune", folder.study);
        tuning::tune(&folder.untuned(PLAN)?, changes, jobs, path)
    }
}

/// A name of a plan, as part of a file's.
fn file_name(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-")
}
