//! The top that sits between a RoCE stack and its MAC.

use super::multipath::MultiPath;
use super::register_file::RegisterFile;
use super::transmit::TransmitPath;
use crate::cnp::builder::max_outstanding;
use crate::common::Sweep;
use crate::hdl::*;
use crate::ports::{
    AxiLiteRequest, AxiLiteResponse, Binding, ProgramReport, QpRequest, RateUpdate, Response, Sent,
    StateWord, TapControl, Trace, Verdict,
};
use crate::qp::cache::types::ToFrames;
use crate::qp::setup::QpSetup;
use crate::registers::{CounterPulses, InlineBank};
use crate::wire::{
    AckTracker, Arbiter, BootLoader, Classifier, Errors, Interrupt, LOG_BITS, Learner, Permits, QpCounters,
    RECORD_BITS, Receiver, Shaper, TimeSource,
};
use crate::{Build, BuildError, EventCore, Inline};

/// The bits of `QP_ROW` above the row.
const PAIRED_BIT: usize = 16;
const OPENED_BIT: usize = 17;

fn programmable(build: Build) -> bool {
    build.engine_lanes() > 0
}

fn swept_rows(build: Build, inline: Inline) -> usize {
    let records = if programmable(build) { 1 << RECORD_BITS } else { 0 };
    inline.pages(build).max(build.rows()).max(1 << LOG_BITS).max(records)
}

logic_block! {
    /// Congestion control with only frames at its ports: it learns the QPs, sets ECT, paces, and sends and takes CNPs.
    ///
    /// It works with the four streams connected and every other input low. Every output is a register. The streams have
    /// one signal per 64-bit lane, and a frame's first byte is in the low bits of lane 0.
    pub struct InlineCore(build: Build, inline: Inline) as with_options {
        /// The only clock, at the frequency that the core was built for.
        pub clk: Signal<In, Clock>,
        /// Synchronous, active high. One clock is enough.
        pub rst: Signal<In, bool>,
        /// The RAMs are clear. Until then the stack's frames wait, and received ones pass unseen.
        pub init_done: Signal<Out, bool>,
        /// Frames from the stack, without an FCS.
        pub s_axis_tx_tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        /// All ones, but in a last beat.
        pub s_axis_tx_tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        /// Their `tvalid`, `tlast` and `tuser`.
        pub s_axis_tx: Signal<In, TapControl>,
        /// Takes a beat from the stack.
        pub s_axis_tx_tready: Signal<Out, bool>,
        /// Frames to the MAC.
        pub m_axis_tx_tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        /// Their bytes.
        pub m_axis_tx_tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        /// Their `tvalid`, `tlast` and `tuser`.
        pub m_axis_tx: Signal<Out, TapControl>,
        /// The MAC takes a beat.
        pub m_axis_tx_tready: Signal<In, bool>,
        /// Frames from the MAC.
        pub s_axis_rx_tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        /// All ones, but in a last beat, where its ones must be the low bits.
        pub s_axis_rx_tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        /// Their `tvalid`, `tlast` and `tuser`.
        pub s_axis_rx: Signal<In, TapControl>,
        /// The same frames to the stack, without the CNPs.
        pub m_axis_rx_tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        /// Their bytes.
        pub m_axis_rx_tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        /// Their `tvalid`, `tlast` and `tuser`.
        pub m_axis_rx: Signal<Out, TapControl>,
        /// The master's side of the register port.
        pub s_axil_in: Signal<In, AxiLiteRequest>,
        /// The bytes of `s_axil_wdata` to write.
        pub s_axil_wstrb: Signal<In, U<4>>,
        /// The core's side of it.
        pub s_axil_out: Signal<Out, AxiLiteResponse>,
        /// High while `IRQ_STATUS` has a bit of `IRQ_ENABLE`.
        pub irq: Signal<Out, bool>,
        /// Opens or closes a QP. It holds until its response.
        pub qp_request: Signal<In, QpRequest>,
        /// A pulse that ends the request.
        pub qp_response: Signal<Out, Response>,
        /// A row has been paired with one of our QPNs, or no longer is.
        pub binding: Signal<Out, Binding>,
        /// A bit for each row: its QP may send.
        pub may_send: Vec<Signal<Out, U<64>>> = several(build.rows().div_ceil(64)),
        /// A row has a new rate.
        pub rate: Signal<Out, RateUpdate>,
        sweep: Sweep = Sweep::new(swept_rows(build, inline)),
        time: TimeSource = TimeSource::new(inline.clock_khz),
        registers: RegisterFile = RegisterFile::new(build),
        settings: InlineBank,
        interrupt: Interrupt = Interrupt::new(),
        classifier: Classifier = Classifier::new(build.lanes(), build.rows()),
        shaper: Shaper = Shaper::new(build.lanes(), build.rows(), inline.pages(build), inline.buffer_bytes > 0),
        arbiter: Arbiter = Arbiter::new(build.lanes()),
        receiver: Receiver = Receiver::new(build.lanes(), build.rows(), build.hints()),
        learner: Learner = Learner::new(build.lanes(), build.rows()),
        qp_counters: QpCounters = QpCounters::new(build.rows()),
        qp_setup: QpSetup = QpSetup::new(),
        events: EventCore = EventCore::new(build),
        permits: Permits = Permits::new(build.rows(), programmable(build)),
        transmit: TransmitPath = TransmitPath::new(build),
        tracker: Optional<AckTracker> = Optional::when(programmable(build), || AckTracker::new(build.rows())),
        paths: Optional<MultiPath> = Optional::when(build.multipath(), || MultiPath::new(build, inline.reorder_beats(build))),
        boot_loader: Optional<BootLoader> = Optional::when(!inline.program.is_empty(), || BootLoader::new(inline.program)),
        ready: DFF<bool>,
        /// The program of the QP that is being started.
        program: Optional<DFF<U<4>>> = optional(programmable(build)),
        /// What the registers' last command found, which the learner's own commands must not change.
        result: DFF<Response>,
        report: DFF<Trace>,
        program_report: Optional<DFF<ProgramReport>> = optional(programmable(build)),
        read_back: DFF<U<32>>,
        /// A verdict takes the place of a CNP in the builder.
        _max_outstanding: u64 = max_outstanding(build.lanes()) as u64 - u64::from(build.multipath()),
    }
}

impl InlineCore {
    /// Builds the core, with the default [`Inline`] options if the build has none.
    pub fn new(build: Build) -> Result<Self, BuildError> {
        let inline = build.inline().unwrap_or(Inline::for_width(build.width()));
        Ok(Self::with_options(build.with_inline(inline)?, inline))
    }
}

impl Logic for InlineCore {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.row.val();
        let ready = self.ready.q.val();
        let settings = self.settings.values.val();
        connect!(self => self.sweep, self.time, self.registers, self.classifier, self.shaper, self.receiver: rst);
        connect!(self => self.events, self.transmit: rst);
        connect!(self.time => self.learner, self.events, self.tracker: now_ns);
        self.classifier.sweep.next = sweep;
        self.shaper.sweep.next = sweep;
        self.receiver.sweep.next = sweep;
        self.learner.sweep.next = sweep;
        self.permits.sweep.next = sweep;
        self.tracker.sweep.next = sweep;
        self.boot_loader.open.next = self.events.init_done.val() && !self.rst.val();
        self.ready.d.next = !self.rst.val()
            && !sweep.valid
            && self.events.init_done.val()
            && self.registers.loaded.val()
            && !self.boot_loader.busy.val()
            && (self.paths.init_done.val() || !self.paths.is_present());
        self.init_done.next = ready;

        // From the stack to the MAC.
        self.classifier.set_ect.next = settings.set_ect.any();
        self.classifier.control.next = TapControl {
            tvalid: self.s_axis_tx.val().tvalid && self.shaper.tready.val(),
            ..self.s_axis_tx.val()
        };
        self.shaper.open.next = ready;
        self.shaper.control.next = self.s_axis_tx.val();
        self.s_axis_tx_tready.next = self.shaper.tready.val();
        connect!(self.classifier => self.shaper: frame);
        connect!(self.learner => self.shaper: capture);
        connect!(self.shaper => self.arbiter: beat);
        self.arbiter.clear.next = self.rst.val() || sweep.valid;
        self.arbiter.cnp.next = self.transmit.control.val();
        self.arbiter.tready.next = self.m_axis_tx_tready.val();
        self.m_axis_tx.next = self.arbiter.control.val();
        for lane in 0..self.s_axis_tx_tdata.len() {
            self.classifier.tdata[lane].next = self.s_axis_tx_tdata[lane].val();
            self.shaper.tdata[lane].next = self.s_axis_tx_tdata[lane].val();
            self.shaper.tkeep[lane].next = self.s_axis_tx_tkeep[lane].val();
            self.shaper.advance[lane].next = self.arbiter.advance[lane].val();
            self.arbiter.data[lane].next = self.shaper.data[lane].val();
            self.arbiter.keep[lane].next = self.shaper.keep[lane].val();
            self.arbiter.cnp_tdata[lane].next = self.transmit.tdata[lane].val();
            self.arbiter.cnp_tkeep[lane].next = self.transmit.tkeep[lane].val();
            self.transmit.tready[lane].next = self.arbiter.cnp_tready[lane].val();
            self.m_axis_tx_tdata[lane].next = self.arbiter.tdata[lane].val();
            self.m_axis_tx_tkeep[lane].next = self.arbiter.tkeep[lane].val();
            self.learner.captured_data[lane].next = self.arbiter.tdata[lane].val();
        }

        // From the MAC to the stack.
        self.receiver.mute.next = !ready;
        self.receiver.require_df.next = self.registers.setup.val().require_df.any();
        self.receiver.control.next = self.s_axis_rx.val();
        self.m_axis_rx.next = self.receiver.passed[0].val().control;
        for lane in 0..self.s_axis_rx_tdata.len() {
            self.receiver.tdata[lane].next = self.s_axis_rx_tdata[lane].val();
            self.receiver.tkeep[lane].next = self.s_axis_rx_tkeep[lane].val();
            self.m_axis_rx_tdata[lane].next = self.receiver.passed[lane].val().data;
            self.m_axis_rx_tkeep[lane].next = self.receiver.passed[lane].val().keep;
        }

        // The table of QPs.
        self.learner.open.next = ready;
        self.learner.settings.next = settings;
        self.learner.sent.next = self.classifier.frame.val();
        self.learner.received.next = self.receiver.frame.val();
        connect!(self.classifier => self.learner: repeats_key);
        connect!(self.arbiter => self.learner: captured);
        self.learner.captured_last.next = self.arbiter.control.val().tlast;
        self.classifier.write.next = self.learner.sent_write.val();
        self.receiver.write.next = self.learner.received_write.val();
        self.learner.sent_written.next = self.classifier.written.val();
        self.learner.received_written.next = self.receiver.written.val();
        for word in 0..self.learner.bitmaps.len() {
            self.classifier.bitmaps[word].next = self.learner.bitmaps[word].val();
            self.receiver.bitmaps[word].next = self.learner.bitmaps[word].val();
        }
        self.learner.port.next = self.qp_request.val();
        self.qp_response.next = self.learner.port_response.val();
        connect!(self.learner => self: binding);
        self.qp_setup.clear.next = sweep.valid;
        connect!(self.learner => self.qp_setup: setup, go);
        connect!(self.qp_setup => self.learner: result);
        connect!(self.qp_setup => self.events: command);
        connect!(self.events => self.qp_setup: command_ready, response);
        self.qp_setup.row_state.next = self.events.report.val().state;
        self.qp_counters.clear.next = !ready;
        self.qp_counters.received.next = self.receiver.frame.val();
        connect!(self.receiver => self.qp_counters: is_marked);
        connect!(self.events => self.qp_counters: notify);
        connect!(self.learner => self.qp_counters, self.tracker: opening);
        self.qp_counters.fetch.next = self.learner.fetch_counts.val();
        self.learner.counters_idle.next = self.qp_counters.idle.val();

        // Marks in, and CNPs out.
        self.events.cfg.next = self.registers.parameters.val();
        connect!(self.receiver => self.events: mark, mark_bytes, cnp, cnp_hint);
        connect!(self.events => self.receiver: mark_ready, cnp_ready);
        self.transmit.sweeping.next = sweep.valid;
        connect!(self.learner => self.transmit: setup, setting_value);
        connect!(self.transmit => self.learner, self.registers: setting_address);
        connect!(self.qp_setup => self.transmit: compose, release);
        connect!(self.transmit => self.qp_setup: composed);
        self.transmit.memory.next = ToFrames::default();
        self.transmit.hint.next = self.events.notify_hint.val();
        self.transmit.issued.next = self.events.notify.val();
        self.events.notify_done.next = self.transmit.done.val();
        self.events.notify_limit.next = self._max_outstanding.into();

        // Pacing.
        let departure = self.shaper.departure.val();
        self.permits.line_rate_kbps.next = self.registers.parameters.val().line_rate_kbps;
        connect!(self.events => self.permits: trace, permit);
        connect!(self.events => self: rate);
        connect!(self.permits => self.shaper: paced, allowed);
        connect!(self.permits => self.learner: allowed);
        connect!(self.shaper => self.learner: queued);
        for word in 0..self.may_send.len() {
            self.shaper.may_send[word].next = self.permits.may_send[word].val();
            self.may_send[word].next = self.permits.may_send[word].val();
        }
        if self.tracker.is_present() {
            connect!(self.tracker => self.events: sent);
            connect!(self.tracker => self.shaper: departure_taken);
        } else {
            self.events.sent.next =
                Sent { valid: departure.valid, qp: departure.row.get_bits::<24>(0), bytes: departure.bytes };
            self.shaper.departure_taken.next = self.events.sent_ready.val();
        }

        // Programs.
        if self.learner.opening.val().valid || sweep.valid {
            self.program.d.next = self.registers.command_program.val();
        }
        self.events.command_program.next = self.program.q.val();
        self.events.load.next =
            if self.boot_loader.busy.val() { self.boot_loader.load.val() } else { self.registers.load.val() };
        self.tracker.timeout_ns.next = settings.ack_timeout_ns;
        self.tracker.opens_with_program.next = self.program.q.val().any();
        self.tracker.departure.next = departure;
        self.tracker.received.next = self.receiver.frame.val();
        connect!(self.learner => self.tracker: paired);
        connect!(self.shaper => self.tracker: buffer_full);
        connect!(self.events => self.tracker: sent_ready, feedback_ready);
        connect!(self.tracker => self.events: feedback);
        connect!(self.tracker => self.permits: has_program, awaits_ack);

        // Multi-path goes between the shaper and the arbiter, in place of the receiver's stream, and before the engine.
        connect!(self => self.paths: rst);
        connect!(self.time => self.paths: now_ns);
        connect!(self.registers => self.paths: write);
        connect!(self.learner => self.paths: binding);
        connect!(self.shaper => self.paths: edit);
        connect!(self.receiver => self.paths: header_beat, fields, kind, frame, is_marked);
        connect!(self.paths => self.receiver: is_verdict);
        connect!(self.events => self.paths: feedback_ready, grant);
        connect!(self.paths => self.transmit: verdict);
        connect!(self.transmit => self.paths: verdict_taken);
        self.paths.sweep.next = sweep;
        self.paths.opens.next = self.learner.opening.val().valid;
        self.paths.beat_in.next = self.shaper.beat.val();
        self.paths.control.next = self.s_axis_rx.val();
        self.paths.tracked.next = self.tracker.feedback.val();
        if self.paths.is_present() {
            connect!(self.paths => self.arbiter: beat);
            connect!(self.paths => self.events: feedback);
            self.tracker.feedback_ready.next = self.paths.tracked_ready.val();
            self.m_axis_rx.next = self.paths.passed[0].val().control;
        }
        for lane in 0..self.paths.data.len() {
            self.paths.advance[lane].next = self.arbiter.advance[lane].val();
            self.paths.data_in[lane].next = self.shaper.data[lane].val();
            self.paths.keep_in[lane].next = self.shaper.keep[lane].val();
            self.arbiter.data[lane].next = self.paths.data[lane].val();
            self.arbiter.keep[lane].next = self.paths.keep[lane].val();
            self.paths.tdata[lane].next = self.s_axis_rx_tdata[lane].val();
            self.paths.tkeep[lane].next = self.s_axis_rx_tkeep[lane].val();
            self.m_axis_rx_tdata[lane].next = self.paths.passed[lane].val().data;
            self.m_axis_rx_tkeep[lane].next = self.paths.passed[lane].val().keep;
        }

        // The registers.
        self.registers.sweeping.next = sweep.valid;
        self.registers.open.next = ready;
        self.registers.request.next = self.s_axil_in.val();
        self.registers.wstrb.next = self.s_axil_wstrb.val();
        self.s_axil_out.next = self.registers.response.val();
        connect!(self.registers => self.settings, self.interrupt: write);
        self.learner.registers.next = self.registers.setup.val();
        self.learner.registers_value.next = self.registers.setting_value.val();
        self.learner.registers_go.next = self.registers.go.val();
        let result = self.learner.register_result.val();
        self.result.d.next.valid = result.valid;
        if result.valid || !ready {
            let is_empty = result.refused || !ready;
            self.result.d.next.refused = result.refused && ready;
            self.report.d.next = if is_empty { Trace::default() } else { self.events.report.val() };
            self.program_report.d.next =
                if is_empty { ProgramReport::default() } else { self.events.program_report.val() };
        }
        self.registers.result.next = self.result.q.val();
        self.registers.report.next = self.report.q.val();
        self.registers.program_report.next = self.program_report.q.val();
        self.registers.program_state.next = StateWord {
            valid: self.events.program_state.val().valid && self.learner.serves_registers.val(),
            ..self.events.program_state.val()
        };
        let shown = self.learner.shown.val();
        let counts = self.qp_counters.counts.val();
        self.read_back.d.next = match self.registers.read_back_number.val().index() {
            0 => shown
                .row
                .get_bits::<32>(0)
                .replace_bit(PAIRED_BIT, shown.entry.paired)
                .replace_bit(OPENED_BIT, shown.entry.opened),
            1 => shown.entry.local_qp.get_bits::<32>(0),
            2 => shown.entry.peer_qp.get_bits::<32>(0),
            3 => shown.entry.peer,
            4 => counts.marks,
            5 => counts.cnps_received,
            6 => counts.cnps_sent,
            _ => self.interrupt.status.val().get_bits::<32>(0),
        };
        self.registers.read_back.next = self.read_back.q.val();

        // The counters and the interrupt.
        let frame = self.classifier.frame.val();
        let changes = self.learner.changes.val();
        let binding = self.learner.binding.val();
        let parsed = self.receiver.parsed.val();
        connect!(self.receiver => self.registers: parsed, mark_refusals, cnp_refusals);
        connect!(self.events => self.registers: tally, marks_waiting);
        self.registers.pulses.next = CounterPulses {
            marks_answered: self.events.notify.val().valid,
            answers_discarded: self.transmit.discarded.val(),
            feedback_ignored: self.events.feedback_ignored.val(),
            tx_data: frame.valid && frame.kind.is_data && frame.found.valid,
            tx_unpaced: frame.valid && frame.kind.is_data && !frame.found.valid,
            tx_held: self.shaper.held.val(),
            qps_learned: changes.learnt,
            qps_refused: changes.refused,
            qps_aged: changes.aged,
            qps_reused: changes.reused,
            pairings_made: binding.valid && binding.paired,
            pairings_ended: binding.valid && !binding.paired,
            ack_timeouts: self.tracker.timed_out.val(),
            ..self.paths.pulses.val()
        };
        self.interrupt.clear.next = !ready;
        self.interrupt.enable.next = settings.irq_enable;
        self.interrupt.errors.next = Errors {
            qp_refused: changes.refused,
            bad_frame: parsed.valid && U::<4>::from(parsed.verdict) > U::<4>::from(Verdict::Ignored),
            overrun: self.receiver.mark_refusals.val().overrun || self.receiver.cnp_refusals.val().overrun,
            buffer_full: self.shaper.buffer_full.val(),
            ack_timeout: self.tracker.timed_out.val(),
        };
        connect!(self.interrupt => self: irq);
    }
}
