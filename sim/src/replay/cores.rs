//! The cores that stand in for the capture's NICs.
//!
//! Starting a core takes a thousand clocks, so one core holds the QPs of all
//! hosts, and there is another only where QPs would share a row.

use super::Settings;
use super::qp::Qp;
use crate::driver::FullDriver;
use crate::nic::{Nic, Output};
use crate::wave::Waves;
use anyhow::{Context, Result};
use rnic_cc::Build;
use rnic_cc::registers::Register;
use std::collections::{HashMap, HashSet};

const MOST_CORES: usize = 256;

/// Which core holds which QP.
pub struct Placement {
    /// By QP index.
    cores: HashMap<usize, usize>,
    /// By core and QPN.
    qps: HashMap<(usize, u32), usize>,
}

impl Placement {
    /// Places QPs, given with their indices, each in the first core where its row is free.
    pub fn new<'a>(build: Build, qps: impl Iterator<Item = (usize, &'a Qp)>) -> Result<Self> {
        let mut placement = Self { cores: HashMap::new(), qps: HashMap::new() };
        let (mut rows, mut routes) = (HashSet::new(), HashSet::new());
        for (index, qp) in qps {
            let name = qp.name();
            // The driver tells whose a CNP is by its addresses and QPN, so these must differ too.
            let (row, route) = (name.number as usize % build.qps(), (name.address, qp.peer_name()));
            let free = |&core: &usize| !rows.contains(&(core, row)) && !routes.contains(&(core, route));
            let core = (0..MOST_CORES).find(free).with_context(|| {
                format!(
                    "QP {name} passes the limit of {MOST_CORES} QPs with marks or CNPs that share the low \
                     {} bits of their QPN or their peer: replay fewer hosts at a time",
                    build.row_bits()
                )
            })?;
            rows.insert((core, row));
            routes.insert((core, route));
            placement.cores.insert(index, core);
            placement.qps.insert((core, name.number), index);
        }
        Ok(placement)
    }

    pub fn core_of(&self, qp: usize) -> Option<usize> {
        self.cores.get(&qp).copied()
    }

    /// At least one, for its parser.
    pub fn cores(&self) -> usize {
        self.cores.values().max().map_or(1, |last| last + 1)
    }
}

/// A core's time moves only when it has work, so idle cores cost nothing.
pub struct Cores {
    pub placement: Placement,
    drivers: Vec<FullDriver>,
}

impl Cores {
    pub fn new(settings: &Settings, placement: Placement, waves: Option<&Waves>) -> Result<Self> {
        let progress = crate::console::progress("starting cores", placement.cores() as u64);
        let start = |index| {
            let mut driver = FullDriver::new(settings.level, settings.build, settings.parameters)?;
            driver.configure_frames(settings.setup)?;
            if let Some(waves) = waves {
                driver.record(waves, &format!("core{index}"));
            }
            Ok(driver)
        };
        let drivers = progress.wrap_iter(0..placement.cores()).map(start).collect::<Result<_>>()?;
        Ok(Self { placement, drivers })
    }

    /// The core of `qp`, moved on to `now_ns`. Frames that act on no QP go to the first.
    pub fn at(&mut self, qp: Option<usize>, now_ns: u64) -> Result<&mut FullDriver> {
        let driver = &mut self.drivers[qp.and_then(|qp| self.placement.core_of(qp)).unwrap_or(0)];
        driver.advance(now_ns)?;
        Ok(driver)
    }

    /// Does the earliest work that falls due by `limit_ns`, and returns its time.
    pub fn step(&mut self, limit_ns: u64) -> Result<Option<u64>> {
        let wakes = self.drivers.iter_mut().filter_map(|driver| Some((driver.next_wake_ns()?, driver)));
        match wakes.min_by_key(|(wake_ns, _)| *wake_ns) {
            Some((wake_ns, driver)) if wake_ns <= limit_ns => driver.advance(wake_ns).map(|()| Some(wake_ns)),
            _ => Ok(None),
        }
    }

    /// The outputs since the last call, each with the index of its QP.
    pub fn drain(&mut self) -> Vec<(usize, Output)> {
        let (mut all, mut outputs) = (Vec::new(), Vec::new());
        for (core, driver) in self.drivers.iter_mut().enumerate() {
            driver.drain(&mut outputs);
            all.extend(outputs.drain(..).map(|output| (self.placement.qps[&(core, output.qp)], output)));
        }
        all
    }

    /// The sum of a counter over the cores.
    pub fn count(&mut self, counter: Register) -> Result<u64> {
        self.drivers.iter_mut().map(|driver| driver.read(counter).map(u64::from)).sum()
    }

    pub fn clocks(&self) -> u64 {
        self.drivers.iter().map(FullDriver::clocks).sum()
    }
}
