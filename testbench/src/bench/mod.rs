//! A top with time running freely, fed from queues and checked on every clock.

mod axi;
mod event;
mod full;
mod streams;

pub use event::{EventBench, EventPorts, Tallies};
pub use full::{FullBench, FullPorts};

use crate::checker::Checker;
use crate::devices;
use anyhow::{Context, Result, ensure};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::ports::{Cause, Sent, Trace};
use rnic_cc::registers::Parameters;
use rnic_cc_cosim::driver::memory::{SharedMemory, attach};
use rnic_cc_cosim::driver::pins::{AnyDevice, CoreInputs, CoreOutputs};
use std::collections::VecDeque;

/// 156.25 MHz.
pub const CLOCK_PS: u64 = 6_400;
/// The longest that a bench waits for anything.
const MOST_CLOCKS: u64 = 200_000;

/// Something seen on the pins, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen<T> {
    pub clock: u64,
    pub ns: u64,
    pub what: T,
}

/// What the ports of a bench share.
pub struct World {
    pub build: Build,
    pub checker: Checker,
    pub rng: ChaCha8Rng,
    /// The chance that a source or sink pauses on a clock.
    pub stall: f64,
    /// Edges so far.
    pub clock: u64,
    pub now_ns: u64,
}

impl World {
    fn stalls(&mut self) -> bool {
        self.stall > 0.0 && self.rng.random_bool(self.stall)
    }

    /// A value for pins that the core must not look at.
    fn junk<const N: usize>(&mut self) -> U<N> {
        U::wrapping(if self.stall > 0.0 { self.rng.random() } else { 0 })
    }

    fn seen<T>(&self, what: T) -> Seen<T> {
        Seen { clock: self.clock, ns: self.now_ns, what }
    }
}

/// The ports that only one of the tops has.
pub trait Ports: Default {
    type Inputs: CoreInputs;
    type Outputs: CoreOutputs;

    /// Sets the inputs for the coming edge.
    fn drive(&mut self, world: &mut World, inputs: &mut Self::Inputs);

    /// Sees the pins as the edge does.
    fn sample(&mut self, world: &mut World, inputs: &mut Self::Inputs, outputs: &Self::Outputs)
    -> Result<()>;

    /// Nothing is left to offer or to take.
    fn idle(&self) -> bool;

    /// The inputs of an idle clock.
    fn at_reset(parameters: Parameters) -> Self::Inputs;
}

pub struct Bench<P: Ports> {
    pub world: World,
    pub ports: P,
    pub inputs: P::Inputs,
    pub outputs: P::Outputs,
    /// How far time moves on each clock.
    pub clock_ps: u64,
    pub passes: Vec<Seen<Trace>>,
    pub permits: Vec<Seen<u32>>,
    /// Behind the cache, if there is one.
    pub memory: SharedMemory,
    device: AnyDevice<P::Inputs, P::Outputs>,
    spare_ps: u64,
    reports: VecDeque<(u32, u16)>,
}

impl<P: Ports> Bench<P> {
    fn around(
        device: AnyDevice<P::Inputs, P::Outputs>,
        build: Build,
        parameters: Parameters,
    ) -> Result<Self> {
        let checker = Checker::new(build, parameters, 0);
        let memory = devices::unruly_memory();
        let mut bench = Self {
            world: World {
                build,
                checker,
                rng: ChaCha8Rng::seed_from_u64(0),
                stall: 0.0,
                clock: 0,
                now_ns: 0,
            },
            ports: P::default(),
            inputs: Default::default(),
            outputs: Default::default(),
            clock_ps: CLOCK_PS,
            passes: Vec::new(),
            permits: Vec::new(),
            device: attach(device, build, memory.clone()),
            memory,
            spare_ps: 0,
            reports: VecDeque::new(),
        };
        bench.restart(parameters)?;
        Ok(bench)
    }

    /// Holds `rst` for one clock, forgets all that was under way, and waits for `init_done`.
    fn restart(&mut self, parameters: Parameters) -> Result<()> {
        *self.inputs.rst() = true;
        self.outputs = *self.device.tick(&self.inputs);
        self.inputs = P::at_reset(parameters);
        self.ports = P::default();
        self.reports.clear();
        self.world.checker = Checker::new(self.world.build, parameters, self.world.now_ns);
        ensure!(!self.outputs.status().init_done, "init_done is high after a reset");
        self.holding_time(|bench| bench.run_until("init_done", |bench| bench.outputs.status().init_done))
    }

    /// From now on every source and sink pauses at seeded random, and idle pins carry junk.
    pub fn stall(&mut self, chance: f64, seed: u64) {
        (self.world.stall, self.world.rng) = (chance, ChaCha8Rng::seed_from_u64(seed));
    }

    /// Queues a report of sent bytes.
    pub fn sent(&mut self, qp: u32, bytes: u16) {
        self.reports.push_back((qp, bytes));
    }

    pub fn tick(&mut self) -> Result<()> {
        self.step().with_context(|| format!("on clock {}, at {} ns", self.world.clock, self.world.now_ns))
    }

    fn step(&mut self) -> Result<()> {
        let world = &mut self.world;
        self.spare_ps += self.clock_ps;
        world.now_ns += self.spare_ps / 1_000;
        self.spare_ps %= 1_000;
        world.clock += 1;
        *self.inputs.now_ns() = U::wrapping(world.now_ns);
        let sent = self.inputs.sent();
        if !sent.valid {
            *sent = match self.reports.front().filter(|_| !world.stalls()) {
                Some(&(qp, bytes)) => {
                    Sent { valid: true, qp: u64::from(qp).into(), bytes: u64::from(bytes).into() }
                }
                None => Sent { valid: false, qp: world.junk(), bytes: world.junk() },
            };
        }
        self.ports.drive(world, &mut self.inputs);

        let before = std::mem::replace(&mut self.outputs, *self.device.tick(&self.inputs));
        let sent = self.inputs.sent();
        if sent.valid && before.status().sent_ready {
            sent.valid = false;
            self.reports.pop_front();
            if world.build.role().sends() {
                world.checker.offered_bytes(sent.qp.get() as u32, sent.bytes.get());
            }
        }
        self.ports.sample(world, &mut self.inputs, &before)?;
        let status = before.status();
        if !status.init_done {
            // Pulses of the work that a reset cut short may still come out.
            return Ok(());
        }
        self.passes.extend(status.trace.valid.then(|| world.seen(*status.trace)));
        self.permits.extend(status.permit.valid.then(|| world.seen(status.permit.qp.get() as u32)));
        world.checker.clock(world.now_ns, status)
    }

    pub fn run(&mut self, clocks: u64) -> Result<()> {
        (0..clocks).try_for_each(|_| self.tick())
    }

    pub fn run_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> Result<()> {
        let last = self.world.clock + MOST_CLOCKS;
        while !done(self) {
            ensure!(self.world.clock < last, "no {what} in {MOST_CLOCKS} clocks");
            self.tick()?;
        }
        Ok(())
    }

    /// Runs until the core has taken all that is queued.
    pub fn flush(&mut self) -> Result<()> {
        self.run_until("end of the queued events", |bench| bench.reports.is_empty() && bench.ports.idle())
    }

    fn holding_time(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let clock_ps = std::mem::take(&mut self.clock_ps);
        let result = work(self);
        self.clock_ps = clock_ps;
        result
    }

    /// Flushes the queues, then holds time until the core is at rest, and checks that nothing was lost.
    pub fn settle(&mut self) -> Result<()> {
        self.flush()?;
        self.holding_time(|bench| {
            bench.run(12)?;
            bench.run_until("rest", |bench| {
                let busy = bench.outputs.status().activity.busy || !bench.ports.idle();
                !busy && !bench.world.checker.work_due(bench.world.now_ns)
            })?;
            // What the last edge put on the pins is seen by the next.
            bench.tick()
        })?;
        self.world.checker.at_rest()
    }

    /// Settles, and also outwaits the timer scanner's repeated wake-ups. They change nothing and so do not
    /// count as busy, but their passes would show the old parameters.
    fn empty_pipeline(&mut self) -> Result<()> {
        const SILENT_CLOCKS: u64 = 64;
        self.settle()?;
        let first = self.world.clock;
        self.holding_time(|bench| {
            bench.run_until("end of the passes", |bench| {
                let last = bench.passes.last().map_or(first, |pass| pass.clock.max(first));
                bench.world.clock >= last + SILENT_CLOCKS && !bench.outputs.status().activity.busy
            })
        })
    }

    /// Jumps ahead in time, and settles.
    pub fn skip(&mut self, ns: u64) -> Result<()> {
        self.world.now_ns += ns;
        self.settle()
    }

    /// The passes so far that set the QP's rate for this cause.
    pub fn changes(&self, qp: u32, cause: Cause) -> Vec<Seen<Trace>> {
        let wanted = |pass: &&Seen<Trace>| pass.what.qp == u64::from(qp) && pass.what.cause == cause;
        self.passes.iter().filter(wanted).copied().collect()
    }
}
