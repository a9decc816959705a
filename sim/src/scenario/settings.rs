//! A value for every key, laid down in order: defaults, a file, then the command line.

use super::import::Gap;
use super::key::{Key, PEERS};
use super::keys::KEYS;
use super::presets::PARAMETER;
use super::text::TextFile;
use crate::program::Program;
use anyhow::{Context, Result, ensure};
use rnic_cc::Profile;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One key as a user set it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub text: String,
    /// A file and its line, or a flag.
    pub origin: String,
    /// A user wrote it to have an effect, unlike most lines of a stored scenario.
    pub is_stated: bool,
    /// It stands for a setting of something else.
    pub is_imported: bool,
}

impl Entry {
    pub fn new(key: impl Into<String>, text: impl Into<String>, origin: impl Into<String>) -> Self {
        let origin: String = origin.into();
        Self {
            key: key.into(),
            text: text.into(),
            is_stated: origin.starts_with("--"),
            is_imported: false,
            origin,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub(super) values: BTreeMap<&'static str, u64>,
    /// Where each key that is not at its default was set, for messages.
    pub(super) origins: BTreeMap<&'static str, String>,
    pub(super) files: BTreeMap<&'static str, Arc<TextFile>>,
    /// The items of each key that is a list, between single spaces.
    lists: BTreeMap<&'static str, String>,
    /// By the key that names each.
    pub(super) programs: BTreeMap<&'static str, Arc<Program>>,
    /// Those of the programs that were set, by name.
    pub(super) parameters: BTreeMap<String, Entry>,
    /// The keys that the program of `cc` has set.
    pub(super) preset_keys: Vec<&'static str>,
    pub(super) tables: Vec<super::tables::Table>,
    /// The keys whose entries were [stated](Entry::is_stated).
    pub(super) stated: BTreeSet<&'static str>,
    /// Every file that was read.
    pub(super) inputs: Vec<PathBuf>,
    /// From reading them.
    pub(super) warnings: Vec<String>,
    pub(super) gaps: Vec<Gap>,
}

impl Default for Settings {
    fn default() -> Self {
        let preset = |key: &Key| Some((key.name, key.parse(key.default?).expect("defaults are valid")));
        let values = KEYS.iter().filter_map(preset).collect();
        let (origins, files, lists, programs, parameters, preset_keys) = Default::default();
        let (stated, inputs, warnings, gaps, tables) = Default::default();
        let mut settings = Self {
            values,
            origins,
            files,
            lists,
            programs,
            parameters,
            preset_keys,
            stated,
            inputs,
            warnings,
            gaps,
            tables,
        };
        settings.load_profile();
        settings
    }
}

impl Settings {
    /// The defaults, under one layer whose files are named from the working directory.
    pub(crate) fn of(entries: &[Entry]) -> Result<Self> {
        let mut settings = Self::default();
        settings.layer(entries, Path::new(""))?;
        Ok(settings)
    }

    /// Sets keys, and reads the files that they name, from `directory`. What a profile or a file
    /// brings along replaces the values of earlier layers but not of this one.
    pub fn layer(&mut self, entries: &[Entry], directory: &Path) -> Result<()> {
        let entries = self.expand(entries, directory)?;
        let entries = self.take_tables(&entries)?;
        self.warnings.extend(super::idle::overridden(&entries));
        let (parameters, mut entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.key.starts_with(PARAMETER));
        self.parameters
            .extend(parameters.into_iter().map(|entry| (entry.key[PARAMETER.len()..].to_lowercase(), entry)));
        // An imported parameter is for the algorithm that it came with.
        let last_cc = entries.iter().rfind(|entry| entry.key == "cc");
        if last_cc.is_some_and(|entry| {
            !entry.is_imported && !entry.text.trim().eq_ignore_ascii_case(&self.imported_cc(&entries))
        }) {
            self.parameters.retain(|_, entry| !entry.is_imported);
        }
        // htsim has no DCQCN, so its profile brings its own algorithm unless one was chosen.
        let htsim = entries
            .iter()
            .find(|entry| entry.key == "profile" && entry.text.trim().eq_ignore_ascii_case(PEERS[1]));
        let unchosen = self.text("cc") == "dcqcn" && entries.iter().all(|entry| entry.key != "cc");
        entries.extend(htsim.filter(|_| unchosen).map(|entry| Entry::new("cc", "nscc", &entry.origin)));
        let keys = entries.iter().map(|entry| Key::find(&entry.key).with_context(|| entry.origin.clone()));
        let mut keyed: Vec<_> = keys.collect::<Result<Vec<_>>>()?.into_iter().zip(&entries).collect();
        keyed.sort_by_key(|(key, entry)| key.name != "profile" && key.file_implies(&entry.text).is_none());
        for (key, Entry { text, origin, is_stated, .. }) in keyed {
            self.set(key, text, origin)?;
            self.stated.extend(is_stated.then_some(key.name));
            if let Some((implied, value)) = key.file_implies(text) {
                let file = TextFile::read(&directory.join(text.trim())).with_context(|| origin.clone())?;
                self.files.insert(key.name, Arc::new(file));
                self.inputs.push(directory.join(text.trim()));
                self.set(Key::find(implied)?, value, origin)?;
            }
            if key.name == "profile" {
                self.load_profile();
            }
            if key.names_program() {
                self.read_program(key, text, directory).with_context(|| origin.clone())?;
            }
        }
        if entries.iter().any(|entry| entry.key == "cc" || entry.key == "profile") {
            self.load_presets(&entries)?;
        }
        Ok(())
    }

    /// The algorithm that an imported file among `entries` names, or else the present one.
    fn imported_cc(&self, entries: &[Entry]) -> String {
        let imported = entries.iter().rfind(|entry| entry.key == "cc" && entry.is_imported);
        imported.map_or_else(|| self.text("cc"), |entry| entry.text.clone())
    }

    /// Every file that was read.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        self.inputs.clone().into_iter()
    }

    fn set(&mut self, key: &'static Key, text: &str, origin: &str) -> Result<()> {
        self.values.insert(key.name, key.parse(text).with_context(|| origin.to_owned())?);
        self.origins.insert(key.name, origin.to_owned());
        self.stated.remove(key.name);
        self.gaps.retain(|gap| gap.key != key.name);
        self.files.remove(key.name);
        self.lists.remove(key.name);
        if key.is_list() && self.get(key.name) != 0 {
            let items = text
                .split(|c: char| c.is_whitespace() || ",;[]\"'\\".contains(c))
                .filter(|item| !item.is_empty());
            let items = items.collect::<Vec<_>>().join(" ");
            ensure!(!items.is_empty(), "{origin}: {} takes {}, not {text:?}", key.name, key.range());
            self.lists.insert(key.name, items);
        }
        Ok(())
    }

    pub(super) fn load_profile(&mut self) {
        let name = self.text("profile");
        let profile = Profile::ALL.iter().copied().find(|profile| profile.name() == name).unwrap_or_default();
        let peer = PEERS.iter().position(|&peer| peer == name);
        let registers: Vec<_> = profile.parameters().values().collect();
        for key in KEYS {
            let unset = key.default.filter(|_| key.has_peer() && !self.origins.contains_key(key.name));
            let text = peer.and_then(|peer| key.peers[peer]).or(unset);
            let register = key.register.filter(|_| key.default.is_none());
            let preset = registers.iter().find(|(own, _)| Some(*own) == register);
            let value = text.map(|text| key.parse(text).expect("presets are valid"));
            if let Some(value) = value.or(preset.map(|&(_, value)| value.into())) {
                self.values.insert(key.name, value);
                self.origins.remove(key.name);
            }
        }
    }

    /// Whether the key has the value of the profile or the program because nothing set it.
    pub(super) fn follows_profile(&self, key: &Key) -> bool {
        (key.default.is_none() || key.has_peer() || super::presets::may_be_preset(key.name))
            && self.origin(key.name).is_none()
    }

    /// `None` if nothing set the key.
    pub fn origin(&self, name: &str) -> Option<&str> {
        self.origins.get(name).map(String::as_str)
    }

    /// In the key's least unit. Panics if `name` is no key.
    pub fn get(&self, name: &str) -> u64 {
        self.values[name]
    }

    /// `None` for the word that stands for 0, such as `auto`.
    pub(super) fn given(&self, name: &str) -> Option<u64> {
        Some(self.get(name)).filter(|&value| value != 0)
    }

    /// As a user would write it. Panics if `name` is no key.
    pub fn text(&self, name: &str) -> String {
        let shown = || Key::find(name).expect("the program names only its own keys").show(self.get(name));
        self.lists.get(name).cloned().unwrap_or_else(shown)
    }

    /// The items of a key that is a list.
    pub(super) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.lists.get(name).into_iter().flat_map(|items| items.split(' '))
    }

    /// Whether a user or a program has given the key its value.
    pub(super) fn is_set(&self, name: &str) -> bool {
        self.origin(name).is_some() || self.preset_keys.contains(&name)
    }

    pub fn file(&self, name: &str) -> Option<&TextFile> {
        self.files.get(name).map(Arc::as_ref)
    }

    /// The text of each file that a key names, under the name that [`to_toml`](Self::to_toml) gives it.
    pub fn copies(&self) -> impl Iterator<Item = (String, &str)> {
        self.files.iter().map(|(name, file)| (self.text(name), file.text.as_str()))
    }

    /// A key with its value and its origin.
    pub fn cite(&self, name: &str) -> String {
        let origin = match self.origin(name) {
            Some(origin) => origin.to_owned(),
            None if self.preset_keys.contains(&name) => format!("set by {}", self.text("cc")),
            None if Key::find(name).is_ok_and(|key| key.default.is_none()) => {
                format!("profile {}", self.text("profile"))
            }
            None => "by default".to_owned(),
        };
        format!("{name} = {} ({origin})", self.text(name))
    }
}
