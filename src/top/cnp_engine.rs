//! The CNP engine, for a design of your own.

use crate::hdl::*;
use crate::ports::{Command, Event, Response, Sent, Tally};
use crate::registers::Parameters;
use crate::types::Time;
use crate::{Build, BuildError, EventCore, Role};

logic_block! {
    /// The CNP engine with the QP table that it needs: marks go in, and requests for CNPs come out.
    ///
    /// A started QP gets at most one CNP per window, and a mark inside the window is answered when the window
    /// ends. One mark a clock, less the slots that queued CNPs and ends of windows take. A mark that finds
    /// nobody waiting is answered after 5 clocks. Every output is a register. Reset forgets all QPs and marks.
    pub struct CnpEngineCore(build: Build) as of_receiver {
        /// The only clock.
        pub clock: Signal<In, Clock>,
        /// Synchronous, active high. One clock is enough, and is needed after power-up.
        pub rst: Signal<In, bool>,
        /// Never goes back, and may wrap.
        pub now_ns: Signal<In, Time>,
        /// The RAMs are clear, and the ports open.
        pub init_done: Signal<Out, bool>,
        /// It reads those from `cnp_window_ns` on.
        pub parameters: Signal<In, Parameters>,
        /// Starts, fails or resets a QP. Only a QP that started with an ECT code point gets CNPs.
        pub command: Signal<In, Command>,
        /// Takes `command`.
        pub command_ready: Signal<Out, bool>,
        /// A pulse at the end of a command.
        pub response: Signal<Out, Response>,
        /// A packet has arrived with an ECN mark.
        pub mark: Signal<In, Event>,
        /// Takes `mark`.
        pub mark_ready: Signal<Out, bool>,
        /// A pulse that asks for a CNP to the peer of this QP.
        pub notify: Signal<Out, Event>,
        /// One pulse for each of those CNPs, in order, when it has left. Its window begins then.
        pub notify_done: Signal<In, bool>,
        /// How many may be asked for and not yet done: 1 to 16.
        pub notify_limit: Signal<In, U<5>>,
        /// A pulse for what became of each mark.
        pub tally: Signal<Out, Tally>,
        /// Marks that wait for their window or for service.
        pub marks_waiting: Signal<Out, U<15>>,
        receiver: EventCore = EventCore::new(build),
    }
}

impl CnpEngineCore {
    /// An engine with a row for each of `qps` QPs: a power of two within [`Build`]'s limits.
    pub fn new(qps: usize) -> Result<Self, BuildError> {
        Ok(Self::of_receiver(Build::new(qps, Build::default().width())?.with_role(Role::Receiver)?))
    }
}

impl Logic for CnpEngineCore {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.receiver: rst, now_ns, command, mark, notify_done, notify_limit);
        connect!(self.receiver => self: init_done, command_ready, response, mark_ready, notify, tally, marks_waiting);
        self.receiver.cfg.next = self.parameters.val();
        self.receiver.cnp.next = Event::default();
        self.receiver.sent.next = Sent::default();
    }
}
