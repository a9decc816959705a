//! The verdict on a frame, apart from its ICRC.

use super::header::Fields;
use crate::common::Delay;
use crate::constants::{CNP_UDP_BYTES, ECN_CE, LEAST_UDP_BYTES, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::*;
use crate::ports::Verdict;

/// An IPv4 header without options.
const IPV4_HEADER_WORDS: u64 = 5;
const IPV4_HEADER_BYTES: u64 = 4 * IPV4_HEADER_WORDS;

record! {
    struct Findings {
        /// UDP, in an IP packet that is whole and has no options or extension headers.
        plain_udp: bool,
        roce_port: bool,
        mac_error: bool,
        bad_header: bool,
        lengths_agree: bool,
        too_short: bool,
        too_short_for_cnp: bool,
        cnp: bool,
        congested: bool,
    }
}

logic_block! {
    /// Judges the IP, UDP and base transport headers, one frame a clock. It needs no reset.
    ///
    /// Ports name the clock at which they are valid, counted from a frame's last beat at the parser's port.
    pub struct Checks() {
        pub clock: Signal<In, Clock>,
        pub require_df: Signal<In, bool>,
        /// Clock 2, as is `mac_error`.
        pub fields: Signal<In, Fields>,
        pub mac_error: Signal<In, bool>,
        /// Clock 5, as is `shows_port`.
        pub truncated: Signal<In, bool>,
        pub shows_port: Signal<In, bool>,
        /// Clock 6.
        pub verdict: Signal<Out, Verdict>,
        findings: Delay<Findings> = Delay::new(3),
        judged: DFF<Verdict>,
    }
}

impl Logic for Checks {
    #[hdl_gen]
    fn update(&mut self) {
        let fields = self.fields.val();
        // a + b == sum without a carry chain: each carry follows from the three bits below it.
        let udp_length = fields.udp_length.get_bits::<17>(0);
        let ip_length = fields.ip_length.get_bits::<17>(0);
        let ip_header: U<17> = if fields.ipv6 { 0.into() } else { IPV4_HEADER_BYTES.into() };
        let carries = ((udp_length & ip_header) | ((udp_length | ip_header) & !ip_length)) << 1;

        let plain_ipv4 = fields.header_words == IPV4_HEADER_WORDS && !fields.fragment.any();
        let bad_ipv4 = fields.version != 4 || (self.require_df.val() && !fields.dont_fragment);
        self.findings.early.next = Findings {
            plain_udp: fields.is_ip && fields.protocol == PROTOCOL_UDP && (fields.ipv6 || plain_ipv4),
            roce_port: fields.port == ROCE_PORT,
            mac_error: self.mac_error.val(),
            bad_header: if fields.ipv6 { fields.version != 6 } else { bad_ipv4 },
            lengths_agree: (udp_length ^ ip_header ^ ip_length) == carries,
            too_short: fields.udp_length < LEAST_UDP_BYTES,
            too_short_for_cnp: fields.udp_length < CNP_UDP_BYTES,
            cnp: fields.opcode == OPCODE_CNP,
            congested: fields.ecn == ECN_CE,
        };

        let found = self.findings.late.val();
        self.judged.d.next = if !(self.shows_port.val() && found.plain_udp && found.roce_port) {
            Verdict::Ignored
        } else if found.mac_error {
            Verdict::MacError
        } else if found.bad_header {
            Verdict::BadHeader
        } else if self.truncated.val() {
            Verdict::Truncated
        } else if !found.lengths_agree || found.too_short {
            Verdict::BadLength
        } else if found.cnp && found.too_short_for_cnp {
            Verdict::ShortCnp
        } else if found.cnp {
            Verdict::Cnp
        } else if found.congested {
            Verdict::Marked
        } else {
            Verdict::Data
        };
        self.verdict.next = self.judged.q.val();
    }
}
