//! A value for every key, laid down in order: defaults, a file, then the command line.

use super::keys::{KEYS, Key};
use anyhow::{Context, Result, ensure};
use rnic_cc::Profile;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Settings {
    values: BTreeMap<&'static str, u64>,
    /// Where each key that is not at its default was set, for messages.
    origins: BTreeMap<&'static str, String>,
}

impl Default for Settings {
    fn default() -> Self {
        let preset = |key: &Key| Some((key.name, key.parse(key.default?).expect("defaults are valid")));
        let mut settings =
            Self { values: KEYS.iter().filter_map(preset).collect(), origins: BTreeMap::new() };
        settings.load_profile();
        settings
    }
}

impl Settings {
    /// Sets keys, each given with its text and its origin. A profile goes first wherever it stands,
    /// so that it replaces the values of earlier layers but not of this one.
    pub fn layer(&mut self, mut entries: Vec<(String, String, String)>) -> Result<()> {
        entries.sort_by_key(|(name, ..)| name != "profile");
        for (name, text, origin) in entries {
            let key = Key::find(&name).with_context(|| origin.clone())?;
            self.values.insert(key.name, key.parse(&text).with_context(|| origin.clone())?);
            self.origins.insert(key.name, origin);
            if key.name == "profile" {
                self.load_profile();
            }
        }
        Ok(())
    }

    fn load_profile(&mut self) {
        let name = self.text("profile");
        let profile =
            Profile::ALL.iter().find(|profile| profile.name() == name).expect("the key lists profiles");
        for (register, value) in profile.parameters().values() {
            if let Some(key) = KEYS.iter().find(|key| key.register == Some(register) && key.default.is_none())
            {
                self.values.insert(key.name, value.into());
                self.origins.remove(key.name);
            }
        }
    }

    /// Whether the key has the profile's value because nothing set it.
    pub(super) fn follows_profile(&self, key: &Key) -> bool {
        key.default.is_none() && !self.origins.contains_key(key.name)
    }

    /// In the key's least unit. Panics if `name` is no key.
    pub fn get(&self, name: &str) -> u64 {
        self.values[name]
    }

    /// As a user would write it. Panics if `name` is no key.
    pub fn text(&self, name: &str) -> String {
        Key::find(name).expect("the program names only its own keys").show(self.get(name))
    }

    pub(super) fn ensure_order(&self, lesser: &str, greater: &str) -> Result<()> {
        let (low, high) = (self.get(lesser), self.get(greater));
        ensure!(low <= high, "{} is above {}", self.cite(lesser), self.cite(greater));
        Ok(())
    }

    /// A key with its value and its origin.
    pub(super) fn cite(&self, name: &str) -> String {
        let origin = self.origins.get(name).map_or("by default", String::as_str);
        format!("{name} = {} ({origin})", self.text(name))
    }
}
