use super::types::{Arrival, LOW_NUMBER_BITS, NUMBER_BITS, NUMBERED_BIT, OFFER_BIT};
use crate::common::Delay;
use crate::constants::VERDICT_SIGNATURE;
use crate::hdl::*;
use crate::parser::{Beat, Fields};
use crate::wire::types::{Frame, Kind};
use crate::wire::wire_bytes::WireBytes;

logic_block! {
    /// Reads what multi-path needs of each received frame.
    ///
    /// One frame a clock. Each port names its clock, counted from the frame's last beat. It needs no reset.
    pub struct HeaderReader() {
        pub clock: Signal<In, Clock>,
        /// While this is low, no offer is seen.
        pub enabled: Signal<In, bool>,
        /// Clock 2.
        pub beat: Signal<In, Beat>,
        pub fields: Signal<In, Fields>,
        /// Clock 3.
        pub kind: Signal<In, Kind>,
        /// Clock 7: what looks like a CNP is a verdict.
        pub is_verdict: Signal<Out, bool>,
        /// Clock 9.
        pub frame: Signal<In, Frame>,
        pub is_marked: Signal<In, bool>,
        /// Clock 10.
        pub arrival: Signal<Out, Arrival>,
        wire_bytes: WireBytes = WireBytes::new(),
        /// Clock 3.
        picked: DFF<Arrival>,
        verdict_path: DFF<U<3>>,
        /// Clock 7, and clock 9.
        parsed: Delay<Arrival> = Delay::new(4),
        judged: Delay<Arrival> = Delay::new(2),
        found: DFF<Arrival>,
    }
}

impl Logic for HeaderReader {
    #[hdl_gen]
    fn update(&mut self) {
        let fields = self.fields.val();
        let high_number = fields.reserved6.get_bits::<4>(0).get_bits::<NUMBER_BITS>(0);
        self.wire_bytes.layout.next = self.beat.val().layout;
        self.wire_bytes.ip_length.next = fields.ip_length;
        self.picked.d.next = Arrival {
            is_verdict: fields.verdict.get_bits::<13>(3) == VERDICT_SIGNATURE >> 3,
            path: fields.source_port.get_bits::<3>(0),
            offers: self.enabled.val() && fields.reserved6.get_bit(OFFER_BIT),
            is_numbered: fields.reserved6.get_bit(NUMBERED_BIT),
            number: (high_number << LOW_NUMBER_BITS as u64) | fields.reserved7.get_bits::<NUMBER_BITS>(0),
            grant: (fields.signature.get_bits::<32>(0) << 16) | fields.hint.get_bits::<32>(0),
            ..Arrival::default()
        };
        self.verdict_path.d.next = fields.verdict.get_bits::<3>(0);

        let picked = self.picked.q.val();
        let kind = self.kind.val();
        self.parsed.early.next = Arrival {
            is_for_core: kind.is_cnp,
            is_request: kind.is_request,
            is_verdict: kind.is_cnp && picked.is_verdict,
            bytes: self.wire_bytes.bytes.val(),
            path: if kind.is_cnp { self.verdict_path.q.val() } else { picked.path },
            ..picked
        };
        self.is_verdict.next = self.parsed.late.val().is_verdict;
        self.judged.early.next = self.parsed.late.val();

        let judged = self.judged.late.val();
        let frame = self.frame.val();
        let has_row = frame.valid && frame.found.valid;
        self.found.d.next = Arrival {
            valid: frame.valid,
            is_request: has_row && judged.is_request,
            is_verdict: has_row && judged.is_verdict,
            row: frame.found.row,
            is_marked: self.is_marked.val(),
            ..judged
        };
        self.arrival.next = self.found.q.val();
    }
}
