//! The keys and ranges that `--search` names. Values are on a logarithmic scale, with two significant digits.

use super::runner::with;
use super::space::{Candidate, Space};
use crate::scenario::{Entry, PARAMETER, Scenario, Settings};
use anyhow::{Context, Result, ensure};

const THRESHOLDS: [&str; 2] = ["ecn.kmin", "ecn.kmax"];

struct Range {
    key: String,
    ends: [f64; 2],
    /// What follows the number at both ends, such as `us` or `* bdp`.
    unit: String,
    /// The scenario's own value, in that unit.
    own: f64,
}

/// The number at the start, and the rest.
fn split(text: &str) -> Option<(f64, &str)> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit))
}

/// Of a key in its least unit, or of a parameter as the first flow's program has it.
fn magnitude(settings: &Settings, scenario: &Scenario, key: &str) -> Result<f64> {
    let Some(name) = key.strip_prefix(PARAMETER) else { return Ok(settings.get(key) as f64) };
    let (profile, overrides) = (settings.text("profile"), settings.overrides());
    let program =
        scenario.programs.sources.iter().find(|program| program.parameters().any(|own| own == name));
    let program = program.with_context(|| format!("there is no parameter `{name}`"))?;
    Ok(program.values(scenario.environment(), &profile, &overrides)?[name])
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().expect("it is a number")
}

impl Range {
    fn new(text: &str, settings: &Settings, scenario: &Scenario) -> Result<Self> {
        let parts = text.split_once('=').and_then(|(key, range)| {
            let (low, high) = range.split_once("..")?;
            Some((key.trim().to_lowercase(), split(low.trim())?, split(high.trim())?))
        });
        let (key, (low, unit), (high, high_unit)) =
            parts.context("expected KEY=LOW..HIGH, such as param.target=2us..50us")?;
        ensure!(unit == high_unit, "both ends need the same unit");
        ensure!(0.0 < low && low < high, "the first end has to be above 0, and below the second");
        ensure!(!["seed", "duration"].contains(&key.as_str()), "the search sets this key itself");
        let end = |end: f64| magnitude(&with(settings, &key, format!("{end}{unit}"))?, scenario, &key);
        let [at_low, at_high] = [end(low)?, end(high)?];
        ensure!(0.0 < at_low && at_low < at_high, "the value has to grow with the number");
        let own = rounded(magnitude(settings, scenario, &key)? * high / at_high, 4);
        Ok(Self { key, ends: [low, high], unit: unit.into(), own })
    }

    fn text(&self, value: f64) -> String {
        format!("{value}{}", self.unit)
    }
}

pub struct Ranges<'a> {
    own: &'a Settings,
    ranges: Vec<Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(own: &'a Settings, scenario: &Scenario, texts: &[String]) -> Result<Self> {
        let mut ranges = Vec::<Range>::new();
        for text in texts {
            let range = Range::new(text, own, scenario).with_context(|| format!("--search {text}"))?;
            ensure!(ranges.iter().all(|other| other.key != range.key), "--search names {} twice", range.key);
            ranges.push(range);
        }
        Ok(Self { own, ranges })
    }

    /// A lower threshold that has passed the upper one takes it along, and the other way round if only that is searched.
    fn order_thresholds(&self, entries: &mut Vec<Entry>) {
        let places = THRESHOLDS.map(|key| entries.iter().position(|entry| entry.key == key));
        let bytes = |end: usize| {
            let own = places[end]
                .and_then(|place| with(self.own, THRESHOLDS[end], entries[place].text.clone()).ok());
            own.as_ref().unwrap_or(self.own).get(THRESHOLDS[end])
        };
        let leader = usize::from(places[0].is_none());
        let Some(place) = places[leader] else { return };
        let other = THRESHOLDS[1 - leader];
        let text = match places[1 - leader] {
            _ if bytes(0) > bytes(1) => entries[place].text.clone(),
            Some(place) => entries[place].text.clone(),
            None => self.own.text(other),
        };
        entries.retain(|entry| entry.key != other);
        entries.push(Entry::new(other, text, "tune"));
    }

    fn candidate(&self, position: Vec<f64>, texts: impl Iterator<Item = String>) -> Candidate {
        let mut entries = Vec::from_iter(
            self.ranges.iter().zip(texts).map(|(range, text)| Entry::new(&range.key, text, "tune")),
        );
        self.order_thresholds(&mut entries);
        Candidate { position, shown: entries.len(), entries }
    }
}

impl Space for Ranges<'_> {
    fn own(&self) -> &Settings {
        self.own
    }

    fn own_text(&self, key: &str) -> String {
        let parameter = self.ranges.iter().find(|range| range.key == key && key.starts_with(PARAMETER));
        parameter.map_or_else(|| self.own.text(key), |range| range.text(range.own))
    }

    fn start(&self) -> Candidate {
        let position = |&Range { ends: [low, high], own, .. }: &Range| {
            ((own.max(low) / low).ln() / (high / low).ln()).min(1.0 - f64::EPSILON)
        };
        let texts = self.ranges.iter().map(|range| self.own_text(&range.key));
        self.candidate(self.ranges.iter().map(position).collect(), texts)
    }

    fn at(&self, position: Vec<f64>) -> Candidate {
        let text = |(range, &position): (&Range, &f64)| {
            let [low, high] = range.ends;
            let value = rounded(low * (high / low).powf(position), 2).clamp(low, high);
            // A key that counts takes no fractions.
            let is_taken = with(self.own, &range.key, range.text(value)).is_ok();
            range.text(if is_taken { value } else { value.round() })
        };
        let texts = Vec::from_iter(self.ranges.iter().zip(&position).map(text));
        self.candidate(position, texts.into_iter())
    }
}
