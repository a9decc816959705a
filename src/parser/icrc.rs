//! The check of the invariant CRC (InfiniBand annex A17).

use super::extent::Coverage;
use super::framing::{Beat, Layout};
use super::icrc_lane::{IcrcLane, key};
use crate::common::crc;
use crate::common::{Delay, Lookup, XorMatrix};
use crate::hdl::*;

/// For the beat in which the IP header starts: what the ICRC's seed adds to the register.
fn seeds(beat_bytes: usize) -> Vec<(usize, u32)> {
    let seed = |ip_at: usize| crc::skip(crc::seed(), beat_bytes - ip_at % beat_bytes);
    Layout::all().map(|(layout, ip_at)| (key(ip_at / beat_bytes, layout), seed(ip_at))).collect()
}

/// For each place of the datagram's last byte in its beat: the register that a good ICRC leaves.
fn residues(beat_bytes: usize) -> Vec<(usize, u32)> {
    (0..beat_bytes)
        .map(|last_byte| (last_byte, crc::skip(crc::RESIDUE, beat_bytes - 1 - last_byte)))
        .collect()
}

record! {
    struct Step {
        /// The beat is valid, and the datagram has not ended before it.
        counts: bool,
        restart: bool,
    }
}

logic_block! {
    /// One beat a clock. Ports name the clock at which they are valid, counted from a beat at the parser's port.
    ///
    /// Bytes outside the datagram become zeros, so nothing has to be shifted: zeros before it
    /// leave the register at zero, and zeros after it only change the residue to expect.
    pub struct Icrc(lanes: usize) {
        pub clock: Signal<In, Clock>,
        /// Clock 1.
        pub data: Vec<Signal<In, U<64>>> = several(lanes),
        /// Clock 2, as is `beat_number`, which stops at 15.
        pub beat: Signal<In, Beat>,
        pub beat_number: Signal<In, U<4>>,
        /// Clock 3.
        pub coverage: Signal<In, Coverage>,
        /// Clock 6 after a last beat. It is not a register.
        pub correct: Signal<Out, bool>,
        lanes: Vec<IcrcLane> = (0..lanes).map(|lane| IcrcLane::new(lanes, lane)).collect(),
        seed_key: Delay<U<8>> = Delay::new(2),
        seeds: Lookup = Lookup::new(&seeds(8 * lanes)),
        last_byte: DFF<U<7>>,
        residues: Lookup = Lookup::new(&residues(8 * lanes)),
        advance: XorMatrix = XorMatrix::new(&|register| crc::skip(register as u32, 8 * lanes)),
        /// Clock 3.
        valid: DFF<bool>,
        restart: DFF<bool>,
        ended: DFF<bool>,
        /// From clock 3 to clock 5.
        step: Delay<Step> = Delay::new(2),
        register: DFF<U<32>>,
        /// How the register differs from that of a good frame.
        syndrome: DFF<U<32>>,
        sum: Signal<Local, U<32>>,
    }
}

impl Logic for Icrc {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let key = (self.beat_number.val().get_bits::<8>(0) << 3)
            .replace_bit(2, beat.layout.double_tagged)
            .replace_bit(1, beat.layout.tagged)
            .replace_bit(0, beat.layout.ipv6);
        self.seed_key.early.next = key;
        self.seeds.key.next = self.seed_key.late.val();
        self.last_byte.d.next = self.coverage.val().last_byte;
        self.residues.key.next = self.last_byte.q.val().get_bits::<8>(0);

        self.valid.d.next = beat.valid;
        self.restart.d.next = beat.restart;
        if self.restart.q.val() {
            self.ended.d.next = false;
        } else if self.valid.q.val() && !self.coverage.val().continues {
            self.ended.d.next = true;
        }
        self.step.early.next =
            Step { counts: self.valid.q.val() && !self.ended.q.val(), restart: self.restart.q.val() };

        self.advance.operand.next = self.register.q.val().get_bits::<64>(0);
        self.sum.next = self.advance.result.val() ^ self.seeds.value.val();
        for lane in 0..self.lanes.len() {
            self.lanes[lane].data.next = self.data[lane].val();
            self.lanes[lane].key.next = key;
            self.lanes[lane].coverage.next = self.coverage.val();
            self.sum.next = self.sum.val() ^ self.lanes[lane].share.val();
        }
        if self.step.late.val().counts {
            self.register.d.next = self.sum.val();
            self.syndrome.d.next = self.sum.val() ^ self.residues.value.val();
        }
        if self.step.late.val().restart {
            self.register.d.next = 0.into();
        }
        self.correct.next = !self.syndrome.q.val().any();
    }
}
