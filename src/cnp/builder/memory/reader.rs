//! Reads CNPs from memory.

use super::super::CnpBeat;
use super::super::layout::FRAME_WORDS;
use super::super::words::{LAST_WORD, MUTED_BIT, TRAILER_BIT};
use super::FRAME_ADDRESS_BITS;
use crate::common::{Delay, Fifo, Level, SmallFifo};
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::types::{Burst, ReadBeat, ToFrames};
use crate::types::Qpn;

/// A lane's queue holds its words of all the CNPs that can be outstanding, which are at most 64. Twice
/// that makes it a block RAM.
const QUEUE_BITS: usize = 7;
const QUEUE_LATENCY: usize = 3;

record! {
    /// A frame whose words are all in the lanes' queues.
    struct Fetched {
        valid: bool,
        discard: bool,
        last_halfword: U<6>,
    }
}

logic_block! {
    /// Fetches the CNP of each QP that is issued one, and offers it once it is complete. One that memory
    /// could not read is discarded. Reset forgets the CNPs under way.
    ///
    /// A frame takes as many clocks as its 13 words have beats, whatever its length.
    pub struct FrameReader(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub issued: Signal<In, Event>,
        pub read: Signal<Out, Burst>,
        pub memory: Signal<In, ToFrames>,
        /// CNPs that are issued and not yet read, and a pulse for each that is read.
        pub unfetched: Signal<Out, U<5>>,
        pub fetched: Signal<Out, bool>,
        pub beat: Signal<Out, CnpBeat>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub ready: Vec<Signal<In, bool>> = several(lanes),
        wanted: SmallFifo<Qpn> = SmallFifo::new(),
        awaited: Level = Level::new(5),
        arrived: DFF<ReadBeat>,
        word_number: DFF<U<4>>,
        had_error: DFF<bool>,
        queues: Vec<Fifo<U<64>>> = (0..lanes.min(FRAME_WORDS)).map(|_| Fifo::new(QUEUE_BITS)).collect(),
        landing: Delay<Fetched> = Delay::new(QUEUE_LATENCY),
        frames: SmallFifo<Fetched> = SmallFifo::new(),
        beat_number: DFF<U<4>>,
        _lanes: usize = lanes,
        _lane_mask: u64 = lanes as u64 - 1,
        _last_beat: u64 = (LAST_WORD / lanes) as u64,
        _lanes_in_last_beat: usize = LAST_WORD % lanes + 1,
        _halfword_bits: u64 = (4 * lanes).ilog2().into(),
    }
}

impl Logic for FrameReader {
    #[hdl_gen]
    fn update(&mut self) {
        let memory = self.memory.val();
        connect!(self => self.wanted, self.awaited, self.frames: clear);
        self.wanted.push.next = self.issued.val().valid;
        self.wanted.tail.next = self.issued.val().qp;
        self.wanted.pop.next = memory.read_taken;
        self.read.next = Burst {
            valid: self.wanted.not_empty.val(),
            offset: self.wanted.head.val().get_bits::<30>(0) << FRAME_ADDRESS_BITS,
            words_less_one: (LAST_WORD as u64).into(),
        };
        self.fetched.next = memory.beat.valid && memory.beat.last;
        self.awaited.up.next = self.issued.val().valid;
        self.awaited.down.next = self.fetched.val();
        self.unfetched.next = self.awaited.level.val().get_bits::<5>(0);

        self.arrived.d.next = memory.beat;
        let word = self.arrived.q.val();
        let had_error = self.had_error.q.val() || word.error;
        if word.valid {
            self.word_number.d.next = if word.last { 0.into() } else { self.word_number.q.val() + 1 };
            self.had_error.d.next = had_error && !word.last;
        }
        // A frame that was not read has no length. Zero takes it past the port in its first beat.
        self.landing.early.next = Fetched {
            valid: word.valid && word.last,
            discard: had_error || word.data.get_bit(MUTED_BIT),
            last_halfword: if had_error { 0.into() } else { word.data.get_bits::<6>(TRAILER_BIT) },
        };
        self.frames.push.next = self.landing.late.val().valid;
        self.frames.tail.next = self.landing.late.val();

        let frame = self.frames.head.val();
        let number = self.beat_number.q.val();
        let last_sent = (frame.last_halfword >> self._halfword_bits).get_bits::<4>(0);
        let ends = number == self._last_beat;
        let has_frame = self.frames.not_empty.val();
        self.beat.next = CnpBeat {
            valid: has_frame && number <= last_sent,
            last: number == last_sent,
            discard: frame.discard,
            last_halfword: frame.last_halfword,
        };
        self.frames.pop.next = ends && self.ready[0].val();
        if has_frame && self.ready[0].val() {
            self.beat_number.d.next = if ends { 0.into() } else { number + 1 };
        }
        for lane in 0..self._lanes {
            self.data[lane].next = 0.into();
        }
        for lane in 0..self.queues.len() {
            let has_word = lane < self._lanes_in_last_beat || !ends;
            self.queues[lane].clear.next = self.clear.val();
            self.queues[lane].push.next =
                word.valid && (self.word_number.q.val() & self._lane_mask) == lane as u64;
            self.queues[lane].tail.next = word.data;
            self.queues[lane].pop.next = has_frame && has_word && self.ready[lane].val();
            if has_word {
                self.data[lane].next = self.queues[lane].head.val();
            }
        }

        if self.clear.val() {
            self.word_number.d.next = 0.into();
            self.had_error.d.next = false;
            self.beat_number.d.next = 0.into();
        }
    }
}
