use crate::Build;
use crate::hdl::*;
use crate::ports::Event;

logic_block! {
    /// A word per row that can be read, changed and written on every clock, for any order of rows.
    ///
    /// Three clocks after `access`, `current` is the row's word and `changed` must give the new
    /// one. The four writes that the RAM cannot show yet are forwarded.
    pub struct ForwardedRam<T>(build: Build) {
        pub clock: Signal<In, Clock>,
        pub access: Signal<In, Event>,
        pub current: Signal<Out, T>,
        pub changed: Signal<In, T>,
        /// `changed`, a clock later.
        pub written: Signal<Out, T>,
        ram: Ram<T> = Ram::new(build.row_bits()),
        /// The accesses of 1 to 4 clocks ago.
        earlier: [DFF<Event>; 4],
        /// Bit i: the access i + 1 clocks before this one had the same row.
        same_at_fetch: DFF<U<4>>,
        same_at_merge: DFF<U<2>>,
        fetched: DFF<T>,
        bypass: DFF<T>,
        bypassed: DFF<bool>,
        merged: DFF<T>,
        writing: DFF<T>,
        landed: DFF<T>,
        other: Signal<Local, Event>,
        same: Signal<Local, U<4>>,
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl<T: Synth> Logic for ForwardedRam<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.same.next = 0.into();
        self.other.next = self.access.val();
        for i in 0..4 {
            self.earlier[i].d.next = self.other.val();
            self.other.next = self.earlier[i].q.val();
            self.same.next = self.same.val().replace_bit(
                i,
                self.other.val().valid
                    && !((self.other.val().qp ^ self.access.val().qp) & self.row_mask.val()).any(),
            );
        }
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.access.val().qp;
        self.same_at_fetch.d.next = self.same.val();

        self.fetched.d.next = self.ram.read_data.val();
        self.same_at_merge.d.next = self.same_at_fetch.q.val().get_bits::<2>(0);
        self.bypassed.d.next = self.same_at_fetch.q.val().get_bits::<2>(2).any();
        self.bypass.d.next = self.landed.q.val();
        if self.same_at_fetch.q.val().get_bit(2) {
            self.bypass.d.next = self.writing.q.val();
        }

        if self.same_at_merge.q.val().get_bit(0) {
            self.merged.d.next = self.changed.val();
        } else if self.same_at_merge.q.val().get_bit(1) {
            self.merged.d.next = self.writing.q.val();
        } else if self.bypassed.q.val() {
            self.merged.d.next = self.bypass.q.val();
        } else {
            self.merged.d.next = self.fetched.q.val();
        }
        self.current.next = self.merged.q.val();

        self.writing.d.next = self.changed.val();
        self.written.next = self.writing.q.val();
        self.ram.write_enable.next = self.earlier[3].q.val().valid;
        self.ram.write_address.next = self.earlier[3].q.val().qp;
        self.ram.write_data.next = self.writing.q.val();
        self.landed.d.next = self.writing.q.val();
    }
}
