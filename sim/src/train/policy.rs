//! The weights of the `rl` program.

use crate::program::{BUILT_IN, Image, Override};
use crate::scenario::Scenario;
use anyhow::Result;
use rnic_cc_fabric::random::Random;

/// A weight is a signed byte, in these steps.
const STEPS: f64 = 32.0;
const UNITS: usize = 4;

#[derive(Clone)]
pub struct Policy(Vec<f64>);

fn names() -> Vec<String> {
    let unit = |unit| {
        [
            format!("w{unit}1"),
            format!("w{unit}2"),
            format!("w{unit}3"),
            format!("b{unit}"),
            format!("v{unit}"),
        ]
    };
    (1..=UNITS).flat_map(unit).chain(["bias".into()]).collect()
}

impl Policy {
    pub fn random(random: &mut Random) -> Self {
        Self(names().iter().map(|_| random.share() - 0.5).collect())
    }

    pub fn noise(&self, random: &mut Random, size: f64) -> Vec<f64> {
        self.0.iter().map(|_| if random.chance(0.5) { size } else { -size }).collect()
    }

    pub fn moved(&self, noise: &[f64], times: f64) -> Self {
        let limits = [i8::MIN, i8::MAX].map(|limit| f64::from(limit) / STEPS);
        Self(
            self.0
                .iter()
                .zip(noise)
                .map(|(weight, noise)| (weight + times * noise).clamp(limits[0], limits[1]))
                .collect(),
        )
    }

    /// `rewards` has two for each noise: with it added, and with it taken away.
    pub fn improve(&mut self, noises: &[Vec<f64>], rewards: &[f64], step: f64) {
        let gains: Vec<_> = rewards.chunks(2).map(|pair| pair[0] - pair[1]).collect();
        let size = gains.iter().map(|gain| gain * gain).sum::<f64>().sqrt().max(1e-3);
        for (noise, gain) in noises.iter().zip(gains) {
            *self = self.moved(noise, step * gain / size);
        }
    }

    /// Each name with its value as a program writes it.
    fn quantised(&self) -> Vec<(String, String)> {
        let values = self.0.iter().map(|weight| format!("{}/{STEPS}", (weight * STEPS).round() as i8));
        names().into_iter().zip(values).collect()
    }

    /// For a scenario that runs `rl` at one line rate.
    pub fn image(&self, scenario: &Scenario) -> Result<Image> {
        let weights = self.quantised();
        let overrides: Vec<_> =
            weights.iter().map(|(name, text)| Override { name, text, origin: name }).collect();
        scenario.programs.sources[0].image(scenario.environment(), "", &overrides)
    }

    /// As keys of a scenario.
    pub fn keys(&self) -> Vec<(String, String)> {
        self.quantised().into_iter().map(|(name, value)| (format!("param.{name}"), value)).collect()
    }

    /// The `rl` program with these weights.
    pub fn program(&self) -> String {
        let (weights, (_, text)) =
            (self.quantised(), BUILT_IN.iter().find(|own| own.0 == "rl").expect("it is built in"));
        let lines = text.lines().map(|line| {
            match weights.iter().find(|(name, _)| line.starts_with(&format!("param {name} = "))) {
                Some((name, value)) => format!("param {name} = {value}\n"),
                None => format!("{line}\n"),
            }
        });
        lines.collect()
    }
}
