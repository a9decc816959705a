//! The event core as a NIC.

use super::Level;
use super::memory::{self, Memory, Timing};
use super::pins::{Cached, EventDevice, EventInputs, EventOutputs};
use super::stepper::{Ports, Stepper, qp_number, refusal};
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::isa::MAX_STATE_WORDS;
use rnic_cc::ports::{Command, Event, Feedback, Load, Operation, Trace};
use rnic_cc::registers::{CacheSettings, Parameters};
use rnic_cc_model::hint::Hint;
use rnic_cc_model::image::Image;
use rnic_cc_model::nic::{CacheCounts, Connection, MarkCounts, Nic, Output, ProgramState};

/// Sends each CNP on the clock after the core asks for it, and keeps the tally.
#[derive(Default)]
struct EventPorts {
    counts: MarkCounts,
    /// As the last read command showed them.
    state_words: [u64; MAX_STATE_WORDS],
}

impl Ports for EventPorts {
    type Inputs = EventInputs;
    type Outputs = EventOutputs;

    fn observe(
        &mut self,
        outputs: &EventOutputs,
        inputs: &mut EventInputs,
    ) -> Result<Option<(u32, Vec<u8>)>> {
        let EventOutputs { notify, tally, marks_waiting, .. } = outputs;
        self.counts.accepted += u64::from(tally.mark_accepted);
        self.counts.merged += u64::from(tally.mark_merged);
        self.counts.dropped += u64::from(tally.mark_dropped);
        self.counts.answered += u64::from(notify.valid);
        self.counts.waiting = marks_waiting.get();
        let word = outputs.program_state.0;
        if word.valid {
            self.state_words[word.number.index()] = word.value.get();
        }
        inputs.notify_done = notify.valid;
        Ok(notify.valid.then(|| (notify.qp.get() as u32, Hint(outputs.notify_hint.0.get() as u16).tail())))
    }
}

pub struct EventDriver {
    stepper: Stepper<EventPorts>,
    has_hints: bool,
}

impl EventDriver {
    pub fn new(level: Level, build: Build, parameters: Parameters) -> Result<Self> {
        let device = memory::attach(level.event_device(build)?, build, Memory::new(Timing::default()));
        Self::with_device(device, build, parameters)
    }

    pub fn with_device(device: EventDevice, build: Build, parameters: Parameters) -> Result<Self> {
        let inputs = EventInputs {
            cfg: parameters,
            notify_limit: 16.into(),
            cfg_in: Cached(CacheSettings::at_reset()),
            ..Default::default()
        };
        Ok(Self {
            stepper: Stepper::new(device, build, EventPorts::default(), inputs)?,
            has_hints: build.hints(),
        })
    }

    /// Writes every clock from now on to `waves`, in a scope of this name.
    pub fn record(&mut self, waves: &Waves, name: &str) {
        self.stepper.record(waves, name);
    }

    pub fn clocks(&self) -> u64 {
        self.stepper.clocks
    }

    /// Changes the parameters from now on.
    pub fn configure(&mut self, parameters: Parameters) -> Result<()> {
        self.stepper.begin()?;
        self.stepper.inputs.cfg = parameters;
        self.stepper.finish()
    }

    /// The QP's context as it stands now.
    pub fn report(&mut self, qp: u32) -> Result<Trace> {
        self.command(Operation::Read, qp, 0)?;
        Ok(self.stepper.outputs.report)
    }

    /// The QP's window, bytes in flight and state, unless it runs DCQCN.
    pub fn program_state(&mut self, qp: u32) -> Result<Option<ProgramState>> {
        self.command(Operation::Read, qp, 0)?;
        let report = self.stepper.outputs.program_report.0;
        Ok(report.has_program.then_some(ProgramState {
            window_bytes: report.has_window.then_some(report.window_bytes.get() as u32),
            in_flight_bytes: report.in_flight_bytes.get() as u32,
            words: self.stepper.ports.state_words,
        }))
    }

    /// Stores each word at its address, whatever it is.
    pub fn load_words(&mut self, words: &[(usize, u64)]) -> Result<()> {
        for &(address, word) in words {
            self.stepper.inputs.load.0 =
                Load { valid: true, address: (address as u64).into(), word: word.into() };
            self.stepper.tick()?;
        }
        self.stepper.inputs.load.0.valid = false;
        self.stepper.finish()
    }

    /// Offers the events back to back.
    pub fn burst(&mut self, events: &[Feedback]) -> Result<()> {
        self.stepper.feedback(events)
    }

    fn command(&mut self, operation: Operation, qp: u32, traffic_class: u8) -> Result<()> {
        let stepper = &mut self.stepper;
        let traffic_class = u64::from(traffic_class).into();
        stepper.begin()?;
        stepper.inputs.command = Command { valid: true, operation, qp: qp_number(qp)?, traffic_class };
        stepper.transfer("take a command", |outputs| outputs.command_ready)?;
        stepper.inputs.command.valid = false;
        stepper.wait("answer a command", |stepper| stepper.outputs.response.valid)?;
        let refused = stepper.outputs.response.refused;
        stepper.finish()?;
        ensure!(!refused, refusal(operation, qp));
        Ok(())
    }

    fn offer(
        &mut self,
        qp: u32,
        port: impl Fn(&mut EventInputs) -> &mut Event,
        ready: impl Fn(&EventOutputs) -> bool,
    ) -> Result<()> {
        self.stepper.begin()?;
        *port(&mut self.stepper.inputs) = Event { valid: true, qp: qp_number(qp)? };
        self.stepper.transfer("take an event", ready)?;
        port(&mut self.stepper.inputs).valid = false;
        self.stepper.finish()
    }
}

impl Nic for EventDriver {
    fn advance(&mut self, now_ns: u64) -> Result<()> {
        self.stepper.advance(now_ns)
    }

    fn next_wake_ns(&mut self) -> Option<u64> {
        self.stepper.next_wake_ns()
    }

    fn start(&mut self, connection: &Connection) -> Result<()> {
        self.command(Operation::Start, connection.qp, connection.traffic_class)
    }

    fn fail(&mut self, qp: u32) -> Result<()> {
        self.command(Operation::Fail, qp, 0)
    }

    fn reset(&mut self, qp: u32) -> Result<()> {
        self.command(Operation::Reset, qp, 0)
    }

    fn sent(&mut self, qp: u32, bytes: u16) -> Result<()> {
        self.stepper.sent(qp, bytes)
    }

    fn marked_packet(&mut self, qp: u32, udp_bytes: u16) -> Result<()> {
        if self.has_hints {
            self.stepper.begin()?;
            self.stepper.inputs.mark_bytes.0 = u64::from(udp_bytes).into();
            self.stepper.tick()?;
            self.stepper.inputs.mark_bytes.0 = 0.into();
        }
        self.offer(qp, |inputs| &mut inputs.mark, |outputs| outputs.mark_ready)
    }

    fn notified(&mut self, qp: u32, frame: &[u8]) -> Result<()> {
        self.stepper.inputs.cnp_hint.0 = u64::from(Hint::of(frame).0).into();
        self.offer(qp, |inputs| &mut inputs.cnp, |outputs| outputs.cnp_ready)
    }

    fn next_output(&mut self) -> Option<Output> {
        self.stepper.effects.pop()
    }

    fn load(&mut self, program: u8, image: &Image) -> Result<()> {
        let words = self.stepper.words_to_load(program, image)?;
        self.load_words(&words)
    }

    fn choose_program(&mut self, program: u8) -> Result<()> {
        self.stepper.inputs.command_program.0 = u64::from(program).into();
        Ok(())
    }

    fn feedback(&mut self, feedback: &Feedback) -> Result<()> {
        self.stepper.feedback(&[*feedback])
    }

    fn configure_cache(&mut self, settings: CacheSettings) -> Result<()> {
        self.stepper.inputs.cfg_in.0 = settings;
        self.stepper.finish()
    }

    fn cache_counts(&self) -> CacheCounts {
        self.stepper.cache_counts
    }

    fn mark_counts(&mut self) -> Result<MarkCounts> {
        Ok(self.stepper.ports.counts)
    }
}
