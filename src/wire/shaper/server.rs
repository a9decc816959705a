use super::types::{Descriptor, Link, Page, Read, Taken};
use crate::hdl::*;
use crate::wire::types::RowHit;

codes! {
    enum State {
        Idle,
        Take,
        FetchFirst,
        First,
        FetchNext,
        Next,
    }
}

record! {
    struct HeldFrame {
        page: Page,
        descriptor: Descriptor,
    }
}

logic_block! {
    /// Sends the oldest frame of the queue that the scheduler offers, by following its pages.
    ///
    /// A frame takes 5 clocks, and 2 for each page. Reset abandons it.
    pub struct Server(pages: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub link: Signal<In, Link>,
        pub offer: Signal<In, RowHit>,
        pub picked: Signal<Out, RowHit>,
        pub take: Signal<Out, RowHit>,
        pub taken: Signal<In, Taken>,
        /// Rises before the frame leaves its queue, so that no later frame of its QP can get ahead.
        pub claim: Signal<Out, bool>,
        pub output_is_taken: Signal<In, bool>,
        pub has_room: Signal<In, bool>,
        /// A frame's first page needs this too.
        pub may_begin: Signal<In, bool>,
        pub read: Signal<Out, Read>,
        frames: Ram<HeldFrame> = Ram::new(pages.ilog2() as usize),
        next_pages: Ram<Page> = Ram::new(pages.ilog2() as usize),
        state: DFF<State>,
        claims: DFF<bool>,
        pick: DFF<RowHit>,
        frame: DFF<HeldFrame>,
        later_page: DFF<Page>,
        page: Signal<Local, Page>,
    }
}

impl Logic for Server {
    #[hdl_gen]
    fn update(&mut self) {
        let link = self.link.val();
        let state = self.state.q.val();
        let frame = self.frame.q.val();
        self.page.next = if state == State::First { frame.page } else { self.later_page.q.val() };
        let page = self.page.val();
        self.frames.write_enable.next = link.read.valid && link.read.is_first;
        self.frames.write_address.next = link.under.get_bits::<24>(0);
        self.frames.write_data.next = HeldFrame { page: link.read.page, descriptor: link.read.descriptor };
        self.frames.read_enable.next = true;
        self.frames.read_address.next = self.taken.val().first.get_bits::<24>(0);
        self.next_pages.write_enable.next = link.read.valid && !link.read.is_first;
        self.next_pages.write_address.next = link.under.get_bits::<24>(0);
        self.next_pages.write_data.next = link.read.page;
        self.next_pages.read_enable.next = true;
        self.next_pages.read_address.next = page.number.get_bits::<24>(0);

        let sends = ((state == State::First && self.may_begin.val()) || state == State::Next)
            && self.has_room.val()
            && !self.output_is_taken.val();
        self.read.next =
            Read { valid: sends, is_first: state == State::First, page, descriptor: frame.descriptor };
        self.claim.next = self.claims.q.val();
        self.picked.next = self.pick.q.val();
        self.take.next = RowHit { valid: state == State::Take, row: self.pick.q.val().row };
        self.pick.d.next.valid = false;
        match state {
            State::Idle => {
                self.pick.d.next = self.offer.val();
                self.claims.d.next = self.offer.val().valid;
                if self.offer.val().valid {
                    self.state.d.next = State::Take;
                }
            }
            State::Take => {
                if self.taken.val().valid {
                    self.claims.d.next = self.taken.val().found;
                    self.state.d.next = if self.taken.val().found { State::FetchFirst } else { State::Idle };
                }
            }
            State::FetchFirst => {
                self.frame.d.next = self.frames.read_data.val();
                self.state.d.next = State::First;
            }
            State::FetchNext => {
                self.later_page.d.next = self.next_pages.read_data.val();
                self.state.d.next = State::Next;
            }
            State::First | State::Next => {
                if sends {
                    self.claims.d.next = !page.ends_frame;
                    self.state.d.next = if page.ends_frame { State::Idle } else { State::FetchNext };
                }
            }
        }
        if self.clear.val() {
            self.state.d.next = State::Idle;
            self.claims.d.next = false;
        }
    }
}
