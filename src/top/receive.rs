//! The full core's receive path: frames go in; marks and CNPs from known peers come out.

use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::parser::cnp_filter::CnpFilter;
use crate::parser::digest::Digest;
use crate::parser::intake::{Intake, PeerCheck, Refusals};
use crate::parser::{EVENT_CLOCK, IpAddress, Parser, SOURCE_CLOCK};
use crate::ports::{Event, Parsed, TapControl};
use crate::qp::peer_table::PeerTable;
use crate::registers::Setup;
use crate::types::Hint;

fn cached(build: Build) -> bool {
    build.cache().is_some()
}

fn parser(build: Build) -> Parser {
    Parser::with_lanes(if build.parses_only_cnps() { 1 } else { build.lanes() }, build.hints())
}

logic_block! {
    /// Chooses and wires the parser, the check of the peer, and a queue for each end that the core plays.
    ///
    /// A cache checks the peers itself, by the digests that go with the events.
    pub struct ReceivePath(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        /// Frames that end get no verdict.
        pub mute: Signal<In, bool>,
        pub setup: Signal<In, Setup>,
        pub tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        pub control: Signal<In, TapControl>,
        pub parsed: Signal<Out, Parsed>,
        /// From the command under way, for the QP of `setup`.
        pub write_peer: Signal<In, bool>,
        pub peer_live: Signal<In, bool>,
        pub peer: Signal<In, IpAddress>,
        pub peer_digest: Signal<Out, U<32>>,
        pub mark: Signal<Out, Event>,
        pub mark_digest: Signal<Out, U<32>>,
        pub mark_bytes: Signal<Out, U<16>>,
        pub mark_ready: Signal<In, bool>,
        pub mark_refusals: Signal<Out, Refusals>,
        pub cnp: Signal<Out, Event>,
        pub cnp_digest: Signal<Out, U<32>>,
        pub cnp_hint: Signal<Out, Hint>,
        pub cnp_ready: Signal<In, bool>,
        pub cnp_refusals: Signal<Out, Refusals>,
        /// A mark reached a sender, and a CNP a receiver.
        pub mark_unwanted: Signal<Out, bool>,
        pub cnp_unwanted: Signal<Out, bool>,
        /// A frame found the filter full.
        pub frame_lost: Signal<Out, bool>,
        /// Lasts until the event core shows the event in its own activity.
        pub busy: Signal<Out, bool>,
        filter: Optional<CnpFilter> = Optional::when(build.parses_only_cnps(), || CnpFilter::new(build.lanes())),
        parser: Parser = parser(build),
        peers: Optional<PeerTable> = Optional::when(!cached(build), || PeerTable::new(build.row_bits())),
        peer_hash: Optional<Digest> = Optional::when(cached(build), Digest::new),
        source_hash: Optional<Digest> = Optional::when(cached(build), Digest::new),
        source_digest: Optional<Delay<U<32>>> =
            Optional::when(cached(build), || Delay::new(EVENT_CLOCK - SOURCE_CLOCK - 1)),
        marks: Optional<Intake> = Optional::when(build.role().receives(), Intake::new),
        cnps: Optional<Intake> = Optional::when(build.role().sends(), Intake::new),
        /// An event shows in the event core's activity up to 3 clocks after it is offered.
        handing_over: DFF<U<3>>,
        check: Signal<Local, PeerCheck>,
    }
}

impl Logic for ReceivePath {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.sweep.val().valid;
        connect!(self => self.parser: rst, mute);
        self.parser.require_df.next = self.setup.val().require_df.any();
        if self.filter.is_present() {
            connect!(self => self.filter: rst, control);
            self.filter.clear.next = self.mute.val();
            for lane in 0..self.filter.tdata.len() {
                self.filter.tdata[lane].next = self.tdata[lane].val();
                self.filter.tkeep[lane].next = self.tkeep[lane].val();
            }
            self.parser.rst.next = self.mute.val();
            self.parser.control.next = self.filter.narrow_control.val();
            self.parser.tdata[0].next = self.filter.narrow_tdata.val();
            self.parser.tkeep[0].next = self.filter.narrow_tkeep.val();
        } else {
            connect!(self => self.parser: control);
            for lane in 0..self.parser.tdata.len() {
                self.parser.tdata[lane].next = self.tdata[lane].val();
                self.parser.tkeep[lane].next = self.tkeep[lane].val();
            }
        }
        connect!(self.parser => self: parsed, mark_bytes);
        self.frame_lost.next = self.filter.overrun.val();

        connect!(self => self.peers: sweep, peer);
        connect!(self.parser => self.peers: early_qp, source_qp, source);
        self.peers.check_peer.next = self.setup.val().check_peer.any();
        self.peers.write.next = self.write_peer.val();
        self.peers.live.next = self.peer_live.val();
        self.peers.qp.next = self.setup.val().qp_number;
        self.check.next = self.peers.check.val();
        if !self.peers.is_present() {
            self.check.next = PeerCheck { known: true, admitted: true };
        }
        self.peer_hash.address.next = self.peer.val();
        self.peer_digest.next = self.peer_hash.digest.val();
        self.source_hash.address.next = self.parser.source.val();
        self.source_digest.early.next = self.source_hash.digest.val();

        connect!(self => self.marks, self.cnps: check);
        self.marks.clear.next = clear;
        self.marks.arrived.next = self.parser.mark.val();
        self.marks.digest.next = self.source_digest.late.val();
        self.marks.hint.next = 0.into();
        self.marks.ready.next = self.mark_ready.val();
        self.mark.next = self.marks.offered.val();
        self.mark_digest.next = self.marks.offered_digest.val();
        self.mark_refusals.next = self.marks.refusals.val();
        self.mark_unwanted.next = !self.marks.is_present() && self.parser.mark.val().valid;
        self.cnps.clear.next = clear;
        self.cnps.arrived.next = self.parser.cnp.val();
        self.cnps.digest.next = self.source_digest.late.val();
        self.cnps.hint.next = self.parser.cnp_hint.val();
        self.cnp_hint.next = self.cnps.offered_hint.val();
        self.cnps.ready.next = self.cnp_ready.val();
        self.cnp.next = self.cnps.offered.val();
        self.cnp_digest.next = self.cnps.offered_digest.val();
        self.cnp_refusals.next = self.cnps.refusals.val();
        self.cnp_unwanted.next = !self.cnps.is_present() && self.parser.cnp.val().valid;

        let offers = self.marks.offered.val().valid || self.cnps.offered.val().valid;
        self.handing_over.d.next = (self.handing_over.q.val() << 1) | offers;
        self.busy.next = self.filter.busy.val() || self.parser.busy.val() || self.handing_over.q.val().any();
    }
}
