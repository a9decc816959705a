//! The tracker's contract, in terms of its ports alone. It shares nothing with the model.

use anyhow::{Context, Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::multipath::TrackerSizes;
use rnic_cc::multipath::ports::{Exit, Numbered, Placement, Placing, Release};
use rnic_cc_cosim::driver::blocks::{TrackerInputs, TrackerOutputs};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const LATENCY: usize = 12;
/// The window starts at the head of this many clocks ago.
const STALE_CLOCKS: u64 = 6;
/// After this long, a stored packet has to leave with its QP's next packet, if it is the head.
const RIPE_CLOCKS: u64 = 4;
const HALF: u64 = 1 << 23;

#[derive(Clone, Default)]
pub struct Qp {
    is_open: bool,
    pub expected: U<24>,
    /// The slot of each PSN, and when it got it.
    pub stored: BTreeMap<U<24>, (U<16>, u64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub passed: u64,
    pub stored: u64,
    pub duplicates: u64,
    pub past_window: u64,
    pub without_slot: u64,
    pub refused: u64,
    pub released: u64,
    pub dropped: u64,
    pub wraps: u64,
}

pub struct Scoreboard {
    sizes: TrackerSizes,
    pub qps: Vec<Qp>,
    pub counts: Counts,
    /// The inputs whose outputs are yet to come, each with `open_ready`.
    in_flight: VecDeque<(TrackerInputs, bool)>,
    opening: Option<Numbered>,
    lent: BTreeSet<U<16>>,
    clock: u64,
}

impl Scoreboard {
    /// For a tracker that has just been reset.
    pub fn new(sizes: TrackerSizes, counts: Counts) -> Self {
        let (qps, in_flight) =
            (vec![Qp::default(); sizes.qps], VecDeque::from([Default::default(); LATENCY - 1]));
        Self { sizes, qps, counts, in_flight, opening: None, lent: BTreeSet::new(), clock: 0 }
    }

    pub fn is_in_flight(&self, packet: Numbered) -> bool {
        self.in_flight.iter().any(|(inputs, _)| inputs.packet == packet)
    }

    /// Takes the inputs and `open_ready` before an edge, and the outputs after it.
    pub fn check(&mut self, inputs: TrackerInputs, open_ready: bool, outputs: &TrackerOutputs) -> Result<()> {
        self.clock += 1;
        ensure!(!inputs.free.valid || self.lent.remove(&inputs.free.slot), "the bench frees a free slot");
        self.in_flight.push_back((inputs, open_ready));
        let (TrackerInputs { packet, open, .. }, open_ready) =
            self.in_flight.pop_front().expect("one was pushed");
        if let Some(open) = self.opening.take_if(|_| open_ready) {
            let qp = &mut self.qps[open.qp.index()];
            ensure!(qp.stored.is_empty(), "{open:?} leaks {:?}", qp.stored);
            (qp.is_open, qp.expected) = (true, open.psn);
        }
        let context = || format!("{packet:?} gives {outputs:?}");
        ensure!(outputs.placement.valid == packet.valid, context());
        if packet.valid {
            self.place(packet, outputs.placement, outputs.release).with_context(context)?;
        }
        if outputs.release.valid {
            let passes = packet.valid && outputs.placement.placing == Placing::Passed;
            ensure!(passes == (outputs.release.exit == Exit::Passed), context());
            self.release(outputs.release).with_context(context)?;
        }
        if open.valid && open_ready {
            (self.qps[open.qp.index()].is_open, self.opening) = (false, Some(open));
        }
        if outputs.idle {
            let stuck = self.qps.iter().position(|qp| qp.stored.contains_key(&qp.expected));
            ensure!(stuck.is_none(), "the tracker is idle, but QP {stuck:?} could release");
            ensure!(
                self.in_flight.iter().all(|(inputs, _)| !inputs.packet.valid),
                "idle with a packet inside"
            );
        }
        Ok(())
    }

    fn place(&mut self, packet: Numbered, placement: Placement, release: Release) -> Result<()> {
        let (qp, counts) = (&mut self.qps[packet.qp.index()], &mut self.counts);
        let (ahead, window) = ((packet.psn - qp.expected).get(), self.sizes.window as u64);
        let freed_since = self.in_flight.iter().filter(|(inputs, _)| inputs.free.valid).count();
        let is_full = self.lent.len() + freed_since >= self.sizes.slots;
        let is_overflow = placement.placing == Placing::Overflow;
        let is_behind = ahead >= if is_overflow { HALF } else { HALF - STALE_CLOCKS };
        let (expected, count) = if !qp.is_open {
            (Placing::Overflow, &mut counts.refused)
        } else if is_behind || qp.stored.contains_key(&packet.psn) {
            (Placing::Duplicate, &mut counts.duplicates)
        } else if ahead == 0 {
            (Placing::Passed, &mut counts.passed)
        } else if ahead >= window || is_overflow && ahead >= window - STALE_CLOCKS {
            (Placing::Overflow, &mut counts.past_window)
        } else if is_overflow && is_full {
            (Placing::Overflow, &mut counts.without_slot)
        } else {
            (Placing::Stored, &mut counts.stored)
        };
        *count += 1;
        ensure!(placement.placing == expected, "{ahead} ahead, it should be {expected:?}");
        let is_ripe = qp.stored.get(&qp.expected).is_some_and(|(_, since)| self.clock - since >= RIPE_CLOCKS);
        if qp.is_open && (is_ripe || expected == Placing::Passed) {
            ensure!(release.valid && release.qp == packet.qp, "its QP's head should leave with it");
        }
        if expected == Placing::Stored {
            let slot = placement.slot;
            ensure!(slot.index() < self.sizes.slots && self.lent.insert(slot), "the slot is not free");
            qp.stored.insert(packet.psn, (slot, self.clock));
        }
        Ok(())
    }

    fn release(&mut self, release: Release) -> Result<()> {
        let qp = &mut self.qps[release.qp.index()];
        let slot = qp.stored.remove(&release.psn).map(|(slot, _)| slot);
        ensure!(slot == (release.exit != Exit::Passed).then_some(release.slot), "its slot was {slot:?}");
        ensure!(qp.is_open == (release.exit != Exit::Dropped), "only an `open` drops, and it only drops");
        if qp.is_open {
            ensure!(release.psn == qp.expected, "the next in order is {:?}", qp.expected);
            qp.expected = qp.expected + 1;
            self.counts.released += 1;
            self.counts.wraps += u64::from(qp.expected == 0);
        } else {
            self.counts.dropped += 1;
        }
        Ok(())
    }
}
