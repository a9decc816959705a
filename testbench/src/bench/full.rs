//! The bench around the full core. Every verdict is compared with the software decoder's, and
//! every CNP with the software builder's.

use super::axi::Master;
use super::streams::{Sink, Source};
use super::{Bench, Ports, Seen, World};
use crate::devices;
use anyhow::{Context, Result, ensure};
use rnic_cc::Build;
use rnic_cc::ports::{Operation, Verdict};
use rnic_cc::registers::{self, Parameters, Register, Setup};
use rnic_cc_cosim::driver::pins::{FullDevice, FullInputs, FullOutputs};
use rnic_cc_cosim::driver::setup_for;
use rnic_cc_frames::frame;
use rnic_cc_model::nic::Connection;
use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

/// What a wide sender keeps of a frame.
const FILTERED_BYTES: usize = 128;

pub type FullBench = Bench<FullPorts>;

/// A CNP that the core sent, as of its first beat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cnp {
    pub qp: u32,
    pub bytes: Vec<u8>,
    pub last_clock: u64,
}

pub struct FullPorts {
    pub master: Master,
    /// The verdict that each frame deserves, as of its last beat.
    pub arrivals: Vec<Seen<Verdict>>,
    pub cnps: Vec<Seen<Cnp>>,
    /// `tready` is low while this is set.
    pub blocked: bool,
    source: Source,
    sink: Sink,
    setup: Setup,
    unjudged: VecDeque<(Verdict, Option<u64>, Vec<u8>)>,
    verdict_counts: [u32; Verdict::ALL.len()],
    cnp_count: u32,
    peers: HashMap<u32, IpAddr>,
    /// The QP of each frame that the core may send.
    owners: HashMap<Vec<u8>, u32>,
}

impl Default for FullPorts {
    fn default() -> Self {
        Self {
            master: Master::default(),
            arrivals: Vec::new(),
            cnps: Vec::new(),
            blocked: false,
            source: Source::default(),
            sink: Sink::default(),
            setup: Setup::at_reset(),
            unjudged: VecDeque::new(),
            verdict_counts: Default::default(),
            cnp_count: 0,
            peers: HashMap::new(),
            owners: HashMap::new(),
        }
    }
}

impl Ports for FullPorts {
    type Inputs = FullInputs;
    type Outputs = FullOutputs;

    fn drive(&mut self, world: &mut World, inputs: &mut FullInputs) {
        self.master.drive(world, &mut inputs.s_axil_in);
        inputs.m_axis_cnp_tready = !self.blocked && !world.stalls();
        let Some((bytes, mac_error)) = self.source.drive(world, inputs) else { return };
        let decoded = frame::decode(&bytes, self.setup.require_df.any());
        let spoilt = mac_error && decoded.verdict != Verdict::Ignored;
        let (verdict, header) =
            if spoilt { (Verdict::MacError, None) } else { (decoded.verdict, decoded.header) };
        let too_long = header.as_ref().is_some_and(|header| header.bytes > FILTERED_BYTES);
        let verdict = if too_long && world.build.parses_only_cnps() { Verdict::Truncated } else { verdict };
        if let Some(header) = header.as_ref().filter(|_| verdict == Verdict::Cnp) {
            let stranger = self.peers.get(&header.qp).is_some_and(|&peer| peer != header.src_ip);
            if !(stranger && self.setup.check_peer.any()) {
                // Behind misses the tap can overrun, and so can the filter of a wide sender.
                let build = world.build;
                let certain = build.cache().is_none() && !build.parses_only_cnps() && build.role().sends();
                world.checker.offered_cnp(header.qp, certain);
            }
        }
        self.verdict_counts[verdict as usize] += 1;
        self.arrivals.push(world.seen(verdict));
        if !world.build.parses_only_cnps() {
            self.unjudged.push_back((verdict, header.map(|header| header.qp.into()), bytes));
        }
    }

    fn sample(&mut self, world: &mut World, inputs: &mut FullInputs, outputs: &FullOutputs) -> Result<()> {
        self.master.sample(&mut inputs.s_axil_in, outputs.s_axil_out)?;
        let parsed = outputs.parsed;
        if parsed.valid && outputs.init_done && !world.build.parses_only_cnps() {
            let (verdict, qp, bytes) = self.unjudged.pop_front().context("a verdict came without a frame")?;
            let right = parsed.verdict == verdict && qp.is_none_or(|qp| parsed.qp == qp);
            ensure!(right, "{parsed:?} should be {verdict:?} for QP {qp:?}: {bytes:02x?}");
        }
        if let Some(Seen { clock, ns, what: bytes }) =
            self.sink.sample(world, inputs.m_axis_cnp_tready, outputs)?
        {
            let qp = *self.owners.get(&bytes).with_context(|| format!("no QP has this CNP: {bytes:02x?}"))?;
            world.checker.cnp_begins(qp, ns)?;
            world.checker.cnp_left(qp, world.now_ns);
            self.cnps.push(Seen { clock, ns, what: Cnp { qp, bytes, last_clock: world.clock } });
            self.cnp_count += 1;
        }
        Ok(())
    }

    fn idle(&self) -> bool {
        self.source.frames.is_empty() && self.unjudged.is_empty() && self.master.idle()
    }

    fn at_reset(_: Parameters) -> FullInputs {
        FullInputs::default()
    }
}

impl FullBench {
    pub fn new(build: Build, parameters: Parameters) -> Result<Self> {
        Self::with_device(devices::full(build)?, build, parameters)
    }

    pub fn with_device(device: FullDevice, build: Build, parameters: Parameters) -> Result<Self> {
        let mut bench = Self::around(device, build, build.reset_parameters())?;
        bench.configure(parameters)?;
        Ok(bench)
    }

    /// Pulses `rst`, whatever is under way.
    pub fn reset_core(&mut self) -> Result<()> {
        self.restart(self.world.build.reset_parameters())
    }

    /// Queues a frame.
    pub fn receive(&mut self, frame: Vec<u8>) {
        self.ports.source.frames.push_back((frame, false));
    }

    /// Queues a frame that ends with `tuser` set.
    pub fn receive_spoilt(&mut self, frame: Vec<u8>) {
        self.ports.source.frames.push_back((frame, true));
    }

    /// Runs until the register port has answered, while the queues keep flowing.
    pub fn await_registers(&mut self) -> Result<()> {
        self.run_until("register response", |bench| bench.ports.master.idle())
    }

    /// `None` for SLVERR.
    pub fn try_read(&mut self, offset: u16) -> Result<Option<u32>> {
        self.ports.master.read(offset);
        self.await_registers()?;
        Ok(self.ports.master.data)
    }

    /// `false` for SLVERR.
    pub fn try_write(&mut self, offset: u16, value: u32) -> Result<bool> {
        self.ports.master.write(offset, value, [0, 0]);
        self.await_registers()?;
        Ok(self.ports.master.written)
    }

    pub fn read(&mut self, register: Register) -> Result<u32> {
        self.try_read(register.offset)?.with_context(|| format!("a read of {} was refused", register.name))
    }

    /// Writes a setting, and has the checks follow it. Settings that decide a verdict or a rate
    /// may change only while the core is at rest.
    pub fn write(&mut self, register: Register, value: u32) -> Result<()> {
        let mut parameters = self.world.checker.parameters();
        if parameters.set(register, value.into()).is_ok() {
            self.world.checker.configure(self.world.now_ns, parameters);
        } else {
            self.ports.setup.set(register, value.into())?;
        }
        ensure!(
            self.try_write(register.offset, value)?,
            "a write of {value} to {} was refused",
            register.name
        );
        Ok(())
    }

    /// Changes the parameters while the core is at rest.
    pub fn configure(&mut self, parameters: Parameters) -> Result<()> {
        self.empty_pipeline()?;
        let changes = parameters.values().zip(self.world.checker.parameters().values());
        self.holding_time(|bench| {
            for ((register, value), _) in changes.filter(|(new, old)| new != old) {
                bench.write(register, value)?;
                bench.empty_pipeline()?;
            }
            Ok(())
        })
    }

    /// Whether the start was accepted.
    pub fn try_start(&mut self, connection: &Connection) -> Result<bool> {
        for write in setup_for(connection)? {
            if !self.ports.setup.values().any(|held| held == write) {
                self.write(write.0, write.1)?;
            }
        }
        self.ports.owners.insert(frame::cnp_from(connection, &self.ports.setup), connection.qp);
        let accepted = self.command(Operation::Start, connection.qp)?;
        if accepted {
            self.ports.peers.insert(connection.qp, connection.peer_ip);
            let enabled = self.ports.setup.priority_mask.get_bit(frame::priority(connection) as usize);
            self.world.checker.started(connection.qp, if enabled { connection.traffic_class } else { 0 });
        }
        Ok(accepted)
    }

    pub fn start(&mut self, connection: &Connection) -> Result<()> {
        ensure!(self.try_start(connection)?, "the start of QP {} was refused", connection.qp);
        Ok(())
    }

    /// Runs a command while the queues keep flowing, and says whether it was accepted.
    pub fn command(&mut self, operation: Operation, qp: u32) -> Result<bool> {
        if self.ports.setup.qp_number != u64::from(qp) {
            self.write(registers::QP_NUMBER, qp)?;
        }
        if matches!(operation, Operation::Fail | Operation::Reset) {
            self.world.checker.stopping(qp);
            self.ports.peers.remove(&qp);
        }
        self.try_write(registers::QP_COMMAND.offset, operation as u32)
    }

    /// Settles, and checks that the counters account for every frame, mark and CNP.
    pub fn audit(&mut self) -> Result<()> {
        use registers::*;
        self.settle()?;
        self.holding_time(|bench| {
            let mut verdicts = bench.ports.verdict_counts;
            if bench.world.build.parses_only_cnps() {
                let (sent, judged, lost) =
                    (verdicts[Verdict::Cnp as usize], bench.read(RX_CNP)?, bench.read(RX_OVERRUN)?);
                ensure!(
                    (judged..=judged + lost).contains(&sent),
                    "{judged} of {sent} CNPs, and {lost} frames lost"
                );
                for (count, counter) in verdicts.iter_mut().zip(COUNTERS) {
                    *count = bench.read(*counter)?;
                }
            }
            let answered = bench.ports.cnp_count + bench.read(ANSWERS_DISCARDED)?;
            let accepted = bench.read(MARKS_ACCEPTED)?;
            let mut marks =
                vec![MARKS_UNKNOWN_QP, MARKS_WRONG_PEER, MARKS_OVERRUN, MARKS_IGNORED, MARKS_ACCEPTED];
            marks.extend(bench.world.build.cache().map(|_| MARKS_SHED));
            let fates = [MARKS_ANSWERED, MARKS_MERGED, MARKS_WAITING, MARKS_DROPPED];
            let cnps =
                [CNPS_UNKNOWN_QP, CNPS_WRONG_PEER, CNPS_OVERRUN, CNPS_IGNORED, CNPS_SATURATED, CNPS_ACCEPTED];
            let sums: [(&[Register], u32); 4] = [
                (&marks, verdicts[Verdict::Marked as usize]),
                (&fates, accepted),
                (&[MARKS_ANSWERED], answered),
                (&cnps, verdicts[Verdict::Cnp as usize]),
            ];
            for (counters, expected) in COUNTERS.chunks(1).zip(verdicts).chain(sums) {
                let read = |counter: &Register| Ok((counter.name, bench.read(*counter)?));
                let counts = counters.iter().map(read).collect::<Result<Vec<_>>>()?;
                let sum: u32 = counts.iter().map(|count| count.1).sum();
                ensure!(sum == expected, "{counts:?} should add up to {expected}");
            }
            Ok(())
        })
    }
}
