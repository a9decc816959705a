//! The algorithms that set a QP's rate. The update pipeline meets either one at the same [`port`].

pub mod dcqcn;
pub mod engine;
pub mod port;
mod programmable;
mod steering;
mod window_gate;

pub use dcqcn::Dcqcn;
pub use programmable::Programmable;
