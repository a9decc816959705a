use super::types::{Place, Sequence, WINDOW};
use crate::hdl::*;
use crate::wire::paths::types::{Arrival, NUMBER_BITS, Number};
use crate::wire::types::InlineRow;

pub const SEQUENCER_CLOCKS: usize = 4;

record! {
    struct Step {
        is_numbered: bool,
        /// It offers multi-path and has no number.
        restarts: bool,
        row: InlineRow,
        number: Number,
        sequence: Sequence,
    }
}

logic_block! {
    /// Finds each numbered request's place in its QP's sequence. Up to a window before the head is late, and all else is early.
    ///
    /// A sender that offers and does not number will begin with 0, so such a request makes 0 stand for the head. That way
    /// the tracker never has to be opened again. Latency 4 clocks, one frame a clock.
    pub struct Sequencer(rows: usize) {
        pub clock: Signal<In, Clock>,
        /// The sequence that a QP waits for. While `clear` is high, a write also resets the QP.
        pub head: Signal<In, Place>,
        pub clear: Signal<In, bool>,
        pub arrival: Signal<In, Arrival>,
        pub place: Signal<Out, Place>,
        heads: LutRam<Sequence> = LutRam::new(rows.ilog2() as usize),
        /// The low bits of the sequence that the number 0 stands for.
        offsets: LutRam<Number> = LutRam::new(rows.ilog2() as usize),
        /// With the head, and the offset.
        fetched: DFF<Step>,
        offset: DFF<Number>,
        /// With the earliest sequence that the number can stand for.
        shifted: DFF<Step>,
        /// With the number counted from there.
        measured: DFF<Step>,
        placed: DFF<Place>,
    }
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        let head = self.head.val();
        let arrival = self.arrival.val();
        let offers = arrival.is_request && arrival.offers;
        self.heads.write_enable.next = head.valid;
        self.heads.write_address.next = head.row.get_bits::<24>(0);
        self.heads.write_data.next = head.sequence;
        self.heads.read_address.next = arrival.row.get_bits::<24>(0);
        self.offsets.read_address.next = arrival.row.get_bits::<24>(0);
        self.fetched.d.next = Step {
            is_numbered: offers && arrival.is_numbered,
            restarts: offers && !arrival.is_numbered,
            row: arrival.row,
            number: arrival.number,
            sequence: self.heads.read_data.val(),
        };
        if self.clear.val() {
            self.fetched.d.next = Step { restarts: head.valid, row: head.row, ..Step::default() };
        }
        self.offset.d.next = self.offsets.read_data.val();

        let fetched = self.fetched.q.val();
        self.offsets.write_enable.next = fetched.restarts;
        self.offsets.write_address.next = fetched.row.get_bits::<24>(0);
        self.offsets.write_data.next = fetched.sequence.get_bits::<NUMBER_BITS>(0);
        self.shifted.d.next = Step {
            number: fetched.number + self.offset.q.val(),
            sequence: fetched.sequence - WINDOW as u64,
            ..fetched
        };

        let shifted = self.shifted.q.val();
        self.measured.d.next =
            Step { number: shifted.number - shifted.sequence.get_bits::<NUMBER_BITS>(0), ..shifted };

        let measured = self.measured.q.val();
        self.placed.d.next = Place {
            valid: measured.is_numbered,
            row: measured.row,
            sequence: measured.sequence + measured.number.get_bits::<24>(0),
        };
        self.place.next = self.placed.q.val();
    }
}
