//! One link of a host: its core, the core's QPs, and the blocks beside it.

use super::misses::Misses;
use super::{Policy, Settings};
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::isa::{PROGRAMS, THREADS};
use rnic_cc::registers::Parameters;
use rnic_cc_model::ModelNic;
use rnic_cc_model::blocks::meter::{self, Meter};
use rnic_cc_model::blocks::selector::{self, Rules, Selector};
use rnic_cc_model::blocks::tracker::{self, Tracker};
use rnic_cc_model::nic;
use std::collections::HashMap;

/// Most clocks carry no frame, so the narrow bus simulates faster.
const BUS_WIDTH: usize = 64;

/// Makes what stands for the hardware in place of its models, such as drivers of the RTL.
pub trait Hardware {
    /// The core of a NIC of the plan. `build` is the least that is sure to hold its flows.
    fn core(&mut self, nic: usize, build: Build, parameters: Parameters) -> Result<Box<dyn nic::Nic>>;

    /// As [`tracker::model`].
    fn tracker(&mut self, qps: usize, window: usize, slots: usize) -> Result<Box<dyn Tracker>>;

    /// As [`meter::model`].
    fn meter(&mut self, qps: usize, period_shift: u32) -> Result<Box<dyn Meter>>;

    /// As [`selector::model`].
    fn selector(&mut self, qps: usize, destinations: usize, rules: Rules) -> Result<Box<dyn Selector>>;

    /// As [`selector::spreading_model`], which is the default.
    fn spreading_selector(
        &mut self,
        qps: usize,
        destinations: usize,
        rules: Rules,
    ) -> Result<Box<dyn Selector>> {
        Ok(selector::spreading_model(qps, destinations, rules))
    }
}

/// The model is called for every packet, so it is held and called directly.
#[expect(clippy::large_enum_variant)]
pub enum Core {
    Model(ModelNic),
    Other(Box<dyn nic::Nic>),
}

/// Calls a method of [`nic::Nic`].
macro_rules! call {
    ($core:expr, $method:ident($($argument:expr),*)) => {
        match &mut $core {
            $crate::roce::nic::Core::Model(core) => rnic_cc_model::nic::Nic::$method(core, $($argument),*),
            $crate::roce::nic::Core::Other(core) => core.$method($($argument),*),
        }
    };
}
pub(super) use call;

/// An end of a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Sender,
    Receiver,
}

/// Whose a QP is.
#[derive(Clone, Copy)]
pub struct Owner {
    pub flow: u32,
    pub subflow: u8,
    pub side: Side,
}

/// What a NIC needs for packets that come out of order.
pub struct Blocks {
    pub tracker: Box<dyn Tracker>,
    /// Packets in the reorder buffer.
    pub held: u64,
    pub meter: Option<Box<dyn Meter>>,
    pub selector: Option<Box<dyn Selector>>,
}

/// How much a NIC has to hold.
pub struct Needs {
    pub flows: usize,
    pub link_kbps: u64,
    /// Its host's place, counted from the last host.
    pub from_last: usize,
    pub reorders: bool,
    /// The rows of history in a selector.
    pub destinations: usize,
}

pub struct Nic {
    pub core: Core,
    first_qp: u32,
    owners: Vec<Owner>,
    /// QPs whose flows have finished.
    spare: Vec<u32>,
    pub misses: Option<Box<Misses>>,
    pub blocks: Option<Blocks>,
    /// Those that have more to bring.
    pub arriving_flows: u64,
    pub line_rate_kbps: u64,
    /// Under a wider [scope](super::Scope) than the QP: when each window ends, by its sender or at 0.
    pub windows_ps: HashMap<u32, u64>,
    /// The programs in its engine, from number 1 on.
    loaded: Vec<usize>,
    /// When each thread of the engine is free.
    pub threads_ps: Vec<u64>,
}

impl Nic {
    pub fn new(
        settings: &Settings,
        number: usize,
        needs: Needs,
        mut hardware: Option<&mut dyn Hardware>,
    ) -> Result<Self> {
        let policy = settings.paths.policy;
        let qps = (needs.flows << if policy == Policy::Selected { settings.paths.rules.lmc } else { 0 })
            .next_power_of_two();
        let mut build = match settings.cache {
            Some(cache) => {
                let qps = qps.max(2 * cache.entries).min(Build::MOST_CACHED_QPS);
                match cache.has_memory {
                    true => Build::cached(qps, BUS_WIDTH, cache.entries)?,
                    false => Build::cached_without_memory(qps, cache.entries)?,
                }
            }
            None => Build::new(qps.clamp(Build::LEAST_QPS, Build::MOST_QPS), BUS_WIDTH)?,
        };
        if let Some(words) = settings.programs.iter().map(|program| program.image.code.state_words).max() {
            // The transport charges the engine's time, so more lanes would give the same results.
            build = build.with_engine(1)?.with_state_words(words)?;
        }
        let (qps, mut parameters) = (build.qps(), settings.parameters_on(needs.link_kbps));
        let unhinted_before = |number: usize| (number as f64 * settings.cnps.unhinted_share) as usize;
        if unhinted_before(needs.from_last + 1) > unhinted_before(needs.from_last) {
            parameters.cnp_hint = 0.into();
        } else if parameters.cnp_hint.any() {
            build = build.with_hints();
        }
        let mut core = match &mut hardware {
            Some(hardware) => Core::Other(hardware.core(number, build, parameters)?),
            None => Core::Model(ModelNic::new(build, parameters)),
        };
        if let Some(cache) = settings.cache {
            call!(core, configure_cache(cache.settings))?;
        }
        let (window, slots, shift) =
            (settings.reorder_window as usize, settings.reorder_slots, settings.meter_shift);
        let (meters, rules) = (settings.programs.iter().any(|program| program.metered), settings.paths.rules);
        let destinations = needs.destinations;
        let blocks = match hardware {
            _ if !needs.reorders => None,
            Some(hardware) => Some(Blocks {
                tracker: hardware.tracker(qps, window, slots)?,
                held: 0,
                meter: meters.then(|| hardware.meter(qps, shift)).transpose()?,
                selector: match policy {
                    Policy::Spread => Some(hardware.spreading_selector(qps, destinations, rules)?),
                    Policy::Selected => Some(hardware.selector(qps, destinations, rules)?),
                    _ => None,
                },
            }),
            None => Some(Blocks {
                tracker: tracker::model(qps, window, slots),
                held: 0,
                meter: meters.then(|| meter::model(shift)),
                selector: match policy {
                    Policy::Spread => Some(selector::spreading_model(qps, destinations, rules)),
                    Policy::Selected => Some(selector::model(qps, destinations, rules)),
                    _ => None,
                },
            }),
        };
        Ok(Self {
            core,
            // Clear of the management QPs, and at row 0 of every build.
            first_qp: if settings.cache.is_some() { 0 } else { Build::MOST_QPS as u32 },
            owners: Vec::new(),
            spare: Vec::new(),
            misses: settings
                .cache
                .map(|cache| Box::new(Misses::new(build, cache.latency_ns, settings.clock_khz))),
            blocks,
            arriving_flows: 0,
            line_rate_kbps: parameters.line_rate_kbps.get(),
            windows_ps: HashMap::new(),
            loaded: Vec::new(),
            threads_ps: vec![0; THREADS * settings.engine_lanes],
        })
    }

    pub fn take_qp(&mut self, owner: Owner, host: usize) -> Result<u32> {
        if let Some(qp) = self.spare.pop() {
            self.owners[(qp - self.first_qp) as usize] = owner;
            return Ok(qp);
        }
        let most = if self.misses.is_some() { Build::MOST_CACHED_QPS } else { Build::MOST_QPS };
        ensure!(self.owners.len() < most, "flow {} finds all {most} QPs of host {host} in use", owner.flow);
        self.owners.push(owner);
        Ok(self.first_qp + self.owners.len() as u32 - 1)
    }

    pub fn give_back(&mut self, qp: u32) {
        self.spare.push(qp);
    }

    #[inline(always)]
    pub fn owner(&self, qp: u32) -> Owner {
        self.owners[(qp - self.first_qp) as usize]
    }

    /// For the QPs that start from now on: a place in the settings' programs, or `None` for the DCQCN pipeline.
    pub fn choose_program(&mut self, settings: &Settings, program: Option<usize>) -> Result<()> {
        if let Some(program) = program.filter(|program| !self.loaded.contains(program)) {
            ensure!(self.loaded.len() < PROGRAMS, "the flows of one NIC need more than {PROGRAMS} programs");
            self.loaded.push(program);
            call!(self.core, load(self.loaded.len() as u8, &settings.programs[program].image))?;
        }
        let place = self.loaded.iter().position(|&own| Some(own) == program);
        call!(self.core, choose_program(place.map_or(0, |place| place as u8 + 1)))
    }

    /// The number in its engine of a place in the settings' programs.
    pub fn program_number(&self, program: usize) -> Option<u8> {
        self.loaded.iter().position(|&own| own == program).map(|place| place as u8 + 1)
    }

    /// With the QP's row in them.
    pub fn blocks(&mut self, qp: u32) -> (u32, &mut Blocks) {
        (qp - self.first_qp, self.blocks.as_mut().expect("packets can come out of order"))
    }

    /// How long a miss holds back what the core has for this QP.
    #[inline(always)]
    pub fn wait_ps(&self, now_ps: u64, qp: u32) -> u64 {
        self.misses.as_ref().map_or(0, |misses| misses.wait_ps(now_ps, qp))
    }
}
