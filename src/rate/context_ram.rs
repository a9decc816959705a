use crate::Build;
use crate::algorithm::dcqcn::DcqcnContext;
use crate::hdl::*;
use crate::ports::Event;
use crate::rate::pacer::PacerContext;

record! {
    /// All that a pass reads and writes.
    pub struct Context {
        dcqcn: DcqcnContext,
        pacer: PacerContext,
    }
}

logic_block! {
    /// The context store: a word per row. A read takes 2 clocks.
    ///
    /// It needs no clearing, since every pass over a free row writes the initial context.
    pub struct ContextRam(build: Build) {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, U<24>>,
        pub loaded: Signal<Out, Context>,
        pub store: Signal<In, Event>,
        pub stored: Signal<In, Context>,
        /// With a cache: the read of a clock ago is a swap's. It gives `entering`, and the row's word goes to `left`.
        pub swaps: Vec<Signal<In, bool>> = several(build.caches()),
        pub entering: Vec<Signal<In, Context>> = several(build.caches()),
        pub left: Signal<Out, Context>,
        ram: Ram<Context> = Ram::new(build.row_bits()),
        fetched: DFF<Context>,
        displaced: DFF<Context>,
    }
}

impl Logic for ContextRam {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, fetched, displaced);
        clock!(self, clock, ram);
        self.ram.write_enable.next = self.store.val().valid;
        self.ram.write_address.next = self.store.val().qp;
        self.ram.write_data.next = self.stored.val();
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.load.val();
        self.fetched.d.next = self.ram.read_data.val();
        for i in 0..self.swaps.len() {
            if self.swaps[i].val() {
                self.fetched.d.next = self.entering[i].val();
                self.displaced.d.next = self.ram.read_data.val();
            }
        }
        self.left.next = self.displaced.q.val();
        self.loaded.next = self.fetched.q.val();
    }
}
