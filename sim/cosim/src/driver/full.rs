//! The full core as a NIC: frames on its stream ports, and set-up through its registers.

use super::Level;
use super::memory::{self, Memory, Timing};
use super::pins::{FullDevice, FullInputs, FullOutputs};
use super::stepper::{Ports, Stepper, qp_number, refusal};
use crate::wave::Waves;
use anyhow::{Result, anyhow, ensure};
use rnic_cc::Build;
use rnic_cc::constants::LEAST_UDP_BYTES;
use rnic_cc::ports::{Feedback, Operation, Parsed, TapControl, Verdict};
use rnic_cc::registers::{self, CacheSettings, Parameters, Register, Setup};
use rnic_cc_frames::frame::{self, Packet};
use rnic_cc_model::hint::{Hint, TAIL_BYTES};
use rnic_cc_model::image::Image;
use rnic_cc_model::nic::{CacheCounts, Connection, MarkCounts, Nic, Output};
use std::collections::HashMap;
use std::net::IpAddr;

/// The source address, destination address and destination QP of a QP's CNPs.
type Route = (IpAddr, IpAddr, u32);

fn route(connection: &Connection) -> Route {
    (connection.local_ip, connection.peer_ip, connection.peer_qp)
}

/// Gathers the frames of the CNP port. A frame names only the peer's QP, so its route tells whose it is.
#[derive(Default)]
struct FullPorts {
    owners: HashMap<Route, u32>,
    frame: Vec<u8>,
}

impl Ports for FullPorts {
    type Inputs = FullInputs;
    type Outputs = FullOutputs;

    fn observe(&mut self, outputs: &FullOutputs, _: &mut FullInputs) -> Result<Option<(u32, Vec<u8>)>> {
        if !outputs.m_axis_cnp.tvalid {
            return Ok(None);
        }
        self.frame.extend(outputs.beat());
        if !outputs.m_axis_cnp.tlast {
            return Ok(None);
        }
        let frame = std::mem::take(&mut self.frame);
        let decoded = frame::decode(&frame, true);
        let header = decoded.header.filter(|_| decoded.verdict == Verdict::Cnp);
        let owner = header.and_then(|header| self.owners.get(&(header.src_ip, header.dst_ip, header.qp)));
        let qp =
            owner.ok_or_else(|| anyhow!("the core sent a frame that is no CNP of its QPs: {frame:02x?}"))?;
        Ok(Some((*qp, frame)))
    }
}

/// The register writes that describe a connection to the `Start` command.
pub fn setup_for(connection: &Connection) -> Result<Vec<(Register, u32)>> {
    use registers::*;
    let Connection { qp, local_ip, peer_ip, ref tags, .. } = *connection;
    ensure!(tags.len() <= 2, "QP {qp} has {} VLAN tags, and the core takes two", tags.len());
    ensure!(local_ip.is_ipv6() == peer_ip.is_ipv6(), "QP {qp} mixes IPv4 and IPv6 addresses");
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u32::from(byte));
    let words = |ip: IpAddr| match ip {
        IpAddr::V4(ip) => vec![ip.into()],
        IpAddr::V6(ip) => ip.octets().chunks(4).map(number).collect(),
    };
    let mut writes = vec![
        (QP_NUMBER, qp_number(qp)?.get() as u32),
        (QP_TRAFFIC_CLASS, connection.traffic_class.into()),
        (QP_PEER_NUMBER, qp_number(connection.peer_qp)?.get() as u32),
        (QP_PKEY, connection.pkey.into()),
        (QP_IPV6, local_ip.is_ipv6().into()),
        (QP_OUTER_TAG, tags.first().copied().unwrap_or(0)),
        (QP_INNER_TAG, tags.get(1).copied().unwrap_or(0)),
        (QP_LOCAL_MAC_HIGH, number(&connection.local_mac[..2])),
        (QP_LOCAL_MAC_LOW, number(&connection.local_mac[2..])),
        (QP_PEER_MAC_HIGH, number(&connection.peer_mac[..2])),
        (QP_PEER_MAC_LOW, number(&connection.peer_mac[2..])),
    ];
    writes.extend([QP_LOCAL_IP0, QP_LOCAL_IP1, QP_LOCAL_IP2, QP_LOCAL_IP3].into_iter().zip(words(local_ip)));
    writes.extend([QP_PEER_IP0, QP_PEER_IP1, QP_PEER_IP2, QP_PEER_IP3].into_iter().zip(words(peer_ip)));
    Ok(writes)
}

pub struct FullDriver {
    stepper: Stepper<FullPorts>,
    beat_bytes: usize,
    has_hints: bool,
    /// What each setting holds, by offset.
    settings: HashMap<u16, u32>,
    connections: HashMap<u32, Connection>,
}

impl FullDriver {
    pub fn new(level: Level, build: Build, parameters: Parameters) -> Result<Self> {
        let device = memory::attach(level.full_device(build)?, build, Memory::new(Timing::default()));
        Self::with_device(device, build, parameters)
    }

    pub fn with_device(device: FullDevice, build: Build, parameters: Parameters) -> Result<Self> {
        let mut inputs = FullInputs { m_axis_cnp_tready: true, ..Default::default() };
        inputs.s_axil_in.bready = true;
        inputs.s_axil_in.rready = true;
        let settings =
            registers::of(build).filter_map(|register| Some((register.offset, register.setting?.reset)));
        let mut driver = Self {
            stepper: Stepper::new(device, build, FullPorts::default(), inputs)?,
            beat_bytes: build.width() / 8,
            has_hints: build.hints(),
            settings: settings.collect(),
            connections: HashMap::new(),
        };
        driver.configure(parameters)?;
        Ok(driver)
    }

    /// Writes every clock from now on to `waves`, in a scope of this name.
    pub fn record(&mut self, waves: &Waves, name: &str) {
        self.stepper.record(waves, name);
    }

    pub fn clocks(&self) -> u64 {
        self.stepper.clocks
    }

    /// Changes the parameters from now on, one register at a time.
    pub fn configure(&mut self, parameters: Parameters) -> Result<()> {
        parameters.values().try_for_each(|(register, value)| self.update(register, value))
    }

    /// Changes the settings of the parser, and of the CNPs of QPs that start from now on.
    pub fn configure_frames(&mut self, setup: Setup) -> Result<()> {
        let mut of_all_qps = setup.values().take_while(|&(register, _)| register != registers::QP_NUMBER);
        of_all_qps.try_for_each(|(register, value)| self.update(register, value))
    }

    /// Streams a frame in, and runs until it has had all of its effects.
    pub fn receive(&mut self, frame: &[u8]) -> Result<Parsed> {
        let stepper = &mut self.stepper;
        stepper.begin()?;
        let beats = frame.len().div_ceil(self.beat_bytes).max(1);
        let mut chunks = frame.chunks(self.beat_bytes);
        for beat in 1..=beats {
            stepper.inputs.put_beat(chunks.next().unwrap_or_default());
            stepper.inputs.s_axis_rx = TapControl { tvalid: true, tlast: beat == beats, tuser: false };
            stepper.tick()?;
        }
        stepper.inputs.s_axis_rx = TapControl::default();
        stepper.wait("judge a frame", |stepper| stepper.outputs.parsed.valid)?;
        let parsed = stepper.outputs.parsed;
        stepper.finish()?;
        Ok(parsed)
    }

    pub fn read(&mut self, register: Register) -> Result<u32> {
        let stepper = &mut self.stepper;
        stepper.begin()?;
        stepper.inputs.s_axil_in.araddr = u64::from(register.offset).into();
        stepper.inputs.s_axil_in.arvalid = true;
        stepper.transfer("take a read", |outputs| outputs.s_axil_out.arready)?;
        stepper.inputs.s_axil_in.arvalid = false;
        stepper.wait("answer a read", |stepper| stepper.outputs.s_axil_out.rvalid)?;
        let response = stepper.outputs.s_axil_out;
        stepper.tick()?;
        ensure!(!response.rresp.any(), "the core refused a read of {}", register.name);
        Ok(response.rdata.get() as u32)
    }

    pub fn write(&mut self, register: Register, value: u32) -> Result<()> {
        if !self.try_write(register, value)? {
            register.check(value.into())?;
            return Err(anyhow!("the core refused a write of {value} to {}", register.name));
        }
        Ok(())
    }

    /// Whether the core took the write.
    fn try_write(&mut self, register: Register, value: u32) -> Result<bool> {
        let stepper = &mut self.stepper;
        stepper.begin()?;
        let request = &mut stepper.inputs.s_axil_in;
        (request.awaddr, request.awvalid) = (u64::from(register.offset).into(), true);
        (request.wdata, request.wvalid) = (u64::from(value).into(), true);
        while stepper.inputs.s_axil_in.awvalid || stepper.inputs.s_axil_in.wvalid {
            stepper.wait("take a write", |stepper| {
                let (request, response) = (stepper.inputs.s_axil_in, stepper.outputs.s_axil_out);
                request.awvalid && response.awready || request.wvalid && response.wready
            })?;
            let response = stepper.outputs.s_axil_out;
            stepper.tick()?;
            stepper.inputs.s_axil_in.awvalid &= !response.awready;
            stepper.inputs.s_axil_in.wvalid &= !response.wready;
        }
        stepper.wait("answer a write", |stepper| stepper.outputs.s_axil_out.bvalid)?;
        let taken = !stepper.outputs.s_axil_out.bresp.any();
        stepper.tick()?;
        stepper.finish()?;
        if taken {
            self.settings.insert(register.offset, value);
        }
        Ok(taken)
    }

    /// Writes a setting unless it holds the value already.
    fn update(&mut self, register: Register, value: u32) -> Result<()> {
        if self.settings.get(&register.offset) == Some(&value) { Ok(()) } else { self.write(register, value) }
    }

    fn command(&mut self, operation: Operation, qp: u32) -> Result<()> {
        self.update(registers::QP_NUMBER, qp)?;
        ensure!(self.try_write(registers::QP_COMMAND, operation as u32)?, refusal(operation, qp));
        Ok(())
    }

    /// An empty data packet for the QP, which need not be in the table.
    fn packet_to(&self, qp: u32) -> Packet {
        let nowhere = IpAddr::from([0; 4]);
        Packet::to(self.connections.get(&qp).unwrap_or(&Connection {
            qp,
            peer_qp: 0,
            traffic_class: 0,
            pkey: 0,
            local_mac: [0; 6],
            peer_mac: [0; 6],
            local_ip: nowhere,
            peer_ip: nowhere,
            tags: Vec::new(),
        }))
    }

    fn deliver(&mut self, qp: u32, frame: &[u8], verdict: Verdict) -> Result<()> {
        let parsed = self.receive(frame)?;
        let found = (parsed.verdict, parsed.qp.get() as u32);
        ensure!(found == (verdict, qp), "the core parsed a frame as {found:?}, not as {:?}", (verdict, qp));
        Ok(())
    }
}

impl Nic for FullDriver {
    fn advance(&mut self, now_ns: u64) -> Result<()> {
        self.stepper.advance(now_ns)
    }

    fn next_wake_ns(&mut self) -> Option<u64> {
        self.stepper.next_wake_ns()
    }

    fn start(&mut self, connection: &Connection) -> Result<()> {
        for (register, value) in setup_for(connection)? {
            self.update(register, value)?;
        }
        self.command(Operation::Start, connection.qp)?;
        self.stepper.ports.owners.insert(route(connection), connection.qp);
        self.connections.insert(connection.qp, connection.clone());
        Ok(())
    }

    fn fail(&mut self, qp: u32) -> Result<()> {
        self.command(Operation::Fail, qp)
    }

    fn reset(&mut self, qp: u32) -> Result<()> {
        self.command(Operation::Reset, qp)?;
        let owners = &mut self.stepper.ports.owners;
        if let Some(route) = self.connections.remove(&qp).as_ref().map(route)
            && owners.get(&route) == Some(&qp)
        {
            owners.remove(&route);
        }
        Ok(())
    }

    fn sent(&mut self, qp: u32, bytes: u16) -> Result<()> {
        self.stepper.sent(qp, bytes)
    }

    /// Only rate hints depend on the payload, so other builds are spared its beats.
    fn marked_packet(&mut self, qp: u32, udp_bytes: u16) -> Result<()> {
        let payload_bytes = if self.has_hints { udp_bytes.saturating_sub(LEAST_UDP_BYTES as u16) } else { 0 };
        self.deliver(qp, &self.packet_to(qp).payload(payload_bytes.into()).marked().bytes(), Verdict::Marked)
    }

    /// A peer that builds no frames gives at most a hint, and a CNP is made up for it.
    fn notified(&mut self, qp: u32, frame: &[u8]) -> Result<()> {
        match frame.len() {
            ..=TAIL_BYTES => {
                self.deliver(qp, &self.packet_to(qp).hinted_cnp(Hint::of(frame)).bytes(), Verdict::Cnp)
            }
            _ => self.deliver(qp, frame, Verdict::Cnp),
        }
    }

    fn next_output(&mut self) -> Option<Output> {
        self.stepper.effects.pop()
    }

    fn load(&mut self, program: u8, image: &Image) -> Result<()> {
        for (address, word) in self.stepper.words_to_load(program, image)? {
            self.update(registers::PROGRAM_ADDRESS, address as u32)?;
            self.update(registers::PROGRAM_HIGH, (word >> 32) as u32)?;
            self.write(registers::PROGRAM_WORD, word as u32)?;
        }
        Ok(())
    }

    fn choose_program(&mut self, program: u8) -> Result<()> {
        self.update(registers::QP_PROGRAM, program.into())
    }

    fn feedback(&mut self, feedback: &Feedback) -> Result<()> {
        self.stepper.feedback(&[*feedback])
    }

    fn configure_cache(&mut self, settings: CacheSettings) -> Result<()> {
        settings.values().try_for_each(|(register, value)| self.update(register, value))
    }

    fn cache_counts(&self) -> CacheCounts {
        self.stepper.cache_counts
    }

    fn mark_counts(&mut self) -> Result<MarkCounts> {
        Ok(MarkCounts {
            accepted: self.read(registers::MARKS_ACCEPTED)?.into(),
            answered: self.read(registers::MARKS_ANSWERED)?.into(),
            merged: self.read(registers::MARKS_MERGED)?.into(),
            waiting: self.read(registers::MARKS_WAITING)?.into(),
            dropped: self.read(registers::MARKS_DROPPED)?.into(),
        })
    }
}
