use super::cam::{Cam, LOOKUP_CLOCKS};
use super::header_end::HeaderEnd;
use super::types::{CAM_WORD_ROWS, CamWrite, Edit, Frame, KEY_BYTES, Key, Spray, UDP_WORDS_BITS, cam_words};
use super::wire_bytes::WireBytes;
use crate::common::Delay;
use crate::hdl::*;
use crate::parser::digest::Digest;
use crate::parser::{Address, Beat, Framing, Header};
use crate::ports::{Event, TapControl};

/// ECT(0), which setting it adds to the sum of the IPv4 header.
const ECT: u64 = 0b10;

logic_block! {
    /// Tells what each of the stack's frames is, which row its QP has, and how to set ECT in it.
    ///
    /// One beat a clock, and it never stalls. `frame` comes 7 clocks after the beat that ends the headers. After
    /// reset, the next beat is the first of a frame.
    pub struct Classifier(lanes: usize, rows: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub set_ect: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        /// Of the beats that are accepted.
        pub control: Signal<In, TapControl>,
        pub frame: Signal<Out, Frame>,
        /// With `frame`: the frame before had the same key.
        pub repeats_key: Signal<Out, bool>,
        /// To and from the CAM.
        pub write: Signal<In, CamWrite>,
        pub bitmaps: Vec<Signal<In, U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        pub written: Signal<Out, bool>,
        framing: Framing = Framing::new(lanes),
        header: Header = Header::new(lanes, Address::Destination),
        header_end: HeaderEnd = HeaderEnd::new(lanes),
        digest: Digest = Digest::new(),
        cam: Cam = Cam::new(rows),
        /// Clock 1.
        data: Vec<DFF<U<64>>> = several(lanes),
        /// Clock 2.
        beat: DFF<Beat>,
        /// Clock 3. `checksum_flips` is still the checksum.
        picked: DFF<Frame>,
        wire_bytes: WireBytes = WireBytes::new(),
        mended_checksum: DFF<U<16>>,
        checksum_borrows: DFF<bool>,
        key: Signal<Local, Key>,
        /// Clock 4.
        summed: DFF<Frame>,
        last_key: DFF<Key>,
        /// Clock 7.
        waiting: Delay<Frame> = Delay::new(LOOKUP_CLOCKS - 1),
        same_key: Delay<bool> = Delay::new(LOOKUP_CLOCKS),
    }
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.framing: rst, control);
        for lane in 0..self.tdata.len() {
            self.framing.tdata[lane].next = self.tdata[lane].val();
            self.data[lane].d.next = self.tdata[lane].val();
            self.header.data[lane].next = self.data[lane].q.val();
        }
        connect!(self.framing => self.header: beat);
        self.beat.d.next = self.framing.beat.val();

        let fields = self.header.fields.val();
        let layout = self.beat.q.val().layout;
        self.header_end.beat.next = self.beat.q.val();
        self.header_end.fields.next = fields;
        self.digest.address.next = fields.address;
        self.picked.d.next = Frame::default();
        self.picked.d.next.key.qp = fields.qp;
        self.picked.d.next.psn = fields.psn;
        self.picked.d.next.traffic_class = fields.traffic_class;
        self.picked.d.next.edit = Edit {
            sets_ect: self.set_ect.val() && !fields.ecn.any(),
            layout,
            checksum_flips: fields.checksum,
            spray: Spray {
                valid: !fields.udp_checksum.any()
                    && !fields.reserved6.any()
                    && !fields.reserved7.any()
                    && !fields.udp_length.get_bits::<2>(0).any()
                    && !(fields.udp_length >> (UDP_WORDS_BITS + 2) as u64).any(),
                row: 0.into(),
                port_bits: fields.source_port.get_bits::<3>(0),
                udp_words: fields.udp_length.get_bits::<UDP_WORDS_BITS>(2),
            },
        };
        self.wire_bytes.layout.next = layout;
        self.wire_bytes.ip_length.next = fields.ip_length;
        // RFC 1624: the checksum falls by what the header gains, in one's complement.
        self.mended_checksum.d.next = fields.checksum - ECT;
        self.checksum_borrows.d.next = !fields.checksum.get_bits::<15>(1).any();

        let picked = self.picked.q.val();
        let kind = self.header_end.kind.val();
        self.key.next = Key { qp: picked.key.qp, peer: self.digest.digest.val() };
        let key = self.key.val();
        let checksum = self.mended_checksum.q.val() - self.checksum_borrows.q.val();
        self.summed.d.next = Frame { valid: self.header_end.ends.val(), kind, key, ..picked };
        self.summed.d.next.bytes = self.wire_bytes.bytes.val();
        self.summed.d.next.edit.spray.valid = picked.edit.spray.valid && kind.is_request;
        self.summed.d.next.edit.sets_ect = picked.edit.sets_ect && kind.is_data;
        self.summed.d.next.edit.checksum_flips = checksum ^ picked.edit.checksum_flips;
        self.same_key.early.next =
            key.qp == self.last_key.q.val().qp && key.peer == self.last_key.q.val().peer;
        if self.header_end.ends.val() {
            self.last_key.d.next = key;
        }
        if self.sweep.val().valid {
            self.last_key.d.next = Key::default();
        }

        connect!(self => self.cam: sweep, write);
        connect!(self.cam => self: written);
        for word in 0..self.bitmaps.len() {
            self.cam.bitmaps[word].next = self.bitmaps[word].val();
        }
        self.cam.key.next = key;
        self.cam.key_is_next.next = self.header_end.ends_next.val();
        self.waiting.early.next = self.summed.q.val();
        let found = self.cam.found.val();
        self.frame.next = Frame { found, ..self.waiting.late.val() };
        self.frame.next.edit.spray.valid = self.waiting.late.val().edit.spray.valid && found.valid;
        self.frame.next.edit.spray.row = found.row;
        self.repeats_key.next = self.same_key.late.val();
    }
}
