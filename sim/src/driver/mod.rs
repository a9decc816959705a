//! Drivers that clock the RTL.

pub mod pins;
