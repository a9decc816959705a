//! What a cache changes for the model: rows are made as QPs are met, and QPs come and go.

use super::{ModelNic, Row};
use crate::cache::{Cache, Lookup};
use crate::nic::{CacheCounts, Effect};
use crate::pacer::Pacer;
use crate::timers::Timers;
use crate::{earlier, unwrap_deadline};
use rnic_cc::Build;
use rnic_cc::ports::{Cause, QpState};
use rnic_cc::registers::CacheSettings;
use std::collections::HashMap;

pub struct Cached {
    build: Build,
    pub cache: Cache,
    pub counts: CacheCounts,
    rows: HashMap<u32, usize>,
    /// When each evicted QP has to be back.
    pub sleepers: Timers,
}

impl Cached {
    pub fn new(build: Build) -> Option<Box<Self>> {
        let cache = Cache::new(build.cache()?, CacheSettings::at_reset());
        let (counts, rows, sleepers) = Default::default();
        Some(Box::new(Self { build, cache, counts, rows, sleepers }))
    }

    pub fn forgets(&self) -> bool {
        self.build.forgets()
    }
}

impl ModelNic {
    /// The row of a QP, which is then in the cache. `None` for a QPN past the last.
    #[inline(never)]
    pub(super) fn fetch(&mut self, qp: u32, woken: bool) -> Option<usize> {
        let free = self.free_row(qp);
        let cached = self.cached.as_mut().filter(|cached| (qp as usize) < cached.build.qps())?;
        let index = *cached.rows.entry(qp).or_insert_with(|| {
            self.rows.push(free);
            self.notifier.add_row();
            self.rows.len() - 1
        });
        let Lookup::Miss { victim } = cached.cache.access(qp, !woken) else {
            cached.counts.hits += u64::from(!woken);
            return Some(index);
        };
        cached.counts.misses += 1;
        cached.sleepers.set(index, None);
        let (victim, forgets) = (victim.map(|victim| cached.rows[&victim]), cached.forgets());
        self.emit(index, Effect::Miss { woken });
        if forgets {
            victim.into_iter().for_each(|victim| self.forget(victim));
            let pacer = Pacer::new(self.now_ns as u32);
            self.rows[index] = Row { state: QpState::Active, ecn_enabled: true, pacer, ..free };
        } else {
            victim.into_iter().for_each(|victim| self.put_to_sleep(victim));
            self.catch_up(index);
        }
        Some(index)
    }

    fn catch_up(&mut self, index: usize) {
        self.schedule(index);
        while self.due_ns(index).is_some_and(|due_ns| due_ns <= self.now_ns) {
            self.update(index, None, None);
        }
    }

    fn put_to_sleep(&mut self, index: usize) {
        let program_timer_ns = self.program_timer_ns(index);
        let Some(cached) = &mut self.cached else { return };
        self.wakes.set(index, None);
        let Row { context, pacer, .. } = &self.rows[index];
        let unwrapped = |due_ns| unwrap_deadline(self.now_ns, due_ns);
        let timer_ns = context
            .fetch_ns(cached.cache.settings.cache_slack_ns.get() as u32, pacer.due_ns().is_some())
            .or(program_timer_ns);
        cached.sleepers.set(index, earlier(timer_ns.map(unwrapped), pacer.due_ns().map(unwrapped)));
    }

    fn forget(&mut self, index: usize) {
        let Row { qp, state, .. } = self.rows[index];
        self.rows[index] = self.free_row(qp);
        self.notifier.forget(index);
        self.schedule(index);
        self.pin(qp, None);
        if state == QpState::Active {
            self.emit_rate(index, Cause::Start);
            self.emit(index, Effect::Permit);
        }
    }

    /// `traffic_class` is that of a QP that starts.
    pub(super) fn pin(&mut self, qp: u32, traffic_class: Option<u8>) {
        let Some(cache) = self.cached.as_mut().map(|cached| &mut cached.cache) else { return };
        if traffic_class.is_some_and(|class| u64::from(class >> 2) >= cache.settings.cache_pin_dscp.get()) {
            cache.pinned.insert(qp);
        } else {
            cache.pinned.remove(&qp);
        }
    }

    /// After its probe, a command that is carried out looks its QP up for each pipeline, and for the engine.
    pub(super) fn order(&mut self, qp: u32) {
        for _ in 0..self.cached.as_ref().map_or(0, |cached| 2 + cached.build.engine_lanes().min(1)) {
            self.fetch(qp, false);
        }
    }

    #[inline]
    pub(super) fn first_sleeper(&self) -> Option<(u64, usize)> {
        self.cached.as_ref()?.sleepers.first()
    }
}
