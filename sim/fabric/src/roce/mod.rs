//! The built-in transport: reliable connections, with a congestion-control core in every NIC.
//!
//! A core is touched only when it has an input or asked to be woken, since clocking the RTL is what a run on it costs.
//! It answers at once, and the transport holds inputs and outputs back for the time that the hardware would take.

mod ack_clock;
mod connection;
mod cores;
mod engine;
mod entropy;
mod life_cycle;
mod misses;
mod nic;
mod receiver;
mod recovery;
mod sender;
mod settings;
mod trace;
mod transmit;
mod verdicts;

use crate::packet::{Extension, Flags, Kind, Packet};
use crate::prefetch::{prefetch, prefetch_all};
use crate::random::{Purpose, Random};
use crate::topology::Link;
use crate::{Fabric, Lane, Outcome, PS_PER_NS, Parts, Plan, Simulation, Timer, Transport};
use anyhow::Result;
use connection::Connection;
pub use nic::Hardware;
use nic::{Nic, Side, call};
use rnic_cc_model::blocks::tracker::Release;
use rnic_cc_model::image::Image;
pub use settings::{Acks, Cache, Cnps, Paths, Policy, Program, Recovery, Scope, Settings, Window};
pub use trace::Traced;

/// Beyond the latency of the memory, with the scan that finds the QP.
const MAX_MISS_NS: u64 = 5_000;
/// More than any event waits for the engine.
const MAX_ENGINE_CLOCKS: u64 = 20_000;

/// What a timer is for.
#[derive(Clone, Copy)]
enum Due {
    /// The sender may have waited too long for an ACK.
    Timeout,
    /// The receiver may have held an ACK back for long enough.
    Ack,
    /// What the core put out is through its pipeline, and any miss is over.
    Permit,
    CnpOut,
    /// A CNP is through the sender's pipeline.
    CnpIn,
    /// The engine has handled a batch of events.
    SenderBatch,
    ReceiverBatch,
}

impl Due {
    const ALL: [Self; 7] = [
        Self::Timeout,
        Self::Ack,
        Self::Permit,
        Self::CnpOut,
        Self::CnpIn,
        Self::SenderBatch,
        Self::ReceiverBatch,
    ];

    fn of(self, flow: usize, subflow: u8) -> Timer {
        Timer { flow: flow as u32, kind: self as u8, subflow }
    }
}

/// A fixed time, with the lane of its timers.
#[derive(Clone, Copy)]
struct Delay {
    ps: u64,
    lane: Lane,
}

impl Delay {
    const NONE: Self = Self { ps: 0, lane: Lane::ANY };

    fn new(fabric: &mut Fabric, ps: u64) -> Self {
        if ps == 0 { Self::NONE } else { Self { ps, lane: fabric.lane(ps) } }
    }
}

fn clocks_ps(clocks: u64, clock_khz: u64) -> u64 {
    (clocks * 1_000_000_000).div_ceil(clock_khz)
}

/// How long a pacer holds a QP for these bytes.
fn pacing_ps(bytes: u16, rate_kbps: u32) -> u64 {
    u64::from(bytes) * 8_000_000_000 / u64::from(rate_kbps.max(1))
}

/// RoCE's reliable connections, with the choices of [`Settings`].
pub struct Roce<'a> {
    settings: &'a Settings,
    hardware: Option<Box<dyn Hardware + 'a>>,
    nics: Vec<Nic>,
    /// By flow, while it is open.
    connections: Vec<Option<Box<Connection>>>,
    /// Packets can be lost or trimmed.
    lossy: bool,
    /// Receivers keep packets that come early, and say which they have.
    reorders: bool,
    /// The rows of history in a selector.
    destinations: usize,
    cnp_out: Delay,
    cnp_in: Delay,
    ack_delay: Delay,
    /// By program and handler.
    service_clocks: Vec<Vec<u64>>,
    random: Random,
    /// Room for what a tracker releases.
    released: Vec<Release>,
    trace: Option<Box<trace::Trace<'a>>>,
}

impl<'a> Roce<'a> {
    /// With the models of the hardware.
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            hardware: None,
            nics: Vec::new(),
            connections: Vec::new(),
            lossy: false,
            reorders: false,
            destinations: 0,
            cnp_out: Delay::NONE,
            cnp_in: Delay::NONE,
            ack_delay: Delay::NONE,
            service_clocks: Vec::new(),
            random: Random::new(settings.seed, Purpose::Paths),
            released: Vec::new(),
            trace: None,
        }
    }

    /// With something else in their place.
    pub fn with_hardware(settings: &'a Settings, hardware: impl Hardware + 'a) -> Self {
        Self { hardware: Some(Box::new(hardware)), ..Self::new(settings) }
    }

    /// Runs a plan to its end. Unlike [`Simulation::run`] it is not generic, so the event loop is compiled once, in
    /// this crate, and not again in each crate that calls it.
    pub fn run(self, plan: &'a Plan, parts: Parts<'a>, progress: &mut dyn FnMut(f64)) -> Result<Outcome> {
        Simulation::new(plan, parts, self)?.run(progress)
    }

    /// Gives one of the settings' programs other constants, in every core that has it.
    pub fn reload(&mut self, program: usize, image: &Image) -> Result<()> {
        self.nics.iter_mut().try_for_each(|nic| {
            nic.program_number(program).map_or(Ok(()), |number| call!(nic.core, load(number, image)))
        })
    }

    #[inline(always)]
    fn connection(&mut self, flow: usize) -> &mut Connection {
        self.connections[flow].as_deref_mut().expect("the flow is open")
    }
}

impl Transport for Roce<'_> {
    fn start(&mut self, fabric: &mut Fabric) -> Result<()> {
        self.make_nics(fabric)
    }

    fn open(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        self.connect(fabric, flow)
    }

    fn post(&mut self, fabric: &mut Fabric, flow: usize) {
        let connection = self.connection(flow);
        connection.sender.ready += connection.sizes.message_packets;
        connection.ask_for_turn(fabric);
    }

    #[inline]
    fn take_turn(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        self.send_data(fabric, flow)
    }

    fn receive(&mut self, fabric: &mut Fabric, packet: Packet) -> Result<()> {
        let flow = packet.flow as usize;
        if self.connections[flow].is_none() {
            fabric.extensions.remove(packet.extension);
            return Ok(());
        }
        if packet.kind == Kind::Data {
            return self.take_data(fabric, packet);
        }
        if packet.kind == Kind::Cnp || packet.flags.has(Flags::CNP) {
            self.take_cnp(fabric, flow)?;
        }
        match packet.kind {
            Kind::Ack | Kind::Nak => self.take_ack(fabric, &packet)?,
            Kind::Trimmed => self.take_trimmed(fabric, &packet)?,
            Kind::TrimNak => self.take_trim_nak(fabric, &packet)?,
            _ => {}
        }
        if let Some(id) = packet.extension {
            let Extension { grant, subflow, path, .. } = fabric.extensions[id];
            fabric.extensions.remove(packet.extension);
            if let Some(grant) = grant.filter(|_| self.connections[flow].is_some()) {
                self.take_grant(fabric, flow, subflow, path, grant)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn expect(&self, packet: &Packet) {
        let connection = self.connections[packet.flow as usize].as_deref();
        prefetch(connection);
        prefetch(connection.map(|own| &own.receiver));
        prefetch(connection.map(|own| &own.sender.acked));
        prefetch(connection.map(|own| &own.subflows));
        prefetch(connection.map(|own| &own.nics));
    }

    #[inline]
    fn expect_soon(&self, packet: &Packet) {
        let Some(connection) = self.connections[packet.flow as usize].as_deref() else { return };
        prefetch(connection.entropies.as_deref());
        if packet.kind == Kind::Data {
            connection.receiver.prefetch();
            prefetch(self.nics.get(connection.nics[1] as usize).map(|nic| &nic.blocks));
        } else {
            prefetch_all(connection.sender.scoreboard.as_deref());
            prefetch_all(self.nics.get(connection.nics[0] as usize));
        }
    }

    fn expire(&mut self, fabric: &mut Fabric, Timer { flow, kind, subflow }: Timer) -> Result<()> {
        let flow = flow as usize;
        let Some(connection) = self.connections[flow].as_deref_mut() else { return Ok(()) };
        match Due::ALL[usize::from(kind)] {
            Due::Timeout => return self.time_out(fabric, flow),
            Due::Ack => self.end_ack_delay(fabric, flow),
            Due::Permit => connection.permit(fabric, subflow),
            Due::CnpOut => self.send_cnp(fabric, flow),
            Due::CnpIn => return self.notify(fabric, flow),
            Due::SenderBatch => return self.end_batch(fabric, flow, subflow, Side::Sender),
            Due::ReceiverBatch => return self.end_batch(fabric, flow, subflow, Side::Receiver),
        }
        Ok(())
    }

    fn wake(&mut self, fabric: &mut Fabric, nic: usize) -> Result<()> {
        call!(self.nics[nic].core, advance(fabric.now_ps() / PS_PER_NS))?;
        self.serve(fabric, nic);
        self.trace_timer(fabric)
    }

    #[inline]
    fn next_wake_ns(&mut self, nic: usize) -> Option<u64> {
        call!(self.nics[nic].core, next_wake_ns())
    }

    fn longest_wait_ps(&self, fabric: &Fabric) -> u64 {
        let (settings, flows) = (self.settings, self.connections.len() as u64);
        let paced =
            Link { rate_kbps: settings.parameters.min_rate_kbps.get().max(1), delay_ns: 0, loss: 0.0 };
        let waits_ps = [
            paced.sending_ps(fabric.plan.framing().packet_bytes()) * settings.acks.every,
            2 * self.ack_delay.ps,
            // Every flow may miss at once.
            settings.cache.map_or(0, |cache| flows * (cache.latency_ns + MAX_MISS_NS) * PS_PER_NS),
            settings
                .clock_khz
                .filter(|_| !settings.programs.is_empty())
                .map_or(0, |khz| clocks_ps(MAX_ENGINE_CLOCKS, khz)),
            (u64::from(self.lossy) * settings.acks.timeout_ns * PS_PER_NS) << recovery::MAX_DOUBLINGS,
        ];
        waits_ps.into_iter().fold(0, u64::saturating_add)
    }

    fn finish(&mut self, fabric: &mut Fabric) -> Result<()> {
        self.audit(fabric)
    }
}
