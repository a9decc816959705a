//! What a scenario takes from its programs' files, and gives to them.

use super::key::Key;
use super::settings::{Entry, Settings};
use super::text::TextFile;
use crate::program::{self, Override, Program};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::sync::Arc;

/// The tables of the keys that a program's `profile` may set.
const TABLES: [&str; 8] = ["packet.", "transport.", "ack.", "ecn.", "switch.", "telemetry.", "cnp.", "path."];
pub const PARAMETER: &str = "param.";

pub fn may_be_preset(name: &str) -> bool {
    TABLES.iter().any(|table| name.starts_with(table))
}

impl Settings {
    /// For a key that names a program or its file.
    pub(super) fn read_program(&mut self, key: &'static Key, text: &str, directory: &Path) -> Result<()> {
        self.programs.remove(key.name);
        let program = if self.text(key.name) == key.copy_name() {
            let path = directory.join(text.trim());
            ensure!(path.is_file(), "{} takes {}, and there is no file {text:?}", key.name, key.range());
            let file = TextFile::read_at_most(&path, program::MOST_BYTES)?;
            let program = Program::compile(&file.name, &file.text)?;
            self.files.insert(key.name, Arc::new(file));
            self.inputs.push(path);
            Some(program)
        } else {
            Program::built_in(&self.text(key.name))
        };
        self.programs.extend(program.map(|program| (key.name, Arc::new(program))));
        Ok(())
    }

    /// Takes back what an earlier program brought along, and sets what this one does, but for `own` keys.
    pub(super) fn load_presets(&mut self, own: &[Entry]) -> Result<()> {
        let (profile, plain) = (self.text("profile"), self.plain());
        for name in std::mem::take(&mut self.preset_keys) {
            if self.origin(name).is_none() {
                self.values.insert(name, plain.get(name));
            }
        }
        let Some(program) = self.program("cc").cloned() else { return Ok(()) };
        for (name, text, place) in program.keys(&profile) {
            let key = Key::find(name).with_context(|| place.clone())?;
            ensure!(
                may_be_preset(name),
                "{place}: a program sets only keys that start with {}",
                TABLES.join(" ")
            );
            ensure!(!key.is_list(), "{place}: a program cannot set {name}, which is a list");
            let value = key.parse(text).with_context(|| place.clone())?;
            if own.iter().all(|entry| entry.key != name) {
                self.values.insert(key.name, value);
                self.origins.remove(key.name);
                self.preset_keys.push(key.name);
            } else if self.get(name) != value
                && self.origin(name).is_some_and(|origin| origin.contains(':'))
                && !self.stated.contains(name)
                && self.get(name) == plain.get(name)
            {
                // Earlier releases stored every key as if a user had set it. Only a file's origin has a line.
                let (own, cc) = (self.cite(name), &program.name);
                self.warnings
                    .push(format!("{own} keeps {cc} from setting it to {text}; delete that line to let it"));
            }
        }
        Ok(())
    }

    /// The profile's values, and nothing else.
    fn plain(&self) -> Self {
        let mut plain = Self::default();
        plain.values.insert("profile", self.get("profile"));
        plain.load_profile();
        plain
    }

    /// The value that a key would have if the program did not set it.
    pub fn without_program(&self, name: &str) -> u64 {
        if self.preset_keys.contains(&name) && self.origin(name).is_none() {
            self.plain().get(name)
        } else {
            self.get(name)
        }
    }

    pub fn program(&self, key: &str) -> Option<&Arc<Program>> {
        self.programs.get(key)
    }

    pub fn overrides(&self) -> Vec<Override<'_>> {
        let entries = self.parameters.iter();
        entries.map(|(name, entry)| Override { name, text: &entry.text, origin: &entry.origin }).collect()
    }
}
