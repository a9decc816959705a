//! The command, run as a user runs it.

mod cache;
mod collectives;
mod desk;
mod dragonfly;
mod export;
mod fabric;
mod failures;
mod hpcc_files;
mod htsim;
mod ns3;
mod operator;
mod out_dir;
mod peers;
mod ports;
mod programs;
mod rates;
mod released;
mod replay;
mod run;
mod study;
mod sweep;
mod trace;
mod traffic;
mod tune;
mod verilator;
mod warnings;
