//! The bench around the event core.

use super::{Bench, Ports, Seen, World};
use crate::devices;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::ports::{Command, Event, Operation, Trace};
use rnic_cc::registers::{CacheSettings, Parameters};
use rnic_cc_cosim::driver::pins::{Cached, EventDevice, EventInputs, EventOutputs};
use std::collections::VecDeque;

pub type EventBench = Bench<EventPorts>;

/// The sums of the `tally` pulses, and of the events that went in and out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tallies {
    pub marks: u64,
    pub marks_accepted: u64,
    pub marks_answered: u64,
    pub marks_merged: u64,
    pub marks_dropped: u64,
    pub marks_ignored: u64,
    pub marks_shed: u64,
    pub hits: u64,
    pub misses: u64,
    pub cnps: u64,
    pub cnps_accepted: u64,
    pub cnps_ignored: u64,
    pub cnps_saturated: u64,
    pub sent_ignored: u64,
}

#[derive(Default)]
pub struct EventPorts {
    pub tallies: Tallies,
    /// The QPs that the core asked to send a CNP for.
    pub notified: Vec<Seen<u32>>,
    /// No CNP leaves while this is set.
    pub blocked: bool,
    marks: VecDeque<u32>,
    cnps: VecDeque<u32>,
    unsent: VecDeque<u32>,
    /// Whether the last command was refused, once it is known.
    refused: Option<bool>,
}

fn offer(world: &mut World, queue: &VecDeque<u32>, port: &mut Event) {
    if !port.valid {
        *port = match queue.front().filter(|_| !world.stalls()) {
            Some(&qp) => Event { valid: true, qp: u64::from(qp).into() },
            None => Event { valid: false, qp: world.junk() },
        };
    }
}

fn taken(queue: &mut VecDeque<u32>, port: &mut Event, ready: bool) -> Option<u32> {
    (port.valid && ready).then(|| port.valid = false).and_then(|()| queue.pop_front())
}

impl Ports for EventPorts {
    type Inputs = EventInputs;
    type Outputs = EventOutputs;

    fn drive(&mut self, world: &mut World, inputs: &mut EventInputs) {
        offer(world, &self.marks, &mut inputs.mark);
        offer(world, &self.cnps, &mut inputs.cnp);
        inputs.notify_done = !self.unsent.is_empty() && !self.blocked && !world.stalls();
    }

    fn sample(&mut self, world: &mut World, inputs: &mut EventInputs, outputs: &EventOutputs) -> Result<()> {
        if !outputs.init_done {
            return Ok(());
        }
        let (sums, tally) = (&mut self.tallies, outputs.tally);
        let mark = taken(&mut self.marks, &mut inputs.mark, outputs.mark_ready);
        let cnp = taken(&mut self.cnps, &mut inputs.cnp, outputs.cnp_ready);
        for (sum, pulse) in [
            (&mut sums.marks, mark.is_some()),
            (&mut sums.marks_accepted, tally.mark_accepted),
            (&mut sums.marks_answered, outputs.notify.valid),
            (&mut sums.marks_merged, tally.mark_merged),
            (&mut sums.marks_dropped, tally.mark_dropped),
            (&mut sums.marks_ignored, tally.mark_ignored),
            (&mut sums.marks_shed, outputs.cache.0.mark_shed),
            (&mut sums.hits, outputs.cache.0.hit),
            (&mut sums.misses, outputs.cache.0.miss.valid),
            (&mut sums.cnps, cnp.is_some()),
            (&mut sums.cnps_accepted, tally.cnp_accepted),
            (&mut sums.cnps_ignored, tally.cnp_ignored),
            (&mut sums.cnps_saturated, tally.cnp_saturated),
            (&mut sums.sent_ignored, tally.sent_ignored),
        ] {
            *sum += u64::from(pulse);
        }
        if let Some(qp) = cnp {
            world.checker.offered_cnp(qp, true);
        }
        inputs.command.valid &= !outputs.command_ready;
        if outputs.response.valid {
            ensure!(self.refused.replace(outputs.response.refused).is_none(), "a command had two responses");
        }
        if inputs.notify_done
            && let Some(qp) = self.unsent.pop_front()
        {
            world.checker.cnp_left(qp, world.now_ns);
        }
        if outputs.notify.valid {
            let qp = outputs.notify.qp.get() as u32;
            world.checker.cnp_begins(qp, world.now_ns)?;
            self.notified.push(world.seen(qp));
            self.unsent.push_back(qp);
            ensure!(self.unsent.len() <= inputs.notify_limit.index(), "more CNPs are out than notify_limit");
        }
        Ok(())
    }

    fn idle(&self) -> bool {
        self.marks.is_empty() && self.cnps.is_empty()
    }

    fn at_reset(parameters: Parameters) -> EventInputs {
        EventInputs {
            cfg: parameters,
            notify_limit: 16.into(),
            cfg_in: Cached(CacheSettings::at_reset()),
            ..Default::default()
        }
    }
}

impl EventBench {
    pub fn new(build: Build, parameters: Parameters) -> Result<Self> {
        Self::with_device(devices::event(build)?, build, parameters)
    }

    pub fn with_device(device: EventDevice, build: Build, parameters: Parameters) -> Result<Self> {
        Self::around(device, build, parameters)
    }

    /// Pulses `rst`, whatever is under way.
    pub fn reset_core(&mut self) -> Result<()> {
        self.restart(self.inputs.cfg)
    }

    /// Queues a mark.
    pub fn mark(&mut self, qp: u32) {
        self.ports.marks.push_back(qp);
    }

    /// Queues a CNP.
    pub fn cnp(&mut self, qp: u32) {
        self.ports.cnps.push_back(qp);
    }

    /// Runs a command while the queues keep flowing. Gives the report, unless it is refused.
    pub fn command(&mut self, operation: Operation, qp: u32, traffic_class: u8) -> Result<Option<Trace>> {
        if matches!(operation, Operation::Fail | Operation::Reset) {
            self.world.checker.stopping(qp);
        }
        let (qp_pins, class_pins) = (u64::from(qp).into(), u64::from(traffic_class).into());
        self.inputs.command = Command { valid: true, operation, qp: qp_pins, traffic_class: class_pins };
        self.ports.refused = None;
        self.run_until("response", |bench| bench.ports.refused.is_some())?;
        let accepted = self.ports.refused == Some(false);
        if accepted && operation == Operation::Start {
            self.world.checker.started(qp, traffic_class);
        }
        Ok(accepted.then_some(self.outputs.report))
    }

    /// Runs a command that has to be accepted, for a QP that takes part.
    pub fn order(&mut self, operation: Operation, qp: u32) -> Result<Trace> {
        let report = self.command(operation, qp, 2)?;
        report.ok_or_else(|| anyhow::anyhow!("{operation:?} of QP {qp} was refused"))
    }

    pub fn start(&mut self, qps: impl IntoIterator<Item = u32>) -> Result<()> {
        qps.into_iter().try_for_each(|qp| self.order(Operation::Start, qp).map(drop))
    }

    /// Changes the parameters while the core is at rest.
    pub fn configure(&mut self, parameters: Parameters) -> Result<()> {
        // The decay table is refilled first. The other parameters can let a waiting CNP out, and with a cache
        // that brings a pass, which would show alpha by a mix of the old table and the new.
        let mut decaying = self.inputs.cfg;
        (decaying.alpha_gain, decaying.alpha_period_ns) = (parameters.alpha_gain, parameters.alpha_period_ns);
        for step in [decaying, parameters] {
            self.empty_pipeline()?;
            self.inputs.cfg = step;
            self.world.checker.configure(self.world.now_ns, step);
            self.holding_time(Self::settle)?;
        }
        Ok(())
    }

    /// Settles, and checks that every mark and every CNP is accounted for.
    pub fn audit(&mut self) -> Result<Tallies> {
        self.settle()?;
        let (sums, waiting) = (self.ports.tallies, self.outputs.marks_waiting.get());
        let fates = sums.marks_answered + sums.marks_merged + sums.marks_dropped + waiting;
        ensure!(
            sums.marks == sums.marks_accepted + sums.marks_ignored + sums.marks_shed
                && sums.marks_accepted == fates
                && sums.cnps == sums.cnps_accepted + sums.cnps_ignored + sums.cnps_saturated,
            "the tallies do not add up, with {waiting} marks waiting: {sums:?}"
        );
        Ok(sums)
    }
}
