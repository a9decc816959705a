//! Built-in sweeps that each answer one question.

mod cnp_overload;

use crate::scenario::Entry;
use crate::sweep::{Grid, Publication, Results};
use anyhow::Result;

const DEFAULT_SEEDS: u64 = 5;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Study {
    /// What an incast suffers when its receiver cannot send every CNP, under each overload policy
    CnpOverload,
}

impl Study {
    /// `changes` apply to every run.
    pub fn grid(self, changes: &[Entry], seeds: Option<u64>) -> Result<Grid> {
        match self {
            Self::CnpOverload => cnp_overload::grid(changes, seeds.unwrap_or(DEFAULT_SEEDS)),
        }
    }

    pub fn publication(self, results: &Results) -> Result<Publication> {
        match self {
            Self::CnpOverload => cnp_overload::publication(results),
        }
    }
}
