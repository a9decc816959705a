//! The programmable engine: events go in; rates, windows and timers go to the update pipeline.
//!
//! The low bits of a QPN pick its lane and, in that, its thread. So a QP's events stay in order, and
//! its context needs no lock.

mod collector;
mod courier;
mod dispatcher;
pub mod isa;
mod lane;
pub mod types;

use crate::Build;
use crate::common::Linger;
use crate::hdl::*;
use crate::ports::{Event, Feedback, Grant, Load};
use crate::qp::port::Order;
use collector::Collector;
use courier::Courier;
use dispatcher::Dispatcher;
use lane::Lane;
use types::{Notice, ToSteering};

logic_block! {
    pub struct Engine(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the feedback port closed.
        pub closed: Signal<In, bool>,
        pub now_ns: Signal<In, U<32>>,
        pub load: Signal<In, Load>,
        /// Holds, with `program`, until `obeyed`: all of the row's handlers have run, a start's too.
        pub order: Signal<In, Order>,
        pub program: Signal<In, U<4>>,
        pub obeyed: Signal<Out, bool>,
        pub notice: Signal<In, Notice>,
        pub feedback: Signal<In, Feedback>,
        pub feedback_ready: Signal<Out, bool>,
        pub feedback_ignored: Signal<Out, bool>,
        pub grant: Signal<Out, Grant>,
        pub to_steering: Signal<Out, ToSteering>,
        pub poke: Signal<Out, Event>,
        pub poke_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        dispatcher: Dispatcher = Dispatcher::new(build),
        courier: Courier = Courier::new(build),
        lanes: Vec<Lane> = (0..build.engine_lanes()).map(|lane| Lane::new(build, lane)).collect(),
        collector: Collector = Collector::new(build),
        /// From a lane's last instruction to the pass that its poke brings.
        working: Linger = Linger::new(12),
        clear: DFF<bool>,
        loading: DFF<Load>,
        answered: DFF<bool>,
        stirs: Signal<Local, bool>,
    }
}

impl Logic for Engine {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, dispatcher, courier, collector, working, clear, loading, answered);
        self.clear.d.next = self.sweep.val().valid;
        self.loading.d.next = self.load.val();
        self.answered.d.next =
            self.order.val().valid && (self.answered.q.val() || self.collector.answers.val());
        self.obeyed.next = self.answered.q.val();

        self.dispatcher.sweep.next = self.sweep.val();
        self.dispatcher.closed.next = self.closed.val();
        self.dispatcher.now_ns.next = self.now_ns.val();
        self.dispatcher.load.next = self.loading.q.val();
        self.dispatcher.order.next = self.order.val();
        self.dispatcher.program.next = self.program.val();
        self.dispatcher.notice.next = self.notice.val();
        self.dispatcher.feedback.next = self.feedback.val();
        self.dispatcher.room.next = self.courier.room.val();
        self.feedback_ready.next = self.dispatcher.feedback_ready.val();
        self.feedback_ignored.next = self.dispatcher.ignored.val();
        self.courier.clear.next = self.clear.q.val();
        self.courier.job.next = self.dispatcher.job.val();

        self.stirs.next = self.dispatcher.busy.val() || self.courier.busy.val() || self.collector.busy.val();
        for i in 0..self.lanes.len() {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].clear.next = self.clear.q.val();
            self.lanes[i].load.next = self.loading.q.val();
            self.lanes[i].delivery.next = self.courier.delivery.val();
            self.lanes[i].message_taken.next = self.collector.taken[i].val();
            self.courier.full[i].next = self.lanes[i].full.val();
            self.collector.filled[i].next = self.lanes[i].filled.val();
            self.collector.messages[i].next = self.lanes[i].message.val();
            self.stirs.next = self.stirs.val() || self.lanes[i].busy.val();
        }
        self.collector.clear.next = self.clear.q.val();
        self.collector.poke_taken.next = self.poke_taken.val();
        self.poke.next = self.collector.poke.val();
        self.grant.next = self.collector.grant.val();
        self.to_steering.next = self.collector.to_steering.val();
        self.to_steering.next.sets_role = self.dispatcher.starting.val().valid;
        self.to_steering.next.role_qp = self.dispatcher.starting.val().qp;
        self.to_steering.next.role = self.dispatcher.role.val();
        self.to_steering.next.crowded = self.dispatcher.crowded.val();
        self.working.pulse.next = self.stirs.val();
        self.busy.next = self.working.high.val() || self.dispatcher.busy.val();
    }
}
