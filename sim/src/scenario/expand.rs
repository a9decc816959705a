//! Turns imported files and `mlx5` names into the scenario's own keys.

use super::import::{self, Imported, mlx5};
use super::keys::KEYS;
use super::{Entry, Settings};
use anyhow::{Context, Result};
use rnic_cc::Profile;
use rnic_cc::registers::Register;
use std::path::Path;

/// The key that sets a register, with the text for this value.
fn key_for(register: Register, value: u32) -> Option<(&'static str, String)> {
    KEYS.iter().find(|key| key.register == Some(register)).map(|key| (key.name, key.show(value.into())))
}

impl Settings {
    /// What comes from files goes first, so that the other entries override it.
    pub(super) fn expand(&mut self, entries: &[Entry], directory: &Path) -> Result<Vec<Entry>> {
        let (files, own): (Vec<_>, Vec<_>) =
            entries.iter().cloned().partition(|entry| entry.key == import::KEY);
        let (mut all, mut expanded) = (Vec::new(), Vec::new());
        for entry in &files {
            let has_profile = own.iter().chain(&all).any(|entry: &Entry| entry.key == "profile");
            all.extend(self.take_in(import::read(entry, directory)?, has_profile));
        }
        for entry in all.into_iter().chain(own) {
            if !entry.key.starts_with(mlx5::PREFIX) {
                expanded.push(entry);
                continue;
            }
            for (register, value) in mlx5::writes(&entry).with_context(|| entry.origin.clone())? {
                match key_for(register, value) {
                    Some((key, text)) => expanded.push(Entry { key: key.into(), text, ..entry.clone() }),
                    None if entry.is_stated => self.warnings.push(format!(
                        "{}: {} has no effect in a simulation, only in `replay` and `export`",
                        entry.origin, entry.key
                    )),
                    None => {}
                }
            }
        }
        Ok(expanded)
    }

    /// Keeps what there is to know of a file, and gives its entries.
    pub(super) fn take_in(&mut self, imported: Imported, has_profile: bool) -> Vec<Entry> {
        let Imported { path, entries, warnings, gaps, is_nic } = imported;
        let origin = path.display().to_string();
        self.inputs.push(path);
        self.warnings.extend(warnings);
        self.gaps.extend(gaps);
        let mut first = Vec::new();
        if is_nic && !has_profile && self.text("profile") == Profile::Paper.name() {
            first.push(("profile", Profile::Nvidia.name().to_owned()));
        } else if is_nic {
            let of_profiles = |name| KEYS.iter().any(|key| key.name == name && key.default.is_none());
            let values = Profile::Nvidia.values().filter_map(|(register, value)| key_for(register, value));
            first.extend(values.filter(|&(name, _)| of_profiles(name)));
        }
        let first = first
            .into_iter()
            .map(|(key, text)| Entry { is_imported: true, ..Entry::new(key, text, &origin) });
        first.chain(entries).collect()
    }
}
