//! The sizes that a core is built with.

use std::fmt;

/// The QP count and bus width of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    qps: usize,
    width: usize,
}

/// Sizes that no core can be built with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    Qps(usize),
    Width(usize),
}

impl Build {
    pub const LEAST_QPS: usize = 2;
    pub const MOST_QPS: usize = 16_384;

    /// `qps` is a power of two within the limits, and `width` is 64 or 512 bits.
    pub fn new(qps: usize, width: usize) -> Result<Self, BuildError> {
        if !qps.is_power_of_two() || !(Self::LEAST_QPS..=Self::MOST_QPS).contains(&qps) {
            return Err(BuildError::Qps(qps));
        }
        if width != 64 && width != 512 {
            return Err(BuildError::Width(width));
        }
        Ok(Self { qps, width })
    }

    pub fn qps(self) -> usize {
        self.qps
    }

    pub fn width(self) -> usize {
        self.width
    }

    /// How many low bits of a QPN select its row.
    pub fn row_bits(self) -> usize {
        self.qps.ilog2() as usize
    }

    /// The bus width in 64-bit lanes.
    pub fn lanes(self) -> usize {
        self.width / 64
    }
}

impl Default for Build {
    fn default() -> Self {
        Self { qps: 1024, width: 64 }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Qps(qps) => write!(
                f,
                "cannot build {qps} QPs: the count must be a power of two from {} to {}",
                Build::LEAST_QPS,
                Build::MOST_QPS
            ),
            Self::Width(width) => write!(f, "cannot build a {width}-bit bus: the width must be 64 or 512"),
        }
    }
}

impl std::error::Error for BuildError {}
