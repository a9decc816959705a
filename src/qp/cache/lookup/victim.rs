use super::usage::Set;
use crate::hdl::*;
use crate::ports::Eviction;
use crate::qp::cache::geometry::WAYS;
use crate::qp::cache::types::{Found, Opcode};

/// Of a maximal 16-bit linear-feedback shift register.
const LFSR_TAPS: u64 = 0xB400;

record! {
    pub struct Choice {
        valid: bool,
        /// One-hot, or 0 if every way that may go is held.
        way: U<4>,
    }
}

/// The order of eviction that starts at a way and goes round, in the form of [`Set::newer`].
fn round_from(first: usize) -> Constant<U<16>> {
    let place = |way: usize| (way + WAYS - first) % WAYS;
    constant((0..16).filter(|bit| place(bit / WAYS) > place(bit % WAYS)).map(|bit| 1 << bit).sum())
}

logic_block! {
    /// Picks the way to give up: an empty one, or else the policy's first among those that are not
    /// pinned. Pins count for nothing in a set that has four.
    ///
    /// While the cache is `flooded`, ways that are sending are spared as well, unless no other can go. The answer to
    /// a `Choose` comes at clock 8 of the look-up pipeline. `clear` restarts the random numbers.
    pub struct Victim() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub eviction: Signal<In, U<2>>,
        pub flooded: Signal<In, bool>,
        /// Clock 5.
        pub found: Signal<In, Found>,
        /// Clock 6.
        pub set: Signal<In, Set>,
        /// Clock 8.
        pub choice: Signal<Out, Choice>,
        asked: DFF<U<2>>,
        candidates: DFF<U<4>>,
        /// Bit 4i + j: way i goes after way j.
        after: DFF<U<16>>,
        chosen: DFF<Choice>,
        /// A maximal shift register, which takes two steps for each choice.
        random: DFF<U<16>>,
        policy: Signal<Local, Eviction>,
        order: Signal<Local, U<16>>,
        way: Signal<Local, U<4>>,
        stepped: Signal<Local, U<16>>,
        rounds: Vec<Constant<U<16>>> = (0..WAYS).map(round_from).collect(),
        numbers: Vec<Constant<U<2>>> = (0..WAYS).map(constant).collect(),
    }
}

impl Logic for Victim {
    #[hdl_gen]
    fn update(&mut self) {
        self.choice.next = self.chosen.q.val();
        self.asked.d.next = (self.asked.q.val() << 1)
            | (self.found.val().op.valid && self.found.val().op.access.opcode == Opcode::Choose);

        self.policy.next = self.eviction.val().into();
        self.order.next = self.set.val().newer;
        for i in 0..4 {
            for j in 0..4 {
                if self.policy.val() == Eviction::Lfu
                    && self.set.val().counts.get_bits::<4>(4 * i)
                        != self.set.val().counts.get_bits::<4>(4 * j)
                {
                    self.order.next = self.order.val().replace_bit(
                        4 * i + j,
                        self.set.val().counts.get_bits::<4>(4 * i)
                            > self.set.val().counts.get_bits::<4>(4 * j),
                    );
                }
            }
        }
        for i in 0..self.rounds.len() {
            if self.policy.val() == Eviction::Random
                && self.random.q.val().get_bits::<2>(0) == self.numbers[i].val()
            {
                self.order.next = self.rounds[i].val();
            }
        }
        let spared = self.set.val().pinned | self.set.val().sending;
        self.candidates.d.next = !self.set.val().held & !self.set.val().pinned;
        if self.flooded.val() && !spared.all() {
            self.candidates.d.next = !self.set.val().held & !spared;
        }
        if !self.set.val().used.all() {
            self.candidates.d.next = !self.set.val().used;
            self.order.next = self.rounds[0].val();
        } else if self.set.val().pinned.all() {
            self.candidates.d.next = !self.set.val().held;
        }
        self.after.d.next = self.order.val();

        self.way.next = 0.into();
        for i in 0..4 {
            self.way.next = self.way.val().replace_bit(
                i,
                self.candidates.q.val().get_bit(i)
                    && !(self.after.q.val().get_bits::<4>(4 * i) & self.candidates.q.val()).any(),
            );
        }
        self.chosen.d.next.valid = self.asked.q.val().get_bit(1);
        self.chosen.d.next.way = self.way.val();

        self.stepped.next = self.random.q.val();
        for _step in 0..2 {
            self.stepped.next = (self.stepped.val() << 1) | !(self.stepped.val() & LFSR_TAPS).xor();
        }
        if self.clear.val() {
            self.random.d.next = 0.into();
        } else if self.chosen.q.val().valid && self.chosen.q.val().way.any() {
            self.random.d.next = self.stepped.val();
        }
    }
}
