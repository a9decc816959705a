//! Keys that the topology, the traffic or the core has no use for, and values that do not suit them.

use super::keys::KEYS;
use super::transport::most_line_rate_kbps;
use super::{Scenario, Settings};
use crate::units::Unit::Kbps;
use rnic_cc::isa::Handler;
use rnic_cc_fabric::Marking;

/// Of the testbed for which the default ECN thresholds were chosen.
const PAPER_RATE_KBPS: u64 = 40_000_000;
const KIND: &str = "topology.kind";
const PATTERN: &str = "traffic.pattern";
const ARRIVALS: &[&str] = &["poisson", "uniform", "hot-spot", "adversarial"];
const BUILT_IN: &[&str] = &["star", "leaf-spine", "fat-tree", "dragonfly", "rail"];

/// Keys, the key that decides, and the values under which they count.
const USES: &[(&[&str], &str, &[&str])] = &[
    (&["topology.leaves", "topology.hosts_per_leaf"], KIND, &["leaf-spine", "dragonfly"]),
    (&["topology.spines"], KIND, &["leaf-spine", "dragonfly", "rail"]),
    (super::topology::RAIL_KEYS, KIND, &["rail"]),
    (super::jobs::KEYS, PATTERN, &["collective"]),
    (&["topology.groups", "topology.global_links", "link.lanes"], KIND, &["dragonfly"]),
    (&["topology.k"], KIND, &["fat-tree"]),
    (&["link.rate", "link.delay"], KIND, BUILT_IN),
    (&["link.uplink_rate"], KIND, &["leaf-spine", "fat-tree", "dragonfly", "rail"]),
    (&["link.lanes", "link.lane_buffer", "path.detours", "path.detour_weight"], "link.kind", &["infiniband"]),
    (&["switch.buffer", "switch.alpha", "switch.pfc", "switch.headroom"], "link.kind", &["ethernet"]),
    (&["path.most", "path.detour_weight", "path.penalty", "path.limit"], "path.policy", &["selected"]),
    (&["switch.pfc_priorities"], "switch.pfc", &["true"]),
    (&["path.entropies"], "path.policy", &["oblivious", "reps"]),
    (&["path.detours", "path.lag"], "path.policy", &["ack-clocked"]),
    (
        &["traffic.bytes"],
        PATTERN,
        &[
            "incast",
            "permutation",
            "all-to-all",
            "all-reduce",
            "messages",
            "collective",
            "uniform",
            "hot-spot",
            "adversarial",
        ],
    ),
    (&["traffic.stagger"], PATTERN, &["incast", "permutation", "all-to-all", "all-reduce"]),
    (&["traffic.qps", "traffic.access", "traffic.messages", "traffic.depth"], PATTERN, &["messages"]),
    (&["traffic.flows"], PATTERN, ARRIVALS),
    (&["traffic.schedule"], PATTERN, &["all-to-all"]),
    (&["traffic.hot_spots", "traffic.hot_share"], PATTERN, &["hot-spot"]),
    (&["cache.latency", "cache.slack"], "cache.memory", &["true"]),
];
const CACHE_KEYS: &[&str] =
    &["cache.eviction", "cache.pin_dscp", "cache.memory", "cache.latency", "cache.slack"];

/// Only for flags, as a stored scenario lists every key.
pub fn warnings(settings: &Settings) -> impl Iterator<Item = String> {
    let unused =
        USES.iter().filter(|(_, decider, values)| !values.contains(&settings.text(decider).as_str()));
    let uncached = (settings.text("cache.entries") == "none").then_some((CACHE_KEYS, "cache.entries"));
    let shifted = settings.text(PATTERN) == "all-to-all" && settings.text("traffic.schedule") == "shifted";
    let unloaded = !shifted && !ARRIVALS.contains(&settings.text(PATTERN).as_str());
    let unloaded = unloaded.then_some((&["traffic.load"][..], PATTERN));
    let unused = unused.map(|&(keys, decider, _)| (keys, decider)).chain(uncached).chain(unloaded);
    let pipeline_runs = ["cc", "mix.cc"].iter().any(|key| settings.text(key) == "dcqcn");
    let pipeline_keys = KEYS.iter().map(|key| key.name).filter(move |name| {
        !pipeline_runs && name.starts_with("dcqcn.") && !["dcqcn.line_rate", "dcqcn.min_rate"].contains(name)
    });
    (unused.flat_map(|(keys, decider)| keys.iter().map(move |&key| (key, decider))))
        .chain(pipeline_keys.map(|key| (key, "cc")))
        .filter(|(key, _)| settings.origin(key).is_some_and(|origin| origin.starts_with("--")))
        .map(|(key, decider)| format!("{key} has no effect with {decider} = {}", settings.text(decider)))
}

/// Settings that work, but do not suit the links or the program.
pub fn misfits(settings: &Settings, scenario: &Scenario) -> Vec<String> {
    let (plan, programs, mut warnings) = (&scenario.plan, &scenario.programs.sources, Vec::new());
    let fastest_kbps = plan.nic_rates_kbps().max().unwrap_or(0);
    let goes_by_cnps = ["cc", "mix.cc"].iter().any(|key| {
        settings.text(key) == "dcqcn"
            || settings.program(key).is_some_and(|program| program.code.has(Handler::Cnp))
    });
    let paper = Marking::default();
    let unscaled =
        scenario.switching.marking.as_ref().is_some_and(|marking| marking.at(fastest_kbps) == paper.ecn);
    if goes_by_cnps && unscaled && fastest_kbps > PAPER_RATE_KBPS {
        warnings.push(format!(
            "the ECN thresholds (5KB, 200KB, 1%) are the DCQCN paper's for 40Gbps, but links run at {}; set ecn.kmin, \
             ecn.kmax and ecn.pmax, or scale them with ecn.at_rate=40Gbps",
            Kbps.show(fastest_kbps)
        ));
    }
    if fastest_kbps > most_line_rate_kbps() {
        let [most, link] = [most_line_rate_kbps(), fastest_kbps].map(|kbps| Kbps.show(kbps));
        warnings
            .push(format!("a core paces a QP at {most} at most, so one flow cannot fill a link of {link}"));
    }
    let is_free = settings.get("telemetry.bytes") == 0 && !settings.is_set("packet.overhead");
    if let Some(program) = programs.iter().find(|program| is_free && program.code.has(Handler::Telemetry)) {
        warnings.push(format!(
            "the telemetry of {} takes no bytes on the wire; set telemetry.bytes",
            program.name
        ));
    }
    warnings
}
