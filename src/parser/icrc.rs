use super::Beat;
use super::header::Layout;
use super::icrc_lane::{IcrcLane, layouts};
use crate::Build;
use crate::common::crc;
use crate::common::{Delay, Lookup, XorMatrix};
use crate::hdl::*;

/// For the beat in which the IP header starts: what the ICRC's seed adds to the register.
fn seeds(build: Build) -> Vec<(usize, u32)> {
    let beat_bytes = build.width() / 8;
    let seed = |ip_at: usize| crc::skip(crc::seed(), beat_bytes - ip_at % beat_bytes);
    layouts().map(|(key, ip_at, _)| ((ip_at / beat_bytes) << 3 | key, seed(ip_at))).collect()
}

/// For each count of bytes in the datagram's last beat: the register that a good ICRC leaves.
fn residues(build: Build) -> Vec<(usize, u32)> {
    let beat_bytes = build.width() / 8;
    (0..beat_bytes).map(|bytes| (bytes, crc::skip(crc::RESIDUE, (beat_bytes - bytes) % beat_bytes))).collect()
}

record! {
    struct Step {
        /// The beat holds bytes of the datagram.
        counts: bool,
        last: bool,
        end_byte: U<6>,
    }
}

logic_block! {
    /// Checks the ICRC, one beat a clock.
    ///
    /// Bytes outside the datagram become zeros, so nothing has to be shifted: zeros before it
    /// leave the register at zero, and zeros after it only change the residue to expect.
    pub struct Icrc(build: Build) {
        pub clock: Signal<In, Clock>,
        pub tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        /// Clock 1.
        pub early_offset: Signal<In, U<18>>,
        /// Clock 2.
        pub layout: Signal<In, Layout>,
        /// Clock 3, as is `end`.
        pub beat: Signal<In, Beat>,
        pub end: Signal<In, U<18>>,
        /// Clock 7 after the last beat.
        pub holds: Signal<Out, bool>,
        lanes: Vec<IcrcLane> = (0..build.lanes()).map(|lane| IcrcLane::new(build, lane)).collect(),
        seed_key: Delay<U<8>> = Delay::new(3),
        seeds: Lookup = Lookup::new(&seeds(build)),
        residues: Lookup = Lookup::new(&residues(build)),
        carry: XorMatrix = XorMatrix::new(&|register| crc::skip(register as u32, build.width() / 8)),
        /// The number of the beat, stopping at 15.
        numbered: DFF<U<4>>,
        before_length: DFF<bool>,
        whole: DFF<bool>,
        bounded: DFF<Step>,
        masked: DFF<Step>,
        folded: DFF<Step>,
        register: DFF<U<32>>,
        /// How the register differs from that of a good frame.
        syndrome: DFF<U<32>>,
        number: Signal<Local, U<18>>,
        key: Signal<Local, U<8>>,
        end_byte: Signal<Local, U<6>>,
        sum: Signal<Local, U<32>>,
        beat_shift: Constant<U<3>> = constant(3 + build.lanes().ilog2() as usize),
        byte_mask: Constant<U<6>> = constant(build.width() / 8 - 1),
        narrow: Constant<bool> = Constant::new(build.lanes() == 1),
    }
}

impl Logic for Icrc {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, numbered, before_length, whole, bounded, masked, folded, register, syndrome);
        clock!(self, clock, seed_key, seeds, residues);
        self.number.next = self.early_offset.val() >> self.beat_shift.val();
        self.numbered.d.next = self.number.val().get_bits::<4>(0);
        if self.number.val().get_bits::<14>(4).any() {
            self.numbered.d.next = 15.into();
        }
        // On a narrow bus the first four beats pass before the IP length may be known.
        self.before_length.d.next = self.narrow.val() && !self.numbered.q.val().get_bits::<2>(2).any();
        self.key.next = (self.numbered.q.val().get_bits::<8>(0) << 3)
            | (self.layout.val().tags.get_bits::<8>(0) << 1)
            | self.layout.val().ipv6;
        self.seed_key.early.next = self.key.val();
        self.seeds.key.next = self.seed_key.late.val();

        self.end_byte.next = self.end.val().get_bits::<6>(0) & self.byte_mask.val();
        self.whole.d.next = self.before_length.q.val()
            || (self.beat.val().offset >> self.beat_shift.val()) < (self.end.val() >> self.beat_shift.val());
        self.bounded.d.next.counts =
            self.beat.val().valid && (self.before_length.q.val() || self.beat.val().offset < self.end.val());
        self.bounded.d.next.last = self.beat.val().last;
        self.bounded.d.next.end_byte = self.end_byte.val();
        self.masked.d.next = self.bounded.q.val();
        self.folded.d.next = self.masked.q.val();
        self.residues.key.next = self.masked.q.val().end_byte.get_bits::<8>(0);

        self.carry.operand.next = self.register.q.val().get_bits::<64>(0);
        self.sum.next = self.carry.result.val() ^ self.seeds.value.val();
        for i in 0..self.lanes.len() {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].tdata.next = self.tdata[i].val();
            self.lanes[i].key.next = self.key.val();
            self.lanes[i].whole.next = self.whole.q.val();
            self.lanes[i].end_byte.next = self.end_byte.val();
            self.sum.next = self.sum.val() ^ self.lanes[i].share.val();
        }
        if self.folded.q.val().counts {
            self.register.d.next = self.sum.val();
            self.syndrome.d.next = self.sum.val() ^ self.residues.value.val();
        }
        if self.folded.q.val().last {
            self.register.d.next = 0.into();
        }
        self.holds.next = !self.syndrome.q.val().any();
    }
}
