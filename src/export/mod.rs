//! The core as Verilog-2005.
//!
//! RustHDL's own generator copies expressions as they stand, and Verilog gives them other widths
//! and precedences than Rust does. This one runs each block's `update` on symbols, which gives a
//! netlist in which every operation has its Rust width, and prints that.

mod elaborate;
mod graph;
mod live;
#[doc(hidden)]
pub mod netlist;
mod print;

use crate::hdl::Block;
use std::fmt;

#[doc(hidden)]
pub use {elaborate::netlist, print::print};

/// The name of the top module, unless another is chosen.
pub const DEFAULT_NAME: &str = "rnic_cc";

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
