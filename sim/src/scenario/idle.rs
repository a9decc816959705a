//! Keys that the topology, the traffic or the core has no use for.

use super::Settings;
use super::keys::KEYS;

const KIND: &str = "topology.kind";
const PATTERN: &str = "traffic.pattern";
const ARRIVALS: &[&str] = &["poisson", "uniform", "hot-spot", "adversarial"];
const BUILT_IN: &[&str] = &["star", "leaf-spine", "fat-tree", "dragonfly"];

/// Keys, the key that decides, and the values under which they count.
const USES: &[(&[&str], &str, &[&str])] = &[
    (&["topology.leaves", "topology.spines", "topology.hosts_per_leaf"], KIND, &["leaf-spine", "dragonfly"]),
    (&["topology.groups", "topology.global_links", "link.lanes"], KIND, &["dragonfly"]),
    (&["topology.k"], KIND, &["fat-tree"]),
    (&["link.rate", "link.delay"], KIND, BUILT_IN),
    (&["link.uplink_rate"], KIND, &["leaf-spine", "fat-tree", "dragonfly"]),
    (&["link.lanes", "link.lane_buffer", "path.detours", "path.detour_weight"], "link.kind", &["infiniband"]),
    (&["switch.buffer", "switch.alpha", "switch.pfc", "switch.headroom"], "link.kind", &["ethernet"]),
    (&["path.most", "path.detour_weight", "path.penalty", "path.limit"], "path.policy", &["selected"]),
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
