use super::types::{BeatWrite, Page, PageRef};
use crate::common::{Delay, Fifo, Level};
use crate::hdl::*;
use crate::ports::{Event, TapControl};

/// `tready` follows the count of free pages this late, and each beat may end a page.
const LAG_PAGES: u64 = 5;
/// A frame begins only with this many pages free. One that is not held then never runs out, and so leaves without a gap.
const RESERVE_PAGES: u64 = 20;
/// From a push to the free list until it can be at the head.
const LIST_CLOCKS: usize = 3;

logic_block! {
    /// Takes the stack's beats, and gives each a place in a free page. A frame begins in a page of its own.
    ///
    /// An AXI4-Stream slave, one beat a clock. `page` comes 1 clock after the beat that ends it, and `write` 2 clocks
    /// after each beat. The sweep frees every page.
    pub struct Writer(pages: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        /// `tready` stays low until this is high.
        pub open: Signal<In, bool>,
        pub control: Signal<In, TapControl>,
        pub tready: Signal<Out, bool>,
        /// At most 3 more pages come after the clock on which this rises.
        pub almost_full: Signal<In, bool>,
        pub page_ends: Signal<Out, bool>,
        pub page: Signal<Out, Page>,
        pub write: Signal<Out, BeatWrite>,
        pub freed: Signal<In, PageRef>,
        /// The stack is kept waiting for lack of pages.
        pub buffer_full: Signal<Out, bool>,
        free_list: Fifo<U<15>> = Fifo::new(pages.ilog2() as usize),
        returned: DFF<PageRef>,
        listed: Delay<bool> = Delay::new(LIST_CLOCKS),
        free_pages: Level = Level::new(pages.ilog2() as usize + 1),
        recent_reset: DFF<U<LIST_CLOCKS>>,
        has_room: DFF<bool>,
        has_reserve: DFF<bool>,
        in_frame: DFF<bool>,
        ready: DFF<bool>,
        accepted: DFF<TapControl>,
        offset: DFF<U<2>>,
        written: DFF<BeatWrite>,
        _page_mask: u64 = pages as u64 - 1,
        _page_bits: u64 = pages.ilog2().into(),
    }
}

impl Logic for Writer {
    #[hdl_gen]
    fn update(&mut self) {
        let control = self.control.val();
        let accepts = control.tvalid && self.ready.q.val();
        let in_frame = if accepts { !control.tlast } else { self.in_frame.q.val() };
        let free_pages = self.free_pages.level.val();
        self.in_frame.d.next = in_frame && self.open.val();
        self.has_room.d.next = free_pages >= LAG_PAGES && !self.almost_full.val();
        self.has_reserve.d.next = free_pages >= RESERVE_PAGES;
        self.ready.d.next = self.open.val()
            && !self.rst.val()
            && self.has_room.q.val()
            && (in_frame || self.has_reserve.q.val());
        self.tready.next = self.ready.q.val();
        self.buffer_full.next = self.open.val() && !self.has_reserve.q.val();
        self.accepted.d.next = TapControl { tvalid: accepts && !self.rst.val(), ..control };

        let accepted = self.accepted.q.val();
        let offset = self.offset.q.val();
        let number = self.free_list.head.val() & self._page_mask;
        let page_ends = accepted.tvalid && (accepted.tlast || offset.all());
        self.offset.d.next = if page_ends || self.rst.val() { 0.into() } else { offset + accepted.tvalid };
        self.page_ends.next = page_ends;
        self.page.next = Page { number, last_beat: offset, ends_frame: accepted.tlast };
        self.written.d.next = BeatWrite {
            valid: accepted.tvalid,
            address: (number.get_bits::<17>(0) << 2) | offset.get_bits::<17>(0),
            last: accepted.tlast,
            user: accepted.tuser,
        };
        self.write.next = self.written.q.val();

        let sweep = self.sweep.val();
        self.returned.d.next = if sweep.valid {
            PageRef { valid: !(sweep.qp >> self._page_bits).any(), number: sweep.qp.get_bits::<15>(0) }
        } else {
            self.freed.val()
        };
        self.recent_reset.d.next = self.recent_reset.q.val() >> 1;
        if self.rst.val() {
            self.returned.d.next.valid = false;
            self.recent_reset.d.next = U::<LIST_CLOCKS>::MAX.into();
        }
        self.free_list.clear.next = self.rst.val();
        self.free_list.push.next = self.returned.q.val().valid;
        self.free_list.tail.next = self.returned.q.val().number & self._page_mask;
        self.free_list.pop.next = page_ends;
        self.listed.early.next = self.returned.q.val().valid;
        self.free_pages.clear.next = self.rst.val() || self.recent_reset.q.val().get_bit(0);
        self.free_pages.up.next = self.listed.late.val();
        self.free_pages.down.next = page_ends;
    }
}
