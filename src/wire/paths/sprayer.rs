use super::dealer::{Deal, Dealer};
use super::icrc_mender::IcrcMender;
use super::types::{LOW_NUMBER_BITS, NUMBERED_BIT, OFFER_BIT, SpreadWrite};
use crate::hdl::*;
use crate::ports::Event;
use crate::wire::types::{BeatControl, Edit, Lane, Spray};

const STAGES: usize = 6;
/// The halfword at which the UDP header starts, without tags. It is always odd, and so is the ICRC's first.
const IPV4_UDP_AT: u64 = 17;
const IPV6_UDP_AT: u64 = 27;
/// From there to the halfwords whose first bytes have the BTH's reserved bits.
const RESERVED6_AFTER: usize = 6;
const RESERVED7_AFTER: usize = 8;
/// Halfwords from the start of a beat, in two's complement. No frame is long enough for it to wrap.
type Place = U<16>;
const PLACES: usize = 1 << 16;

record! {
    struct Control {
        beat: BeatControl,
        is_first: bool,
        /// These count with a first beat.
        udp_at: U<5>,
        udp_words: U<11>,
    }
}

logic_block! {
    /// Sends each request over its QP's next path: it sets the UDP source port and the BTH's reserved bits, and mends the ICRC.
    ///
    /// Latency 6 clocks, one beat a clock. A low `advance` stops every stage. The sweep drops the beats that it holds.
    pub struct Sprayer(lanes: usize, rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// While this is low, no frame is changed.
        pub enabled: Signal<In, bool>,
        pub write: Signal<In, SpreadWrite>,
        /// The same in every lane.
        pub advance: Vec<Signal<In, bool>> = several(lanes),
        pub beat_in: Signal<In, BeatControl>,
        /// With a frame's first beat.
        pub edit: Signal<In, Edit>,
        pub data_in: Vec<Signal<In, U<64>>> = several(lanes),
        pub keep_in: Vec<Signal<In, U<8>>> = several(lanes),
        pub beat: Signal<Out, BeatControl>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub keep: Vec<Signal<Out, U<8>>> = several(lanes),
        /// A pulse for each request whose path was chosen.
        pub sprayed: Signal<Out, bool>,
        dealer: Dealer = Dealer::new(rows),
        mender: IcrcMender = IcrcMender::new(),
        in_frame: DFF<bool>,
        /// Stage n is at n - 1, and the stages of a lane are together.
        controls: [DFF<Control>; STAGES],
        lanes: Vec<DFF<Lane>> = several(STAGES * lanes),
        /// Stage 1.
        spray: DFF<Spray>,
        /// Stages 4 and 5.
        deals: [DFF<Deal>; 2],
        /// Stage 5.
        udp_place: DFF<Place>,
        icrc_place: DFF<Place>,
        counts: DFF<bool>,
        flips: Signal<Local, U<64>>,
        halfword: Signal<Local, U<16>>,
        _beat_halfwords: u64 = 4 * lanes as u64,
    }
}

impl Logic for Sprayer {
    #[hdl_gen]
    fn update(&mut self) {
        let advance = self.advance[0].val();
        let beat = self.beat_in.val();
        let edit = self.edit.val();
        let is_first = beat.valid && !self.in_frame.q.val();
        let untagged_at: U<5> = if edit.layout.ipv6 { IPV6_UDP_AT.into() } else { IPV4_UDP_AT.into() };
        let tag_halfwords: U<5> = if edit.layout.double_tagged {
            4.into()
        } else if edit.layout.tagged {
            2.into()
        } else {
            0.into()
        };
        let placing = self.controls[3].q.val();
        if advance {
            self.controls[0].d.next = Control {
                beat,
                is_first,
                udp_at: untagged_at + tag_halfwords,
                udp_words: edit.spray.udp_words,
            };
            for stage in 1..STAGES {
                self.controls[stage].d.next = self.controls[stage - 1].q.val();
            }
            if beat.valid {
                self.in_frame.d.next = !beat.last;
            }
            if is_first {
                self.spray.d.next = Spray { valid: edit.spray.valid && self.enabled.val(), ..edit.spray };
            }
            self.deals[0].d.next = self.dealer.deal.val();
            self.deals[1].d.next = self.deals[0].q.val();
            if placing.is_first {
                let udp_at = placing.udp_at.get_bits::<16>(0);
                self.udp_place.d.next = udp_at;
                self.icrc_place.d.next = (placing.udp_words.get_bits::<16>(0) << 1) + (udp_at - 2);
            } else if placing.beat.valid {
                self.udp_place.d.next = self.udp_place.q.val() - self._beat_halfwords;
                self.icrc_place.d.next = self.icrc_place.q.val() - self._beat_halfwords;
            }
        }
        self.counts.d.next = advance && placing.is_first && self.deals[0].q.val().is_sprayed;
        self.sprayed.next = self.counts.q.val();

        connect!(self => self.dealer: sweep, write);
        self.dealer.advance.next = advance;
        self.dealer.begins.next = self.controls[0].q.val().is_first;
        self.dealer.spray.next = self.spray.q.val();
        self.mender.advance.next = advance;
        self.mender.udp_words.next = self.spray.q.val().udp_words;
        self.mender.path_flips.next = self.dealer.deal.val().path_flips;
        self.mender.number_flips.next = self.dealer.deal.val().number.get_bits::<LOW_NUMBER_BITS>(0);

        // A halfword has its first byte in the low bits.
        let deal = self.deals[1].q.val();
        let udp_place = self.udp_place.q.val();
        let icrc_place = self.icrc_place.q.val();
        let icrc = self.mender.icrc_flips.val();
        let reserved6 = deal
            .number
            .get_bits::<16>(LOW_NUMBER_BITS)
            .replace_bit(OFFER_BIT, deal.offers)
            .replace_bit(NUMBERED_BIT, deal.is_numbered);
        for lane in 0..self.data.len() {
            self.flips.next = 0.into();
            for place in 0..4 {
                let slot = 4 * lane + place;
                self.halfword.next = 0.into();
                if slot % 2 == 0 {
                    if icrc_place == ((slot + PLACES - 1) % PLACES) as u64 {
                        self.halfword.next = icrc.get_bits::<16>(16);
                    }
                } else if icrc_place == slot as u64 {
                    self.halfword.next = icrc.get_bits::<16>(0);
                } else if udp_place == slot as u64 {
                    self.halfword.next = deal.path_flips.get_bits::<16>(0) << 8;
                } else if udp_place == ((slot + PLACES - RESERVED6_AFTER) % PLACES) as u64 {
                    self.halfword.next = reserved6;
                } else if udp_place == ((slot + PLACES - RESERVED7_AFTER) % PLACES) as u64 {
                    self.halfword.next = deal.number.get_bits::<LOW_NUMBER_BITS>(0).get_bits::<16>(0);
                }
                self.flips.next = (self.flips.val() >> 16) | (self.halfword.val().get_bits::<64>(0) << 48);
            }

            let first = STAGES * lane;
            let last = first + STAGES - 1;
            if self.advance[lane].val() {
                self.lanes[first].d.next =
                    Lane { data: self.data_in[lane].val(), keep: self.keep_in[lane].val() };
                for stage in 1..STAGES {
                    self.lanes[first + stage].d.next = self.lanes[first + stage - 1].q.val();
                }
                self.lanes[last].d.next.data = self.lanes[last - 1].q.val().data ^ self.flips.val();
            }
            self.data[lane].next = self.lanes[last].q.val().data;
            self.keep[lane].next = self.lanes[last].q.val().keep;
        }
        self.beat.next = self.controls[STAGES - 1].q.val().beat;

        if self.sweep.val().valid {
            self.in_frame.d.next = false;
            self.spray.d.next = Spray::default();
            for stage in 0..STAGES {
                self.controls[stage].d.next.beat.valid = false;
                self.controls[stage].d.next.is_first = false;
            }
        }
    }
}
