//! What a key of a scenario is, and how its value is read and shown.

use super::keys::KEYS;
use crate::units::Unit;
use anyhow::{Result, anyhow, bail, ensure};
use rnic_cc::Profile;
use rnic_cc::registers::Register;

/// The profiles that also describe a fabric: two that mimic other simulators, and our own.
pub const PEERS: [&str; 3] = ["hpcc-ns3", "uec-htsim", "tuned"];
pub const SWITCH: &[&str] = &["false", "true"];

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    kind: Kind,
    /// `None` where the profile gives the value.
    pub default: Option<&'static str>,
    /// The values under the profiles of [`PEERS`].
    pub peers: [Option<&'static str>; PEERS.len()],
    pub register: Option<Register>,
    /// A word that stands for 0.
    zero: Option<&'static str>,
    /// Words that stand for no number. Their values count down from the greatest.
    words: &'static [&'static str],
}

#[derive(Clone, Copy)]
enum Kind {
    Number {
        unit: Unit,
        least: u64,
        most: u64,
    },
    /// The value is the word's index.
    Choice(&'static [&'static str]),
    /// Likewise, and any other text names a program's file, which comes after the last word.
    Program(&'static [&'static str]),
    /// Items of this form, between spaces. The value is 1 if there are any.
    List(&'static str),
    /// The value is 1 if there is one.
    File {
        implies: (&'static str, &'static str),
    },
}

const fn key(name: &'static str, kind: Kind, default: &'static str) -> Key {
    Key {
        name,
        kind,
        default: Some(default),
        peers: [None; PEERS.len()],
        register: None,
        zero: None,
        words: &[],
    }
}

pub const fn number(name: &'static str, unit: Unit, least: u64, most: u64, default: &'static str) -> Key {
    key(name, Kind::Number { unit, least, most }, default)
}

pub const fn choice(name: &'static str, words: &'static [&'static str]) -> Key {
    key(name, Kind::Choice(words), words[0])
}

pub const fn program(name: &'static str, words: &'static [&'static str]) -> Key {
    key(name, Kind::Program(words), words[0])
}

/// `default` is the word for no items.
pub const fn list(name: &'static str, items: &'static str, default: &'static str) -> Key {
    key(name, Kind::List(items), default).zero_is(default)
}

/// `default` is the word for no file. Naming a file also sets the key in `implies`.
pub const fn file(name: &'static str, default: &'static str, implies: (&'static str, &'static str)) -> Key {
    key(name, Kind::File { implies }, default).zero_is(default)
}

pub const fn setting(name: &'static str, unit: Unit, register: Register) -> Key {
    let range = register.setting.expect("the register is writable");
    number(name, unit, range.least as u64, range.most as u64, "").sets(register)
}

impl Key {
    pub const fn sets(self, register: Register) -> Self {
        Self { register: Some(register), default: None, ..self }
    }

    pub const fn preset(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub const fn in_ns3(mut self, value: &'static str) -> Self {
        self.peers[0] = Some(value);
        self
    }

    pub const fn in_htsim(mut self, value: &'static str) -> Self {
        self.peers[1] = Some(value);
        self
    }

    pub const fn in_tuned(mut self, value: &'static str) -> Self {
        self.peers[2] = Some(value);
        self
    }

    /// The value of its register. The word `auto` stands for that of the `tuned` profile at this line rate.
    pub fn register_value(&self, value: u64, line_rate_kbps: u64) -> u64 {
        let tuned =
            || Profile::Tuned.values_at(line_rate_kbps.into()).find(|own| Some(own.0) == self.register);
        if value == u64::MAX { tuned().map_or(value, |own| own.1.into()) } else { value }
    }

    pub const fn or_words(self, words: &'static [&'static str]) -> Self {
        Self { words, ..self }
    }

    /// Whether one of those profiles sets it.
    pub fn has_peer(&self) -> bool {
        self.peers.iter().any(Option::is_some)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub const fn zero_is(self, word: &'static str) -> Self {
        Self { zero: Some(word), ..self }
    }

    /// If `text` names a file for this key: the key that goes with it, and its value.
    pub fn file_implies(&self, text: &str) -> Option<(&'static str, &'static str)> {
        match self.kind {
            Kind::File { implies } if self.parse(text).ok() != Some(0) => Some(implies),
            _ => None,
        }
    }

    /// The name under which a run keeps its copy of this key's file.
    pub fn copy_name(&self) -> String {
        format!("{}.{}", self.name, if self.names_program() { "prog" } else { "txt" })
    }

    pub fn names_program(&self) -> bool {
        matches!(self.kind, Kind::Program(_))
    }

    pub fn find(name: &str) -> Result<&'static Self> {
        if let Some(key) = KEYS.iter().find(|key| key.name == name) {
            return Ok(key);
        }
        let lower = name.to_lowercase();
        let nearest = KEYS.iter().max_by(|a, b| a.likeness(&lower).total_cmp(&b.likeness(&lower)));
        bail!("unknown key {name:?}; the nearest is {}", nearest.expect("there are keys").name)
    }

    /// People also leave out the table, pick the wrong one, or use the register's name.
    fn likeness(&self, name: &str) -> f64 {
        let leaf = |name: &str| name.rsplit('.').next().unwrap_or(name).to_owned();
        let register = self.register.map_or(String::new(), |register| register.name.to_lowercase());
        let by_leaf =
            [leaf(self.name), register].map(|own| strsim::normalized_damerau_levenshtein(&own, &leaf(name)));
        strsim::normalized_damerau_levenshtein(self.name, name).max(0.9 * by_leaf[0].max(by_leaf[1]))
    }

    pub fn parse(&self, text: &str) -> Result<u64> {
        let text = text.trim();
        match self.kind {
            _ if self.zero.is_some_and(|word| word.eq_ignore_ascii_case(text)) => Ok(0),
            _ if let Some(place) = self.words.iter().position(|word| word.eq_ignore_ascii_case(text)) => {
                Ok(u64::MAX - place as u64)
            }
            Kind::File { .. } | Kind::List(_) => Ok(1),
            Kind::Program(words) => {
                Ok(words.iter().take_while(|word| !word.eq_ignore_ascii_case(text)).count() as u64)
            }
            Kind::Choice(SWITCH) if matches!(text, "0" | "1" | "off" | "on") => {
                Ok(u64::from(matches!(text, "1" | "on")))
            }
            Kind::Choice(words) => {
                let index = words.iter().position(|word| word.eq_ignore_ascii_case(text));
                Ok(index.ok_or_else(|| anyhow!("{} takes {}, not {text:?}", self.name, self.range()))? as u64)
            }
            Kind::Number { unit, least, most } => {
                let value =
                    unit.parse(text).map_err(|error| match self.other_words().strip_prefix(" or ") {
                        Some(words) => error.context(format!("{} (which also takes {words})", self.name)),
                        None => error.context(self.name),
                    })?;
                ensure!((least..=most).contains(&value), "{} takes {}, not {text}", self.name, self.range());
                Ok(value)
            }
        }
    }

    /// The values that the key takes, in words.
    pub fn range(&self) -> String {
        match self.kind {
            Kind::Choice(words) => words.join(" or "),
            Kind::Program(words) => format!("{} or a file", words.join(", ")),
            Kind::File { .. } => format!("a file or {}", self.show(0)),
            Kind::List(items) => format!("{items}{}", self.other_words()),
            Kind::Number { unit, least, most } => {
                format!("{} to {}{}", unit.show(least), unit.show(most), self.other_words())
            }
        }
    }

    fn other_words(&self) -> String {
        self.zero.iter().chain(self.words).map(|word| format!(" or {word}")).collect()
    }

    pub fn show(&self, value: u64) -> String {
        match (self.kind, self.zero) {
            (_, Some(word)) if value == 0 => word.to_owned(),
            _ if let Some(&word) = self.words.get((u64::MAX - value) as usize) => word.to_owned(),
            (Kind::List(items), _) => items.to_owned(),
            (Kind::Choice(words), _) => words[value as usize].to_owned(),
            (Kind::Program(words), _) if let Some(&word) = words.get(value as usize) => word.to_owned(),
            (Kind::File { .. } | Kind::Program(_), _) => self.copy_name(),
            (Kind::Number { unit, .. }, _) => unit.show(value),
        }
    }
}
