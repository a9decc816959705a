//! Sets of DCQCN parameters.

use crate::ports::Overload;
use crate::registers::{CNP_PRIORITY, CNP_PRIORITY_MODE, Parameters, Register, Setup};
use crate::types::Rate;

/// A set of values for the parameter registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Zhu et al., SIGCOMM 2015. These are the reset values.
    #[default]
    Paper,
    /// The defaults of NVIDIA's mlx5 driver.
    Nvidia,
    /// The ns-3 simulator of HPCC (Li et al., SIGCOMM 2019), as set up for 100 Gb/s.
    HpccNs3,
    /// This project's own, for 25 to 800 Gb/s. Its steps follow the line rate, and it turns rate hints on.
    Tuned,
}

/// The line rate over each step of `tuned`.
pub(crate) const TUNED_ADDITIVE_DIVISOR: u64 = 400;
pub(crate) const TUNED_HYPER_DIVISOR: u64 = 160;

impl Profile {
    /// Every profile.
    pub const ALL: &[Self] = &[Self::Paper, Self::Nvidia, Self::HpccNs3, Self::Tuned];

    /// As `--profile` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Nvidia => "nvidia",
            Self::HpccNs3 => "hpcc-ns3",
            Self::Tuned => "tuned",
        }
    }

    /// Every register that the profile sets, with its value, at the line rate's reset value.
    pub fn values(self) -> impl Iterator<Item = (Register, u32)> {
        self.values_at(Parameters::at_reset().line_rate_kbps)
    }

    /// The same for a port of this rate, but that the line rate itself keeps its reset value.
    pub fn values_at(self, line_rate_kbps: Rate) -> impl Iterator<Item = (Register, u32)> {
        let priority = |(register, _): &(Register, u32)| [CNP_PRIORITY, CNP_PRIORITY_MODE].contains(register);
        self.parameters_at(line_rate_kbps).values().chain(self.setup().values().filter(priority))
    }

    /// The profile's settings for the full core's frames. It leaves those of a QP's start at their reset values.
    pub fn setup(self) -> Setup {
        // `cnp_802p_prio` is 6 and `cnp_dscp` is 48, which are the reset values.
        Setup { cnp_priority_mode: (self == Self::Nvidia).into(), ..Setup::at_reset() }
    }

    /// The profile's parameters, with the line rate at its reset value.
    pub fn parameters(self) -> Parameters {
        self.parameters_at(Parameters::at_reset().line_rate_kbps)
    }

    /// The same for a port of this rate, but that the line rate itself keeps its reset value.
    pub fn parameters_at(self, line_rate_kbps: Rate) -> Parameters {
        let paper = Parameters::at_reset();
        match self {
            Self::Paper => paper,
            Self::Nvidia => Parameters {
                additive_step_kbps: 5_000.into(),
                hyper_step_kbps: 50_000.into(),
                increase_period_ns: 300_000.into(),
                // `rpg_byte_reset`, read as counting 64-byte units.
                increase_bytes: (32_767 * 64).into(),
                stage_threshold: 1.into(),
                // `dce_tcp_g`, 1,019 of 1,024, read as the weight of the old alpha.
                alpha_gain: ((1_024 - 1_019) * 64).into(),
                alpha_period_ns: 1_000.into(),
                initial_alpha: 1_023.into(),
                alpha_sampled: 1.into(),
                cut_holdoff_ns: 4_000.into(),
                cut_at_period_end: 1.into(),
                clamp_target: 0.into(),
                // `min_time_between_cnps` is for the whole port, so it holds for each QP too. QPs take turns.
                cnp_interval_ns: 4_000.into(),
                cnp_window_ns: 4_000.into(),
                cnp_overload: Overload::Defer.into(),
                ..paper
            },
            Self::HpccNs3 => Parameters {
                min_rate_kbps: 1_000_000.into(),
                additive_step_kbps: 20_000.into(),
                hyper_step_kbps: 200_000.into(),
                increase_period_ns: 300_000.into(),
                increase_bytes: 0.into(),
                // Its F is 1, but it counts a stage after the step and the core does before.
                stage_threshold: 2.into(),
                alpha_period_ns: 1_000.into(),
                alpha_sampled: 1.into(),
                // It cuts on a 4 µs grid: 2 µs after a lone mark on average, and every 4 µs under many.
                cut_delay_ns: 2_000.into(),
                cut_holdoff_ns: 2_000.into(),
                clamp_target: 0.into(),
                cnp_window_ns: 0.into(),
                ..paper
            },
            Self::Tuned => Parameters {
                additive_step_kbps: (line_rate_kbps.get() / TUNED_ADDITIVE_DIVISOR).into(),
                hyper_step_kbps: (line_rate_kbps.get() / TUNED_HYPER_DIVISOR).into(),
                increase_period_ns: 14_000.into(),
                increase_bytes: 0.into(),
                alpha_gain: 2_048.into(),
                alpha_period_ns: 10_000.into(),
                cnp_window_ns: 16_000.into(),
                // One hint does what a run of CNPs would, so every flow's first should come soon.
                cnp_overload: Overload::Defer.into(),
                cnp_hint: 1.into(),
                ..paper
            },
        }
    }
}
