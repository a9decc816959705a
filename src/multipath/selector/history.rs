use crate::hdl::*;
use crate::multipath::ports::{News, Request};
use crate::multipath::sizes::bits;
use crate::ports::Event;

logic_block! {
    /// How congested each of a destination's 8 paths has been, from 0 to 15.
    ///
    /// `updated` has the request's news in it 3 clocks after the inputs have settled.
    pub struct History(destinations: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub destination: Signal<In, U<11>>,
        pub request: Signal<In, Request>,
        pub penalty: Signal<In, U<4>>,
        /// A bit for each path whose history falls by 1 after the news. It may settle a clock after the other inputs.
        pub probed: Signal<In, U<8>>,
        /// Stores `updated`.
        pub keep: Signal<In, bool>,
        /// 4 bits for each path.
        pub updated: Signal<Out, U<32>>,
        ram: Ram<U<32>> = Ram::new(bits(destinations)),
        fetched: DFF<U<32>>,
        changed: DFF<U<32>>,
        /// A bit for the path that was heard of.
        heard: DFF<U<8>>,
        past: Signal<Local, U<4>>,
        raised: Signal<Local, U<5>>,
        all: Signal<Local, U<32>>,
        one: Constant<U<8>> = constant(1),
    }
}

impl Logic for History {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.destination.val().get_bits::<24>(0);
        self.fetched.d.next = self.ram.read_data.val();
        self.heard.d.next = self.one.val() << self.request.val().path;

        self.all.next = 0.into();
        for i in 0..8 {
            self.past.next = self.fetched.q.val().get_bits::<4>(4 * i);
            self.raised.next = self.past.val().get_bits::<5>(0) + self.penalty.val().get_bits::<5>(0);
            if self.request.val().news == News::Open {
                self.past.next = self.past.val() - self.past.val().any();
            } else if self.heard.q.val().get_bit(i) && self.request.val().news == News::Clear {
                self.past.next = self.past.val() >> 1;
            } else if self.heard.q.val().get_bit(i) && self.request.val().news == News::Path {
                self.past.next = self.raised.val().get_bits::<4>(0);
                if self.raised.val().get_bit(4) {
                    self.past.next = 15.into();
                }
            }
            if self.probed.val().get_bit(i) {
                self.past.next = self.past.val() - self.past.val().any();
            }
            self.all.next = (self.all.val() >> 4) | (self.past.val().get_bits::<32>(0) << 28);
        }
        self.changed.d.next = self.all.val();
        self.updated.next = self.changed.q.val();

        self.ram.write_enable.next = self.keep.val();
        self.ram.write_address.next = self.destination.val().get_bits::<24>(0);
        self.ram.write_data.next = self.changed.q.val();
        if self.sweep.val().valid {
            self.ram.write_enable.next = true;
            self.ram.write_address.next = self.sweep.val().qp;
            self.ram.write_data.next = 0.into();
        }
    }
}
