//! The answer against the scenario's own settings, on seeds that had no part in choosing it.

use super::figures::{Run, mean};
use super::goal::Objective;
use super::runner::{Runner, with};
use crate::scenario::Settings;
use anyhow::Result;
use serde::Serialize;
use std::ops::Range;

pub struct Check {
    pub objective: Objective,
    /// By seed.
    pub own: Vec<Run>,
    pub tuned: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Better,
    /// Only the tuned settings finish every flow.
    Finishes,
    /// The gain's confidence interval reaches 0.
    NoBetter,
    /// The tuned settings leave flows unfinished.
    Unfinished,
    /// They slow the flows by more than the slack.
    TooSlow,
}

/// As shares of the figure of the scenario's own settings.
#[derive(Clone, Copy)]
pub struct Gain {
    pub mean: f64,
    /// Half the width of the 95% confidence interval.
    pub margin: f64,
}

/// The 97.5th percentile of Student's t. Beyond the table it is a Cornish-Fisher expansion, right to within 0.1%.
fn student_t(degrees: usize) -> f64 {
    const TABLE: [f64; 8] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306];
    let n = degrees as f64;
    TABLE.get(degrees - 1).copied().unwrap_or(1.96 + 2.372 / n + 2.823 / n.powi(2) + 2.556 / n.powi(3))
}

impl Check {
    pub fn run(
        own: &Settings,
        tuned: &Settings,
        objective: Objective,
        seeds: Range<u64>,
        runner: &mut Runner,
    ) -> Result<Self> {
        let jobs =
            [own, tuned].map(|settings| seeds.clone().map(|seed| with(settings, "seed", seed.to_string())));
        let mut own = runner.run(&jobs.into_iter().flatten().collect::<Result<Vec<_>>>()?)?;
        let tuned = own.split_off(seeds.count());
        Ok(Self { objective, own, tuned })
    }

    /// What the tuned settings save on each seed.
    pub fn savings(&self) -> Vec<f64> {
        let figure = |run: &Run| self.objective.goal.of(&run.figures);
        self.own.iter().zip(&self.tuned).map(|(own, tuned)| figure(own) - figure(tuned)).collect()
    }

    /// `None` if unfinished flows make the figures unlike, or there was nothing to gain.
    pub fn gain(&self) -> Option<Gain> {
        let (savings, own) = (self.savings(), self.objective.goal.mean(&self.own));
        let (saved, degrees) = (mean(&savings, |&saving| saving), savings.len() - 1);
        let error = (mean(&savings, |saving| (saving - saved).powi(2)) / degrees as f64).sqrt();
        let all_finish = self.own.iter().chain(&self.tuned).all(|run| run.unfinished == 0.0);
        (all_finish && own > 0.0)
            .then(|| Gain { mean: saved / own, margin: student_t(degrees) * error / own })
    }

    pub fn verdict(&self) -> Verdict {
        let score = self.objective.score(&self.tuned, &self.own);
        match self.gain() {
            _ if score.unfinished > 0.0 => Verdict::Unfinished,
            _ if self.own.iter().any(|run| run.unfinished > 0.0) => Verdict::Finishes,
            _ if score.excess_delay > 0.0 => Verdict::TooSlow,
            Some(gain) if gain.mean > gain.margin => Verdict::Better,
            _ => Verdict::NoBetter,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::figures::Figures;
    use super::super::goal::Goal;
    use super::*;

    fn check(own: &[f64], tuned: &[f64]) -> Check {
        let run = |&mean_fct_us: &f64| Run {
            figures: Figures { mean_fct_us, ..Figures::default() },
            ..Run::default()
        };
        let [own, tuned] = [own, tuned].map(|times| times.iter().map(run).collect());
        Check { objective: Objective { goal: Goal::MeanFct, slack: 0.0 }, own, tuned }
    }

    #[test]
    fn the_margin_is_that_of_a_paired_t_test() {
        // Savings of 10, 20 and 30 have a standard error of 10/√3.
        let gain = check(&[50.0, 100.0, 150.0], &[40.0, 80.0, 120.0]).gain().unwrap();
        assert_eq!(gain.mean, 0.2);
        assert!((gain.margin - 0.2484).abs() < 1e-4, "{}", gain.margin);
        for (degrees, published) in [(9, 2.262), (30, 2.042), (120, 1.980)] {
            assert!((student_t(degrees) - published).abs() < 0.002, "{degrees}");
        }
    }

    #[test]
    fn only_a_gain_beyond_its_margin_with_every_flow_finished_is_better() {
        assert_eq!(check(&[50.0, 100.0, 150.0], &[40.0, 80.0, 120.0]).verdict(), Verdict::NoBetter);
        let mut clear = check(&[50.0, 100.0, 150.0], &[31.0, 80.0, 129.0]);
        assert_eq!(clear.verdict(), Verdict::Better);
        clear.own[0].unfinished = 0.1;
        assert_eq!(clear.verdict(), Verdict::Finishes);
        clear.tuned[2].unfinished = 0.01;
        assert_eq!(clear.verdict(), Verdict::Unfinished);
    }
}
