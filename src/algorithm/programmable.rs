use super::dcqcn::Dcqcn;
use super::engine::ProgramEngine;
use super::port::{FromAlgorithm, ToAlgorithm};
use super::steering::Steering;
use crate::Build;
use crate::hdl::*;
use crate::ports::{Event, Grant, Load, ProgramReport, StateWord};
use crate::qp::port::{AlgorithmToStore, StoreToAlgorithm};
use crate::registers::Parameters;
use crate::types::Time;

logic_block! {
    /// DCQCN and the program engine side by side: each QP is given one of them when it starts.
    ///
    /// To the update pipeline it looks like [`Dcqcn`], but the outputs of clock 14 pass through a multiplexer.
    /// The sweep takes every row's program away, and leaves the programs loaded.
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
        /// From 4 clocks after `program`: no such program is loaded.
        pub refuse_start: Signal<Out, bool>,
        pub feedback_ignored: Signal<Out, bool>,
        pub grant: Signal<Out, Grant>,
        /// What a read command finds.
        pub report: Signal<Out, ProgramReport>,
        pub state: Signal<Out, StateWord>,
        pub busy: Signal<Out, bool>,
        dcqcn: Dcqcn = Dcqcn::new(build.hints()),
        steering: Steering = Steering::new(build),
        program_engine: ProgramEngine = ProgramEngine::new(build),
    }
}

impl Logic for Programmable {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.dcqcn: parameters, pass_in);
        self.dcqcn.clear.next = self.sweep.val().valid;
        self.dcqcn.pass_in.next.update.cnp = self.pass_in.val().update.cnp && !self.steering.takes_cnp.val();

        connect!(self => self.steering: sweep, pass_in);
        self.steering.hold.next = self.from_store.val().hold;
        self.steering.from_engine.next = self.program_engine.to_steering.val();
        self.steering.dcqcn.next = self.dcqcn.pass_out.val();
        self.pass_out.next =
            FromAlgorithm { wake: self.program_engine.wake.val(), ..self.steering.pass_out.val() };

        connect!(self => self.program_engine: sweep, closed, now_ns, load, program, from_store);
        connect!(self.program_engine => self: to_store, refuse_start, feedback_ignored, grant, report, state, busy);
        self.program_engine.from_steering.next = self.steering.to_engine.val();
        self.program_engine.wake_taken.next = self.pass_in.val().wake_taken;
    }
}
