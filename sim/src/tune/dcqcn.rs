//! The ECN thresholds and DCQCN parameters that a search may try.

use super::mlx5;
use super::space::{Candidate, Space};
use crate::scenario::register_keys::{is_of_profile, key_of, show};
use crate::scenario::{Entry, Scenario, Settings};
use crate::units::MILLION;
use anyhow::{Context, Result, ensure};
use rnic_cc::Profile;
use rnic_cc::registers::{self as reg, Register};
use rnic_cc_fabric::Plan;
use std::collections::{BTreeMap, BTreeSet};

const KMIN: &str = "ecn.kmin";
const KMAX: &str = "ecn.kmax";
const PMAX: &str = "ecn.pmax";
/// Whether receivers send rate hints is the user's choice, whatever else is searched.
const HINT: &str = "cnp.hint";
/// Of the least units: 1 KB, 1 µs or 1 Mb/s.
const KILO: u64 = 1_000;
/// SONiC takes whole percents.
const PERCENT: u64 = MILLION / 100;

/// The highest threshold that a scenario takes. It stands for no marking.
const MAX_THRESHOLD_BYTES: u64 = MILLION * MILLION;

/// By key, in its least unit. ECN thresholds are those for the hosts' rate.
pub type Values = BTreeMap<&'static str, u64>;

/// A key, with values on a logarithmic scale.
struct Knob {
    key: &'static str,
    register: Option<Register>,
    range: [f64; 2],
    /// Values have two significant digits and are multiples of this. Less than half of it is 0.
    step: u64,
}

impl Knob {
    fn value(&self, position: f64) -> u64 {
        let [low, high] = self.range;
        let exact = low * (high / low).powf(position);
        let digit = 10f64.powf(exact.log10().floor() - 1.0);
        let value = ((exact / digit).round() * digit / self.step as f64).round() as u64 * self.step;
        let setting = self.register.and_then(|register| register.setting);
        setting.map_or(value, |own| value.clamp(own.least.into(), own.most.into()))
    }

    fn position(&self, value: u64) -> f64 {
        let [low, high] = self.range;
        ((value as f64 / low).ln() / (high / low).ln()).clamp(0.0, 1.0 - f64::EPSILON)
    }
}

/// The ranges follow the line rate and the longest round trip, so that they suit any fabric.
fn knobs(line_kbps: f64, rtt_ns: f64, is_connectx: bool) -> Vec<Knob> {
    let (line, rtt) = (line_kbps, rtt_ns.max(1e3));
    let bdp = (line * rtt / 8e6).max(16e3);
    let ecn = |key, range, step| Knob { key, register: None, range, step };
    let knob = |register, range, step| Knob {
        key: key_of(register).expect("every parameter has a key"),
        register: Some(register),
        range,
        step,
    };
    // Its lower half rounds to 0, and its upper half to 1.
    let switch = |register| knob(register, [0.25, 1.0], 1);
    vec![
        ecn(KMIN, [bdp / 16.0, 8.0 * bdp], KILO),
        ecn(KMAX, [bdp / 4.0, 32.0 * bdp], KILO),
        ecn(PMAX, [PERCENT as f64, MILLION as f64], PERCENT),
        knob(reg::MIN_RATE_KBPS, [line / 1e4, line / 20.0], KILO),
        // Above the line rate it is off.
        knob(reg::FIRST_CUT_RATE_KBPS, [line / 100.0, line * 10.0], KILO),
        knob(reg::ADDITIVE_STEP_KBPS, [line / 2e4, line / 20.0], KILO),
        knob(reg::HYPER_STEP_KBPS, [line / 2e3, line / 4.0], KILO),
        knob(reg::INCREASE_PERIOD_NS, [rtt, 200.0 * rtt], KILO),
        knob(reg::INCREASE_BYTES, [bdp, 200.0 * bdp], KILO),
        knob(reg::STAGE_THRESHOLD, [0.7, 8.0], 1),
        knob(reg::ALPHA_GAIN, [64.0, 16_384.0], 64),
        knob(reg::ALPHA_PERIOD_NS, [1e3, 16.0 * rtt], KILO),
        knob(reg::INITIAL_ALPHA, [16.0, 1_024.0], 1),
        switch(reg::ALPHA_SAMPLED),
        // NVIDIA documents only 11 and 10 for `rpg_gd`.
        knob(reg::CUT_GAIN, [if is_connectx { 512.0 } else { 32.0 }, 1_024.0], 1),
        knob(reg::CUT_FLOOR, [256.0, 990.0], 1),
        knob(reg::CUT_HOLDOFF_NS, [400.0, 32.0 * rtt], KILO),
        switch(reg::CLAMP_TARGET),
        switch(reg::CLAMP_AFTER_TIMER),
        switch(reg::CUT_AT_PERIOD_END),
        knob(reg::CNP_WINDOW_NS, [400.0, 16.0 * rtt], KILO),
    ]
}

/// Those of the switches' ports. The first is that of the slowest host, and the others rise.
fn port_rates_kbps(plan: &Plan) -> Vec<u64> {
    let (network, hosts_kbps) = (plan.network(), plan.nic_rates_kbps().min());
    let marking = (0..)
        .zip(&network.wires)
        .filter(|&(port, wire)| network.is_switch[wire.from] && !network.is_in_server(port));
    let rates: BTreeSet<_> = marking.map(|(_, wire)| wire.link.rate_kbps).collect();
    hosts_kbps.into_iter().chain(rates.into_iter().filter(|&kbps| Some(kbps) != hosts_kbps)).collect()
}

/// The values of a scenario's thresholds for links of this rate, and of its registers.
pub fn values_of(scenario: &Scenario, rate_kbps: u64) -> Values {
    let ecn = scenario.switching.marking.iter().map(|marking| marking.at(rate_kbps)).flat_map(|ecn| {
        let [kmin, kmax] = [ecn.kmin_bytes, ecn.kmax_bytes].map(|bytes| bytes.min(MAX_THRESHOLD_BYTES));
        [(KMIN, kmin), (KMAX, kmax), (PMAX, (ecn.pmax * MILLION as f64).round() as u64)]
    });
    let registers = scenario.transport.parameters.values();
    ecn.chain(registers.filter_map(|(register, value)| Some((key_of(register)?, value.into())))).collect()
}

pub struct Dcqcn<'a> {
    own: &'a Settings,
    /// Of every key that has one, searched or not.
    own_values: Values,
    pub rates_kbps: Vec<u64>,
    pub is_connectx: bool,
    knobs: Vec<Knob>,
    /// What a candidate has where no knob says otherwise.
    base: Values,
}

impl<'a> Dcqcn<'a> {
    /// `kept` are keys and tables that are not to be searched.
    pub fn new(own: &'a Settings, scenario: &Scenario, is_connectx: bool, kept: &[String]) -> Result<Self> {
        let (plan, rates_kbps) = (&scenario.plan, port_rates_kbps(&scenario.plan));
        let own_values = values_of(scenario, *rates_kbps.first().context("the scenario has no flows")?);
        let rtt_ns = (0..plan.flows().len()).map(|flow| plan.base_rtt_ns(flow)).max().unwrap_or(0);
        let mut knobs = knobs(own_values["dcqcn.line_rate"] as f64, rtt_ns as f64, is_connectx);
        let names = |name: &str, key: &str| key == name || key.split('.').next() == Some(name);
        for name in kept {
            ensure!(
                knobs.iter().any(|knob| names(name, knob.key)),
                "--keep {name}: the tables are ecn, dcqcn and cnp, and the keys that are searched are {}",
                Vec::from_iter(knobs.iter().map(|knob| knob.key)).join(", ")
            );
        }
        knobs.retain(|knob| {
            let is_absent = is_connectx && knob.register.is_some_and(|own| mlx5::parameter_of(own).is_none());
            // The receivers' capacity is counted by the window, and is no setting.
            let is_capacity = knob.register == Some(reg::CNP_WINDOW_NS) && own.get("cnp.capacity") != 0;
            !is_absent && !is_capacity && !kept.iter().any(|name| names(name, knob.key))
        });
        ensure!(!knobs.is_empty(), "--keep leaves nothing to search");
        let mut base = Values::from_iter(knobs.iter().map(|knob| (knob.key, own_values[knob.key])));
        if knobs.iter().any(|knob| knob.register.is_none()) {
            base.extend([KMIN, KMAX, PMAX].map(|key| (key, own_values[key])));
        }
        if is_connectx {
            let fixed = Profile::Nvidia.values().filter(|own| is_of_profile(own.0));
            let settable = mlx5::simulated().flat_map(|parameter| {
                let x = mlx5::value(parameter, &scenario.transport.parameters);
                parameter.writes.iter().map(move |&(register, scale)| (register, scale.apply(x)))
            });
            base.extend(fixed.chain(settable).filter_map(|(own, value)| Some((key_of(own)?, value.into()))));
            base.remove(HINT);
        }
        Ok(Self { own, own_values, rates_kbps, is_connectx, knobs, base })
    }

    /// The candidate that is nearest to the scenario's own settings.
    fn start_values(&self) -> Values {
        let mut values = self.base.clone();
        if self.is_searched(PMAX) {
            values.insert(PMAX, values[PMAX].next_multiple_of(PERCENT));
        }
        values
    }

    fn start_position(&self) -> Vec<f64> {
        let position = |knob: &Knob| match (knob.register, self.base[knob.key]) {
            (Some(reg::FIRST_CUT_RATE_KBPS | reg::INCREASE_BYTES), 0) => knob.position(u64::MAX),
            (_, value) => knob.position(value),
        };
        self.knobs.iter().map(position).collect()
    }

    fn is_searched(&self, key: &str) -> bool {
        self.knobs.iter().any(|knob| knob.key == key)
    }

    fn values(&self, position: &[f64]) -> Values {
        let mut values = self.base.clone();
        let [line_kbps, max_kbps] = ["dcqcn.line_rate", "dcqcn.max_rate"].map(|key| self.own_values[key]);
        for (knob, &position) in self.knobs.iter().zip(position) {
            let value = match (knob.register, knob.value(position)) {
                (Some(reg::FIRST_CUT_RATE_KBPS), kbps) if kbps >= line_kbps => 0,
                (Some(reg::MIN_RATE_KBPS), kbps) if max_kbps != 0 => kbps.min(max_kbps),
                (_, value) => value,
            };
            match knob.register.filter(|_| self.is_connectx).and_then(mlx5::parameter_of) {
                Some((parameter, scale)) => {
                    let x = mlx5::nearest(parameter, scale, value);
                    let writes = parameter.writes.iter();
                    values.extend(
                        writes.filter_map(|&(own, scale)| Some((key_of(own)?, scale.apply(x).into()))),
                    );
                }
                None => values.extend([(knob.key, value)]),
            }
        }
        if let Some((&kmin, &kmax)) =
            values.get(KMIN).zip(values.get(KMAX)).filter(|(kmin, kmax)| kmin > kmax)
        {
            // One that is kept stays, and the other goes to it.
            values.extend([(KMIN, kmax), (KMAX, kmin)].into_iter().filter(|own| self.is_searched(own.0)));
        }
        values
    }

    /// Thresholds scale with the rate of a port.
    fn candidate(&self, position: Vec<f64>, values: &Values) -> Candidate {
        let entry = |key: &str, text: String| Entry::new(key, text, "tune");
        let mut entries: Vec<_> = values.iter().map(|(key, &value)| entry(key, show(key, value))).collect();
        if values.contains_key(KMIN) {
            let item = |&kbps: &u64| {
                let scaled = |key| (values[key] as f64 * kbps as f64 / self.rates_kbps[0] as f64) as u64;
                let [kmin, kmax] = [KMIN, KMAX].map(|key| show(key, scaled(key).min(MAX_THRESHOLD_BYTES)));
                format!("{}:{kmin}:{kmax}:{}", show("link.rate", kbps), show(PMAX, values[PMAX]))
            };
            let items: Vec<_> = self.rates_kbps[1..].iter().map(item).collect();
            entries.push(entry("ecn.at_rate", "any".into()));
            entries
                .push(entry("ecn.by_rate", if items.is_empty() { "none".into() } else { items.join(" ") }));
        }
        Candidate { position, entries, shown: values.len() }
    }
}

impl Space for Dcqcn<'_> {
    fn own(&self) -> &Settings {
        self.own
    }

    fn own_text(&self, key: &str) -> String {
        show(key, self.own_values[key])
    }

    fn start(&self) -> Candidate {
        self.candidate(self.start_position(), &self.start_values())
    }

    fn at(&self, position: Vec<f64>) -> Candidate {
        let values = self.values(&position);
        self.candidate(position, &values)
    }
}
