use crate::Build;
use crate::cnp::capacity::counted_flows;
use crate::common::BypassedRam;
use crate::hdl::*;
use crate::ports::Event;

/// A spell's number, from an LFSR: it is never 0, and repeats after 65,535 spells.
type Spell = U<16>;

logic_block! {
    /// Counts the QPs that have had a mark since `restart`. It keeps, for the low bits of each QPN, the spell of its last mark.
    ///
    /// Latency 3 clocks, one mark a clock. The sweep forgets all QPs.
    pub struct FlowCounter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub accepted: Signal<In, Event>,
        pub restart: Signal<In, bool>,
        pub count: Signal<Out, U<15>>,
        /// A pulse when `count` has gone up.
        pub counted: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        spells: BypassedRam<Spell> = BypassedRam::new(counted_flows(build).ilog2() as usize),
        /// A clock after `accepted`, or the sweep.
        store: DFF<Event>,
        was_sweeping: DFF<bool>,
        /// Bit n: there was a mark n + 1 clocks ago.
        marks: DFF<U<2>>,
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
        self.spells.load.next = self.accepted.val().qp;
        self.store.d.next = if sweep.valid { sweep } else { self.accepted.val() };
        self.was_sweeping.d.next = sweep.valid;
        self.spells.store.next = self.store.q.val();
        self.spells.stored.next = spell;
        self.marks.d.next =
            if sweep.valid { 0.into() } else { (self.marks.q.val() << 1) | self.accepted.val().valid };

        let is_mark = self.marks.q.val().get_bit(1);
        let is_new = is_mark && self.spells.loaded.val() != spell;
        self.rose.d.next = is_new && !self.restart.val();
        if self.restart.val() {
            self.flows.d.next = 0.into();
            self.has_flows.d.next = false;
            if self.has_flows.q.val() || is_mark {
                let feedback = spell.get_bit(15) ^ spell.get_bit(14) ^ spell.get_bit(12) ^ spell.get_bit(3);
                self.spell.d.next = (spell << 1) | feedback;
            }
        } else if is_new {
            self.flows.d.next = self.flows.q.val() + 1;
            self.has_flows.d.next = true;
        }
        // The sweep stores 0, which is no spell's number.
        if sweep.valid || self.was_sweeping.q.val() {
            self.spell.d.next = (!sweep.valid).into();
        }
        self.count.next = self.flows.q.val();
        self.counted.next = self.rose.q.val();
        self.busy.next = self.marks.q.val().any() || self.rose.q.val();
    }
}
