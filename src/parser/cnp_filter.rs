//! Lets a sender on a wide bus do with a 64-bit parser.

use super::byte_count::ByteCount;
use super::framing::Framing;
use crate::common::{Delay, SmallFifo};
use crate::constants::{OPCODE_CNP, ROCE_PORT};
use crate::hdl::*;
use crate::ports::TapControl;

/// The 64-bit words that are kept of each frame. The longest CNP has 13.
const WORDS: usize = 16;
const MAX_BYTES: u64 = 8 * WORDS as u64;
const BUFFER_BITS: usize = 4;
/// The offset of the BTH's opcode in each layout: IPv4 and IPv6, without a tag, with one and with two.
const OPCODE_AT: [usize; 6] = [42, 62, 46, 66, 50, 70];
/// The low byte of the UDP destination port lies this far before it.
const PORT_BEFORE_OPCODE: usize = 5;
const ROCE_PORT_LOW: u64 = ROCE_PORT & 0xFF;

record! {
    /// The last beat of a frame that has a buffer.
    struct Ending {
        valid: bool,
        /// The frame is longer than its buffer.
        overflows: bool,
        beat_number: U<4>,
        mac_error: bool,
    }

    struct Candidate {
        bytes: U<8>,
        mac_error: bool,
    }
}

logic_block! {
    /// Picks the frames that have a CNP's opcode and UDP port where their layout puts them, and replays their
    /// first 128 bytes on a 64-bit stream. The parser behind it makes every other check.
    ///
    /// One beat a clock in, and one word a clock out. Up to 15 frames wait, and one more is lost. A frame's
    /// first word leaves 5 clocks after its last beat. Reset must last 4 clocks, and forgets the frames that wait.
    pub struct CnpFilter(lanes: usize) {
        pub clock: Signal<In, Clock>,
        /// The next beat is the first of a frame.
        pub rst: Signal<In, bool>,
        pub clear: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub narrow_tdata: Signal<Out, U<64>>,
        pub narrow_tkeep: Signal<Out, U<8>>,
        pub narrow_control: Signal<Out, TapControl>,
        /// A pulse for each frame that is lost.
        pub overrun: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        framing: Framing = Framing::new(lanes),
        byte_count: ByteCount = ByteCount::new(lanes),
        data: Vec<DFF<U<64>>> = several(lanes),
        /// By layout: the frame has the opcode, and the port, at that layout's offset.
        has_opcode: [DFF<bool>; 6],
        has_port: [DFF<bool>; 6],
        buffers: Vec<LutRam<U<64>>> =
            (0..lanes).map(|_| LutRam::new(BUFFER_BITS + (WORDS / lanes).ilog2() as usize)).collect(),
        ending: Delay<Ending> = Delay::new(2),
        candidates: SmallFifo<Candidate> = SmallFifo::new(),
        /// The buffer that takes the beats, the one that is replayed, and its next word.
        filling: DFF<U<BUFFER_BITS>>,
        reading: DFF<U<BUFFER_BITS>>,
        word: DFF<U<4>>,
        out_data: DFF<U<64>>,
        out_keep: DFF<U<8>>,
        out_control: DFF<TapControl>,
        beat_number: Signal<Local, U<4>>,
        matches: Signal<Local, U<6>>,
        _lanes: usize = lanes,
        _beats: usize = WORDS / lanes,
        _kept_beats: u64 = (1 << (WORDS / lanes)) - 1,
        _lane_bits: u64 = lanes.ilog2().into(),
        _beat_bits: u64 = (WORDS / lanes).ilog2().into(),
    }
}

impl Logic for CnpFilter {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.framing: rst, control);
        self.matches.next = 0.into();
        for layout in 0..6 {
            let opcode = OPCODE_AT[layout];
            let port = OPCODE_AT[layout] - PORT_BEFORE_OPCODE;
            if self.framing.port_position.val().get_bit(opcode / 8 / self._lanes) {
                self.has_opcode[layout].d.next =
                    self.tdata[opcode / 8 % self._lanes].val().get_bits::<8>(8 * (opcode % 8)) == OPCODE_CNP;
            }
            if self.framing.port_position.val().get_bit(port / 8 / self._lanes) {
                self.has_port[layout].d.next =
                    self.tdata[port / 8 % self._lanes].val().get_bits::<8>(8 * (port % 8)) == ROCE_PORT_LOW;
            }
            let both = self.has_opcode[layout].q.val() && self.has_port[layout].q.val();
            self.matches.next = self.matches.val().replace_bit(layout, both);
            if self.rst.val() {
                self.has_opcode[layout].d.next = false;
            }
        }

        let beat = self.framing.beat.val();
        let by_family = if beat.layout.double_tagged {
            self.matches.val().get_bits::<2>(4)
        } else if beat.layout.tagged {
            self.matches.val().get_bits::<2>(2)
        } else {
            self.matches.val().get_bits::<2>(0)
        };
        let wanted = beat.last && if beat.layout.ipv6 { by_family.get_bit(1) } else { by_family.get_bit(0) };
        let full = self.filling.q.val() + 1 == self.reading.q.val();
        if wanted && !full {
            self.filling.d.next = self.filling.q.val() + 1;
        }
        self.overrun.next = wanted && full;

        let fits = (beat.position & self._kept_beats).any();
        self.beat_number.next = 0.into();
        for number in 1..self._beats {
            if beat.position.get_bit(number) {
                self.beat_number.next = U::<4>::from(number as u64);
            }
        }
        let word = self.word.q.val();
        for lane in 0..self._lanes {
            self.framing.tdata[lane].next = self.tdata[lane].val();
            self.byte_count.tkeep[lane].next = self.tkeep[lane].val();
            self.data[lane].d.next = self.tdata[lane].val();
            self.buffers[lane].write_enable.next = fits;
            self.buffers[lane].write_address.next = (self.filling.q.val().get_bits::<24>(0)
                << self._beat_bits)
                | self.beat_number.val().get_bits::<24>(0);
            self.buffers[lane].write_data.next = self.data[lane].q.val();
            self.buffers[lane].read_address.next = (self.reading.q.val().get_bits::<24>(0)
                << self._beat_bits)
                | (word >> self._lane_bits).get_bits::<24>(0);
        }

        self.ending.early.next = Ending {
            valid: wanted && !full,
            overflows: !fits,
            beat_number: self.beat_number.val(),
            mac_error: beat.mac_error,
        };
        let ending = self.ending.late.val();
        let bytes =
            (ending.beat_number.get_bits::<8>(0) << (self._lane_bits + 3)) + self.byte_count.bytes.val();
        self.candidates.clear.next = self.clear.val();
        self.candidates.push.next = ending.valid;
        self.candidates.tail.next.bytes = if ending.overflows { MAX_BYTES.into() } else { bytes };
        self.candidates.tail.next.mac_error = ending.mac_error;

        // A length that is a multiple of 8 ends with an empty word, unless it fills the buffer.
        let candidate = self.candidates.head.val();
        let partial = candidate.bytes.get_bits::<5>(3) == word.get_bits::<5>(0);
        let last = partial || word.all();
        let replays = self.candidates.not_empty.val();
        self.candidates.pop.next = last;
        self.out_control.d.next = TapControl { tvalid: replays, tlast: last, tuser: candidate.mac_error };
        self.out_keep.d.next = if partial {
            !(U::<8>::from(U::<8>::MAX) << candidate.bytes.get_bits::<3>(0))
        } else {
            U::<8>::MAX.into()
        };
        self.out_data.d.next = self.buffers[0].read_data.val();
        for lane in 1..self._lanes {
            if (word & (self._lanes as u64 - 1)) == lane as u64 {
                self.out_data.d.next = self.buffers[lane].read_data.val();
            }
        }
        if replays && last {
            self.word.d.next = 0.into();
            self.reading.d.next = self.reading.q.val() + 1;
        } else if replays {
            self.word.d.next = word + 1;
        }
        if self.clear.val() {
            self.filling.d.next = 0.into();
            self.reading.d.next = 0.into();
            self.word.d.next = 0.into();
            self.ending.early.next.valid = false;
            self.out_control.d.next.tvalid = false;
        }
        self.narrow_tdata.next = self.out_data.q.val();
        self.narrow_tkeep.next = self.out_keep.q.val();
        self.narrow_control.next = self.out_control.q.val();
        self.busy.next =
            beat.valid || self.filling.q.val() != self.reading.q.val() || self.out_control.q.val().tvalid;
    }
}
