//! The RAM for the contexts that the update pipeline works on.

use super::context::{AlphaContext, Context, DcqcnFlags, PacerContext, RecoveryContext};
use super::port::RowRef;
use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::types::{Rate, Row};

/// How much later than the rest `dcqcn.recovery` is read.
const RECOVERY_CLOCKS: usize = 3;

record! {
    /// A context without `dcqcn.recovery`.
    struct Early {
        rate_kbps: Rate,
        alpha: AlphaContext,
        flags: DcqcnFlags,
        pacer: PacerContext,
    }

    struct Load {
        row: Row,
        swap: bool,
    }
}

logic_block! {
    /// A context for each row. A read takes 2 clocks, and must not meet a write of its row.
    ///
    /// `dcqcn.recovery` takes 5 clocks, in `loaded` and in `left`. It is read that much later, so that it need not
    /// wait in registers. The RAM needs no clearing, since every pass over a free row writes the initial context.
    pub struct ContextRam(build: Build) {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Row>,
        /// With `load`: the read gives `entering` instead, and the row's context goes to `left`.
        pub swap: Signal<In, bool>,
        /// From 1 to 4 clocks after `load`.
        pub entering: Signal<In, Context>,
        pub loaded: Signal<Out, Context>,
        /// It holds until the next swap.
        pub left: Signal<Out, Context>,
        pub store: Signal<In, RowRef>,
        pub stored: Signal<In, Context>,
        early: SwapRam<Early> = SwapRam::new(build),
        recovery: SwapRam<RecoveryContext> = SwapRam::new(build),
        recovery_load: Delay<Load> = Delay::new(RECOVERY_CLOCKS),
    }
}

impl Logic for ContextRam {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.early: load, swap);
        self.recovery_load.early.next = Load { row: self.load.val(), swap: self.swap.val() };
        self.recovery.load.next = self.recovery_load.late.val().row;
        self.recovery.swap.next = self.recovery_load.late.val().swap;
        connect!(self => self.early, self.recovery: store);

        connect!(self.entering.val().dcqcn => self.early.entering.next: rate_kbps, alpha, flags);
        self.early.entering.next.pacer = self.entering.val().pacer;
        self.recovery.entering.next = self.entering.val().dcqcn.recovery;
        connect!(self.stored.val().dcqcn => self.early.stored.next: rate_kbps, alpha, flags);
        self.early.stored.next.pacer = self.stored.val().pacer;
        self.recovery.stored.next = self.stored.val().dcqcn.recovery;

        connect!(self.early.loaded.val() => self.loaded.next.dcqcn: rate_kbps, alpha, flags);
        self.loaded.next.pacer = self.early.loaded.val().pacer;
        self.loaded.next.dcqcn.recovery = self.recovery.loaded.val();
        connect!(self.early.left.val() => self.left.next.dcqcn: rate_kbps, alpha, flags);
        self.left.next.pacer = self.early.left.val().pacer;
        self.left.next.dcqcn.recovery = self.recovery.left.val();
    }
}

logic_block! {
    /// A word for each row, with the ports of [`ContextRam`]. A read takes 2 clocks, and `entering` is read on the
    /// clock between.
    struct SwapRam<T>(build: Build) {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Row>,
        pub swap: Signal<In, bool>,
        pub entering: Signal<In, T>,
        pub loaded: Signal<Out, T>,
        pub left: Signal<Out, T>,
        pub store: Signal<In, RowRef>,
        pub stored: Signal<In, T>,
        ram: Ram<T> = Ram::new(build.row_bits()),
        swapping: DFF<bool>,
        fetched: DFF<T>,
        displaced: DFF<T>,
    }
}

impl<T: Synth> Logic for SwapRam<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.write_enable.next = self.store.val().valid;
        self.ram.write_address.next = self.store.val().row;
        self.ram.write_data.next = self.stored.val();
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.load.val();
        self.swapping.d.next = self.swap.val();
        self.fetched.d.next = self.ram.read_data.val();
        if self.swapping.q.val() {
            self.fetched.d.next = self.entering.val();
            self.displaced.d.next = self.ram.read_data.val();
        }
        self.left.next = self.displaced.q.val();
        self.loaded.next = self.fetched.q.val();
    }
}
