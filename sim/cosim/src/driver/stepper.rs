//! What both drivers share: clocking a top while time stands still, and skipping the time between.

use super::pins::{AnyDevice, CoreInputs, CoreOutputs};
use crate::wave::{Probe, Waves};
use anyhow::{Error, Result, anyhow, bail, ensure};
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::isa::PROGRAM_ADDRESSES;
use rnic_cc::ports::{Cause, Due, Feedback, Operation, Sent};
use rnic_cc_model::image::Image;
use rnic_cc_model::nic::{CacheCounts, Effect, Output, Outputs, RateChange};
use rnic_cc_model::unwrap_deadline;
use std::collections::{BTreeSet, HashMap};

/// Clocks for a new `now_ns` to reach every part of the core.
const TIME_CLOCKS: usize = 8;
/// Clocks for an input to show on `activity.busy`.
const BUSY_CLOCKS: usize = 3;
/// What a full queue of the longest handlers takes.
const ENGINE_CLOCKS: u64 = 64_000;
/// No single step takes this many clocks, even while it gives outputs.
const MOST_CLOCKS: u64 = 1 << 22;

/// The ports that only one of the tops has.
pub trait Ports {
    type Inputs: CoreInputs;
    type Outputs: CoreOutputs;

    /// Sees the outputs of each clock, and may answer on the next. Gives the QP and the frame of
    /// a CNP that has left.
    fn observe(
        &mut self,
        outputs: &Self::Outputs,
        inputs: &mut Self::Inputs,
    ) -> Result<Option<(u32, Vec<u8>)>>;
}

pub struct Stepper<P: Ports> {
    pub ports: P,
    pub inputs: P::Inputs,
    pub outputs: P::Outputs,
    pub clocks: u64,
    pub cache_counts: CacheCounts,
    device: AnyDevice<P::Inputs, P::Outputs>,
    build: Build,
    now_ns: u64,
    /// The time on the pins. It catches up only when there is work.
    shown_ns: u64,
    wake_of_row: HashMap<usize, u64>,
    wakes: BTreeSet<(u64, usize)>,
    pub effects: Outputs,
    probe: Option<Probe>,
    /// The words of the engine's programs, by address.
    loaded: HashMap<usize, u64>,
}

impl<P: Ports> Stepper<P> {
    /// Resets the device and waits until it is ready.
    pub fn new(
        device: AnyDevice<P::Inputs, P::Outputs>,
        build: Build,
        ports: P,
        mut inputs: P::Inputs,
    ) -> Result<Self> {
        *inputs.rst() = true;
        let mut stepper = Self {
            ports,
            inputs,
            outputs: Default::default(),
            clocks: 0,
            cache_counts: CacheCounts::default(),
            device,
            build,
            now_ns: 0,
            shown_ns: 0,
            wake_of_row: HashMap::new(),
            wakes: BTreeSet::new(),
            effects: Outputs::default(),
            probe: None,
            loaded: HashMap::new(),
        };
        stepper.tick()?;
        *stepper.inputs.rst() = false;
        stepper.wait("finish its reset", |stepper| stepper.outputs.status().init_done)?;
        stepper.finish()?;
        Ok(stepper)
    }

    pub fn record(&mut self, waves: &Waves, name: &str) {
        self.probe = Some(waves.probe::<P::Inputs, P::Outputs>(name, self.build));
    }

    pub fn tick(&mut self) -> Result<()> {
        self.outputs = *self.device.tick(&self.inputs);
        self.clocks += 1;
        if let Some(probe) = &self.probe {
            probe.clock(self.shown_ns, &self.inputs, &self.outputs, self.device.design())?;
        }
        if let Some((qp, frame)) = self.ports.observe(&self.outputs, &mut self.inputs)? {
            self.effects.push(Output { at_ns: self.shown_ns, qp, effect: Effect::Cnp(frame) });
        }
        self.follow_pipeline()
    }

    fn follow_pipeline(&mut self) -> Result<()> {
        let status = self.outputs.status();
        let (trace, rate, at_ns) = (status.trace, status.rate, self.shown_ns);
        if status.permit.valid {
            self.effects.push(Output { at_ns, qp: status.permit.qp.get() as u32, effect: Effect::Permit });
        }
        if status.grant.valid {
            let effect = Effect::Grant(status.grant.bytes.get() as u32);
            self.effects.push(Output { at_ns, qp: status.grant.qp.get() as u32, effect });
        }
        ensure!(
            rate.valid == (trace.valid && trace.cause != Cause::None),
            "the core's rate and trace ports disagree at {at_ns} ns"
        );
        if rate.valid {
            let change = RateChange {
                cause: trace.cause,
                rate_kbps: rate.wide_kbps.get() as u32,
                target_kbps: trace.wide_target_kbps.get() as u32,
                alpha: trace.alpha.get() as u32,
            };
            self.effects.push(Output { at_ns, qp: rate.qp.get() as u32, effect: Effect::Rate(change) });
        }
        let (cache, pass) = (*status.cache, trace.valid.then_some((trace.qp, [trace.timer, trace.release])));
        self.cache_counts.hits += u64::from(cache.hit);
        if cache.miss.valid {
            self.cache_counts.misses += 1;
            let effect = Effect::Miss { woken: cache.woken };
            self.effects.push(Output { at_ns, qp: cache.miss.qp.get() as u32, effect });
        }
        let eviction = cache.evicted.valid.then_some((cache.evicted.qp, [cache.due; 2]));
        pass.into_iter().chain(eviction).for_each(|(qp, deadlines)| self.set_wake(qp, deadlines));
        Ok(())
    }

    fn set_wake(&mut self, qp: U<24>, deadlines: [Due; 2]) {
        let row = qp.index() % self.build.qps();
        if let Some(old_ns) = self.wake_of_row.remove(&row) {
            self.wakes.remove(&(old_ns, row));
        }
        if let Some(wake_ns) = self.earliest(deadlines) {
            self.wake_of_row.insert(row, wake_ns);
            self.wakes.insert((wake_ns, row));
        }
    }

    fn earliest(&self, deadlines: [Due; 2]) -> Option<u64> {
        let valid = deadlines.into_iter().filter(|due| due.valid);
        valid.map(|due| unwrap_deadline(self.shown_ns, due.ns.get() as u32)).min()
    }

    /// Clocks until `done` holds. Fails if the core falls silent for longer than any sweep takes.
    pub fn wait(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> Result<()> {
        let patience = 4_096
            + ENGINE_CLOCKS * self.build.engine_lanes().min(1) as u64
            + 8 * self.build.rows() as u64
            + self.build.qps() as u64 / 8;
        let first = self.clocks;
        let mut heard = first;
        while !done(self) {
            if self.clocks - heard > patience || self.clocks - first > MOST_CLOCKS {
                bail!("the core did not {what} in {} clocks, at {} ns", self.clocks - first, self.shown_ns);
            }
            let effects = self.effects.count();
            self.tick()?;
            if self.effects.count() != effects {
                heard = self.clocks;
            }
        }
        Ok(())
    }

    /// Puts the current time on the pins. Comes before every input.
    pub fn begin(&mut self) -> Result<()> {
        if self.shown_ns != self.now_ns {
            self.shown_ns = self.now_ns;
            *self.inputs.now_ns() = U::wrapping(self.now_ns);
            (0..TIME_CLOCKS).try_for_each(|_| self.tick())?;
        }
        Ok(())
    }

    /// Clocks until the last input has had all of its effects.
    pub fn finish(&mut self) -> Result<()> {
        (0..BUSY_CLOCKS).try_for_each(|_| self.tick())?;
        self.run_due_work()
    }

    fn run_due_work(&mut self) -> Result<()> {
        self.wait("come to rest", |stepper| {
            !stepper.outputs.status().activity.busy
                && stepper.next_wake_ns().is_none_or(|wake_ns| wake_ns > stepper.shown_ns)
        })
    }

    /// Clocks until the edge on which a valid input is taken.
    pub fn transfer(&mut self, what: &str, ready: impl Fn(&P::Outputs) -> bool) -> Result<()> {
        self.wait(what, |stepper| ready(&stepper.outputs))?;
        self.tick()
    }

    pub fn next_wake_ns(&self) -> Option<u64> {
        let activity = self.outputs.status().activity;
        let rows_ns = self.wakes.first().map(|wake| wake.0);
        rows_ns.into_iter().chain(self.earliest([activity.window, activity.service])).min()
    }

    pub fn advance(&mut self, now_ns: u64) -> Result<()> {
        while let Some(wake_ns) = self.next_wake_ns().filter(|&wake_ns| wake_ns <= now_ns) {
            self.now_ns = self.now_ns.max(wake_ns);
            self.begin()?;
            self.run_due_work()?;
        }
        self.now_ns = self.now_ns.max(now_ns);
        Ok(())
    }

    pub fn sent(&mut self, qp: u32, bytes: u16) -> Result<()> {
        self.begin()?;
        *self.inputs.sent() = Sent { valid: true, qp: qp_number(qp)?, bytes: u64::from(bytes).into() };
        self.transfer("take a report of sent bytes", |outputs| outputs.status().sent_ready)?;
        self.inputs.sent().valid = false;
        self.finish()
    }

    /// Offers the events back to back.
    pub fn feedback(&mut self, events: &[Feedback]) -> Result<()> {
        self.begin()?;
        for &event in events {
            *self.inputs.feedback() = event;
            self.transfer("take feedback", |outputs| outputs.status().feedback_ready)?;
        }
        self.inputs.feedback().valid = false;
        self.finish()
    }

    /// The words of the image that the engine does not have yet, each with its address.
    pub fn words_to_load(&mut self, program: u8, image: &Image) -> Result<Vec<(usize, u64)>> {
        image.check_fit(self.build.state_words())?;
        let first = PROGRAM_ADDRESSES * usize::from(program - 1);
        let words = image.words().into_iter().map(|(address, word)| (first + address, word));
        Ok(words.filter(|&(address, word)| self.loaded.insert(address, word) != Some(word)).collect())
    }
}

pub fn qp_number(qp: u32) -> Result<U<24>> {
    ensure!(u64::from(qp) <= U::<24>::MAX, "QP number {qp} does not fit in 24 bits");
    Ok(u64::from(qp).into())
}

/// The error for a command that the core refused.
pub fn refusal(operation: Operation, qp: u32) -> Error {
    match operation {
        Operation::Start => anyhow!("the row of QP {qp} is taken, or its program or its rates are not valid"),
        _ => anyhow!("QP {qp} is not in the table"),
    }
}
