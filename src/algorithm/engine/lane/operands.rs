use super::sequencer::{Fetched, Retiring};
use crate::Build;
use crate::algorithm::engine::isa::Opcode;
use crate::algorithm::engine::types::Pair;
use crate::common::BypassedRam;
use crate::hdl::*;
use crate::ports::Load;

record! {
    /// An instruction with the hop added to its places.
    pub struct Issued {
        opcode: Opcode,
        destination: U<8>,
        /// The thread moves on.
        steps: bool,
        last: bool,
        writes: bool,
        outputs: bool,
    }

    struct Addresses {
        state: U<24>,
        temporary: U<8>,
        constant: U<9>,
    }
}

logic_block! {
    /// The contexts, the temporaries and the constants: reads an instruction's operands, and writes its result.
    ///
    /// The address of a state word is the thread's row and four bits, so no instruction can name another QP's.
    pub struct Operands(build: Build) {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Load>,
        /// Stage 4, as is the next.
        pub fetched: Signal<In, Fetched>,
        pub field: Signal<Out, U<3>>,
        /// The thread's instruction before, at those stages.
        pub fifth: Signal<In, Retiring>,
        pub sixth: Signal<In, Retiring>,
        pub seventh: Signal<In, Retiring>,
        /// Stage 6: the instruction has to wait a turn.
        pub crowded: Signal<In, bool>,
        /// Stage 7, as is the next.
        pub pair: Signal<In, Pair>,
        pub result: Signal<In, U<54>>,
        /// Stage 0, as are the next two.
        pub issued: Signal<Out, Issued>,
        pub first: Signal<Out, U<54>>,
        pub second: Signal<Out, U<54>>,
        states: Ram<U<54>> = Ram::new(build.row_bits().saturating_sub(build.engine_lanes().ilog2() as usize) + 4),
        temporaries: Ram<U<54>> = Ram::new(8),
        constants: BypassedRam<U<54>> = BypassedRam::new(9),
        addresses: DFF<Addresses>,
        resolved: DFF<Issued>,
        read: DFF<Issued>,
        ready: DFF<Issued>,
        running: DFF<Issued>,
        state_word: DFF<U<54>>,
        temporary_word: DFF<U<54>>,
        /// For each operand: its place, then its source, one-hot, at stages 6 and 7, and then its value.
        places: [DFF<U<8>>; 2],
        sources: [DFF<U<6>>; 2],
        picks: [DFF<U<6>>; 2],
        values: [DFF<U<54>>; 2],
        main: Signal<Local, U<8>>,
        other: Signal<Local, U<8>>,
        place: Signal<Local, U<8>>,
        hop: Signal<Local, U<4>>,
        source: Signal<Local, U<6>>,
        value: Signal<Local, U<54>>,
        works: Signal<Local, bool>,
        computes: Signal<Local, bool>,
        waits: Signal<Local, bool>,
        code: Signal<Local, U<4>>,
        lane_bits: Constant<U<2>> = constant(build.engine_lanes().ilog2() as usize),
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl Logic for Operands {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, states, temporaries, constants, addresses, resolved, read, ready, running);
        clock!(self, clock, state_word, temporary_word);
        self.constants.store.next.valid =
            self.load.val().valid && self.load.val().address.get_bits::<3>(6) == 0b100;
        self.constants.store.next.qp = (self.load.val().address.get_bits::<24>(9) << 6)
            | self.load.val().address.get_bits::<6>(0).get_bits::<24>(0);
        self.constants.stored.next = self.load.val().word;

        self.hop.next = self.fetched.val().thread.hop.get_bits::<4>(0);
        self.main.next = self.fetched.val().instruction.first;
        self.other.next = self.fetched.val().instruction.second;
        if self.fetched.val().instruction.second_has_port {
            self.main.next = self.fetched.val().instruction.second;
            self.other.next = self.fetched.val().instruction.first;
        }
        self.place.next = self.other.val();
        if self.main.val().get_bits::<2>(6) == 0 {
            self.place.next = self.main.val();
        }
        self.code.next = self.place.val().get_bits::<4>(0);
        if self.place.val().get_bit(5) {
            self.code.next = self.place.val().get_bits::<4>(0) + self.hop.val();
        }
        self.addresses.d.next.state =
            (((self.fetched.val().thread.qp & self.row_mask.val()) >> self.lane_bits.val()) << 4)
                | self.code.val().get_bits::<24>(0);
        self.place.next = self.other.val();
        if self.main.val().get_bits::<2>(6) == 1 {
            self.place.next = self.main.val();
        }
        self.addresses.d.next.temporary =
            (self.fetched.val().thread.id.get_bits::<8>(0) << 5) | (self.place.val() & 31);
        self.place.next = self.other.val();
        if self.main.val().get_bits::<2>(6) == 2 {
            self.place.next = self.main.val();
        }
        self.addresses.d.next.constant = (self.fetched.val().thread.program.get_bits::<9>(0) << 6)
            | (self.place.val() & 63).get_bits::<9>(0);
        self.field.next = self.other.val().get_bits::<3>(0);
        if self.fetched.val().thread.begins {
            self.field.next = 0.into();
        } else if self.main.val().get_bits::<2>(6) == 3 {
            self.field.next = self.main.val().get_bits::<3>(0);
        }

        self.code.next = self.fetched.val().instruction.opcode.into();
        self.works.next = self.fetched.val().thread.running && !self.fetched.val().thread.begins;
        self.computes.next = self.works.val() && self.fetched.val().thread.handled && self.code.val() < 11;
        self.place.next = self.fetched.val().instruction.destination;
        self.resolved.d.next.opcode = Opcode::And;
        if self.works.val() && self.fetched.val().thread.handled {
            self.resolved.d.next.opcode = self.fetched.val().instruction.opcode;
        }
        self.resolved.d.next.destination = self.place.val();
        if self.code.val() < 11 && self.place.val().get_bits::<3>(5) == 1 {
            self.resolved.d.next.destination =
                (self.place.val().get_bits::<4>(0) + self.hop.val()).get_bits::<8>(0);
        }
        self.resolved.d.next.steps = self.works.val();
        self.resolved.d.next.last =
            self.works.val() && (self.fetched.val().instruction.last || !self.fetched.val().thread.handled);
        self.resolved.d.next.writes = self.computes.val() && !self.place.val().get_bit(7);
        self.resolved.d.next.outputs = self.computes.val() && self.place.val().get_bits::<2>(6) == 2;

        self.states.read_enable.next = true;
        self.states.read_address.next = self.addresses.q.val().state;
        self.temporaries.read_enable.next = true;
        self.temporaries.read_address.next = self.addresses.q.val().temporary.get_bits::<24>(0);
        self.constants.load.next = self.addresses.q.val().constant.get_bits::<24>(0);
        self.read.d.next = self.resolved.q.val();

        // An instruction that waits gives the last result once more, as it may need that from the pipeline.
        self.state_word.d.next = self.states.read_data.val();
        self.temporary_word.d.next = self.temporaries.read_data.val();
        self.waits.next = self.crowded.val() && self.read.q.val().steps;
        self.ready.d.next = self.read.q.val();
        if self.waits.val() {
            self.ready.d.next.opcode = Opcode::And;
            self.ready.d.next.destination = self.sixth.val().destination;
            self.ready.d.next.writes = self.sixth.val().writes;
            self.ready.d.next.steps = false;
            self.ready.d.next.last = false;
            self.ready.d.next.outputs = false;
        }
        self.running.d.next = self.ready.q.val();
        self.issued.next = self.running.q.val();

        self.place.next = self.fetched.val().instruction.first;
        for i in 0..2 {
            self.places[i].clock.next = self.clock.val();
            self.sources[i].clock.next = self.clock.val();
            self.picks[i].clock.next = self.clock.val();
            self.values[i].clock.next = self.clock.val();
            self.places[i].d.next = self.place.val();
            if self.place.val().get_bits::<3>(5) == 1 {
                self.places[i].d.next = (self.place.val().get_bits::<4>(0) + self.hop.val()).get_bits::<8>(0);
            }
            self.place.next = self.fetched.val().instruction.second;

            match self.places[i].q.val().get_bits::<2>(6).index() {
                0 => self.source.next = 1.into(),
                1 => self.source.next = 2.into(),
                2 => self.source.next = 4.into(),
                _ => {
                    self.source.next = 8.into();
                    if self.places[i].q.val().get_bit(0) {
                        self.source.next = 16.into();
                    }
                }
            }
            if !self.resolved.q.val().steps {
                self.source.next = 0.into();
            } else if self.fifth.val().writes && self.fifth.val().destination == self.places[i].q.val() {
                self.source.next = 32.into();
            }
            self.sources[i].d.next = self.source.val();
            self.picks[i].d.next = self.sources[i].q.val();
            if self.waits.val() {
                self.picks[i].d.next = 32.into();
            }

            self.source.next = self.picks[i].q.val();
            self.value.next = 0.into();
            if self.source.val().get_bit(0) {
                self.value.next = self.state_word.q.val();
            }
            if self.source.val().get_bit(1) {
                self.value.next = self.value.val() | self.temporary_word.q.val();
            }
            if self.source.val().get_bit(2) {
                self.value.next = self.value.val() | self.constants.loaded.val();
            }
            if self.source.val().get_bit(3) {
                self.value.next = self.value.val() | (self.pair.val().low.get_bits::<54>(0) << 22);
            }
            if self.source.val().get_bit(4) {
                self.value.next = self.value.val() | (self.pair.val().high.get_bits::<54>(0) << 22);
            }
            if self.source.val().get_bit(5) {
                self.value.next = self.value.val() | self.result.val();
            }
            self.values[i].d.next = self.value.val();
        }
        self.first.next = self.values[0].q.val();
        self.second.next = self.values[1].q.val();

        self.place.next = self.seventh.val().destination;
        self.states.write_enable.next = self.seventh.val().writes && !self.place.val().get_bit(6);
        self.states.write_address.next =
            (((self.seventh.val().qp & self.row_mask.val()) >> self.lane_bits.val()) << 4)
                | (self.place.val() & 15).get_bits::<24>(0);
        self.states.write_data.next = self.result.val();
        self.temporaries.write_enable.next = self.seventh.val().writes && self.place.val().get_bit(6);
        self.temporaries.write_address.next =
            (self.seventh.val().id.get_bits::<24>(0) << 5) | (self.place.val() & 31).get_bits::<24>(0);
        self.temporaries.write_data.next = self.result.val();
    }
}
