//! The bit-exact model of a whole core.

mod cached;
mod steered;

use super::dcqcn::{ALPHA_BITS, Context, Dcqcn};
use super::notifier::Notifier;
use super::number::{Fixed, Number};
use super::pacer::{Credit, Pacer};
use super::{earlier, unwrap_deadline};
use crate::hint::{Hint, HintSource};
use crate::image::Image;
use crate::nic::{CacheCounts, Connection, Effect, MarkCounts, Nic, Output, Outputs, RateChange};
use crate::timers::Timers;
use anyhow::{Result, anyhow, ensure};
use cached::Cached;
use rnic_cc::Build;
use rnic_cc::isa::Handler;
use rnic_cc::ports::{Cause, Feedback, QpState};
use rnic_cc::registers::{CacheSettings, Parameters};
use steered::Engine;

#[derive(Clone, Copy)]
struct Row {
    qp: u32,
    state: QpState,
    ecn_enabled: bool,
    /// Its CNPs are issued and then discarded.
    muted: bool,
    /// 0 is the DCQCN pipeline.
    program: u8,
    context: Context<Fixed>,
    pacer: Pacer,
}

pub struct ModelNic {
    now_ns: u64,
    credit: Credit,
    dcqcn: Dcqcn<Fixed>,
    notifier: Notifier,
    notifier_due_ns: Option<u64>,
    rows: Vec<Row>,
    wakes: Timers,
    outputs: Outputs,
    cached: Option<Box<Cached>>,
    engine: Engine,
    /// In a build with rate hints.
    hints: Option<Box<HintSource>>,
}

impl ModelNic {
    pub fn new(build: Build, parameters: Parameters) -> Self {
        let rows = if build.cache().is_some() { 0 } else { build.qps() };
        let mut nic = Self {
            now_ns: 0,
            credit: parameters.into(),
            dcqcn: Dcqcn::new(parameters),
            notifier: Notifier::new(build, parameters, rows),
            notifier_due_ns: None,
            rows: Vec::new(),
            wakes: Timers::default(),
            outputs: Outputs::default(),
            cached: Cached::new(build),
            engine: Engine::new(build.state_words()),
            hints: build.hints().then(|| Box::new(HintSource::new(build))),
        };
        nic.rows = vec![nic.free_row(0); rows];
        nic
    }

    fn free_row(&self, qp: u32) -> Row {
        Row {
            qp,
            state: QpState::Free,
            ecn_enabled: false,
            muted: false,
            program: 0,
            context: self.dcqcn.initial(),
            pacer: Pacer::default(),
        }
    }

    /// Changes the parameters from now on.
    pub fn configure(&mut self, parameters: Parameters) {
        self.credit = parameters.into();
        self.dcqcn.configure(parameters);
        self.notifier.configure(parameters);
        self.run_notifier();
    }

    #[inline]
    fn index(&mut self, qp: u32) -> Option<usize> {
        if self.cached.is_some() { self.fetch(qp, false) } else { Some(qp as usize & (self.rows.len() - 1)) }
    }

    /// The row of `qp`, if the QP owns it and `condition` holds.
    #[inline]
    fn find(&mut self, qp: u32, condition: impl Fn(&Row) -> bool) -> Option<usize> {
        self.index(qp).filter(|&index| self.rows[index].qp == qp && condition(&self.rows[index]))
    }

    fn ecn_enabled_row(&mut self, qp: u32) -> Option<usize> {
        self.find(qp, |row| row.state == QpState::Active && row.ecn_enabled)
    }

    #[inline]
    fn emit(&mut self, index: usize, effect: Effect) {
        self.outputs.push(Output { at_ns: self.now_ns, qp: self.rows[index].qp, effect });
    }

    fn emit_rate(&mut self, index: usize, cause: Cause) {
        let context = &self.rows[index].context;
        let change = RateChange {
            cause,
            rate_kbps: context.rate.to_raw(0) as u32,
            target_kbps: context.target.to_raw(0) as u32,
            alpha: self.dcqcn.alpha(context).to_raw(ALPHA_BITS) as u32,
        };
        self.emit(index, Effect::Rate(change));
    }

    #[inline]
    fn update(&mut self, index: usize, cnp: Option<Hint>, sent: Option<u32>) {
        let now_ns = self.now_ns as u32;
        if self.rows[index].program != 0 {
            return self.steer(index, cnp.is_some(), sent);
        }
        let mut work = Some((cnp, sent));
        while let Some((cnp, sent)) = work {
            let Row { context, pacer, .. } = &mut self.rows[index];
            let permit = pacer.pass(now_ns, sent, context.rate.to_raw(0) as u32, self.credit);
            let step = self.dcqcn.step_with_hint(context, cnp, sent.unwrap_or(0));
            // A debt follows a new rate in the next pass.
            let again = step.again || (step.cause != Cause::None && pacer.due_ns().is_some());
            if permit {
                self.emit(index, Effect::Permit);
            }
            if step.cause != Cause::None {
                self.emit_rate(index, step.cause);
            }
            work = again.then_some((None, None));
        }
        self.schedule(index);
    }

    #[inline]
    fn schedule(&mut self, index: usize) {
        self.wakes.set(index, self.due_ns(index));
    }

    #[inline]
    fn due_ns(&self, index: usize) -> Option<u64> {
        let row = &self.rows[index];
        let unwrapped = |due_ns| unwrap_deadline(self.now_ns, due_ns);
        earlier(
            row.context.due_ns().or_else(|| self.program_timer_ns(index)).map(unwrapped),
            row.pacer.due_ns().map(unwrapped),
        )
    }

    fn run_notifier(&mut self) {
        while let Some(index) = self.notifier.next_request(self.now_ns) {
            if self.cached.is_some() {
                self.fetch(self.rows[index].qp, false);
            }
            self.notifier.serve_request(self.now_ns);
        }
        self.notifier_due_ns = self.notifier.due_ns();
        let hint = self.hints.as_mut().map(|hints| hints.hint(self.now_ns, self.dcqcn.parameters()));
        for index in self.notifier.issued.drain(..).filter(|&index| !self.rows[index].muted) {
            self.outputs.push(Output {
                at_ns: self.now_ns,
                qp: self.rows[index].qp,
                effect: Effect::Cnp(hint.map(Hint::tail).unwrap_or_default()),
            });
        }
    }

    #[inline]
    fn set_time(&mut self, now_ns: u64) {
        self.now_ns = self.now_ns.max(now_ns);
        self.dcqcn.set_time(self.now_ns as u32);
    }

    fn stop(&mut self, qp: u32, state: QpState) -> Result<()> {
        let index = self.find(qp, |row| row.state != QpState::Free);
        let index = index.ok_or_else(|| anyhow!("QP {qp} is not in the table"))?;
        self.order(qp);
        if state == QpState::Free {
            self.pin(qp, None);
        }
        let row = &mut self.rows[index];
        row.state = state;
        row.pacer.freeze();
        self.dcqcn.freeze(&mut row.context);
        self.notifier.stop(index);
        self.schedule(index);
        Ok(())
    }
}

impl Nic for ModelNic {
    #[inline]
    fn advance(&mut self, now_ns: u64) -> Result<()> {
        while let Some(wake_ns) = self.next_wake_ns().filter(|&wake_ns| wake_ns <= now_ns) {
            ensure!(
                !self.engine.runaway,
                "a program's timer fires every nanosecond: `timer` is a point in time, so write `timer = now + ...`"
            );
            self.set_time(wake_ns);
            while let Some((_, index)) = self.first_sleeper().filter(|(due_ns, _)| *due_ns <= wake_ns) {
                self.fetch(self.rows[index].qp, true);
            }
            if self.notifier_due_ns == Some(wake_ns) {
                self.run_notifier();
            }
            while let Some((_, index)) = self.wakes.first().filter(|(due_ns, _)| *due_ns <= wake_ns) {
                self.update(index, None, None);
            }
        }
        self.set_time(now_ns);
        Ok(())
    }

    #[inline]
    fn next_wake_ns(&mut self) -> Option<u64> {
        let due_ns = earlier(self.wakes.first().map(|wake| wake.0), self.notifier_due_ns);
        self.first_sleeper().map_or(due_ns, |(sleeper_ns, _)| earlier(due_ns, Some(sleeper_ns)))
    }

    fn start(&mut self, connection: &Connection) -> Result<()> {
        let Connection { qp, traffic_class, .. } = *connection;
        let forgets = self.cached.as_ref().is_some_and(|cached| cached.forgets());
        let index = self.index(qp).filter(|&index| forgets || self.rows[index].state == QpState::Free);
        let index = index.ok_or_else(|| {
            anyhow!("the row of QP {qp} is taken, or its program or its rates are not valid")
        })?;
        ensure!(self.engine.is_ready(), "QP {qp} cannot start: program {} is not loaded", self.engine.chosen);
        self.order(qp);
        self.pin(qp, Some(traffic_class));
        self.rows[index] = Row {
            qp,
            state: QpState::Active,
            ecn_enabled: matches!(traffic_class & 3, 1 | 2),
            muted: connection.has_group_address(),
            program: self.engine.chosen,
            context: self.dcqcn.initial(),
            pacer: Pacer::new(self.now_ns as u32),
        };
        self.notifier.start(index, traffic_class);
        if self.engine.chosen != 0 {
            self.start_program(index);
            return Ok(());
        }
        self.schedule(index);
        self.emit_rate(index, Cause::Start);
        self.emit(index, Effect::Permit);
        Ok(())
    }

    fn fail(&mut self, qp: u32) -> Result<()> {
        self.stop(qp, QpState::Error)
    }

    fn reset(&mut self, qp: u32) -> Result<()> {
        self.stop(qp, QpState::Free)
    }

    #[inline]
    fn sent(&mut self, qp: u32, bytes: u16) -> Result<()> {
        if let Some(index) = self.find(qp, |row| row.state == QpState::Active) {
            self.update(index, None, Some(bytes.into()));
        }
        Ok(())
    }

    fn marked_packet(&mut self, qp: u32, udp_bytes: u16) -> Result<()> {
        if let Some(hints) = &mut self.hints {
            hints.arrived(self.now_ns, self.dcqcn.parameters(), udp_bytes);
        }
        if let Some(index) = self.ecn_enabled_row(qp) {
            self.notifier.mark(self.now_ns, index);
            self.run_notifier();
            if let Some(hints) = &mut self.hints {
                hints.accepted(self.dcqcn.parameters(), qp);
            }
        }
        Ok(())
    }

    fn notified(&mut self, qp: u32, frame: &[u8]) -> Result<()> {
        if let Some(index) = self.ecn_enabled_row(qp) {
            let hint = if self.hints.is_some() { Hint::of(frame) } else { Hint::default() };
            self.update(index, Some(hint), None);
        }
        Ok(())
    }

    #[inline]
    fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop()
    }

    fn load(&mut self, program: u8, image: &Image) -> Result<()> {
        self.engine.load(program, image)
    }

    fn choose_program(&mut self, program: u8) -> Result<()> {
        self.engine.chosen = program;
        Ok(())
    }

    #[inline]
    fn feedback(&mut self, feedback: &Feedback) -> Result<()> {
        let handler = Handler::ALL[..=Handler::Data as usize].get(feedback.kind.index());
        let index =
            self.find(feedback.qp.get() as u32, |row| row.state == QpState::Active && row.program != 0);
        if let Some((index, &handler)) = index.zip(handler) {
            self.handle(index, handler, feedback);
            self.enforce(index);
        }
        Ok(())
    }

    fn configure_cache(&mut self, settings: CacheSettings) -> Result<()> {
        self.cached.iter_mut().for_each(|cached| cached.cache.settings = settings);
        Ok(())
    }

    fn cache_counts(&self) -> CacheCounts {
        self.cached.as_ref().map(|cached| cached.counts).unwrap_or_default()
    }

    fn mark_counts(&mut self) -> Result<MarkCounts> {
        Ok(self.notifier.counts)
    }
}
