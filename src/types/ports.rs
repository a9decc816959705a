//! What travels on the ports of the tops.
//!
//! The export names each pin after its port and field: `sent_valid`, `sent_qp`, `sent_bytes`.

// `valid`, `qp` and the signals of AXI explain themselves.
#![allow(missing_docs)]

use super::{NarrowRate, Rate};
use crate::hdl::{U, codes, record};

codes! {
    /// Where a QP is in its life cycle.
    pub enum QpState {
        /// The row has no owner, and holds the initial context.
        Free,
        Active,
        /// No permits and no CNPs; the context is frozen.
        Error,
    }

    /// What a command does.
    pub enum Operation {
        /// Only reports the context.
        Read,
        /// Takes a free row, and gives the QP its first permit.
        Start,
        /// Moves an active QP to the error state.
        Fail,
        /// Frees the row, restores the initial context and forgets all that was pending.
        Reset,
    }

    /// Why a rate was set.
    pub enum Cause {
        /// The rate was left alone.
        None,
        Start,
        Cut,
        FastRecovery,
        Additive,
        Hyper,
    }

    /// What the CNP engine does when marks come faster than it can answer them.
    #[non_exhaustive]
    pub enum Overload {
        /// A mark that finds the queue full goes unanswered.
        Drop,
        /// The queue has a place for every QP, so each is answered in turn.
        Defer,
        /// As `Drop`, and a window doubles as the backlog passes 1/8, 1/4 and 1/2 of the queue's depth.
        Coarsen,
        /// As `Drop`, but much-marked flows and high classes go first and are never dropped.
        Prefer,
        /// As `Defer`, but under a service rate each QP gets a run of CNPs, window after window, before it
        /// takes turns with the rest.
        Focus,
    }

    /// Which way of a full set the cache gives up.
    #[non_exhaustive]
    pub enum Eviction {
        /// The least recently used.
        Lru,
        /// The least often used, and among equals the least recently.
        Lfu,
        Random,
    }

    /// What the parser made of a frame. Those after `Ignored` are the causes of a drop,
    /// and the first that applies is given.
    pub enum Verdict {
        Data,
        Marked,
        Cnp,
        /// Not UDP to port 4791, or too short to show the port.
        Ignored,
        /// `tuser` was set on the last beat.
        MacError,
        /// The IP version disagrees with the EtherType, or DF is clear in strict mode.
        BadHeader,
        /// The frame ends before its IP datagram does.
        Truncated,
        /// The UDP and IP lengths disagree, or leave no room for the BTH and the ICRC.
        BadLength,
        /// A CNP without its 16 reserved bytes.
        ShortCnp,
        BadIcrc,
    }
}

record! {
    /// Something that happened to a QP.
    pub struct Event {
        valid: bool,
        qp: U<24>,
    }

    /// Bytes that the NIC has put on the wire.
    pub struct Sent {
        valid: bool,
        qp: U<24>,
        bytes: U<16>,
    }

    /// A QP has a new rate.
    pub struct RateUpdate {
        valid: bool,
        qp: U<24>,
        /// `wide_kbps`, or all ones if that does not fit.
        kbps: NarrowRate,
        wide_kbps: Rate,
    }

    /// A time at which the core has work to do.
    pub struct Due {
        valid: bool,
        ns: U<32>,
    }

    /// Starts, fails, resets or reads a QP.
    pub struct Command {
        valid: bool,
        operation: Operation,
        qp: U<24>,
        /// Read by `Start`. The QP takes part in congestion control if its ECN bits are 01 or 10.
        traffic_class: U<8>,
    }

    /// One pass of a QP through the update pipeline, and the context that it left.
    pub struct Trace {
        valid: bool,
        qp: U<24>,
        now_ns: U<32>,
        state: QpState,
        /// The pass restored the initial context, and did nothing else.
        fresh: bool,
        /// The pass applied one CNP.
        cnp: bool,
        /// The pass charged `bytes`, the sum of one or more reports.
        sent: bool,
        bytes: U<20>,
        cause: Cause,
        /// These two stop at all ones. The `wide_` ones do not.
        rate_kbps: NarrowRate,
        target_kbps: NarrowRate,
        /// Decayed to `now_ns`, with 17 fraction bits.
        alpha: U<18>,
        /// These two stop at 31.
        timer_stage: U<5>,
        byte_stage: U<5>,
        byte_count: U<32>,
        /// The next timer step or deferred cut.
        timer: Due,
        /// When the QP's debt is paid, if it waits for a permit.
        release: Due,
        wide_rate_kbps: Rate,
        wide_target_kbps: Rate,
    }

    /// The end of a command. The context is on the `report` port from this clock until the next command.
    pub struct Response {
        valid: bool,
        /// `Start` found the row taken, or another operation found that the QP does not own it.
        refused: bool,
    }

    /// Pulses of the event core, one per occurrence.
    pub struct Tally {
        /// A mark for a QP that takes part. It is answered, merged, waiting or dropped.
        mark_accepted: bool,
        mark_merged: bool,
        /// By the overload policy, or because its QP was reset or failed.
        mark_dropped: bool,
        /// The QP is not active, or does not take part.
        mark_ignored: bool,
        cnp_accepted: bool,
        cnp_ignored: bool,
        /// The QP already had 4,096 CNPs pending.
        cnp_saturated: bool,
        sent_ignored: bool,
    }

    /// What a simulator needs, beside the trace, to skip idle clocks.
    pub struct Activity {
        /// An accepted event or command has not yet shown all of its effects.
        busy: bool,
        /// The end of the oldest CNP window.
        window: Due,
        /// When the next queued CNP may be served.
        service: Due,
    }

    /// Pulses of a cached core.
    pub struct CacheStatus {
        /// An access found its QP. Those that wait behind a miss of their QP count as neither.
        hit: bool,
        miss: Event,
        /// With `miss`: nothing asked for the QP, but its deadline has come.
        woken: bool,
        /// A mark missed while misses were piling up, under a policy that drops.
        mark_shed: bool,
        evicted: Event,
        /// With `evicted`: when the QP will be fetched again, if nothing asks for it sooner.
        due: Due,
        /// Memory failed for this QP's line, so the QP is now free.
        lost: Event,
        /// A burst got SLVERR or DECERR.
        memory_error: bool,
    }

    /// What the NIC's transport has learnt. `docs/algorithms/engine.md` says what the fields hold for each kind.
    pub struct Feedback {
        valid: bool,
        qp: U<24>,
        /// 0 ACK, 1 telemetry, 2 NACK, 3 credit, 4 data.
        kind: U<3>,
        bytes: U<32>,
        time_ns: U<32>,
        backlog: U<31>,
        extra: U<24>,
        flag: bool,
        hop: U<3>,
    }

    /// A program lets the QP's peer send more: a credit, for the NIC to carry there.
    pub struct Grant {
        valid: bool,
        qp: U<24>,
        bytes: U<32>,
    }

    /// What a read command finds of a QP's program. It is all 0 for a QP that has none.
    pub struct ProgramReport {
        /// The QP runs a program, or did until it failed.
        has_program: bool,
        /// The program has set a window.
        has_window: bool,
        /// The QP gets no permit while this many bytes are in flight.
        window_bytes: U<32>,
        /// The bytes that were reported as sent, less those of ACKs and NACKs.
        in_flight_bytes: U<32>,
    }

    /// One word of a QP's program state, during a read command.
    pub struct StateWord {
        /// A pulse.
        valid: bool,
        /// From 0 to 15, or to 31 in a build with that many.
        number: U<5>,
        /// Signed, with 22 bits below the point.
        value: U<54>,
    }

    /// One word of a program.
    pub struct Load {
        valid: bool,
        address: U<12>,
        word: U<54>,
    }

    /// Opens a QP of the inline core, or closes it. The fields mean what the `QP_*` registers of their names do.
    pub struct QpRequest {
        valid: bool,
        /// Then only `local_qp` counts.
        close: bool,
        local_qp: U<24>,
        peer_qp: U<24>,
        traffic_class: U<8>,
        pkey: U<16>,
        ipv6: bool,
        outer_tag: U<32>,
        inner_tag: U<32>,
        local_mac: U<48>,
        peer_mac: U<48>,
        local_ip0: U<32>,
        local_ip1: U<32>,
        local_ip2: U<32>,
        local_ip3: U<32>,
        peer_ip0: U<32>,
        peer_ip1: U<32>,
        peer_ip2: U<32>,
        peer_ip3: U<32>,
    }

    /// Which of the stack's QPs a row of the inline core stands for.
    pub struct Binding {
        /// A pulse.
        valid: bool,
        /// The row stands for `qp` from now on. Otherwise it no longer does.
        paired: bool,
        row: U<10>,
        qp: U<24>,
    }

    /// The parser's result for one frame.
    pub struct Parsed {
        valid: bool,
        verdict: Verdict,
        /// Meaningful for `Data`, `Marked` and `Cnp`.
        qp: U<24>,
    }

    /// The single-bit signals of the receive tap.
    pub struct TapControl {
        tvalid: bool,
        tlast: bool,
        /// A MAC error, read on the last beat.
        tuser: bool,
    }

    /// The single-bit signals of an AXI4-Stream.
    pub struct StreamControl {
        tvalid: bool,
        tlast: bool,
    }

    /// What an AXI4 master drives.
    pub struct AxiRequest {
        awid: U<2>,
        awaddr: U<64>,
        awlen: U<8>,
        awsize: U<3>,
        awburst: U<2>,
        awcache: U<4>,
        awvalid: bool,
        wdata: U<64>,
        wstrb: U<8>,
        wlast: bool,
        wvalid: bool,
        bready: bool,
        arid: U<2>,
        araddr: U<64>,
        arlen: U<8>,
        arsize: U<3>,
        arburst: U<2>,
        arcache: U<4>,
        arvalid: bool,
        rready: bool,
    }

    /// What an AXI4 slave drives.
    pub struct AxiResponse {
        awready: bool,
        wready: bool,
        bid: U<2>,
        bresp: U<2>,
        bvalid: bool,
        arready: bool,
        rid: U<2>,
        rdata: U<64>,
        rresp: U<2>,
        rlast: bool,
        rvalid: bool,
    }

    /// What an AXI4-Lite master drives.
    pub struct AxiLiteRequest {
        awaddr: U<12>,
        awvalid: bool,
        wdata: U<32>,
        wvalid: bool,
        bready: bool,
        araddr: U<12>,
        arvalid: bool,
        rready: bool,
    }

    /// What an AXI4-Lite slave drives.
    pub struct AxiLiteResponse {
        awready: bool,
        wready: bool,
        bresp: U<2>,
        bvalid: bool,
        arready: bool,
        rdata: U<32>,
        rresp: U<2>,
        rvalid: bool,
    }
}
