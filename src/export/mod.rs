//! The core as Verilog-2005.
//!
//! RustHDL's own generator copies expressions as they stand, and Verilog gives them other widths
//! and precedences than Rust does. This one runs each block's `update` on symbols, which gives a
//! netlist in which every operation has its Rust width, and prints that.

#[doc(hidden)]
pub mod bundle;
mod elaborate;
mod graph;
mod live;
#[doc(hidden)]
pub mod netlist;
mod print;

use crate::hdl::Block;
use crate::{Build, EventCore, FullCore, Role};
use std::fmt;

#[doc(hidden)]
pub use {elaborate::netlist, print::print};

/// The name of the top module, unless another is chosen.
pub const DEFAULT_NAME: &str = "rnic_cc";

/// Which of the two cores is exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Top {
    /// With the parser, the CNP builder and the registers.
    #[default]
    Full,
    /// With only events at its ports. The bus width plays no part in it.
    Event,
}

impl Top {
    #[doc(hidden)]
    pub fn netlist(self, build: Build) -> netlist::Netlist {
        let netlist = match self {
            Self::Full => netlist(&FullCore::new(build)),
            Self::Event => netlist(&EventCore::new(build)),
        };
        netlist.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The top whose target clock this build has. With a cache or the engine, that is the full core's.
    #[doc(hidden)]
    pub fn clocked_as(self, build: Build) -> Self {
        if build.cache().is_some() || build.engine_lanes() > 0 { Self::Full } else { self }
    }

    #[doc(hidden)]
    pub fn describe(self, build: Build) -> String {
        let option = match build.cache() {
            Some(entries) if build.forgets() => format!(", a cache of {entries} without memory"),
            Some(entries) => format!(", a cache of {entries}"),
            None if build.engine_lanes() > 0 => format!(", a {}-lane engine", build.engine_lanes()),
            None => String::new(),
        };
        let option = match build.role() {
            Role::Both => option,
            role => format!("{option}, {} only", role.name()),
        };
        match self {
            Self::Full => format!("full core, {} QPs{option}, {}-bit bus", build.qps(), build.width()),
            Self::Event => format!("event core, {} QPs{option}", build.qps()),
        }
    }
}

/// One self-contained file. The top module is `name`, and the names of the others start with it.
///
/// # Panics
/// If [`check_name`] refuses the name, or a full core is to have a cache without memory.
pub fn verilog(build: Build, top: Top, name: &str) -> String {
    check_name(name).unwrap_or_else(|error| panic!("{error}"));
    bundle::Core { build, top, name }.banner("//") + "\n" + &print(&top.netlist(build), name)
}

/// Something that has no faithful form in Verilog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportError(String);

impl fmt::Display for ExportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ExportError {}

/// Whether `name` can name the top module, and be the prefix of the others.
pub fn check_name(name: &str) -> Result<(), ExportError> {
    const LONGEST: usize = 64;
    let cause = if !name.starts_with(|first: char| first.is_ascii_alphabetic())
        || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    {
        "it must be an ASCII letter followed by letters, digits and underscores".into()
    } else if name.len() > LONGEST {
        format!("it is longer than {LONGEST} characters")
    } else if print::is_keyword(name) {
        "it is a reserved word".into()
    } else {
        return Ok(());
    };
    Err(ExportError(format!("{name:?} cannot name a module: {cause}")))
}

/// Any block as Verilog, with `name` as its top module.
#[doc(hidden)]
pub fn block_verilog(block: &dyn Block, name: &str) -> Result<String, ExportError> {
    check_name(name)?;
    Ok(print(&netlist(block)?, name))
}
