//! The keys of the summary that a study can show.

use crate::sweep::Metric;
use anyhow::{Context, Result};

const NAMES: &[(&str, &str)] = &[
    ("mean_fct_us", "mean completion"),
    ("p99_fct_us", "p99 completion"),
    ("last_fct_us", "last completion"),
    ("mean_slowdown", "mean slowdown"),
    ("p99_slowdown", "p99 slowdown"),
    ("victim_slowdown", "the victim's slowdown"),
    ("mean_queue_bytes", "mean queue"),
    ("peak_queue_bytes", "peak queue"),
    ("pause_time_us", "pause time"),
    ("jain_index", "Jain's index"),
    ("time_to_fair_us", "time to fair"),
    ("throughput_gbps", "throughput in Gb/s"),
    ("bus_bandwidth_gbps", "bus bandwidth in Gb/s"),
    ("resent_packets", "packets sent again"),
    ("mix_share", "share"),
    ("cache_hit_rate", "hit rate"),
    ("mean_reaction_delay_us", "reaction delay"),
    ("message_jain_index", "Jain's index"),
    ("p99_message_us", "p99 completion"),
    ("reorder_depth_packets", "depth"),
    ("reorder_window_packets", "window"),
    ("reordered_share", "share reordered"),
    ("mean_reorder_extent", "mean extent"),
    ("max_reorder_extent", "greatest extent"),
];

pub fn named(key: &str) -> Result<Metric> {
    let metric = NAMES.iter().find(|own| own.0 == key).map(|&(key, name)| Metric { key, name });
    metric.with_context(|| {
        format!(
            "a study cannot show {key}; it has {}",
            Vec::from_iter(NAMES.iter().map(|own| own.0)).join(", ")
        )
    })
}
