//! Published sets of DCQCN parameters.

use crate::registers::Parameters;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Zhu et al., SIGCOMM 2015. These are the reset values.
    #[default]
    Paper,
    /// The defaults of NVIDIA's mlx5 driver.
    Nvidia,
}

impl Profile {
    pub const ALL: &[Self] = &[Self::Paper, Self::Nvidia];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Nvidia => "nvidia",
        }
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
                clamp_target: 0.into(),
                cnp_window_ns: 4_000.into(),
                ..paper
            },
        }
    }
}
