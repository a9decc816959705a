//! What a tuning keeps of a run.

use super::ideal;
use crate::report::{Summary, percentile};
use crate::scenario::Scenario;
use rnic_cc_fabric::Outcome;
use serde::{Deserialize, Serialize};

/// The figures that can be goals, under their names in `summary.json`. One that a run lacks is 0.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Figures {
    pub p99_fct_us: f64,
    pub mean_fct_us: f64,
    pub p99_slowdown: f64,
    pub pause_time_us: f64,
    pub collective_time_us: f64,
    #[serde(default)]
    pub mean_slowdown: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Run {
    /// The share of the flows that did not finish. The figures leave those out.
    pub unfinished: f64,
    pub end_ns: u64,
    pub last_fct_us: f64,
    pub figures: Figures,
    /// No settings give less.
    pub ideal: Figures,
}

impl Run {
    pub fn new(scenario: &Scenario, outcome: &Outcome) -> Self {
        let summary = Summary::new(scenario, outcome, "model");
        let (plan, flows) = (&scenario.plan, &outcome.flows);
        let times_us = flows.iter().filter_map(|flow| Some(flow.completion_ps? as f64 / 1e6));
        let (p99_fct_ps, p99_slowdown) = ideal::tails(scenario);
        Self {
            unfinished: 1.0 - summary.finished as f64 / plan.flows().len() as f64,
            end_ns: summary.end_ns,
            last_fct_us: summary.last_fct_us.unwrap_or(0.0),
            figures: Figures {
                p99_fct_us: (p99(times_us) * 1e3).round() / 1e3,
                mean_fct_us: summary.mean_fct_us.unwrap_or(0.0),
                p99_slowdown: summary.p99_slowdown.unwrap_or(0.0),
                pause_time_us: summary.pause_time_us,
                collective_time_us: summary.collective_time_us.unwrap_or(0.0),
                mean_slowdown: summary.mean_slowdown.unwrap_or(0.0),
            },
            ideal: Figures {
                p99_fct_us: p99_fct_ps / 1e6,
                mean_fct_us: summary.ideal_mean_fct_us,
                p99_slowdown,
                pause_time_us: 0.0,
                collective_time_us: ideal::collective_ps(scenario) / 1e6,
                mean_slowdown: 1.0,
            },
        }
    }
}

/// 0 if there are no values.
pub fn p99(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    percentile(&values, 99).unwrap_or(0.0)
}

/// 0 if there are no items.
pub fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).fold(0.0, |sum, value| sum + value) / items.len().max(1) as f64
}
