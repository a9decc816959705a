//! Time series of a bounded size, however long the run.

use crate::Plan;
use rnic_cc::ports::Cause;
use rnic_cc_model::nic::RateChange;
use std::cmp::Reverse;

/// On reaching this many samples, every other one is dropped and the interval doubles.
const MAX_SAMPLES: usize = 1_024;
const FIRST_INTERVAL_NS: u64 = 125;
/// The largest flows, up to this many, are sampled.
const MAX_SAMPLED_FLOWS: usize = 64;
const CLOSE_UP_CHANGES: usize = 100;

/// The state of the whole network. Counts run from the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Those that have started, and not finished.
    pub active_flows: usize,
    /// Of payload.
    pub delivered_bytes: u64,
    /// Of the rates that the active flows are allowed.
    pub jain_index: Option<f64>,
    /// Queues that are stopped now.
    pub paused_ports: u64,
    /// Pause frames that were sent.
    pub pfc_pauses: u64,
    /// The time that queues were stopped, added up.
    pub paused_ns: u64,
    /// Packets that were lost.
    pub drops: u64,
}

/// The network at one time.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The time.
    pub at_ns: u64,
    /// The deepest switch queue now.
    pub queue_bytes: u64,
    /// The deepest since the sample before.
    pub peak_queue_bytes: u64,
    /// The counts.
    pub totals: Reading,
    /// The latest change of each sampled flow that is active.
    pub rates: Vec<Option<RateChange>>,
    /// Of each [sampled port](crate::Parts::sampled_ports).
    pub ports: Vec<super::PortCounts>,
}

/// Every rate change of the first flow to be cut, from that cut on and for a while.
#[derive(Clone, Debug)]
pub struct CloseUp {
    /// The flow's number.
    pub flow: usize,
    /// Each with its time.
    pub changes: Vec<(u64, RateChange)>,
}

/// A PFC frame that has arrived.
#[derive(Clone, Copy, Debug)]
pub struct PfcFrame {
    /// When it did.
    pub at_ps: u64,
    /// The port that it stops, or lets go on.
    pub port: u32,
    /// It is no resume.
    pub pause: bool,
}

/// Evenly spaced samples, of which a run keeps 1,024 at most.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first.
    pub samples: Vec<Sample>,
    /// Largest first, but those inside servers last.
    pub sampled_flows: Vec<usize>,
    /// `None` if no flow was cut.
    pub close_up: Option<CloseUp>,
    /// All of them, if [`Switching::logs_pfc`](crate::Switching::logs_pfc) asks for that.
    pub pfc_frames: Vec<PfcFrame>,
    /// Rate changes of all flows, indexed by cause.
    changes: [u64; Cause::Hyper as usize + 1],
    doublings: u32,
    recent_peak_bytes: u64,
}

impl History {
    /// The run is known to last `min_ns`, so samples that would only be dropped are not taken.
    pub(super) fn new(plan: &Plan, min_ns: u64) -> Self {
        let (flows, in_server) = (plan.flows(), |flow| plan.is_in_server(flow));
        let mut sampled_flows: Vec<_> = (0..flows.len()).collect();
        sampled_flows.sort_by_cached_key(|&index| (in_server(index), Reverse(flows[index].bytes)));
        let doublings = (min_ns / FIRST_INTERVAL_NS / (MAX_SAMPLES as u64 / 2)).max(1).ilog2();
        let sampled_flows = sampled_flows.into_iter().take(MAX_SAMPLED_FLOWS).collect();
        Self { sampled_flows, doublings, ..Self::default() }
    }

    /// Of all flows' rates, with this cause.
    pub fn changes(&self, cause: Cause) -> u64 {
        self.changes[cause as usize]
    }

    /// From one sample to the next.
    pub fn interval_ns(&self) -> u64 {
        FIRST_INTERVAL_NS << self.doublings
    }

    /// The deepest that any switch port's queues got.
    pub fn peak_queue_bytes(&self) -> u64 {
        self.samples.iter().map(|sample| sample.peak_queue_bytes).fold(self.recent_peak_bytes, u64::max)
    }

    #[inline]
    pub(crate) fn note_queue(&mut self, bytes: u64) {
        self.recent_peak_bytes = self.recent_peak_bytes.max(bytes);
    }

    pub(super) fn note_change(&mut self, at_ns: u64, flow: usize, change: RateChange) {
        self.changes[change.cause as usize] += 1;
        if change.cause == Cause::Cut {
            self.close_up.get_or_insert(CloseUp { flow, changes: Vec::new() });
        }
        if let Some(close_up) = &mut self.close_up
            && close_up.flow == flow
            && close_up.changes.len() < CLOSE_UP_CHANGES
        {
            close_up.changes.push((at_ns, change));
        }
    }

    /// Returns the time of the next sample.
    pub(super) fn sample(
        &mut self,
        at_ns: u64,
        queue_bytes: u64,
        totals: Reading,
        rates: &[Option<RateChange>],
        ports: Vec<super::PortCounts>,
    ) -> u64 {
        self.samples.push(Sample {
            at_ns,
            queue_bytes,
            peak_queue_bytes: std::mem::replace(&mut self.recent_peak_bytes, queue_bytes),
            totals,
            ports,
            rates: self.sampled_flows.iter().map(|&index| rates[index]).collect(),
        });
        if self.samples.len() > MAX_SAMPLES {
            self.thin();
        }
        at_ns + self.interval_ns()
    }

    fn thin(&mut self) {
        self.doublings += 1;
        let interval_ns = self.interval_ns();
        let mut dropped_peak_bytes = 0;
        self.samples.retain_mut(|sample| {
            let kept = sample.at_ns.is_multiple_of(interval_ns);
            sample.peak_queue_bytes = sample.peak_queue_bytes.max(dropped_peak_bytes);
            dropped_peak_bytes = if kept { 0 } else { sample.peak_queue_bytes };
            kept
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_even_samples_and_its_peak() {
        let mut history = History::default();
        let mut at_ns = 0;
        while at_ns < 1_000_000_000 {
            history.note_queue(if at_ns == 3 * FIRST_INTERVAL_NS { 900 } else { 7 });
            at_ns = history.sample(at_ns, 5, Reading::default(), &[], Vec::new());
        }
        assert!((MAX_SAMPLES / 2..=MAX_SAMPLES).contains(&history.samples.len()));
        assert!(
            history.samples.windows(2).all(|pair| pair[1].at_ns - pair[0].at_ns == history.interval_ns())
        );
        let peaks: Vec<_> = history.samples.iter().take(3).map(|sample| sample.peak_queue_bytes).collect();
        assert_eq!(peaks, [7, 900, 7]);
    }
}
