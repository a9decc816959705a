use crate::hdl::*;
use crate::registers::{IRQ_CLEAR, Write};

record! {
    /// A pulse for each cause, in the order of the bits of `IRQ_STATUS`.
    pub struct Errors {
        qp_refused: bool,
        bad_frame: bool,
        overrun: bool,
        buffer_full: bool,
        ack_timeout: bool,
    }
}

logic_block! {
    /// Keeps each error until a write to `IRQ_CLEAR` names it. Latency 3 clocks. Reset forgets them.
    pub struct Interrupt() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub errors: Signal<In, Errors>,
        pub enable: Signal<In, U<5>>,
        pub write: Signal<In, Write>,
        pub status: Signal<Out, U<5>>,
        pub irq: Signal<Out, bool>,
        raised: DFF<U<5>>,
        pending: DFF<U<5>>,
        asserted: DFF<bool>,
    }
}

impl Logic for Interrupt {
    #[hdl_gen]
    fn update(&mut self) {
        let errors = self.errors.val();
        let write = self.write.val();
        let pending = self.pending.q.val();
        self.raised.d.next = U::<5>::from(errors.qp_refused)
            .replace_bit(1, errors.bad_frame)
            .replace_bit(2, errors.overrun)
            .replace_bit(3, errors.buffer_full)
            .replace_bit(4, errors.ack_timeout);
        let cleared: U<5> = if write.valid && write.offset == u64::from(IRQ_CLEAR.offset) {
            write.data.get_bits::<5>(0)
        } else {
            0.into()
        };
        self.pending.d.next =
            if self.clear.val() { 0.into() } else { (pending & !cleared) | self.raised.q.val() };
        self.asserted.d.next = !self.clear.val() && (pending & self.enable.val()).any();
        self.status.next = pending;
        self.irq.next = self.asserted.q.val();
    }
}
