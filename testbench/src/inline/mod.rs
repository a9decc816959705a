//! The inline core between a stack and a MAC, with every frame checked on its way through.

pub mod paths;
pub mod rc;
mod scoreboard;
pub mod star;
pub mod stimulus;
mod stream;

pub use stream::{Passed, Source};

use crate::{devices, random};
use anyhow::{Result, bail, ensure};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rnic_cc::ports::{Operation, QpRequest};
use rnic_cc::registers::{QP_COMMAND, QP_NUMBER, Register};
use rnic_cc::{Build, Inline};
use rnic_cc_cosim::driver::pins::{InlineDevice, InlineInputs, InlineOutputs};
use rnic_cc_model::nic::Connection;
use scoreboard::Scoreboard;
use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use stream::Sink;

/// No reset, access or command takes this many clocks.
const PATIENCE_CLOCKS: u64 = 40_000;

/// With the default options, and these changes.
pub fn build(qps: usize, width: usize, change: impl FnOnce(&mut Inline)) -> Build {
    let mut inline = Inline::for_width(width);
    change(&mut inline);
    let build = Build::new(qps, width).and_then(|build| match inline.program {
        [] if inline.reorder_bytes == 0 => Ok(build),
        _ => build.with_engine(1),
    });
    build.and_then(|build| build.with_inline(inline)).expect("the sizes are valid")
}

/// The same with multi-path.
pub fn multipath_build(qps: usize, width: usize, change: impl FnOnce(&mut Inline)) -> Build {
    build(qps, width, |inline| {
        *inline = Inline::multipath_for_width(width);
        change(inline);
    })
}

pub struct InlineBench {
    device: InlineDevice,
    pub inputs: InlineInputs,
    pub outputs: InlineOutputs,
    pub clock: u64,
    pub from_stack: Source,
    pub from_mac: Source,
    pub to_mac: VecDeque<Passed>,
    pub to_stack: VecDeque<Passed>,
    /// The share of clocks on which the MAC takes no beat.
    pub stalls: f64,
    /// Each paired QPN's row, by the `binding` port.
    pub rows: BTreeMap<u32, usize>,
    sinks: [Sink; 2],
    scoreboard: Scoreboard,
    rng: ChaCha8Rng,
}

impl InlineBench {
    pub fn new(build: Build) -> Result<Self> {
        Self::with_device(devices::inline(build)?, build)
    }

    pub fn with_device(device: InlineDevice, build: Build) -> Result<Self> {
        let mut bench = Self {
            device,
            inputs: InlineInputs::default(),
            outputs: InlineOutputs::default(),
            clock: 0,
            from_stack: Source::new(build.width() / 8),
            from_mac: Source::new(build.width() / 8),
            to_mac: VecDeque::new(),
            to_stack: VecDeque::new(),
            stalls: 0.0,
            rows: BTreeMap::new(),
            sinks: Default::default(),
            scoreboard: Scoreboard::new(build.multipath()),
            rng: random::seeded(0),
        };
        bench.reset().map(|()| bench)
    }

    /// One clock of `rst`, which the stack and the MAC share. Then it waits for `init_done`.
    pub fn reset(&mut self) -> Result<()> {
        self.inputs = InlineInputs { rst: true, ..InlineInputs::default() };
        self.outputs = *self.device.tick(&self.inputs);
        self.inputs.rst = false;
        [&mut self.from_stack, &mut self.from_mac].into_iter().for_each(Source::clear);
        (self.sinks, self.rows) = Default::default();
        self.scoreboard.clear();
        self.wait("finish its reset", |bench| bench.outputs.init_done)
    }

    pub fn tick(&mut self) -> Result<()> {
        let (before, inputs, clock) = (self.outputs, &mut self.inputs, self.clock);
        if let Some(beat) = self.from_stack.offer(&mut self.rng) {
            (inputs.s_axis_tx_tdata, inputs.s_axis_tx_tkeep, inputs.s_axis_tx) = beat;
        }
        if let Some(beat) = self.from_mac.offer(&mut self.rng) {
            (inputs.s_axis_rx_tdata, inputs.s_axis_rx_tkeep, inputs.s_axis_rx) = beat;
        }
        inputs.m_axis_tx_tready = !self.rng.random_bool(self.stalls);
        self.outputs = *self.device.tick(inputs);
        self.clock += 1;

        if let Some(frame) = self.from_stack.advance(before.s_axis_tx_tready, clock) {
            self.scoreboard.sent(frame);
        }
        if let Some(frame) = self.from_mac.advance(true, clock) {
            self.scoreboard.received(frame);
        }
        let beat =
            |outputs: &InlineOutputs| (outputs.m_axis_tx_tdata, outputs.m_axis_tx_tkeep, outputs.m_axis_tx);
        if before.m_axis_tx.tvalid && !inputs.m_axis_tx_tready {
            ensure!(beat(&before) == beat(&self.outputs), "a stalled beat changed at clock {clock}");
        } else if let Some(frame) = self.sinks[0].take(beat(&before), clock) {
            self.to_mac.push_back(self.scoreboard.left(frame, self.from_stack.gaps == 0.0)?);
        }
        let beat = (before.m_axis_rx_tdata, before.m_axis_rx_tkeep, before.m_axis_rx);
        if let Some(frame) = self.sinks[1].take(beat, clock) {
            self.to_stack.push_back(self.scoreboard.delivered(frame)?);
        }
        let binding = self.outputs.binding;
        if binding.valid && self.outputs.init_done && binding.paired {
            self.rows.insert(binding.qp.get() as u32, binding.row.index());
        } else if binding.valid && self.outputs.init_done {
            self.rows.retain(|_, row| *row != binding.row.index());
        }
        Ok(())
    }

    pub fn run(&mut self, clocks: u64) -> Result<()> {
        (0..clocks).try_for_each(|_| self.tick())
    }

    pub fn wait(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> Result<()> {
        for _ in 0..PATIENCE_CLOCKS {
            if done(self) {
                return Ok(());
            }
            self.tick()?;
        }
        bail!("the core did not {what} in {PATIENCE_CLOCKS} clocks, by clock {}", self.clock)
    }

    /// Until every frame has come out, which shows that none was lost.
    pub fn drain(&mut self) -> Result<()> {
        let left = |bench: &Self| bench.from_stack.len() + bench.from_mac.len() + bench.scoreboard.len();
        while left(self) > 0 {
            let before = left(self);
            self.wait("pass every frame", |bench| left(bench) < before)?;
        }
        Ok(())
    }

    pub fn read(&mut self, register: Register) -> Result<u32> {
        self.read_at(register.offset)
    }

    pub fn read_at(&mut self, offset: u16) -> Result<u32> {
        let request = &mut self.inputs.s_axil_in;
        (request.araddr, request.arvalid, request.rready) = (u64::from(offset).into(), true, true);
        self.wait("take a read", |bench| bench.outputs.s_axil_out.arready)?;
        self.tick()?;
        self.inputs.s_axil_in.arvalid = false;
        self.wait("answer a read", |bench| bench.outputs.s_axil_out.rvalid)?;
        let response = self.outputs.s_axil_out;
        ensure!(!response.rresp.any(), "the core refused a read at {offset:#x}");
        self.tick().map(|()| response.rdata.get() as u32)
    }

    pub fn counts<const N: usize>(&mut self, registers: [Register; N]) -> Result<[u32; N]> {
        let values: Result<Vec<_>> = registers.into_iter().map(|register| self.read(register)).collect();
        Ok(values?.try_into().expect("there is a value for each"))
    }

    /// Whether the core took the write.
    pub fn write_at(&mut self, offset: u16, value: u32, strobes: u64) -> Result<bool> {
        let request = &mut self.inputs.s_axil_in;
        (request.awaddr, request.wdata) = (u64::from(offset).into(), u64::from(value).into());
        (request.awvalid, request.wvalid, request.bready) = (true, true, true);
        self.inputs.s_axil_wstrb = strobes.into();
        self.wait("take a write", |bench| bench.outputs.s_axil_out.awready)?;
        self.tick()?;
        (self.inputs.s_axil_in.awvalid, self.inputs.s_axil_in.wvalid) = (false, false);
        self.wait("answer a write", |bench| bench.outputs.s_axil_out.bvalid)?;
        let taken = !self.outputs.s_axil_out.bresp.any();
        self.tick().map(|()| taken)
    }

    pub fn write(&mut self, register: Register, value: u32) -> Result<()> {
        ensure!(
            self.write_at(register.offset, value, 0xF)?,
            "the core refused {value} for {}",
            register.name
        );
        Ok(())
    }

    /// Whether the core carried it out.
    pub fn command(&mut self, operation: Operation, qp: u32) -> Result<bool> {
        self.write(QP_NUMBER, qp)?;
        self.write_at(QP_COMMAND.offset, operation as u32, 0xF)
    }

    /// Opens or closes a QP at the port, and says whether the core did.
    pub fn request(&mut self, connection: &Connection, close: bool) -> Result<bool> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let word = |ip: IpAddr, word: usize| match ip {
            IpAddr::V4(ip) => number(&ip.octets()).into(),
            IpAddr::V6(ip) => number(&ip.octets()[4 * word..][..4]).into(),
        };
        let tag = |place: usize| u64::from(connection.tags.get(place).copied().unwrap_or(0)).into();
        let Connection { local_ip, peer_ip, .. } = *connection;
        self.inputs.qp_request = QpRequest {
            valid: true,
            close,
            local_qp: u64::from(connection.qp).into(),
            peer_qp: u64::from(connection.peer_qp).into(),
            traffic_class: u64::from(connection.traffic_class).into(),
            pkey: u64::from(connection.pkey).into(),
            ipv6: local_ip.is_ipv6(),
            outer_tag: tag(0),
            inner_tag: tag(1),
            local_mac: number(&connection.local_mac).into(),
            peer_mac: number(&connection.peer_mac).into(),
            local_ip0: word(local_ip, 0),
            local_ip1: word(local_ip, 1),
            local_ip2: word(local_ip, 2),
            local_ip3: word(local_ip, 3),
            peer_ip0: word(peer_ip, 0),
            peer_ip1: word(peer_ip, 1),
            peer_ip2: word(peer_ip, 2),
            peer_ip3: word(peer_ip, 3),
        };
        self.wait("answer a request", |bench| bench.outputs.qp_response.valid)?;
        let refused = self.outputs.qp_response.refused;
        self.tick()?;
        self.inputs.qp_request = QpRequest::default();
        Ok(!refused)
    }
}
