//! Published sets of DCQCN parameters.

use crate::ports::Overload;
use crate::registers::{CNP_PRIORITY, CNP_PRIORITY_MODE, Parameters, Register, Setup};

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
}

impl Profile {
    /// Every profile.
    pub const ALL: &[Self] = &[Self::Paper, Self::Nvidia, Self::HpccNs3];

    /// As `--profile` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Nvidia => "nvidia",
            Self::HpccNs3 => "hpcc-ns3",
        }
    }

    /// Every register that the profile sets, with its value.
    pub fn values(self) -> impl Iterator<Item = (Register, u32)> {
        let priority = |(register, _): &(Register, u32)| [CNP_PRIORITY, CNP_PRIORITY_MODE].contains(register);
        self.parameters().values().chain(self.setup().values().filter(priority))
    }

    /// The profile's settings for the full core's frames. It leaves those of a QP's start at their reset values.
    pub fn setup(self) -> Setup {
        // `cnp_802p_prio` is 6 and `cnp_dscp` is 48, which are the reset values.
        Setup { cnp_priority_mode: (self == Self::Nvidia).into(), ..Setup::at_reset() }
    }

    /// The profile's parameters, with the line rate at its reset value.
    pub fn parameters(self) -> Parameters {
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
        }
    }
}
