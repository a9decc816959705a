//! The ECN parser: frames go in; one verdict per frame comes out.
//!
//! Its stages work on every beat, and what they hold counts when a frame's last beat is in them.

mod byte_count;
mod checks;
pub(crate) mod cnp_filter;
pub(crate) mod digest;
mod extent;
mod framing;
mod header;
mod icrc;
mod icrc_lane;
pub(crate) mod intake;

pub(crate) use framing::{Beat, Framing, Layout};
pub(crate) use header::{Address, Fields, Header};

use crate::Build;
use crate::common::Delay;
use crate::constants::HINT_SIGNATURE;
use crate::hdl::*;
use crate::ports::{Event, Parsed, TapControl, Verdict};
use crate::types::{Hint, Qpn};
use checks::Checks;
use extent::Extent;
use header::{qp_hold_clocks, source_hold_clocks};
use icrc::Icrc;

/// The clocks from a frame's last beat to its header fields, to `source`, and to `mark` and `cnp`.
const FIELDS_CLOCK: usize = 2;
pub(crate) const SOURCE_CLOCK: usize = 4;
pub(crate) const EVENT_CLOCK: usize = 7;

record! {
    /// An IPv4 or IPv6 address. Each word has its first byte in the high bits.
    pub struct IpAddress {
        /// Otherwise only `word0` counts.
        ipv6: bool,
        /// The IPv4 address, or bytes 0 to 3 of the IPv6 one.
        word0: U<32>,
        /// Bytes 4 to 7.
        word1: U<32>,
        /// Bytes 8 to 11.
        word2: U<32>,
        /// Bytes 12 to 15.
        word3: U<32>,
    }
}

logic_block! {
    /// Judges every frame on an Ethernet stream: RoCEv2 data, marked data, a CNP, other traffic, or malformed.
    /// It takes up to two VLAN tags and IPv4 or IPv6, and checks the lengths and the ICRC.
    ///
    /// One beat a clock, frames back to back, never stalls. Each output names the clock at which it is valid,
    /// counted from the frame's last beat. After reset, the next beat is the first of a frame; frames that had
    /// ended still get their verdicts.
    pub struct Parser(lanes: usize, hints: bool) as with_lanes {
        /// The clock of the stream.
        pub clock: Signal<In, Clock>,
        /// Synchronous. One clock of it is needed after power-up.
        pub rst: Signal<In, bool>,
        /// While it is high, no frame gets a verdict. Hold it for 8 clocks after power-up.
        pub mute: Signal<In, bool>,
        /// An IPv4 frame without the DF flag gets `BadHeader`.
        pub require_df: Signal<In, bool>,
        /// One signal per 64-bit lane. The frame's first byte is in the low bits of lane 0.
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        /// Read on a last beat only, where its ones must be the low bits.
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        /// `tvalid`, `tlast` and `tuser`.
        pub control: Signal<In, TapControl>,
        /// Clock 2: the destination QP, early enough to address a table. It has not been checked yet.
        pub early_qp: Signal<Out, Qpn>,
        /// Clock 4: the source address, to compare with what that table gives. It has not been checked either.
        pub source: Signal<Out, IpAddress>,
        /// Clock 4: the destination QP again.
        pub source_qp: Signal<Out, Qpn>,
        /// Clock 7: a pulse for a good frame with ECN 11, other than a CNP.
        pub mark: Signal<Out, Event>,
        /// Clock 7: a pulse for a good CNP.
        pub cnp: Signal<Out, Event>,
        /// In a build with hints. With `mark`: the packet's UDP length. Otherwise 0.
        pub mark_bytes: Signal<Out, U<16>>,
        /// Likewise, with `cnp`: its rate hint, or 0.
        pub cnp_hint: Signal<Out, Hint>,
        /// Clock 8: a pulse with the verdict of every frame.
        pub parsed: Signal<Out, Parsed>,
        /// A beat has arrived in the last 8 clocks.
        pub busy: Signal<Out, bool>,
        /// Each beat after 2 clocks, and the fields up to it.
        pub(crate) beat: Signal<Out, Beat>,
        pub(crate) fields: Signal<Out, Fields>,
        framing: Framing = Framing::new(lanes),
        header: Header = Header::new(lanes, Address::Source),
        extent: Extent = Extent::new(lanes),
        checks: Checks = Checks::new(),
        icrc: Icrc = Icrc::new(lanes),
        /// Clock 1.
        data: Vec<DFF<U<64>>> = several(lanes),
        /// Clock 2.
        late_beat: DFF<Beat>,
        /// From clock 2 to clock 6.
        frame_ends: Delay<bool> = Delay::new(4),
        /// A narrow bus needs fewer stages, since its header fields outlast their frame.
        source_stages: Vec<DFF<IpAddress>> =
            several((SOURCE_CLOCK - FIELDS_CLOCK).saturating_sub(source_hold_clocks(lanes))),
        qp_stages: Vec<DFF<Qpn>> = several(EVENT_CLOCK - FIELDS_CLOCK - qp_hold_clocks(lanes)),
        udp_length: Optional<Delay<U<16>>> = Optional::when(hints, || Delay::new(EVENT_CLOCK - FIELDS_CLOCK)),
        hint: Optional<Delay<Hint>> = Optional::when(hints, || Delay::new(EVENT_CLOCK - FIELDS_CLOCK)),
        /// Clock 7. The verdict leaves the ICRC out.
        judged: DFF<bool>,
        verdict: DFF<Verdict>,
        icrc_correct: DFF<bool>,
        is_mark: DFF<bool>,
        is_cnp: DFF<bool>,
        result: DFF<Parsed>,
        recent_beats: DFF<U<8>>,
        qp: Signal<Local, Qpn>,
        _source_qp_stages: usize = (SOURCE_CLOCK - FIELDS_CLOCK).saturating_sub(qp_hold_clocks(lanes)),
    }
}

impl Parser {
    /// A parser for the build's bus width.
    pub fn new(build: Build) -> Self {
        Self::with_lanes(build.lanes(), build.hints())
    }
}

impl Logic for Parser {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.framing: rst, control);
        for lane in 0..self.tdata.len() {
            self.data[lane].d.next = self.tdata[lane].val();
            self.framing.tdata[lane].next = self.tdata[lane].val();
            self.extent.tkeep[lane].next = self.tkeep[lane].val();
            self.header.data[lane].next = self.data[lane].q.val();
            self.icrc.data[lane].next = self.data[lane].q.val();
        }
        connect!(self.framing => self.header, self.extent: beat);
        self.late_beat.d.next = self.framing.beat.val();
        self.icrc.beat.next = self.late_beat.q.val();
        self.extent.ip_length.next = self.header.fields.val().ip_length;
        connect!(self.extent => self.icrc: beat_number, coverage);
        connect!(self.extent => self.checks: truncated, shows_port);
        connect!(self.header => self.checks: fields);
        connect!(self.header => self: fields);
        self.beat.next = self.late_beat.q.val();
        connect!(self => self.checks: require_df);
        self.checks.mac_error.next = self.late_beat.q.val().mac_error;

        self.source.next = self.header.fields.val().address;
        for stage in 0..self.source_stages.len() {
            self.source_stages[stage].d.next = self.source.val();
            self.source.next = self.source_stages[stage].q.val();
        }
        self.qp.next = self.header.fields.val().qp;
        self.early_qp.next = self.qp.val();
        self.source_qp.next = self.qp.val();
        for stage in 0..self.qp_stages.len() {
            self.qp_stages[stage].d.next = self.qp.val();
            self.qp.next = self.qp_stages[stage].q.val();
            if stage < self._source_qp_stages {
                self.source_qp.next = self.qp.val();
            }
        }

        self.frame_ends.early.next = self.late_beat.q.val().last;
        let ends = self.frame_ends.late.val() && !self.mute.val();
        self.judged.d.next = ends;
        self.verdict.d.next = self.checks.verdict.val();
        self.icrc_correct.d.next = self.icrc.correct.val();
        self.is_mark.d.next = ends && self.checks.verdict.val() == Verdict::Marked && self.icrc.correct.val();
        self.is_cnp.d.next = ends && self.checks.verdict.val() == Verdict::Cnp && self.icrc.correct.val();
        self.mark.next = Event { valid: self.is_mark.q.val(), qp: self.qp.val() };
        self.cnp.next = Event { valid: self.is_cnp.q.val(), qp: self.qp.val() };
        let fields = self.header.fields.val();
        self.udp_length.early.next = fields.udp_length;
        self.hint.early.next = if fields.signature == HINT_SIGNATURE { fields.hint } else { 0.into() };
        self.mark_bytes.next = if self.is_mark.q.val() { self.udp_length.late.val() } else { 0.into() };
        self.cnp_hint.next = self.hint.late.val();

        let verdict = self.verdict.q.val();
        let good_headers = verdict == Verdict::Data || verdict == Verdict::Marked || verdict == Verdict::Cnp;
        self.result.d.next = Parsed {
            valid: self.judged.q.val(),
            verdict: if good_headers && !self.icrc_correct.q.val() { Verdict::BadIcrc } else { verdict },
            qp: self.qp.val(),
        };
        self.parsed.next = self.result.q.val();

        self.recent_beats.d.next = (self.recent_beats.q.val() << 1) | self.control.val().tvalid;
        self.busy.next = self.recent_beats.q.val().any();
    }
}
