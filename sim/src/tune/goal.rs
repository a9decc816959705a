//! What makes one candidate better than another.

use super::figures::{Figures, Run, mean};
use crate::scenario::{Scenario, Settings};
use crate::units::{MILLION, Unit};
use anyhow::{Result, ensure};
use std::cmp::Ordering;

const DEFAULT_SLACK: f64 = 0.1;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Goal {
    /// The 99th percentile of the flows' completion times
    TailFct,
    /// Their mean
    MeanFct,
    /// The 99th percentile of a flow's completion time over its time alone
    TailSlowdown,
    /// The time that PFC pauses ports, without slowing the flows by more than --slack
    Pauses,
    /// The mean time of a collective
    CollectiveTime,
    /// The mean of a flow's completion time over its time alone
    MeanSlowdown,
}

impl Goal {
    /// The key in `summary.json`.
    pub fn figure(self) -> &'static str {
        match self {
            Self::TailFct => "p99_fct_us",
            Self::MeanFct => "mean_fct_us",
            Self::TailSlowdown => "p99_slowdown",
            Self::Pauses => "pause_time_us",
            Self::CollectiveTime => "collective_time_us",
            Self::MeanSlowdown => "mean_slowdown",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::TailFct => "p99 completion time",
            Self::MeanFct => "mean completion time",
            Self::TailSlowdown => "p99 slowdown",
            Self::Pauses => "pause time",
            Self::CollectiveTime => "collective time",
            Self::MeanSlowdown => "mean slowdown",
        }
    }

    pub fn of(self, figures: &Figures) -> f64 {
        match self {
            Self::TailFct => figures.p99_fct_us,
            Self::MeanFct => figures.mean_fct_us,
            Self::TailSlowdown => figures.p99_slowdown,
            Self::Pauses => figures.pause_time_us,
            Self::CollectiveTime => figures.collective_time_us,
            Self::MeanSlowdown => figures.mean_slowdown,
        }
    }

    pub fn mean(self, runs: &[Run]) -> f64 {
        mean(runs, |run| self.of(&run.figures))
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::TailSlowdown | Self::MeanSlowdown => format!("{value:.2}"),
            _ => Unit::Nanoseconds.round(value * 1e3),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Objective {
    pub goal: Goal,
    /// The share by which flows may take longer, for fewer pauses.
    pub slack: f64,
}

/// Less is better, and each field counts only if those before it are equal.
#[derive(Clone, Copy)]
pub struct Score {
    pub unfinished: f64,
    /// How far completion times are beyond the slack, as a share of the scenario's own.
    pub excess_delay: f64,
    pub figure: f64,
    mean_fct_us: f64,
}

impl Score {
    pub fn compare(&self, other: &Self) -> Ordering {
        let fields = |score: &Self| [score.unfinished, score.excess_delay, score.figure, score.mean_fct_us];
        fields(self).partial_cmp(&fields(other)).expect("figures are numbers")
    }
}

impl Objective {
    /// `slack` is in millionths.
    pub fn new(
        goal: Option<Goal>,
        slack: Option<u64>,
        settings: &Settings,
        scenario: &Scenario,
    ) -> Result<Self> {
        let has_collectives = !scenario.jobs.is_empty();
        let goal = goal.unwrap_or(if has_collectives { Goal::CollectiveTime } else { Goal::TailFct });
        ensure!(
            goal != Goal::CollectiveTime || has_collectives,
            "--goal collective-time needs collectives, and {} has none",
            settings.cite("traffic.pattern")
        );
        ensure!(goal == Goal::Pauses || slack.is_none(), "--slack is only for --goal pauses");
        Ok(Self { goal, slack: slack.map_or(DEFAULT_SLACK, |parts| parts as f64 / MILLION as f64) })
    }

    /// `own` are the runs of the scenario's own settings, on the same seeds.
    pub fn score(self, runs: &[Run], own: &[Run]) -> Score {
        // Senders that hardly send cause no pauses. Unfinished runs give no times to hold them to.
        let is_guarded = self.goal == Goal::Pauses && own.iter().all(|run| run.unfinished == 0.0);
        let excess = |time: fn(&Run) -> f64| mean(runs, time) / mean(own, time) - 1.0 - self.slack;
        let excess = excess(|run| run.figures.mean_fct_us).max(excess(|run| run.last_fct_us));
        Score {
            unfinished: mean(runs, |run| run.unfinished),
            excess_delay: if is_guarded { excess.max(0.0) } else { 0.0 },
            figure: self.goal.mean(runs),
            mean_fct_us: Goal::MeanFct.mean(runs),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(unfinished: f64, [mean_fct_us, last_fct_us]: [f64; 2], pause_time_us: f64) -> Run {
        let figures = Figures { mean_fct_us, pause_time_us, ..Figures::default() };
        Run { unfinished, last_fct_us, figures, ..Run::default() }
    }

    fn beats(goal: Goal, candidate: Run, own: Run) -> bool {
        let score = |run| Objective { goal, slack: 0.1 }.score(&[run], &[own]);
        score(candidate).compare(&score(own)).is_lt()
    }

    #[test]
    fn a_run_with_an_unfinished_flow_loses_whatever_its_figure() {
        let own = run(0.0, [100.0, 200.0], 50.0);
        assert!(beats(Goal::MeanFct, run(0.0, [99.0, 900.0], 70.0), own));
        assert!(!beats(Goal::MeanFct, run(0.001, [1.0, 1.0], 0.0), own));
    }

    #[test]
    fn pauses_are_not_won_by_sending_slowly() {
        let own = run(0.0, [100.0, 200.0], 50.0);
        assert!(beats(Goal::Pauses, run(0.0, [109.0, 218.0], 40.0), own));
        assert!(!beats(Goal::Pauses, run(0.0, [111.0, 200.0], 0.0), own));
        assert!(!beats(Goal::Pauses, run(0.0, [100.0, 222.0], 0.0), own));
    }
}
