use super::port::RowRef;
use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::{Qpn, Row};

logic_block! {
    /// Remembers the QPN of each row's owner, and tells whether an event is meant for it.
    ///
    /// The low `index_bits` of a QPN are also those of its row, so only the *tag* above them is stored.
    /// Latency 3 clocks, one look-up a clock. A look-up must not meet a write of its row, unless its answer
    /// does not matter. Reset does nothing: a free row has any owner.
    pub struct Directory(build: Build, index_bits: usize) {
        pub clock: Signal<In, Clock>,
        /// Gives this row to `new_owner`.
        pub assign_to: Signal<In, RowRef>,
        pub new_owner: Signal<In, Qpn>,
        pub row: Signal<In, Row>,
        pub qp: Signal<In, Qpn>,
        /// The owner of `row`, valid if it has the tag of `qp`.
        pub owner: Signal<Out, Event>,
        tags: Ram<U<24>> = Ram::new(build.row_bits()),
        /// The tag that is wanted, above the index bits of the row.
        wanted: Delay<Qpn> = Delay::new(2),
        found_tag: DFF<Qpn>,
        compared: DFF<Event>,
        index_bits: Constant<U<5>> = constant(index_bits),
        index_mask: Constant<Qpn> = constant((1 << index_bits) - 1),
    }
}

impl Logic for Directory {
    #[hdl_gen]
    fn update(&mut self) {
        self.tags.write_enable.next = self.assign_to.val().valid;
        self.tags.write_address.next = self.assign_to.val().row;
        self.tags.write_data.next = self.new_owner.val() >> self.index_bits.val();
        self.tags.read_enable.next = true;
        self.tags.read_address.next = self.row.val();
        self.wanted.early.next =
            (self.qp.val() & !self.index_mask.val()) | (self.row.val() & self.index_mask.val());
        self.found_tag.d.next = self.tags.read_data.val() << self.index_bits.val();
        self.compared.d.next.valid =
            self.found_tag.q.val() == (self.wanted.late.val() & !self.index_mask.val());
        self.compared.d.next.qp = self.found_tag.q.val() | (self.wanted.late.val() & self.index_mask.val());
        self.owner.next = self.compared.q.val();
    }
}
