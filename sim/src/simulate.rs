//! Runs a scenario with one of the three kinds of core.

use crate::driver::{EventDriver, FullDriver, Level};
use crate::fabric::{Fabric, Outcome};
use crate::scenario::Scenario;
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::Build;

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
            self == Self::Model || scenario.flows_by_host().len() <= MOST_RTL_HOSTS,
            "--nic {} takes at most {MOST_RTL_HOSTS} hosts with flows; --nic model gives the same results for more",
            self.name()
        );
        Ok(())
    }
}

/// `waves` records the two ends of the first flow. `progress` is told the share done.
pub fn simulate(
    scenario: &Scenario,
    nic: NicKind,
    waves: Option<&Waves>,
    progress: impl FnMut(f64),
) -> Result<Outcome> {
    let level = match nic {
        NicKind::Model => return Fabric::with_model(scenario)?.run(progress),
        NicKind::Rtl => Level::Rtl,
        NicKind::Verilator => Level::Verilator,
    };
    let first = scenario.flows[0];
    let names =
        |host| [(first.src, "sender0"), (first.dst, "receiver")].into_iter().find(|end| end.0 == host);
    let probe = |host| waves.zip(names(host).map(|end| end.1));
    if scenario.cache.is_some() {
        // The event core, as only that can be without memory.
        let fabric = Fabric::new(scenario, Some(level), |host, build| {
            let mut driver = EventDriver::new(level, build, scenario.parameters(host))?;
            probe(host).into_iter().for_each(|(waves, name)| driver.record(waves, name));
            Ok(driver)
        });
        return fabric?.run(progress);
    }
    let fabric = Fabric::new(scenario, Some(level), |host, build| {
        // Each size takes a compilation, and spare rows change no result.
        let build = match build.engine_lanes() {
            _ if level != Level::Verilator || build.qps() > Build::default().qps() => build,
            0 => Build::default(),
            lanes => Build::default().with_engine(lanes)?,
        };
        let mut driver = FullDriver::new(level, build, scenario.parameters(host))?;
        probe(host).into_iter().for_each(|(waves, name)| driver.record(waves, name));
        Ok(driver)
    });
    fabric?.run(progress)
}
