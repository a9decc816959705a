//! Any block as Verilog-2005.
//!
//! RustHDL's own generator copies expressions as they stand, and Verilog gives them other widths
//! and precedences than Rust does. This one runs each block's `update` on symbols, which gives a
//! [`netlist`](mod@netlist) in which every operation has its Rust width, and prints that.
//!
//! A record port of the top becomes a pin for each field, and drops `_in` or `_out` from the end of its
//! name, so that the halves of a bus share a prefix. A vector of ports becomes one wide pin.

mod elaborate;
mod graph;
mod live;
pub mod netlist;
mod print;

use crate::Structure;
use std::fmt;

pub use {elaborate::netlist, print::print};

/// Something that has no faithful form in Verilog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportError(String);

impl ExportError {
    /// An error that displays as `message`.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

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

/// One self-contained file. The top module is `name`, and the names of the others start with it.
pub fn export(block: &dyn Structure, name: &str) -> Result<String, ExportError> {
    check_name(name)?;
    Ok(print(&netlist(block)?, name))
}
