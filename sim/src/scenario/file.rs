//! Scenarios as versioned TOML.

use super::key::Key;
use super::keys::KEYS;
use super::tables::{self, Table};
use super::text::TextFile;
use super::{Entry, Settings, import};
use anyhow::{Result, anyhow, bail, ensure};
use std::path::Path;
use toml::de::{DeTable, DeValue};

const VERSION: &str = "1";
const MOST_BYTES: u64 = 100_000;
const BUILT_IN: &[(&str, &str)] = &[
    ("incast", include_str!("../../scenarios/incast.toml")),
    ("fat-tree", include_str!("../../scenarios/fat-tree.toml")),
    ("dragonfly", include_str!("../../scenarios/dragonfly.toml")),
    ("cluster", include_str!("../../scenarios/cluster.toml")),
];

impl Settings {
    /// Reads the built-in scenario of that name, or else the file at that path.
    pub fn load(scenario: &Path) -> Result<Self> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(name, _)| Path::new(name) == scenario) {
            return Self::parse(text, scenario);
        }
        let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        ensure!(
            scenario.exists(),
            "{} is neither a built-in scenario ({}) nor a file",
            scenario.display(),
            names.join(", ")
        );
        let file = TextFile::read_at_most(scenario, import::MAX_BYTES)?;
        let is_own = scenario.extension().is_some_and(|ending| ending == "toml")
            || file.lines().any(|line| line.fields[0].split('=').next() == Some("version"));
        if !is_own && import::recognises(&file) {
            let mut settings = Self::default();
            let entries = settings.take_in(import::parse(&file, scenario, None)?, false);
            return settings.layer(&entries, Path::new("")).map(|()| settings);
        }
        ensure!(
            file.text.len() as u64 <= MOST_BYTES,
            "cannot read {}: it is over {MOST_BYTES} bytes",
            file.name
        );
        let mut settings = Self::parse(&file.text, scenario)?;
        settings.inputs.push(scenario.to_owned());
        Ok(settings)
    }

    /// The files that the scenario names are read from beside `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let name = &path.display().to_string();
        let source = Source { text, name };
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(source.line(offset) - 1).unwrap_or_default();
            let line = line.trim().replace(char::is_control, " ");
            anyhow!("{}: not valid TOML: {}, in `{line:.80}`", source.place(offset), error.message())
        })?;
        let mut entries = Vec::new();
        source.flatten(table.get_ref(), "", &mut entries);
        let Some(index) = entries.iter().position(|entry| entry.key == "version") else {
            bail!("{name}: a scenario starts with `version = {VERSION}`");
        };
        let Entry { text: version, origin: place, .. } = entries.remove(index);
        ensure!(
            version == VERSION,
            "{place}: this rnic-cc reads scenarios of version {VERSION}, not {version}"
        );
        entries.retain(|entry| !tables::NAMES.contains(&entry.key.as_str()));
        if BUILT_IN.iter().all(|(own, _)| Path::new(own) != path) {
            note_stated(&mut entries)?;
        }
        let mut settings = Self::default();
        settings.tables = source.tables(table.get_ref())?;
        settings.layer(&entries, path.parent().unwrap_or(path))?;
        Ok(settings)
    }

    /// A file that states every key. Those that follow the profile or the program are comments, so that they
    /// also follow an edit of either.
    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {VERSION}\n");
        let mut open_table = "";
        for key in KEYS {
            let (table, leaf) = key.name.split_once('.').unwrap_or(("", key.name));
            if std::mem::replace(&mut open_table, table) != table {
                text += &format!("\n[{table}]\n");
            }
            if self.follows_profile(key) {
                text += "# ";
            }
            let value = self.text(key.name);
            let bare = value.parse::<i64>().is_ok() || value.parse::<bool>().is_ok();
            text += &if bare { format!("{leaf} = {value}\n") } else { format!("{leaf} = \"{value}\"\n") };
        }
        if !self.parameters.is_empty() {
            text += "\n[param]\n";
        }
        for (name, entry) in &self.parameters {
            text += &format!("{name} = {}\n", toml::Value::from(entry.text.trim()));
        }
        text + &self.tables.iter().map(Table::to_toml).collect::<String>()
    }
}

/// Each line of a file that someone wrote is meant. In one that a run stored, so are only those that differ from what
/// the run began with.
fn note_stated(entries: &mut [Entry]) -> Result<()> {
    let is_stored = ["seed", "routing", "topology.k", "traffic.depth", "cache.slack", "mix.separate"]
        .iter()
        .all(|&key| entries.iter().any(|entry| entry.key == key));
    let mut starts = Vec::new();
    if is_stored {
        starts = BUILT_IN
            .iter()
            .map(|(name, text)| Settings::parse(text, name.as_ref()))
            .collect::<Result<_>>()?;
        starts.push(Settings::default());
    }
    for entry in entries {
        let is_as_in = |start: &Settings| {
            Key::find(&entry.key)
                .is_ok_and(|key| key.parse(&entry.text).is_ok_and(|value| value == start.get(key.name)))
        };
        entry.is_stated = !starts.iter().any(is_as_in);
    }
    Ok(())
}

struct Source<'a> {
    text: &'a str,
    name: &'a str,
}

impl Source<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.line(offset))
    }

    fn tables(&self, root: &DeTable) -> Result<Vec<Table>> {
        let mut found = Vec::new();
        for (key, value) in root {
            let Some(name) = tables::NAMES.into_iter().find(|name| name == key.get_ref()) else { continue };
            let misuse = || anyhow!("{}: write each {name} under [[{name}]]", self.place(key.span().start));
            for item in value.get_ref().as_array().ok_or_else(misuse)? {
                let mut entries = Vec::new();
                self.flatten(item.get_ref().as_table().ok_or_else(misuse)?, "", &mut entries);
                found.push(Table { name, origin: self.place(item.span().start), entries });
            }
        }
        Ok(found)
    }

    /// Lists each dotted key, in the order of the file.
    fn flatten(&self, table: &DeTable, prefix: &str, entries: &mut Vec<Entry>) {
        let mut items: Vec<_> = table.iter().collect();
        items.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in items {
            let name = format!("{prefix}{}", key.get_ref());
            let text = match value.get_ref() {
                DeValue::Table(inner) => {
                    self.flatten(inner, &format!("{name}."), entries);
                    continue;
                }
                DeValue::String(text) => text,
                _ => &self.text[value.span()],
            };
            entries.push(Entry::new(name, text, self.place(key.span().start)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_scenario_follows_an_edit_of_its_profile_but_keeps_what_was_set() {
        let written =
            Settings::parse("version = 1\ndcqcn.stage_threshold = 7", "first".as_ref()).unwrap().to_toml();
        let edited = Settings::parse(&written.replace("\"paper\"", "\"nvidia\""), "second".as_ref()).unwrap();
        assert_eq!([edited.get("cnp.window"), edited.get("dcqcn.stage_threshold")], [4_000, 7]);
    }
}
