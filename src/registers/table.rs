//! The register map. The decoder, the driver, the exported headers and the docs all come from here.
//!
//! Settings read `offset name: bits = reset, least..=most`.

use super::declare::{counters, readouts, settings};

/// "RNCC".
pub const ID_VALUE: u32 = 0x524E_4343;
/// The major version, above the minor one. Additions raise the minor version.
pub const VERSION_VALUE: u32 = 0x0001_0001;

readouts! { IDENTITY {
    /// 0x524E4343, "RNCC".
    0x000 ID,
    /// Register map version: major in bits 31:16, minor in bits 15:0.
    0x004 VERSION,
    /// Rows in the QP table. With a cache, the QPNs that the core takes.
    0x008 BUILD_QPS,
    /// Bus width in bits.
    0x00C BUILD_WIDTH,
    /// 0 both ends, 1 sender only, 2 receiver only.
    0x038 BUILD_ROLE,
    /// The local addresses that the QPs share, or 0 if each QP has its own.
    0x03C BUILD_ADDRESSES,
}}

settings! {
    /// The parameters of the event core. The reset values are the `paper` profile at 10 Gb/s.
    Parameters, ParameterBank, PARAMETERS {
        /// The rate that a QP starts at and recovers to. Set it before starting QPs.
        0x040 line_rate_kbps: 31 = 10_000_000, 1_000..=1_600_000_000;
        /// No cut goes below this. Keep it at or below the line rate.
        0x044 min_rate_kbps: 31 = 1_000, 1_000..=1_600_000_000;
        /// If not 0, the first cut of a QP sets its current and its target rate to this, raised to the least rate. Keep it at or below the line rate.
        0x048 first_cut_rate_kbps: 31 = 0, 0..=1_600_000_000;
        /// Rai, the additive step of the target rate.
        0x04C additive_step_kbps: 31 = 40_000, 0..=1_600_000_000;
        /// Rhai, the hyper step of the target rate.
        0x050 hyper_step_kbps: 31 = 400_000, 0..=1_600_000_000;
        /// Period of the increase timer.
        0x054 increase_period_ns: 27 = 55_000, 1_000..=132_000_000;
        /// Bytes that fill the byte counter. With 0 it is off, and the timer alone picks the phase.
        0x058 increase_bytes: 31 = 10_000_000, 0..=2_000_000_000;
        /// F: fast recovery while both stage counts are below it, hyper increase once both are above.
        0x05C stage_threshold: 6 = 5, 0..=32;
        /// g, in 65,536ths.
        0x060 alpha_gain: 17 = 256, 64..=65_536;
        /// Alpha decays once in each such period without a CNP.
        0x064 alpha_period_ns: 27 = 55_000, 257..=132_000_000;
        /// Alpha of a new QP, in 1,024ths. It starts to decay at the first CNP.
        0x068 initial_alpha: 11 = 1_024, 0..=1_024;
        /// 0: every CNP raises alpha and restarts its period. 1: periods run on, and alpha rises once in each that has a CNP.
        0x06C alpha_sampled: 1 = 0, 0..=1;
        /// A cut takes alpha times this many 1,024ths off the rate.
        0x070 cut_gain: 11 = 512, 0..=1_024;
        /// A cut keeps at least this many 1,024ths of the rate.
        0x074 cut_floor: 11 = 512, 0..=1_024;
        /// CNPs within this time of a cut bring one more cut, at its end.
        0x078 cut_holdoff_ns: 27 = 0, 0..=132_000_000;
        /// Every cut waits this long after its CNP, or after the hold-off if that ends later.
        0x07C cut_delay_ns: 20 = 0, 0..=1_000_000;
        /// 1: every cut sets the target to the current rate. 0: only those that `CLAMP_AFTER_TIMER` and `CLAMP_AFTER_BYTES` name.
        0x080 clamp_target: 1 = 1, 0..=1;
        /// How much lateness or idle time a QP may make up for. The core itself can be 1,200 clocks late.
        0x084 pacer_credit_ns: 20 = 16_000, 0..=1_000_000;
        /// If not 0, a QP makes up for at most this many bytes, rounded down to a multiple of 64.
        0x088 pacer_burst_bytes: 24 = 0, 0..=16_000_000;
        /// 1: a cut sets the target to the current rate if the timer has brought an increase since the last cut.
        0x08C clamp_after_timer: 1 = 1, 0..=1;
        /// 1: so does a cut after an increase by the byte counter.
        0x090 clamp_after_bytes: 1 = 1, 0..=1;
        /// 1: a CNP outside a hold-off is cut for after `CUT_HOLDOFF_NS`, in place of `CUT_DELAY_NS`, unless it is the QP's first.
        0x094 cut_at_period_end: 1 = 0, 0..=1;
        /// If not 0, a cut leaves at most this rate, and an increase that reaches it goes to the line rate. Keep it at or above the least rate.
        0x098 max_rate_kbps: 31 = 0, 0..=1_600_000_000;
        /// Least time from one CNP of a QP leaving to the next being issued.
        0x0C0 cnp_window_ns: 24 = 50_000, 0..=16_000_000;
        /// Time per CNP, over all QPs. The window divided by n gives an n-flow NIC; 0 is as fast as the port. Any other value gives at most one CNP in 10 clocks.
        0x0C4 cnp_interval_ns: 24 = 0, 0..=16_000_000;
        /// Overload policy: 0 drop, 1 defer, 2 coarsen, 3 prefer, 4 focus.
        0x0C8 cnp_overload: 3 = 4, 0..=4;
        /// QPs that may wait for service under drop, coarsen and prefer.
        0x0CC cnp_queue_depth: 15 = 64, 1..=16_384;
        /// Under prefer, a QP goes first once it has this many marks since its last CNP.
        0x0D0 prefer_marks: 4 = 4, 1..=15;
        /// Under prefer, a QP goes first if its DSCP was at least this when it started. 64 is none.
        0x0D4 prefer_dscp: 7 = 64, 0..=64;
        /// Under focus, how often a QP may go first when its window ends. A CNP that did not have to wait restores the count.
        0x0D8 focus_windows: 4 = 8, 1..=15;
        /// 1: put rate hints in CNPs, and follow those that arrive. A core that was built without hints refuses 1.
        0x0DC cnp_hint: 1 = 0, 0..=1;
    }
}

settings! {
    /// The settings that only the full core has.
    Setup, SetupBank, SETUP {
        /// 1: ignore marks and CNPs whose source address is not the QP's peer.
        0x100 check_peer: 1 = 1, 0..=1;
        /// 1: drop IPv4 frames without the DF flag.
        0x104 require_df: 1 = 0, 0..=1;
        /// Traffic Class of the CNPs of QPs started from now on.
        0x108 cnp_traffic_class: 8 = 0xC2, 0..=0xFF;
        /// Their TTL or hop limit.
        0x10C cnp_hop_limit: 8 = 64, 0..=0xFF;
        /// Their UDP source port.
        0x110 cnp_source_port: 16 = 0, 0..=0xFFFF;
        /// Their IPv4 identification.
        0x114 cnp_ip_id: 16 = 0, 0..=0xFFFF;
        /// Their VLAN priority, if `CNP_PRIORITY_MODE` is 1.
        0x118 cnp_priority: 3 = 6, 0..=7;
        /// 0: a CNP has its QP's VLAN tags as they are. 1: each tag gets `CNP_PRIORITY`.
        0x11C cnp_priority_mode: 1 = 0, 0..=1;
        /// Bit n: QPs of priority n take part, if started from now on. That is the priority of a QP's first VLAN tag, or else the top three bits of its DSCP.
        0x120 priority_mask: 8 = 0xFF, 0..=0xFF;
        /// The QP that commands act on.
        0x140 qp_number: 24 = 0, 0..=0xFF_FFFF;
        /// For start: the QP's Traffic Class. It takes part if bits 1:0 are 01 or 10.
        0x144 qp_traffic_class: 8 = 2, 0..=0xFF;
        /// For start: the peer's QPN.
        0x148 qp_peer_number: 24 = 0, 0..=0xFF_FFFF;
        /// For start: the P_Key.
        0x14C qp_pkey: 16 = 0xFFFF, 0..=0xFFFF;
        /// For start: 1 for IPv6, 0 for IPv4.
        0x150 qp_ipv6: 1 = 0, 0..=1;
        /// For start: the outer VLAN tag, TPID (0x8100, 0x88A8) in bits 31:16 and TCI below. There is none if bit 31 is clear.
        0x154 qp_outer_tag: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: the inner VLAN tag, likewise.
        0x158 qp_inner_tag: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: the first two bytes of the local MAC address, the first in bits 15:8.
        0x15C qp_local_mac_high: 16 = 0, 0..=0xFFFF;
        /// For start: its last four bytes.
        0x160 qp_local_mac_low: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: the first two bytes of the next hop's MAC address.
        0x164 qp_peer_mac_high: 16 = 0, 0..=0xFFFF;
        /// For start: its last four bytes.
        0x168 qp_peer_mac_low: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: the local IPv4 address, or the first four bytes of the IPv6 one; the first in bits 31:24.
        0x16C qp_local_ip0: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 4 to 7 of the local IPv6 address.
        0x170 qp_local_ip1: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 8 to 11.
        0x174 qp_local_ip2: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 12 to 15.
        0x178 qp_local_ip3: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: the peer's IPv4 address, or the first four bytes of its IPv6 one.
        0x17C qp_peer_ip0: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 4 to 7 of the peer's IPv6 address.
        0x180 qp_peer_ip1: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 8 to 11.
        0x184 qp_peer_ip2: 32 = 0, 0..=0xFFFF_FFFF;
        /// For start: bytes 12 to 15.
        0x188 qp_peer_ip3: 32 = 0, 0..=0xFFFF_FFFF;
        /// Writing runs a command: 0 read, 1 start, 2 fail, 3 reset. The write completes when the command has.
        0x18C qp_command: 2 = 0, 0..=3;
    }
}

readouts! { CACHE_IDENTITY {
    /// Entries of the cache.
    0x010 BUILD_CACHE,
}}

settings! {
    /// The settings that only a cached core has.
    CacheSettings, CacheBank, CACHE_SETTINGS {
        /// Eviction policy: 0 lru, 1 lfu, 2 random.
        0x1C0 cache_eviction: 2 = 0, 0..=2;
        /// A QP is pinned if its DSCP was at least this when it started. 64 is none.
        0x1C4 cache_pin_dscp: 7 = 64, 0..=64;
        /// How far an evicted QP's timer may fall behind before the QP is fetched to catch up. One that waits for a permit gets no slack.
        0x1C8 cache_slack_ns: 24 = 1_000_000, 0..=16_000_000;
        /// Bits 31:0 of the address of the core's memory, a multiple of 256 times the QPs. Set it before the first QP starts.
        0x1CC cache_base_low: 32 = 0, 0..=0xFFFF_FFFF;
        /// Its bits 63:32.
        0x1D0 cache_base_high: 32 = 0, 0..=0xFFFF_FFFF;
    }
}

readouts! { ENGINE_IDENTITY {
    /// Lanes of the programmable engine, plus 256 if each QP has 32 words of state.
    0x014 BUILD_ENGINE,
}}

settings! {
    /// The settings that only a core with the engine has.
    EngineSettings, EngineBank, ENGINE_SETTINGS {
        /// For start: the QP's program, 1 to 8, or 0 for the DCQCN pipeline.
        0x1D4 qp_program: 4 = 0, 0..=8;
        /// Where the next word goes. Program n has the 512 addresses from 512 (n - 1) on.
        0x1D8 program_address: 12 = 0, 0..=0xFFF;
        /// Bits 53:32 of that word.
        0x1DC program_high: 22 = 0, 0..=0x3F_FFFF;
        /// Its bits 31:0. Writing them stores the word.
        0x1E0 program_word: 32 = 0, 0..=0xFFFF_FFFF;
        /// The word of program state that `QP_STATE_WHOLE` and `QP_STATE_FRACTION` show.
        0x1E4 qp_state_number: 5 = 0, 0..=31;
    }
}

readouts! { INLINE_IDENTITY {
    /// Bytes of the buffer, or 0 if no frame is held.
    0x018 BUILD_BUFFER,
    /// The frequency that the core keeps time by.
    0x01C BUILD_CLOCK_KHZ,
}}

readouts! { PATH_IDENTITY {
    /// Bytes of the reorder buffer.
    0x020 BUILD_REORDER_BUFFER,
}}

settings! {
    /// The settings that only an inline core with multi-path has.
    PathSettings, PathBank, PATH_SETTINGS {
        /// 1: offer multi-path to peers, and take their offers.
        0x190 multipath: 1 = 1, 0..=1;
        /// A QP chooses among 2 to this power UDP source ports.
        0x194 path_lmc: 2 = 3, 0..=3;
        /// What congestion on a path adds to its history.
        0x198 path_penalty: 4 = 4, 0..=15;
        /// A QP uses every path whose history is at most this much above the least.
        0x19C path_limit: 5 = 4, 0..=31;
        /// After a loss, a QP keeps the stack's source port for this many verdicts, and up to 128 times as many if losses recur.
        0x1A0 path_retry_verdicts: 8 = 16, 0..=255;
        /// The meter counts throughput over 2 to this power nanoseconds.
        0x1A4 meter_period_shift: 5 = 13, 10..=16;
        /// The `queue` that a program's `on meter` sees for a marked packet.
        0x1A8 mark_queue_bytes: 24 = 8_000_000, 0..=0xFF_FFFF;
        /// A request waits this long at most for those that were sent before it. Below 100 Gb/s, the reset value is longer in proportion.
        0x1AC reorder_timeout_ns: 24 = 50_000, 1_000..=8_000_000;
    }
}

settings! {
    /// The settings that only the inline core has.
    InlineSettings, InlineBank, INLINE_SETTINGS {
        /// 1: learn and pair QPs from the traffic.
        0x124 learning: 1 = 1, 0..=1;
        /// 1: set ECT(0) in the stack's RoCEv2 data, unless it has an ECN code point.
        0x128 set_ect: 1 = 1, 0..=1;
        /// A learnt QP that has sent nothing for this long loses its row. It counts in steps of 1.05 ms.
        0x12C idle_timeout_ns: 31 = 1_000_000_000, 1_048_576..=2_000_000_000;
        /// With the engine: a QP that has waited this long for an ACK gives up what is in flight.
        0x130 ack_timeout_ns: 31 = 2_000_000, 1_000..=2_000_000_000;
        /// The bits of `IRQ_STATUS` that raise `irq`.
        0x134 irq_enable: 5 = 7, 0..=31;
        /// Writing clears these bits of `IRQ_STATUS`.
        0x138 irq_clear: 5 = 0, 0..=31;
        /// 1: for any command but a start, `QP_NUMBER` is a row.
        0x13C qp_by_row: 1 = 0, 0..=1;
    }
}

readouts! { INLINE_READ_BACK {
    /// After a command: the QP's row in bits 9:0; bit 16 if it is paired; bit 17 if a command opened it.
    0x240 QP_ROW,
    /// After a command: the QP's own number, if it is paired.
    0x244 QP_FOUND_NUMBER,
    /// After a command: the peer's QPN.
    0x248 QP_FOUND_PEER_NUMBER,
    /// After a command: the peer's IPv4 address, or a digest of its IPv6 one.
    0x24C QP_FOUND_PEER_IP,
    /// After a command that was not refused: the marked frames that the QP has received since it got its row.
    0x250 QP_MARKS,
    /// Likewise: the CNPs that it has received.
    0x254 QP_CNPS_RECEIVED,
    /// Likewise: the CNPs that it has sent.
    0x258 QP_CNPS_SENT,
    /// Errors since they were cleared. Bit 0: a QP was refused a row. 1: a bad frame arrived. 2: a mark or a CNP overran. 3: the buffer was full. 4: an ACK timed out.
    0x25C IRQ_STATUS,
}}

readouts! { READ_BACK {
    /// After a command: the row's state in bits 1:0 (0 free, 1 active, 2 error); bit 2 if the command was refused.
    0x200 QP_STATUS,
    /// After a command: the current rate, Rc.
    0x204 QP_RATE_KBPS,
    /// After a command: the target rate, Rt.
    0x208 QP_TARGET_KBPS,
    /// After a command: alpha, in 131,072ths.
    0x20C QP_ALPHA,
    /// After a command: the `now_ns` of the next timer step or deferred cut.
    0x210 QP_TIMER_NS,
    /// After a command: the byte counter.
    0x214 QP_BYTE_COUNT,
    /// After a command: the timer's stage count T in bits 4:0, the byte counter's BC in bits 12:8.
    0x218 QP_STAGES,
    /// Marks that wait for their window or for service now.
    0x21C MARKS_WAITING,
}}

// They follow on from `READ_BACK`.
readouts! { ENGINE_READ_BACK {
    /// After a read command: bit 0 if the QP has a program, and bit 1 if that has set a window. Without a program the next four are 0.
    0x220 QP_PROGRAM_STATUS,
    /// After a read command: the QP gets no permit while this many bytes are in flight.
    0x224 QP_WINDOW_BYTES,
    /// After a read command: the bytes reported as sent, less those of ACKs and NACKs.
    0x228 QP_IN_FLIGHT_BYTES,
    /// After a read command: word `QP_STATE_NUMBER` of the program's state, rounded down, as a signed number.
    0x22C QP_STATE_WHOLE,
    /// The 22 bits of that word below the point.
    0x230 QP_STATE_FRACTION,
}}

// The tops say what each of these counts, by its name in `CounterPulses`.
counters! {
    COUNTERS {
        /// Good RoCEv2 frames without a mark.
        0x300 RX_DATA,
        /// Good RoCEv2 frames with ECN 11, other than CNPs.
        0x304 RX_MARKED,
        /// Good CNPs.
        0x308 RX_CNP,
        /// Frames that are not UDP to port 4791, or have IPv4 options, IPv6 extension headers or are fragments.
        0x30C RX_IGNORED,
        /// Dropped: `tuser` was set.
        0x310 RX_MAC_ERROR,
        /// Dropped: wrong IP version, or DF clear when it is required.
        0x314 RX_BAD_HEADER,
        /// Dropped: shorter than the IP length.
        0x318 RX_TRUNCATED,
        /// Dropped: the IP and UDP lengths disagree or are too small.
        0x31C RX_BAD_LENGTH,
        /// Dropped: a CNP without its 16 reserved bytes.
        0x320 RX_SHORT_CNP,
        /// Dropped: wrong ICRC.
        0x324 RX_BAD_ICRC,
        /// Marks for a QP that is not in the table.
        0x328 MARKS_UNKNOWN_QP,
        /// Marks from an address other than the QP's peer.
        0x32C MARKS_WRONG_PEER,
        /// Marks lost because one arrived on every clock for too long.
        0x330 MARKS_OVERRUN,
        /// Marks for a QP that is in error or does not take part.
        0x334 MARKS_IGNORED,
        /// All other marks: the sum of answered, merged, waiting and dropped.
        0x338 MARKS_ACCEPTED,
        /// Marks that a CNP was issued for.
        0x33C MARKS_ANSWERED,
        /// Marks for a QP that already had one waiting.
        0x340 MARKS_MERGED,
        /// Marks dropped by the overload policy, or waiting when their QP failed or was reset.
        0x344 MARKS_DROPPED,
        /// CNPs for a QP that is not in the table.
        0x348 CNPS_UNKNOWN_QP,
        /// CNPs from an address other than the QP's peer.
        0x34C CNPS_WRONG_PEER,
        /// CNPs lost because the update pipeline had no slot for too long.
        0x350 CNPS_OVERRUN,
        /// CNPs for a QP that is in error or does not take part.
        0x354 CNPS_IGNORED,
        /// CNPs for a QP that already had 4,096 pending.
        0x358 CNPS_SATURATED,
        /// All other CNPs. Each is applied to its QP.
        0x35C CNPS_ACCEPTED,
        /// Reports of sent bytes for a QP that is not active.
        0x360 SENT_IGNORED,
        /// CNPs that were issued and not sent: the local address is multicast or broadcast, the row got a new owner while the port stalled, or memory failed.
        0x3F8 ANSWERS_DISCARDED,
        /// Frames that looked like CNPs and were lost before the parser. Only a sender of 256 bits or more can lose any.
        0x3FC RX_OVERRUN,
    }

    CACHE_COUNTERS {
        /// Accesses that found their QP in the cache.
        0x364 CACHE_HITS,
        /// QPs brought into the cache.
        0x368 CACHE_MISSES,
        /// QPs put out of it.
        0x36C CACHE_EVICTIONS,
        /// Marks turned away because they missed while misses were piling up, under drop, coarsen or prefer.
        0x370 MARKS_SHED,
        /// Bursts that memory answered with an error.
        0x374 MEMORY_ERRORS,
        /// QPs that became free because their line could not be read or written.
        0x378 QPS_LOST,
    }

    ENGINE_COUNTERS {
        /// Feedback of an unknown kind, or for a QP that is not active or has no program.
        0x37C FEEDBACK_IGNORED,
    }

    INLINE_COUNTERS {
        /// The stack's RoCEv2 data frames whose QP had a row.
        0x380 TX_DATA,
        /// Those whose QP had none, and so passed unpaced.
        0x384 TX_UNPACED,
        /// Frames that waited in the buffer.
        0x388 TX_HELD,
        /// QPs that got a row from their frames.
        0x38C QPS_LEARNED,
        /// Attempts to learn or open a QP that failed.
        0x390 QPS_REFUSED,
        /// QPs that lost their row for being idle.
        0x394 QPS_AGED,
        /// QPs that lost their row because their PSNs jumped, as when a QPN is reused.
        0x398 QPS_REUSED,
        /// Times that a row was paired with one of our QPNs.
        0x39C PAIRINGS_MADE,
        /// Times that a pairing was undone, or ended with its QP.
        0x3A0 PAIRINGS_ENDED,
        /// Times that `ACK_TIMEOUT_NS` ran out.
        0x3A4 ACK_TIMEOUTS,
    }

    PATH_COUNTERS {
        /// Requests that left on a path of the selector.
        0x3A8 TX_SPRAYED,
        /// Verdicts that were sent.
        0x3AC VERDICTS_SENT,
        /// Verdicts that were not sent, because 16 were waiting.
        0x3B0 VERDICTS_DROPPED,
        /// Verdicts that arrived for a QP in the table. They also count in `RX_CNP`.
        0x3B4 VERDICTS_RECEIVED,
        /// Requests that came early, and waited in the reorder buffer.
        0x3B8 REORDER_HELD,
        /// Requests that the reorder buffer stopped waiting for.
        0x3BC REORDER_MISSING,
        /// Frames that it dropped or passed on with `tuser` set, for lack of room.
        0x3C0 REORDER_LOST,
    }
}
