use super::types::Kind;
use crate::constants::{LEAST_UDP_BYTES, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::*;
use crate::parser::{Beat, Fields};

const IPV4_HEADER_WORDS: u64 = 5;
/// The last byte of the BTH with no tag, over IPv4 and over IPv6.
const BTH_END: [usize; 2] = [53, 73];

/// The top three bits of an opcode name its transport (InfiniBand 1.4, table 38). XRC has RC's operations.
const RC: u64 = 0b000;
const XRC: u64 = 0b101;
const READ_REQUEST: u64 = 0x0C;
/// Sets of RC operations, by the low five bits of the opcode. These run from "read response first" to "atomic ACK".
const RESPONSES: u64 = 0b11_1111 << 0x0D;
const ACKS: u64 = 1 << 0x11 | 1 << 0x12;
const ANSWERS: u64 = ACKS | 1 << 0x0D | 1 << 0x10;
/// Read, the two atomics, flush and atomic write.
const ALWAYS_ANSWERED: u64 = 1 << READ_REQUEST | 1 << 0x13 | 1 << 0x14 | 1 << 0x1C | 1 << 0x1D;

/// The beat by which every BTH has ended.
pub fn last_header_beat(lanes: usize) -> usize {
    (BTH_END[1] + 8) / (8 * lanes)
}

/// The positions of the beats before the one in which the BTH ends: by IP version, and then by tags.
fn too_early(lanes: usize) -> Vec<u64> {
    let beats = |end: usize| (0..3).map(move |tags| (1 << ((end + 4 * tags) / (8 * lanes))) - 1);
    BTH_END.into_iter().flat_map(beats).collect()
}

logic_block! {
    /// Says what each frame is as soon as its headers have passed, without waiting for its ICRC.
    ///
    /// Latency 1 clock, one beat a clock. It needs no reset.
    pub struct HeaderEnd(lanes: usize) {
        pub clock: Signal<In, Clock>,
        /// The beat that `fields` has just taken in.
        pub beat: Signal<In, Beat>,
        pub fields: Signal<In, Fields>,
        /// One pulse for each frame, for beat [`last_header_beat`] or for its last if that comes first.
        pub ends: Signal<Out, bool>,
        /// `ends`, a clock early.
        pub ends_next: Signal<Out, bool>,
        /// From `ends` to the frame's last beat.
        pub kind: Signal<Out, Kind>,
        ended: DFF<bool>,
        is_roce: DFF<bool>,
        by_opcode: DFF<Kind>,
        early: Signal<Local, U<16>>,
        _last_beat: usize = last_header_beat(lanes),
        _before_last: u64 = (1 << last_header_beat(lanes)) - 1,
        _too_early: Vec<u64> = too_early(lanes),
    }
}

impl Logic for HeaderEnd {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let fields = self.fields.val();
        let position = beat.position.get_bits::<16>(0);
        let ends = beat.valid
            && (position.get_bit(self._last_beat) || (beat.last && (position & self._before_last).any()));
        self.ends_next.next = ends;
        self.ended.d.next = ends;
        self.ends.next = self.ended.q.val();

        for version in 0..2 {
            if version == 0 || beat.layout.ipv6 {
                self.early.next = if beat.layout.double_tagged {
                    self._too_early[3 * version + 2].into()
                } else if beat.layout.tagged {
                    self._too_early[3 * version + 1].into()
                } else {
                    self._too_early[3 * version].into()
                };
            }
        }
        let is_plain_ip = if fields.ipv6 {
            fields.version == 6
        } else {
            fields.version == 4 && fields.header_words == IPV4_HEADER_WORDS && !fields.fragment.any()
        };
        self.is_roce.d.next = fields.is_ip
            && is_plain_ip
            && fields.protocol == PROTOCOL_UDP
            && fields.port == ROCE_PORT
            && (fields.udp_length.get_bits::<11>(5).any()
                || fields.udp_length.get_bits::<5>(0) >= LEAST_UDP_BYTES)
            && !(position & self.early.val()).any();

        let transport = fields.opcode.get_bits::<3>(5);
        let operation = fields.opcode.get_bits::<5>(0);
        let is_reliable = transport == RC || transport == XRC;
        let is_response = (U::<32>::from(RESPONSES) >> operation).get_bit(0);
        let is_ack = is_reliable && (U::<32>::from(ACKS) >> operation).get_bit(0);
        self.by_opcode.d.next = Kind {
            is_data: !is_ack && fields.opcode != OPCODE_CNP,
            is_ack,
            is_cnp: fields.opcode == OPCODE_CNP,
            is_request: is_reliable && !is_response,
            is_read: is_reliable && operation == READ_REQUEST,
            is_response: is_reliable && is_response,
            is_answer: is_reliable && (U::<32>::from(ANSWERS) >> operation).get_bit(0),
            solicits: fields.ack_request || (U::<32>::from(ALWAYS_ANSWERED) >> operation).get_bit(0),
        };
        self.kind.next = if self.is_roce.q.val() { self.by_opcode.q.val() } else { Kind::default() };
    }
}
