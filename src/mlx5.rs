//! NVIDIA's congestion-control parameters, and the registers that stand for them.
//!
//! The command, the C driver and the manual all use this table. A register that it does not name keeps the value of the
//! `nvidia` profile.

use crate::registers::*;

/// How a parameter's value x becomes a register's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// `(plus + times × x) / over`, rounded down.
    Linear {
        /// The value for 0, before the division.
        plus: i64,
        /// The step for each unit.
        times: i64,
        /// The divisor.
        over: i64,
    },
    /// 2 to the power of this less x.
    Halving(u32),
}

impl Scale {
    /// The register's value, for an x within its parameter's range.
    pub fn apply(self, x: u32) -> u32 {
        match self {
            Self::Linear { plus, times, over } => ((plus + times * i64::from(x)) / over) as u32,
            Self::Halving(power) => 1 << (power - x),
        }
    }
}

/// One parameter, as `mlxconfig` and sysfs have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// In lower case.
    pub name: &'static str,
    /// NVIDIA's default.
    pub default: u32,
    /// The lowest value that has a counterpart.
    pub least: u32,
    /// The lowest that NVIDIA documents.
    pub documented_least: u32,
    /// The highest.
    pub most: u32,
    /// What to write for it.
    pub writes: &'static [(Register, Scale)],
}

const fn linear(plus: i64, times: i64) -> Scale {
    Scale::Linear { plus, times, over: 1 }
}

const SAME: Scale = linear(0, 1);
/// From microseconds, or from Mb/s.
const THOUSANDS: Scale = linear(0, 1_000);
/// Most fields have 17 bits.
const FIELD: u32 = 131_071;
const MAX_MBPS: u32 = 1_600_000;

const fn parameter(
    name: &'static str,
    default: u32,
    [least, most]: [u32; 2],
    writes: &'static [(Register, Scale)],
) -> Parameter {
    Parameter { name, default, least, documented_least: least, most, writes }
}

/// Every parameter.
pub const PARAMETERS: &[Parameter] = &[
    parameter("clamp_tgt_rate", 0, [0, 1], &[(CLAMP_TARGET, SAME)]),
    parameter("clamp_tgt_rate_after_time_inc", 1, [0, 1], &[(CLAMP_AFTER_TIMER, SAME)]),
    parameter("rpg_time_reset", 300, [1, FIELD], &[(INCREASE_PERIOD_NS, THOUSANDS)]),
    parameter("rpg_byte_reset", 32_767, [0, 32_767], &[(INCREASE_BYTES, linear(0, 64))]),
    parameter("rpg_threshold", 1, [0, 31], &[(STAGE_THRESHOLD, SAME)]),
    parameter("rpg_ai_rate", 5, [0, FIELD], &[(ADDITIVE_STEP_KBPS, THOUSANDS)]),
    parameter("rpg_hai_rate", 50, [0, FIELD], &[(HYPER_STEP_KBPS, THOUSANDS)]),
    parameter("rpg_min_rate", 1, [1, MAX_MBPS], &[(MIN_RATE_KBPS, THOUSANDS)]),
    parameter("rpg_max_rate", 0, [0, MAX_MBPS], &[(MAX_RATE_KBPS, THOUSANDS)]),
    parameter("rpg_gd", 11, [10, 15], &[(CUT_GAIN, Scale::Halving(20))]),
    parameter(
        "rpg_min_dec_fac",
        50,
        [0, 100],
        &[(CUT_FLOOR, Scale::Linear { plus: 99, times: 1_024, over: 100 })],
    ),
    Parameter {
        documented_least: 1,
        ..parameter("rate_reduce_monitor_period", 4, [0, 132_000], &[(CUT_HOLDOFF_NS, THOUSANDS)])
    },
    parameter("rate_to_set_on_first_cnp", 0, [0, MAX_MBPS], &[(FIRST_CUT_RATE_KBPS, THOUSANDS)]),
    parameter("dce_tcp_g", 1_019, [0, 1_023], &[(ALPHA_GAIN, linear(65_536, -64))]),
    parameter("dce_tcp_rtt", 1, [1, FIELD], &[(ALPHA_PERIOD_NS, THOUSANDS)]),
    parameter("initial_alpha_value", 1_023, [0, 1_023], &[(INITIAL_ALPHA, SAME)]),
    parameter(
        "min_time_between_cnps",
        4,
        [0, 4_095],
        &[(CNP_INTERVAL_NS, THOUSANDS), (CNP_WINDOW_NS, THOUSANDS)],
    ),
    parameter("cnp_dscp", 48, [0, 63], &[(CNP_TRAFFIC_CLASS, linear(2, 4))]),
    parameter("cnp_802p_prio", 6, [0, 7], &[(CNP_PRIORITY, SAME)]),
    parameter("cnp_prio_mode", 0, [0, 1], &[(CNP_PRIORITY_MODE, linear(1, -1))]),
    parameter("roce_cc_prio_mask", 255, [0, 255], &[(PRIORITY_MASK, SAME)]),
];

/// The parameter of this name, in any letter case.
pub fn find(name: &str) -> Option<&'static Parameter> {
    PARAMETERS.iter().find(|parameter| parameter.name.eq_ignore_ascii_case(name))
}

#[test]
fn the_defaults_are_the_nvidia_profile_and_every_range_fits_its_registers() {
    let profile = crate::Profile::Nvidia;
    let values = Vec::from_iter(profile.parameters().values().chain(profile.setup().values()));
    for parameter in PARAMETERS {
        for &(register, scale) in parameter.writes {
            assert!(values.contains(&(register, scale.apply(parameter.default))), "{}", parameter.name);
            for x in [parameter.least, parameter.most] {
                assert_eq!(register.check(scale.apply(x).into()), Ok(()), "{}", parameter.name);
            }
        }
    }
}
