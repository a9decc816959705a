//! The search: rounds of candidates from a tree-structured Parzen estimator (TPE), and a final among the best.

use super::budget::{FINALISTS, Schedule};
use super::figures::Run;
use super::goal::{Objective, Score};
use super::runner::{Runner, with};
use super::space::{Candidate, Space};
use crate::scenario::Settings;
use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::ops::Range;

/// Candidates that are drawn at random, before there is anything to learn from. At most a third of all.
const RANDOM_TRIALS: usize = 32;
/// A candidate's run is given up after this many times the length of the scenario's own.
const PATIENCE: u64 = 3;

pub struct Trial {
    pub candidate: Candidate,
    runs: Vec<Run>,
    pub score: Score,
}

pub struct Search {
    pub trials: Vec<Trial>,
    pub answer: Candidate,
    pub is_out_of_time: bool,
}

/// Some seeds, with the runs of the scenario's own settings on them.
struct Baseline {
    seeds: Range<u64>,
    runs: Vec<Run>,
}

impl Baseline {
    fn run(own: &Settings, seeds: Range<u64>, runner: &mut Runner) -> Result<Self> {
        let jobs = seeds.clone().map(|seed| with(own, "seed", seed.to_string()));
        Ok(Self { runs: runner.run(&jobs.collect::<Result<Vec<_>>>()?)?, seeds })
    }

    /// The runs of each candidate on these seeds.
    fn challenge(
        &self,
        own: &Settings,
        candidates: &[Candidate],
        runner: &mut Runner,
    ) -> Result<Vec<Vec<Run>>> {
        let mut jobs = Vec::new();
        for candidate in candidates {
            let settings = candidate.settings(own)?;
            for (seed, own) in self.seeds.clone().zip(&self.runs) {
                // A run that deadlocked early says nothing of how long the flows need.
                let patience_ns = if own.unfinished == 0.0 { PATIENCE * own.end_ns } else { u64::MAX };
                let duration_ns = patience_ns.clamp(1_000, settings.get("duration"));
                let settings = with(&settings, "duration", format!("{duration_ns}ns"))?;
                jobs.push(with(&settings, "seed", seed.to_string())?);
            }
        }
        Ok(runner.run(&jobs)?.chunks(self.runs.len()).map(Vec::from).collect())
    }
}

fn best_first(trials: &[Trial]) -> Vec<&Trial> {
    let mut ranked: Vec<_> = trials.iter().collect();
    ranked.sort_by(|a, b| a.score.compare(&b.score));
    ranked
}

/// One for each dimension. TPE goes by the order of the trials alone, so it is told their ranks.
fn estimators(dimensions: usize, trials: &[Trial]) -> Result<Vec<tpe::TpeOptimizer>> {
    let ranked = best_first(trials);
    let estimator = |dimension: usize| {
        let mut estimator = tpe::TpeOptimizer::new(tpe::parzen_estimator(), tpe::range(0.0, 1.0)?);
        for (rank, trial) in ranked.iter().enumerate() {
            estimator.tell(trial.candidate.position[dimension], rank as f64)?;
        }
        Ok(estimator)
    };
    (0..dimensions).map(estimator).collect()
}

pub fn search(
    space: &dyn Space,
    objective: Objective,
    schedule: &Schedule,
    runner: &mut Runner,
) -> Result<Search> {
    let baseline = Baseline::run(space.own(), schedule.search.clone(), runner)?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(schedule.search.start);
    let random_trials = RANDOM_TRIALS.min(schedule.rounds * schedule.batch / 3);
    let (start, mut trials, mut is_out_of_time) = (space.start(), Vec::new(), false);
    for round in 0..schedule.rounds {
        let runs_to_come = schedule.round_runs() + schedule.closing_runs();
        is_out_of_time = round > 0 && !runner.has_time_for(runs_to_come, schedule.time);
        if is_out_of_time {
            break;
        }
        let (mut estimators, is_random) =
            (estimators(start.position.len(), &trials)?, trials.len() <= random_trials);
        let mut candidates = Vec::from_iter((round == 0).then(|| start.clone()));
        while candidates.len() < schedule.batch {
            let draw = |estimator: &mut tpe::TpeOptimizer| match is_random {
                true => Ok(random.random()),
                false => estimator.ask(&mut random),
            };
            let position = estimators.iter_mut().map(draw).collect::<Result<Vec<f64>, _>>()?;
            candidates.push(space.at(position));
        }
        let runs = baseline.challenge(space.own(), &candidates, runner)?;
        for (candidate, runs) in candidates.into_iter().zip(runs) {
            trials.push(Trial { candidate, score: objective.score(&runs, &baseline.runs), runs });
        }
    }
    let best = best_first(&trials)[0].score;
    ensure!(
        best.unfinished == 0.0 || baseline.runs.iter().all(|run| run.unfinished == 0.0),
        "flows do not finish with the scenario's settings, nor with any of {} candidates: `rnic-cc run` says why; \
         {} may be too short",
        trials.len(),
        space.own().cite("duration")
    );
    let finals = Baseline::run(space.own(), schedule.finals.clone(), runner)?;
    let answer = winner(space.own(), objective, &trials, [&baseline, &finals], runner)?;
    Ok(Search { trials, answer, is_out_of_time })
}

/// Of the best trials, the one that is best over the seeds of the search and of the final together.
fn winner(
    settings: &Settings,
    objective: Objective,
    trials: &[Trial],
    [search, finals]: [&Baseline; 2],
    runner: &mut Runner,
) -> Result<Candidate> {
    let mut finalists = Vec::<&Trial>::new();
    for trial in best_first(trials) {
        if finalists.len() < FINALISTS
            && finalists.iter().all(|other| !other.candidate.values().eq(trial.candidate.values()))
        {
            finalists.push(trial);
        }
    }
    let candidates: Vec<_> = finalists.iter().map(|trial| trial.candidate.clone()).collect();
    let own = [&search.runs[..], &finals.runs].concat();
    let scored = finalists.into_iter().zip(finals.challenge(settings, &candidates, runner)?);
    let scored =
        scored.map(|(trial, runs)| (trial, objective.score(&[&trial.runs[..], &runs].concat(), &own)));
    Ok(scored.min_by(|a, b| a.1.compare(&b.1)).expect("a round has candidates").0.candidate.clone())
}
