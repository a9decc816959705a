use super::lane_ram::LaneRam;
use super::types::{BeatCount, Exits, Span};
use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::TapControl;
use crate::wire::cnp_remover::LaneBeat;
use crate::wire::types::Lane;

/// Ethernet's shortest frame, with its FCS.
const MIN_FRAME_BYTES: usize = 64;

/// The frames that wait to be read fill half of the ring at most.
fn queue_bits(lanes: usize, beats: usize) -> usize {
    (beats / 2 / MIN_FRAME_BYTES.div_ceil(8 * lanes)).ilog2().min(15) as usize
}

logic_block! {
    /// The RAM that every received frame goes through. Beats are written in a circle as they come, and frames are read in
    /// any order, so one that is not read in time is overwritten. It then leaves with `tuser` set.
    ///
    /// One beat a clock each way, with no idle clock between frames. A frame's first beat shows 7 clocks after its exit.
    /// After reset, the next beat is the first of a frame.
    pub struct Ring(lanes: usize, beats: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Drops the frames that wait to be read.
        pub clear: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub written: Signal<Out, BeatCount>,
        /// A pulse, 2 clocks after each frame's last beat. A frame of over 4,096 beats gets none.
        pub span: Signal<Out, Span>,
        pub exits: Signal<In, Exits>,
        pub passed: Vec<Signal<Out, LaneBeat>> = several(lanes),
        /// A pulse for a frame that was too long, found no room among those that wait, or was overwritten.
        pub lost: Signal<Out, bool>,
        rams: Vec<LaneRam> = (0..lanes).map(|_| LaneRam::new(beats.ilog2() as usize)).collect(),
        arrived: Vec<DFF<Lane>> = several(lanes),
        arrived_control: DFF<TapControl>,
        count: DFF<BeatCount>,
        /// The frame that is arriving. `valid` falls if it gets too long.
        growing: DFF<Span>,
        ended: DFF<Span>,
        queue: Fifo<Exits> = Fifo::new(queue_bits(lanes, beats)),
        queue_level: Level = Level::new(queue_bits(lanes, beats) + 1),
        has_room: DFF<bool>,
        /// The first of the oldest exits has been begun.
        is_second: DFF<bool>,
        /// What is left of the frame that is being read.
        reading: DFF<Span>,
        is_last: DFF<bool>,
        fetching: DFF<TapControl>,
        /// How far the writing is ahead of the beat that is being fetched.
        lead: DFF<BeatCount>,
        is_overwritten: DFF<bool>,
        checked_control: DFF<TapControl>,
        fetched: Vec<DFF<Lane>> = several(lanes),
        fetched_control: DFF<TapControl>,
        loses: DFF<bool>,
        _almost_full: u64 = (1 << queue_bits(lanes, beats)) - 2,
        _address_bits: u64 = beats.ilog2().into(),
    }
}

impl Logic for Ring {
    #[hdl_gen]
    fn update(&mut self) {
        let control = self.arrived_control.q.val();
        let count = self.count.q.val();
        let growing = self.growing.q.val();
        let ends = control.tvalid && control.tlast;
        self.arrived_control.d.next = self.control.val();
        self.ended.d.next = Span { valid: ends && growing.valid, user: control.tuser, ..growing };
        if ends {
            self.growing.d.next = Span { valid: true, start: count + 1, ..Span::default() };
        } else if control.tvalid {
            self.growing.d.next.last_beat = growing.last_beat + 1;
            self.growing.d.next.valid = growing.valid && !growing.last_beat.all();
        }
        self.count.d.next = count + control.tvalid;
        self.written.next = count;
        self.span.next = self.ended.q.val();

        let clear = self.clear.val() || self.rst.val();
        let exits = self.exits.val();
        let has_exit = exits.released.valid || exits.passing.valid;
        let oldest = self.queue.head.val();
        let takes_first = oldest.released.valid && !self.is_second.q.val();
        let has_second = takes_first && oldest.passing.valid;
        let next = if takes_first { oldest.released } else { oldest.passing };
        let reading = self.reading.q.val();
        let is_last = self.is_last.q.val();
        let pops = is_last && !has_second && self.queue.not_empty.val();
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = has_exit && self.has_room.q.val();
        self.queue.tail.next = exits;
        self.queue.pop.next = pops;
        self.queue_level.clear.next = self.clear.val();
        self.queue_level.up.next = has_exit && self.has_room.q.val();
        self.queue_level.down.next = pops;
        self.has_room.d.next = self.queue_level.level.val() < self._almost_full;
        if is_last {
            self.reading.d.next = Span { valid: self.queue.not_empty.val(), ..next };
            self.is_last.d.next = !self.queue.not_empty.val() || !next.last_beat.any();
            self.is_second.d.next = has_second;
        } else {
            self.reading.d.next.start = reading.start + 1;
            self.reading.d.next.last_beat = reading.last_beat - 1;
            self.is_last.d.next = reading.last_beat == 1;
        }

        let fetching = self.fetching.q.val();
        let is_overwritten = fetching.tvalid
            && (self.is_overwritten.q.val() || (self.lead.q.val() >> self._address_bits).any());
        self.fetching.d.next = TapControl { tvalid: reading.valid, tlast: is_last, tuser: reading.user };
        self.lead.d.next = count - reading.start;
        self.is_overwritten.d.next = is_overwritten && !fetching.tlast;
        self.fetched_control.d.next = self.checked_control.q.val();
        self.checked_control.d.next =
            TapControl { tuser: fetching.tlast && (fetching.tuser || is_overwritten), ..fetching };
        self.loses.d.next = (ends && !growing.valid)
            || (has_exit && !self.has_room.q.val())
            || (is_overwritten && fetching.tlast);
        self.lost.next = self.loses.q.val();

        for lane in 0..self.rams.len() {
            self.arrived[lane].d.next = Lane { data: self.tdata[lane].val(), keep: self.tkeep[lane].val() };
            self.rams[lane].write_enable.next = control.tvalid;
            self.rams[lane].write_address.next = count.get_bits::<24>(0);
            self.rams[lane].write_data.next = self.arrived[lane].q.val();
            self.rams[lane].read_address.next = reading.start.get_bits::<24>(0);
            self.fetched[lane].d.next = self.rams[lane].read_data.val();
            self.passed[lane].next = LaneBeat {
                control: self.fetched_control.q.val(),
                data: self.fetched[lane].q.val().data,
                keep: self.fetched[lane].q.val().keep,
            };
        }

        if self.rst.val() {
            self.arrived_control.d.next.tvalid = false;
            self.count.d.next = 0.into();
            self.growing.d.next = Span { valid: true, ..Span::default() };
        }
        if clear {
            self.is_second.d.next = false;
            self.reading.d.next.valid = false;
            self.is_last.d.next = true;
            self.fetching.d.next.tvalid = false;
            self.checked_control.d.next.tvalid = false;
            self.fetched_control.d.next.tvalid = false;
        }
    }
}
