use crate::Build;
use crate::common::ForwardedRam;
use crate::hdl::*;
use crate::qp::cache::geometry::sets;
use crate::qp::cache::types::{Found, Op, Opcode};

record! {
    /// How the four ways of a set have been used.
    pub struct Set {
        /// Bit 4i + j: way i was used after way j.
        newer: U<16>,
        /// Four bits a way. All are halved when one would overflow.
        counts: U<16>,
        used: U<4>,
        pinned: U<4>,
        /// The way's QP has queued accesses.
        held: U<4>,
        /// It has reported sent bytes since it came in.
        sending: U<4>,
    }

    struct Change {
        counts: bool,
        sends: bool,
        sets_pin: bool,
        pin: bool,
        clears: bool,
    }
}

logic_block! {
    /// Keeps what the eviction policies go by. Every access but a wake-up counts as a use.
    ///
    /// One op a clock; it never stalls. Ports name their clock in the look-up pipeline. A `Clear` op empties its set.
    pub struct Usage(build: Build) {
        pub clock: Signal<In, Clock>,
        /// A QP that starts with at least this DSCP is pinned.
        pub pin_dscp: Signal<In, U<7>>,
        /// The op at clocks 2 and 4.
        pub second: Signal<In, Op>,
        pub fourth: Signal<In, Op>,
        /// Whether the QP of a `Retag` is pinned.
        pub arriving_pinned: Signal<In, bool>,
        /// Clock 5.
        pub found: Signal<In, Found>,
        /// Clock 6: the set before the op.
        pub set: Signal<Out, Set>,
        sets: ForwardedRam<Set> = ForwardedRam::new(sets(build)),
        change: DFF<Change>,
        seen: DFF<Set>,
        old: Signal<Local, Set>,
        new: Signal<Local, Set>,
        way: Signal<Local, U<4>>,
        counts: Signal<Local, bool>,
        halves: Signal<Local, bool>,
        count: Signal<Local, U<4>>,
    }
}

impl Logic for Usage {
    #[hdl_gen]
    fn update(&mut self) {
        self.sets.access.next.valid = self.second.val().valid;
        self.sets.access.next.qp = self.second.val().access.qp;
        self.change.d.next.counts =
            self.fourth.val().access.opcode != Opcode::Wake && !self.fourth.val().outside;
        self.change.d.next.sends = self.fourth.val().access.opcode == Opcode::Sent;
        self.change.d.next.sets_pin = self.fourth.val().access.opcode == Opcode::CnpOrder
            && (self.fourth.val().access.start || self.fourth.val().access.reset);
        self.change.d.next.pin = self.fourth.val().access.start
            && self.fourth.val().access.dscp.get_bits::<7>(0) >= self.pin_dscp.val();
        if self.fourth.val().access.opcode == Opcode::Retag {
            self.change.d.next.pin = self.arriving_pinned.val();
        }
        self.change.d.next.clears = self.fourth.val().access.opcode == Opcode::Clear;

        self.old.next = self.sets.current.val();
        self.new.next = self.old.val();
        self.way.next = self.found.val().op.way;
        self.counts.next = self.found.val().hit && self.change.q.val().counts;
        self.halves.next = false;
        for i in 0..4 {
            self.halves.next = self.halves.val()
                || (self.way.val().get_bit(i) && self.old.val().counts.get_bits::<4>(4 * i).all());
        }
        for i in 0..4 {
            self.count.next = self.old.val().counts.get_bits::<4>(4 * i);
            if self.found.val().retags && self.way.val().get_bit(i) {
                self.count.next = 0.into();
            } else if self.counts.val() && self.halves.val() {
                self.count.next = self.count.val() >> 1;
                if self.way.val().get_bit(i) {
                    self.count.next = 8.into();
                }
            } else if self.counts.val() && self.way.val().get_bit(i) {
                // Spelt out, as a carry chain is slower at this width.
                self.count.next = self
                    .count
                    .val()
                    .replace_bit(3, self.count.val().get_bit(3) != self.count.val().get_bits::<3>(0).all())
                    .replace_bit(2, self.count.val().get_bit(2) != self.count.val().get_bits::<2>(0).all())
                    .replace_bit(1, self.count.val().get_bits::<2>(0).xor())
                    .replace_bit(0, !self.count.val().get_bit(0));
            }
            self.new.next.counts = (self.new.val().counts >> 4) | (self.count.val().get_bits::<16>(0) << 12);
            for j in 0..4 {
                if self.counts.val() || self.found.val().retags {
                    self.new.next.newer = self.new.val().newer.replace_bit(
                        4 * i + j,
                        (self.old.val().newer.get_bit(4 * i + j) || self.way.val().get_bit(i))
                            && !self.way.val().get_bit(j),
                    );
                }
            }
        }
        if self.found.val().retags || (self.found.val().hit && self.change.q.val().sets_pin) {
            self.new.next.pinned = self.old.val().pinned & !self.way.val();
            if self.change.q.val().pin {
                self.new.next.pinned = self.old.val().pinned | self.way.val();
            }
        }
        if self.found.val().retags {
            self.new.next.sending = self.old.val().sending & !self.way.val();
        } else if self.counts.val() && self.change.q.val().sends {
            self.new.next.sending = self.old.val().sending | self.way.val();
        }
        if self.found.val().retags {
            self.new.next.used = self.old.val().used | self.way.val();
            self.new.next.held = self.old.val().held | self.way.val();
        } else if self.found.val().frees {
            self.new.next.held = self.old.val().held & !self.way.val();
        }
        if self.change.q.val().clears {
            self.new.next.counts = 0.into();
            self.new.next.used = 0.into();
            self.new.next.pinned = 0.into();
            self.new.next.held = 0.into();
            self.new.next.sending = 0.into();
        }
        self.sets.changed.next = self.new.val();
        self.seen.d.next = self.old.val();
        self.set.next = self.seen.q.val();
    }
}
