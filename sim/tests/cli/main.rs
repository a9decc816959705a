//! The command, run as a user runs it.

mod cache;
mod desk;
mod dragonfly;
mod export;
mod fabric;
mod hpcc_files;
mod htsim;
mod ns3;
mod operator;
mod out_dir;
mod peers;
mod programs;
mod rates;
mod released;
mod replay;
mod run;
mod study;
mod sweep;
mod traffic;
mod verilator;
mod warnings;
