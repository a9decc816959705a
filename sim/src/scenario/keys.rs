//! Every key of a scenario. Stored files depend on the names, the meanings and the defaults.

use crate::units::MILLION;
use crate::units::Unit::{self, Bytes, Count, Kbps, Nanoseconds, Parts};
use anyhow::{Result, anyhow, bail, ensure};
use rnic_cc::registers::{self as reg, Register};

const SECOND_NS: u64 = 1_000_000_000;
const TERABYTE: u64 = MILLION * MILLION;
const SWITCH: &[&str] = &["false", "true"];

/// In the order of a stored file. Keys of one table stand together.
pub const KEYS: &[Key] = &[
    number("seed", Count, 0, i64::MAX as u64, "1"),
    number("duration", Nanoseconds, 1_000, 1_000 * SECOND_NS, "10s"),
    choice("cc", &["dcqcn", "none"]),
    choice("profile", &["paper", "nvidia"]),
    choice("topology.kind", &["star"]),
    number("link.rate", Kbps, 1_000, 400 * MILLION, "10Gbps"),
    number("link.delay", Nanoseconds, 0, SECOND_NS / 10, "1us"),
    number("packet.payload", Bytes, 64, 9_000, "4096B"),
    // Preamble and gap 20, Ethernet and FCS 18, IPv4 20, UDP 8, BTH 12, ICRC 4.
    number("packet.overhead", Bytes, 0, 1_000, "82B"),
    number("ecn.kmin", Bytes, 0, TERABYTE, "5KB"),
    number("ecn.kmax", Bytes, 0, TERABYTE, "200KB"),
    number("ecn.pmax", Parts(MILLION), 0, MILLION, "1%"),
    choice("traffic.pattern", &["incast"]),
    number("traffic.senders", Count, 1, 4_096, "4"),
    number("traffic.bytes", Bytes, 1, TERABYTE, "10MB"),
    number("traffic.stagger", Nanoseconds, 0, 1_000 * SECOND_NS, "0"),
    setting("dcqcn.line_rate", Kbps, reg::LINE_RATE_KBPS).zero_is("link").preset("link"),
    setting("dcqcn.min_rate", Kbps, reg::MIN_RATE_KBPS),
    setting("dcqcn.first_cut_rate", Kbps, reg::FIRST_CUT_RATE_KBPS).zero_is("off"),
    setting("dcqcn.additive_step", Kbps, reg::ADDITIVE_STEP_KBPS),
    setting("dcqcn.hyper_step", Kbps, reg::HYPER_STEP_KBPS),
    setting("dcqcn.increase_period", Nanoseconds, reg::INCREASE_PERIOD_NS),
    setting("dcqcn.increase_bytes", Bytes, reg::INCREASE_BYTES).zero_is("off"),
    setting("dcqcn.stage_threshold", Count, reg::STAGE_THRESHOLD),
    setting("dcqcn.alpha_gain", Parts(65_536), reg::ALPHA_GAIN),
    setting("dcqcn.alpha_period", Nanoseconds, reg::ALPHA_PERIOD_NS),
    setting("dcqcn.initial_alpha", Parts(1_024), reg::INITIAL_ALPHA),
    choice("dcqcn.alpha_sampled", SWITCH).sets(reg::ALPHA_SAMPLED),
    setting("dcqcn.cut_gain", Parts(1_024), reg::CUT_GAIN),
    setting("dcqcn.cut_floor", Parts(1_024), reg::CUT_FLOOR),
    setting("dcqcn.cut_holdoff", Nanoseconds, reg::CUT_HOLDOFF_NS),
    setting("dcqcn.cut_delay", Nanoseconds, reg::CUT_DELAY_NS),
    choice("dcqcn.clamp_target", SWITCH).sets(reg::CLAMP_TARGET),
    // The simulated core takes no time, so there is no lateness to make up for.
    setting("pacer.credit", Nanoseconds, reg::PACER_CREDIT_NS).preset("0"),
    setting("cnp.window", Nanoseconds, reg::CNP_WINDOW_NS),
    number("cnp.capacity", Count, 1, MILLION, "unlimited").zero_is("unlimited"),
    setting("cnp.interval", Nanoseconds, reg::CNP_INTERVAL_NS).preset("0"),
    choice("cnp.overload", &["drop", "defer", "coarsen", "prefer"]).sets(reg::CNP_OVERLOAD).preset("defer"),
    setting("cnp.queue_depth", Count, reg::CNP_QUEUE_DEPTH).preset("64"),
    setting("cnp.prefer_marks", Count, reg::PREFER_MARKS).preset("4"),
    setting("cnp.prefer_dscp", Count, reg::PREFER_DSCP).preset("64"),
];

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    kind: Kind,
    /// `None` where the profile gives the value.
    pub default: Option<&'static str>,
    pub register: Option<Register>,
    /// A word that stands for 0.
    zero: Option<&'static str>,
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
}

const fn number(name: &'static str, unit: Unit, least: u64, most: u64, default: &'static str) -> Key {
    Key { name, kind: Kind::Number { unit, least, most }, default: Some(default), register: None, zero: None }
}

const fn choice(name: &'static str, words: &'static [&'static str]) -> Key {
    Key { name, kind: Kind::Choice(words), default: Some(words[0]), register: None, zero: None }
}

const fn setting(name: &'static str, unit: Unit, register: Register) -> Key {
    let range = register.setting.expect("the register is writable");
    number(name, unit, range.least as u64, range.most as u64, "").sets(register)
}

impl Key {
    const fn sets(self, register: Register) -> Self {
        Self { register: Some(register), default: None, ..self }
    }

    const fn preset(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn zero_is(self, word: &'static str) -> Self {
        Self { zero: Some(word), ..self }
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
            Kind::Choice(SWITCH) if matches!(text, "0" | "1") => Ok(u64::from(text == "1")),
            Kind::Choice(words) => {
                let index = words.iter().position(|word| word.eq_ignore_ascii_case(text));
                Ok(index.ok_or_else(|| anyhow!("{} takes {}, not {text:?}", self.name, self.range()))? as u64)
            }
            Kind::Number { unit, least, most } => {
                let value = unit.parse(text).map_err(|error| match self.zero {
                    Some(word) => error.context(format!("{} (which also takes {word})", self.name)),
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
            Kind::Number { unit, least, most } => {
                let word = self.zero.map_or(String::new(), |word| format!(" or {word}"));
                format!("{} to {}{word}", unit.show(least), unit.show(most))
            }
        }
    }

    pub fn show(&self, value: u64) -> String {
        match (self.kind, self.zero) {
            (_, Some(word)) if value == 0 => word.to_owned(),
            (Kind::Choice(words), _) => words[value as usize].to_owned(),
            (Kind::Number { unit, .. }, _) => unit.show(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rnic_cc::Profile;

    #[test]
    fn every_parameter_register_has_one_key() {
        let registers: Vec<_> = KEYS.iter().filter_map(|key| key.register).collect();
        assert_eq!(registers, reg::PARAMETERS);
    }

    #[test]
    fn every_profile_can_be_named() {
        for profile in Profile::ALL {
            assert!(Key::find("profile").unwrap().parse(profile.name()).is_ok(), "{profile:?}");
        }
    }

    #[test]
    fn the_manual_gives_every_key_with_its_range() {
        let manual = include_str!("../../../docs/simulator.md");
        for key in KEYS {
            let row = format!("| `{}` | {} |", key.name, key.range());
            assert!(manual.contains(&row), "missing: {row}");
        }
    }

    #[test]
    fn an_unknown_key_names_the_nearest() {
        for (typed, meant) in [
            ("link.rte", "link.rate"),
            ("senders", "traffic.senders"),
            ("switch.kmax", "ecn.kmax"),
            ("CNP_WINDOW_NS", "cnp.window"),
        ] {
            let message = Key::find(typed).err().unwrap().to_string();
            assert!(message.ends_with(meant), "{message}");
        }
    }
}
