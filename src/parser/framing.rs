//! The parser's first stage: where a beat lies in its frame, and where the frame has its IP header.

use super::header::HEADER_BEATS;
use crate::hdl::*;
use crate::ports::TapControl;

/// The halfwords that may hold an EtherType: without a tag, after one and after two.
pub const ETHERTYPE_AT: [usize; 3] = [6, 8, 10];

record! {
    /// What decides the offsets of a frame's headers.
    pub struct Layout {
        ipv6: bool,
        /// At least one VLAN tag.
        tagged: bool,
        double_tagged: bool,
    }

    /// Where a beat lies in its frame.
    pub struct Beat {
        valid: bool,
        /// The frame's last beat.
        last: bool,
        /// The next valid beat begins a frame, after a last beat or a reset.
        restart: bool,
        mac_error: bool,
        /// The beat's number, one-hot, and zero past the headers. An idle clock has that of the beat to come.
        position: U<HEADER_BEATS>,
        /// Right from the beat that holds the frame's last EtherType on.
        layout: Layout,
    }
}

impl Layout {
    /// Every layout, with the byte offset of its IP header.
    pub fn all() -> impl Iterator<Item = (Self, usize)> {
        let layout =
            |tags: usize, ipv6| (Self { ipv6, tagged: tags > 0, double_tagged: tags > 1 }, 14 + 4 * tags);
        (0..3).flat_map(move |tags| [layout(tags, false), layout(tags, true)])
    }
}

logic_block! {
    /// Numbers the beats and finds the layout. Latency 1 clock, one beat a clock. After reset, the next
    /// beat is the first of a frame.
    ///
    /// Two bits of an EtherType tell a tag (0x8100, 0x88A8), IPv4 (0x0800) and IPv6 (0x86DD) apart.
    /// `Header` compares the other bits, and a frame that fails there is ignored whatever its layout.
    pub struct Framing(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub beat: Signal<Out, Beat>,
        /// The position of the beat at the port.
        pub port_position: Signal<Out, U<HEADER_BEATS>>,
        position: DFF<U<HEADER_BEATS>>,
        registered: DFF<Beat>,
        layout: Signal<Local, Layout>,
        _lanes: usize = lanes,
    }
}

impl Logic for Framing {
    #[hdl_gen]
    fn update(&mut self) {
        let control = self.control.val();
        let position = self.position.q.val();
        let restart = (control.tvalid && control.tlast) || self.rst.val();
        if restart {
            self.position.d.next = 1.into();
        } else if control.tvalid {
            self.position.d.next = position << 1;
        }

        self.layout.next = self.registered.q.val().layout;
        for tags in 0..3 {
            let word = ETHERTYPE_AT[tags] / 4;
            // The first byte is in the low bits, so these are bits 15 and 0 of the EtherType.
            let ethertype =
                self.tdata[word % self._lanes].val().get_bits::<16>(16 * (ETHERTYPE_AT[tags] % 4));
            let ipv6 = ethertype.get_bit(8);
            let tag = ethertype.get_bit(7) && !ipv6;
            if position.get_bit(word / self._lanes) {
                if tags == 0 {
                    self.layout.next = Layout { ipv6, tagged: tag, double_tagged: false };
                } else if tags == 1 && self.layout.val().tagged {
                    self.layout.next.ipv6 = ipv6;
                    self.layout.next.double_tagged = tag;
                } else if tags == 2 && self.layout.val().double_tagged {
                    self.layout.next.ipv6 = ipv6;
                }
            }
        }
        if self.rst.val() {
            self.layout.next = Layout::default();
        }

        self.registered.d.next = Beat {
            valid: control.tvalid,
            last: control.tvalid && control.tlast && !self.rst.val(),
            restart,
            mac_error: control.tuser,
            position,
            layout: self.layout.val(),
        };
        self.port_position.next = position;
        self.beat.next = self.registered.q.val();
    }
}
