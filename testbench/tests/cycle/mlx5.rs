//! NVIDIA's sender parameters, set as the manual's table says, at each end of their ranges.
//!
//! The expected values follow NVIDIA's descriptions. The RTL and the model run side by side.

use crate::support::{build, connection, drained};
use anyhow::Result;
use rnic_cc::Profile;
use rnic_cc::ports::Cause::{self, Additive, Cut, FastRecovery, Hyper};
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::EventDriver;
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::devices;
use std::cmp::Ordering;

const QP: u32 = 1;
const US: u64 = 1_000;
const MBPS: u64 = 1_000;
const LINE_KBPS: u64 = 100_000 * MBPS;
/// The most that a 17-bit field holds.
const MOST: u64 = 131_071;

const DEFAULTS: &[(&str, u64)] = &[
    ("clamp_tgt_rate", 0),
    ("clamp_tgt_rate_after_time_inc", 1),
    ("rpg_time_reset", 300),
    ("rpg_byte_reset", 32_767),
    ("rpg_threshold", 1),
    ("rpg_ai_rate", 5),
    ("rpg_hai_rate", 50),
    ("rpg_min_rate", 1),
    ("rpg_max_rate", 0),
    ("rpg_gd", 11),
    ("rpg_min_dec_fac", 50),
    ("rate_reduce_monitor_period", 4),
    ("rate_to_set_on_first_cnp", 0),
    ("dce_tcp_g", 1_019),
    ("dce_tcp_rtt", 1),
    ("initial_alpha_value", 1_023),
];

fn counterpart(name: &str, value: u64) -> (Register, u64) {
    match name {
        "port_rate" => (LINE_RATE_KBPS, value * MBPS),
        "clamp_tgt_rate" => (CLAMP_TARGET, value),
        "clamp_tgt_rate_after_time_inc" => (CLAMP_AFTER_TIMER, value),
        "rpg_time_reset" => (INCREASE_PERIOD_NS, value * US),
        "rpg_byte_reset" => (INCREASE_BYTES, value * 64),
        "rpg_threshold" => (STAGE_THRESHOLD, value),
        "rpg_ai_rate" => (ADDITIVE_STEP_KBPS, value * MBPS),
        "rpg_hai_rate" => (HYPER_STEP_KBPS, value * MBPS),
        "rpg_min_rate" => (MIN_RATE_KBPS, value * MBPS),
        "rpg_max_rate" => (MAX_RATE_KBPS, value * MBPS),
        "rpg_gd" => (CUT_GAIN, 1 << (20 - value)),
        "rpg_min_dec_fac" => (CUT_FLOOR, (value * 1_024).div_ceil(100)),
        "rate_reduce_monitor_period" => (CUT_HOLDOFF_NS, value * US),
        "rate_to_set_on_first_cnp" => (FIRST_CUT_RATE_KBPS, value * MBPS),
        "dce_tcp_g" => (ALPHA_GAIN, (1_024 - value) * 64),
        "dce_tcp_rtt" => (ALPHA_PERIOD_NS, value * US),
        "initial_alpha_value" => (INITIAL_ALPHA, value),
        _ => panic!("{name} has no counterpart"),
    }
}

fn nvidia(changes: &[(&str, u64)]) -> Result<Parameters> {
    let mut parameters = Profile::Nvidia.parameters();
    for (register, value) in changes.iter().map(|&(name, value)| counterpart(name, value)) {
        parameters.set(register, value)?;
    }
    Ok(parameters)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Change {
    at_ns: u64,
    cause: Cause,
    rate_kbps: u64,
    target_kbps: u64,
}

/// One QP on a 100 Gb/s port, from its first CNP on, which comes at time 0.
struct Flow {
    rtl: EventDriver,
    model: ModelNic,
    now_ns: u64,
    changes: Vec<Change>,
}

impl Flow {
    fn cut_once(changes: &[(&str, u64)]) -> Result<Self> {
        let parameters = nvidia(&[&[("port_rate", LINE_KBPS / MBPS)], changes].concat())?;
        let (rtl, model) =
            (devices::event_driver(build(2, 64), parameters)?, ModelNic::new(build(2, 64), parameters));
        let mut flow = Self { rtl, model, now_ns: 0, changes: vec![] };
        flow.each(|nic| nic.start(&connection(QP)))?;
        flow.changes.clear();
        flow.cnp()?;
        Ok(flow)
    }

    fn each(&mut self, input: impl Fn(&mut dyn Nic) -> Result<()>) -> Result<()> {
        input(&mut self.rtl)?;
        input(&mut self.model)?;
        let outputs = drained(&mut self.rtl);
        assert_eq!(outputs, drained(&mut self.model));
        for output in outputs {
            if let Effect::Rate(change) = output.effect {
                let (rate_kbps, target_kbps) = (change.rate_kbps.into(), change.target_kbps.into());
                self.changes.push(Change {
                    at_ns: output.at_ns,
                    cause: change.cause,
                    rate_kbps,
                    target_kbps,
                });
            }
        }
        Ok(())
    }

    fn cnp(&mut self) -> Result<()> {
        self.each(|nic| nic.notified(QP, &[]))
    }

    fn send(&mut self, bytes: u64) -> Result<()> {
        let mut sizes = (0..bytes).step_by(60_000).map(|sent| (bytes - sent).min(60_000) as u16);
        sizes.try_for_each(|size| self.each(|nic| nic.sent(QP, size)))
    }

    fn wait(&mut self, ns: u64) -> Result<()> {
        self.now_ns += ns;
        let now_ns = self.now_ns;
        self.each(|nic| nic.advance(now_ns))
    }

    /// A CNP, and the default monitor period that its cut waits for.
    fn cut_again(&mut self) -> Result<Change> {
        self.cnp()?;
        self.wait(4 * US)?;
        assert_eq!(self.last().cause, Cut);
        Ok(self.last())
    }

    fn last(&self) -> Change {
        *self.changes.last().expect("the first CNP cuts")
    }

    fn causes(&self) -> Vec<Cause> {
        self.changes.iter().map(|change| change.cause).collect()
    }

    fn alpha(&mut self) -> Result<f64> {
        Ok(self.rtl.report(QP)?.alpha.get() as f64 / f64::from(1 << 17))
    }
}

#[test]
fn the_profile_has_the_defaults_and_the_manual_has_each_counterpart() -> Result<()> {
    assert_eq!(nvidia(DEFAULTS)?, Profile::Nvidia.parameters());
    let manual = include_str!("../../../docs/program/profiles.md");
    for &(name, value) in DEFAULTS {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some_and(|row| row.contains(counterpart(name, value).0.name)), "{name}: {row:?}");
    }
    Ok(())
}

#[test]
fn the_first_cnp_sets_the_rate_and_the_target() -> Result<()> {
    for mbps in [1, 10_000, MOST] {
        let mut flow = Flow::cut_once(&[
            ("port_rate", 200_000),
            ("rate_to_set_on_first_cnp", mbps),
            ("rpg_threshold", 2),
        ])?;
        flow.wait(300 * US)?;
        let set = |at_ns, cause| Change { at_ns, cause, rate_kbps: mbps * MBPS, target_kbps: mbps * MBPS };
        assert_eq!(flow.changes, [set(0, Cut), set(300 * US, FastRecovery)]);
    }
    Ok(())
}

#[test]
fn a_cut_clamps_the_target_as_the_two_settings_say() -> Result<()> {
    for (always, after_timer) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        for (increase, clamps) in [("none", always), ("bytes", 1), ("timer", always | after_timer)] {
            let mut flow = Flow::cut_once(&[
                ("clamp_tgt_rate", always),
                ("clamp_tgt_rate_after_time_inc", after_timer),
            ])?;
            match increase {
                "bytes" => flow.send(32_767 * 64)?,
                "timer" => flow.wait(300 * US)?,
                _ => {}
            }
            let before_kbps = flow.last().rate_kbps;
            assert_eq!(before_kbps / 1_000_000, if increase == "none" { 50 } else { 75 });
            let target_kbps = if clamps == 1 { before_kbps } else { LINE_KBPS };
            assert_eq!(
                flow.cut_again()?.target_kbps,
                target_kbps,
                "{always}, {after_timer}, after {increase}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_cut_comes_at_the_start_of_the_next_monitor_period() -> Result<()> {
    for period_us in [1, 4, MOST] {
        let mut flow = Flow::cut_once(&[("rate_reduce_monitor_period", period_us), ("dce_tcp_rtt", MOST)])?;
        // Two CNPs in the first period, one in the second, none in the third, and one that opens a period.
        let quarter_ns = period_us * US / 4;
        for quarters in [1, 2, 2, 9] {
            flow.wait(quarters * quarter_ns)?;
            flow.cnp()?;
        }
        flow.wait(8 * quarter_ns)?;
        let cuts = flow.changes.iter().filter(|change| change.cause == Cut);
        assert_eq!(
            Vec::from_iter(cuts.map(|cut| cut.at_ns)),
            [0, 4, 8, 18].map(|quarters| quarters * quarter_ns)
        );
    }
    Ok(())
}

#[test]
fn the_phase_advances_as_the_stage_count_reaches_and_passes_the_threshold() -> Result<()> {
    for threshold in [0_u64, 1, 31] {
        let mut flow =
            Flow::cut_once(&[("rpg_threshold", threshold), ("rpg_byte_reset", 0), ("clamp_tgt_rate", 1)])?;
        flow.cut_again()?;
        flow.wait((threshold + 3) * 300 * US)?;
        let phase = |count: u64| match count.cmp(&threshold) {
            Ordering::Less => FastRecovery,
            Ordering::Equal => Additive,
            Ordering::Greater => Hyper,
        };
        assert_eq!(flow.causes()[2..], Vec::from_iter((1..=threshold + 3).map(phase)));
        assert_eq!(flow.rtl.report(QP)?.timer_stage, (threshold + 3).min(31));
    }
    Ok(())
}

#[test]
fn the_timer_and_the_byte_counter_step_at_their_settings() -> Result<()> {
    for period_us in [1, MOST] {
        let mut flow = Flow::cut_once(&[("rpg_time_reset", period_us)])?;
        flow.wait(3 * period_us * US)?;
        assert_eq!(
            Vec::from_iter(flow.changes.iter().map(|change| change.at_ns)),
            [0, 1, 2, 3].map(|n| n * period_us * US)
        );
    }
    for units in [0, 1, 32_767] {
        let mut flow = Flow::cut_once(&[("rpg_byte_reset", units)])?;
        flow.send(if units == 0 { 3_000_000 } else { units * 64 - 1 })?;
        assert_eq!(flow.causes(), [Cut]);
        flow.send(1)?;
        assert_eq!(flow.changes.len(), if units == 0 { 1 } else { 2 });
    }
    Ok(())
}

#[test]
fn the_target_rises_by_the_two_steps() -> Result<()> {
    for (additive, hyper) in [(0, MOST), (1, 1), (MOST, 0)] {
        let mut flow = Flow::cut_once(&[
            ("port_rate", 1_600_000),
            ("rate_to_set_on_first_cnp", 1_000),
            ("rpg_byte_reset", 0),
            ("rpg_threshold", 2),
            ("rpg_ai_rate", additive),
            ("rpg_hai_rate", hyper),
        ])?;
        flow.wait(3 * 300 * US)?;
        let targets = flow.changes.iter().map(|change| change.target_kbps);
        assert_eq!(
            Vec::from_iter(targets),
            [0, 0, additive, additive + hyper].map(|mbps| (1_000 + mbps) * MBPS)
        );
    }
    Ok(())
}

#[test]
fn a_cut_takes_alpha_over_gd_within_its_two_floors() -> Result<()> {
    for (alpha, gd, percent, min_mbps) in [
        (1_023, 11, 50, 1),
        (1_023, 10, 0, 1),
        (1_023, 10, 1, 1),
        (1_023, 10, 50, 1),
        (1_023, 10, 100, 1),
        (1_023, 15, 50, 1),
        (0, 11, 50, 1),
        (1, 11, 50, 1),
        (1_023, 11, 50, MOST),
    ] {
        let flow = Flow::cut_once(&[
            ("port_rate", 200_000),
            ("initial_alpha_value", alpha),
            ("rpg_gd", gd),
            ("rpg_min_dec_fac", percent),
            ("rpg_min_rate", min_mbps),
        ])?;
        let (kept, floor) = (1.0 - alpha as f64 / f64::from(1 << gd), percent as f64 / 100.0);
        let expected = kept.max(floor).max(min_mbps as f64 / 200_000.0);
        // A percentage is rounded up to 1,024ths.
        let above = if floor > kept && percent < 100 { 1.0 / 1_024.0 } else { 0.0 };
        let below = if percent == 100 { 0.0 } else { 1e-5 };
        let found = flow.last().rate_kbps as f64 / 200e6;
        assert!((expected - below..=expected + above).contains(&found), "{alpha}, {gd}, {percent}%: {found}");
    }
    Ok(())
}

#[test]
fn alpha_moves_by_its_weight_once_a_period() -> Result<()> {
    for (weight, period_us) in [(0, 1), (1, 1), (1_023, 1), (512, 1), (512, MOST), (1_019, MOST)] {
        let mut flow = Flow::cut_once(&[
            ("dce_tcp_g", weight),
            ("dce_tcp_rtt", period_us),
            ("initial_alpha_value", 512),
        ])?;
        let (old_weight, period_ns) = (weight as f64 / 1_024.0, period_us * US);
        let raised = |alpha: f64| old_weight * alpha + 1.0 - old_weight;
        let mut alpha = raised(0.5);
        // Just before and after the end of each of three periods, of which the first had the CNP.
        for period in 0..3 {
            flow.wait(period_ns * (period + 1) - period_ns / 100 - flow.now_ns)?;
            assert!((flow.alpha()? - alpha).abs() < 1e-4, "{weight}, {period_us} us, in period {period}");
            alpha *= if period == 0 { 1.0 } else { old_weight };
            flow.wait(period_ns / 100)?;
            assert!((flow.alpha()? - alpha).abs() < 1e-4, "{weight}, {period_us} us, after period {period}");
        }
        flow.cnp()?;
        flow.cnp()?;
        assert!((flow.alpha()? - raised(alpha)).abs() < 1e-4, "{weight}, {period_us} us");
    }
    Ok(())
}

#[test]
fn a_limited_flow_stays_below_the_maximum_rate_and_is_released_there() -> Result<()> {
    for max_mbps in [1, 25_000, 80_000, 1_600_000] {
        let mut flow = Flow::cut_once(&[("rpg_max_rate", max_mbps)])?;
        let mut unlimited = Flow::cut_once(&[])?;
        assert_eq!(flow.last().rate_kbps, unlimited.last().rate_kbps.min(max_mbps * MBPS));
        flow.wait(3 * 300 * US)?;
        unlimited.wait(3 * 300 * US)?;
        let rates =
            |flow: &Flow| Vec::from_iter(flow.changes.iter().map(|change| change.rate_kbps / 1_000_000));
        match max_mbps {
            1 => assert_eq!(rates(&flow), [0, 100]),
            25_000 => assert_eq!(rates(&flow), [25, 100]),
            80_000 => assert_eq!(rates(&flow), [50, 75, 100]),
            _ => assert_eq!(flow.changes, unlimited.changes),
        }
    }
    Ok(())
}
