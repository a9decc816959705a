use super::types::{BeatWrite, Page, PageRef, Read};
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::wire::types::{BeatControl, Edit, Lane};

/// With the two that may still come, this leaves the queue of reads some slack.
const ALMOST_FULL_READS: u64 = 12;
/// In a frame without tags: the byte with the ECN bits, and the IPv4 header checksum.
const ECN_BYTE: usize = 15;
const CHECKSUM_BYTE: usize = 24;
/// ECT(0) in that byte.
const IPV4_ECT_BIT: usize = 1;
const IPV6_ECT_BIT: usize = 5;
/// With two tags, the checksum is within this many 64-bit beats.
const EDITED_BEATS: usize = 5;

record! {
    struct Sideband {
        last: bool,
        user: bool,
    }

    struct Reading {
        valid: bool,
        page: Page,
        edit: Edit,
        capture: bool,
    }

    /// The bits to invert in a beat, for one count of tags.
    struct Flips {
        ipv4_ect: bool,
        ipv6_ect: bool,
        checksum: U<16>,
    }
}

logic_block! {
    /// The RAM that every frame goes through. It sends pages in the order of `read`, sets ECT on the way, and frees them.
    ///
    /// One beat a clock each way. A page's first beat shows 4 clocks after its read, unless `advance` is low, which
    /// stops every stage. Reset drops the reads.
    pub struct Buffer(lanes: usize, pages: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// 2 clocks before their `write`.
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub write: Signal<In, BeatWrite>,
        pub read: Signal<In, Read>,
        pub almost_full: Signal<Out, bool>,
        pub freed: Signal<Out, PageRef>,
        pub beat: Signal<Out, BeatControl>,
        pub edit: Signal<Out, Edit>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub keep: Vec<Signal<Out, U<8>>> = several(lanes),
        /// The same in every lane.
        pub advance: Vec<Signal<In, bool>> = several(lanes),
        rams: Vec<Ram<Lane>> = (0..lanes).map(|_| Ram::new(pages.ilog2() as usize + 2)).collect(),
        sidebands: Ram<Sideband> = Ram::new(pages.ilog2() as usize + 2),
        accepted: Vec<DFF<Lane>> = several(lanes),
        placed: Vec<DFF<Lane>> = several(lanes),
        stored: Vec<DFF<Lane>> = several(lanes),
        writing: DFF<BeatWrite>,
        reads: SmallFifo<Reading> = SmallFifo::new(),
        reading: DFF<Reading>,
        offset: DFF<U<2>>,
        /// The beat's number in its frame, one-hot.
        position: DFF<U<EDITED_BEATS>>,
        fetching: DFF<Reading>,
        fetching_position: DFF<U<EDITED_BEATS>>,
        fetched: Vec<DFF<Lane>> = several(lanes),
        fetched_control: DFF<BeatControl>,
        fetched_edit: DFF<Edit>,
        flips: [DFF<Flips>; 3],
        returned: DFF<PageRef>,
        edited: Signal<Local, U<64>>,
        _lanes: usize = lanes,
        _page_mask: u64 = pages as u64 - 1,
    }
}

impl Logic for Buffer {
    #[hdl_gen]
    fn update(&mut self) {
        let read = self.read.val();
        let reading = self.reading.q.val();
        let offset = self.offset.q.val();
        let advance = self.advance[0].val();
        let ends_page = offset == reading.page.last_beat;
        let number = reading.page.number & self._page_mask;
        self.reads.clear.next = self.clear.val();
        self.reads.push.next = read.valid;
        self.reads.tail.next = Reading {
            valid: false,
            page: read.page,
            edit: read.descriptor.edit,
            capture: read.descriptor.capture,
        };
        self.reads.pop.next = advance && (!reading.valid || ends_page);
        self.almost_full.next = self.reads.level.val() >= ALMOST_FULL_READS;
        self.returned.d.next = PageRef { valid: advance && reading.valid && ends_page, number };
        self.freed.next = self.returned.q.val();

        let fetching = self.fetching.q.val();
        let sideband = self.sidebands.read_data.val();
        if advance {
            self.offset.d.next = offset + 1;
            if !reading.valid || ends_page {
                self.reading.d.next = Reading { valid: self.reads.not_empty.val(), ..self.reads.head.val() };
                self.offset.d.next = 0.into();
            }
            if reading.valid {
                self.position.d.next =
                    if ends_page && reading.page.ends_frame { 1.into() } else { self.position.q.val() << 1 };
            }
            self.fetching.d.next = reading;
            self.fetching_position.d.next = self.position.q.val();
            self.fetched_edit.d.next = fetching.edit;
            self.fetched_control.d.next = BeatControl {
                valid: fetching.valid,
                last: sideband.last,
                user: sideband.user,
                capture: fetching.capture,
            };
        }
        self.beat.next = self.fetched_control.q.val();
        self.edit.next = self.fetched_edit.q.val();

        let layout = fetching.edit.layout;
        for tags in 0..3 {
            let has_tags = layout.tagged == (tags > 0) && layout.double_tagged == (tags > 1);
            let applies = fetching.edit.sets_ect && has_tags;
            let position = self.fetching_position.q.val();
            let has_ecn = applies && position.get_bit((ECN_BYTE + 4 * tags) / (8 * self._lanes));
            let has_checksum =
                applies && !layout.ipv6 && position.get_bit((CHECKSUM_BYTE + 4 * tags) / (8 * self._lanes));
            let checksum = (fetching.edit.checksum_flips << 8) | (fetching.edit.checksum_flips >> 8);
            if advance {
                self.flips[tags].d.next = Flips {
                    ipv4_ect: has_ecn && !layout.ipv6,
                    ipv6_ect: has_ecn && layout.ipv6,
                    checksum: if has_checksum { checksum } else { 0.into() },
                };
            }
        }

        let writing = self.writing.q.val();
        let address = (number.get_bits::<24>(0) << 2) | offset.get_bits::<24>(0);
        self.writing.d.next = self.write.val();
        self.sidebands.write_enable.next = writing.valid;
        self.sidebands.write_address.next = writing.address.get_bits::<24>(0);
        self.sidebands.write_data.next = Sideband { last: writing.last, user: writing.user };
        self.sidebands.read_enable.next = advance;
        self.sidebands.read_address.next = address;
        for lane in 0..self._lanes {
            self.accepted[lane].d.next = Lane { data: self.tdata[lane].val(), keep: self.tkeep[lane].val() };
            self.placed[lane].d.next = self.accepted[lane].q.val();
            self.stored[lane].d.next = self.placed[lane].q.val();
            self.rams[lane].write_enable.next = writing.valid;
            self.rams[lane].write_address.next = writing.address.get_bits::<24>(0);
            self.rams[lane].write_data.next = self.stored[lane].q.val();
            self.rams[lane].read_enable.next = self.advance[lane].val();
            self.rams[lane].read_address.next = address;
            if self.advance[lane].val() {
                self.fetched[lane].d.next = self.rams[lane].read_data.val();
            }

            self.edited.next = self.fetched[lane].q.val().data;
            for tags in 0..3 {
                let flips = self.flips[tags].q.val();
                let ecn_byte = ECN_BYTE + 4 * tags;
                let checksum_byte = CHECKSUM_BYTE + 4 * tags;
                if ecn_byte / 8 % self._lanes == lane {
                    let ect = U::<64>::from(0u64)
                        .replace_bit(8 * (ecn_byte % 8) + IPV4_ECT_BIT, flips.ipv4_ect)
                        .replace_bit(8 * (ecn_byte % 8) + IPV6_ECT_BIT, flips.ipv6_ect);
                    self.edited.next = self.edited.val() | ect;
                }
                if checksum_byte / 8 % self._lanes == lane {
                    let checksum = flips.checksum.get_bits::<64>(0) << (8 * (checksum_byte % 8)) as u64;
                    self.edited.next = self.edited.val() ^ checksum;
                }
            }
            self.data[lane].next = self.edited.val();
            self.keep[lane].next = self.fetched[lane].q.val().keep;
        }

        if self.clear.val() {
            self.reading.d.next.valid = false;
            self.position.d.next = 1.into();
            self.fetching.d.next.valid = false;
            self.fetched_control.d.next.valid = false;
        }
    }
}
