//! A NIC around the tracker: it sends packets, opens QPs and gives slots back.

use super::reset;
pub use super::scoreboard::Counts;
use super::scoreboard::Scoreboard;
use crate::random::{pick, seeded};
use anyhow::{Result, ensure};
use rand::Rng;
use rnic_cc::hdl::U;
use rnic_cc::multipath::TrackerSizes;
use rnic_cc::multipath::ports::{Exit, Numbered, Slot};
use rnic_cc_cosim::driver::blocks::{TrackerInputs, TrackerOutputs};
use rnic_cc_cosim::driver::pins::AnyDevice;

const CLOCKS_PER_RESET: u64 = 5_000;

pub struct Bench {
    device: AnyDevice<TrackerInputs, TrackerOutputs>,
    sizes: TrackerSizes,
    board: Scoreboard,
    outputs: TrackerOutputs,
    /// Slots that were released and not yet given back.
    emptied: Vec<U<16>>,
}

pub fn numbered(qp: usize, psn: u64) -> Numbered {
    Numbered { valid: true, qp: (qp as u64).into(), psn: U::wrapping(psn) }
}

impl Bench {
    pub fn new(mut device: AnyDevice<TrackerInputs, TrackerOutputs>, sizes: TrackerSizes) -> Result<Self> {
        let outputs = reset(&mut device, TrackerInputs::default())?;
        Ok(Self { device, sizes, board: Scoreboard::new(sizes, Counts::default()), outputs, emptied: vec![] })
    }

    pub fn counts(&self) -> Counts {
        self.board.counts
    }

    /// One clock, in which the slot that was released last goes back.
    pub fn send(&mut self, packet: Numbered) -> Result<()> {
        let free = self.emptied.pop();
        self.tick(packet, Numbered::default(), free)
    }

    pub fn open(&mut self, open: Numbered) -> Result<()> {
        self.tick(Numbered::default(), open, None)?;
        self.drain()
    }

    pub fn drain(&mut self) -> Result<()> {
        let mut clocks = 0;
        while !self.outputs.idle || !self.emptied.is_empty() {
            ensure!(clocks < 100_000, "the tracker does not come to rest");
            self.send(Numbered::default())?;
            clocks += 1;
        }
        Ok(())
    }

    fn tick(&mut self, packet: Numbered, open: Numbered, free: Option<U<16>>) -> Result<()> {
        let free = Slot { valid: free.is_some(), slot: free.unwrap_or_default() };
        let (inputs, open_ready) =
            (TrackerInputs { rst: false, open, packet, free }, self.outputs.open_ready);
        self.outputs = *self.device.tick(&inputs);
        let release = self.outputs.release;
        self.emptied.extend((release.valid && release.exit != Exit::Passed).then_some(release.slot));
        self.board.check(inputs, open_ready, &self.outputs)
    }

    fn reset(&mut self) -> Result<()> {
        let (packet, free) = (numbered(0, 1), Slot { valid: true, slot: 0.into() });
        self.outputs = reset(&mut self.device, TrackerInputs { rst: true, open: packet, packet, free })?;
        (self.board, self.emptied) = (Scoreboard::new(self.sizes, self.counts()), vec![]);
        Ok(())
    }

    /// One of the first `depth` packets that the QP still lacks.
    fn missing(&self, rng: &mut impl Rng, qp: usize, depth: usize) -> Numbered {
        let state = &self.board.qps[qp];
        let packets = (state.expected.get()..).map(|psn| numbered(qp, psn));
        let mut lacked =
            packets.filter(|p| !state.stored.contains_key(&p.psn) && !self.board.is_in_flight(*p));
        let skipped = if rng.random_ratio(1, 6) { 0 } else { rng.random_range(0..depth) };
        lacked.nth(skipped).expect("PSNs do not end")
    }

    /// A packet near the head, the window's end, a lap away or the far side of the PSNs.
    fn stray(&self, rng: &mut impl Rng, qp: usize) -> Numbered {
        let window = self.sizes.window as u64;
        let edge = pick(rng, &[0, 0, 0, window, 2 * window, (1 << 24) - window, 1 << 23]);
        numbered(qp, self.board.qps[qp].expected.get() + edge + (1 << 24) - 8 + rng.random_range(0..24))
    }
}

/// Random traffic of changing load and disorder, with strays, opens, slots that go back late, and resets.
pub fn traffic(
    device: AnyDevice<TrackerInputs, TrackerOutputs>,
    sizes: TrackerSizes,
    seed: u64,
    clocks: u64,
) -> Result<Counts> {
    let (rng, mut bench) = (&mut seeded(seed), Bench::new(device, sizes)?);
    let qps = [0, sizes.qps - 1, 1, sizes.qps / 2, sizes.qps / 3, sizes.qps * 3 / 4];
    let (mut load, mut strays, mut freeing, mut depth, mut flows) = (0.0, 0.0, 0.0, 0, 0);
    let mut unopened = qps.to_vec();
    for clock in 0..clocks {
        if clock % CLOCKS_PER_RESET == CLOCKS_PER_RESET / 2 {
            bench.reset()?;
            unopened = qps.to_vec();
        }
        if clock % 100 == 0 {
            (load, strays) = (pick(rng, &[0.0, 0.1, 0.5, 0.9, 1.0, 1.0]), pick(rng, &[0.0, 0.1, 0.5]));
            (freeing, flows) = (pick(rng, &[0.1, 1.0, 1.0]), pick(rng, &[1, 2, qps.len()]));
            depth = pick(rng, &[1, 2, 4, sizes.window / 2, sizes.window]);
        }
        let qp = pick(rng, &qps[..flows]);
        let packet =
            if rng.random_bool(strays) { bench.stray(rng, qp) } else { bench.missing(rng, qp, depth) };
        let any = rng.random();
        let psn = pick(rng, &[any, (1 << 24) - 1 - any % 40]);
        let mut open = Numbered { valid: rng.random_ratio(1, 300), ..numbered(qp, psn) };
        if let Some(qp) = unopened.pop_if(|_| bench.outputs.open_ready) {
            open = numbered(qp, psn);
        }
        let frees = !bench.emptied.is_empty() && rng.random_bool(freeing);
        let free = frees.then(|| bench.emptied.swap_remove(rng.random_range(0..bench.emptied.len())));
        bench.tick(Numbered { valid: rng.random_bool(load), ..packet }, open, free)?;
    }
    bench.drain()?;
    Ok(bench.counts())
}
