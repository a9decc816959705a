//! Reset values that a build has in place of the table's.

use super::{CNP_HINT, PARAMETERS, Parameters, Refusal, Register, Setting};
use crate::{Build, Profile};

impl Build {
    /// The same core with another reset value of one setting. A `CNP_HINT` of 1 also builds the core with hints.
    ///
    /// ```
    /// use rnic_cc::{Build, registers::LINE_RATE_KBPS};
    ///
    /// let build = Build::default().with_reset_value(LINE_RATE_KBPS, 100_000_000)?;
    /// assert_eq!(build.reset_parameters().line_rate_kbps.get(), 100_000_000);
    /// assert!(build.with_reset_value(LINE_RATE_KBPS, 0).is_err());
    /// # Ok::<(), rnic_cc::registers::Refusal>(())
    /// ```
    pub fn with_reset_value(self, register: Register, value: u64) -> Result<Self, Refusal> {
        register.check(value)?;
        let build = if register.offset == CNP_HINT.offset && value == 1 { self.with_hints() } else { self };
        build.with_reset_word(register.offset, value as u32).ok_or(Refusal { register, value })
    }

    /// The same core with a profile's reset values, at the line rate that it has. Where a top has reset values of its
    /// own, they stay unless the profile departs from the register table.
    pub fn with_profile(self, profile: Profile) -> Result<Self, Refusal> {
        let values = profile.values_at(self.reset_parameters().line_rate_kbps);
        let mut changes = values.filter(|own| Profile::default().values().all(|usual| usual != *own));
        changes.try_fold(self, |build, (register, value)| build.with_reset_value(register, value.into()))
    }

    /// The parameters after a reset.
    pub fn reset_parameters(self) -> Parameters {
        let mut parameters = Parameters::at_reset();
        for &register in PARAMETERS {
            if let Some(value) = self.reset_word(register.offset) {
                parameters.set(register, value.into()).expect("the value was checked");
            }
        }
        parameters
    }
}

/// The register with the build's reset value.
pub(super) fn as_built(build: Build, register: Register) -> Register {
    let as_built = |setting: Setting| Setting {
        reset: build.reset_word(register.offset).unwrap_or(setting.reset),
        most: if register == CNP_HINT { build.hints().into() } else { setting.most },
        ..setting
    };
    Register { setting: register.setting.map(as_built), ..register }
}
