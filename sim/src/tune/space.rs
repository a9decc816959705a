//! The settings that a search may try.

use crate::scenario::{Entry, Settings};
use anyhow::Result;
use std::path::Path;

/// A position in it has a number from 0 to 1 for each key that is searched.
pub trait Space {
    /// The scenario as it was given.
    fn own(&self) -> &Settings;

    /// The scenario's own value of a key that candidates show.
    fn own_text(&self, key: &str) -> String;

    /// The candidate that is nearest to the scenario's own settings.
    fn start(&self) -> Candidate;

    fn at(&self, position: Vec<f64>) -> Candidate;
}

#[derive(Clone)]
pub struct Candidate {
    pub position: Vec<f64>,
    pub entries: Vec<Entry>,
    /// The entries after this many only follow from those before.
    pub shown: usize,
}

impl Candidate {
    /// Its keys, each with its value.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries[..self.shown].iter().map(|entry| (entry.key.as_str(), entry.text.as_str()))
    }

    pub fn settings(&self, own: &Settings) -> Result<Settings> {
        let mut settings = own.clone();
        settings.layer(&self.entries, Path::new(""))?;
        Ok(settings)
    }
}
