//! Every key of a scenario. Stored files depend on the names, the meanings and the defaults.

use super::key::{Key, SWITCH, choice, file, list, number, program, setting};
use super::topology::MOST_HOSTS;
use crate::units::Unit::{Bytes, Count, Kbps, Kilohertz, Nanoseconds, Parts};
use crate::units::{MILLION, TRILLION};
use rnic_cc::Build;
use rnic_cc::registers as reg;

const SECOND_NS: u64 = 1_000_000_000;
pub const TERABYTE: u64 = MILLION * MILLION;
pub const MOST_DURATION_NS: u64 = 1_000 * SECOND_NS;
pub const MOST_DELAY_NS: u64 = SECOND_NS / 10;
pub const MOST_LINK_KBPS: u64 = 3_200 * MILLION;
pub const MOST_FLOWS: usize = 2_000_000;
/// Of all senders, used or not.
pub const MOST_QPS: usize = 1 << 26;
pub const MOST_MESSAGES: usize = 20_000_000;
const PRIORITY: &[&str] = &["high", "data"];

macro_rules! and_programs {
    ($($word:literal),+) => {
        &[
            $($word,)+ "dctcp", "timely", "hpcc", "swift", "nscc", "rccc", "rl", "dcqcn-program",
            "scenario-aware", "lmc-multipath", "ib-cc", "mp-rdma", "powertcp",
        ]
    };
}

/// In the order of a stored file. Keys of one table stand together.
pub const KEYS: &[Key] = &[
    number("seed", Count, 0, i64::MAX as u64, "1"),
    number("duration", Nanoseconds, 1_000, MOST_DURATION_NS, "10s"),
    number("stop_time", Nanoseconds, 1_000, 2 * MOST_DURATION_NS, "none").zero_is("none"),
    program("cc", and_programs!["dcqcn", "none"]),
    choice("profile", &["paper", "nvidia", "hpcc-ns3", "uec-htsim", "tuned"]),
    choice("routing", &["deterministic", "greedy", "round-robin"]),
    choice("topology.kind", &["star", "leaf-spine", "fat-tree", "dragonfly", "rail", "file"]),
    number("topology.leaves", Count, 1, 2_048, "4"),
    number("topology.spines", Count, 1, 2_048, "4"),
    number("topology.hosts_per_leaf", Count, 1, MOST_HOSTS as u64, "4"),
    number("topology.groups", Count, 2, 512, "5"),
    number("topology.global_links", Count, 1, 2_048, "4"),
    number("topology.k", Count, 2, 40, "4"),
    number("topology.servers", Count, 1, 2_048, "4"),
    number("topology.rails", Count, 1, 128, "8"),
    number("topology.servers_per_leaf", Count, 1, 2_048, "all").zero_is("all"),
    number("topology.planes", Count, 1, 16, "1"),
    file("topology.file", "none", ("topology.kind", "file")),
    choice("link.kind", &["ethernet", "infiniband"]),
    number("link.rate", Kbps, 1_000, MOST_LINK_KBPS, "10Gbps"),
    number("link.uplink_rate", Kbps, 1_000, MOST_LINK_KBPS, "link").zero_is("link"),
    number("link.delay", Nanoseconds, 0, MOST_DELAY_NS, "1us"),
    number("link.server_rate", Kbps, 1_000, MOST_LINK_KBPS, "3.2Tbps").zero_is("none"),
    number("link.server_delay", Nanoseconds, 0, MOST_DELAY_NS, "200ns"),
    number("link.loss", Parts(TRILLION), 0, TRILLION, "0"),
    choice("link.whole_ns", SWITCH).in_ns3("true"),
    number("link.lanes", Count, 1, 2, "2"),
    number("link.lane_buffer", Bytes, 1, 1 << 30, "auto").zero_is("auto"),
    number("packet.payload", Bytes, 64, 16_000, "4096B").in_ns3("1KB").in_htsim("4086B"),
    // Preamble and gap 20, Ethernet and FCS 18, IPv4 20, UDP 8, BTH 12, ICRC 4.
    number("packet.overhead", Bytes, 0, 1_000, "82B").in_ns3("48B").in_htsim("64B"),
    choice("transport.recovery", &["go-back-n", "selective"]).in_htsim("selective"),
    number("transport.window", Bytes, 1, 1 << 30, "off").zero_is("off").or_words(&["bdp"]),
    number("ack.bytes", Bytes, 1, 1_000, "86B").in_ns3("60B").in_htsim("64B"),
    number("ack.every", Count, 1, 1_024, "1").in_htsim("4"),
    number("ack.delay", Nanoseconds, 100, SECOND_NS, "2us"),
    choice("ack.priority", PRIORITY).in_ns3("data"),
    number("ack.timeout", Nanoseconds, 1_000, 10 * SECOND_NS, "4ms").zero_is("auto").in_htsim("auto"),
    number("ack.rtt_step", Nanoseconds, 1, MILLION, "1ns"),
    number("switch.buffer", Bytes, 1, TERABYTE, "auto").zero_is("auto").in_ns3("32MiB").in_htsim("1TB"),
    number("switch.alpha", Parts(1_024), 1, 1_024, "1/8"),
    choice("switch.pfc", SWITCH).preset("true").in_htsim("false"),
    list("switch.pfc_priorities", "priorities", "all"),
    number("switch.headroom", Bytes, 1, TERABYTE, "auto").zero_is("auto"),
    number("switch.trim", Bytes, 1, TERABYTE, "off").zero_is("off").or_words(&["bdp"]).in_htsim("bdp"),
    number("switch.convergence", Nanoseconds, 0, MOST_DURATION_NS, "1ms"),
    number("switch.watchdog", Nanoseconds, 1_000, 10 * SECOND_NS, "off").zero_is("off"),
    number("telemetry.step", Bytes, 1, 1 << 20, "1B").in_ns3("1B"),
    number("telemetry.bytes", Bytes, 0, 64, "0"),
    number("ecn.kmin", Bytes, 0, TERABYTE, "5KB")
        .or_words(&["auto"])
        .in_ns3("400KB")
        .in_tuned("300KB")
        .in_htsim("auto"),
    number("ecn.kmax", Bytes, 0, TERABYTE, "200KB")
        .or_words(&["auto"])
        .in_ns3("1.6MB")
        .in_tuned("800KB")
        .in_htsim("auto"),
    number("ecn.pmax", Parts(MILLION), 0, MILLION, "1%").in_ns3("20%").in_tuned("5%").in_htsim("100%"),
    number("ecn.at_rate", Kbps, 1_000, MOST_LINK_KBPS, "any")
        .zero_is("any")
        .in_ns3("100Gbps")
        .in_tuned("100Gbps")
        .in_htsim("any"),
    list("ecn.by_rate", "RATE:KMIN:KMAX:PMAX for each", "none"),
    choice("ecn.last_hop", SWITCH).preset("true"),
    choice("ecn.victims", SWITCH).preset("true"),
    number("ecn.marking_rate", Count, 0, 65_535, "0"),
    number("ecn.least_packet", Bytes, 0, 16_320, "0"),
    choice("path.policy", &["single", "selected", "ack-clocked", "oblivious", "reps", "spread"])
        .in_htsim("reps"),
    number("path.entropies", Count, 1, 16_384, "128"),
    number("path.lmc", Count, 0, 3, "3"),
    number("path.most", Count, 1, 8, "8"),
    number("path.detour_weight", Count, 0, 15, "1"),
    number("path.penalty", Count, 0, 15, "1"),
    number("path.limit", Count, 0, 31, "31"),
    choice("path.detours", SWITCH).preset("true"),
    number("path.lag", Count, 1, 4_096, "64"),
    number("reorder.window", Count, 16, 4_096, "512").in_htsim("4096"),
    number("reorder.slots", Count, 1, 65_536, "1024").in_htsim("65536"),
    number("meter.period", Nanoseconds, 1_024, 65_536, "auto").zero_is("auto"),
    number("meter.bytes", Bytes, 0, 64, "4B"),
    number("meter.marked_queue", Bytes, 1, 64 * MILLION, "off").zero_is("off"),
    choice(
        "traffic.pattern",
        &[
            "incast",
            "permutation",
            "all-to-all",
            "all-reduce",
            "poisson",
            "uniform",
            "hot-spot",
            "adversarial",
            "messages",
            "collective",
            "file",
        ],
    ),
    number("traffic.senders", Count, 1, MOST_HOSTS as u64 - 1, "auto").zero_is("auto"),
    number("traffic.bytes", Bytes, 1, TERABYTE, "10MB"),
    number("traffic.stagger", Nanoseconds, 0, MOST_DURATION_NS, "0"),
    number("traffic.spread", Nanoseconds, 0, MOST_DURATION_NS, "0"),
    number("traffic.per_sender", Count, 1, Build::MOST_QPS as u64, "1"),
    number("traffic.victim", Bytes, 1, TERABYTE, "none").zero_is("none"),
    number("traffic.flows", Count, 1, MOST_FLOWS as u64, "1000"),
    number("traffic.load", Parts(MILLION), 100, MILLION, "50%"),
    number("traffic.burst", Count, 1, MOST_FLOWS as u64, "1"),
    choice("traffic.schedule", &["together", "shifted"]),
    number("traffic.hot_spots", Count, 1, MOST_HOSTS as u64, "4"),
    number("traffic.hot_share", Parts(MILLION), 0, MILLION, "10%"),
    number("traffic.qps", Count, 1, Build::MOST_CACHED_QPS as u64, "16"),
    choice("traffic.access", &["uniform", "zipf", "rotating"]),
    number("traffic.messages", Count, 1, MOST_MESSAGES as u64, "100"),
    number("traffic.depth", Count, 1, MILLION, "8"),
    file("traffic.cdf", "websearch", ("traffic.pattern", "poisson")),
    number("traffic.cdf_unit", Bytes, 1, MILLION, "auto").zero_is("auto"),
    file("traffic.file", "none", ("traffic.pattern", "file")),
    list("traffic.columns", "names of columns", "auto"),
    choice(
        "collective.kind",
        &["all-reduce", "tree-all-reduce", "all-gather", "reduce-scatter", "all-to-all"],
    ),
    number("collective.ranks", Count, 2, MOST_HOSTS as u64, "all").zero_is("all"),
    choice("collective.placement", &["in-order", "random", "random-servers"]),
    list("collective.hosts", "hosts and ranges of them", "any"),
    number("collective.channels", Count, 1, 128, "auto").zero_is("auto"),
    number("collective.qps", Count, 1, 128, "1"),
    number("collective.chunk", Bytes, 1_000, TERABYTE, "512KiB"),
    number("collective.depth", Count, 1, MOST_HOSTS as u64, "8"),
    number("collective.iterations", Count, 1, MILLION, "1"),
    number("collective.compute", Nanoseconds, 0, MOST_DURATION_NS, "0"),
    number("collective.start", Nanoseconds, 0, MOST_DURATION_NS, "0"),
    setting("dcqcn.line_rate", Kbps, reg::LINE_RATE_KBPS).zero_is("link").preset("link"),
    setting("dcqcn.min_rate", Kbps, reg::MIN_RATE_KBPS),
    setting("dcqcn.first_cut_rate", Kbps, reg::FIRST_CUT_RATE_KBPS).zero_is("off"),
    setting("dcqcn.additive_step", Kbps, reg::ADDITIVE_STEP_KBPS).or_words(&["auto"]).in_tuned("auto"),
    setting("dcqcn.hyper_step", Kbps, reg::HYPER_STEP_KBPS).or_words(&["auto"]).in_tuned("auto"),
    setting("dcqcn.increase_period", Nanoseconds, reg::INCREASE_PERIOD_NS),
    setting("dcqcn.increase_bytes", Bytes, reg::INCREASE_BYTES).zero_is("off"),
    setting("dcqcn.stage_threshold", Count, reg::STAGE_THRESHOLD),
    setting("dcqcn.alpha_gain", Parts(65_536), reg::ALPHA_GAIN),
    setting("dcqcn.alpha_period", Nanoseconds, reg::ALPHA_PERIOD_NS),
    setting("dcqcn.initial_alpha", Parts(1_024), reg::INITIAL_ALPHA),
    choice("dcqcn.alpha_sampled", SWITCH).sets(reg::ALPHA_SAMPLED),
    setting("dcqcn.cut_gain", Parts(1_024), reg::CUT_GAIN),
    setting("dcqcn.cut_floor", Parts(1_024), reg::CUT_FLOOR),
    setting("dcqcn.cut_holdoff", Nanoseconds, reg::CUT_HOLDOFF_NS),
    setting("dcqcn.cut_delay", Nanoseconds, reg::CUT_DELAY_NS),
    choice("dcqcn.clamp_target", SWITCH).sets(reg::CLAMP_TARGET),
    choice("dcqcn.clamp_after_timer", SWITCH).sets(reg::CLAMP_AFTER_TIMER),
    choice("dcqcn.clamp_after_bytes", SWITCH).sets(reg::CLAMP_AFTER_BYTES),
    choice("dcqcn.cut_at_period_end", SWITCH).sets(reg::CUT_AT_PERIOD_END),
    setting("dcqcn.max_rate", Kbps, reg::MAX_RATE_KBPS).zero_is("off"),
    // A simulated permit is never late, so there is nothing to make up for.
    setting("pacer.credit", Nanoseconds, reg::PACER_CREDIT_NS).preset("0"),
    setting("pacer.burst", Bytes, reg::PACER_BURST_BYTES).zero_is("any").preset("any"),
    setting("cnp.window", Nanoseconds, reg::CNP_WINDOW_NS),
    number("cnp.capacity", Count, 1, MILLION, "unlimited").zero_is("unlimited"),
    setting("cnp.interval", Nanoseconds, reg::CNP_INTERVAL_NS),
    choice("cnp.overload", &["drop", "defer", "coarsen", "prefer", "focus"]).sets(reg::CNP_OVERLOAD),
    setting("cnp.queue_depth", Count, reg::CNP_QUEUE_DEPTH).preset("64"),
    setting("cnp.prefer_marks", Count, reg::PREFER_MARKS).preset("4"),
    setting("cnp.prefer_dscp", Count, reg::PREFER_DSCP).preset("64"),
    setting("cnp.focus_windows", Count, reg::FOCUS_WINDOWS).preset("8"),
    choice("cnp.hint", SWITCH).sets(reg::CNP_HINT),
    number("cnp.hint_share", Parts(MILLION), 0, MILLION, "100%"),
    choice("cnp.scope", &["qp", "destination", "port"]),
    choice("cnp.carrier", &["packet", "ack"]).in_ns3("ack"),
    choice("cnp.priority", PRIORITY),
    number("cnp.delay", Nanoseconds, 0, SECOND_NS / 100, "0"),
    number("cnp.loss", Parts(TRILLION), 0, TRILLION, "0"),
    number("core.clock", Kilohertz, 1_000, 10 * MILLION, "auto")
        .zero_is("off")
        .or_words(&["auto"])
        .in_ns3("off")
        .in_htsim("off"),
    number("core.lanes", Count, 1, 8, "1"),
    number("cache.entries", Count, Build::LEAST_CACHE as u64, Build::MOST_CACHE as u64, "none")
        .zero_is("none"),
    choice("cache.eviction", &["lru", "lfu", "random"]),
    number("cache.pin_dscp", Count, 0, 64, "64"),
    choice("cache.memory", SWITCH).preset("true"),
    number("cache.latency", Nanoseconds, 0, 100_000, "200ns"),
    number("cache.slack", Nanoseconds, 0, 16 * MILLION, "1ms"),
    number("program.base_rtt", Nanoseconds, 1, MOST_DELAY_NS, "auto")
        .zero_is("auto")
        .or_words(&["path", "diameter"])
        .in_htsim("diameter"),
    program("mix.cc", and_programs!["off", "dcqcn"]),
    choice("mix.separate", SWITCH),
    list("report.ports", "NODE:NODE for each", "none"),
    choice("report.fluid", SWITCH),
    choice("output.hpcc", SWITCH),
];

#[cfg(test)]
mod tests {
    use super::*;
    use rnic_cc::Profile;

    #[test]
    fn every_parameter_register_has_one_key() {
        let mut registers: Vec<_> = KEYS.iter().filter_map(|key| key.register).collect();
        registers.sort_by_key(|register| register.offset);
        assert_eq!(registers, reg::PARAMETERS);
    }

    #[test]
    fn every_profile_can_be_named() {
        for profile in Profile::ALL {
            assert!(Key::find("profile").unwrap().parse(profile.name()).is_ok(), "{profile:?}");
        }
    }

    #[test]
    fn the_manual_gives_every_key_with_its_range() {
        let manual = include_str!("../../../docs/simulate/scenarios.md");
        for key in KEYS {
            let row = format!("| `{}` | {} |", key.name, key.range());
            assert!(manual.contains(&row), "missing: {row}");
        }
    }

    #[test]
    fn an_unknown_key_names_the_nearest() {
        for (typed, meant) in [
            ("link.rte", "link.rate"),
            ("senders", "traffic.senders"),
            ("switch.kmax", "ecn.kmax"),
            ("CNP_WINDOW_NS", "cnp.window"),
        ] {
            let message = Key::find(typed).err().unwrap().to_string();
            assert!(message.ends_with(meant), "{message}");
        }
    }
}
