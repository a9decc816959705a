//! An event core with the engine, clocked at 250 MHz while time runs.

use crate::devices;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::isa::PROGRAM_ADDRESSES;
use rnic_cc::ports::{Command, Event, Feedback, Load, Operation, Sent};
use rnic_cc::registers::Parameters;
use rnic_cc_cosim::driver::pins::{EventDevice, EventInputs, EventOutputs};
use rnic_cc_lang::Image;
use std::collections::VecDeque;

pub const CLOCK_NS: u64 = 4;
/// No reset or command takes this long.
const PATIENCE_CLOCKS: u64 = 100_000;

/// The queues are those of a NIC: each offers its oldest entry until the core takes it.
pub struct Clocked {
    pub feedback: VecDeque<Feedback>,
    pub sent: VecDeque<Sent>,
    pub cnps: VecDeque<Event>,
    pub outputs: EventOutputs,
    pub clocks: u64,
    /// Clocks on which feedback was offered and not taken.
    pub stalled_clocks: u64,
    inputs: EventInputs,
    device: EventDevice,
}

impl Clocked {
    /// The programs get the numbers from 1 up.
    pub fn new(build: Build, parameters: Parameters, programs: &[Image]) -> Result<Self> {
        let mut core = Self {
            feedback: VecDeque::new(),
            sent: VecDeque::new(),
            cnps: VecDeque::new(),
            outputs: EventOutputs::default(),
            clocks: 0,
            stalled_clocks: 0,
            inputs: EventInputs { rst: true, cfg: parameters, ..Default::default() },
            device: devices::event(build)?,
        };
        core.reset()?;
        for (index, image) in programs.iter().enumerate() {
            for (address, word) in image.words() {
                let address = ((PROGRAM_ADDRESSES * index + address) as u64).into();
                core.inputs.load.0 = Load { valid: true, address, word: word.into() };
                core.tick();
            }
        }
        core.inputs.load.0.valid = false;
        Ok(core)
    }

    pub fn now_ns(&self) -> u64 {
        CLOCK_NS * self.clocks
    }

    pub fn tick(&mut self) -> &EventOutputs {
        fn offer<T: Copy + Default>(queue: &mut VecDeque<T>, ready: bool) -> T {
            if ready { queue.pop_front() } else { queue.front().copied() }.unwrap_or_default()
        }
        self.stalled_clocks += u64::from(!self.feedback.is_empty() && !self.outputs.feedback_ready.0);
        self.inputs.now_ns = U::wrapping(self.now_ns());
        self.inputs.feedback.0 = offer(&mut self.feedback, self.outputs.feedback_ready.0);
        self.inputs.sent = offer(&mut self.sent, self.outputs.sent_ready);
        self.inputs.cnp = offer(&mut self.cnps, self.outputs.cnp_ready);
        self.outputs = *self.device.tick(&self.inputs);
        self.clocks += 1;
        &self.outputs
    }

    fn wait(&mut self, what: &str, done: impl Fn(&EventOutputs) -> bool) -> Result<()> {
        let start = self.clocks;
        while !done(&self.outputs) {
            ensure!(self.clocks - start < PATIENCE_CLOCKS, "the core did not {what}");
            self.tick();
        }
        Ok(())
    }

    pub fn reset(&mut self) -> Result<()> {
        self.inputs.rst = true;
        self.tick();
        self.inputs.rst = false;
        self.wait("finish its reset", |outputs| outputs.init_done)
    }

    /// Whether the core carried it out. What comes out meanwhile is lost, a start's permit too.
    pub fn command(&mut self, operation: Operation, qp: u32, program: u8) -> Result<bool> {
        self.wait("take a command", |outputs| outputs.command_ready)?;
        self.inputs.command_program.0 = u64::from(program).into();
        self.inputs.command =
            Command { valid: true, operation, qp: u64::from(qp).into(), traffic_class: 2.into() };
        self.tick();
        self.inputs.command.valid = false;
        self.wait("answer a command", |outputs| outputs.response.valid)?;
        Ok(!self.outputs.response.refused)
    }

    pub fn start(&mut self, qp: u32, program: u8) -> Result<()> {
        ensure!(self.command(Operation::Start, qp, program)?, "the core refused to start QP {qp}");
        Ok(())
    }
}
