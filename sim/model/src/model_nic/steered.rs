//! What the engine changes for the model: a QP's program sets its rate, its window and its timer.

use super::ModelNic;
use crate::image::Image;
use crate::nic::{Effect, Output, ProgramState, RateChange};
use crate::processor::{Processor, State};
use crate::{earlier, reached, unwrap_deadline};
use anyhow::{Context, Result};
use rnic_cc::hdl::U;
use rnic_cc::isa::{self, Handler, PROGRAMS, WORD_BITS};
use rnic_cc::ports::{Cause, Feedback, QpState};
use rnic_cc::types::Rate;

/// A timer that fires in this many nanoseconds in a row is taken to be a mistake.
const MAX_TIMER_STREAK: u16 = 10_000;

#[derive(Clone, Copy, Default)]
struct Steered {
    state: State,
    rate_kbps: u32,
    reported_kbps: u32,
    sent_bytes: u32,
    /// Of all ACKs and NACKs.
    acked_bytes: u32,
    window_bytes: Option<u32>,
    timer_ns: Option<u32>,
    /// Its debt is paid, but its window is full.
    owed: bool,
    /// How often in a row `on timer` has set the timer to the next nanosecond.
    timer_streak: u16,
}

impl Steered {
    fn in_flight_bytes(&self) -> u32 {
        self.sent_bytes.wrapping_sub(self.acked_bytes)
    }
}

#[derive(Default)]
pub struct Engine {
    /// Of the build.
    state_words: usize,
    processors: [Option<Box<Processor>>; PROGRAMS],
    /// Of the QPs that start from now on.
    pub chosen: u8,
    rows: Vec<Steered>,
    /// A timer has passed [`MAX_TIMER_STREAK`].
    pub runaway: bool,
}

impl Engine {
    pub fn new(state_words: usize) -> Self {
        Self { state_words, ..Self::default() }
    }

    pub fn load(&mut self, program: u8, image: &Image) -> Result<()> {
        image.check_fit(self.state_words)?;
        self.processors[usize::from(program - 1)] = Some(Box::new(Processor::new(image)));
        Ok(())
    }

    /// Whether a QP can start on the chosen program.
    pub fn is_ready(&self) -> bool {
        let processor = |index: u8| self.processors.get(usize::from(index))?.as_ref();
        self.chosen.checked_sub(1).is_none_or(|index| processor(index).is_some())
    }
}

impl ModelNic {
    /// The QP's window, bytes in flight and state, unless it runs DCQCN. Fails if it is not in the table.
    pub fn program_state(&mut self, qp: u32) -> Result<Option<ProgramState>> {
        let index = self.find(qp, |row| row.state != QpState::Free);
        let index = index.with_context(|| format!("QP {qp} is not in the table"))?;
        Ok(self.engine.rows.get(index).filter(|_| self.rows[index].program != 0).map(|row| ProgramState {
            window_bytes: row.window_bytes,
            in_flight_bytes: row.in_flight_bytes(),
            words: row.state.map(|word| word as u64 >> (u64::BITS - WORD_BITS)),
        }))
    }

    /// When the timer of the QP's program runs out.
    #[inline]
    pub(super) fn program_timer_ns(&self, index: usize) -> Option<u32> {
        let row = &self.rows[index];
        if row.program != 0 && row.state == QpState::Active { self.engine.rows[index].timer_ns } else { None }
    }

    pub(super) fn start_program(&mut self, index: usize) {
        if self.engine.rows.len() <= index {
            self.engine.rows.resize(index + 1, Steered::default());
        }
        self.engine.rows[index] = Steered { owed: true, ..Steered::default() };
        self.handle(index, Handler::Start, &Feedback::default());
        self.report_rate(index, Cause::Start);
        self.enforce(index);
    }

    /// A pass, and the handler of what brought it.
    #[inline(never)]
    pub(super) fn steer(&mut self, index: usize, cnp: bool, sent: Option<u32>) {
        let (now_ns, pacer) = (self.now_ns as u32, &mut self.rows[index].pacer);
        let row = &mut self.engine.rows[index];
        if let Some(bytes) = sent {
            (row.sent_bytes, row.owed) = (row.sent_bytes.wrapping_add(bytes), false);
        }
        row.owed |= pacer.pass(now_ns, sent, row.rate_kbps, self.credit);
        let fired = row.timer_ns.take_if(|&mut timer_ns| reached(now_ns, timer_ns)).map(|_| Handler::Timer);
        let bytes = U::wrapping(row.sent_bytes.into());
        self.offer_permit(index);
        if let Some(handler) = fired.or(cnp.then_some(Handler::Cnp)).or(sent.map(|_| Handler::Sent)) {
            self.handle(index, handler, &Feedback { bytes, ..Feedback::default() });
        }
        if fired.is_some() {
            let row = &mut self.engine.rows[index];
            let at_once = row.timer_ns == Some(now_ns.wrapping_add(1));
            row.timer_streak = if at_once { row.timer_streak.saturating_add(1) } else { 0 };
            self.engine.runaway |= row.timer_streak > MAX_TIMER_STREAK;
        }
        self.enforce(index);
    }

    #[inline]
    pub(super) fn handle(&mut self, index: usize, handler: Handler, event: &Feedback) {
        let (qp, at_ns) = (self.rows[index].qp, self.now_ns);
        let Some(processor) = &mut self.engine.processors[usize::from(self.rows[index].program - 1)] else {
            return;
        };
        let Steered { state, rate_kbps, acked_bytes, window_bytes, timer_ns, .. } =
            &mut self.engine.rows[index];
        if matches!(handler, Handler::Ack | Handler::Nack) {
            *acked_bytes = acked_bytes.wrapping_add(event.bytes.get() as u32);
        }
        processor.run(handler, at_ns as u32, event, state, |output, value| match output {
            isa::Output::RateKbps => *rate_kbps = value & Rate::MAX as u32,
            isa::Output::Grant => self.outputs.push(Output { at_ns, qp, effect: Effect::Grant(value) }),
            isa::Output::Limit => *window_bytes = Some(value.wrapping_sub(*acked_bytes)),
            isa::Output::NoLimit => *window_bytes = None,
            isa::Output::Timer => *timer_ns = Some(value),
            isa::Output::NoTimer => *timer_ns = None,
        });
    }

    /// The pass that follows a handler.
    #[inline]
    pub(super) fn enforce(&mut self, index: usize) {
        let Steered { rate_kbps, reported_kbps, timer_ns, .. } = self.engine.rows[index];
        if rate_kbps != reported_kbps {
            self.report_rate(index, if rate_kbps < reported_kbps { Cause::Cut } else { Cause::Additive });
            self.engine.rows[index].owed |=
                self.rows[index].pacer.pass(self.now_ns as u32, None, rate_kbps, self.credit);
        }
        self.offer_permit(index);
        let unwrapped = |due_ns| unwrap_deadline(self.now_ns, due_ns);
        self.wakes
            .set(index, earlier(timer_ns.map(unwrapped), self.rows[index].pacer.due_ns().map(unwrapped)));
    }

    fn report_rate(&mut self, index: usize, cause: Cause) {
        let row = &mut self.engine.rows[index];
        let rate_kbps = row.rate_kbps;
        row.reported_kbps = rate_kbps;
        self.emit(index, Effect::Rate(RateChange { cause, rate_kbps, target_kbps: rate_kbps, alpha: 0 }));
    }

    #[inline]
    fn offer_permit(&mut self, index: usize) {
        let row = &mut self.engine.rows[index];
        if row.owed
            && row.window_bytes.is_none_or(|window_bytes| !reached(row.in_flight_bytes(), window_bytes))
        {
            row.owed = false;
            self.emit(index, Effect::Permit);
        }
    }
}
