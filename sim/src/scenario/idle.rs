//! Keys that the topology or the traffic has no use for.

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
];

/// Only for flags, as a stored scenario lists every key.
pub fn warnings(settings: &Settings) -> impl Iterator<Item = String> {
    let unused =
        USES.iter().filter(|(_, decider, values)| !values.contains(&settings.text(decider).as_str()));
    unused.flat_map(move |(keys, decider, _)| {
        let flags =
            keys.iter().filter(|key| settings.origin(key).is_some_and(|origin| origin.starts_with("--")));
        flags.map(move |key| format!("{key} has no effect with {decider} = {}", settings.text(decider)))
    })
}
