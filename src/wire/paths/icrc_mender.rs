use super::types::{LOW_NUMBER_BITS, Path};
use crate::common::{XorMatrix, crc};
use crate::constants::LEAST_UDP_BYTES;
use crate::hdl::*;
use crate::wire::types::UDP_WORDS_BITS;

/// From the start of the UDP header: the source port's low byte, and the BTH's byte with the number's low bits.
const PORT_BYTE: usize = 1;
const NUMBER_BYTE: usize = 16;
const ICRC_BYTES: usize = 4;
const PATH_BITS: usize = 3;

/// For each length of a datagram: how its ICRC changes with the top one of the number's low bits.
fn changes_by_length() -> Rom<U<32>> {
    let shortest = LEAST_UDP_BYTES as usize;
    let first = crc::skip(1 << (LOW_NUMBER_BITS - 1), shortest - ICRC_BYTES - NUMBER_BYTE);
    let changes = std::iter::successors(Some(first), |&change| Some(crc::skip(change, 4)));
    let table = Vec::from_iter(std::iter::repeat_n(0, shortest / 4).chain(changes).take(1 << UDP_WORDS_BITS));
    Rom::new(UDP_WORDS_BITS, |words| u64::from(table[words as usize]).into())
}

/// From that change to the one for the top bit of the path.
fn to_path_bit(change: u64) -> u32 {
    crc::shift(change as u32, 8 * (NUMBER_BYTE - PORT_BYTE) + LOW_NUMBER_BITS - PATH_BITS)
}

logic_block! {
    /// Works out how a frame's ICRC changes with its path and its number, without seeing its payload.
    ///
    /// A CRC is linear, so the change for one bit depends only on how far that is from the end. A table has it for one
    /// bit, and each bit that comes earlier is one step of the CRC's register more. The ports name the stages of a pipeline
    /// that moves with `advance`. It needs no reset.
    pub struct IcrcMender() {
        pub clock: Signal<In, Clock>,
        pub advance: Signal<In, bool>,
        /// Stage 1.
        pub udp_words: Signal<In, U<UDP_WORDS_BITS>>,
        /// Stage 3: the bits that are inverted.
        pub path_flips: Signal<In, Path>,
        pub number_flips: Signal<In, U<LOW_NUMBER_BITS>>,
        /// Stage 5, with the ICRC's first byte in the low bits.
        pub icrc_flips: Signal<Out, U<32>>,
        table: Rom<U<32>> = changes_by_length(),
        to_path_bit: XorMatrix = XorMatrix::new(&to_path_bit),
        /// Stage 2.
        words: DFF<U<UDP_WORDS_BITS>>,
        /// Stage 3.
        number_bit_change: DFF<U<32>>,
        /// Stage 4.
        number_change: DFF<U<32>>,
        path_bit_change: DFF<U<32>>,
        path: DFF<Path>,
        /// Stage 5.
        change: DFF<U<32>>,
        bit_change: Signal<Local, U<32>>,
        sum: Signal<Local, U<32>>,
    }
}

impl Logic for IcrcMender {
    #[hdl_gen]
    fn update(&mut self) {
        let advance = self.advance.val();
        // The table has no enable, so in a stall it is asked for stage 2's word again.
        let words = if advance { self.udp_words.val() } else { self.words.q.val() };
        self.table.read_address.next = words.get_bits::<24>(0);
        self.words.d.next = words;
        self.to_path_bit.operand.next = self.number_bit_change.q.val().get_bits::<64>(0);

        self.bit_change.next = self.number_bit_change.q.val();
        self.sum.next = 0.into();
        for step in 0..LOW_NUMBER_BITS {
            let change = self.bit_change.val();
            let term: U<32> =
                if self.number_flips.val().get_bit(LOW_NUMBER_BITS - 1 - step) { change } else { 0.into() };
            let feedback: U<32> = if change.get_bit(0) { crc::POLYNOMIAL.into() } else { 0.into() };
            self.sum.next = self.sum.val() ^ term;
            self.bit_change.next = (change >> 1) ^ feedback;
        }
        if advance {
            self.number_bit_change.d.next = self.table.read_data.val();
            self.number_change.d.next = self.sum.val();
            self.path_bit_change.d.next = self.to_path_bit.result.val();
            self.path.d.next = self.path_flips.val();
        }

        self.bit_change.next = self.path_bit_change.q.val();
        self.sum.next = self.number_change.q.val();
        for step in 0..PATH_BITS {
            let change = self.bit_change.val();
            let term: U<32> = if self.path.q.val().get_bit(PATH_BITS - 1 - step) { change } else { 0.into() };
            let feedback: U<32> = if change.get_bit(0) { crc::POLYNOMIAL.into() } else { 0.into() };
            self.sum.next = self.sum.val() ^ term;
            self.bit_change.next = (change >> 1) ^ feedback;
        }
        if advance {
            self.change.d.next = self.sum.val();
        }
        self.icrc_flips.next = self.change.q.val();
    }
}
