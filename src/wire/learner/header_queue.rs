use crate::common::{Delay, Fifo, Level};
use crate::hdl::*;
use crate::parser::Layout;
use crate::wire::types::{Frame, Key, Kind, Psn};

/// The queue holds 2 to this power frames, less the slack.
const QUEUE_BITS: usize = 6;
const ALMOST_FULL: u64 = (1 << QUEUE_BITS) - 4;
/// With two tags and IPv6, the addresses and the P_Key are within this many bytes.
const HEADER_BYTES: usize = 74;
/// The halfword of the outer tag that has its priority.
const OUTER_TCI: u64 = 7;
/// From a halfword's source to its value.
const COPY_CLOCKS: usize = 4;

/// The set-up registers from `QP_PKEY` on, as the low halfword of each in a frame without tags: over IPv4, over IPv6, and
/// whether tags move it. The high halfword is the one before. `QP_IPV6` is not in the frame.
const SOURCES: [(u64, u64, bool); 16] = [
    (22, 32, true),
    (0, 0, false),
    (7, 7, false),
    (9, 9, false),
    (3, 3, false),
    (5, 5, false),
    (0, 0, false),
    (2, 2, false),
    (14, 12, true),
    (14, 14, true),
    (16, 16, true),
    (18, 18, true),
    (16, 20, true),
    (22, 22, true),
    (24, 24, true),
    (26, 26, true),
];

/// The address bits of one frame's beats.
fn beat_bits(lanes: usize) -> usize {
    HEADER_BYTES.div_ceil(8 * lanes).next_power_of_two().ilog2() as usize
}

record! {
    /// A sent frame whose QP has no row.
    pub struct Miss {
        valid: bool,
        kind: Kind,
        key: Key,
        psn: Psn,
        layout: Layout,
        traffic_class: U<8>,
    }

    struct Source {
        ipv4: U<6>,
        ipv6: U<6>,
        follows_tags: bool,
    }

    struct Transfer {
        valid: bool,
        /// The register, above a bit for its high half.
        target: U<5>,
        halfword: U<6>,
    }
}

fn sources() -> Rom<Source> {
    Rom::new(5, |target| {
        let (ipv4, ipv6, follows_tags) = SOURCES[target as usize / 2];
        let at = |low: u64| low.saturating_sub(target % 2).into();
        Source { ipv4: at(ipv4), ipv6: at(ipv6), follows_tags }
    })
}

logic_block! {
    /// Queues the frames that QPs are to be learnt from. Their headers are kept as they leave, and those of the oldest
    /// are laid out as the set-up registers would have them.
    ///
    /// A frame that finds the queue full is passed over, as is one with the key of the frame before. `miss` is valid
    /// about 40 clocks after its frame has left. Reset empties the queue.
    pub struct HeaderQueue(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub enabled: Signal<In, bool>,
        pub sent: Signal<In, Frame>,
        pub repeats_key: Signal<In, bool>,
        /// With `sent`: the frame has been queued, so its beats have to come back here.
        pub capture: Signal<Out, bool>,
        pub captured: Signal<In, bool>,
        pub captured_last: Signal<In, bool>,
        pub captured_data: Vec<Signal<In, U<64>>> = several(lanes),
        pub miss: Signal<Out, Miss>,
        /// While `miss` is valid: the priority of its outer tag, and any register, counted from `QP_PKEY`.
        pub priority: Signal<Out, U<3>>,
        pub register: Signal<In, U<4>>,
        pub value: Signal<Out, U<32>>,
        pub pop: Signal<In, bool>,
        misses: Fifo<Miss> = Fifo::new(QUEUE_BITS),
        queued: DFF<Miss>,
        count: Level = Level::new(QUEUE_BITS + 1),
        has_room: DFF<bool>,
        /// The frame before was queued, or had the key of one that was.
        key_is_queued: DFF<bool>,
        headers: Vec<Ram<U<64>>> = (0..lanes).map(|_| Ram::new(QUEUE_BITS + beat_bits(lanes))).collect(),
        write_slot: DFF<U<QUEUE_BITS>>,
        write_beat: DFF<U<5>>,
        read_slot: DFF<U<QUEUE_BITS>>,
        sources: Rom<Source> = sources(),
        /// The next target, with a bit above it once all are under way.
        step: DFF<U<6>>,
        looking_up: DFF<Transfer>,
        copy: DFF<Transfer>,
        to_lane: Delay<Transfer> = Delay::new(2),
        to_store: Delay<Transfer> = Delay::new(COPY_CLOCKS - 2),
        beat: Vec<DFF<U<64>>> = several(lanes),
        lane: DFF<U<64>>,
        lane_halfword: DFF<U<2>>,
        halfword: DFF<U<16>>,
        halves: Vec<LutRam<U<16>>> = (0..2).map(|_| LutRam::new(4)).collect(),
        outer_priority: DFF<U<3>>,
        is_copied: DFF<bool>,
        _beat_bits: usize = beat_bits(lanes),
        _slot_shift: u64 = beat_bits(lanes) as u64,
        _halfword_shift: u64 = (4 * lanes).ilog2().into(),
        _lane_mask: u64 = lanes as u64 - 1,
    }
}

impl Logic for HeaderQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let sent = self.sent.val();
        let is_repeat = self.repeats_key.val() && self.key_is_queued.q.val();
        let is_reliable = sent.kind.is_request || sent.kind.is_response;
        let captures = sent.valid && is_reliable && !sent.found.valid && self.has_room.q.val() && !is_repeat;
        self.capture.next = captures;
        self.has_room.d.next = self.enabled.val() && self.count.level.val() < ALMOST_FULL;
        if sent.valid {
            self.key_is_queued.d.next = captures || is_repeat;
        }
        if self.pop.val() || self.clear.val() {
            self.key_is_queued.d.next = false;
        }
        self.queued.d.next = Miss {
            valid: captures,
            kind: sent.kind,
            key: sent.key,
            psn: sent.psn,
            layout: sent.edit.layout,
            traffic_class: sent.traffic_class,
        };
        connect!(self => self.misses, self.count: clear);
        self.misses.push.next = self.queued.q.val().valid;
        self.misses.tail.next = self.queued.q.val();
        self.misses.pop.next = self.pop.val();
        self.count.up.next = self.queued.q.val().valid;
        self.count.down.next = self.pop.val();

        let write_beat = self.write_beat.q.val();
        let is_header = !write_beat.get_bit(self._beat_bits);
        if self.captured.val() {
            self.write_beat.d.next = if self.captured_last.val() { 0.into() } else { write_beat + is_header };
            self.write_slot.d.next = self.write_slot.q.val() + self.captured_last.val();
        }

        let miss = self.misses.head.val();
        let step = self.step.q.val();
        let copies = self.misses.not_empty.val()
            && self.read_slot.q.val() != self.write_slot.q.val()
            && !step.get_bit(5);
        self.step.d.next = step + copies;
        self.sources.read_address.next = step.get_bits::<24>(0);
        self.looking_up.d.next =
            Transfer { valid: copies, target: step.get_bits::<5>(0), halfword: 0.into() };
        let source = self.sources.read_data.val();
        let untagged = if miss.layout.ipv6 { source.ipv6 } else { source.ipv4 };
        let tag_halfwords: U<6> = if miss.layout.double_tagged {
            4.into()
        } else if miss.layout.tagged {
            2.into()
        } else {
            0.into()
        };
        self.copy.d.next = Transfer {
            halfword: if source.follows_tags { untagged + tag_halfwords } else { untagged },
            ..self.looking_up.q.val()
        };

        let copy = self.copy.q.val();
        self.to_lane.early.next = copy;
        let at_lane = self.to_lane.late.val();
        for lane in 0..self.headers.len() {
            self.headers[lane].write_enable.next = self.captured.val() && is_header;
            self.headers[lane].write_address.next = (self.write_slot.q.val().get_bits::<24>(0)
                << self._slot_shift)
                | write_beat.get_bits::<24>(0);
            self.headers[lane].write_data.next = self.captured_data[lane].val();
            self.headers[lane].read_enable.next = true;
            self.headers[lane].read_address.next = (self.read_slot.q.val().get_bits::<24>(0)
                << self._slot_shift)
                | (copy.halfword.get_bits::<24>(0) >> self._halfword_shift);
            self.beat[lane].d.next = self.headers[lane].read_data.val();
            if lane == 0 || (at_lane.halfword >> 2) & self._lane_mask == lane as u64 {
                self.lane.d.next = self.beat[lane].q.val();
            }
        }
        self.lane_halfword.d.next = at_lane.halfword.get_bits::<2>(0);
        let bytes =
            (self.lane.q.val() >> (self.lane_halfword.q.val().get_bits::<6>(0) << 4)).get_bits::<16>(0);
        self.halfword.d.next = (bytes << 8) | (bytes >> 8);

        self.to_store.early.next = at_lane;
        let stored = self.to_store.late.val();
        for half in 0..2 {
            self.halves[half].write_enable.next = stored.valid && stored.target.get_bit(0) == (half == 1);
            self.halves[half].write_address.next = stored.target.get_bits::<24>(1);
            self.halves[half].write_data.next = self.halfword.q.val();
            self.halves[half].read_address.next = self.register.val().get_bits::<24>(0);
        }
        if stored.valid && stored.halfword == OUTER_TCI {
            self.outer_priority.d.next = self.halfword.q.val().get_bits::<3>(13);
        }
        if stored.valid && stored.target.all() {
            self.is_copied.d.next = true;
        }
        self.value.next = (self.halves[1].read_data.val().get_bits::<32>(0) << 16)
            | self.halves[0].read_data.val().get_bits::<32>(0);
        self.priority.next = self.outer_priority.q.val();
        self.miss.next = Miss { valid: self.is_copied.q.val(), ..miss };

        if self.pop.val() || self.clear.val() {
            self.read_slot.d.next = self.read_slot.q.val() + 1;
            self.step.d.next = 0.into();
            self.is_copied.d.next = false;
        }
        if self.clear.val() {
            self.read_slot.d.next = 0.into();
            self.write_slot.d.next = 0.into();
            self.write_beat.d.next = 0.into();
        }
    }
}
