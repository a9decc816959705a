//! Runs a scenario with one of the three kinds of core.

use crate::blocks::meter::{Meter, meter};
use crate::blocks::selector::{Rules, Selector, selector, spreading};
use crate::blocks::tracker::{Tracker, tracker};
use crate::driver::{EventDriver, FullDriver, Level};
use crate::nic::Nic;
use crate::report::Trace;
use crate::scenario::Scenario;
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::registers::Parameters;
use rnic_cc_fabric::roce::{Hardware, Roce};
use rnic_cc_fabric::{Outcome, Parts, Tap};

/// Every host simulates a whole core, which takes memory and time to start.
const MOST_RTL_HOSTS: usize = 257;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum NicKind {
    Rtl,
    Verilator,
    Model,
}

impl NicKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rtl => "rtl",
            Self::Verilator => "verilator",
            Self::Model => "model",
        }
    }

    pub fn check(self, scenario: &Scenario) -> Result<()> {
        ensure!(
            self == Self::Model || scenario.plan.nic_ports().len() <= MOST_RTL_HOSTS,
            "--nic {} takes at most {MOST_RTL_HOSTS} hosts with flows; --nic model gives the same results for more",
            self.name()
        );
        Ok(())
    }
}

/// What watches a run without changing it.
#[derive(Default)]
pub struct Probes<'a> {
    /// Records the two ends of the first flow.
    pub waves: Option<&'a Waves>,
    pub tap: Option<Tap<'a>>,
    pub trace: Option<&'a mut Trace>,
}

/// `progress` is told the share done.
pub fn simulate(
    scenario: &Scenario,
    nic: NicKind,
    waves: Option<&Waves>,
    progress: impl FnMut(f64),
) -> Result<Outcome> {
    simulate_with(scenario, nic, Probes { waves, ..Probes::default() }, progress)
}

pub fn simulate_with(
    scenario: &Scenario,
    nic: NicKind,
    Probes { waves, tap, trace }: Probes,
    mut progress: impl FnMut(f64),
) -> Result<Outcome> {
    let with = |level| {
        Roce::with_hardware(
            &scenario.transport,
            Drivers { level, waves, recorded: scenario.plan.route(0).nics },
        )
    };
    let mut transport = match nic {
        NicKind::Model => Roce::new(&scenario.transport),
        NicKind::Rtl => with(Level::Rtl),
        NicKind::Verilator => with(Level::Verilator),
    };
    if let Some(trace) = trace {
        transport = transport.tracing(trace.flow, |event| trace.push(event));
    }
    transport.run(&scenario.plan, Parts { tap, ..scenario.parts() }, &mut progress)
}

/// The hardware itself, at some level.
struct Drivers<'a> {
    level: Level,
    waves: Option<&'a Waves>,
    recorded: [u32; 2],
}

impl Hardware for Drivers<'_> {
    fn core(&mut self, nic: usize, build: Build, parameters: Parameters) -> Result<Box<dyn Nic>> {
        let name = self.recorded.iter().zip(["sender0", "receiver"]).find(|(own, _)| **own as usize == nic);
        let probe = self.waves.zip(name.map(|(_, name)| name));
        if build.cache().is_some() {
            // The event core, as only that can be without memory.
            let mut driver = EventDriver::new(self.level, build, parameters)?;
            probe.into_iter().for_each(|(waves, name)| driver.record(waves, name));
            return Ok(Box::new(driver));
        }
        // Each size takes a compilation, and spare rows change no result.
        let build = match build.engine_lanes() {
            _ if self.level != Level::Verilator || build.qps() > Build::default().qps() => build,
            0 => Build::default(),
            lanes => Build::default().with_engine(lanes)?.with_state_words(build.state_words())?,
        };
        let build = if parameters.cnp_hint.any() { build.with_hints() } else { build };
        let mut driver = FullDriver::new(self.level, build, parameters)?;
        probe.into_iter().for_each(|(waves, name)| driver.record(waves, name));
        Ok(Box::new(driver))
    }

    fn tracker(&mut self, qps: usize, window: usize, slots: usize) -> Result<Box<dyn Tracker>> {
        tracker(Some(self.level), qps, window, slots)
    }

    fn meter(&mut self, qps: usize, period_shift: u32) -> Result<Box<dyn Meter>> {
        meter(Some(self.level), qps, period_shift)
    }

    fn selector(&mut self, qps: usize, destinations: usize, rules: Rules) -> Result<Box<dyn Selector>> {
        selector(Some(self.level), qps, destinations, rules)
    }

    fn spreading_selector(
        &mut self,
        qps: usize,
        destinations: usize,
        rules: Rules,
    ) -> Result<Box<dyn Selector>> {
        spreading(self.level, qps, destinations, rules)
    }
}
