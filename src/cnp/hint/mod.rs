//! Rate hints at the receiver: how many flows congest its link, and so what each should send.
//!
//! A *spell* is a time in which marked packets fill the link. Only then is the link known to be the bottleneck of the flows
//! that they belong to, so only then is there a hint.

mod flow_counter;
mod load;
mod share;

use crate::Build;
use crate::hdl::*;
use crate::ports::Event;
use crate::registers::Parameters;
use crate::types::{Hint, Time};
use flow_counter::FlowCounter;
use load::MarkedLoad;
use share::Share;

logic_block! {
    /// Gives the hint for any CNP that is issued now, or 0.
    ///
    /// A marked packet's bytes count for the CNP that answers it, which comes 5 clocks later. Its flow counts from about
    /// 40 clocks later on. One mark a clock; it never stalls. The sweep forgets all flows.
    pub struct HintSource(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, Time>,
        /// For one clock, the UDP length of a marked packet. Otherwise 0.
        pub mark_bytes: Signal<In, U<16>>,
        /// The CNP engine has accepted a mark of this QP.
        pub accepted: Signal<In, Event>,
        pub hint: Signal<Out, Hint>,
        /// The hint has yet to follow a mark.
        pub busy: Signal<Out, bool>,
        load: MarkedLoad = MarkedLoad::new(),
        flows: FlowCounter = FlowCounter::new(build),
        share: Share = Share::new(),
        shown: DFF<Hint>,
    }
}

impl Logic for HintSource {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        self.load.clear.next = self.sweep.val().valid;
        self.load.line_rate_kbps.next = parameters.line_rate_kbps;
        connect!(self => self.load: now_ns, mark_bytes);
        connect!(self => self.flows: sweep, accepted);
        connect!(self.load => self.flows, self.share: restart);
        connect!(self.flows => self.share: count, counted);
        connect!(self => self.share: parameters);
        let applies = self.load.in_spell.val() && !self.load.restart.val() && parameters.cnp_hint.any();
        self.shown.d.next = if applies { self.share.hint.val() } else { 0.into() };
        self.hint.next = self.shown.q.val();
        self.busy.next = self.flows.busy.val() || self.share.busy.val();
    }
}
