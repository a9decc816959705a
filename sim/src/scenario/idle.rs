//! Keys that the topology, the traffic or the core has no use for.

use super::Settings;

const KIND: &str = "topology.kind";
const PATTERN: &str = "traffic.pattern";
const BUILT_IN: &[&str] = &["star", "leaf-spine", "fat-tree"];

/// Keys, the key that decides, and the values under which they count.
const USES: &[(&[&str], &str, &[&str])] = &[
    (&["topology.leaves", "topology.spines", "topology.hosts_per_leaf"], KIND, &["leaf-spine"]),
    (&["topology.k"], KIND, &["fat-tree"]),
    (&["link.rate", "link.delay"], KIND, BUILT_IN),
    (&["link.uplink_rate"], KIND, &["leaf-spine", "fat-tree"]),
    (&["traffic.bytes"], PATTERN, &["incast", "permutation", "all-to-all", "all-reduce", "messages"]),
    (&["traffic.stagger"], PATTERN, &["incast", "permutation", "all-to-all", "all-reduce"]),
    (&["traffic.qps", "traffic.access", "traffic.messages", "traffic.depth"], PATTERN, &["messages"]),
    (&["traffic.flows", "traffic.load"], PATTERN, &["poisson"]),
    (&["cache.latency", "cache.slack"], "cache.memory", &["true"]),
];
const CACHE_KEYS: &[&str] =
    &["cache.eviction", "cache.pin_dscp", "cache.memory", "cache.latency", "cache.slack"];

/// Only for flags, as a stored scenario lists every key.
pub fn warnings(settings: &Settings) -> impl Iterator<Item = String> {
    let unused =
        USES.iter().filter(|(_, decider, values)| !values.contains(&settings.text(decider).as_str()));
    let uncached = (settings.text("cache.entries") == "none").then_some((CACHE_KEYS, "cache.entries"));
    unused.map(|&(keys, decider, _)| (keys, decider)).chain(uncached).flat_map(move |(keys, decider)| {
        let flags =
            keys.iter().filter(|key| settings.origin(key).is_some_and(|origin| origin.starts_with("--")));
        flags.map(move |key| format!("{key} has no effect with {decider} = {}", settings.text(decider)))
    })
}
