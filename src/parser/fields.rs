use super::header::Untagged;
use crate::constants::{CNP_UDP_BYTES, ECN_CE, LEAST_UDP_BYTES, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::*;
use crate::ports::Verdict;

record! {
    /// The QP that a frame is for, and the address that it came from.
    pub struct Sender {
        qp: U<24>,
        ipv6: bool,
        /// The IPv4 address, or the first four bytes of the IPv6 one.
        ip0: U<32>,
        ip1: U<32>,
        ip2: U<32>,
        ip3: U<32>,
    }

    /// The fields that both IP versions have.
    struct Common {
        plain_udp: bool,
        bad_header: bool,
        mac_error: bool,
        congested: bool,
        port: U<16>,
        opcode: U<8>,
        udp_length: U<16>,
        /// The offset of the UDP header in the frame, and that of the byte after its port.
        udp_at: U<7>,
        port_end: U<7>,
        end: U<18>,
    }

    struct Checks {
        roce: bool,
        bad_header: bool,
        mac_error: bool,
        congested: bool,
        cnp: bool,
        truncated: bool,
        too_short: bool,
        too_short_for_cnp: bool,
        udp_end: U<18>,
        end: U<18>,
        lengths_differ: bool,
        qp: U<24>,
    }
}

logic_block! {
    /// Reads the IP, UDP and base transport headers, and gives the verdict apart from the ICRC.
    pub struct Fields() {
        pub clock: Signal<In, Clock>,
        pub require_df: Signal<In, bool>,
        /// Clock 3, as is `mac_error`.
        pub untagged: Signal<In, Untagged>,
        pub mac_error: Signal<In, bool>,
        /// Clock 4, as is `sender`.
        pub frame_bytes: Signal<In, U<18>>,
        pub sender: Signal<Out, Sender>,
        /// Clock 7, as are the next two.
        pub verdict: Signal<Out, Verdict>,
        /// The verdict is `Data`, `Marked` or `Cnp`.
        pub sound: Signal<Out, bool>,
        pub qp: Signal<Out, U<24>>,
        source: DFF<Sender>,
        common: DFF<Common>,
        checked: DFF<Checks>,
        compared: DFF<Checks>,
        judged: DFF<Verdict>,
        passed: DFF<bool>,
        judged_qp: DFF<U<24>>,
        frame: Signal<Local, Untagged>,
        tag_bytes: Signal<Local, U<7>>,
    }
}

impl Logic for Fields {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, source, common, checked, compared, judged, passed, judged_qp);
        self.frame.next = self.untagged.val();
        self.tag_bytes.next = self.frame.val().layout.tags.get_bits::<7>(0) << 2;
        self.common.d.next.mac_error = self.mac_error.val();
        self.common.d.next.end = self.frame.val().end;
        self.source.d.next.ipv6 = self.frame.val().layout.ipv6;
        self.source.d.next.ip1 = self.frame.val().at24.get_bits::<32>(16);
        self.source.d.next.ip2 =
            (self.frame.val().at24.get_bits::<32>(0) << 16) | self.frame.val().at32.get_bits::<32>(48);
        self.source.d.next.ip3 = self.frame.val().at32.get_bits::<32>(16);
        if self.frame.val().layout.ipv6 {
            // RFC 8200: version and traffic class at byte 14, next header at 20, source at 22.
            self.common.d.next.plain_udp = self.frame.val().at16.get_bits::<8>(24) == PROTOCOL_UDP;
            self.common.d.next.bad_header = self.frame.val().at8.get_bits::<4>(12) != 6;
            self.common.d.next.congested = self.frame.val().at8.get_bits::<2>(4) == ECN_CE;
            self.source.d.next.ip0 =
                (self.frame.val().at16.get_bits::<32>(0) << 16) | self.frame.val().at24.get_bits::<32>(48);
            self.common.d.next.udp_at = self.tag_bytes.val() + 54;
            self.common.d.next.port_end = self.tag_bytes.val() + 58;
            self.common.d.next.port = self.frame.val().at56.get_bits::<16>(48);
            self.common.d.next.udp_length = self.frame.val().at56.get_bits::<16>(32);
            self.common.d.next.opcode = self.frame.val().at56.get_bits::<8>(8);
            self.source.d.next.qp = self.frame.val().at64.get_bits::<24>(16);
        } else {
            // RFC 791: version and IHL at byte 14, TOS at 15, flags at 20, protocol at 23, source at 26.
            self.common.d.next.plain_udp = self.frame.val().layout.ipv4
                && self.frame.val().at8.get_bits::<4>(8) == 5
                && !self.frame.val().at16.get_bits::<14>(16).any()
                && self.frame.val().at16.get_bits::<8>(0) == PROTOCOL_UDP;
            self.common.d.next.bad_header = self.frame.val().at8.get_bits::<4>(12) != 4
                || (self.require_df.val() && !self.frame.val().at16.get_bit(30));
            self.common.d.next.congested = self.frame.val().at8.get_bits::<2>(0) == ECN_CE;
            self.source.d.next.ip0 = self.frame.val().at24.get_bits::<32>(16);
            self.common.d.next.udp_at = self.tag_bytes.val() + 34;
            self.common.d.next.port_end = self.tag_bytes.val() + 38;
            self.common.d.next.port = self.frame.val().at32.get_bits::<16>(16);
            self.common.d.next.udp_length = self.frame.val().at32.get_bits::<16>(0);
            self.common.d.next.opcode = self.frame.val().at40.get_bits::<8>(40);
            self.source.d.next.qp =
                (self.frame.val().at40.get_bits::<24>(0) << 16) | self.frame.val().at48.get_bits::<24>(48);
        }
        self.sender.next = self.source.q.val();

        self.checked.d.next.roce = self.common.q.val().plain_udp
            && self.common.q.val().port == ROCE_PORT
            && (self.frame_bytes.val().get_bits::<11>(7).any()
                || self.frame_bytes.val().get_bits::<7>(0) >= self.common.q.val().port_end);
        self.checked.d.next.bad_header = self.common.q.val().bad_header;
        self.checked.d.next.mac_error = self.common.q.val().mac_error;
        self.checked.d.next.congested = self.common.q.val().congested;
        self.checked.d.next.cnp = self.common.q.val().opcode == OPCODE_CNP;
        self.checked.d.next.truncated = self.frame_bytes.val() < self.common.q.val().end;
        self.checked.d.next.too_short = self.common.q.val().udp_length < LEAST_UDP_BYTES;
        self.checked.d.next.too_short_for_cnp = self.common.q.val().udp_length < CNP_UDP_BYTES;
        self.checked.d.next.udp_end =
            self.common.q.val().udp_length.get_bits::<18>(0) + self.common.q.val().udp_at.get_bits::<18>(0);
        self.checked.d.next.end = self.common.q.val().end;
        self.checked.d.next.qp = self.source.q.val().qp;

        self.compared.d.next = self.checked.q.val();
        self.compared.d.next.lengths_differ = self.checked.q.val().udp_end != self.checked.q.val().end;

        self.passed.d.next = false;
        if !self.compared.q.val().roce {
            self.judged.d.next = Verdict::Ignored;
        } else if self.compared.q.val().mac_error {
            self.judged.d.next = Verdict::MacError;
        } else if self.compared.q.val().bad_header {
            self.judged.d.next = Verdict::BadHeader;
        } else if self.compared.q.val().truncated {
            self.judged.d.next = Verdict::Truncated;
        } else if self.compared.q.val().lengths_differ || self.compared.q.val().too_short {
            self.judged.d.next = Verdict::BadLength;
        } else if self.compared.q.val().cnp && self.compared.q.val().too_short_for_cnp {
            self.judged.d.next = Verdict::ShortCnp;
        } else {
            self.passed.d.next = true;
            if self.compared.q.val().cnp {
                self.judged.d.next = Verdict::Cnp;
            } else if self.compared.q.val().congested {
                self.judged.d.next = Verdict::Marked;
            } else {
                self.judged.d.next = Verdict::Data;
            }
        }
        self.judged_qp.d.next = self.compared.q.val().qp;
        self.verdict.next = self.judged.q.val();
        self.sound.next = self.passed.q.val();
        self.qp.next = self.judged_qp.q.val();
    }
}
