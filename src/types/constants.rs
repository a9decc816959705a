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
