//! Numbers that the hardware and its model share: wire formats first, then number formats.

crate::hdl::constants! {
    ETHERTYPE_IPV4 = 0x0800;
    ETHERTYPE_IPV6 = 0x86DD;
    /// IEEE 802.1Q customer tag.
    ETHERTYPE_VLAN = 0x8100;
    /// IEEE 802.1ad service tag.
    ETHERTYPE_QINQ = 0x88A8;
    PROTOCOL_UDP = 17;
    /// The UDP destination port of RoCEv2 (InfiniBand annex A17).
    ROCE_PORT = 4791;
    /// The BTH opcode of a congestion notification packet (annex A17).
    OPCODE_CNP = 0x81;
    /// Congestion experienced (RFC 3168).
    ECN_CE = 3;
    /// UDP header, BTH and ICRC: the least that a RoCEv2 datagram holds.
    LEAST_UDP_BYTES = 24;
    /// The same with the 16 reserved bytes of a CNP.
    CNP_UDP_BYTES = 40;
    /// In a CNP's reserved bytes 12 and 13, "RH": the next two are a rate hint.
    HINT_SIGNATURE = 0x5248;
    /// In its reserved bytes 10 and 11, "VP" plus the number of a path: the frame is a verdict, and the next four are a grant.
    VERDICT_SIGNATURE = 0x5650;

    /// A hint's share is its mantissa times 2 to the power of its exponent, which is at most this.
    HINT_MAX_EXPONENT = 24;
    /// Its wait is 2 to the power of its code plus this, in nanoseconds.
    HINT_WAIT_BITS = 11;
    /// The load of marked packets is measured in spans of 2 to this power nanoseconds.
    LOAD_SPAN_BITS = 13;
    /// It is counted in units of 2 to this power bytes. A packet counts its UDP length, and `LOAD_HEADER_UNITS` more.
    LOAD_UNIT_BITS = 5;
    LOAD_HEADER_UNITS = 2;
    /// The line rate in kb/s, shifted by this and by one more, adds up to the units that fill 72% of a span.
    LOAD_THRESHOLD_SHIFT = 16;
    /// A hint divides the line rate by the flows, and by that count shifted by this more, so that the queue drains.
    HINT_MARGIN_SHIFT = 6;
    /// A hinted QP's step is its target rate shifted by this.
    HINTED_STEP_SHIFT = 4;
    /// Its timer waits 2 to this power over its target rate in kb/s, in nanoseconds: the time of 8 to 17 KB.
    HINTED_PERIOD_BITS = 36;
    /// From this stage on, each step of its timer halves the wait that its hint gave.
    HINT_FADING_STAGE = 8;

    /// Alpha and the decay factors have 17 fraction bits.
    ALPHA_ONE = 1 << 17;
    /// Alpha's clock counts 4,096ths of an alpha period.
    PHASE_PERIOD = 1 << 12;
    /// The timebase counts alpha periods with this many fraction bits.
    PERIOD_FRACTION_BITS = 36;
    /// An age of alpha from this on is negative: it is stored as of a time still to come.
    FUTURE_PHASE = 0xF000_0000;
    /// After this many alpha periods nothing is left of alpha, at the least gain too.
    DECAY_PERIODS = 1 << 14;
    /// A timer step stores the decayed alpha once it is this many periods old.
    STALE_PERIODS = 1 << 10;
    /// The timer period of a QP that is back at line rate while its alpha still decays.
    HOUSEKEEPING_NS = 1 << 26;
    /// The pacer adds nothing to a debt above this, and no charge is larger.
    DEBT_LIMIT_NS = 1 << 29;
    /// Waits below this do not depend on a lap of the timer scanner.
    SHORT_WAIT_NS = 1 << 13;
    /// The timer and byte stage counts stop here.
    STAGE_LIMIT = 63;
    /// The mantissa of the pacer's rate is its 8 fraction bits plus this: the leading one, and one to round up.
    PACE_MANTISSA = 257;
    /// Divided by that mantissa, this is the time of a byte at twice as many kb/s, in 16ths of a nanosecond.
    PACE_DIVIDEND = 64_000_000;
    /// 2^42 / `PACE_DIVIDEND`, rounded up, with which a multiplication undoes that division.
    PACE_TO_BYTES = 68_720;
    /// The bound on a burst is rounded down to a multiple of this.
    BURST_UNIT_BYTES = 64;
    /// The 64-bit words that the program engine keeps for each row. At most 32.
    ENGINE_ROW_WORDS = 23;
}
