use crate::Build;
use crate::common::ForwardedRam;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::{WAYS, sets};
use crate::qp::cache::types::{Op, Opcode};

logic_block! {
    /// The owner of each way. An op sees every `Retag` before it.
    ///
    /// One op a clock; it never stalls. Ports name their clock in the look-up pipeline. A `Clear` op empties its set.
    pub struct Tags(build: Build) {
        pub clock: Signal<In, Clock>,
        /// Clock 0.
        pub op: Signal<In, Op>,
        /// The same op at clocks 2, 3 and 4.
        pub second: Signal<Out, Op>,
        pub third: Signal<Out, Op>,
        pub fourth: Signal<Out, Op>,
        /// Clock 4: the way that the op's QP has, and the owner that its `Retag` has displaced.
        pub hits: Signal<Out, U<4>>,
        pub victim: Signal<Out, Event>,
        ways: Vec<ForwardedRam<Event>> = (0..WAYS).map(|_| ForwardedRam::new(sets(build))).collect(),
        ops: [DFF<Op>; 4],
        retagged: DFF<U<4>>,
        clears: DFF<bool>,
        matched: DFF<U<4>>,
        displaced: DFF<Event>,
        owner: Signal<Local, Event>,
        matches: Signal<Local, U<4>>,
        former: Signal<Local, Event>,
        tag_mask: Constant<U<24>> = constant(build.qps() - sets(build).rows()),
        set_mask: Constant<U<24>> = constant(sets(build).rows() - 1),
    }
}

impl Logic for Tags {
    #[hdl_gen]
    fn update(&mut self) {
        self.ops[0].d.next = self.op.val();
        for i in 0..3 {
            self.ops[i + 1].d.next = self.ops[i].q.val();
        }
        self.second.next = self.ops[1].q.val();
        self.third.next = self.ops[2].q.val();
        self.fourth.next = self.ops[3].q.val();
        self.clears.d.next = self.second.val().access.opcode == Opcode::Clear;
        self.retagged.d.next = 0.into();
        if self.second.val().access.opcode == Opcode::Retag {
            self.retagged.d.next = self.second.val().way;
        }

        self.matches.next = 0.into();
        self.former.next.valid = false;
        self.former.next.qp = self.third.val().access.qp & self.set_mask.val();
        for i in 0..self.ways.len() {
            self.owner.next.valid = self.op.val().valid;
            self.owner.next.qp = self.op.val().access.qp;
            self.ways[i].access.next = self.owner.val();

            self.owner.next = self.ways[i].current.val();
            self.matches.next = self.matches.val().replace_bit(
                i,
                self.owner.val().valid
                    && !((self.owner.val().qp ^ self.third.val().access.qp) & self.tag_mask.val()).any(),
            );
            if self.retagged.q.val().get_bit(i) {
                self.former.next.valid = self.former.val().valid || self.owner.val().valid;
                self.former.next.qp = self.former.val().qp | (self.owner.val().qp & self.tag_mask.val());
                self.owner.next.valid = true;
                self.owner.next.qp = self.third.val().access.qp;
            }
            self.owner.next.valid = self.owner.val().valid && !self.clears.q.val();
            self.owner.next.qp = self.owner.val().qp & self.tag_mask.val();
            self.ways[i].changed.next = self.owner.val();
        }
        self.matched.d.next = self.matches.val();
        self.displaced.d.next = self.former.val();
        self.hits.next = self.matched.q.val();
        self.victim.next = self.displaced.q.val();
    }
}
