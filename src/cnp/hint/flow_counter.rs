use crate::Build;
use crate::cnp::capacity::counted_flows;
use crate::common::ForwardedRam;
use crate::hdl::*;
use crate::ports::Event;

/// A spell's number. It wraps, so one QP in 256 that was last marked long ago is missed.
type Spell = U<8>;

logic_block! {
    /// Counts the QPs that have had a mark since `restart`. It keeps, for the low bits of each QPN, the spell of its last mark.
    ///
    /// Latency 4 clocks, one mark a clock. The sweep forgets all QPs.
    pub struct FlowCounter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub accepted: Signal<In, Event>,
        pub restart: Signal<In, bool>,
        pub count: Signal<Out, U<15>>,
        /// A pulse when `count` has gone up.
        pub counted: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        spells: ForwardedRam<Spell> = ForwardedRam::new(build.with_rows(counted_flows(build))),
        /// Bit n: the access of n + 1 clocks ago was a mark.
        marks: DFF<U<3>>,
        spell: DFF<Spell>,
        flows: DFF<U<15>>,
        has_flows: DFF<bool>,
        rose: DFF<bool>,
    }
}

impl Logic for FlowCounter {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let spell = self.spell.q.val();
        self.spells.access.next = if sweep.valid { sweep } else { self.accepted.val() };
        self.marks.d.next =
            if sweep.valid { 0.into() } else { (self.marks.q.val() << 1) | self.accepted.val().valid };

        let is_mark = self.marks.q.val().get_bit(2);
        let is_new = is_mark && self.spells.current.val() != spell;
        self.spells.changed.next = if is_mark { spell } else { 0.into() };
        self.rose.d.next = is_new && !self.restart.val();
        if self.restart.val() {
            self.flows.d.next = 0.into();
            self.has_flows.d.next = false;
            self.spell.d.next = spell + (self.has_flows.q.val() || is_mark);
        } else if is_new {
            self.flows.d.next = self.flows.q.val() + 1;
            self.has_flows.d.next = true;
        }
        if sweep.valid {
            self.spell.d.next = 1.into();
        }
        self.count.next = self.flows.q.val();
        self.counted.next = self.rose.q.val();
        self.busy.next = self.marks.q.val().any() || self.rose.q.val();
    }
}
