//! The manual: its links lead somewhere, its commands work, and the README repeats its figures truly.

mod commands;
mod figures;
mod links;
mod page;
mod walk_throughs;
