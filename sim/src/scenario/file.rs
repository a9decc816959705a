//! Scenarios as versioned TOML.

use super::Settings;
use super::keys::KEYS;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use toml::de::{DeTable, DeValue};

const VERSION: &str = "1";
const MOST_BYTES: u64 = 100_000;
const BUILT_IN: &[(&str, &str)] = &[("incast", include_str!("../../scenarios/incast.toml"))];

impl Settings {
    /// Reads the built-in scenario of that name, or else the file at that path.
    pub fn load(scenario: &Path) -> Result<Self> {
        let name = scenario.display().to_string();
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return Self::parse(text, &name);
        }
        let file = File::open(scenario).with_context(|| {
            let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            format!("{name} is neither a built-in scenario ({}) nor a readable file", names.join(", "))
        })?;
        ensure!(file.metadata()?.len() <= MOST_BYTES, "{name} is no scenario: it is over {MOST_BYTES} bytes");
        let text =
            io::read_to_string(file.take(MOST_BYTES + 1)).with_context(|| format!("cannot read {name}"))?;
        ensure!(text.len() as u64 <= MOST_BYTES, "{name} is no scenario: it is over {MOST_BYTES} bytes");
        Self::parse(&text, &name)
    }

    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let source = Source { text, name };
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(source.line(offset) - 1).unwrap_or_default();
            let line = line.trim().replace(char::is_control, " ");
            anyhow!("{}: not valid TOML: {}, in `{line:.80}`", source.place(offset), error.message())
        })?;
        let mut entries = Vec::new();
        source.flatten(table.get_ref(), "", &mut entries);
        let Some(index) = entries.iter().position(|(key, ..)| key == "version") else {
            bail!("{name}: a scenario starts with `version = {VERSION}`");
        };
        let (_, version, place) = entries.remove(index);
        ensure!(
            version == VERSION,
            "{place}: this rnic-cc reads scenarios of version {VERSION}, not {version}"
        );
        let mut settings = Self::default();
        settings.layer(entries)?;
        Ok(settings)
    }

    /// A file that states every key. Those that follow the profile are comments, so that they
    /// also follow an edit of it.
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
        text
    }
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

    /// Lists each dotted key with its text and its place, in the order of the file.
    fn flatten(&self, table: &DeTable, prefix: &str, entries: &mut Vec<(String, String, String)>) {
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
            entries.push((name, text.to_owned(), self.place(key.span().start)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_scenario_follows_an_edit_of_its_profile_but_keeps_what_was_set() {
        let written = Settings::parse("version = 1\ndcqcn.stage_threshold = 7", "first").unwrap().to_toml();
        let edited = Settings::parse(&written.replace("\"paper\"", "\"nvidia\""), "second").unwrap();
        assert_eq!([edited.get("cnp.window"), edited.get("dcqcn.stage_threshold")], [4_000, 7]);
    }
}
