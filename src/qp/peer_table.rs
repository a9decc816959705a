//! The part of the QP table that arriving frames are checked against.

use crate::hdl::*;
use crate::parser::IpAddress;
use crate::parser::intake::PeerCheck;
use crate::ports::Event;
use crate::types::{Qpn, Row};

record! {
    struct Peer {
        live: bool,
        address: IpAddress,
        /// The QPN above its row's bits. It comes last, so that the bits that stay zero take no RAM.
        tag: Qpn,
    }

    struct Matches {
        qp: bool,
        ipv6: bool,
        family: bool,
        words: U<4>,
    }
}

logic_block! {
    /// Tells whether a frame's QP is in the table, and whether the frame came from that QP's peer.
    ///
    /// Latency 5 clocks, one look-up a clock. The parser asks as the frame ends, so a QP that is
    /// replaced while a frame is arriving is judged as its new owner. The sweep after a reset frees every row.
    pub struct PeerTable(row_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub check_peer: Signal<In, bool>,
        /// Gives the row of `qp` to it, or frees the row if `live` is low. `qp` and `peer` must hold a clock longer.
        pub write: Signal<In, bool>,
        pub live: Signal<In, bool>,
        pub qp: Signal<In, Qpn>,
        pub peer: Signal<In, IpAddress>,
        /// A frame's QP; and two clocks later that QP again, with the frame's source address.
        pub early_qp: Signal<In, Qpn>,
        pub source_qp: Signal<In, Qpn>,
        pub source: Signal<In, IpAddress>,
        pub check: Signal<Out, PeerCheck>,
        peers: Ram<Peer> = Ram::new(row_bits),
        writes: DFF<bool>,
        write_row: DFF<Row>,
        write_live: DFF<bool>,
        found: DFF<Peer>,
        compared: DFF<Matches>,
        checked: [DFF<PeerCheck>; 2],
        _row_bits: u64 = row_bits as u64,
        _tag_mask: u64 = Qpn::MAX >> row_bits,
    }
}

impl Logic for PeerTable {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        self.writes.d.next = self.write.val() || sweep.valid;
        self.write_row.d.next = if sweep.valid { sweep.qp } else { self.qp.val() };
        self.write_live.d.next = self.live.val() && !sweep.valid;
        self.peers.write_enable.next = self.writes.q.val();
        self.peers.write_address.next = self.write_row.q.val();
        self.peers.write_data.next = Peer {
            live: self.write_live.q.val(),
            address: self.peer.val(),
            tag: self.qp.val() >> self._row_bits,
        };
        self.peers.read_enable.next = true;
        self.peers.read_address.next = self.early_qp.val();
        self.found.d.next = self.peers.read_data.val();

        let found = self.found.q.val();
        let source = self.source.val();
        self.compared.d.next = Matches {
            qp: found.live && (found.tag & self._tag_mask) == self.source_qp.val() >> self._row_bits,
            ipv6: source.ipv6,
            family: found.address.ipv6 == source.ipv6,
            words: U::<4>::from(found.address.word0 == source.word0)
                .replace_bit(1, found.address.word1 == source.word1)
                .replace_bit(2, found.address.word2 == source.word2)
                .replace_bit(3, found.address.word3 == source.word3),
        };

        let same = self.compared.q.val();
        let from_peer = same.family && same.words.get_bit(0) && (same.words.all() || !same.ipv6);
        self.checked[0].d.next =
            PeerCheck { known: same.qp, admitted: same.qp && (from_peer || !self.check_peer.val()) };
        self.checked[1].d.next = self.checked[0].q.val();
        self.check.next = self.checked[1].q.val();
    }
}
