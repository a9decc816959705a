//! The cores that stand in for the capture's NICs: the RTL of the full core, or its model.

use super::Settings;
use super::arrival::Arrival;
use super::placement::Placement;
use super::qp::Qp;
use crate::driver::FullDriver;
use crate::frame;
use crate::model::ModelNic;
use crate::nic::{Connection, Effect, Nic, Output};
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::ports::Verdict;
use rnic_cc::registers::Setup;
use std::collections::BTreeSet;

/// A core's own clock has 32 bits, so it cannot tell if whole turns of it are left out.
const TURN_NS: u64 = 1 << 32;
/// The model's timers hold 44 bits.
const MAX_MODEL_NS: u64 = (1 << 44) - TURN_NS;

enum Core {
    Rtl(Box<FullDriver>),
    /// It knows a QP by its rank, so that it needs no more rows than it has QPs.
    Model {
        nic: Box<ModelNic>,
        /// The idle time that it has been spared.
        skipped_ns: u64,
        last_ns: u64,
    },
}

/// A core's time moves only when it has work, so idle cores cost nothing.
pub struct Cores {
    pub placement: Placement,
    cores: Vec<Core>,
    setup: Setup,
    /// Each core's next wake, and those in order.
    wakes_ns: Vec<Option<u64>>,
    wakes: BTreeSet<(u64, usize)>,
    /// Each with the index of its QP, for the caller to take.
    pub outputs: Vec<(usize, Output)>,
}

impl Cores {
    pub fn new(settings: &Settings, placement: Placement, waves: Option<&Waves>) -> Result<Self> {
        let progress = crate::console::progress("starting cores", placement.members.len() as u64);
        let start = |(index, members): (usize, &Vec<_>)| {
            let Some(level) = settings.level else {
                let build = Build::new(members.len().next_power_of_two().max(2), settings.build.width())?;
                return Ok(Core::Model {
                    nic: Box::new(ModelNic::new(build, settings.parameters)),
                    skipped_ns: 0,
                    last_ns: 0,
                });
            };
            let mut driver = FullDriver::new(level, settings.build, settings.parameters)?;
            driver.configure_frames(settings.setup)?;
            if let Some(waves) = waves {
                driver.record(waves, &format!("core{index}"));
            }
            Ok(Core::Rtl(Box::new(driver)))
        };
        let cores: Vec<_> =
            progress.wrap_iter(placement.members.iter().enumerate()).map(start).collect::<Result<_>>()?;
        let (wakes, outputs) = Default::default();
        Ok(Self {
            placement,
            wakes_ns: vec![None; cores.len()],
            cores,
            setup: settings.setup,
            wakes,
            outputs,
        })
    }

    /// Moves a core on to `now_ns`, lets `act` use it, and gathers what comes of both.
    fn with(&mut self, index: usize, now_ns: u64, act: impl FnOnce(&mut Core) -> Result<()>) -> Result<()> {
        let core = &mut self.cores[index];
        core.advance(now_ns)?;
        act(core)?;
        let (is_model, members) = (matches!(core, Core::Model { .. }), &self.placement.members[index]);
        let (nic, skipped_ns) = core.nic();
        while let Some(output) = nic.next_output() {
            // The capture's own timing stands, whatever the pacer would allow.
            if matches!(output.effect, Effect::Rate(_) | Effect::Cnp(_)) {
                let rank = if is_model { output.qp as usize } else { self.placement.rank(index, output.qp) };
                self.outputs.push((members[rank].1, Output { at_ns: output.at_ns + skipped_ns, ..output }));
            }
        }
        let wake_ns = nic.next_wake_ns().map(|wake_ns| wake_ns + skipped_ns);
        let before_ns = std::mem::replace(&mut self.wakes_ns[index], wake_ns);
        if before_ns != wake_ns {
            before_ns.map(|before_ns| self.wakes.remove(&(before_ns, index)));
            self.wakes.extend(wake_ns.map(|wake_ns| (wake_ns, index)));
        }
        Ok(())
    }

    /// Lets `act` use the core of a QP, if it has one, with the number by which that knows the QP.
    fn with_qp(
        &mut self,
        index: usize,
        qp: &Qp,
        now_ns: u64,
        act: impl FnOnce(&mut dyn Nic, u32) -> Result<()>,
    ) -> Result<()> {
        let Some(core) = self.placement.core_of(index) else { return Ok(()) };
        let number = match self.cores[core] {
            Core::Rtl(_) => qp.connection.qp,
            Core::Model { .. } => self.placement.rank(core, qp.connection.qp) as u32,
        };
        self.with(core, now_ns, |core| act(core.nic().0, number))
    }

    fn is_model(&self) -> bool {
        matches!(self.cores[0], Core::Model { .. })
    }

    pub fn start(&mut self, index: usize, qp: &Qp, now_ns: u64) -> Result<()> {
        // The model has no registers for frames, and leaves out only the QPs that are not ECN-capable.
        let is_masked =
            self.is_model() && self.setup.priority_mask.get() >> frame::priority(&qp.connection) & 1 == 0;
        let traffic_class = qp.connection.traffic_class & if is_masked { !3 } else { !0 };
        self.with_qp(index, qp, now_ns, |nic, number| {
            nic.start(&Connection { qp: number, traffic_class, ..qp.connection.clone() })
        })
    }

    pub fn reset(&mut self, index: usize, qp: &Qp, now_ns: u64) -> Result<()> {
        self.with_qp(index, qp, now_ns, |nic, number| nic.reset(number))
    }

    pub fn sent(&mut self, index: usize, qp: &Qp, now_ns: u64, bytes: u16) -> Result<()> {
        self.with_qp(index, qp, now_ns, |nic, number| nic.sent(number, bytes))
    }

    /// `receiver` is the QP that a good frame goes to.
    pub fn receive(&mut self, arrival: &Arrival, receiver: Option<(usize, &Qp)>, now_ns: u64) -> Result<()> {
        if self.is_model() {
            let is_from_peer = |qp: &Qp| {
                arrival.header.as_ref().is_some_and(|header| header.src_ip == qp.connection.peer_ip)
            };
            return match (arrival.verdict, receiver.filter(|own| is_from_peer(own.1))) {
                (Verdict::Marked, Some((index, qp))) => {
                    self.with_qp(index, qp, now_ns, |nic, number| nic.marked(number))
                }
                (Verdict::Cnp, Some((index, qp))) => {
                    self.with_qp(index, qp, now_ns, |nic, number| nic.notified(number, &[]))
                }
                _ => Ok(()),
            };
        }
        let core = receiver.and_then(|(index, _)| self.placement.core_of(index)).unwrap_or(0);
        self.with(core, now_ns, |core| {
            let Core::Rtl(driver) = core else { unreachable!("the cores are of one kind") };
            let parsed = driver.receive(&arrival.bytes)?;
            // Otherwise the frame may have acted on another host's QP.
            ensure!(
                parsed.verdict == arrival.verdict
                    && receiver.is_none_or(|(_, qp)| parsed.qp.get() == u64::from(qp.connection.qp)),
                "the RTL's verdict, {:?}, contradicts the software decoder: this is a bug in rnic-cc",
                parsed.verdict
            );
            Ok(())
        })
    }

    /// The frame of a CNP that a core has issued as `built`. The model builds none.
    pub fn cnp(&self, qp: &Qp, built: Vec<u8>) -> Vec<u8> {
        if self.is_model() { frame::cnp_from(&qp.connection, &self.setup) } else { built }
    }

    /// Does the earliest work that falls due by `limit_ns`, and returns its time.
    pub fn step(&mut self, limit_ns: u64) -> Result<Option<u64>> {
        let Some(&(wake_ns, core)) = self.wakes.first().filter(|wake| wake.0 <= limit_ns) else {
            return Ok(None);
        };
        self.with(core, wake_ns, |_| Ok(())).map(|()| Some(wake_ns))
    }

    /// `None` for the model.
    pub fn clocks(&self) -> Option<u64> {
        self.cores
            .iter()
            .map(|core| if let Core::Rtl(driver) = core { Some(driver.clocks()) } else { None })
            .sum()
    }
}

impl Core {
    /// With what its times lack.
    fn nic(&mut self) -> (&mut dyn Nic, u64) {
        match self {
            Self::Rtl(driver) => (&mut **driver, 0),
            Self::Model { nic, skipped_ns, .. } => (&mut **nic, *skipped_ns),
        }
    }

    fn advance(&mut self, now_ns: u64) -> Result<()> {
        match self {
            Self::Rtl(driver) => driver.advance(now_ns),
            Self::Model { nic, skipped_ns, last_ns } => {
                if nic.next_wake_ns().is_none() {
                    *skipped_ns += (now_ns - *last_ns) / TURN_NS * TURN_NS;
                }
                *last_ns = now_ns;
                ensure!(
                    now_ns - *skipped_ns < MAX_MODEL_NS,
                    "the model cannot follow over four hours of congestion: split the capture"
                );
                nic.advance(now_ns - *skipped_ns)
            }
        }
    }
}
