//! The top that sits on a NIC's Ethernet streams.

use crate::cnp::builder::{Builder, Composer, most_outstanding};
use crate::common::Sweep;
use crate::hdl::*;
use crate::parser::Parser;
use crate::parser::intake::Intake;
use crate::ports::{
    Activity, AxiLiteRequest, AxiLiteResponse, AxiRequest, AxiResponse, CacheStatus, Event, Feedback, Grant,
    Load, Parsed, RateUpdate, Response, Sent, StreamControl, TapControl, Trace,
};
use crate::qp::cache::frames::{FrameSide, STAGING_ROWS};
use crate::qp::cache::types::ToFrames;
use crate::qp::peer_table::PeerTable;
use crate::qp::setup::QpSetup;
use crate::registers::{
    CACHE_COUNTERS, COUNTERS, CacheBank, Counters, EngineBank, EngineSettings, PROGRAM_WORD, ParameterBank,
    ReadBack, RegisterPort, SetupBank,
};
use crate::{Build, EventCore};

logic_block! {
    /// The event core, with the parser, the CNP builder and the registers around it.
    ///
    /// Every output is a register. The streams have one signal per 64-bit lane, and a frame's
    /// first byte is in the low bits of lane 0.
    pub struct FullCore(build: Build) {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Never goes back, and may wrap.
        pub now_ns: Signal<In, U<32>>,
        pub init_done: Signal<Out, bool>,
        pub s_axis_rx_tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub s_axis_rx_tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        pub s_axis_rx: Signal<In, TapControl>,
        pub m_axis_cnp_tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        pub m_axis_cnp_tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        pub m_axis_cnp: Signal<Out, StreamControl>,
        pub m_axis_cnp_tready: Signal<In, bool>,
        pub s_axil_in: Signal<In, AxiLiteRequest>,
        pub s_axil_out: Signal<Out, AxiLiteResponse>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub permit: Signal<Out, Event>,
        pub rate: Signal<Out, RateUpdate>,
        pub parsed: Signal<Out, Parsed>,
        pub trace: Signal<Out, Trace>,
        pub activity: Signal<Out, Activity>,
        /// Each of these vectors has one port if the build has a cache.
        pub m_axi_out: Vec<Signal<Out, AxiRequest>> = several(build.caches()),
        pub m_axi_in: Vec<Signal<In, AxiResponse>> = several(build.caches()),
        pub cache: Vec<Signal<Out, CacheStatus>> = several(build.caches()),
        /// Each of these has one port if the build has the engine.
        pub feedback: Vec<Signal<In, Feedback>> = several(build.engines()),
        pub feedback_ready: Vec<Signal<Out, bool>> = several(build.engines()),
        pub grant: Vec<Signal<Out, Grant>> = several(build.engines()),
        sweep: Sweep = Sweep::new(crate::qp::swept_rows(build)),
        registers: RegisterPort = RegisterPort::new(build),
        parameters: ParameterBank,
        setup: SetupBank,
        read_back: ReadBack = ReadBack::new(),
        counters: Counters = Counters::new(
            (COUNTERS.len() + build.caches() * CACHE_COUNTERS.len()).max(32 * build.engines())
        ),
        qp_setup: QpSetup = QpSetup::new(build),
        parser: Parser = Parser::new(build),
        peers: PeerTable = PeerTable::new(build.with_rows(build.rows())),
        marks: Intake = Intake::new(),
        cnps: Intake = Intake::new(),
        events: EventCore = EventCore::with_frames(build, true),
        composer: Composer = Composer::new(),
        builder: Builder = Builder::new(if build.cache().is_some() { build.with_rows(STAGING_ROWS) } else { build }),
        ready: DFF<bool>,
        handing_over: DFF<U<3>>,
        active: DFF<Activity>,
        from_cache: Signal<Local, ToFrames>,
        status: Signal<Local, CacheStatus>,
        stored: Signal<Local, Response>,
        verdict: Signal<Local, U<4>>,
        pulses: Signal<Local, U<32>>,
        outstanding: Constant<U<5>> = constant(most_outstanding(build)),
        cache_settings: Vec<CacheBank> = several(build.caches()),
        engine_settings: Vec<EngineBank> = several(build.engines()),
        loads: DFF<bool>,
        programming: Signal<Local, EngineSettings>,
        load: Signal<Local, Load>,
        word_offset: Constant<U<10>> = constant(PROGRAM_WORD.offset.into()),
        frames: Vec<FrameSide> = (0..build.caches()).map(|_| FrameSide::new(build)).collect(),
    }
}

impl Logic for FullCore {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, ready, handing_over, active, loads);
        clock!(self, clk, sweep, registers, parameters, setup, read_back, counters, qp_setup);
        clock!(self, clk, parser, peers, marks, cnps, composer, builder);
        self.sweep.rst.next = self.rst.val();
        self.ready.d.next = !self.rst.val() && self.events.init_done.val() && self.registers.loaded.val();
        self.init_done.next = self.ready.q.val();

        self.registers.rst.next = self.rst.val();
        self.registers.open.next = self.ready.q.val();
        self.registers.request.next = self.s_axil_in.val();
        self.registers.result.next = self.qp_setup.result.val();
        self.registers.read_back.next = self.read_back.value.val();
        self.registers.count.next = self.counters.shown.val();
        self.s_axil_out.next = self.registers.response.val();
        self.parameters.write.next = self.registers.write.val();
        self.setup.write.next = self.registers.write.val();
        self.read_back.number.next = self.registers.read_back_number.val();
        self.read_back.report.next = self.events.report.val();
        self.read_back.refused.next = self.qp_setup.result.val().refused;
        self.read_back.marks_waiting.next = self.events.marks_waiting.val();

        self.qp_setup.clear.next = self.sweep.row.val().valid;
        self.qp_setup.setup.next = self.setup.values.val();
        self.qp_setup.go.next = self.registers.go.val();
        self.qp_setup.command_ready.next = self.events.command_ready.val();
        self.qp_setup.response.next = self.events.response.val();
        self.qp_setup.row_state.next = self.events.report.val().state;
        self.qp_setup.composed.next = self.composer.done.val();

        self.parser.rst.next = self.rst.val();
        self.parser.muted.next = !self.ready.q.val();
        self.parser.require_df.next = self.setup.values.val().require_df.any();
        self.parser.control.next = self.s_axis_rx.val();
        for i in 0..self.s_axis_rx_tdata.len() {
            self.parser.tdata[i].next = self.s_axis_rx_tdata[i].val();
            self.parser.tkeep[i].next = self.s_axis_rx_tkeep[i].val();
            self.m_axis_cnp_tdata[i].next = self.builder.tdata[i].val();
            self.m_axis_cnp_tkeep[i].next = self.builder.tkeep[i].val();
        }
        self.parsed.next = self.parser.parsed.val();

        self.peers.sweep.next = self.sweep.row.val();
        self.peers.check_peer.next = self.setup.values.val().check_peer.any();
        self.peers.write.next = self.qp_setup.write_peer.val();
        self.peers.live.next = self.qp_setup.peer_live.val();
        self.peers.peer.next.qp = self.setup.values.val().qp_number;
        self.peers.peer.next.ipv6 = self.setup.values.val().qp_ipv6.any();
        self.peers.peer.next.ip0 = self.setup.values.val().qp_peer_ip0;
        self.peers.peer.next.ip1 = self.setup.values.val().qp_peer_ip1;
        self.peers.peer.next.ip2 = self.setup.values.val().qp_peer_ip2;
        self.peers.peer.next.ip3 = self.setup.values.val().qp_peer_ip3;
        self.peers.sender.next = self.parser.sender.val();

        self.marks.clear.next = self.sweep.row.val().valid;
        self.marks.arrived.next = self.parser.marked.val();
        self.marks.known.next = self.peers.known.val();
        self.marks.admitted.next = self.peers.admitted.val();
        self.marks.ready.next = self.events.mark_ready.val();
        self.cnps.clear.next = self.sweep.row.val().valid;
        self.cnps.arrived.next = self.parser.notified.val();
        self.cnps.known.next = self.peers.known.val();
        self.cnps.admitted.next = self.peers.admitted.val();
        self.cnps.ready.next = self.events.cnp_ready.val();

        self.events.clk.next = self.clk.val();
        self.events.rst.next = self.rst.val();
        self.events.now_ns.next = self.now_ns.val();
        self.events.cfg.next = self.parameters.values.val();
        self.events.command.next = self.qp_setup.command.val();
        self.events.mark.next = self.marks.offered.val();
        self.events.cnp.next = self.cnps.offered.val();
        self.events.sent.next = self.sent.val();
        self.events.notify_limit.next = self.outstanding.val();
        self.events.notify_done.next = self.builder.done.val();
        self.sent_ready.next = self.events.sent_ready.val();
        self.permit.next = self.events.permit.val();
        self.rate.next = self.events.rate.val();
        self.trace.next = self.events.trace.val();

        self.composer.clear.next = self.sweep.row.val().valid;
        self.composer.setup.next = self.setup.values.val();
        self.composer.write.next = self.registers.write.val();
        self.composer.start.next = self.qp_setup.compose.val();
        // A sink that shares the reset must not see one more beat of a frame that it has forgotten.
        self.builder.clear.next = self.rst.val() || self.sweep.row.val().valid;
        self.builder.word.next = self.composer.word.val();
        self.builder.last_halfword.next = self.composer.last_halfword.val();
        self.builder.request.next = self.events.notify.val();
        self.builder.tready.next = self.m_axis_cnp_tready.val();
        self.m_axis_cnp.next = self.builder.control.val();

        // One bit per counter, in the order of `COUNTERS`.
        self.verdict.next = self.parser.parsed.val().verdict.into();
        self.pulses.next = self.parser.parsed.val().valid.into();
        self.pulses.next = (self.pulses.val().get_bits::<10>(0) << self.verdict.val()).get_bits::<32>(0)
            | (self.marks.refused.val().get_bits::<32>(0) << 10)
            | (self.cnps.refused.val().get_bits::<32>(0) << 18);
        for _cache in 0..self.frames.len() {
            self.from_cache.next = self.events.to_frames.val();
            self.pulses.next = self.pulses.val()
                | (self.from_cache.val().mark_refused.get_bits::<32>(0) << 10)
                | (self.from_cache.val().cnp_refused.get_bits::<32>(0) << 18);
            self.status.next = self.events.cache.val();
            self.pulses.next = self
                .pulses
                .val()
                .replace_bit(25, self.status.val().hit)
                .replace_bit(26, self.status.val().miss.valid)
                .replace_bit(27, self.status.val().evicted.valid)
                .replace_bit(28, self.status.val().mark_shed)
                .replace_bit(29, self.status.val().memory_error)
                .replace_bit(30, self.status.val().lost.valid);
        }
        for i in 0..self.engine_settings.len() {
            self.pulses.next = self.pulses.val().replace_bit(31, self.events.feedback_ignored.val());
            self.engine_settings[i].clock.next = self.clk.val();
            self.engine_settings[i].write.next = self.registers.write.val();
            self.loads.d.next = self.ready.q.val()
                && self.registers.write.val().valid
                && self.registers.write.val().offset == self.word_offset.val();
            self.programming.next = self.engine_settings[i].values.val();
            self.load.next.valid = self.loads.q.val();
            self.load.next.address = self.programming.val().program_address;
            self.load.next.word = (self.programming.val().program_high.get_bits::<54>(0) << 32)
                | self.programming.val().program_word.get_bits::<54>(0);
            self.events.load.next = self.load.val();
            self.events.command_program.next = self.programming.val().qp_program;
            self.events.feedback.next = self.feedback[i].val();
            self.feedback_ready[i].next = self.events.feedback_ready.val();
            self.grant[i].next = self.events.grant.val();
        }
        self.counters.clear.next = self.sweep.row.val().valid;
        self.counters.pulses.next = self
            .pulses
            .val()
            .replace_bit(13, self.events.tally.val().mark_ignored)
            .replace_bit(14, self.events.tally.val().mark_accepted)
            .replace_bit(15, self.events.notify.val().valid)
            .replace_bit(16, self.events.tally.val().mark_merged)
            .replace_bit(17, self.events.tally.val().mark_dropped)
            .replace_bit(21, self.events.tally.val().cnp_ignored)
            .replace_bit(22, self.events.tally.val().cnp_saturated)
            .replace_bit(23, self.events.tally.val().cnp_accepted)
            .replace_bit(24, self.events.tally.val().sent_ignored);

        // An event shows in the event core's own activity two clocks after it is offered.
        self.handing_over.d.next = (self.handing_over.q.val() << 1)
            | (self.marks.offered.val().valid || self.cnps.offered.val().valid);
        self.active.d.next = self.events.activity.val();
        self.active.d.next.busy = self.events.activity.val().busy
            || self.parser.busy.val()
            || self.marks.offered.val().valid
            || self.cnps.offered.val().valid
            || self.handing_over.q.val().any();
        self.activity.next = self.active.q.val();

        // A cache checks the peers in place of the peer table, and the CNPs go by way of memory.
        for i in 0..self.frames.len() {
            self.cache_settings[i].clock.next = self.clk.val();
            self.cache_settings[i].write.next = self.registers.write.val();
            self.events.cfg_in.next = self.cache_settings[i].values.val();
            self.events.m_axi_in.next = self.m_axi_in[i].val();
            self.m_axi_out[i].next = self.events.m_axi_out.val();
            self.cache[i].next = self.events.cache.val();
            self.marks.known.next = true;
            self.marks.admitted.next = true;
            self.cnps.known.next = true;
            self.cnps.admitted.next = true;

            self.frames[i].clock.next = self.clk.val();
            self.frames[i].clear.next = self.sweep.row.val().valid;
            self.frames[i].setup.next = self.setup.values.val();
            self.frames[i].sender.next = self.parser.sender.val();
            self.frames[i].marked.next = self.parser.marked.val().valid;
            self.frames[i].mark_ready.next = self.events.mark_ready.val();
            self.frames[i].notified.next = self.parser.notified.val().valid;
            self.frames[i].cnp_ready.next = self.events.cnp_ready.val();
            self.frames[i].composed_word.next = self.composer.word.val();
            self.frames[i].composed_length.next = self.composer.last_halfword.val();
            self.frames[i].composed.next = self.composer.done.val();
            self.frames[i].notify.next = self.events.notify.val();
            self.frames[i].sent.next = self.builder.done.val();
            self.frames[i].from_cache.next = self.events.to_frames.val();
            self.events.from_frames.next = self.frames[i].to_cache.val();
            self.events.notify_done.next = self.frames[i].notify_done.val();
            self.stored.next = self.frames[i].stored.val();
            self.qp_setup.composed.next = self.stored.val().valid && !self.stored.val().refused;
            self.qp_setup.unstored[i].next = self.stored.val().valid && self.stored.val().refused;
            self.builder.word.next = self.frames[i].word.val();
            self.builder.last_halfword.next = self.frames[i].last_halfword.val();
            self.builder.request.next = self.frames[i].request.val();
        }
    }
}
