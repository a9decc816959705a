//! Scenario keys inside another TOML file, such as the plan of a study.

use super::Entry;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use toml::{Table, Value};

/// By dotted key, its value, or each of those that an array lists.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Table")]
pub struct Keys(pub BTreeMap<String, Vec<String>>);

impl From<Table> for Keys {
    fn from(table: Table) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let mut keys = BTreeMap::new();
        for (name, value) in table {
            match value {
                Value::Table(inner) => keys.extend(
                    Self::from(inner).0.into_iter().map(|(key, texts)| (format!("{name}.{key}"), texts)),
                ),
                Value::Array(values) => keys.extend([(name, values.iter().map(text).collect())]),
                value => keys.extend([(name, vec![text(&value)])]),
            }
        }
        Self(keys)
    }
}

impl Keys {
    /// These, with `later` ones in their place.
    pub fn and(&self, later: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(later.0.clone()).collect())
    }

    pub fn entries(&self, origin: &str) -> Vec<Entry> {
        let each = self
            .0
            .iter()
            .flat_map(|(key, texts)| texts.iter().map(move |text| Entry::new(key, text, origin)));
        each.collect()
    }
}

/// A file that starts with `version = 1`.
pub fn read_toml<T: DeserializeOwned>(text: &str, name: &str) -> Result<T> {
    let read = || {
        let mut table: Table = text.parse()?;
        ensure!(table.remove("version") == Some(1.into()), "it has to start with `version = 1`");
        Ok(table.try_into()?)
    };
    read().with_context(|| format!("cannot read {name}"))
}
