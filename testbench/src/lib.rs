//! Helpers that the cycle tests and the EDA checks share.

pub mod bench;
pub mod blocks;
pub mod checker;
pub mod clocked;
pub mod devices;
pub mod export;
pub mod failure;
pub mod inline;
pub mod mutation;
pub mod path;
pub mod programs;
pub mod random;
pub mod recording;
pub mod sdram;
pub mod stimulus;
