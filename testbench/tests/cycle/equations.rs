//! The fixed-point model against real numbers: its own equations in `f64`, and a transcription of
//! the published ones that steps every timer and shares no code with it.

use crate::support::paper;
use rand::Rng;
use rnic_cc::Profile;
use rnic_cc::ports::Cause;
use rnic_cc::registers::*;
use rnic_cc_model::dcqcn::{Context, Dcqcn};
use rnic_cc_model::number::{Fixed, Number};
use rnic_cc_model::unwrap_deadline;
use rnic_cc_testbench::random::{self, spread};

trait Sender {
    fn advance(&mut self, now_ns: u64);
    fn cnp(&mut self);
    fn sent(&mut self, bytes: u32);
    /// Rc, Rt and alpha.
    fn state(&self) -> [f64; 3];
}

/// Zhu et al., section 3.1, with the variations of NVIDIA's parameters.
#[derive(Default)]
struct Published {
    parameters: Parameters,
    now_ns: u64,
    rc: f64,
    rt: f64,
    alpha: f64,
    t: u64,
    bc: u64,
    bytes: u64,
    /// Both timers start at the first CNP.
    alpha_timer: Option<u64>,
    increase_timer: Option<u64>,
    period_had_cnp: bool,
    next_cut_ns: u64,
    cut_waits: bool,
}

impl Published {
    fn new(parameters: Parameters) -> Self {
        let line = parameters.line_rate_kbps.get() as f64;
        let alpha = parameters.initial_alpha.get() as f64 / 1024.0;
        Self { parameters, rc: line, rt: line, alpha, ..Self::default() }
    }

    fn g(&self) -> f64 {
        self.parameters.alpha_gain.get() as f64 / 65_536.0
    }

    fn cut(&mut self) {
        let p = self.parameters;
        if p.clamp_target.any() || self.t > 0 || self.bc > 0 {
            self.rt = self.rc;
        }
        self.rc = (self.rc * (1.0 - self.alpha / 2.0)).max(p.min_rate_kbps.get() as f64);
        (self.t, self.bc, self.bytes, self.cut_waits) = (0, 0, 0, false);
        self.increase_timer = Some(self.now_ns + p.increase_period_ns.get());
        self.next_cut_ns = self.now_ns + p.cut_holdoff_ns.get();
    }

    fn increase(&mut self) {
        let p = self.parameters;
        if self.t.min(self.bc) > p.stage_threshold.get() {
            self.rt += p.hyper_step_kbps.get() as f64;
        } else if self.t.max(self.bc) >= p.stage_threshold.get() {
            self.rt += p.additive_step_kbps.get() as f64;
        }
        self.rt = self.rt.min(p.line_rate_kbps.get() as f64);
        self.rc = (self.rt + self.rc) / 2.0;
    }
}

impl Sender for Published {
    fn advance(&mut self, now_ns: u64) {
        loop {
            let increase_timer = self.increase_timer.filter(|_| !self.cut_waits);
            let timers = [self.alpha_timer, self.cut_waits.then_some(self.next_cut_ns), increase_timer];
            let Some(next_ns) = timers.into_iter().flatten().min().filter(|&ns| ns <= now_ns) else { break };
            self.now_ns = next_ns;
            if timers[0] == Some(next_ns) {
                if !std::mem::take(&mut self.period_had_cnp) {
                    self.alpha *= 1.0 - self.g();
                }
                self.alpha_timer = Some(next_ns + self.parameters.alpha_period_ns.get());
            } else if timers[1] == Some(next_ns) {
                self.cut();
            } else {
                self.t += 1;
                self.increase();
                self.increase_timer = Some(next_ns + self.parameters.increase_period_ns.get());
            }
        }
        self.now_ns = now_ns;
    }

    fn cnp(&mut self) {
        if self.now_ns < self.next_cut_ns {
            self.cut_waits = true
        } else if self.parameters.cut_at_period_end.any() && self.increase_timer.is_some() {
            (self.cut_waits, self.next_cut_ns) = (true, self.now_ns + self.parameters.cut_holdoff_ns.get());
        } else {
            self.cut()
        }
        if !self.period_had_cnp {
            self.alpha = (1.0 - self.g()) * self.alpha + self.g();
        }
        self.period_had_cnp = self.parameters.alpha_sampled.any();
        if !self.period_had_cnp || self.alpha_timer.is_none() {
            self.alpha_timer = Some(self.now_ns + self.parameters.alpha_period_ns.get());
        }
    }

    fn sent(&mut self, bytes: u32) {
        self.bytes += u64::from(bytes);
        while self.bytes >= self.parameters.increase_bytes.get() && !self.cut_waits {
            self.bytes -= self.parameters.increase_bytes.get();
            self.bc += 1;
            self.increase();
        }
    }

    fn state(&self) -> [f64; 3] {
        [self.rc, self.rt, self.alpha]
    }
}

struct Model<N> {
    dcqcn: Dcqcn<N>,
    context: Context<N>,
    now_ns: u64,
    passes: [u64; Cause::ALL.len()],
}

impl<N: Number> Model<N> {
    fn new(parameters: Parameters) -> Self {
        let dcqcn = Dcqcn::new(parameters);
        Self { context: dcqcn.initial(), dcqcn, now_ns: 0, passes: Default::default() }
    }

    fn visit(&mut self, cnp: bool, bytes: u32) {
        let step = self.dcqcn.step(&mut self.context, cnp, bytes);
        self.passes[step.cause as usize] += 1;
        if step.again {
            self.visit(false, 0);
        }
    }
}

impl<N: Number> Sender for Model<N> {
    fn advance(&mut self, now_ns: u64) {
        loop {
            let due_ns = self.context.due_ns().map(|due_ns| unwrap_deadline(self.now_ns, due_ns));
            let due_ns = due_ns.filter(|&due_ns| due_ns <= now_ns);
            self.now_ns = due_ns.unwrap_or(now_ns);
            self.dcqcn.set_time(self.now_ns as u32);
            if due_ns.is_none() {
                return;
            }
            self.visit(false, 0);
        }
    }

    fn cnp(&mut self) {
        self.visit(true, 0);
    }

    fn sent(&mut self, bytes: u32) {
        self.visit(false, bytes);
    }

    fn state(&self) -> [f64; 3] {
        let values = [self.context.rate, self.context.target, self.dcqcn.alpha(&self.context)];
        values.map(|value| value.to_raw(24) as f64 / f64::from(1 << 24))
    }
}

/// Runs both senders for two seconds of storms and calms, and compares them after each event.
fn compare(parameters: Parameters, ideal: &mut dyn Sender) {
    let mut fixed = Model::<Fixed>::new(parameters);
    let rng = &mut random::seeded(1);
    // Sampled periods start afresh once a QP has come to rest, which real numbers never do. Events
    // on whole periods give both senders the same ones.
    let tick_ns = if parameters.alpha_sampled.any() { parameters.alpha_period_ns.get() } else { 1 };
    let (mut now_ns, mut worst) = (0, [0.0f64; 3]);
    while now_ns < 2_000_000_000 {
        let (cnps_in_1000, gap_ns) = (spread(rng, 1, 300) as u32 - 1, spread(rng, 2_000, 100_000));
        for _ in 0..rng.random_range(100..2_000) {
            now_ns += rng.random_range(0..gap_ns) / tick_ns * tick_ns;
            let (cnp, bytes) = (rng.random_ratio(cnps_in_1000, 1_000), rng.random_range(0..250_000));
            for sender in [&mut fixed, &mut *ideal] {
                sender.advance(now_ns);
                if cnp { sender.cnp() } else { sender.sent(bytes) }
            }
            let (found, expected) = (fixed.state(), ideal.state());
            // An alpha below 1% is compared as if it were 1%: it no longer moves a rate by more.
            let errors =
                [0, 1, 2].map(|index| (found[index] - expected[index]).abs() / expected[index].max(0.01));
            assert!(errors.iter().all(|&error| error < 0.01), "at {now_ns} ns: {found:?}, not {expected:?}");
            worst = [0, 1, 2].map(|index| worst[index].max(errors[index]));
        }
    }
    println!("worst error of Rc, Rt and alpha: {worst:.5?}, in passes by cause: {:?}", fixed.passes);
    assert!(
        [Cause::Cut, Cause::Additive, Cause::Hyper].iter().all(|&cause| fixed.passes[cause as usize] > 100)
    );
}

fn parameter_sets() -> [Parameters; 3] {
    [Profile::Paper.parameters(), Profile::Nvidia.parameters(), paper(&[(LINE_RATE_KBPS, 1_600_000_000)])]
}

#[test]
fn fixed_point_stays_within_1_percent_of_the_same_equations_in_f64() {
    parameter_sets()
        .into_iter()
        .for_each(|parameters| compare(parameters, &mut Model::<f64>::new(parameters)));
}

#[test]
fn fixed_point_stays_within_1_percent_of_the_published_equations() {
    parameter_sets().into_iter().for_each(|parameters| compare(parameters, &mut Published::new(parameters)));
}
