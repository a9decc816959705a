//! The part of the QP table that arriving frames are checked against.

use crate::Build;
use crate::hdl::*;
use crate::parser::Sender;
use crate::ports::Event;

record! {
    struct Peer {
        live: bool,
        sender: Sender,
    }

    struct Matches {
        qp: bool,
        ipv6: bool,
        family: bool,
        words: U<4>,
    }
}

logic_block! {
    /// Tells whether a frame's QP is in the table, and whether it came from that QP's peer.
    ///
    /// Latency 4 clocks, one look-up a clock. The parser asks as the frame ends, so a QP that is
    /// replaced while a frame is arriving is judged as its new owner.
    pub struct PeerTable(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub check_peer: Signal<In, bool>,
        /// Writes the row of `peer.qp`.
        pub write: Signal<In, bool>,
        pub live: Signal<In, bool>,
        pub peer: Signal<In, Sender>,
        pub sender: Signal<In, Sender>,
        pub known: Signal<Out, bool>,
        /// Implies `known`.
        pub admitted: Signal<Out, bool>,
        peers: Ram<Peer> = Ram::new(build.row_bits()),
        write_to: DFF<Event>,
        write_live: DFF<bool>,
        asked: DFF<Sender>,
        wanted: DFF<Sender>,
        found: DFF<Peer>,
        compared: DFF<Matches>,
        is_known: DFF<bool>,
        is_admitted: DFF<bool>,
        tag_mask: Constant<U<24>> = constant((1 << 24) - build.qps()),
    }
}

impl Logic for PeerTable {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, write_to, write_live, asked, wanted, found, compared, is_known, is_admitted);
        clock!(self, clock, peers);
        self.write_to.d.next.valid = self.write.val();
        self.write_to.d.next.qp = self.peer.val().qp;
        self.write_live.d.next = self.live.val() && !self.sweep.val().valid;
        if self.sweep.val().valid {
            self.write_to.d.next = self.sweep.val();
        }
        self.peers.write_enable.next = self.write_to.q.val().valid;
        self.peers.write_address.next = self.write_to.q.val().qp;
        self.peers.write_data.next.live = self.write_live.q.val();
        self.peers.write_data.next.sender = self.peer.val();
        self.peers.read_enable.next = true;
        self.peers.read_address.next = self.sender.val().qp;

        self.asked.d.next = self.sender.val();
        self.wanted.d.next = self.asked.q.val();
        self.found.d.next = self.peers.read_data.val();
        self.compared.d.next.qp = self.found.q.val().live
            && !((self.found.q.val().sender.qp ^ self.wanted.q.val().qp) & self.tag_mask.val()).any();
        self.compared.d.next.ipv6 = self.wanted.q.val().ipv6;
        self.compared.d.next.family = self.found.q.val().sender.ipv6 == self.wanted.q.val().ipv6;
        self.compared.d.next.words = self
            .compared
            .q
            .val()
            .words
            .replace_bit(0, self.found.q.val().sender.ip0 == self.wanted.q.val().ip0)
            .replace_bit(1, self.found.q.val().sender.ip1 == self.wanted.q.val().ip1)
            .replace_bit(2, self.found.q.val().sender.ip2 == self.wanted.q.val().ip2)
            .replace_bit(3, self.found.q.val().sender.ip3 == self.wanted.q.val().ip3);

        self.is_known.d.next = self.compared.q.val().qp;
        self.is_admitted.d.next = self.compared.q.val().qp
            && (!self.check_peer.val()
                || (self.compared.q.val().family
                    && self.compared.q.val().words.get_bit(0)
                    && (self.compared.q.val().words.all() || !self.compared.q.val().ipv6)));
        self.known.next = self.is_known.q.val();
        self.admitted.next = self.is_admitted.q.val();
    }
}
