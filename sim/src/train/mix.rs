//! The traffic that a training learns from.

use crate::scenario::{Entry, Keys, Scenario, Settings, TextFile, read_toml};
use anyhow::{Result, ensure};
use rnic_cc_fabric::random::Random;
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    pub queue_cost: f64,
    /// What every kind has.
    set: Keys,
    #[serde(rename = "kind")]
    kinds: Vec<Keys>,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    pub text: String,
}

impl Mix {
    /// Without a file, the built-in one.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let (name, text) = match file {
            Some(path) => (path.display().to_string(), TextFile::read(path)?.text),
            None => ("the built-in mix".into(), include_str!("mix.toml").into()),
        };
        let mix: Self = read_toml(&text, &name)?;
        ensure!(!mix.kinds.is_empty(), "{name} has no [[kind]]");
        ensure!((0.0..=1.0).contains(&mix.queue_cost), "{name}: queue_cost is 0 to 1");
        for (key, texts) in mix.kinds.iter().chain([&mix.set]).flat_map(|keys| &keys.0) {
            ensure!(!texts.is_empty(), "{name}: {key} has no values");
            ensure!(
                !["cc", "mix.cc", "seed"].contains(&key.as_str()),
                "{name}: the training sets {key} itself"
            );
        }
        Ok(Self { name, text, ..mix })
    }

    /// One of the kinds, with one of the values of each of its keys.
    pub fn draw(&self, random: &mut Random) -> Result<Scenario> {
        let keys = self.set.and(&self.kinds[random.below(self.kinds.len())]);
        let mut entries = vec![Entry::new("cc", "rl", "the training")];
        entries.push(Entry::new("seed", random.below(1 << 30).to_string(), "the training"));
        entries.extend(
            keys.0.iter().map(|(key, texts)| Entry::new(key, &texts[random.below(texts.len())], &self.name)),
        );
        Scenario::new(&Settings::of(&entries)?)
    }
}
