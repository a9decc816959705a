//! Reinforcement learning of the `rl` program, by policy gradients in the space of its weights.
//!
//! While traffic runs, trial weights are loaded into every core, and each trial earns a reward. The
//! weights then move towards the better one of each pair of opposite trials (Sehnke et al., 2010).

mod mix;
mod policy;
mod report;

use crate::console;
use crate::report::fluid;
use crate::scenario::Scenario;
use anyhow::{Result, ensure};
pub use mix::Mix;
use policy::Policy;
pub use report::publication;
use rnic_cc_fabric::random::{Purpose, Random};
use rnic_cc_fabric::roce::Roce;
use rnic_cc_fabric::stats::jain_index;
use rnic_cc_fabric::{Fabric, PS_PER_NS, Simulation};

/// Pairs of trials for one update, and updates in one round.
const PAIRS: usize = 8;
const UPDATES: usize = 2;
/// A trial lasts this many ticks, of which the second half earns its reward.
const TICKS: usize = 32;
/// A tick is a base RTT, and the time of this many packets of the slowest flow.
const PACKETS_A_TICK: u64 = 2;
const NOISE: f64 = 0.2;
const FIRST_STEP: f64 = 0.3;
/// Weights whose trials all earn within this of each other pin the rate at a limit, and have no slope to follow. Early on,
/// they are drawn anew.
const FLAT_REWARD: f64 = 0.005;
/// A queue of this many packets, over the root of the slowest flow's share of its link, has the mix's `queue_cost`.
const QUEUE_PACKETS: f64 = 4.0;

pub struct Training {
    pub policy: Policy,
    /// The mean over the trials of each round.
    pub rewards: Vec<f64>,
}

pub fn learn(mix: &Mix, rounds: u32, seed: u64) -> Result<Training> {
    let mut random = Random::new(seed, Purpose::Learning);
    let (mut policy, mut rewards) = (Policy::random(&mut random), Vec::new());
    let bar = console::progress("training", rounds.into());
    for round in 0..rounds {
        let scenario = mix.draw(&mut random)?;
        let step = FIRST_STEP * (1.0 - f64::from(round) / f64::from(rounds)).max(0.1);
        let mut trainer = Trainer::new(&scenario, &mut policy, &mut random, step, mix.queue_cost);
        let tick_ps = trainer.tick_ns * PS_PER_NS;
        let simulation = Simulation::new(&scenario.plan, scenario.parts(), Roce::new(&scenario.transport))?;
        simulation
            .run_observed(|fabric, transport| Ok(trainer.tick(fabric, transport)?.then_some(tick_ps)))?;
        ensure!(
            trainer.earned.len() == 2 * PAIRS * UPDATES,
            "the traffic of round {round} ended before its trials did"
        );
        rewards.push(trainer.earned.iter().sum::<f64>() / trainer.earned.len() as f64);
        let last = &trainer.earned[trainer.earned.len().saturating_sub(2 * PAIRS)..];
        if round < rounds / 4 && last.iter().all(|reward| (reward - last[0]).abs() < FLAT_REWARD) {
            policy = Policy::random(&mut random);
        }
        bar.inc(1);
    }
    Ok(Training { policy, rewards })
}

struct Trainer<'a> {
    scenario: &'a Scenario,
    policy: &'a mut Policy,
    random: &'a mut Random,
    step: f64,
    queue_cost: f64,
    /// By flow.
    fair_kbps: Vec<f64>,
    /// The least of those, as a share of the line rate.
    least_share: f64,
    tick_ns: u64,
    ticks: usize,
    /// One for each pair since the last update.
    noises: Vec<Vec<f64>>,
    earned: Vec<f64>,
    /// By flow, at the middle of the trial.
    delivered_bytes: Vec<u64>,
    queue_bytes: u64,
}

impl<'a> Trainer<'a> {
    fn new(
        scenario: &'a Scenario,
        policy: &'a mut Policy,
        random: &'a mut Random,
        step: f64,
        queue_cost: f64,
    ) -> Self {
        let environment = scenario.environment();
        let fair_kbps = fluid::fair_rates_kbps(&scenario.plan);
        let least_kbps = fair_kbps.iter().copied().fold(f64::INFINITY, f64::min);
        let packet_ns = (environment.packet_bytes as f64 * 8e6 / least_kbps) as u64;
        let tick_ns = environment.base_rtt_ns + PACKETS_A_TICK * packet_ns;
        let (noises, earned, delivered_bytes) = Default::default();
        Self {
            scenario,
            policy,
            random,
            step,
            queue_cost,
            fair_kbps,
            least_share: least_kbps / environment.line_rate_kbps as f64,
            tick_ns,
            ticks: 0,
            noises,
            earned,
            delivered_bytes,
            queue_bytes: 0,
        }
    }

    /// Whether the round goes on.
    fn tick(&mut self, fabric: &Fabric, transport: &mut Roce) -> Result<bool> {
        let (trial, tick) = (self.ticks / TICKS, self.ticks % TICKS);
        self.ticks += 1;
        self.queue_bytes += fabric.deepest_queue_bytes();
        if tick == TICKS / 2 {
            (self.delivered_bytes, self.queue_bytes) = (fabric.stats.delivered_bytes().to_vec(), 0);
        }
        if tick != 0 {
            return Ok(true);
        }
        if trial > 0 {
            self.earned.push(self.reward(fabric));
            if trial % (2 * PAIRS) == 0 {
                let rewards = &self.earned[trial - 2 * PAIRS..];
                self.policy.improve(&std::mem::take(&mut self.noises), rewards, self.step);
            }
        }
        if trial % 2 == 0 {
            self.noises.push(self.policy.noise(self.random, NOISE));
        }
        let sign = if trial % 2 == 0 { 1.0 } else { -1.0 };
        let weights = self.policy.moved(self.noises.last().expect("a pair has begun"), sign);
        transport.reload(0, &weights.image(self.scenario)?)?;
        Ok(trial < 2 * PAIRS * UPDATES)
    }

    /// Utilisation times Jain's index, both against the max-min fair rates, less a cost by the logarithm of the queue.
    fn reward(&self, fabric: &Fabric) -> f64 {
        let environment = self.scenario.environment();
        let (packet_bytes, ticks) = (environment.packet_bytes as f64, (TICKS / 2) as f64);
        let kbps_a_byte =
            8e6 * packet_bytes / environment.payload_bytes as f64 / (ticks * self.tick_ns as f64);
        let arrived = fabric.stats.delivered_bytes().iter().zip(&self.delivered_bytes);
        let shares = arrived
            .zip(&self.fair_kbps)
            .map(|((now, before), fair)| (now - before) as f64 * kbps_a_byte / fair);
        let shares: Vec<_> = shares.collect();
        let queue = self.queue_bytes as f64 / ticks / packet_bytes * self.least_share.sqrt();
        let utilisation = (shares.iter().sum::<f64>() / shares.len() as f64).min(1.0);
        utilisation * jain_index(&shares).unwrap_or(0.0)
            - self.queue_cost * (1.0 + queue / QUEUE_PACKETS).log2()
    }
}
