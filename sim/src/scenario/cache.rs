//! The context cache that every host's core has, if the scenario asks for one.

use super::Settings;
use anyhow::{Context, Result};
use rnic_cc::Build;
use rnic_cc::registers::{CACHE_EVICTION, CACHE_PIN_DSCP, CACHE_SLACK_NS, CacheSettings};

#[derive(Clone, Copy, Debug)]
pub struct Cache {
    pub settings: CacheSettings,
    pub latency_ns: u64,
    entries: usize,
    has_memory: bool,
}

impl Cache {
    pub fn new(settings: &Settings) -> Result<Option<Self>> {
        let Some(entries) = settings.given("cache.entries") else { return Ok(None) };
        let mut cache = Self {
            settings: CacheSettings::at_reset(),
            latency_ns: settings.get("cache.latency"),
            entries: entries as usize,
            has_memory: settings.get("cache.memory") != 0,
        };
        let keys = ["cache.eviction", "cache.pin_dscp", "cache.slack"];
        for (register, key) in [CACHE_EVICTION, CACHE_PIN_DSCP, CACHE_SLACK_NS].into_iter().zip(keys) {
            cache.settings.set(register, settings.get(key))?;
        }
        cache.build(0).with_context(|| settings.cite("cache.entries"))?;
        Ok(Some(cache))
    }

    /// The least that is sure to hold this many flows.
    pub fn build(&self, flows: usize) -> Result<Build> {
        let qps = flows.next_power_of_two().clamp(2 * self.entries, Build::MOST_CACHED_QPS);
        Ok(match self.has_memory {
            true => Build::cached(qps, 64, self.entries),
            false => Build::cached_without_memory(qps, self.entries),
        }?)
    }
}
