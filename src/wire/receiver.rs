use super::cam::{Cam, LOOKUP_CLOCKS};
use super::cnp_remover::{CnpRemover, LaneBeat};
use super::header_end::{HeaderEnd, last_header_beat};
use super::types::{CAM_WORD_ROWS, CamWrite, Frame, KEY_BYTES, Key, Kind, cam_words};
use crate::common::Delay;
use crate::hdl::*;
use crate::parser::digest::Digest;
use crate::parser::intake::{Intake, PeerCheck, Refusals};
use crate::parser::{Beat, Fields, Parser};
use crate::ports::{Event, Parsed, TapControl, Verdict};
use crate::types::Hint;

/// The clocks in which the beats from before a reset are discarded.
const FLUSH_CLOCKS: usize = 3;

logic_block! {
    /// Passes the MAC's frames on to the stack without the CNPs, and finds the row of each good one.
    ///
    /// One beat a clock, and it never stalls. Marks and CNPs come 7 clocks after their last beat, and `frame` 9.
    /// Frames pass from the clock after `rst` on, and are looked at once `mute` is low.
    pub struct Receiver(lanes: usize, rows: usize, hints: bool) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub mute: Signal<In, bool>,
        pub require_df: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub passed: Vec<Signal<Out, LaneBeat>> = several(lanes),
        pub parsed: Signal<Out, Parsed>,
        /// Each RoCEv2 frame with a correct ICRC, and whether it was marked.
        pub frame: Signal<Out, Frame>,
        pub is_marked: Signal<Out, bool>,
        /// For a block that reads more of the headers: each beat after 2 clocks, the fields up to it, and the kind after 3.
        pub header_beat: Signal<Out, Beat>,
        pub fields: Signal<Out, Fields>,
        pub kind: Signal<Out, Kind>,
        /// Clock 7: the frame only looks like a CNP.
        pub is_verdict: Signal<In, bool>,
        /// By row.
        pub mark: Signal<Out, Event>,
        pub mark_bytes: Signal<Out, U<16>>,
        pub mark_ready: Signal<In, bool>,
        pub mark_refusals: Signal<Out, Refusals>,
        pub cnp: Signal<Out, Event>,
        pub cnp_hint: Signal<Out, Hint>,
        pub cnp_ready: Signal<In, bool>,
        pub cnp_refusals: Signal<Out, Refusals>,
        /// To and from the CAM.
        pub write: Signal<In, CamWrite>,
        pub bitmaps: Vec<Signal<In, U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        pub written: Signal<Out, bool>,
        parser: Parser = Parser::with_lanes(lanes, hints),
        header_end: HeaderEnd = HeaderEnd::new(lanes),
        removers: Vec<CnpRemover> = (0..lanes).map(|_| CnpRemover::new(last_header_beat(lanes).max(1))).collect(),
        digest: Digest = Digest::new(),
        cam: Cam = Cam::new(rows),
        marks: Intake = Intake::new(),
        cnps: Intake = Intake::new(),
        flushing: DFF<U<FLUSH_CLOCKS>>,
        /// Clocks 3, 7, 8 and 9.
        picked: DFF<Frame>,
        waiting: Delay<Frame> = Delay::new(LOOKUP_CLOCKS),
        looked_up: DFF<Frame>,
        judged: DFF<Frame>,
        key: Signal<Local, Key>,
        marked: DFF<bool>,
    }
}

impl Logic for Receiver {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.parser: rst, mute, require_df, control);
        connect!(self.parser => self.header_end: beat, fields);
        connect!(self.parser => self: parsed, mark_bytes, fields);
        connect!(self.header_end => self: kind);
        self.header_beat.next = self.parser.beat.val();
        let flushing = self.flushing.q.val();
        self.flushing.d.next = if self.rst.val() { U::<FLUSH_CLOCKS>::MAX.into() } else { flushing >> 1 };
        for lane in 0..self.tdata.len() {
            self.parser.tdata[lane].next = self.tdata[lane].val();
            self.parser.tkeep[lane].next = self.tkeep[lane].val();
            self.removers[lane].clear.next = self.rst.val() || flushing.get_bit(0);
            self.removers[lane].arriving.next = LaneBeat {
                control: self.control.val(),
                data: self.tdata[lane].val(),
                keep: self.tkeep[lane].val(),
            };
            self.removers[lane].decides.next = self.header_end.ends.val();
            self.removers[lane].is_cnp.next = self.header_end.kind.val().is_cnp;
            self.passed[lane].next = self.removers[lane].leaving.val();
        }

        let fields = self.parser.fields.val();
        self.digest.address.next = fields.address;
        self.picked.d.next = Frame::default();
        self.picked.d.next.key.qp = fields.qp;
        self.picked.d.next.psn = fields.psn;
        self.picked.d.next.is_nak = fields.is_nak;

        self.key.next = Key { qp: self.picked.q.val().key.qp, peer: self.digest.digest.val() };
        let key = self.key.val();
        connect!(self => self.cam: sweep, write);
        connect!(self.cam => self: written);
        for word in 0..self.bitmaps.len() {
            self.cam.bitmaps[word].next = self.bitmaps[word].val();
        }
        self.cam.key.next = key;
        self.cam.key_is_next.next = self.parser.beat.val().last;
        self.waiting.early.next = Frame { key, kind: self.header_end.kind.val(), ..self.picked.q.val() };

        let found = self.cam.found.val();
        self.marks.clear.next = self.mute.val();
        self.marks.arrived.next =
            Event { valid: self.parser.mark.val().valid, qp: found.row.get_bits::<24>(0) };
        self.marks.check.next = PeerCheck { known: found.valid, admitted: found.valid };
        self.marks.digest.next = 0.into();
        self.marks.hint.next = 0.into();
        self.marks.ready.next = self.mark_ready.val();
        self.mark.next = self.marks.offered.val();
        self.mark_refusals.next = self.marks.refusals.val();
        self.cnps.clear.next = self.mute.val();
        self.cnps.arrived.next = Event {
            valid: self.parser.cnp.val().valid && !self.is_verdict.val(),
            qp: found.row.get_bits::<24>(0),
        };
        self.cnps.check.next = PeerCheck { known: found.valid, admitted: found.valid };
        self.cnps.digest.next = 0.into();
        self.cnps.hint.next = self.parser.cnp_hint.val();
        self.cnp_hint.next = self.cnps.offered_hint.val();
        self.cnps.ready.next = self.cnp_ready.val();
        self.cnp.next = self.cnps.offered.val();
        self.cnp_refusals.next = self.cnps.refusals.val();
        self.looked_up.d.next = Frame { found, ..self.waiting.late.val() };
        self.looked_up.d.next.kind.is_cnp = self.waiting.late.val().kind.is_cnp && !self.is_verdict.val();

        let parsed = self.parser.parsed.val();
        let is_good = parsed.verdict == Verdict::Data
            || parsed.verdict == Verdict::Marked
            || parsed.verdict == Verdict::Cnp;
        self.judged.d.next = Frame { valid: parsed.valid && is_good, ..self.looked_up.q.val() };
        self.marked.d.next = parsed.verdict == Verdict::Marked;
        self.frame.next = self.judged.q.val();
        self.is_marked.next = self.marked.q.val();
    }
}
