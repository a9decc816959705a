use super::usage::Set;
use crate::Build;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::ports::Feedback;
use crate::qp::cache::geometry::{set_bits, sets};
use crate::qp::cache::types::{Found, Job, LineHeader, Opcode, Peer};
use crate::qp::context::CnpState;
use crate::qp::port::{Order, Request, Target, Task};
use crate::types::Row;

/// A QPN with this bit owns no row, since a cache serves at most 2^20 QPs.
const OUTSIDE_BIT: usize = 23;
/// The one-hot ways whose numbers have bit 0, and bit 1.
const ODD_WAYS: u64 = 0b1010;
const UPPER_WAYS: u64 = 0b1100;

record! {
    struct Placed {
        found: Found,
        row: Row,
    }

    /// What the line of a `Retag` needs of the installer. It holds still until the op is through.
    pub struct Arriving {
        header: LineHeader,
        /// Memory had a line; and that was read without an error.
        stored: bool,
        intact: bool,
    }

    /// Pulses. From bit 0: unknown QP, wrong peer.
    pub struct Refused {
        mark: U<2>,
        cnp: U<2>,
    }

    /// Feedback or an order for the algorithm, or the place in their order where a row changes hands.
    pub struct AlgorithmEvent {
        row: Row,
        feedback: Feedback,
        order: Order,
        retag: bool,
    }
}

logic_block! {
    /// Sends each hit on to the block that handles it, with its row. One op a clock; it never stalls.
    ///
    /// With `checks_peers` it also keeps each row's peer, and turns away the marks and CNPs of other hosts.
    /// A `Retag` goes to all three blocks, to mark the end of the former owner's events. Ports name their
    /// clock in the look-up pipeline. Reset does nothing: a row's peer comes with its `Retag`.
    pub struct Router(build: Build, checks_peers: bool) {
        pub clock: Signal<In, Clock>,
        pub check_peer: Signal<In, bool>,
        /// Clock 5.
        pub found: Signal<In, Found>,
        /// Clock 6.
        pub set: Signal<In, Set>,
        pub arriving: Signal<In, Arriving>,
        /// Clock 10, as are the other outputs.
        pub request: Signal<Out, Request>,
        pub task: Signal<Out, Task>,
        /// With a task that swaps: the new owner's state.
        pub entering: Signal<Out, CnpState>,
        pub algorithm_event: Signal<Out, AlgorithmEvent>,
        pub job: Signal<Out, Job>,
        pub refused: Signal<Out, Refused>,
        placed: DFF<Placed>,
        waiting: Delay<Placed> = Delay::new(3),
        was_pinned: Delay<bool> = Delay::new(3),
        peers: ForwardedRam<Peer> = ForwardedRam::new(build),
        next_request: DFF<Request>,
        next_task: DFF<Task>,
        next_entering: DFF<CnpState>,
        next_algorithm_event: DFF<AlgorithmEvent>,
        next_job: DFF<Job>,
        turned_away: DFF<Refused>,
        checks_peers: Constant<bool> = Constant::new(checks_peers),
        set_mask: Constant<Row> = constant(sets(build).rows() - 1),
        _set_bits: usize = set_bits(build),
    }
}

impl Logic for Router {
    #[hdl_gen]
    fn update(&mut self) {
        let way = self.found.val().op.way;
        self.placed.d.next.found = self.found.val();
        self.placed.d.next.row = (self.found.val().op.access.qp & self.set_mask.val())
            .replace_bit(self._set_bits, (way & ODD_WAYS).any())
            .replace_bit(self._set_bits + 1, (way & UPPER_WAYS).any());

        // Clock 6: the row's peer is read.
        let placed = self.placed.q.val();
        self.waiting.early.next = placed;
        self.was_pinned.early.next = (self.set.val().pinned & placed.found.op.way).any();
        self.peers.access.next.valid = placed.found.hit || placed.found.retags;
        self.peers.access.next.qp = placed.row;

        // Clock 9.
        let found = self.waiting.late.val().found;
        let row = self.waiting.late.val().row;
        let access = found.op.access;
        let opcode = access.opcode;
        let qp = access.qp.replace_bit(OUTSIDE_BIT, found.op.outside);
        let peer = self.peers.current.val();
        let unknown = self.checks_peers.val() && (found.op.outside || !peer.live);
        let stranger =
            self.checks_peers.val() && self.check_peer.val() && peer.digest != access.payload && !unknown;
        let admitted = found.hit && !unknown && !stranger;
        let refusal = U::<2>::from(unknown).replace_bit(1, stranger);
        self.turned_away.d.next.mark = if found.hit && opcode == Opcode::Mark { refusal } else { 0.into() };
        self.turned_away.d.next.cnp = if found.hit && opcode == Opcode::Cnp { refusal } else { 0.into() };

        let update_order = opcode == Opcode::UpdateOrder;
        self.next_request.d.next = Request {
            valid: found.retags
                || (found.hit && (opcode == Opcode::Sent || update_order))
                || (admitted && opcode == Opcode::Cnp),
            row,
            qp,
            swap: found.retags,
            cnp: opcode == Opcode::Cnp,
            sent: opcode == Opcode::Sent,
            bytes: access.payload.get_bits::<16>(0),
            hint: access.hint,
            report: update_order,
            start: update_order && access.start,
            fail: update_order && access.fail,
            reset: update_order && access.reset,
            ecn_enabled: access.ecn_enabled,
            ..Request::default()
        };

        let cnp_order = found.hit && opcode == Opcode::CnpOrder;
        self.next_task.d.next = Task {
            valid: found.hit || found.retags,
            row,
            qp,
            ecn_enabled: access.ecn_enabled,
            dscp: access.dscp,
            mark: admitted && opcode == Opcode::Mark,
            normal_turn: found.hit && opcode == Opcode::NormalTurn,
            preferred_turn: found.hit && opcode == Opcode::PreferredTurn,
            window_end: found.hit && opcode == Opcode::WindowEnd,
            start: cnp_order && access.start,
            stop: cnp_order && !access.start,
            clear: false,
            swap: found.retags,
        };
        self.next_entering.d.next = self.arriving.val().header.cnp;

        self.next_algorithm_event.d.next.row = row;
        self.next_algorithm_event.d.next.retag = found.retags;
        self.next_algorithm_event.d.next.feedback = access.feedback;
        self.next_algorithm_event.d.next.feedback.valid = found.hit && opcode == Opcode::Feedback;
        self.next_algorithm_event.d.next.feedback.qp = qp;
        self.next_algorithm_event.d.next.order = Order {
            valid: found.hit && opcode == Opcode::AlgorithmOrder,
            target: Target::Algorithm,
            qp,
            start: access.start,
            fail: access.fail,
            reset: access.reset,
            ecn_enabled: access.ecn_enabled,
            dscp: access.dscp,
        };

        self.next_job.d.next = Job {
            valid: found.retags,
            row,
            qp: access.qp,
            stored: self.arriving.val().stored,
            intact: self.arriving.val().intact,
            flags: self.arriving.val().header.flags,
            victim: found.victim,
            victim_peer: peer,
            victim_pinned: self.was_pinned.late.val(),
        };
        if !self.checks_peers.val() {
            self.next_job.d.next.victim_peer = Peer::default();
        }

        self.peers.changed.next = peer;
        if found.retags {
            self.peers.changed.next = self.arriving.val().header.peer;
        } else if cnp_order && !access.fail {
            self.peers.changed.next = Peer { live: access.start, digest: access.payload };
        }
        self.request.next = self.next_request.q.val();
        self.task.next = self.next_task.q.val();
        self.entering.next = self.next_entering.q.val();
        self.algorithm_event.next = self.next_algorithm_event.q.val();
        self.job.next = self.next_job.q.val();
        self.refused.next = self.turned_away.q.val();
    }
}
