//! The CNP engine: a window per QP, two service queues and the overload policies.

use crate::nic::MarkCounts;
use rnic_cc::Build;
use rnic_cc::capacity::{max_places, max_windows};
use rnic_cc::ports::Overload;
use rnic_cc::registers::Parameters;
use std::collections::VecDeque;

const NORMAL: usize = 0;
const PREFERRED: usize = 1;
/// Windows of former owners that a row can tell from its own.
const MAX_STALE_WINDOWS: u8 = 3;

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    /// A mark waits for its CNP.
    wanted: bool,
    in_window: bool,
    /// The row has a place in that queue. A place outlives the mark that took it.
    queued: [bool; 2],
    stale_windows: u8,
    /// Under `focus`, the times that the row may still go first. Otherwise, marks until it is preferred.
    countdown: u8,
    high_class: bool,
}

/// What a cache gives a QP that it has no line for. The hardware's four bits of countdown are 0, and wrap.
const BLANK: Row = Row {
    wanted: false,
    in_window: false,
    queued: [false; 2],
    stale_windows: 0,
    countdown: 16,
    high_class: false,
};

#[derive(Clone, Debug)]
pub struct Notifier {
    parameters: Parameters,
    rows: Vec<Row>,
    queues: [VecDeque<usize>; 2],
    /// Row, start and doublings of each open window, oldest first.
    windows: VecDeque<(usize, u64, u32)>,
    /// Nothing is served before this time.
    interval_end_ns: Option<u64>,
    /// Only a cached core has more QPs than its queues hold.
    max_windows: usize,
    max_places: usize,
    pub counts: MarkCounts,
    /// Rows that a CNP was issued for, for the caller to take.
    pub issued: Vec<usize>,
}

impl Notifier {
    pub fn new(build: Build, parameters: Parameters, rows: usize) -> Self {
        let limit = |most: fn(Build) -> usize| build.cache().map_or(usize::MAX, |_| most(build));
        Self {
            max_windows: limit(max_windows),
            max_places: limit(max_places),
            parameters,
            rows: vec![Row::default(); rows],
            queues: Default::default(),
            windows: VecDeque::new(),
            interval_end_ns: None,
            counts: MarkCounts::default(),
            issued: Vec::new(),
        }
    }

    /// Changes the parameters from now on.
    pub fn configure(&mut self, parameters: Parameters) {
        self.parameters = parameters;
    }

    pub fn start(&mut self, row: usize, traffic_class: u8) {
        self.restart_countdown(row);
        self.rows[row].high_class = u64::from(traffic_class >> 2) >= self.parameters.prefer_dscp.get();
    }

    /// The row's QP has failed or been reset.
    pub fn stop(&mut self, row: usize) {
        if self.rows[row].wanted {
            self.drop_mark(row);
        }
        let row = &mut self.rows[row];
        if row.in_window && row.stale_windows < MAX_STALE_WINDOWS {
            row.in_window = false;
            row.stale_windows += 1;
        }
    }

    pub fn mark(&mut self, now_ns: u64, row: usize) {
        let counts = !self.focuses();
        let state = &mut self.rows[row];
        self.counts.accepted += 1;
        if state.wanted {
            self.counts.merged += 1;
        } else {
            self.counts.waiting += 1;
        }
        state.wanted = true;
        state.countdown = state.countdown.saturating_sub(counts.into());
        self.request(now_ns, row, false);
    }

    pub fn due_ns(&self) -> Option<u64> {
        super::earlier(self.interval_end_ns, self.window_end_ns())
    }

    /// The row that has work due: service comes first, then the ends of windows.
    pub fn next_request(&mut self, now_ns: u64) -> Option<usize> {
        self.interval_end_ns = self.interval_end_ns.filter(|&interval_end_ns| interval_end_ns > now_ns);
        if self.backlogged() && self.may_serve() {
            return self.queues[PREFERRED].front().or(self.queues[NORMAL].front()).copied();
        }
        self.window_end_ns().filter(|&end_ns| end_ns <= now_ns).map(|_| self.windows[0].0)
    }

    /// That which [`next_request`](Self::next_chore) has just named.
    pub fn serve_request(&mut self, now_ns: u64) {
        if self.backlogged() && self.may_serve() { self.take_turn(now_ns) } else { self.end_window(now_ns) }
    }

    pub fn add_row(&mut self) {
        self.rows.push(BLANK);
    }

    /// The row's state is gone, though it may still have places and windows.
    pub fn forget(&mut self, row: usize) {
        if self.rows[row].wanted {
            self.drop_mark(row);
        }
        self.rows[row] = BLANK;
    }

    fn policy(&self) -> Overload {
        self.parameters.cnp_overload.into()
    }

    /// Without a service rate no QP waits long enough for its sender to undo a cut.
    fn focuses(&self) -> bool {
        self.policy() == Overload::Focus && self.parameters.cnp_interval_ns.any()
    }

    fn restart_countdown(&mut self, row: usize) {
        let count = if self.focuses() { self.parameters.focus_windows } else { self.parameters.prefer_marks };
        self.rows[row].countdown = count.get() as u8;
    }

    fn may_serve(&self) -> bool {
        self.interval_end_ns.is_none() && self.windows.len() < self.max_windows
    }

    fn backlogged(&self) -> bool {
        self.queues.iter().any(|queue| !queue.is_empty())
    }

    fn window_end_ns(&self) -> Option<u64> {
        let &(_, start_ns, doublings) = self.windows.front()?;
        Some(start_ns + (self.parameters.cnp_window_ns.get() << doublings))
    }

    fn take_turn(&mut self, now_ns: u64) {
        let queue = if self.queues[PREFERRED].is_empty() { NORMAL } else { PREFERRED };
        let (doublings, focuses) = (self.doublings(), self.focuses());
        let Some(row) = self.queues[queue].pop_front() else { return };
        let state = &mut self.rows[row];
        state.queued[queue] = false;
        state.countdown = state.countdown.saturating_sub((focuses && queue == PREFERRED).into());
        if state.wanted && !state.in_window {
            self.serve(now_ns, row, doublings);
            if !focuses {
                self.restart_countdown(row);
            }
        }
    }

    /// How often the window of the CNP whose turn it is doubles.
    fn doublings(&self) -> u32 {
        if self.policy() != Overload::Coarsen {
            return 0;
        }
        let backlog = self.queues[NORMAL].len() as u64;
        (1..=3).filter(|shift| backlog > self.parameters.cnp_queue_depth.get() >> shift).count() as u32
    }

    fn end_window(&mut self, now_ns: u64) {
        let Some((row, ..)) = self.windows.pop_front() else { return };
        let state = &mut self.rows[row];
        if state.stale_windows > 0 {
            state.stale_windows -= 1;
        } else {
            state.in_window = false;
            self.request(now_ns, row, true);
        }
    }

    /// Serves, queues or drops the row's mark, unless it has to wait for its window.
    fn request(&mut self, now_ns: u64, row: usize, window_ends: bool) {
        let state = self.rows[row];
        let has_room = self.queues[PREFERRED].len() < self.max_places;
        let preferred =
            has_room && self.policy() == Overload::Prefer && (state.high_class || state.countdown == 0);
        let has_place = state.queued[PREFERRED] || (state.queued[NORMAL] && !preferred);
        if !state.wanted || state.in_window || has_place {
            return;
        }
        let preferred = preferred || (has_room && self.focuses() && window_ends && state.countdown > 0);
        let depth = match self.policy() {
            Overload::Defer | Overload::Focus => self.max_places,
            _ => self.max_places.min(self.parameters.cnp_queue_depth.index()),
        };
        let full = self.queues[NORMAL].len() >= depth;
        if !self.backlogged() && self.may_serve() {
            self.serve(now_ns, row, 0);
            self.restart_countdown(row);
        } else if full && !preferred {
            self.drop_mark(row);
        } else {
            let queue = if preferred { PREFERRED } else { NORMAL };
            self.rows[row].queued[queue] = true;
            self.queues[queue].push_back(row);
        }
    }

    fn serve(&mut self, now_ns: u64, row: usize, doublings: u32) {
        let state = &mut self.rows[row];
        state.wanted = false;
        state.in_window = true;
        self.windows.push_back((row, now_ns, doublings));
        self.interval_end_ns = Some(now_ns + self.parameters.cnp_interval_ns.get());
        self.counts.waiting -= 1;
        self.counts.answered += 1;
        self.issued.push(row);
    }

    fn drop_mark(&mut self, row: usize) {
        self.rows[row].wanted = false;
        self.counts.waiting -= 1;
        self.counts.dropped += 1;
    }
}
