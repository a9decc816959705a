//! The register map, and the AXI4-Lite port that serves it.

mod counters;
mod declare;
mod narrow;
mod port;
mod program_loader;
mod program_read_back;
mod read_back;
mod reset;
mod table;

use crate::Build;
use crate::hdl::{U, record};
pub(crate) use counters::Counters;
pub use narrow::cfg_pins;
pub(crate) use narrow::{NarrowParameters, WidenParameters};
pub(crate) use port::RegisterPort;
pub(crate) use program_loader::ProgramLoader;
pub(crate) use program_read_back::ProgramReadBack;
pub(crate) use read_back::ReadBack;
use std::fmt;
pub use table::*;

/// One 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Register {
    /// In upper case, as the headers have it.
    pub name: &'static str,
    /// In bytes.
    pub offset: u16,
    /// What it means.
    pub doc: &'static str,
    /// `None` for a read-only register.
    pub setting: Option<Setting>,
}

/// The values that a writable register takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// Its width.
    pub bits: usize,
    /// Its value after a reset.
    pub reset: u32,
    /// The lowest value that it takes.
    pub least: u32,
    /// The highest.
    pub most: u32,
}

/// A write that the hardware answers with SLVERR and does not carry out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The register that was written.
    pub register: Register,
    /// The value that it does not take.
    pub value: u64,
}

/// The registers that every full core has, by rising offset.
pub fn all() -> impl Iterator<Item = Register> {
    of(Build::default())
}

/// The registers of the full core of this build, with its reset values, by rising offset.
pub fn of(build: Build) -> impl Iterator<Item = Register> {
    let cached = |registers| if build.cache().is_some() { registers } else { &[][..] };
    let engined = |registers| if build.engine_lanes() > 0 { registers } else { &[][..] };
    let inline = [INLINE_IDENTITY, INLINE_SETTINGS, INLINE_READ_BACK, INLINE_COUNTERS];
    let identity = [IDENTITY, cached(CACHE_IDENTITY), engined(ENGINE_IDENTITY)];
    let settings = [PARAMETERS, SETUP, cached(CACHE_SETTINGS), engined(ENGINE_SETTINGS)];
    let readouts =
        [READ_BACK, engined(ENGINE_READ_BACK), COUNTERS, cached(CACHE_COUNTERS), engined(ENGINE_COUNTERS)];
    let paths = [PATH_IDENTITY, PATH_SETTINGS, PATH_COUNTERS].into_iter().filter(|_| build.multipath());
    let groups = identity.into_iter().chain(settings).chain(readouts).chain(paths);
    let mut registers = Vec::from_iter(
        groups.chain(inline.into_iter().filter(|_| build.inline().is_some())).flatten().copied(),
    );
    registers.sort_by_key(|register| register.offset);
    registers.into_iter().map(move |register| reset::as_built(build, register))
}

/// The value of a register that never changes.
pub(crate) fn fixed_value(build: Build, register: Register) -> Option<u32> {
    match register {
        ID => Some(ID_VALUE),
        VERSION => Some(VERSION_VALUE),
        BUILD_QPS => Some(build.qps() as u32),
        BUILD_WIDTH => Some(build.width() as u32),
        BUILD_ROLE => Some(build.role() as u32),
        BUILD_ADDRESSES => Some(build.addresses().unwrap_or(0) as u32),
        BUILD_CACHE => Some(build.rows() as u32),
        BUILD_ENGINE => {
            Some(build.engine_lanes() as u32 | u32::from(build.state_words() > crate::isa::STATE_WORDS) << 8)
        }
        BUILD_BUFFER => Some(build.inline()?.buffer_bytes as u32),
        BUILD_REORDER_BUFFER => Some(build.inline()?.reorder_bytes as u32),
        BUILD_CLOCK_KHZ => Some(build.inline()?.clock_khz as u32),
        _ => None,
    }
}

impl Register {
    /// Whether `value` may be written.
    pub fn check(self, value: u64) -> Result<(), Refusal> {
        match self.setting {
            Some(Setting { least, most, .. }) if (u64::from(least)..=u64::from(most)).contains(&value) => {
                Ok(())
            }
            _ => Err(Refusal { register: self, value }),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { register, value } = self;
        match register.setting {
            Some(Setting { least, most, .. }) if register.check(*value).is_err() => {
                write!(f, "{} takes {least} to {most}, not {value}", register.name)
            }
            _ => write!(f, "{} cannot be set here", register.name),
        }
    }
}

impl std::error::Error for Refusal {}

record! {
    /// A write that has passed the range check.
    #[doc(hidden)]
    pub struct Write {
        valid: bool,
        offset: U<10>,
        data: U<32>,
    }
}
