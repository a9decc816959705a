//! The core as Verilog-2005.

#[doc(hidden)]
pub mod bundle;
mod narrow_cfg;

use crate::{Build, EventCore, FullCore, Inline, InlineCore, Role};

pub use crate::hdl::verilog::{ExportError, check_name};
#[doc(hidden)]
pub use crate::hdl::verilog::{export as block_verilog, netlist, print};

/// The name of the top module, unless another is chosen.
pub const DEFAULT_NAME: &str = "rnic_cc";

/// Which core is exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Top {
    /// With the parser, the CNP builder and the registers.
    #[default]
    Full,
    /// With only events at its ports. The bus width plays no part in it.
    Event,
    /// Between a RoCE stack and its MAC, with only frames to connect.
    Inline,
}

impl Top {
    /// With the pins of the Rust simulation, so the event core has all of `cfg`.
    #[doc(hidden)]
    pub fn netlist(self, build: Build) -> netlist::Netlist {
        let netlist = match self {
            Self::Full => netlist(&FullCore::new(build)),
            Self::Event => netlist(&EventCore::new(build)),
            Self::Inline => InlineCore::new(build).map_err(ExportError::new).and_then(|core| netlist(&core)),
        };
        netlist.unwrap_or_else(|error| panic!("{error}"))
    }

    #[doc(hidden)]
    pub fn describe(self, build: Build) -> String {
        let option = match build.cache() {
            Some(entries) if build.forgets() => format!(", a cache of {entries} without memory"),
            Some(entries) => format!(", a cache of {entries}"),
            None => String::new(),
        };
        let option = match build.engine_lanes() {
            0 => option,
            lanes if build.state_words() == crate::isa::STATE_WORDS => {
                format!("{option}, a {lanes}-lane engine")
            }
            lanes => format!("{option}, a {lanes}-lane engine with {} words of state", build.state_words()),
        };
        let option = match build.role() {
            Role::Both => option,
            role => format!("{option}, {} only", role.name()),
        };
        let option = match build.addresses().filter(|_| self != Self::Event) {
            Some(count) => format!("{option}, {count} local addresses"),
            None => option,
        };
        let option = if build.hints() { format!("{option}, rate hints") } else { option };
        match self {
            Self::Full => format!("full core, {} QPs{option}, {}-bit bus", build.qps(), build.width()),
            Self::Event => format!("event core, {} QPs{option}", build.qps()),
            Self::Inline => {
                let Inline { clock_khz, buffer_bytes, reorder_bytes, .. } =
                    build.inline().unwrap_or(Inline::for_width(build.width()));
                let (qps, width, mhz, kib) =
                    (build.qps(), build.width(), clock_khz as f64 / 1e3, buffer_bytes >> 10);
                let paths = match reorder_bytes >> 10 {
                    0 => String::new(),
                    kib => format!(", multi-path with {kib} KiB to reorder in"),
                };
                format!(
                    "inline core, {qps} QPs{option}, {width}-bit bus at {mhz} MHz, {kib} KiB of buffer{paths}"
                )
            }
        }
    }
}

/// One self-contained file. The top module is `name`, and the names of the others start with it.
///
/// It fails if [`check_name`] refuses the name, or the top cannot have the build's options.
///
/// ```
/// use rnic_cc::Build;
/// use rnic_cc::export::{Top, try_verilog};
///
/// assert!(try_verilog(Build::default(), Top::Event, "my core").is_err());
/// assert!(try_verilog(Build::cached_without_memory(64, 8)?, Top::Full, "cc").is_err());
/// # Ok::<(), rnic_cc::BuildError>(())
/// ```
pub fn try_verilog(build: Build, top: Top, name: &str) -> Result<String, ExportError> {
    check_name(name)?;
    let netlist = match top {
        Top::Full => netlist(&FullCore::try_new(build).map_err(ExportError::new)?),
        Top::Inline => netlist(&InlineCore::new(build).map_err(ExportError::new)?),
        Top::Event if build.wide_cfg() => netlist(&EventCore::new(build)),
        Top::Event => narrow_cfg::event_core(build),
    };
    Ok(bundle::Core { build, top, name }.banner("//") + "\n" + &print(&netlist?, name))
}

/// As [`try_verilog`].
///
/// # Panics
/// Where that fails.
pub fn verilog(build: Build, top: Top, name: &str) -> String {
    try_verilog(build, top, name).unwrap_or_else(|error| panic!("{error}"))
}
