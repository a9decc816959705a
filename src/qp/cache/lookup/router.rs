use super::usage::Set;
use crate::Build;
use crate::cnp::Feed;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::qp::cache::geometry::{set_bits, sets};
use crate::qp::cache::types::{Errand, Found, Job, Line, Peer};
use crate::rate::Request;

record! {
    struct Placed {
        found: Found,
        /// The QPN with its way.
        placed: U<24>,
    }

    /// What the line of a `Retag` needs of the installer. It holds still until the op is through.
    pub struct Arriving {
        line: Line,
        stored: bool,
    }

    /// From bit 0: unknown QP, wrong peer.
    pub struct Refused {
        mark: U<2>,
        cnp: U<2>,
    }
}

logic_block! {
    /// Sends each op that has found its QP on to its pipeline. For the full core it also keeps each
    /// way's peer, and turns away the marks and CNPs of others.
    pub struct Router(build: Build, framed: bool) {
        pub clock: Signal<In, Clock>,
        pub check_peer: Signal<In, bool>,
        /// Clock 5.
        pub found: Signal<In, Found>,
        /// Clock 6.
        pub set: Signal<In, Set>,
        pub arriving: Signal<In, Arriving>,
        /// Clock 10, as are the other outputs. A `Retag` leaves one with `swap` set, to mark its place.
        pub request: Signal<Out, Request>,
        pub feed: Signal<Out, Feed>,
        pub job: Signal<Out, Job>,
        pub refused: Signal<Out, Refused>,
        placed: DFF<Placed>,
        waiting: Delay<Placed> = Delay::new(3),
        was_pinned: Delay<bool> = Delay::new(3),
        peers: ForwardedRam<Peer> = ForwardedRam::new(build),
        requested: DFF<Request>,
        fed: DFF<Feed>,
        begun: DFF<Job>,
        turned_away: DFF<Refused>,
        way: Signal<Local, U<2>>,
        late: Signal<Local, Found>,
        errand: Signal<Local, Errand>,
        peer: Signal<Local, Peer>,
        unknown: Signal<Local, bool>,
        stranger: Signal<Local, bool>,
        admitted: Signal<Local, bool>,
        orders: Signal<Local, bool>,
        checks: Constant<bool> = Constant::new(framed),
        set_mask: Constant<U<24>> = constant(sets(build).rows() - 1),
        set_bits: Constant<U<4>> = constant(set_bits(build)),
    }
}

impl Logic for Router {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, requested, fed);
        clock!(self, clock, placed, waiting, was_pinned, peers, begun, turned_away);
        self.way.next = (self.found.val().op.way & 0b1010).any().into();
        self.way.next = self.way.val().replace_bit(1, (self.found.val().op.way & 0b1100).any());
        self.placed.d.next.found = self.found.val();
        // A top bit that no owner has makes the update pipeline ignore what is outside.
        self.placed.d.next.placed = (((self.found.val().op.access.qp & !self.set_mask.val()) << 2)
            | (self.way.val().get_bits::<24>(0) << self.set_bits.val())
            | (self.found.val().op.access.qp & self.set_mask.val()))
        .replace_bit(23, self.found.val().op.outside);
        self.waiting.early.next = self.placed.q.val();
        self.was_pinned.early.next = (self.set.val().pinned & self.placed.q.val().found.op.way).any();
        self.peers.access.next.valid = self.placed.q.val().found.goes || self.placed.q.val().found.retags;
        self.peers.access.next.qp = self.placed.q.val().placed;

        self.late.next = self.waiting.late.val().found;
        self.errand.next = self.late.val().op.access.errand;
        self.peer.next = self.peers.current.val();
        self.unknown.next = self.checks.val() && (self.late.val().op.outside || !self.peer.val().live);
        self.stranger.next = self.checks.val()
            && self.check_peer.val()
            && self.peer.val().digest != self.late.val().op.access.payload;
        self.admitted.next = self.late.val().goes && !self.unknown.val() && !self.stranger.val();
        self.turned_away.d.next.mark = 0.into();
        self.turned_away.d.next.cnp = 0.into();
        self.way.next = self.unknown.val().into();
        self.way.next = self.way.val().replace_bit(1, self.stranger.val() && !self.unknown.val());
        if self.late.val().goes && self.errand.val() == Errand::Mark {
            self.turned_away.d.next.mark = self.way.val();
        }
        if self.late.val().goes && self.errand.val() == Errand::Cnp {
            self.turned_away.d.next.cnp = self.way.val();
        }

        self.orders.next = self.errand.val() == Errand::UpdateOrder;
        self.requested.d.next.valid = self.late.val().retags
            || (self.late.val().goes && (self.errand.val() == Errand::Sent || self.orders.val()))
            || (self.admitted.val() && self.errand.val() == Errand::Cnp);
        self.requested.d.next.qp = self.waiting.late.val().placed;
        self.requested.d.next.swap = self.late.val().retags;
        self.requested.d.next.cnp = self.errand.val() == Errand::Cnp;
        self.requested.d.next.sent = self.errand.val() == Errand::Sent;
        self.requested.d.next.bytes = self.late.val().op.access.payload.get_bits::<16>(0);
        self.requested.d.next.report = self.orders.val();
        self.requested.d.next.start = self.orders.val() && self.late.val().op.access.start;
        self.requested.d.next.fail = self.orders.val() && self.late.val().op.access.fail;
        self.requested.d.next.reset = self.orders.val() && self.late.val().op.access.reset;
        self.requested.d.next.takes_part = self.late.val().op.access.takes_part;

        self.orders.next = self.late.val().goes && self.errand.val() == Errand::EngineOrder;
        self.fed.d.next.row = self.waiting.late.val().placed;
        self.fed.d.next.arriving = self.arriving.val().line.row;
        self.fed.d.next.task.valid = self.late.val().goes || self.late.val().retags;
        self.fed.d.next.task.qp = self.late.val().op.access.qp;
        self.fed.d.next.task.swap = self.late.val().retags;
        self.fed.d.next.task.stray = self.late.val().op.outside;
        self.fed.d.next.task.mark = self.admitted.val() && self.errand.val() == Errand::Mark;
        self.fed.d.next.task.normal_turn = self.late.val().goes && self.errand.val() == Errand::NormalTurn;
        self.fed.d.next.task.preferred_turn =
            self.late.val().goes && self.errand.val() == Errand::PreferredTurn;
        self.fed.d.next.task.window_end = self.late.val().goes && self.errand.val() == Errand::WindowEnd;
        self.fed.d.next.task.start = self.orders.val() && self.late.val().op.access.start;
        self.fed.d.next.task.stop = self.orders.val() && !self.late.val().op.access.start;
        self.fed.d.next.task.takes_part = self.late.val().op.access.takes_part;
        self.fed.d.next.task.high_class = self.late.val().op.access.high_class;

        self.begun.d.next.valid = self.late.val().retags;
        self.begun.d.next.placed = self.waiting.late.val().placed;
        self.begun.d.next.stored = self.arriving.val().stored;
        self.begun.d.next.standing = self.arriving.val().line.standing;
        self.begun.d.next.byte_stage = self.arriving.val().line.context.dcqcn.timers.byte_stage;
        self.begun.d.next.victim = self.late.val().victim;
        self.begun.d.next.victim_peer = self.peer.val();
        self.begun.d.next.victim_pinned = self.was_pinned.late.val();
        if !self.checks.val() {
            self.begun.d.next.victim_peer.live = false;
            self.begun.d.next.victim_peer.digest = 0.into();
        }

        if self.late.val().retags {
            self.peer.next = self.arriving.val().line.peer;
        } else if self.orders.val() && !self.late.val().op.access.fail {
            self.peer.next.live = self.late.val().op.access.start;
            self.peer.next.digest = self.late.val().op.access.payload;
        }
        self.peers.changed.next = self.peer.val();
        self.request.next = self.requested.q.val();
        self.feed.next = self.fed.q.val();
        self.job.next = self.begun.q.val();
        self.refused.next = self.turned_away.q.val();
    }
}
