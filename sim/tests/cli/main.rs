//! The command, run as a user runs it.

mod export;
mod replay;
mod run;
mod verilator;
