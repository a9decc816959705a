use super::dcqcn::Dcqcn;
use super::engine::Engine;
use super::port::{FromAlgorithm, ToAlgorithm};
use super::steering::Steering;
use crate::Build;
use crate::hdl::*;
use crate::ports::{Event, Grant, Load};
use crate::qp::port::{AlgorithmToStore, StoreToAlgorithm};
use crate::registers::Parameters;
use crate::types::Time;

logic_block! {
    /// DCQCN and the program engine side by side: each QP is given one of them when it starts.
    ///
    /// To the update pipeline it looks like [`Dcqcn`], but the outputs of clock 14 pass through a multiplexer.
    pub struct Programmable(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the feedback port closed.
        pub closed: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, Time>,
        pub pass_in: Signal<In, ToAlgorithm>,
        pub pass_out: Signal<Out, FromAlgorithm>,
        pub from_store: Signal<In, StoreToAlgorithm>,
        pub to_store: Signal<Out, AlgorithmToStore>,
        pub load: Signal<In, Load>,
        /// Of the command under way: 1 to 8, or 0 for DCQCN.
        pub program: Signal<In, U<4>>,
        /// A QP cannot start on `program`.
        pub refuse_start: Signal<Out, bool>,
        pub feedback_ignored: Signal<Out, bool>,
        pub grant: Signal<Out, Grant>,
        pub busy: Signal<Out, bool>,
        dcqcn: Dcqcn = Dcqcn::new(),
        steering: Steering = Steering::new(build),
        engine: Engine = Engine::new(build),
    }
}

impl Logic for Programmable {
    #[hdl_gen]
    fn update(&mut self) {
        self.dcqcn.clear.next = self.sweep.val().valid;
        self.dcqcn.parameters.next = self.parameters.val();
        self.dcqcn.pass_in.next = self.pass_in.val();
        self.dcqcn.pass_in.next.update.cnp = self.pass_in.val().update.cnp && !self.steering.takes_cnp.val();

        self.steering.clear.next = self.sweep.val().valid;
        self.steering.from_engine.next = self.engine.to_steering.val();
        self.steering.pass_in.next = self.pass_in.val();
        self.steering.dcqcn.next = self.dcqcn.pass_out.val();
        self.pass_out.next = self.steering.pass_out.val();
        self.pass_out.next.wake.valid = self.engine.poke.val().valid;
        self.pass_out.next.wake.row = self.engine.poke.val().qp;

        self.engine.sweep.next = self.sweep.val();
        self.engine.closed.next = self.closed.val();
        self.engine.now_ns.next = self.now_ns.val();
        self.engine.load.next = self.load.val();
        self.engine.order.next = self.from_store.val().order;
        self.engine.program.next = self.program.val();
        self.engine.feedback.next = self.from_store.val().feedback;
        self.engine.notice.next = self.steering.notice.val();
        self.engine.poke_taken.next = self.pass_in.val().wake_taken;
        self.to_store.next.feedback_ready = self.engine.feedback_ready.val();
        self.to_store.next.order_done = self.engine.obeyed.val();
        self.to_store.next.drained = false;
        self.to_store.next.word_ready = false;
        self.to_store.next.word.valid = false;
        self.to_store.next.word.data = 0.into();
        self.refuse_start.next = false;
        self.feedback_ignored.next = self.engine.feedback_ignored.val();
        self.grant.next = self.engine.grant.val();
        self.busy.next = self.engine.busy.val();
    }
}
