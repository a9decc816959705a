//! The algorithms that set a QP's rate.

pub mod dcqcn;
pub mod engine;
