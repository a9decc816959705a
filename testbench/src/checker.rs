//! Checks a running core against the model, one pipeline pass at a time.
//!
//! The core may order and merge its work as it likes. Each pass has to equal the model's, every
//! CNP and byte has to reach its own QP once, and work that is due has to be done in bounded time.

use anyhow::{Context as _, Result, ensure};
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::ports::{Cause, Due, QpState, Trace};
use rnic_cc::registers::{CacheSettings, Parameters};
use rnic_cc_cosim::driver::pins::Status;
use rnic_cc_model::dcqcn::{ALPHA_BITS, Context, Dcqcn};
use rnic_cc_model::number::{Fixed, Number};
use rnic_cc_model::pacer::Pacer;
use rnic_cc_model::reached;
use std::collections::BTreeMap;

/// Clocks between two searches for overdue work.
const SEARCH_CLOCKS: u64 = 16;
/// What a cache may add to the wait for a pass: scans, and a ring of misses that all catch up.
const MISS_PATIENCE: u64 = 20_000;

/// Work that was offered and has not been seen. What races a start or a stop `may` appear; the rest `must`.
#[derive(Clone, Copy, Debug, Default)]
struct Owed {
    may: u64,
    must: u64,
}

impl Owed {
    fn add(&mut self, amount: u64, certain: bool) {
        self.may += amount;
        self.must += if certain { amount } else { 0 };
    }

    fn pay(&mut self, amount: u64) -> Result<()> {
        self.may = self.may.checked_sub(amount).context("the pass applied more than its QP was offered")?;
        self.must = self.must.saturating_sub(amount);
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Ledger {
    live: bool,
    ecn_enabled: bool,
    cnps: Owed,
    bytes: Owed,
    cnp_leaving: bool,
    cnp_left_ns: Option<u64>,
}

#[derive(Clone, Copy)]
struct Row {
    qp: U<24>,
    state: QpState,
    context: Context<Fixed>,
    pacer: Pacer,
    /// Its byte counter is full, or its debt has yet to follow a new rate.
    needs_pass: bool,
    overdue_clocks: u64,
    /// The QP is out of the cache, and has to be back by then.
    evicted: Option<Due>,
}

impl Row {
    fn due(&self, now_ns: u32) -> bool {
        if let Some(due) = self.evicted {
            return due.valid && reached(now_ns, due.ns.get() as u32);
        }
        let mut deadlines = [self.context.due_ns(), self.pacer.due_ns()].into_iter().flatten();
        self.needs_pass || deadlines.any(|due_ns| reached(now_ns, due_ns))
    }
}

fn saturated<const N: usize>(value: u64) -> U<N> {
    value.min(U::<N>::MAX).into()
}

pub struct Checker {
    parameters: Parameters,
    dcqcn: Dcqcn<Fixed>,
    build: Build,
    /// Those that have had a pass.
    rows: BTreeMap<usize, Row>,
    pub slack_ns: u32,
    ledgers: BTreeMap<u32, Ledger>,
    clocks: u64,
    /// Passes so far, by `Cause`.
    pub passes: [u64; Cause::ALL.len()],
}

impl Checker {
    /// For a core that has just been reset.
    pub fn new(build: Build, parameters: Parameters, now_ns: u64) -> Self {
        Self {
            parameters,
            dcqcn: Dcqcn::new(parameters).starting_at(now_ns as u32),
            build,
            rows: BTreeMap::new(),
            slack_ns: CacheSettings::at_reset().cache_slack_ns.get() as u32,
            ledgers: BTreeMap::new(),
            clocks: 0,
            passes: Default::default(),
        }
    }

    fn row(&self, index: usize) -> Row {
        self.rows.get(&index).copied().unwrap_or_else(|| Row {
            qp: U::from(index as u64),
            state: QpState::Free,
            context: self.dcqcn.initial(),
            pacer: Pacer::default(),
            needs_pass: false,
            overdue_clocks: 0,
            evicted: None,
        })
    }

    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The core has to be at rest while a parameter of the update pipeline changes.
    pub fn configure(&mut self, now_ns: u64, parameters: Parameters) {
        let old = std::mem::replace(&mut self.parameters, parameters);
        if parameters.alpha_period_ns != old.alpha_period_ns {
            self.dcqcn.set_time(now_ns as u32);
        }
        if parameters.cnp_window_ns != old.cnp_window_ns {
            self.ledgers.values_mut().for_each(|ledger| ledger.cnp_left_ns = None);
        }
        self.dcqcn.configure(parameters);
    }

    fn ledger(&mut self, qp: u32) -> &mut Ledger {
        self.ledgers.entry(qp).or_default()
    }

    /// A start has completed.
    pub fn started(&mut self, qp: u32, traffic_class: u8) {
        let ledger = self.ledger(qp);
        (ledger.live, ledger.ecn_enabled) = (true, matches!(traffic_class & 3, 1 | 2));
    }

    /// A fail or a reset is about to be issued.
    pub fn stopping(&mut self, qp: u32) {
        let ledger = self.ledger(qp);
        let forgiven = |owed| Owed { must: 0, ..owed };
        *ledger = Ledger { cnps: forgiven(ledger.cnps), bytes: forgiven(ledger.bytes), ..Ledger::default() };
    }

    pub fn offered_cnp(&mut self, qp: u32, certain: bool) {
        let ledger = self.ledger(qp);
        if ledger.ecn_enabled || !ledger.live {
            ledger.cnps.add(1, ledger.live && certain);
        }
    }

    pub fn offered_bytes(&mut self, qp: u32, bytes: u64) {
        let ledger = self.ledger(qp);
        ledger.bytes.add(bytes, ledger.live);
    }

    /// The core has begun to send a CNP for the QP.
    pub fn cnp_begins(&mut self, qp: u32, now_ns: u64) -> Result<()> {
        let window_ns = self.parameters.cnp_window_ns.get();
        let ledger = self.ledger(qp);
        let in_window = ledger.cnp_left_ns.is_some_and(|left_ns| now_ns - left_ns < window_ns);
        ensure!(!ledger.cnp_leaving && !in_window, "QP {qp} got two CNPs in one window: {ledger:?}");
        ensure!(ledger.ecn_enabled || !ledger.live, "QP {qp} takes no part, and got a CNP");
        ledger.cnp_leaving = ledger.live;
        Ok(())
    }

    pub fn cnp_left(&mut self, qp: u32, now_ns: u64) {
        let ledger = self.ledger(qp);
        ledger.cnp_left_ns = std::mem::take(&mut ledger.cnp_leaving).then_some(now_ns);
    }

    pub fn work_due(&self, now_ns: u64) -> bool {
        self.rows.values().any(|row| row.due(now_ns as u32))
    }

    /// The core is at rest, so nothing may still be owed.
    pub fn at_rest(&mut self) -> Result<()> {
        for (qp, ledger) in &mut self.ledgers {
            ensure!(ledger.cnps.must == 0 && ledger.bytes.must == 0, "QP {qp} lost events: {ledger:?}");
            (ledger.cnps, ledger.bytes) = Default::default();
        }
        self.ledgers.retain(|_, ledger| ledger.live);
        Ok(())
    }

    /// Sees the outputs of one clock.
    pub fn clock(&mut self, now_ns: u64, status: Status) -> Result<()> {
        let Status { trace, rate, permit, .. } = status;
        let permitted = trace.valid && self.pass(trace).with_context(|| format!("in {trace:?}"))?;
        ensure!(
            permit.valid == permitted && (!permitted || permit.qp == trace.qp),
            "{permit:?} with {trace:?}"
        );
        let set = trace.valid && trace.cause != Cause::None;
        let same_rate =
            (rate.qp, rate.kbps, rate.wide_kbps) == (trace.qp, trace.rate_kbps, trace.wide_rate_kbps);
        ensure!(rate.valid == set && (!set || same_rate), "{rate:?} with {trace:?}");
        if status.cache.evicted.valid {
            self.evicted(status.cache.evicted.qp.index(), status.cache.due)?;
        }
        self.clocks += 1;
        if self.clocks.is_multiple_of(SEARCH_CLOCKS) {
            let patience =
                128 + 4 * self.build.rows() as u64 + self.build.cache().map_or(0, |_| MISS_PATIENCE);
            for row in self.rows.values_mut() {
                row.overdue_clocks =
                    if row.due(now_ns as u32) { row.overdue_clocks + SEARCH_CLOCKS } else { 0 };
                ensure!(row.overdue_clocks <= patience, "QP {:?} has been due for {patience} clocks", row.qp);
            }
        }
        Ok(())
    }

    fn evicted(&mut self, index: usize, due: Due) -> Result<()> {
        let row = self.row(index);
        let deadlines =
            [row.context.fetch_ns(self.slack_ns, row.pacer.due_ns().is_some()), row.pacer.due_ns()]
                .into_iter()
                .flatten();
        let expected = deadlines.reduce(|a, b| if reached(a, b) { b } else { a });
        let shown = due.valid.then_some(due.ns.get() as u32);
        ensure!(
            shown == expected,
            "QP {index} was evicted until {shown:?}, and the model gives {expected:?}"
        );
        self.rows.insert(index, Row { evicted: Some(due), ..row });
        Ok(())
    }

    /// Repeats a pass on the model, and says whether it gives a permit.
    fn pass(&mut self, trace: &Trace) -> Result<bool> {
        let (now_ns, index) = (trace.now_ns.get() as u32, trace.qp.index() % self.build.qps());
        let mut row = self.row(index);
        self.dcqcn.set_time(now_ns);
        let (mut cause, mut permit) = (Cause::None, false);
        row.needs_pass = false;
        if trace.fresh {
            permit = trace.state == QpState::Active;
            ensure!(!permit || row.state == QpState::Free, "a start took the row of QP {:?}", row.qp);
            ensure!(permit || !self.ledger(row.qp.get() as u32).live, "QP {:?} lost its row", row.qp);
            cause = if permit { Cause::Start } else { Cause::None };
            (row.qp, row.context, row.pacer) = (trace.qp, self.dcqcn.initial(), Pacer::new(now_ns));
        } else if trace.state == QpState::Active {
            ensure!((row.qp, row.state) == (trace.qp, QpState::Active), "the QP is not active in this row");
            let bytes = if trace.sent { trace.bytes.get() } else { 0 };
            let ledger = self.ledger(trace.qp.get() as u32);
            ledger.cnps.pay(trace.cnp.into())?;
            ledger.bytes.pay(bytes)?;
            let (sent, rate) = (trace.sent.then_some(bytes as u32), row.context.rate);
            permit = row.pacer.pass(now_ns, sent, rate.to_raw(0) as u32, self.parameters.into());
            let step = self.dcqcn.step(&mut row.context, trace.cnp, bytes as u32);
            let owes_at_old_rate = row.pacer.due_ns().is_some() && row.context.rate != rate;
            (cause, row.needs_pass) = (step.cause, step.again || owes_at_old_rate);
        } else {
            ensure!(!self.ledger(row.qp.get() as u32).live, "QP {:?} stopped unasked", row.qp);
            self.dcqcn.freeze(&mut row.context);
            row.pacer.freeze();
        }
        let expected = self.report(&row, cause, trace);
        ensure!(*trace == expected, "the model gives {expected:?}");
        self.rows.insert(index, Row { state: trace.state, overdue_clocks: 0, evicted: None, ..row });
        self.passes[cause as usize] += 1;
        Ok(permit)
    }

    /// `trace` with the model's results in place of the core's.
    fn report(&self, row: &Row, cause: Cause, trace: &Trace) -> Trace {
        let context = &row.context;
        let due = |due_ns: Option<u32>, shown: Due| Due {
            valid: due_ns.is_some(),
            ns: due_ns.map_or(shown.ns, |due_ns| u64::from(due_ns).into()),
        };
        Trace {
            cause,
            rate_kbps: saturated(context.rate.to_raw(0)),
            target_kbps: saturated(context.target.to_raw(0)),
            wide_rate_kbps: context.rate.to_raw(0).into(),
            wide_target_kbps: context.target.to_raw(0).into(),
            alpha: self.dcqcn.alpha(context).to_raw(ALPHA_BITS).into(),
            timer_stage: saturated(context.timer_stage.into()),
            byte_stage: saturated(context.byte_stage.into()),
            byte_count: u64::from(context.byte_count).into(),
            timer: due(context.due_ns(), trace.timer),
            release: due(row.pacer.due_ns(), trace.release),
            ..*trace
        }
    }
}
