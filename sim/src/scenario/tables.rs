//! The tables that a scenario may have many of: `[[event]]` and `[[job]]`.

use super::{Entry, Settings};
use anyhow::{Context, Result, ensure};

pub const NAMES: [&str; 2] = ["event", "job"];

#[derive(Clone, Debug)]
pub struct Table {
    pub name: &'static str,
    /// A file and its line, or a flag.
    pub origin: String,
    pub entries: Vec<Entry>,
}

impl Table {
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// Fails if it has any other key, or one twice.
    pub fn check(&self, keys: &[&str]) -> Result<()> {
        for (place, Entry { key, origin, .. }) in self.entries.iter().enumerate() {
            ensure!(
                keys.contains(&key.as_str()),
                "{origin}: [[{}]] has {}, not {key:?}",
                self.name,
                keys.join(", ")
            );
            ensure!(
                self.entries[..place].iter().all(|own| own.key != *key),
                "{origin}: {key} is given twice"
            );
        }
        Ok(())
    }

    pub fn to_toml(&self) -> String {
        let line = |entry: &Entry| format!("{} = {}\n", entry.key, toml::Value::from(entry.text.trim()));
        format!("\n[[{}]]\n{}", self.name, self.entries.iter().map(line).collect::<String>())
    }
}

impl Settings {
    pub(super) fn tables(&self, name: &str) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(move |table| table.name == name)
    }

    /// Takes the entries that each add a table, as in `event=at=1ms down=leaf0:spine1`, and gives the others.
    /// The word `none` drops the tables so far.
    pub(super) fn take_tables(&mut self, entries: &[Entry]) -> Result<Vec<Entry>> {
        let mut others = Vec::new();
        for entry @ Entry { key, text, origin, .. } in entries {
            match NAMES.into_iter().find(|name| name == key) {
                None => others.push(entry.clone()),
                Some(name) if text.trim() == "none" => self.tables.retain(|table| table.name != name),
                Some(name) => {
                    let field = |pair: &str| {
                        let malformed =
                            || format!("{origin}: expected KEY=VALUE between spaces, not {pair:?}");
                        pair.split_once('=')
                            .map(|(key, text)| Entry::new(key, text, origin))
                            .with_context(malformed)
                    };
                    let entries = text.split_whitespace().map(field).collect::<Result<_>>()?;
                    self.tables.push(Table { name, origin: origin.clone(), entries });
                }
            }
        }
        Ok(others)
    }
}
