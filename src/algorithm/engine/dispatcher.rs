use super::courier::Job;
use super::isa::Handler;
use super::types::{Notice, Role};
use crate::Build;
use crate::common::{Delay, Skid, SmallFifo};
use crate::hdl::*;
use crate::ports::{Event, Feedback, Load};
use crate::qp::port::Order;

record! {
    struct Owner {
        /// The QP is active and has a program.
        live: bool,
        qp: U<24>,
        program: U<3>,
    }

    struct Taken {
        job: Job,
        handler: U<4>,
        from_outside: bool,
        starts: bool,
    }
}

logic_block! {
    /// Finds the program and the handler of each event. Latency 5 clocks.
    ///
    /// Commands queue with the update pipeline's notices, so none of those outlives its QP.
    pub struct Dispatcher(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub closed: Signal<In, bool>,
        pub now_ns: Signal<In, U<32>>,
        pub load: Signal<In, Load>,
        pub order: Signal<In, Order>,
        pub program: Signal<In, U<4>>,
        pub notice: Signal<In, Notice>,
        /// There is only room for the notices that are on their way.
        pub crowded: Signal<Out, bool>,
        pub feedback: Signal<In, Feedback>,
        pub feedback_ready: Signal<Out, bool>,
        pub ignored: Signal<Out, bool>,
        pub room: Signal<In, bool>,
        pub job: Signal<Out, Job>,
        pub starting: Signal<Out, Event>,
        pub role: Signal<Out, Role>,
        pub busy: Signal<Out, bool>,
        notices: SmallFifo<Notice> = SmallFifo::new(),
        offered: Skid<Feedback> = Skid::new(),
        owners: Ram<Owner> = Ram::new(build.row_bits()),
        entries: LutRam<U<9>> = LutRam::new(7),
        /// By program.
        hear_sent: DFF<U<8>>,
        chosen: DFF<U<3>>,
        new_role: DFF<Role>,
        ordered: DFF<bool>,
        is_crowded: DFF<bool>,
        outside_turn: DFF<bool>,
        taken: DFF<Taken>,
        waiting: Delay<Taken> = Delay::new(2),
        owner: DFF<Owner>,
        matched: DFF<Taken>,
        owned: DFF<bool>,
        found: DFF<Job>,
        refused: DFF<bool>,
        orders: Signal<Local, bool>,
        late: Signal<Local, Taken>,
        one: Constant<U<8>> = constant(1),
        sent_entry: Constant<U<9>> = constant(super::isa::FIRST_ENTRY + Handler::Sent as usize),
    }
}

impl Logic for Dispatcher {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, hear_sent, chosen, new_role, ordered, is_crowded, outside_turn, taken);
        clock!(
            self, clock, notices, offered, owners, entries, waiting, owner, matched, owned, found, refused
        );
        self.entries.write_enable.next =
            self.load.val().valid && self.load.val().address.get_bits::<5>(4) == 0b10100;
        self.entries.write_address.next = (self.load.val().address.get_bits::<24>(9) << 4)
            | self.load.val().address.get_bits::<4>(0).get_bits::<24>(0);
        self.entries.write_data.next = self.load.val().word.get_bits::<9>(0);
        if self.load.val().valid && self.load.val().address.get_bits::<9>(0) == self.sent_entry.val() {
            self.hear_sent.d.next =
                self.hear_sent.q.val() & !(self.one.val() << self.load.val().address.get_bits::<3>(9));
            if self.load.val().word.get_bit(8) {
                self.hear_sent.d.next =
                    self.hear_sent.q.val() | (self.one.val() << self.load.val().address.get_bits::<3>(9));
            }
        }
        self.chosen.d.next = self.program.val().get_bits::<3>(0) - 1;
        self.new_role.d.next.programmed = self.program.val().any();
        self.new_role.d.next.hears_sent = (self.hear_sent.q.val() >> self.chosen.q.val()).get_bit(0);

        self.orders.next = self.order.val().valid
            && !self.ordered.q.val()
            && !self.notice.val().valid
            && !self.notices.level.val().get_bits::<2>(3).any();
        self.ordered.d.next = self.order.val().valid && (self.ordered.q.val() || self.orders.val());
        self.is_crowded.d.next = self.notices.level.val().get_bits::<2>(3).any()
            || (self.order.val().valid && !self.ordered.q.val());
        self.crowded.next = self.is_crowded.q.val();
        self.notices.clear.next = self.sweep.val().valid;
        self.notices.push.next = self.notice.val().valid || self.orders.val();
        self.notices.tail.next = self.notice.val();
        if !self.notice.val().valid {
            self.notices.tail.next.qp = self.order.val().qp;
            self.notices.tail.next.handler = Handler::Start;
            self.notices.tail.next.starts = self.order.val().start;
            self.notices.tail.next.stops = !self.order.val().start;
        }
        self.offered.clear.next = self.closed.val();
        self.offered.push.next = self.feedback.val().valid;
        self.offered.tail.next = self.feedback.val();
        self.feedback_ready.next = self.offered.ready.val();
        self.busy.next = self.notice.val().valid || self.notices.filled.val() || self.offered.filled.val();

        // A turn passes only when it can be used, so that neither side is always the one to find no room.
        if self.room.val() {
            self.outside_turn.d.next = !self.outside_turn.q.val() && self.offered.filled.val();
        }
        self.notices.pop.next = self.room.val() && !self.outside_turn.q.val();
        self.offered.pop.next = self.room.val() && self.outside_turn.q.val();
        self.taken.d.next.from_outside = self.outside_turn.q.val();
        self.taken.d.next.job.now_ns = self.now_ns.val();
        self.taken.d.next.job.event = self.offered.head.val();
        self.taken.d.next.job.event.valid = self.room.val() && self.offered.filled.val();
        self.taken.d.next.handler = self.offered.head.val().kind.get_bits::<4>(0);
        self.taken.d.next.job.answers = false;
        self.taken.d.next.starts = false;
        if !self.outside_turn.q.val() {
            self.taken.d.next.job.event.valid = self.room.val() && self.notices.filled.val();
            self.taken.d.next.job.event.qp = self.notices.head.val().qp;
            self.taken.d.next.job.event.bytes = self.notices.head.val().bytes;
            self.taken.d.next.handler = self.notices.head.val().handler.into();
            self.taken.d.next.starts = self.notices.head.val().starts;
            self.taken.d.next.job.answers = self.notices.head.val().starts || self.notices.head.val().stops;
        }

        self.starting.next.valid = self.taken.q.val().job.event.valid && self.taken.q.val().starts;
        self.starting.next.qp = self.taken.q.val().job.event.qp;
        self.role.next = self.new_role.q.val();
        self.owners.write_enable.next =
            self.sweep.val().valid || (self.taken.q.val().job.event.valid && self.taken.q.val().job.answers);
        self.owners.write_address.next = self.taken.q.val().job.event.qp;
        if self.sweep.val().valid {
            self.owners.write_address.next = self.sweep.val().qp;
        }
        self.owners.write_data.next.live =
            self.taken.q.val().starts && self.new_role.q.val().programmed && !self.sweep.val().valid;
        self.owners.write_data.next.qp = self.taken.q.val().job.event.qp;
        self.owners.write_data.next.program = self.chosen.q.val();
        self.owners.read_enable.next = true;
        self.owners.read_address.next = self.taken.q.val().job.event.qp;
        self.waiting.early.next = self.taken.q.val();
        self.owner.d.next = self.owners.read_data.val();

        self.late.next = self.waiting.late.val();
        self.matched.d.next = self.late.val();
        self.matched.d.next.job.program = self.owner.q.val().program;
        self.owned.d.next = self.owner.q.val().live
            && self.owner.q.val().qp == self.late.val().job.event.qp
            && !(self.late.val().from_outside
                && self.late.val().handler.get_bit(2)
                && self.late.val().handler.get_bits::<2>(0).any());
        if self.late.val().job.answers {
            self.matched.d.next.job.program = self.chosen.q.val();
            self.owned.d.next = self.late.val().starts && self.new_role.q.val().programmed;
        }

        self.entries.read_address.next = (self.matched.q.val().job.program.get_bits::<24>(0) << 4)
            | self.matched.q.val().handler.get_bits::<24>(0);
        self.found.d.next = self.matched.q.val().job;
        self.found.d.next.entry = self.entries.read_data.val().get_bits::<8>(0);
        self.found.d.next.handled = self.owned.q.val() && self.entries.read_data.val().get_bit(8);
        self.refused.d.next =
            self.matched.q.val().job.event.valid && self.matched.q.val().from_outside && !self.owned.q.val();
        self.ignored.next = self.refused.q.val();
        self.job.next = self.found.q.val();
    }
}
