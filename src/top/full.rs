//! The top that sits on a NIC's Ethernet streams.

use super::receive::ReceivePath;
use super::register_file::RegisterFile;
use super::transmit::TransmitPath;
use crate::cnp::builder::max_outstanding;
use crate::common::Sweep;
use crate::hdl::*;
use crate::ports::{
    Activity, AxiLiteRequest, AxiLiteResponse, AxiRequest, AxiResponse, CacheStatus, Event, Feedback, Grant,
    Parsed, RateUpdate, Response, Sent, StreamControl, TapControl, Trace,
};
use crate::qp::cache::types::FromFrames;
use crate::qp::setup::QpSetup;
use crate::qp::swept_rows;
use crate::registers::{CacheBank, CounterPulses};
use crate::types::Time;
use crate::{Build, BuildError, EventCore};

fn cached(build: Build) -> bool {
    build.cache().is_some()
}

fn programmable(build: Build) -> bool {
    build.engine_lanes() > 0
}

logic_block! {
    /// The event core, with the parser, the CNP builder and the registers around it.
    ///
    /// Every output is a register. The streams have one signal per 64-bit lane, and a frame's first byte is in
    /// the low bits of lane 0. After `rst` the core clears its RAMs, and then raises `init_done`.
    pub struct FullCore(build: Build) {
        /// The only clock.
        pub clk: Signal<In, Clock>,
        /// Synchronous, active high. One clock is enough.
        pub rst: Signal<In, bool>,
        /// Never goes back, and may wrap.
        pub now_ns: Signal<In, Time>,
        /// The ports are open.
        pub init_done: Signal<Out, bool>,
        /// A passive tap on the received frames.
        pub s_axis_rx_tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        /// Read on a last beat only, where its ones must be the low bits.
        pub s_axis_rx_tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        /// The tap's `tvalid`, `tlast` and `tuser`.
        pub s_axis_rx: Signal<In, TapControl>,
        /// The CNPs to send, without an FCS.
        pub m_axis_cnp_tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        /// The bytes of `m_axis_cnp_tdata` that belong to the frame.
        pub m_axis_cnp_tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        /// The CNP port's `tvalid` and `tlast`.
        pub m_axis_cnp: Signal<Out, StreamControl>,
        /// Takes a beat of a CNP.
        pub m_axis_cnp_tready: Signal<In, bool>,
        /// The master's side of the register port.
        pub s_axil_in: Signal<In, AxiLiteRequest>,
        /// The core's side of it.
        pub s_axil_out: Signal<Out, AxiLiteResponse>,
        /// The NIC has sent bytes.
        pub sent: Signal<In, Sent>,
        /// Takes `sent`.
        pub sent_ready: Signal<Out, bool>,
        /// The QP may send again.
        pub permit: Signal<Out, Event>,
        /// A QP has a new rate.
        pub rate: Signal<Out, RateUpdate>,
        /// The parser's verdict on each frame.
        pub parsed: Signal<Out, Parsed>,
        /// Every pass of the update pipeline.
        pub trace: Signal<Out, Trace>,
        /// For a simulator that skips idle clocks.
        pub activity: Signal<Out, Activity>,
        /// With a cache: the AXI4 master.
        pub m_axi_out: Optional<Signal<Out, AxiRequest>> = optional(cached(build)),
        /// With a cache: the memory's side of it.
        pub m_axi_in: Optional<Signal<In, AxiResponse>> = optional(cached(build)),
        /// With a cache: hits, misses and errors.
        pub cache: Optional<Signal<Out, CacheStatus>> = optional(cached(build)),
        /// With the engine: ACKs and the other events that programs read.
        pub feedback: Optional<Signal<In, Feedback>> = optional(programmable(build)),
        /// With the engine: takes `feedback`.
        pub feedback_ready: Optional<Signal<Out, bool>> = optional(programmable(build)),
        /// With the engine: a credit for the QP's peer.
        pub grant: Optional<Signal<Out, Grant>> = optional(programmable(build)),
        sweep: Sweep = Sweep::new(swept_rows(build)),
        registers: RegisterFile = RegisterFile::new(build),
        cache_settings: Optional<CacheBank> = optional(cached(build)),
        qp_setup: QpSetup = QpSetup::new(),
        receive: ReceivePath = ReceivePath::new(build),
        events: EventCore = EventCore::with_frames(build, true),
        transmit: Optional<TransmitPath> = Optional::when(build.role().receives(), || TransmitPath::new(build)),
        ready: DFF<bool>,
        _max_outstanding: u64 = max_outstanding(build.lanes()) as u64,
    }
}

impl FullCore {
    /// As [`Self::new`], but it refuses a cache without memory, which has no place for the CNPs' addresses.
    pub fn try_new(build: Build) -> Result<Self, BuildError> {
        if build.forgets() {
            return Err(BuildError::FullCoreWithoutMemory);
        }
        if build.inline().is_some() {
            return Err(BuildError::Inline("its options are for no other top"));
        }
        Ok(Self::new(build))
    }
}

impl Logic for FullCore {
    #[hdl_gen]
    fn update(&mut self) {
        let sweeping = self.sweep.row.val().valid;
        let ready = self.ready.q.val();
        connect!(self => self.sweep, self.registers, self.receive, self.events, self.transmit: rst);
        self.ready.d.next = !self.rst.val() && self.events.init_done.val() && self.registers.loaded.val();
        self.init_done.next = ready;

        // The registers, and the commands that they run.
        self.registers.open.next = ready;
        self.registers.request.next = self.s_axil_in.val();
        self.s_axil_out.next = self.registers.response.val();
        self.registers.sweeping.next = sweeping;
        connect!(self.registers => self.cache_settings: write);
        connect!(self.events => self.registers: report, marks_waiting, program_report, program_state);
        self.qp_setup.clear.next = sweeping;
        self.qp_setup.setup.next = self.registers.setup.val();
        connect!(self.registers => self.qp_setup: go);
        connect!(self.qp_setup => self.registers: result);
        connect!(self.qp_setup => self.events: command);
        connect!(self.events => self.qp_setup: command_ready, response);
        self.qp_setup.row_state.next = self.events.report.val().state;

        // Frames in.
        self.receive.sweep.next = self.sweep.row.val();
        self.receive.mute.next = !ready;
        self.receive.setup.next = self.registers.setup.val();
        self.receive.control.next = self.s_axis_rx.val();
        for lane in 0..self.s_axis_rx_tdata.len() {
            self.receive.tdata[lane].next = self.s_axis_rx_tdata[lane].val();
            self.receive.tkeep[lane].next = self.s_axis_rx_tkeep[lane].val();
        }
        connect!(self.receive => self: parsed);
        connect!(self.qp_setup => self.receive: write_peer, peer_live, peer);
        connect!(self.receive => self.events: mark, mark_bytes, cnp, cnp_hint);
        connect!(self.events => self.receive: mark_ready, cnp_ready);

        // The event core.
        self.events.cfg.next = self.registers.parameters.val();
        connect!(self => self.events: now_ns, sent);
        connect!(self.events => self: sent_ready, permit, rate, trace, activity);
        self.events.frames_busy.next = self.receive.busy.val();
        self.events.from_frames.next = FromFrames {
            check_peer: self.registers.setup.val().check_peer.any(),
            peer: self.receive.peer_digest.val(),
            mark_source: self.receive.mark_digest.val(),
            cnp_source: self.receive.cnp_digest.val(),
            read: self.transmit.read.val(),
            wants_to_write: self.transmit.wants_to_write.val(),
            write: self.transmit.write.val(),
        };
        self.events.cfg_in.next = self.cache_settings.values.val();
        connect!(self => self.events: m_axi_in, feedback);
        connect!(self.events => self: m_axi_out, cache, feedback_ready, grant);
        connect!(self.registers => self.events: load, command_program);

        // CNPs out. A sender has none to compose.
        self.transmit.sweeping.next = sweeping;
        self.transmit.setup.next = self.registers.setup.val();
        connect!(self.qp_setup => self.transmit: compose, release);
        connect!(self.transmit => self.qp_setup: composed);
        if !self.transmit.is_present() {
            self.qp_setup.composed.next = Response { valid: true, refused: false };
        }
        connect!(self.transmit => self.registers: setting_address);
        connect!(self.registers => self.transmit: setting_value);
        self.transmit.memory.next = self.events.to_frames.val();
        self.transmit.hint.next = self.events.notify_hint.val();
        self.transmit.issued.next = self.events.notify.val();
        self.events.notify_done.next = self.transmit.done.val();
        self.events.notify_limit.next = self._max_outstanding.into();
        self.m_axis_cnp.next = self.transmit.control.val();
        for lane in 0..self.m_axis_cnp_tdata.len() {
            if self.transmit.is_present() {
                self.transmit.tready[lane].next = self.m_axis_cnp_tready.val();
                self.m_axis_cnp_tdata[lane].next = self.transmit.tdata[lane].val();
                self.m_axis_cnp_tkeep[lane].next = self.transmit.tkeep[lane].val();
            } else {
                self.m_axis_cnp_tdata[lane].next = 0.into();
                self.m_axis_cnp_tkeep[lane].next = 0.into();
            }
        }

        // What each counter counts.
        let cache = self.events.cache.val();
        let cached = self.events.to_frames.val();
        connect!(self.receive => self.registers: parsed, mark_refusals, cnp_refusals);
        connect!(self.events => self.registers: tally);
        self.registers.pulses.next = CounterPulses {
            rx_overrun: self.receive.frame_lost.val(),
            marks_unknown_qp: cached.mark_refused.get_bit(0),
            marks_wrong_peer: cached.mark_refused.get_bit(1),
            marks_ignored: self.receive.mark_unwanted.val(),
            marks_answered: self.events.notify.val().valid,
            marks_shed: cache.mark_shed,
            answers_discarded: self.transmit.discarded.val(),
            cnps_unknown_qp: cached.cnp_refused.get_bit(0),
            cnps_wrong_peer: cached.cnp_refused.get_bit(1),
            cnps_ignored: self.receive.cnp_unwanted.val(),
            cache_hits: cache.hit,
            cache_misses: cache.miss.valid,
            cache_evictions: cache.evicted.valid,
            memory_errors: cache.memory_error,
            qps_lost: cache.lost.valid,
            feedback_ignored: self.events.feedback_ignored.val(),
            ..CounterPulses::default()
        };
    }
}
