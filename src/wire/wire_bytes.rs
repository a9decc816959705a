use crate::hdl::*;
use crate::parser::Layout;

/// What a frame takes on the wire beside its IPv4 length: its Ethernet header, FCS, preamble and gap.
const FRAMING_BYTES: u64 = 14 + 4 + 8 + 12;
const IPV6_HEADER_BYTES: u64 = 40;
const TAG_BYTES: u64 = 4;

logic_block! {
    /// The bytes that a frame takes on the wire. Latency 1 clock, and the output is not a register.
    pub struct WireBytes() {
        pub clock: Signal<In, Clock>,
        pub layout: Signal<In, Layout>,
        /// IPv4's total length, or IPv6's payload length.
        pub ip_length: Signal<In, U<16>>,
        pub bytes: Signal<Out, U<16>>,
        length: DFF<U<16>>,
        overhead: DFF<U<7>>,
    }
}

impl Logic for WireBytes {
    #[hdl_gen]
    fn update(&mut self) {
        let layout = self.layout.val();
        let ip_overhead: U<7> =
            if layout.ipv6 { (FRAMING_BYTES + IPV6_HEADER_BYTES).into() } else { FRAMING_BYTES.into() };
        let tag_bytes: U<7> = if layout.double_tagged {
            (2 * TAG_BYTES).into()
        } else if layout.tagged {
            TAG_BYTES.into()
        } else {
            0.into()
        };
        self.length.d.next = self.ip_length.val();
        self.overhead.d.next = ip_overhead + tag_bytes;
        self.bytes.next = self.length.q.val() + self.overhead.q.val().get_bits::<16>(0);
    }
}
