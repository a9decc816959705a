use crate::Build;
use crate::hdl::*;
use crate::ports::Event;

logic_block! {
    /// Remembers the whole QPN of each row's owner, and tells whether an event is meant for it.
    ///
    /// Latency 3 clocks, one look-up a clock. Only a free row may be given a new owner.
    pub struct Directory(build: Build) {
        pub clock: Signal<In, Clock>,
        pub new_owner: Signal<In, Event>,
        pub qp: Signal<In, U<24>>,
        /// The row's owner, valid if it is `qp`.
        pub owner: Signal<Out, Event>,
        owners: Ram<U<24>> = Ram::new(build.row_bits()),
        asked: DFF<U<24>>,
        wanted: DFF<U<24>>,
        found: DFF<U<24>>,
        compared: DFF<Event>,
    }
}

impl Logic for Directory {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, asked, wanted, found, compared);
        clock!(self, clock, owners);
        self.owners.write_enable.next = self.new_owner.val().valid;
        self.owners.write_address.next = self.new_owner.val().qp;
        self.owners.write_data.next = self.new_owner.val().qp;
        self.owners.read_enable.next = true;
        self.owners.read_address.next = self.qp.val();
        self.asked.d.next = self.qp.val();
        self.wanted.d.next = self.asked.q.val();
        self.found.d.next = self.owners.read_data.val();
        self.compared.d.next.valid = self.found.q.val() == self.wanted.q.val();
        self.compared.d.next.qp = self.found.q.val();
        self.owner.next = self.compared.q.val();
    }
}
